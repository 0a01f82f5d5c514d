"""Measures how fast kernels are evaluated on a GPU, and prints each figure beside its goal."""

import argparse
import functools
import json
import os
import random
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import contenders
import live_edit
import spaces
from contenders import Failure, Tuning

NAMED_TASKS = ["gelu_1m", "icon_divergence", "rmsnorm", "softmax", "rope", "rmsnorm_triton"]
NAMED_TASKS += ["conv_2d", "top_k", "spmv_csr", "layer_norm:bf16", "transpose", "matmul:bf16"]
DRAWN_COUNT = 8
SEED = 1

# Of the named CUDA tasks other than GELU, these have the largest spaces.
BESIDE_KERNEL_TUNER = ["icon_divergence", "conv_2d", "rmsnorm", "softmax", "transpose"]
TRITON_TASK = "rmsnorm_triton"
CHECK_GOALS = {"rmsnorm": 1, "softmax": 2, TRITON_TASK: 5}
SLOW_RATE = 5
EDITS = 3


def draw_tasks() -> list[str]:
    """Draws from the other bundled tasks whose start has something to tune."""
    named = {spaces.task_folder(task).name for task in NAMED_TASKS}
    others = sorted(path.name for path in spaces.TASKS.iterdir() if path.name not in named)
    return random.Random(SEED).sample([x for x in others if spaces.tunables(x)], DRAWN_COUNT)


class Benchmark:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options = options
        self.folder = folder
        self.tunings: dict[str, Tuning] = {}
        self.failures = 0

    def record(self, line: str, **fields: Any) -> None:
        print(line, flush=True)
        if self.options.json:
            with open(self.options.json, "a") as file:
                print(json.dumps(fields), file=file)

    def at_least(self, name: str, figure: float, goal: float) -> None:
        self.judge(name, figure, f"at least {goal:g}", figure >= goal)

    def at_most(self, name: str, figure: float, goal: float) -> None:
        self.judge(name, figure, f"at most {goal:g}", figure <= goal)

    def judge(self, name: str, figure: float, goal: str, is_met: bool) -> None:
        line = f"{'met' if is_met else 'MISSED':<7}{name:<68}{figure:8.2f}  (goal: {goal})"
        self.record(line, name=name, figure=figure, goal=goal, is_met=is_met)

    def show(self, task: str, tuner: str, tuning: Tuning) -> None:
        figures = {"configurations": tuning.configurations, "seconds": tuning.seconds}
        line = (
            f"{'':7}{task:<24}{tuner:<16}{tuning.configurations:5} in {tuning.seconds:5.1f} s, "
            f"{tuning.rate:6.2f} a second\n{'':11}{contenders.describe_facts(tuning.facts)}"
        )
        self.record(line, task=task, tuner=tuner, **figures, rate=tuning.rate, **tuning.facts)

    def attempt(self, name: str, work: Callable[[], object]) -> None:
        try:
            work()
        except Failure as failure:
            self.failures += 1
            self.record(f"FAILED {name}: {failure}", name=name, error=str(failure))

    def for_each(self, tasks: list[str], work: Callable[[str], object]) -> None:
        for task in tasks:
            if not self.options.tasks or task in self.options.tasks:
                self.attempt(task, functools.partial(work, task))

    def ours(self, task: str) -> Tuning:
        """Each task is tuned once, however many rows use it."""
        if task not in self.tunings:
            options = self.options
            tuning = contenders.tune_ours(
                task,
                self.folder / task.replace(":", "-"),
                options.device,
                options.stop_after,
                *["--time", f"{options.seconds}s", "--python", sys.executable],
            )
            tuning.facts["space"] = len(spaces.configurations(task))
            self.show(task, "kbench-tui", tuning)
            self.tunings[task] = tuning
        return self.tunings[task]

    def rates(self) -> None:
        tasks = NAMED_TASKS + draw_tasks()
        self.for_each(tasks, self.ours)
        tunings = {task: self.tunings[task] for task in tasks if task in self.tunings}
        if not tunings:
            return
        mean = statistics.geometric_mean(each.rate for each in tunings.values())
        self.at_least(
            f"configurations a second, over {len(tunings)} of {len(tasks)} tasks", mean, 20
        )
        for task, tuning in tunings.items():
            if tuning.rate < SLOW_RATE:
                print(
                    f"{'':7}{task} is under {SLOW_RATE}: its space has {tuning.facts['space']}, "
                    f"and one launch at each timed size takes {tuning.facts['kernel_ms']:.3g} ms"
                )
        longest = max(tunings, key=lambda task: tunings[task].seconds)
        overrun = tunings[longest].seconds - self.options.seconds
        self.at_most(f"seconds past --time, at the worst ({longest})", overrun, 3)

    def beside(self, peer: str, script: str, goal: float, task: str) -> None:
        ours = self.ours(task)
        if self.options.no_peers:
            return
        theirs = contenders.tune_peer(script, task, self.folder / peer / task, self.options.seconds)
        self.show(task, peer, theirs)
        if not theirs.configurations:
            raise Failure(f"{peer} timed nothing")
        name = f"{task}: times the rate of {peer}"
        self.at_least(name, ours.rate / theirs.rate, goal)
        call_rate = theirs.configurations / theirs.facts["tuning_s"]
        self.at_least(f"{name}, in its call alone", ours.rate / call_rate, goal)

    def kernel_tuner(self) -> None:
        compare = functools.partial(self.beside, "Kernel Tuner", "with_kernel_tuner.py", 10)
        self.for_each(BESIDE_KERNEL_TUNER, compare)

    def triton(self) -> None:
        first = self.ours(TRITON_TASK).facts["first_verdict_s"]
        self.at_most(f"{TRITON_TASK}: seconds to the first verdict", first, 10)
        self.beside("triton.autotune", "with_triton.py", 5, TRITON_TASK)

    def check(self, task: str) -> None:
        start = next(spaces.task_folder(task).glob("start.*"))
        command: list[str | Path] = [contenders.PROGRAM, "check", task, start, "--json"]
        command += ["--device", self.options.device, "--python", sys.executable]
        finished = contenders.run(command, self.folder / "check" / task, self.options.stop_after)
        if finished.result.get("status") != "ok":
            raise Failure(f"the start did not pass: {finished.result}")
        self.at_most(f"{task}: seconds for check", finished.seconds, CHECK_GOALS[task])

    def checks(self) -> None:
        self.for_each(list(CHECK_GOALS), self.check)

    def edit(self) -> None:
        waits = live_edit.measure(self.folder / "edit", self.options.device, EDITS)
        self.record(f"{'':7}edits took " + ", ".join(f"{x:.2f} s" for x in waits), edits_s=waits)
        self.at_most("seconds from an edit to its first verdict", statistics.median(waits), 0.3)

    def suite(self) -> None:
        command: list[str | Path] = [contenders.PROGRAM, "suite", "mskernelbench", "--json"]
        command += ["--strategy", "tune", "--budget", "8", "--no-sanitizer"]
        command += ["--device", self.options.device, "--session", "suite"]
        finished = contenders.run(command, self.folder / "suite", self.options.suite_stop_after)
        tasks = finished.result.get("tasks", [])
        done = {each["task"]: each["seconds"] for each in tasks if each["stage"] == "finished"}
        slowest = sorted(done.items(), key=lambda each: -each[1])[:8]
        listed = ", ".join(f"{task} {seconds:.1f} s" for task, seconds in slowest)
        self.record(f"{'':7}the slowest searches: {listed}", suite_s=done)
        if not done or len(done) < len(tasks):
            raise Failure(f"{len(done)} of {len(tasks)} tasks ended in {finished.seconds:.0f} s")
        self.at_most(f"seconds for the suite of {len(tasks)} tasks", finished.seconds, 180)


ROWS = {
    "checks": Benchmark.checks,
    "edit": Benchmark.edit,
    "rates": Benchmark.rates,
    "triton": Benchmark.triton,
    "kernel-tuner": Benchmark.kernel_tuner,
    "suite": Benchmark.suite,
}


def parse_options() -> argparse.Namespace:
    parser = contenders.make_parser(__doc__, seconds=8)
    parser.add_argument("rows", nargs="*", help=f"some of {', '.join(ROWS)}; by default all")
    parser.add_argument("--tasks", type=lambda text: text.split(","), help="only these: A,B")
    parser.add_argument("--json", type=Path, help="a file to append each figure to, as a line")
    parser.add_argument("--keep", type=Path, help="a new folder in which to keep the sessions")
    parser.add_argument("--stop-after", type=int, default=40, help="seconds for one command")
    parser.add_argument("--suite-stop-after", type=int, default=1200, help="and for the suite")
    options = parser.parse_args()
    for row in set(options.rows) - set(ROWS):
        parser.error(f"there is no row '{row}'")
    for task in set(options.tasks or []) - {*NAMED_TASKS, *draw_tasks()}:
        parser.error(f"'{task}' is not among {', '.join(NAMED_TASKS + draw_tasks())}")
    if options.keep and options.keep.exists():
        parser.error(f"{options.keep} exists, so its caches may not be empty")
    return options


def main() -> int:
    options = parse_options()
    with tempfile.TemporaryDirectory(prefix="kbench-bench-") as temporary:
        benchmark = Benchmark(options, (options.keep or Path(temporary)).resolve())
        cores = len(os.sched_getaffinity(0))
        command: list[str | Path] = [contenders.PROGRAM, "devices", "--json"]
        devices = contenders.run(command, Path(temporary), options.stop_after).result["devices"]
        names = [each["name"] for each in devices if each["usable"]]
        benchmark.record(f"{', '.join(names)}; {cores} cores", devices=names, cores=cores)
        for row in options.rows or ROWS:
            benchmark.attempt(row, functools.partial(ROWS[row], benchmark))
    return 1 if benchmark.failures else 0


if __name__ == "__main__":
    sys.exit(main())
