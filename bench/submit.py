"""How long `submit` takes to its first verdict in a live session, for one caller and for many."""

import argparse
import contextlib
import itertools
import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

PROGRAM = Path(os.environ.get("KBENCH_BUILD", "build")).resolve() / "kbench-tui"
GOAL_SECONDS = 0.5
PAUSE_SECONDS = 0.3
EDITS = itertools.count(time.time_ns() % 1_000_000)
UNSETTLED: list[int] = []


def kbench(*words: str | Path) -> str:
    return subprocess.check_output([PROGRAM, *words], text=True)


@contextlib.contextmanager
def live_session(folder: Path, device: str) -> Iterator[None]:
    """The session has default settings, and an empty cache of compiled kernels."""
    os.environ |= {"KBENCH_SESSION": str(folder / "s"), "XDG_CACHE_HOME": str(folder / "cache")}
    words = ["run", "rmsnorm", "--device", device, "--budget=0", "--listen", "--session", "s"]
    log = folder / "log"
    with (
        log.open("w") as output,
        subprocess.Popen([PROGRAM, *words], cwd=folder, stdout=output, stderr=output) as search,
    ):
        try:
            while "best:" not in log.read_text() and search.poll() is None:
                time.sleep(0.01)
            print(log.read_text(), flush=True)
            yield
        finally:
            search.terminate()


def write_edit(folder: Path, start: str) -> Path:
    """Each edit changes the compiled code, so that no earlier result can be reused."""
    number = next(EDITS)
    path = folder / f"{number}.cu"
    path.write_text(start.replace("float squares = 0;", f"float squares = {number}e-30f;"))
    return path


def time_submission(path: Path) -> tuple[float, int]:
    """Gives the seconds from the start of the command to its end, and the new candidate."""
    began = time.monotonic()
    answer = json.loads(kbench("submit", path, "--quick", "--json"))
    return time.monotonic() - began, answer["candidate"]


def wait_until_idle() -> None:
    """The history of a submission waits for its tuning and its confirmation."""
    while UNSETTLED:
        kbench("history", str(UNSETTLED.pop()))


def measure(folder: Path, start: str, callers: int, rounds: int) -> list[float]:
    """In a round all callers submit at once. The next begins when the session is idle again."""
    seconds: list[float] = []
    with ThreadPoolExecutor(callers) as threads:
        for _ in range(rounds):
            wait_until_idle()
            paths = [write_edit(folder, start) for _ in range(callers)]
            for taken, candidate in list(threads.map(time_submission, paths)):
                seconds.append(taken)
                UNSETTLED.append(candidate)
    return seconds


def measure_during_profile(folder: Path, start: str) -> list[float]:
    """One caller submits again and again while another waits for the findings of its kernel."""
    wait_until_idle()
    seconds: list[float] = []
    with ThreadPoolExecutor(1) as thread:
        began = time.monotonic()
        whole = thread.submit(kbench, "submit", write_edit(folder, start))
        while not whole.done():
            taken, candidate = time_submission(write_edit(folder, start))
            seconds.append(taken)
            UNSETTLED.append(candidate)
            wait([whole], PAUSE_SECONDS)
        print(f"The whole answer took {time.monotonic() - began:.1f} s:\n{whole.result()}")
    return seconds


def report(case: str, seconds: list[float]) -> None:
    in_time = sum(taken <= GOAL_SECONDS for taken in seconds)
    print(
        f"{case:28} median {statistics.median(seconds):.3f} s, slowest {max(seconds):.3f} s, "
        f"{in_time} of {len(seconds)} within {GOAL_SECONDS} s",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--callers", type=int, default=8)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, live_session(Path(name), arguments.device):
        tunable = kbench("history", "1").split("```cuda\n")[1].split("```")[0]
        fixed = re.sub(r"(//@ tune \w+ = \d+).*", r"\1", tunable)
        folder = Path(name)
        many = arguments.callers
        for callers in (1, many):
            seconds = measure(folder, fixed, callers, arguments.rounds)
            report(f"{callers} at once, one configuration", seconds)
        report("1, during another's profile", measure_during_profile(folder, fixed))
        # With tunables, a caller's first verdict competes with the tuning of the others' kernels.
        report(
            f"{many} at once, tuned", measure(folder, tunable, many, (arguments.rounds + 2) // 3)
        )


if __name__ == "__main__":
    main()
