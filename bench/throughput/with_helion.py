"""Helion's default autotuner on its own version of a task: with_helion.py TASK SECONDS"""

import json
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version

import helion
import helion.language as hl
import torch
from helion.autotuner.metrics import AutotuneMetrics, register_post_autotune_hook

# By default it waits a minute for the slowest compilation, which a cap cannot spare.
COMPILE_SECONDS = 6


def matmul(A: torch.Tensor, B: torch.Tensor, o: torch.Tensor) -> None:
    for rows, columns in hl.tile(o.size()):
        sums = hl.zeros([rows, columns], dtype=torch.float32)
        for depth in hl.tile(A.size(1)):
            sums = torch.addmm(sums, A[rows, depth], B[depth, columns])
        o[rows, columns] = sums.to(o.dtype)


def gelu(o: torch.Tensor, x: torch.Tensor) -> None:
    for tile in hl.tile(x.size(0)):
        value = x[tile].to(torch.float32)
        inner = 0.7978845608 * (value + 0.044715 * value * value * value)
        o[tile] = (0.5 * value * (1 + torch.tanh(inner))).to(o.dtype)


def relu_add(o: torch.Tensor, x: torch.Tensor, y: torch.Tensor) -> None:
    for tile in hl.tile(x.size(0)):
        o[tile] = torch.relu(x[tile]) + y[tile]


@dataclass
class Problem:
    function: Callable[..., None]
    buffers: list[str]  # As in the task, where the sizes follow them.
    sizes: list[str]
    shape: tuple[int, ...]


PROBLEMS = {
    "matmul_1024": Problem(matmul, ["A", "B", "o"], ["M", "N", "K"], (1024, 1024)),
    "gelu_1m": Problem(gelu, ["o", "x"], ["N"], (1_000_000,)),
    "relu_add_1m": Problem(relu_add, ["o", "x", "y"], ["N"], (1_000_000,)),
}


def in_python_form(problem: Problem, triton_code: str) -> str:
    buffers = ", ".join(problem.buffers)
    entry = f"def run({buffers}, {', '.join(problem.sizes)}):"
    return f"{triton_code}\n\n\n{entry}\n    {problem.function.__name__}({buffers})\n"


def main() -> None:
    problem, seconds = PROBLEMS[sys.argv[1]], int(sys.argv[2])
    buffers = [torch.randn(problem.shape, device="cuda").half() for _ in problem.buffers]
    kernel = helion.kernel(
        problem.function,
        static_shapes=True,
        autotune_budget_seconds=seconds,
        autotune_compile_timeout=COMPILE_SECONDS,
    )
    searches: list[AutotuneMetrics] = []
    register_post_autotune_hook(searches.append)

    start = time.monotonic()
    config = kernel.autotune(buffers, force=True)
    elapsed = time.monotonic() - start

    search = searches[-1]
    tuning = {
        "configurations": sum(each.num_configs_tested for each in searches),
        "tuning_s": elapsed,
        "version": f"{version('helion')}, {search.search_algorithm}; its failures count too; "
        f"best {1e3 * search.best_perf_ms:.2f} us by its own timer",
        "winner": in_python_form(problem, kernel.bind(tuple(buffers)).to_triton_code(config)),
    }
    print(json.dumps(tuning))


if __name__ == "__main__":
    main()
