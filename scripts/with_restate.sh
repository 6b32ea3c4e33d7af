#!/usr/bin/env bash
# Runs a command that starts Restate servers: installs the server, and names it in RESTATE_SERVER.
#
# The server asks GitHub for its latest release whenever it starts, and no setting stops that. So the command runs
# without a network.
set -euo pipefail
source "$(dirname "$0")/isolate.sh"

version=1.8.1
package=@restatedev/restate-server-linux-$(node -p process.arch)
cache=${XDG_CACHE_HOME:-${HOME:-/tmp}/.cache}/graphkeep/restate-$version
export RESTATE_SERVER=$cache/node_modules/$package/bin/restate-server
if [ ! -e "$cache/installed" ]; then
  mkdir -p "$cache"
  npm install --silent --ignore-scripts --prefix "$cache" "$package@$version" >&2
  touch "$cache/installed"
fi

isolate "$@"
