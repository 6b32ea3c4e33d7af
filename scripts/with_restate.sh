#!/usr/bin/env bash
# Runs a command that starts Restate servers: installs the server, and names it in RESTATE_SERVER.
#
# The server asks GitHub for its latest release whenever it starts, and no setting stops that. So the command runs in
# a network namespace that has only loopback. It has its own process namespace too, so nothing outlives it.
set -euo pipefail

version=1.8.1

if [ "$(uname -s)" != Linux ]; then
  echo "The cluster needs Linux namespaces. Run this in a Linux container or machine" >&2
  exit 2
fi

PATH=$PATH:/usr/sbin:/sbin
if ! command -v ip >/dev/null; then
  if [ "$(id -u)" != 0 ]; then
    echo "The cluster needs the ip command. Install iproute2" >&2
    exit 2
  fi
  apt-get update -qq >&2
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends iproute2 >&2
fi

package=@restatedev/restate-server-linux-$(node -p process.arch)
cache=${XDG_CACHE_HOME:-${HOME:-/tmp}/.cache}/graphkeep/restate-$version
export RESTATE_SERVER=$cache/node_modules/$package/bin/restate-server
if [ ! -e "$cache/installed" ]; then
  mkdir -p "$cache"
  npm install --silent --ignore-scripts --prefix "$cache" "$package@$version" >&2
  touch "$cache/installed"
fi

# Nothing can be downloaded from here on.
(cd "$(dirname "$0")/.." && deno install --quiet)

export TMPDIR
TMPDIR=$(mktemp -d)
isolate=(unshare --net --pid --fork --kill-child)
[ "$(id -u)" = 0 ] || isolate+=(--map-root-user)
"${isolate[@]}" bash -c 'ip link set lo up && "$@"' _ "$@" &
trap 'kill -KILL $(jobs -p) 2>/dev/null || true; rm -rf "$TMPDIR"' EXIT
wait $!
