"""Compares the sim device with a GPU, on the model-written kernels in bench/sim/.

    sim.py measure TIMES.tsv     times every kernel on a GPU, and writes the file
    sim.py score TIMES.tsv       estimates the same kernels, and compares the two
    sim.py findings              counts the planted faults that the first finding names

docs/benchmarks.md gives the method.
"""

import argparse
import csv
import itertools
import json
import math
import os
import re
import statistics
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
EVALUATOR = HERE.parent / os.environ.get("KBENCH_BUILD", "build") / "bench-evaluate"

# These were chosen before anything was measured: every third family, in alphabetical order.
HELD_OUT = ("convolution", "gather", "matmul_f16", "pointwise", "softmax")
PROBES = "probes"  # These give the model's constants, and count in no score.
SEARCHED = "rmsnorm"  # This is the task that `make run` searches.
CLEAR_FACTOR = 1.5


@dataclass(frozen=True)
class Kernel:
    family: str
    file: str
    config: str


Times = dict[Kernel, dict[str, float]]


def folder_of(family: str) -> Path:
    return HERE.parent / "tasks" / family if family == SEARCHED else HERE / "sim" / family


def source_of(kernel: Kernel) -> str:
    return (folder_of(kernel.family) / kernel.file).read_text()


def kernels_of(family: str) -> Iterator[Kernel]:
    """Yields every configuration of every file, including those that a `require` rules out."""
    for path in sorted(folder_of(family).glob("start.cu" if family == SEARCHED else "*.cu")):
        tunables = re.findall(r"^//@ tune (\w+) = (.*)$", path.read_text(), re.MULTILINE)
        choices = [[f"{name}={value}" for value in values.split(", ")] for name, values in tunables]
        for config in itertools.product(*choices):
            yield Kernel(family, path.name, " ".join(config))


def evaluate_family(kernels: list[Kernel], device: str) -> dict[Kernel, Any]:
    """Returns the verdicts of those kernels that pass. All the kernels belong to one family."""
    verdicts = {}
    command = [str(EVALUATOR), str(folder_of(kernels[0].family)), f"device={device}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as run:
        assert run.stdout
        if not run.stdout.readline():
            return {}
        for kernel in kernels:
            # Against so fast a best, each size gets only its first four timed launches.
            request = {"source": source_of(kernel), "config": kernel.config, "best_us": 1e-3}
            print(json.dumps(request), file=run.stdin, flush=True)
            verdict = json.loads(run.stdout.readline())
            if verdict["status"] == "ok":
                verdicts[kernel] = verdict
            if "require" not in verdict["message"]:
                outcome = verdict["message"] or json.dumps(verdict["times_us"])
                print(*astuple(kernel), outcome, sep="\t", file=sys.stderr, flush=True)
    return verdicts


def evaluate(kernels: list[Kernel], options: argparse.Namespace) -> dict[Kernel, Any]:
    families = [list(group) for _, group in itertools.groupby(kernels, lambda one: one.family)]
    with ThreadPoolExecutor(options.jobs) as pool:
        parts = pool.map(lambda family: evaluate_family(family, options.device), families)
        return {kernel: verdict for part in parts for kernel, verdict in part.items()}


def all_kernels(options: argparse.Namespace) -> list[Kernel]:
    bundled = sorted(path.parent.name for path in HERE.glob("sim/*/task.ini"))
    families = options.family or [SEARCHED, *bundled]
    return [kernel for family in families for kernel in kernels_of(family)]


def measure(options: argparse.Namespace) -> None:
    verdicts = evaluate(all_kernels(options), options)
    with options.times.open("w") as file:
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        writer.writerow(["family", "file", "config", "size", "time_us"])
        for kernel, verdict in verdicts.items():
            for size, time_us in verdict["times_us"].items():
                writer.writerow([*astuple(kernel), size, f"{time_us:.2f}"])


def read_times(path: Path) -> Times:
    times: Times = defaultdict(dict)
    with path.open() as file:
        for row in csv.DictReader(file, delimiter="\t"):
            kernel = Kernel(row["family"], row["file"], row["config"])
            times[kernel][row["size"]] = float(row["time_us"])
    return times


def print_row(name: str, families: list[str], measured: Times, estimated: Times) -> None:
    """A pair has one family and one size. A kernel with no estimate loses all its pairs."""
    kernels = [kernel for kernel in measured if kernel.family in families]
    groups = defaultdict(list)
    for kernel in kernels:
        for size, time_us in measured[kernel].items():
            groups[kernel.family, size].append((time_us, estimated[kernel].get(size, math.nan)))
    pairs = [
        fast[1] < slow[1]
        for group in groups.values()
        for fast, slow in itertools.combinations(sorted(group), 2)
        if slow[0] >= CLEAR_FACTOR * fast[0]
    ]
    errors = sorted(
        math.inf if math.isnan(guess) else max(guess / real, real / guess)
        for group in groups.values()
        for real, guess in group
    )
    if pairs:
        print(
            f"| {name} | {len(kernels)} | {sum(pairs)} of {len(pairs)}"
            f" ({sum(pairs) / len(pairs):.1%}) | {statistics.median(errors):.2f}"
            f" | {errors[len(errors) * 9 // 10]:.2f} | {errors[-1]:.2f} |"
        )


def print_crowned(measured: Times, estimated: Times) -> None:
    space = [kernel for kernel in measured if kernel.family == SEARCHED and estimated[kernel]]
    if not space:
        return
    real = {kernel: sum(measured[kernel].values()) for kernel in space}
    guess = {kernel: sum(estimated[kernel].values()) for kernel in space}
    # A search keeps an earlier best against a gain of under 1%, so it may crown any of these.
    close = [kernel for kernel in space if guess[kernel] <= 1.01 * min(guess.values())]
    worst = max(close, key=lambda kernel: real[kernel])
    print(
        f"\nOf the {len(close)} configurations of {SEARCHED} that a search may crown, the slowest"
        f" is {worst.config}, at {real[worst] / min(real.values()):.3f} times the best's time."
    )


def score(options: argparse.Namespace) -> None:
    measured = read_times(options.times)
    wanted = set(all_kernels(options))
    kernels = [kernel for kernel in measured if kernel in wanted and kernel.family != PROBES]
    measured = {kernel: measured[kernel] for kernel in kernels}
    estimated: Times = defaultdict(dict)
    for kernel, verdict in evaluate(kernels, options).items():
        estimated[kernel] = verdict["times_us"]
    families = sorted({kernel.family for kernel in kernels} - {SEARCHED})
    print("| Family | Kernels | Pairs in order | Median error | 90th percentile | Worst |")
    print("|---|---|---|---|---|---|")
    for family in families:
        print_row(family + " (held out)" * (family in HELD_OUT), [family], measured, estimated)
    print_row(
        "All fitted", [name for name in families if name not in HELD_OUT], measured, estimated
    )
    print_row("All held out", list(HELD_OUT), measured, estimated)
    print_crowned(measured, estimated)


def planted_in(kernel: Kernel) -> tuple[str, int]:
    """Returns the kind and the line, which is the one below the comment that names the kind."""
    before, after = source_of(kernel).split("// Planted: ")
    return after.split()[0], before.count("\n") + 2


def profile(kernel: Kernel, device: str) -> Any:
    """Returns the verdict of `check --profile` at the task's first time size, its largest."""
    folder = folder_of(kernel.family)
    size = re.findall(r"^time *= (.*)$", (folder / "task.ini").read_text(), re.MULTILINE)[0]
    words = ["check", folder, folder / kernel.file, "--size", size, "--device", device]
    command = [EVALUATOR.with_name("kbench-tui"), *words, "--profile", "--no-sanitizer", "--json"]
    output = subprocess.run([str(word) for word in command], stdout=subprocess.PIPE, check=False)
    verdict = json.loads(output.stdout)
    print(kernel.file, verdict.get("details", {}).get("profile"), file=sys.stderr, flush=True)
    return verdict


def profile_all(kernels: list[Kernel], options: argparse.Namespace) -> dict[Kernel, Any]:
    with ThreadPoolExecutor(options.jobs) as pool:
        verdicts = pool.map(lambda kernel: profile(kernel, options.device), kernels)
        return dict(zip(kernels, verdicts, strict=True))


def findings(options: argparse.Namespace) -> None:
    kernels = [kernel for kernel in all_kernels(options) if kernel.file.startswith("planted_")]
    verdicts = (evaluate if options.device.startswith("sim") else profile_all)(kernels, options)
    named = 0
    for kernel in kernels:
        found = verdicts.get(kernel, {}).get("details", {}).get("profile", {}).get("findings")
        first = (found[0]["kind"], found[0]["line"]) if found else None
        named += first == planted_in(kernel)
        print(f"{kernel.family}/{kernel.file}: planted {planted_in(kernel)}, found {first}")
    print(f"The first finding names the kind and the line in {named} of {len(kernels)}.")


def main() -> None:
    commands = {"measure": measure, "score": score, "findings": findings}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=commands)
    parser.add_argument("times", type=Path, nargs="?", default=HERE / "sim" / "h100.tsv")
    parser.add_argument("--device", help="by default cuda for measure, and otherwise sim")
    parser.add_argument("--family", action="append", help="only this family; may be repeated")
    parser.add_argument("--jobs", type=int, default=1, help="families that are open at a time")
    options = parser.parse_args()
    options.device = options.device or ("cuda" if options.command == "measure" else "sim")
    commands[options.command](options)


if __name__ == "__main__":
    main()
