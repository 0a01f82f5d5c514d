"""Runs a command of kbench-tui, and shows where its time went.

    python3 bench/timeline.py kbench-tui run softmax --strategy tune --time 8s --headless

It prints the time that each thread spent on each kind of request, and then the long spans in order.
A `turn` is time in which a thread had the device.
"""

import collections
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

LONG_SECONDS = 0.04
MOST_LONG_SPANS = 90


class Span(NamedTuple):
    began: float
    ended: float
    thread: str
    what: str
    worker: str

    @property
    def seconds(self) -> float:
        return self.ended - self.began


def read_spans(path: Path, origin: float) -> list[Span]:
    rows = [line.split("\t") for line in path.read_text().splitlines()]
    return sorted(Span(float(row[0]) - origin, float(row[1]) - origin, *row[2:]) for row in rows)


def print_totals(spans: list[Span]) -> None:
    groups = collections.defaultdict(list)
    for span in spans:
        groups[span.thread, span.what].append(span)
    print(f"{'thread':12} {'request':14} {'count':>6} {'seconds':>8} {'first':>7} {'last':>7}")
    for (thread, what), group in sorted(groups.items()):
        seconds = sum(span.seconds for span in group)
        last = max(span.ended for span in group)
        print(
            f"{thread:12} {what:14} {len(group):6} {seconds:8.3f} {group[0].began:7.3f} {last:7.3f}"
        )


def print_long_spans(spans: list[Span]) -> None:
    """The many compilations and quick evaluations are left to the totals."""
    long = [span for span in spans if span.seconds >= LONG_SECONDS]
    single = [span for span in long if span.thread not in ("compile", "evaluate")]
    for span in single[:MOST_LONG_SPANS]:
        print(f"{span.began:7.3f} {span.ended:7.3f}  {span.thread:12} {span.what:14} {span.worker}")


def main() -> int:
    with tempfile.NamedTemporaryFile() as file:
        origin = time.monotonic()
        environment = {**os.environ, "KBENCH_TIMELINE": file.name}
        status = subprocess.run(sys.argv[1:], env=environment, check=False).returncode
        print(f"the command took {time.monotonic() - origin:.3f} s")
        spans = read_spans(Path(file.name), origin)
    print_totals(spans)
    print_long_spans(spans)
    return status


if __name__ == "__main__":
    sys.exit(main())
