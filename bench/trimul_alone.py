"""Checks and times an exported trimul without kbench-tui: python3 bench/trimul_alone.py FILE

Each call starts on an idle GPU with a cold cache, so all of Python's time before the first launch
counts. The evaluator gives Python a head start instead. The figure is the mean of the calls.
"""

import importlib
import inspect
import re
import statistics
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

sys.dont_write_bytecode = True  # A task's folder is built into the program.

TASK = Path(__file__).resolve().parents[1] / "tasks/trimul"
CALLS = 50
FLUSH_BYTES = 128 << 20


def draw_arguments(size: str) -> dict[str, Any]:
    """`size` is a line of the task, such as "N=256 B=2 C=384 H=128 mask=int(0, 1)"."""
    extents = {name: int(value) for name, value in re.findall(r"\b([A-Z])=(\d+)", size)}
    batch, length, width, hidden = (extents[name] for name in "BNCH")
    x = torch.randn(batch, length, length, width)
    mask = torch.ones(batch, length, length)
    tensors = {
        "x": x.cauchy_(0, 2) if "cauchy" in size else x,
        "mask": mask.bernoulli_(0.5) if "mask=" in size else mask,
        "out_proj": torch.randn(width, hidden) / width**0.5,
        "y": torch.empty_like(x),
    }
    for name in ("left_proj", "right_proj", "left_gate", "right_gate", "out_gate"):
        tensors[name] = torch.randn(hidden, width) / hidden**0.5
    for side, count in (("in", width), ("out", hidden)):
        tensors |= {f"{side}_gain": torch.randn(count), f"{side}_bias": torch.randn(count)}
    return extents | tensors


def bind(file: Path) -> Callable[[dict[str, Any]], Any]:
    sys.path.insert(0, str(file.resolve().parent))
    run = importlib.import_module(file.stem).run
    names = list(inspect.signature(run).parameters)

    def call(arguments: dict[str, Any]) -> Any:
        returned = run(*(arguments[name] for name in names))
        return arguments["y"] if "y" in names else returned

    return call


def time_ms(call: Callable[[dict[str, Any]], Any], arguments: dict[str, Any]) -> float:
    zeros = torch.zeros(FLUSH_BYTES // 4, device="cuda")
    times = []
    for _ in range(CALLS):
        start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        zeros.sum()
        torch.cuda.synchronize()
        start.record()
        call(arguments)
        stop.record()
        torch.cuda.synchronize()
        times.append(start.elapsed_time(stop))
    return float(statistics.mean(times))


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    reference, candidate = bind(TASK / "reference.py"), bind(Path(sys.argv[1]))
    times = []
    for size in re.findall(r"(?m)^time += (.*)", (TASK / "task.ini").read_text()):
        with torch.device("cuda"):
            arguments = draw_arguments(size)
        expected = reference(arguments)
        torch.testing.assert_close(candidate(arguments), expected, rtol=0.02, atol=0.02)
        times.append(time_ms(candidate, arguments))
    print(f"alone, from an idle GPU: {statistics.geometric_mean(times):.3f} ms, and right")
    print(f"    by shape, in the task's order: {', '.join(f'{each:.3f}' for each in times)}")


if __name__ == "__main__":
    main()
