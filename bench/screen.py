"""Measures the screen on a large session: key to paint, bytes written, and CPU use when idle.

    python3 bench/screen.py BUILD [CANDIDATES [RESULTS_A_SECOND]]

A frame that results caused cannot be told from one that a key did. So each key is followed at once
by ':', and the clock stops when that prompt's bottom row arrives, which is the last thing painted.
A figure thus covers two keys, and is an upper bound.
"""

import os
import random
import sys
import tempfile
import time
from pathlib import Path

from terminal import COLUMNS, ROWS, Terminal

PRESSES_IN_EACH_VIEW = 300
WATCH_SECONDS = 20.0
MIRROR_SECONDS = 125.0  # The git mirror may rest this long before it writes its last commits.
PROMPT_MARK = b"theme light"
CANCEL = b"\x07"
MOVES = [b"j", b"j", b"k", b"k", b"\x06", b"\x02", b"g", b"G", b"h", b"l", b"b", b"n"]

# The keys that lead there from the dashboard, and back.
VIEWS = {
    "dashboard": (b"2", b""),
    "filtered": (b"/ok <400us\r", b"/\x15\r"),
    "histogram": (b"3", b"2"),
    "progress": (b"5", b"q"),
    "table": (b"6", b"q"),
    "candidate": (b"7", b"q"),
    "failures": (b"8", b"q"),
}


class Screen(Terminal):
    def thread_seconds(self, threads: str) -> float:
        files = Path(f"/proc/{self.process.pid}/task").glob(f"{threads}/schedstat")
        return sum(int(file.read_text().split()[0]) for file in files) / 1e9

    def milliseconds_to_paint(self, key: bytes) -> tuple[float, float]:
        """By the clock, and of the screen thread's own CPU time."""
        cpu_before = self.thread_seconds(str(self.process.pid))
        start = time.perf_counter()
        self.press(key + b":")
        self.read_until(PROMPT_MARK)
        elapsed = time.perf_counter() - start
        self.bytes_within(0.001)
        cpu = self.thread_seconds(str(self.process.pid)) - cpu_before
        self.press(CANCEL)
        return elapsed * 1000, cpu * 1000


def report(name: str, times: list[tuple[float, float]]) -> None:
    clock, cpu = (sorted(column) for column in zip(*times, strict=True))
    tail = len(times) * 99 // 100
    print(
        f"key to paint, {name:<10} median {clock[len(times) // 2]:5.1f} ms, "
        f"99th percentile {clock[tail]:5.1f} ms ({cpu[tail]:.1f} ms of CPU time)"
    )


def measure_keys(screen: Screen) -> None:
    chooser = random.Random(1)
    everything = []
    for name, (there, back) in VIEWS.items():
        screen.press(there)
        times = []
        for _ in range(PRESSES_IN_EACH_VIEW):
            screen.bytes_within(chooser.uniform(0.02, 0.05))
            times.append(screen.milliseconds_to_paint(chooser.choice(MOVES)))
        screen.press(back)
        report(name, times)
        everything += times
    report("all", everything)


def watch(screen: Screen, name: str, threads: str, whose: str) -> None:
    before = screen.thread_seconds(threads)
    rate = screen.bytes_within(WATCH_SECONDS) / WATCH_SECONDS / 1000
    share = 100 * (screen.thread_seconds(threads) - before) / WATCH_SECONDS
    print(f"{name}: {rate:.2f} KB/s to the terminal, {share:.2f}% of a core for {whose}")


def main(build: str, candidates: str = "102400", rate: str = "50") -> None:
    with tempfile.TemporaryDirectory() as folder:
        host = str(Path(build).resolve() / "bench/screen_host")
        with Screen([host, f"{folder}/session", candidates, rate], {"HOME": folder}) as screen:
            screen.read_until(b"RUNNING")
            print(f"{candidates} candidates, {rate} results a second, {COLUMNS}x{ROWS}")
            screen.bytes_within(1)
            watch(screen, "live", str(screen.process.pid), "the screen")
            measure_keys(screen)
            screen.press(b" ")
            screen.bytes_within(MIRROR_SECONDS)
            watch(screen, "idle", "*", "the whole process")
            print(f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    main(*sys.argv[1:])
