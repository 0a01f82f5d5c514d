"""Kernel Tuner on a task's start, space and timed sizes: with_kernel_tuner.py TASK SECONDS [LANG]

Kernel Tuner takes one size in each call, and a call for each size would compile every configuration
again. So the size is one more parameter here, and each configuration is compiled only once.
"""

import json
import random
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import kernel_tuner
import numpy as np
import spaces
import torch
from kernel_tuner.accuracy import Tunable
from kernel_tuner.backends.nvcuda import CudaFunctions

Size = dict[str, str]


@dataclass
class Problem:
    """One size of a task. PyTorch makes the data on the GPU, which is quicker than NumPy."""

    arguments: list[Any]  # The output holds the right answer.
    output: int
    extent: tuple[int, ...]  # What the grid has to cover.


def uniform(*shape: int) -> torch.Tensor:
    return torch.rand(shape) * 2 - 1


def icon_divergence(size: Size) -> Problem:
    """The mesh has the counts of the task's, and also edges that lie near their cells."""
    levels, cells = int(size["K"]), 20 * 4 ** int(size["G"][len("sphere(") : -1])
    edges = cells * 3 // 2
    c2e = (torch.arange(cells) * 3 // 2 + torch.randint(64, (3, cells))) % edges
    g, vn = uniform(3, cells).double(), torch.randn(levels, edges).double()
    div = (vn[:, c2e] * g).sum(1)
    return Problem([c2e.int(), g, vn, div, cells, edges, levels], 3, (cells, levels))


def conv_2d(size: Size) -> Problem:
    height, width, rows, columns = (int(size[name]) for name in "HWRS")
    x, f = uniform(height, width), uniform(rows, columns)
    o = torch.zeros(height - rows + 1, width - columns + 1)
    for r, taps in enumerate(f.tolist()):
        for s, tap in enumerate(taps):
            o.add_(x[r : r + o.shape[0], s : s + o.shape[1]], alpha=tap)
    return Problem([x, f, o, height, width, rows, columns], 2, (o.shape[1], o.shape[0]))


def rmsnorm(size: Size) -> Problem:
    rows, columns = int(size["M"]), int(size["N"])
    x, w = torch.randn(rows, columns), torch.rand(columns) + 0.5
    y = x * (x.square().mean(1, keepdim=True) + 1e-5).rsqrt() * w
    return Problem([x, w, y, rows, columns, 1e-5], 2, (rows,))


def softmax(size: Size) -> Problem:
    rows, columns = int(size["N"]), int(size["C"])
    x = uniform(rows, columns)
    return Problem([x.softmax(1), x, rows, columns], 0, (rows,))


def transpose(size: Size) -> Problem:
    rows, columns = int(size["M"]), int(size["N"])
    a = torch.randn(rows, columns)
    return Problem([a, a.T.contiguous(), rows, columns], 1, (columns, rows))


@dataclass
class Kernel:
    name: str
    make: Callable[[Size], Problem]
    block: list[str]
    per_block: list[str]  # How much of the extent one block covers, along each axis.


KERNELS = {
    "icon_divergence": Kernel(
        "divergence", icon_divergence, ["BLOCK_X", "BLOCK_Y"], ["BLOCK_X*CELLS", "BLOCK_Y*LEVELS"]
    ),
    "conv_2d": Kernel("conv_2d", conv_2d, ["BLOCK_X", "BLOCK_Y"], ["BLOCK_X", "BLOCK_Y*ROWS"]),
    "rmsnorm": Kernel("rmsnorm", rmsnorm, ["BLOCK"], ["ROWS"]),
    "softmax": Kernel("softmax", softmax, ["BLOCK"], ["ROWS"]),
    "transpose": Kernel("transpose", transpose, ["TILE", "ROWS"], ["TILE", "TILE"]),
}


class EverySizeInTurn:
    """A strategy that takes configurations in random order, and ends only after a whole one."""

    def __init__(self, task: str, sizes: int, deadline: float) -> None:
        self.configurations = spaces.configurations(task)
        random.Random(1).shuffle(self.configurations)
        self.sizes = sizes
        self.deadline = deadline

    def tune(self, _space: Any, runner: Any, options: Any) -> list[Any]:
        results = []
        for each in self.configurations:
            results += runner.run([(*each.values(), size) for size in range(self.sizes)], options)
            if time.monotonic() >= self.deadline:
                break
        return results


def compile_each_source_once() -> None:
    """The CuPy back end does this by itself."""
    compile_source = CudaFunctions.compile
    functions: dict[str, Any] = {}

    def compile_once(backend: Any, instance: Any) -> Any:
        if instance.kernel_string not in functions:
            functions[instance.kernel_string] = compile_source(backend, instance)
        return functions[instance.kernel_string]

    CudaFunctions.compile = compile_once


def on_host(value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return value.cpu().numpy()
    return np.int32(value) if isinstance(value, int) else np.float32(value)


def arguments_and_answers(problems: list[Problem]) -> tuple[list[Any], Any]:
    arguments, answers = [], []
    for problem in problems:
        values = [on_host(value) for value in problem.arguments]
        answer = values[problem.output]
        answers.append([answer if value is answer else None for value in values])
        values[problem.output] = np.zeros(answer.shape, answer.dtype)
        arguments.append(values)
    by_size = [Tunable("size", values) for values in zip(*arguments, strict=True)]
    return by_size, Tunable("size", answers)


def main(task: str, seconds: str, lang: str = "nvcuda") -> None:
    torch.set_default_device("cuda")
    compile_each_source_once()
    kernel, space = KERNELS[task], spaces.tunables(task)
    problems = [kernel.make(size) for size in spaces.timed_sizes(task)]
    arguments, answers = arguments_and_answers(problems)
    per_block = zip(["grid_div_x", "grid_div_y"], kernel.per_block, strict=False)

    start = time.monotonic()
    results, _ = kernel_tuner.tune_kernel(
        kernel.name,
        spaces.start_source(task),
        lambda values: problems[values["size"]].extent,
        arguments,
        space | {"size": list(range(len(problems)))},
        block_size_names=kernel.block,
        defines={name: name for name in space},
        answer=answers,
        atol=1e-3,
        lang=lang,
        compiler_options=["--std=c++17"],
        strategy=EverySizeInTurn(task, len(problems), start + int(seconds)),
        quiet=True,
        **{axis: [divisor] for axis, divisor in per_block},
    )
    elapsed = time.monotonic() - start

    timed = [each for each in results if each and isinstance(each.get("time"), float)]
    parts = ["compile", "verification", "benchmark"]
    tuning = {
        "configurations": len(timed) // len(problems),
        "winner": "",
        "tuning_s": elapsed,
        **{f"{part}_s": sum(each[f"{part}_time"] for each in timed) / 1000 for part in parts},
        "version": f"{kernel_tuner.__version__} with {lang}",
    }
    print(json.dumps(tuning))


if __name__ == "__main__":
    main(*sys.argv[1:])
