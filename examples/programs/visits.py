#!/usr/bin/env python3
"""A reducer: groups each visitor's requests into visits.

It reads `visitor, time, path`, by visitor and then by time, and so holds one visit at a time. It
prints `visitor, start, requests, seconds, last path`.
"""

import os
import sys
from dataclasses import dataclass
from datetime import datetime, timedelta

PAUSE = timedelta(minutes=float(os.environ.get("PAUSE_MINUTES", "30")))


@dataclass
class Visit:
    visitor: str
    start: datetime
    end: datetime
    last_path: str = ""
    requests: int = 0

    def report(self) -> None:
        seconds = int((self.end - self.start).total_seconds())
        start = f"{self.start:%Y-%m-%dT%H:%M:%SZ}"
        print(self.visitor, start, self.requests, seconds, self.last_path, sep="\t")


def main() -> None:
    visit = None
    for line in sys.stdin.buffer:
        visitor, stamp, path = line.decode(errors="replace").rstrip("\n").split("\t")
        time = datetime.strptime(stamp, "%Y-%m-%dT%H:%M:%S%z")
        if visit is None or visit.visitor != visitor or time - visit.end > PAUSE:
            if visit:
                visit.report()
            visit = Visit(visitor, time, time)
        visit.end, visit.last_path, visit.requests = time, path, visit.requests + 1
    if visit:
        visit.report()


if __name__ == "__main__":
    main()
