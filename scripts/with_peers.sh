#!/usr/bin/env bash
# Runs a command that calls the Python systems in testdata/peers/: installs each once, and names their folder in
# PEERS_CACHE. Some of their dependencies call out when imported, so the command runs without a network.
#
# Each system has its own environment, because their versions of pydantic conflict. Only wheels are installed, so none
# of their code runs here.
set -euo pipefail
source "$(dirname "$0")/isolate.sh"

root=$(cd "$(dirname "$0")/.." && pwd)
export PEERS_CACHE=${XDG_CACHE_HOME:-${HOME:-/tmp}/.cache}/graphkeep/peers
python=$PEERS_CACHE/python-3.13

# Other checkouts share the cache, hence the lock, and an environment's name comes from what it holds.
mkdir -p "$PEERS_CACHE"
exec {lock}>"$PEERS_CACHE/lock"
flock "$lock"

if [ ! -e "$python/installed" ]; then
  if ! command -v micromamba >/dev/null; then
    echo "This needs micromamba, to install Python from conda-forge" >&2
    exit 2
  fi
  rm -rf "$python"
  micromamba create --yes --quiet --prefix "$python" --override-channels --channel conda-forge python=3.13 uv >&2
  touch "$python/installed"
fi

for requirements in "$root"/testdata/peers/*/requirements.txt; do
  env=$PEERS_CACHE/$(sha256sum <"$requirements" | cut -c1-16)
  [ -e "$env/installed" ] && continue
  rm -rf "$env"
  "$python/bin/uv" venv --quiet --python "$python/bin/python" "$env"
  "$python/bin/uv" pip install --quiet --no-cache --no-deps --only-binary :all: --python "$env" -r "$requirements"
  touch "$env/installed"
done

exec {lock}>&-
isolate "$@"
