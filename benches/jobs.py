"""Workloads with users' programs, the cache and Hadoop. They run in a scratch directory."""

import shlex
import sys
from pathlib import Path

from workloads import MB, Workload

HERE = Path(__file__).resolve().parent


def python(program: str) -> str:
    return shlex.join([sys.executable, str(HERE / "programs" / program)])


MAPPER, REDUCER = python("words_map.py"), python("words_reduce.py")
WITH_PYTHON = {
    "mr-run": f"mr-run --map-exec {shlex.quote(MAPPER)} --reduce-exec {shlex.quote(REDUCER)}"
    " --maps 2 -R 2 @"
}
BY_STATUS_AND_HOUR = "mr-run --access-log -e '$status, bucket($time, \"1h\")' -K 2 --reduce count"

JOBS = [
    Workload(
        "python-pipe",
        "text.txt",
        WITH_PYTHON,
        {"mapper, sort, reducer": f"{MAPPER} < @ | sort | {REDUCER}"},
    ),
    Workload(
        "python-mrjob",
        "text.txt",
        WITH_PYTHON,
        {"mrjob": f"{python('words_mrjob.py')} -q -r local --num-cores 2 @ | sort"},
        target=5.0,
        size=40 * MB,
    ),
    Workload(
        "cache",
        "access.log.31",
        {"30 of 31 cached": f"{BY_STATUS_AND_HOUR} --cache warm @"},
        {
            "cache empty": f"{BY_STATUS_AND_HOUR} --cache cold @",
            "no cache": f"{BY_STATUS_AND_HOUR} @",
        },
        target=10.0,
        size=2000 * MB,
        setup=f"rm -rf cold warm; {BY_STATUS_AND_HOUR} --cache warm @/[012]* > /dev/null",
    ),
]

WORDS = "mawk '{ for (i = 1; i <= NF; i++) print $i \"\\t1\" }'"
SUM = (
    "mawk -F '\\t' '$1 != k { if (NR > 1) print k \"\\t\" n; k = $1; n = 0 } { n += $2 }"
    ' END { print k "\\t" n }\''
)
STREAMING_JOB = (
    f"-input @ -output out -mapper {shlex.quote(WORDS)} -reducer {shlex.quote(SUM)}"
    " -numReduceTasks 2 2> log && cat out/part-*"
)
# By default Hadoop's local runner would use one core, and look for the end only once a second.
HADOOP = (
    f"HADOOP_OPTS= {shlex.quote(str(HERE.parent / 'tests/hadoop/bin/mapred'))} streaming"
    " -D hadoop.tmp.dir=$PWD/hadoop -D mapreduce.client.progressmonitor.pollinterval=50"
    " -D mapreduce.local.map.tasks.maximum=$(nproc)"
    " -D mapreduce.local.reduce.tasks.maximum=$(nproc)"
)
JOBS += [
    Workload(
        name,
        "text.txt",
        {"mr-streaming": f"mr-streaming {STREAMING_JOB}"},
        {"Hadoop": f"{HADOOP} {STREAMING_JOB}"},
        target=target,
        size=size,
        setup="rm -rf out hadoop",
    )
    for name, size, target in [("streaming", 400 * MB, 3.0), ("streaming-small", MB, 50.0)]
]
