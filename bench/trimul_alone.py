"""Checks an exported trimul without kbench-tui, and times it beside PyTorch and torch.compile.

usage: python3 bench/trimul_alone.py FILE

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
import torch._dynamo

sys.dont_write_bytecode = True  # A task's folder is built into the program.

TASK = Path(__file__).resolve().parents[1] / "tasks/trimul"
WARM_UP_CALLS = 3
CALLS = 30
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


def load(file: Path) -> Callable[..., Any]:
    sys.path.insert(0, str(file.resolve().parent))
    function: Callable[..., Any] = importlib.import_module(file.stem).run
    return function


def bind(run: Callable[..., Any], arguments: dict[str, Any]) -> Callable[[], Any]:
    names = list(inspect.signature(run).parameters)
    values = [arguments[name] for name in names]

    def call() -> Any:
        returned = run(*values)
        return arguments["y"] if "y" in names else returned

    return call


def time_ms(call: Callable[[], Any]) -> float:
    zeros = torch.zeros(FLUSH_BYTES // 4, device="cuda")
    times = []
    for _ in range(WARM_UP_CALLS + CALLS):
        start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        zeros.sum()
        torch.cuda.synchronize()
        start.record()
        call()
        stop.record()
        torch.cuda.synchronize()
        times.append(start.elapsed_time(stop))
    return float(statistics.mean(times[WARM_UP_CALLS:]))


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    plain = load(TASK / "reference.py")
    # Each shape gets kernels of its own, which is the most that torch.compile can do for it.
    torch._dynamo.config.recompile_limit = 64
    contenders = {
        "the file": load(Path(sys.argv[1])),
        "plain PyTorch": plain,
        "torch.compile": torch.compile(plain, dynamic=False),
    }
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for size in re.findall(r"(?m)^time += (.*)", (TASK / "task.ini").read_text()):
        with torch.device("cuda"):
            arguments = draw_arguments(size)
        expected = bind(plain, arguments)()
        for name, run in contenders.items():
            call = bind(run, arguments)
            torch.testing.assert_close(call(), expected, rtol=0.02, atol=0.02)
            times[name].append(time_ms(call))
        cells = (f"{name} {each[-1]:.3f} ms" for name, each in times.items())
        print(f"{size}: {', '.join(cells)}", flush=True)
    print(f"PyTorch {torch.__version__} on {torch.cuda.get_device_name()}, from an idle GPU:")
    for name, each in times.items():
        print(f"{name:14} {statistics.geometric_mean(each):7.3f} ms")


if __name__ == "__main__":
    main()
