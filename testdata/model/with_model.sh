#!/usr/bin/env bash
# Runs a command that serves a real model: installs llama.cpp and the model once, and names them in LLAMA_SERVER and
# MODEL_FILE.
set -euo pipefail

model=HuggingFaceTB/SmolLM2-135M-Instruct
build=9222

cache=${XDG_CACHE_HOME:-${HOME:-/tmp}/.cache}/graphkeep/llama-$build
export LLAMA_SERVER=$cache/env/bin/llama-server MODEL_FILE=$cache/${model#*/}.gguf
if [ ! -e "$MODEL_FILE" ]; then
  if ! command -v micromamba >/dev/null; then
    echo "This needs micromamba, to install llama.cpp from conda-forge" >&2
    exit 2
  fi
  micromamba create --yes --quiet --prefix "$cache/env" --override-channels --channel conda-forge \
    "llama.cpp=$build=cpu*" gguf huggingface_hub safetensors >&2
  "$cache/env/bin/python" "$(dirname "$0")/to_gguf.py" "$model" "$cache/whole.gguf" >&2
  "$cache/env/bin/llama-quantize" "$cache/whole.gguf" "$MODEL_FILE.part" Q8_0 >/dev/null 2>&1
  rm "$cache/whole.gguf"
  mv "$MODEL_FILE.part" "$MODEL_FILE"
fi
exec "$@"
