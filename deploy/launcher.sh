#!/bin/sh
# The image's `earful` and `python`. They are on PATH, and not only the entry point, so that `kubectl exec` gets them too.
set -eu
root=$(dirname "$(dirname "$0")")

# Numba keeps kernels for one exact processor unless it is told a level that many share.
if grep -qsw avx2 /proc/cpuinfo; then level=x86-64-v3; else level=generic; fi
export NUMBA_CPU_NAME="${NUMBA_CPU_NAME:-$level}" NUMBA_CPU_FEATURES="${NUMBA_CPU_FEATURES:-}"

# Numba ignores a cache that it cannot write to, and cold starts add models to ours. So the cache is a writable tree of
# links to what the build prepared.
export EARFUL_CACHE="${EARFUL_CACHE:-/tmp/earful-cache}"
export NUMBA_CACHE_DIR="$EARFUL_CACHE/kernels"
if [ -d "$root/prepared" ]; then
    cp -rsf "$root/prepared/." "$EARFUL_CACHE"
fi

# Kernels are filed under their source's path, which must be the same whichever program runs.
exec "$(readlink -f "$root/venv")/bin/$(basename "$0")" "$@"
