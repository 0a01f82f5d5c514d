"""Captures outside programs, and counts those whose hottest own kernel gets a sound task.

The list has one program a line: a folder, a tab, and the command that runs the program there. A
third column may hold a --run-limit. The programs must be built already. A task is sound if it
rejects most of the faults that are planted in its start. The slowdown is that of the first pass, as
the ratio of the median wall times, and is not measured for a program with a limit.
"""

import argparse
import json
import re
import shlex
import shutil
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from projects import (
    LEAST_SHARE_REJECTED,
    OUTCOMES,
    PROGRAM,
    REJECTIONS,
    Kernel,
    faults_of,
    run,
    spaced,
)


@dataclass(frozen=True)
class Program:
    name: str
    folder: Path
    command: list[str]
    limit: list[str]


def read_list(path: Path) -> list[Program]:
    rows = [line.split("\t") for line in path.read_text(encoding="utf-8").splitlines() if line]
    return [
        Program(name, path.parent / name, shlex.split(command), [f"--run-limit={s}" for s in limit])
        for name, command, *limit in rows
    ]


def capture(program: Program, folder: Path, *options: str) -> Any:
    command = [str(PROGRAM), "capture", "--json", "-o", str(folder), *options, *program.limit, "--"]
    with folder.with_suffix(".log").open("w") as log:
        done = subprocess.run(
            command + program.command,
            cwd=program.folder,
            check=False,
            stdout=subprocess.PIPE,
            stderr=log,
        )
    return json.loads(done.stdout) if done.stdout else {"error": f"status {done.returncode}"}


def plant_faults(task: Path, options: argparse.Namespace) -> tuple[str, str]:
    """One command checks them all, since loading a captured task may take seconds."""
    start = task.with_name("start.cu")
    kernel = Kernel("", start.name, task.parent.name)
    mutants = faults_of(spaced(start.read_text()), kernel)[: options.count]
    files = [task.with_name(f"faulty{number}.cu") for number in range(len(mutants))]
    for file, mutant in zip(files, mutants, strict=True):
        file.write_text(mutant.source)
    if not files:
        return "unproven", "no fault was planted"
    answer, errors = run(options, "check", task, *files, "--no-timing")
    statuses = [each["status"] for each in answer.get("files", [answer])] if answer else []
    missed = [each.text for each, status in zip(mutants, statuses, strict=False) if status == "ok"]
    rejected = sum(status in REJECTIONS for status in statuses)
    tried = rejected + len(missed)
    if tried == 0:
        return "unproven", f"no fault could be checked: {errors}"
    outcome = "sound" if rejected > LEAST_SHARE_REJECTED * tried else "hollow"
    details = "".join(f"; missed: {text[:70]}" for text in missed)
    return outcome, f"rejects {rejected} of {tried} faults{details}"


def judge(program: Program, folder: Path, options: argparse.Namespace) -> tuple[str, str]:
    index = capture(program, folder, "--top", "1", "--device", options.device)
    own = [kernel for kernel in index.get("kernels", []) if not kernel["library"]]
    if not own:
        return "refused", index.get("error", "it has no kernel of its own")
    hottest = own[0]
    about = f"{hottest['name']} ({hottest['share']:.0%})"
    if not hottest["task"]:
        return "refused", f"{about}: {hottest['why_not']}"
    outcome, reason = plant_faults(Path(hottest["task"]), options)
    return outcome, f"{about}: {reason}"


def count_tasks(programs: list[Program], top: Path, options: argparse.Namespace) -> None:
    def report(program: Program) -> str:
        folder = top / re.sub(r"\W", "-", program.name)
        outcome, reason = judge(program, folder, options)
        shutil.rmtree(folder / "data", ignore_errors=True)
        print(f"{outcome:8} {program.name}: {reason}", flush=True)
        return outcome

    with ThreadPoolExecutor(options.jobs) as pool:
        counts = Counter(pool.map(report, programs))
    print(f"Of {len(programs)} programs:", ", ".join(f"{counts[key]} {key}" for key in OUTCOMES))


def time_alone(program: Program) -> float:
    began = time.monotonic()
    subprocess.run(program.command, cwd=program.folder, check=True, capture_output=True)
    return time.monotonic() - began


def measure_slowdown(program: Program, top: Path, rounds: int) -> None:
    """The two kinds of run take turns, and each goes first in every other round."""
    alone: list[float] = []
    watched: list[float] = []
    for turn in range(2 * rounds):
        if turn % 4 in (0, 3):
            alone.append(time_alone(program))
        else:
            index = capture(program, top / "ranking", "--top", "0")
            watched.append(index["wall_s"])
    launches = sum(kernel["calls"] for kernel in index["kernels"])
    before, after = statistics.median(alone), statistics.median(watched)
    print(
        f"{after / before - 1:+7.1%} {program.name}: {before:.3f} s alone "
        f"({min(alone):.3f} to {max(alone):.3f}), {after:.3f} s watched, {launches} launches",
        flush=True,
    )


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("list", type=Path, help="the file that lists the programs")
    parser.add_argument("--only", default="", help="take the programs that match this pattern")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--rounds", type=int, default=5, help="pairs of runs; 0 skips the slowdown")
    parser.add_argument("--count", type=int, default=5, help="faults in each task; 0 skips them")
    parser.add_argument("--no-tasks", action="store_true", help="measure only the slowdown")
    parser.add_argument("--jobs", type=int, default=1, help="programs to capture at once")
    parser.add_argument("--timeout", type=int, default=300, help="seconds for each check")
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the tasks")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    programs = [each for each in read_list(options.list) if re.search(options.only, each.name)]
    with tempfile.TemporaryDirectory() as temporary:
        top = (options.keep or Path(temporary)).resolve()
        top.mkdir(parents=True, exist_ok=True)
        for program in programs:
            if options.rounds > 0 and not program.limit:
                measure_slowdown(program, top, options.rounds)
        if not options.no_tasks:
            count_tasks(programs, top, options)


if __name__ == "__main__":
    main()
