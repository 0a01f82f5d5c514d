"""Helion's three problems: the time to tune, and the winner's time by `kbench-tui check`."""

import argparse
import re
import shutil
import sys
import tempfile
from pathlib import Path

import contenders

TASKS = ["matmul_1024", "gelu_1m", "relu_add_1m"]


def copy_with_one_size(task: str, folder: Path) -> Path:
    """Helion's winner is made for the timed size alone, so both are checked only there."""
    copy = Path(shutil.copytree(contenders.ROOT / "tasks" / task, folder / "task"))
    text = (copy / "task.ini").read_text()
    (copy / "task.ini").write_text(re.sub(r"(?m)^(check|hidden) .*\n", "", text))
    return copy


def time_winner(task: Path, file: Path, device: str, *options: str) -> str:
    command: list[str | Path] = [
        contenders.PROGRAM,
        "check",
        task,
        file,
        "--device",
        device,
        "--json",
    ]
    verdict = contenders.run([*command, *options], task.parent, contenders.GRACE_SECONDS).result
    return f"{'':13}its winner takes {verdict['time_us']:.2f} +/- {verdict['error_us']:.2f} us"


def describe(name: str, tuning: contenders.Tuning) -> str:
    seconds = tuning.facts.get("tuning_s", tuning.seconds)
    facts = contenders.describe_facts(tuning.facts)
    return f"{name:<13}{tuning.configurations} configurations in {seconds:.1f} s; {facts}"


def run_ours(task: str, copy: Path, options: argparse.Namespace) -> None:
    tuning = contenders.tune_ours(task, copy.parent / "ours", options.device, options.seconds)
    print(describe("kbench-tui", tuning), flush=True)
    print(time_winner(copy, copy / "start.cu", options.device, "--config", tuning.winner))


def run_helion(task: str, copy: Path, options: argparse.Namespace) -> None:
    tuning = contenders.tune_peer("with_helion.py", task, copy.parent / "helion", options.seconds)
    print(describe("Helion", tuning), flush=True)
    file = copy / "winner.py"
    file.write_text(tuning.winner)
    print(time_winner(copy, file, options.device, "--python", sys.executable))


def main() -> int:
    parser = contenders.make_parser(__doc__, seconds=600)
    parser.add_argument("tasks", nargs="*", default=TASKS, help=f"some of {', '.join(TASKS)}")
    options = parser.parse_args()
    failures = 0
    for task in options.tasks:
        print(task, flush=True)
        with tempfile.TemporaryDirectory(prefix="kbench-bench-") as folder:
            copy = copy_with_one_size(task, Path(folder))
            for run in [run_ours] if options.no_peers else [run_ours, run_helion]:
                try:
                    run(task, copy, options)
                except contenders.Failure as failure:
                    print(f"failed: {failure}", flush=True)
                    failures += 1
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
