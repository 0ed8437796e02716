#!/bin/sh
# Counts words, and in the same pass the lines that hold "hello". Counters go to standard error.
# Usage: counters.sh [FILE]...
set -eu
[ $# -gt 0 ] || set -- "$(dirname "$0")"/data/greetings-*.txt

mr-map --words --counter 'Sensitive words,hello' '$0 ~ /hello/' --stats "$@" | mr-reduce sum
