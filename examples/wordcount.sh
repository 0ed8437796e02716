#!/bin/sh
# Counts words, and shows on standard error what becomes of each line and each word.
# Usage: wordcount.sh [FILE]...
set -eu
[ $# -gt 0 ] || set -- "$(dirname "$0")/data/letters.txt"

mr-split "$@" | mr-map --words --trace | mr-sort | mr-reduce sum --sorted --trace
