#!/bin/sh
# Finds each year's highest temperature, in tenths of a degree, in fixed-width NCDC records.
# 9999 stands for no reading, and column 93 is the reading's quality code.
# Usage: max-temperature.sh [FILE]...
set -eu
[ $# -gt 0 ] || set -- "$(dirname "$0")/data/weather.txt"

mr-map -w 'cols(88,92) != 9999 && cols(93,93) ~ /[01459]/' -e 'cols(16,19), cols(88,92)' "$@" |
    mr-reduce max
