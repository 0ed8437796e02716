#!/bin/sh
# Groups each visitor's requests into visits, which a pause of $PAUSE_MINUTES (30) ends. The
# secondary sort hands them to the reducer in order of time, whatever order the logs are in.
# Usage: visits.sh [ACCESS_LOG]...
set -eu
here=$(dirname "$0")
[ $# -gt 0 ] || set -- "$here/logs/access.log"

mr-run --access-log -e '$ip, $time, $path' --sort-by 2,2 -R 2 \
    --env "programs=$here/programs" --reduce-exec '"$programs"/visits.py' -- "$@"
