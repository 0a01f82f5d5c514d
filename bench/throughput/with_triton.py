"""triton.autotune on the start of rmsnorm_triton: with_triton.py rmsnorm_triton SECONDS

triton.autotune has no time limit, so it gets the configurations in small groups until the time is
up. It compiles each once for all the sizes, and it checks no answer.
"""

import json
import random
import runpy
import sys
import time

import spaces
import torch
import triton

GROUP = 2  # With a single configuration, triton.autotune would time nothing.


def main(task: str, seconds: str) -> None:
    kernel = runpy.run_path(str(spaces.task_folder(task) / "start.py"))["rms_norm"]
    configs = [
        triton.Config({"BLOCK": each["BLOCK"], "STAGES": each["STAGES"]}, num_warps=each["WARPS"])
        for each in spaces.configurations(task)
    ]
    random.Random(1).shuffle(configs)
    shapes = [(int(size["M"]), int(size["N"])) for size in spaces.timed_sizes(task)]
    inputs = [torch.randn(shape, device="cuda") for shape in shapes]
    problems = [(x, torch.rand_like(x[0]) + 0.5, torch.empty_like(x)) for x in inputs]

    start = time.monotonic()
    count = 0
    while count + GROUP <= len(configs) and time.monotonic() < start + int(seconds):
        tuned = triton.autotune(configs[count : count + GROUP], key=["N"])(kernel)
        for x, w, y in problems:
            tuned[(len(x),)](x, w, y, len(w), 1e-5)
        count += GROUP
    torch.cuda.synchronize()

    elapsed = time.monotonic() - start
    facts = {"tuning_s": elapsed, "version": triton.__version__}
    print(json.dumps({"configurations": count, "winner": "", **facts}))


if __name__ == "__main__":
    main(*sys.argv[1:])
