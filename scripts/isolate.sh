# Sourced by the scripts that run other people's programs, some of which call out. `isolate COMMAND...` runs a command in
# a network namespace that has only loopback. It has its own process namespace too, so nothing outlives it.

if [ "$(uname -s)" != Linux ]; then
  echo "This needs Linux namespaces. Run it in a Linux container or machine" >&2
  exit 2
fi

PATH=$PATH:/usr/sbin:/sbin
if ! command -v ip >/dev/null; then
  if [ "$(id -u)" != 0 ]; then
    echo "This needs the ip command. Install iproute2" >&2
    exit 2
  fi
  apt-get update -qq >&2
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends iproute2 >&2
fi

isolate() {
  # Nothing can be downloaded from here on.
  (cd "$(dirname "${BASH_SOURCE[0]}")/.." && deno install --quiet)

  export TMPDIR
  TMPDIR=$(mktemp -d)
  local unshare=(unshare --net --pid --fork --kill-child)
  [ "$(id -u)" = 0 ] || unshare+=(--map-root-user)
  "${unshare[@]}" bash -c 'ip link set lo up && "$@"' _ "$@" &
  trap 'kill -KILL $(jobs -p) 2>/dev/null || true; rm -rf "$TMPDIR"' EXIT
  wait $!
}
