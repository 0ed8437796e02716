#!/bin/sh
# Lists, for each word, the files that hold it.
# Usage: inverted-index.sh [FILE]...
set -eu
here=$(dirname "$0")
[ $# -gt 0 ] || set -- "$here"/data/greetings-*.txt

mr-run --env "programs=$here/programs" --env PYTHONUTF8=1 -R 2 \
    --map-exec '"$programs"/index_map.py' --reduce-exec '"$programs"/index_reduce.py' -- "$@"
