#!/bin/sh
# Sums each player's score in one game, and counts the plays in a row called "total".
# Usage: game-scores.sh GAME [FILE]...
set -eu
: "${1:?name a game, such as DouDiZhu}"
# The name goes into a regex, so whatever is special there gets a backslash.
game=$(printf '%s\n' "$1" | sed 's/[][\\.*+?(){}|^$]/\\&/g')
shift
[ $# -gt 0 ] || set -- "$(dirname "$0")/data/game.log"

mr-map -r "play\\sgame\\s$game.*uid=(\\d+),score=(-?\\d+),money=(-?\\d+)" \
    -e '$1, $2' -e '"total", 1' "$@" | mr-reduce sum
