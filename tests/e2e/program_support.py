"""A captured folder written by hand, for the tests of what comes after capture."""

import json
from pathlib import Path
from typing import Any

import support

# It repeats the start, so no time is measured twice and every kernel's speed-up stays 1.
SAME_KERNEL = "exec:cat reply.md"


def write_capture(case: support.TestCase, folder: str = "hot", **changes: Any) -> None:
    """Of 4 s, 2 are on the GPU: 60% in big, 20% in a library, and 20% in small."""
    case.write_task(f"{folder}/big")
    case.write_task(f"{folder}/small")
    case.write("reply.md", f"```cuda\n{support.tiny_kernel()}```\n")
    kernels = [
        {"name": "big<float>", "share": 0.6, "time_us": 1.2e6, "task": "big/task.ini"},
        {"name": "gemm\x1b[2J", "share": 0.2, "time_us": 4e5, "why_not": "it is <cuBLAS>'s"},
        {"name": "small", "share": 0.2, "time_us": 4e5, "task": "small/task.ini"},
    ]
    index = {
        "format": 1,
        "command": ["./train", "--key", "secret"],
        "folder": str(Path.cwd()),
        **{"limit_s": 0, "wall_s": 4, "kernel_s": 2, "gpu_s": 2},
        "kernels": [kernel | {"calls": 100} for kernel in kernels],
    }
    case.write(f"{folder}/capture.json", json.dumps(index | changes))


def column(results: Any, name: str) -> list[Any]:
    return [kernel[name] for kernel in results["program"]["kernels"]]
