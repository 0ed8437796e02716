"""Times mrtools beside its peers, checks that the answers agree, and prints a table."""

import argparse
import filecmp
import mmap
import os
import platform
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass, field
from fnmatch import fnmatch
from importlib.metadata import version
from pathlib import Path

from agree import agrees
from data import ensure
from features import FEATURES
from jobs import JOBS
from shapes import SHAPES
from workloads import CORE, MB, Workload

WORKLOADS = CORE + FEATURES + SHAPES + JOBS
ENGINES = {"ClickHouse": "chdb-core", "DuckDB": "duckdb", "Polars": "polars"}
# These come only from conda-forge.
OPTIONAL = {"tsv-utils": "tsv-summarize", "Miller": "mlr"}
# A peer this many times slower than the fastest cannot be the fastest, and is run only once.
HOPELESS = 2.0
# Short runs are noisy, so they are repeated until this many seconds have passed.
ENOUGH_SECONDS = 1.0
# Long runs are not, so a peer that takes this many seconds is run only once.
LONG_SECONDS = 20.0
CORES = len(os.sched_getaffinity(0))


def warm_memory(size: int) -> None:
    """A virtual machine gives idle memory back to its host, and is slow to touch it again. Without
    this, a contender's time would depend on what the one before it has freed."""
    with mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE) as memory:
        memory.madvise(mmap.MADV_HUGEPAGE)
        memory[:: mmap.PAGESIZE] = bytes(len(range(0, size, mmap.PAGESIZE)))


@dataclass
class Contender:
    label: str
    command: str
    output: Path
    setup: str
    input_bytes: int
    seconds: list[float] = field(default_factory=list)
    # Of a pipe, that of its largest process.
    peak_bytes: int = 0

    def run(self) -> None:
        self.output.unlink(missing_ok=True)
        if self.setup:
            subprocess.run(["sh", "-c", self.setup], check=True, cwd=self.output.parent)
        memory = self.output.with_suffix(".memory")
        if self.label in ENGINES:
            engine = Path(__file__).resolve().with_name("engine.py")
            command = [sys.executable, str(engine), self.label, self.command, str(self.output)]
        else:
            command = ["sh", "-c", f"{self.command} > {shlex.quote(str(self.output))}"]
        if not self.seconds:
            command = ["/usr/bin/time", "-f", "%M", "-o", str(memory), *command]
        warm_memory(min(5 * self.input_bytes, 2000 * MB))
        started = time.perf_counter()
        printed = subprocess.run(
            command, check=True, stdout=subprocess.PIPE, cwd=self.output.parent
        ).stdout
        self.seconds.append(float(printed) if printed else time.perf_counter() - started)
        self.peak_bytes = int(memory.read_text()) * 1024

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)

    def __str__(self) -> str:
        return f"{self.label} | {self.median:.3g} | {self.peak_bytes / MB:.0f}"


def measure(workload: Workload, inputs: dict[str, Path], scratch: Path, runs: int) -> list[str]:
    """Returns the table's rows. Contenders take turns, so that drift affects all alike."""

    def with_paths(command: str) -> str:
        return re.sub("@2?", lambda mark: str(inputs[mark[0]]), command)

    def contenders(commands: dict[str, str]) -> list[Contender]:
        return [
            Contender(
                label,
                with_paths(command),
                scratch / f"{label}.out",
                with_paths(workload.setup),
                workload.size,
            )
            for label, command in commands.items()
            if label not in OPTIONAL or shutil.which(OPTIONAL[label])
        ]

    ours, peers = contenders(workload.ours), contenders(workload.peers)
    is_threaded = CORES > 1 and 100 * MB <= workload.size <= 2000 * MB and workload not in JOBS
    alone = contenders({"-j 1": f"{ours[0].command} -j 1"} if is_threaded else {})
    for file in (file for path in inputs.values() for file in (*path.glob("*"), path)):
        if file.is_dir():
            continue
        with file.open("rb") as warmed:
            while warmed.read(1 << 20):
                pass
    for contender in ours + alone + peers:
        contender.run()
        if workload.collect and contender not in peers:
            with contender.output.open("wb") as output:
                subprocess.run(
                    ["sh", "-c", workload.collect], check=True, cwd=scratch, stdout=output
                )
        exact = filecmp.cmp(ours[0].output, contender.output, shallow=False)
        close = contender in peers and agrees(
            ours[0].output, contender.output, workload.has_ties, workload.tolerance
        )
        if not exact and not close:
            sys.exit(f"{workload.name}: {contender.output} disagrees with {ours[0].output}")
    best = min(peer.median for peer in peers)
    close_peers = [peer for peer in peers if peer.median < min(HOPELESS * best, LONG_SECONDS)]
    # Unwritten pages of earlier outputs would be flushed during later runs.
    for contender in ours + alone + peers:
        contender.output.unlink()
    started = time.perf_counter()
    while len(ours[0].seconds) < runs or time.perf_counter() - started < ENOUGH_SECONDS:
        for contender in ours + alone + close_peers:
            contender.run()
            contender.output.unlink()

    print(
        *(f"{workload.name}: {contender}" for contender in ours + peers), sep="\n", file=sys.stderr
    )
    fastest = min(peers, key=lambda peer: peer.median)
    rows = [f"{own} | {fastest} | {fastest.median / own.median:.2f}" for own in ours]
    threads = scaling(alone[0].median / ours[0].median) if alone else "|"
    first = f"| {workload.name} | {rows[0]} | {workload.target:g} | {threads} |"
    return [first, *(f"| | {row} | | | |".replace(str(fastest), "| |") for row in rows[1:])]


def scaling(speed_up: float) -> str:
    """The speed-up from one thread to all, and the serial share that Amdahl's law makes of it."""
    return f"{speed_up:.2f} | {max(0, (CORES / speed_up - 1) / (CORES - 1)):.0%}"


def versions() -> str:
    def first_line(command: str) -> str:
        printed = subprocess.run(["sh", "-c", command], capture_output=True, text=True, check=False)
        return printed.stdout.partition("\n")[0]

    tools = ["sort --version", "mawk -W version", "datamash --version", "mlr --version"]
    engines = [f"{name} {version(package)}" for name, package in ENGINES.items()]
    engines += [f"Python {platform.python_version()}", f"mrjob {version('mrjob')}"]
    return "; ".join(engines + [line for line in map(first_line, tools) if line])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["*"], help="workloads, as shell patterns")
    parser.add_argument("--directory", type=Path, required=True, help="for inputs and outputs")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    os.environ["LC_ALL"] = "C"
    # With this, Python programs would spend their time on a system call for each record.
    os.environ.pop("PYTHONUNBUFFERED", None)
    scratch = options.directory / "outputs"
    scratch.mkdir(parents=True, exist_ok=True)

    chosen = [each for each in WORKLOADS if any(fnmatch(each.name, name) for name in options.names)]
    if not chosen:
        parser.error("no such workload; there are " + ", ".join(each.name for each in WORKLOADS))

    def inputs_of(workload: Workload) -> dict[str, Path]:
        wanted = [("@", workload.data, workload.size), ("@2", workload.second, workload.size // 10)]
        return {
            mark: ensure(options.directory, name, size, options.seed)
            for mark, name, size in wanted
            if name
        }

    inputs = [inputs_of(workload) for workload in chosen]
    os.sync()
    rows = []
    for workload, data in zip(chosen, inputs, strict=True):
        rows += measure(workload, data, scratch, options.runs)
    print(f"{CORES} cores; {versions()}\n")
    print("| Workload | mrtools | s | MB | Fastest peer | s | MB | Ratio | Target", end=" ")
    print("| Speed-up | Serial |")
    print("|---|---|--:|--:|---|--:|--:|--:|--:|--:|--:|", *rows, sep="\n")


if __name__ == "__main__":
    main()
