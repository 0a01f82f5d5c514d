"""Runs our tuner or a peer's, each in a process of its own and with empty caches."""

import argparse
import json
import os
import resource
import signal
import statistics
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
PROGRAM = ROOT / os.environ.get("KBENCH_BUILD", "build") / "kbench-tui"

GRACE_SECONDS = 120  # For a check; and past its cap, for a peer to finish what it has begun.
CACHES = ["XDG_CACHE_HOME", "CUDA_CACHE_PATH", "TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR"]
CACHES += ["CUPY_CACHE_DIR"]


class Failure(Exception):
    """A tuner or a check gave no result."""


@dataclass
class Finished:
    result: Any  # The last line of its output, which is JSON.
    seconds: float
    busy_cores: float
    was_stopped: bool
    progress: list[tuple[float, str]]  # The lines of its standard error, each with its time.


@dataclass
class Tuning:
    configurations: int  # Distinct ones that it timed.
    seconds: float  # Of the whole command.
    winner: str  # A configuration, or a source.
    facts: dict[str, Any]

    @property
    def rate(self) -> float:
        return self.configurations / self.seconds


def make_parser(about: str | None, seconds: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("--device", default="cuda", help="ours; the peers take the first GPU")
    parser.add_argument("--seconds", type=int, default=seconds, help="the cap on each tuner")
    parser.add_argument("--no-peers", action="store_true", help="run only kbench-tui")
    return parser


def empty_caches(folder: Path) -> dict[str, str]:
    """Gives an environment in which all caches, and our settings, lie in a new folder."""
    folder.mkdir(parents=True, exist_ok=True)
    return os.environ | {name: str(folder / "cache") for name in [*CACHES, "XDG_CONFIG_HOME"]}


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(command: list[str | Path], folder: Path, seconds: float) -> Finished:
    """After `seconds` the command is asked to stop, and still counts if it prints a result."""
    environment = empty_caches(folder)
    start, used = time.monotonic(), children_seconds()
    with open(folder / "output", "w") as output:
        process = subprocess.Popen(
            command, cwd=folder, env=environment, stdout=output, stderr=subprocess.PIPE, text=True
        )
    progress: list[tuple[float, str]] = []

    def follow() -> None:
        for line in process.stderr or []:
            progress.append((time.monotonic() - start, line.rstrip()))

    follower = threading.Thread(target=follow, daemon=True)
    follower.start()
    # A wait with a timeout polls, which would add up to 50 ms to every figure.
    stop = threading.Timer(seconds, process.send_signal, [signal.SIGTERM])
    stop.start()
    process.wait()
    stop.cancel()
    elapsed = time.monotonic() - start
    follower.join(1)

    printed = (folder / "output").read_text()
    was_stopped = elapsed >= seconds
    if not printed.rstrip().endswith("}") or (process.returncode != 0 and not was_stopped):
        said = "\n".join([printed[-500:], *(line for _, line in progress[-15:])])
        raise Failure(f"it ended with {process.returncode} after {elapsed:.1f} s\n{said.strip()}")
    result = json.loads(printed.splitlines()[-1])
    return Finished(result, elapsed, (children_seconds() - used) / elapsed, was_stopped, progress)


def one_launch_at_each_size_ms(candidate: Any) -> float:
    return float(sum(each["time_us"] or 0 for each in candidate["measurements"])) / 1000


def tune_ours(task: str, folder: Path, device: str, seconds: float, *options: str) -> Tuning:
    """The command is stopped from outside after `seconds`."""
    command: list[str | Path] = [PROGRAM, "run", task, "--device", device, "--json"]
    command += ["--strategy", "tune", "--session", "session", *options]
    finished = run(command, folder, seconds)
    state = finished.result
    timed = [each for each in state.get("candidates", []) if each["status"] == "ok"]
    if not timed:
        raise Failure(f"nothing was timed in {finished.seconds:.1f} s")

    candidates = state["candidates"]
    failed = [each for each in candidates if each["status"] not in ("ok", "pending")]
    best = candidates[(state["best"] or 1) - 1]
    verdict_times = [at for at, line in finished.progress if line.startswith("#")]
    facts = {
        "ending": "stopped" if finished.was_stopped else state["reason"],
        "first_verdict_s": verdict_times[0],
        "last_verdict_s": verdict_times[-1],
        "busy_cores": finished.busy_cores,
        "confirmed": sum(each["confirmed"] for each in candidates),
        "rejected": len(failed),
        "kernel_ms": statistics.mean(one_launch_at_each_size_ms(each) for each in timed),
        "speedup": state["speedup"],
    }
    if failed:
        facts["first_rejection"] = f"{failed[0]['config']} {failed[0]['message'][:200]}"
    winner = " ".join(f"{name}={value}" for name, value in best["config"].items())
    return Tuning(len({str(each["config"]) for each in timed}), finished.seconds, winner, facts)


def tune_peer(script: str, task: str, folder: Path, seconds: int, *options: str) -> Tuning:
    """The fact `tuning_s` is the time of its tuning call alone, without imports and data."""
    command: list[str | Path] = [sys.executable, HERE / script, task, str(seconds), *options]
    finished = run(command, folder, seconds + GRACE_SECONDS)
    facts = finished.result
    return Tuning(facts.pop("configurations"), finished.seconds, facts.pop("winner"), facts)


def describe_facts(facts: dict[str, Any]) -> str:
    return ", ".join(
        f"{name} {value:.3g}" if isinstance(value, float) else f"{name} {value}"
        for name, value in facts.items()
    )
