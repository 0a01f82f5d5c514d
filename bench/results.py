"""Checks and times the kernels of bench/winners again, and prints a Markdown table.

A task with a file in bench/peers also has PyTorch timed, by the same method and in the same run.
"""

import argparse
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
PROGRAM = HERE.parent / os.environ.get("KBENCH_BUILD", "build") / "kbench-tui"
WINNERS = {path.stem.replace("-", ":"): path for path in sorted(HERE.glob("winners/*.cu"))}
COLUMNS = ["task", "best", "vs start", "vs tuned", "vs vendor", "vs PyTorch", "limit", "sanitizer"]


class Failure(Exception):
    """A command gave no result, or a kernel did not pass."""


def ask(*words: str | Path) -> Any:
    run = subprocess.run([PROGRAM, *words, "--json"], capture_output=True, text=True, check=False)
    if not run.stdout:
        raise Failure(run.stderr.strip())
    return json.loads(run.stdout)


def check(task: str, file: Path, *options: str) -> Any:
    verdict = ask("check", task, file, *options)
    if verdict["status"] != "ok":
        raise Failure(f"{file.name} is {verdict['status']}: {verdict['message']}")
    return verdict


def ratio(above: float | None, below: float | None, form: str = "{:.2f}×") -> str:
    return form.format(above / below) if above and below else ""


def time_peer(task: str, options: argparse.Namespace) -> float | None:
    file = HERE / "peers" / WINNERS[task].with_suffix(".py").name
    if options.no_peers or not file.exists():
        return None
    verdict = check(task, file, "--device", options.device, "--python", sys.executable)
    return float(verdict["time_us"])


def measure(task: str, tuning_gain: float | None, options: argparse.Namespace) -> list[str]:
    verdict = check(task, WINNERS[task], "--device", options.device)
    time_us = verdict["time_us"]
    details = verdict["details"]
    return [
        f"`{task}`",
        f"{time_us:.2f} µs",
        ratio(verdict["speedup"], 1),
        ratio(verdict["speedup"], tuning_gain),
        ratio(details.get("baseline_us"), time_us),
        ratio(time_peer(task, options), time_us),
        ratio(verdict["limit_us"], time_us, "{:.0%}"),
        details["sanitizer"],
    ]


def read_tuning_gains(suite: str | None) -> dict[str, float | None]:
    rows = ask("show", suite)["tasks"] if suite else []
    return {row["task"]: row.get("over_start") for row in rows}


def print_row(cells: list[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=list(WINNERS), help="by default, all")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--jobs", type=int, default=4, help="tasks that take turns on the GPU")
    parser.add_argument("--tuned", metavar="SUITE", help="a suite that only tuned the starts")
    parser.add_argument("--no-peers", action="store_true", help="leave PyTorch out")
    options = parser.parse_args()
    for task in options.tasks:
        if task not in WINNERS:
            parser.error(f"bench/winners has no kernel for {task}")
    return options


def main() -> int:
    options = read_options()
    try:
        gains = read_tuning_gains(options.tuned)
    except Failure as failure:
        sys.exit(str(failure))
    print_row(COLUMNS)
    print_row(["---"] * len(COLUMNS))
    failures = 0
    with ThreadPoolExecutor(options.jobs) as pool:
        rows = [pool.submit(measure, task, gains.get(task), options) for task in options.tasks]
        for task, row in zip(options.tasks, rows, strict=True):
            try:
                print_row(row.result())
            except Failure as failure:
                print(f"{task}: {failure}", file=sys.stderr)
                failures += 1
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
