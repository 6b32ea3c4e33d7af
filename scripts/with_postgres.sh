#!/usr/bin/env bash
# Runs a command beside a new PostgreSQL server, which it names in PGHOST, PGUSER and PGDATABASE. The server listens
# only on a socket in a temporary folder. If the machine has none, one is installed from conda-forge or Debian.
set -euo pipefail

# Not in TMPDIR, which may be closed to the server's user, or too long a path for a socket.
work=$(mktemp -d /tmp/graphkeep-postgres.XXXXXX)
chmod 755 "$work"
trap 'rm -rf "$work"' EXIT

installed() {
  for file in /usr/lib/postgresql/*/bin/initdb "$(command -v initdb)"; do
    if [ -x "$file" ]; then dirname "$(realpath "$file")" && return; fi
  done
  return 1
}

if bin=$(installed); then
  :
elif command -v micromamba >/dev/null && micromamba create -q -y -p "$work/server" -c conda-forge postgresql >&2; then
  bin=$work/server/bin
else
  [ "$(id -u)" = 0 ] && sudo= || sudo=sudo
  $sudo apt-get update -qq >&2
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y postgresql >&2
  bin=$(installed)
fi

# PostgreSQL refuses to run as root.
mkdir -m 700 "$work/data"
as_owner=()
if [ "$(id -u)" = 0 ]; then
  chown nobody "$work/data"
  as_owner=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups)
fi
server() { (cd "$work" && ${as_owner[@]+"${as_owner[@]}"} "$bin/$1" -D "$work/data" "${@:2}" >/dev/null); }

export PGHOST=$work/data PGPORT=5432 PGUSER=graphkeep PGDATABASE=postgres
server initdb --username="$PGUSER" --auth=trust --encoding=UTF8 --locale=C --no-sync
trap 'server pg_ctl stop --mode=immediate || true; rm -rf "$work"' EXIT
server pg_ctl start --wait --log="$work/data/log" -o "-k $PGHOST -c listen_addresses="
"$@"
