#!/bin/sh
# Counts words with a combiner for each file, into a new directory as Hadoop would leave it.
# Usage: wordcount-combined.sh DIRECTORY [FILE]...
set -eu
directory=${1:?name a directory for the result}
shift
[ $# -gt 0 ] || set -- "$(dirname "$0")"/data/greetings-*.txt

for file in "$@"; do
    mr-split -- "$file" | mr-map --words | mr-combine sum
done | mr-sort | mr-reduce sum --sorted --output-dir "$directory"
