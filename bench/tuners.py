"""Scores every tuner on a folder of recorded spaces, and exits with 1 if `tune` misses a goal.

A score is the optimum's time over the best time within a budget. The folder may hold a
baselines.csv of Kernel Tuner's scores: space, strategy, budget, mean_score.
"""

import argparse
import csv
import json
import math
import os
import subprocess
import sys
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, variance

TUNERS = ("tune", "de", "de-surrogate", "pattern", "random", "sweep")
GOALS = {50: 0.87, 100: 0.95, 200: 0.99}
AHEAD_IN_BATCHES = (100, 200)
BATCH_OF_16_CORES = 32  # What a search has in flight there, as in `make bench-throughput`.
LONG_BUDGETS = (400, 800, 1600)
BASELINES = "baselines.csv"

# For each seed, the score of each evaluation in order.
Runs = list[list[float]]


@dataclass
class Bench:
    program: Path
    spaces: list[Path]
    seeds: int
    first_seed: int

    def simulate_one(self, space: Path, tuner: str, budget: int, batch: int) -> Runs:
        command = [str(self.program), "simulate", str(space), "--json", f"--strategy={tuner}"]
        command += [f"--budget={budget}", f"--batch={batch}", "--patience=0"]
        command += [f"--runs={self.seeds}", f"--seed={self.first_seed}"]
        result = subprocess.run(command, stdout=subprocess.PIPE, check=False)
        if result.returncode != 0:
            sys.exit(result.returncode)
        report = json.loads(result.stdout)
        return [
            [report["optimum_us"] / time if time else 0 for time in run["times_us"]]
            for run in report["runs"]
        ]

    def simulate(self, tuner: str, budget: int, batch: int) -> list[Runs]:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return list(
                pool.map(lambda space: self.simulate_one(space, tuner, budget, batch), self.spaces)
            )


def scores(runs: Runs, budget: int) -> list[float]:
    return [max(run[:budget]) for run in runs]


def mean_score(spaces: list[Runs], budget: int) -> float:
    return fmean(fmean(scores(runs, budget)) for runs in spaces)


def standard_error(samples: list[list[float]]) -> float:
    """Of the mean over the spaces, from the spread over the seeds."""
    return math.sqrt(sum(variance(sample) / len(sample) for sample in samples)) / len(samples)


def print_row(cells: Iterable[object]) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(cells: Sequence[object]) -> None:
    print()
    print_row(cells)
    print("|---" * len(cells) + "|")


def name_of(space: Path) -> str:
    return space.name.removesuffix(".gz").removesuffix(".csv").removesuffix(".json")


def read_baselines(path: Path, spaces: list[Path]) -> dict[int, float]:
    """By budget, the mean of each space's best strategy. Empty unless all spaces are there."""
    if not path.exists():
        return {}
    best: dict[tuple[str, int], float] = {}
    with path.open(encoding="utf-8-sig", newline="") as file:
        for row in csv.DictReader(file):
            key = (row["space"], int(row["budget"]))
            best[key] = max(best.get(key, 0), float(row["mean_score"]))
    if any((name_of(space), budget) not in best for space in spaces for budget in GOALS):
        return {}
    return {budget: fmean(best[name_of(space), budget] for space in spaces) for budget in GOALS}


def compare_tuners(bench: Bench, batches: Sequence[int]) -> dict[int, list[Runs]]:
    """Returns the runs of `tune`, by batch size."""
    print_header(["Tuner", "In flight", *GOALS])
    own = {}
    for tuner in TUNERS:
        for batch in batches:
            spaces = bench.simulate(tuner, max(GOALS), batch)
            cells = []
            for budget in GOALS:
                error = standard_error([scores(runs, budget) for runs in spaces])
                cells.append(f"{mean_score(spaces, budget):.3f} ± {error:.3f}")
            print_row([f"`{tuner}`", batch, *cells])
            if tuner == "tune":
                own[batch] = spaces
    return own


def print_by_space(bench: Bench, own: dict[int, list[Runs]]) -> None:
    print_header(
        ["`tune` on", *(f"{budget}, {batch} in flight" for batch in own for budget in GOALS)]
    )
    for index, space in enumerate(bench.spaces):
        means = [fmean(scores(own[batch][index], budget)) for batch in own for budget in GOALS]
        print_row([name_of(space), *(f"{mean:.3f}" for mean in means)])


def compare_evolutions(bench: Bench) -> None:
    plain = bench.simulate("de", max(LONG_BUDGETS), 1)
    screened = bench.simulate("de-surrogate", max(LONG_BUDGETS), 1)
    print_header(["Evaluations", "`de`", "`de-surrogate`", "Gain, seed by seed", "Beats `de`"])
    for budget in LONG_BUDGETS:
        gains = [
            [
                new - old
                for old, new in zip(scores(before, budget), scores(after, budget), strict=True)
            ]
            for before, after in zip(plain, screened, strict=True)
        ]
        gain = fmean(map(fmean, gains))
        error = standard_error(gains)
        verdict = "yes" if gain > 2 * error else "no" if gain <= 0 else "within the noise"
        means = [f"{mean_score(spaces, budget):.4f}" for spaces in (plain, screened)]
        print_row([budget, *means, f"{gain:+.4f} ± {error:.4f}", verdict])


def meets_goals(own: dict[int, list[Runs]], batch: int, baselines: dict[int, float]) -> bool:
    goals = [(1, budget, least) for budget, least in GOALS.items()]
    goals.append((batch, 50, GOALS[50]))
    goals += [(batch, budget, baselines[budget]) for budget in AHEAD_IN_BATCHES if baselines]
    print()
    met = []
    for in_flight, budget, least in goals:
        score = mean_score(own[in_flight], budget)
        met.append(score >= least)
        verdict = "met" if met[-1] else "MISSED"
        print(f"{verdict}: {score:.3f} against {least:.3f} at {budget}, {in_flight} in flight")
    return all(met)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--batch", type=int, default=BATCH_OF_16_CORES)
    arguments = parser.parse_args()
    spaces = [
        path
        for path in sorted(arguments.folder.glob("*"))
        if path.suffix in (".csv", ".json", ".gz") and path.name != BASELINES
    ]
    if not spaces:
        parser.error(f"{arguments.folder} holds no .csv, .json or .gz file")
    if arguments.seeds < 2:
        parser.error("a standard error needs at least 2 seeds")

    bench = Bench(arguments.program.resolve(), spaces, arguments.seeds, arguments.first_seed)
    print(f"{len(spaces)} spaces, {bench.seeds} seeds; mean score ± its standard error")
    own = compare_tuners(bench, sorted({1, arguments.batch}))
    if baselines := read_baselines(arguments.folder / BASELINES, spaces):
        means = [f"{mean:.3f}" for mean in baselines.values()]
        print_row(["Kernel Tuner's best for each space", 1, *means])
    print_by_space(bench, own)
    compare_evolutions(bench)
    return 0 if meets_goals(own, arguments.batch, baselines) else 1


if __name__ == "__main__":
    sys.exit(main())
