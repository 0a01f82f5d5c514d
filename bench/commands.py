"""Times each command on a job of a usual size, and on one ten times as large.

    python3 bench/commands.py BUILD [JOB...]

A figure is the CPU time of the command and its children, or for a screen that until it is drawn.
The exit status is 1 if some command takes over twenty times as long for ten times the job.
"""

import json
import os
import random
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from terminal import Terminal

MOST_GROWTH = 20
LEAST_SECONDS = 0.005  # Shorter times are mostly noise.


class Folder:
    """A temporary folder in which one job's files are made, and its commands run."""

    def __init__(self, build: Path, path: Path) -> None:
        self.build = build
        self.path = path
        self.environment = {"PATH": f"{build}:{os.environ['PATH']}", "HOME": str(path / "home")}

    def write(self, name: str, text: str) -> None:
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(text)

    def run(self, line: str, program: str = "kbench-tui") -> float:
        with tempfile.TemporaryFile("w+") as errors:
            process = subprocess.Popen(
                [self.build / program, *shlex.split(line)],
                cwd=self.path,
                env=self.environment,
                stdout=subprocess.DEVNULL,
                stderr=errors,
            )
            _, process.returncode, usage = os.wait4(process.pid, 0)
            errors.seek(0)
            if process.returncode != 0:
                sys.exit(f"{program} {line} failed:\n{errors.read()}")
        return usage.ru_utime + usage.ru_stime

    def open_screen(self, line: str) -> float:
        command = ["kbench-tui", *shlex.split(line)]
        with Terminal(command, self.environment, self.path) as terminal:
            terminal.read_until(b"quit")
            return terminal.cpu_seconds()


def make_search(folder: Folder, count: int) -> None:
    folder.run(f"write s {count}", "bench/session_scale")


def make_tuning(folder: Folder, count: int) -> None:
    folder.run(f"tune s {count}", "bench/session_scale")


def make_suite(folder: Folder, count: int) -> None:
    make_tuning(folder, 128)
    names = [f"task{i}" for i in range(count)]
    for name in names:
        shutil.copytree(folder.path / "s", folder.path / "suite/searches" / name)
    tasks = [{"name": name, "source": "rmsnorm", "search": {"stage": "finished"}} for name in names]
    folder.write("suite/suite.json", json.dumps({"format": 1, "options": {}, "tasks": tasks}))


def make_program(folder: Folder, count: int) -> None:
    """A captured folder, in which one kernel in fifty has a task."""
    make_suite(folder, count // 50)
    kernels = [{"name": f"kernel{i}", "share": 1 / count, "time_us": 1} for i in range(count)]
    for i in range(count):
        kernels[i] |= {"task": f"task{i}/task.ini"} if i < count // 50 else {"why_not": "short"}
    times = {"limit_s": 0, "wall_s": 1, "kernel_s": 1, "gpu_s": 1}
    index = {"format": 1, "command": ["true"], "folder": "/", **times, "kernels": kernels}
    folder.write("suite/capture.json", json.dumps(index))


def make_sessions(folder: Folder, count: int) -> None:
    make_tuning(folder, 1)
    for i in range(count):
        shutil.copytree(folder.path / "s", folder.path / f"kbench-sessions/s{i}")


def make_space(folder: Folder, count: int) -> None:
    chooser = random.Random(1)
    rows = [f"{','.join(f'{i:06d}')},{1 + chooser.random()}\n" for i in range(count)]
    folder.write("space.csv", "a,b,c,d,e,f,time_ms\n" + "".join(rows))


HELPER = """#define FACTOR_{i} 0.{i}5f
__device__ float term_{i}(float value)
{{
    return value * FACTOR_{i} + 1;
}}

void report_{i}(const char *text)
{{
    puts(text);
}}
"""
PROGRAM = """__global__ void scale(const float *x, float *y, int n)
{{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    float sum = 0;
{sums}    y[i] = sum;
}}
"""
LAUNCH = """void launch_{i}(const float *x, float *y, int n)
{{
    scale<<<(n + 255) / 256, 256>>>(x, y, n);
}}
"""


def make_source(folder: Folder, lines: int) -> None:
    """The kernel uses half of the file, and the other half is host code."""
    numbers = range(lines // (HELPER.count("\n") + 1))
    helpers = "".join(HELPER.format(i=i) for i in numbers)
    kernel = PROGRAM.format(sums="".join(f"    sum += term_{i}(x[i]);\n" for i in numbers))
    launches = "".join(LAUNCH.format(i=i) for i in range(max(lines // 500, 1)))
    folder.write("my.cu", f"#include <stdio.h>\n{helpers}{kernel}{launches}")


def make_project(folder: Folder, count: int) -> None:
    make_source(folder, 100)
    declaration = "__global__ void scale(const float *x, float *y, int n);\n"
    for i in range(count):
        helpers = "".join(HELPER.format(i=f"{i}{j}") for j in range(20))
        launch = declaration + LAUNCH.format(i=i + 1) if i % 10 == 0 else ""
        folder.write(f"other{i}.cu", f"#include <stdio.h>\n{helpers}{launch}")


def make_headers(folder: Folder, count: int) -> None:
    make_source(folder, 100)
    for i in range(count):
        helpers = "".join(HELPER.format(i=f"{i + 1}0{j}") for j in range(5))
        folder.write(f"include/part{i}.h", f"#pragma once\n#include <stdio.h>\n{helpers}")
    includes = "".join(f'#include "include/part{i}.h"\n' for i in range(count))
    folder.write("my.cu", includes + (folder.path / "my.cu").read_text())


@dataclass
class Job:
    unit: str
    size: int
    make: Callable[[Folder, int], None]
    commands: list[str]  # They run in this order. COUNT stands for the size.


SCREENS = ("replay", "resume", "start")
UNTIMED = "run my.ini --device cpu --strategy tune --budget 1 --session s"
ON_SOURCE = ["init my.cu --device cpu", UNTIMED, "apply s --candidate 2 --dry-run"]
ON_SOURCE += ["apply s --candidate 2", "apply s --undo"]
ON_SESSION = [
    "show s",
    "show s --json",
    "show s --compare",
    "history --session s",
    "export s --csv",
]
ON_SESSION += ["replay s", "resume s --device cpu --budget 0"]
FORMS = ["source", "hip", "torch", "patch", "report"]

JOBS = {
    "search": Job(
        "candidates from a model",
        2048,
        make_search,
        [*ON_SESSION, "export s --report", "export s -o s.jsonl", "show s.jsonl", "replay s.jsonl"],
    ),
    "tuning": Job(
        "configurations",
        2000,
        make_tuning,
        [*ON_SESSION, "export s --report", "export s --trials", "export s --t4"],
    ),
    "suite": Job("tasks", 100, make_suite, ["show suite", "suite suite"]),
    "program": Job(
        "kernels of a program", 500, make_program, ["show suite", "export suite --report"]
    ),
    "sessions": Job("saved sessions", 50, make_sessions, ["start"]),
    "space": Job("recorded configurations", 20000, make_space, ["simulate space.csv --budget 100"]),
    "budget": Job(
        "evaluations",
        200,
        lambda folder, _: make_space(folder, 20000),
        ["simulate space.csv --patience 0 --budget COUNT"],
    ),
    "source": Job(
        "lines in the kernel's file",
        1000,
        make_source,
        [*ON_SOURCE, *(f"export s --candidate 2 --{form}" for form in FORMS)],
    ),
    "draft": Job("lines in the kernel's file", 3000, make_source, ["init my.cu --unchecked"]),
    "headers": Job("headers of the kernel's file", 50, make_headers, ON_SOURCE),
    "project": Job("files beside the kernel's", 50, make_project, ON_SOURCE),
}
FIXED_COMMANDS = ["tasks", "tasks --json", "manual", "devices", "doctor"]


def measure(build: Path, job: Job, size: int) -> list[float]:
    with tempfile.TemporaryDirectory(prefix="kbench-bench-") as path:
        folder = Folder(build, Path(path))
        job.make(folder, size)
        lines = [line.replace("COUNT", str(size)) for line in job.commands]
        return [folder.open_screen(x) if x.startswith(SCREENS) else folder.run(x) for x in lines]


def compare(build: Path, job: Job) -> bool:
    print(f"{job.size:,} and {10 * job.size:,} {job.unit}", flush=True)
    usual, large = measure(build, job, job.size), measure(build, job, 10 * job.size)
    keeps_up = True
    for line, before, after in zip(job.commands, usual, large, strict=True):
        if line == UNTIMED:
            continue
        growth = after / max(before, LEAST_SECONDS)
        remark = "  grows faster than its job" if growth > MOST_GROWTH else ""
        print(f"  {line:<48}{before:8.3f} s{after:8.3f} s{growth:7.1f}x{remark}", flush=True)
        keeps_up = keeps_up and not remark
    return keeps_up


def main(build: str, *names: str) -> int:
    for name in set(names) - set(JOBS):
        sys.exit(f"there is no job '{name}'; choose from {', '.join(JOBS)}")
    programs = Path(build).resolve()
    keep_up = [compare(programs, JOBS[name]) for name in names or JOBS]
    if not names:
        times = measure(programs, Job("", 0, lambda *_: None, FIXED_COMMANDS), 0)
        print("no size")
        for line, seconds in zip(FIXED_COMMANDS, times, strict=True):
            print(f"  {line:<48}{seconds:8.3f} s")
    return 0 if all(keep_up) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
