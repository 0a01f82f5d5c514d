"""A captured folder written by hand, for the tests of what comes after capture."""

import json
from pathlib import Path
from typing import Any

import proof_support
import support

# It always gives the same kernel, so each search measures at most one reply.
MODEL = "exec:cat reply.md"


def write_index(case: support.TestCase, **fields: Any) -> None:
    index = {"format": 1, "command": ["./train", "--key", "secret"], "folder": str(Path.cwd())}
    times = {"limit_s": 0, "wall_s": 4, "kernel_s": 2, "gpu_s": 2}
    case.write("hot/capture.json", json.dumps(index | times | fields))


def write_capture(case: support.TestCase) -> None:
    """Of 4 s, 2 are on the GPU: 60% in big, 20% in a library, and 20% in small."""
    case.write_task("hot/big")
    case.write_task("hot/small")
    case.write("reply.md", f"```cuda\n{support.tiny_kernel()}```\n")
    kernels = [
        {"name": "big<float>", "share": 0.6, "time_us": 1.2e6, "task": "big/task.ini"},
        {"name": "gemm\x1b[2J", "share": 0.2, "time_us": 4e5, "why_not": "it is <cuBLAS>'s"},
        {"name": "small", "share": 0.2, "time_us": 4e5, "task": "small/task.ini"},
    ]
    write_index(case, kernels=[kernel | {"calls": 100} for kernel in kernels])


def write_captured_program(case: support.TestCase) -> str:
    """Writes and builds app.cu, with its captured folder and a faster reply. Gives its text."""
    source = proof_support.write_program(case, "add")
    case.command("sh", "build.sh")
    origin = Path("add.origin.json").read_text()
    case.write("hot/add/add.origin.json", origin.replace("app.cu", "../../app.cu"))
    Path("add.ini").rename("hot/add/task.ini")
    Path("add.launch.cu").rename("hot/add/add.launch.cu")
    kernels = [{"name": "add", "share": 1, "calls": 2, "time_us": 2e4, "task": "add/task.ini"}]
    write_index(case, command=["./app"], wall_s=0.025, gpu_s=0.02, kernel_s=0.02, kernels=kernels)
    faster = (proof_support.LINE + proof_support.FASTER).replace("NAME", "add")
    case.write("reply.md", f"```cuda\n{faster}```\n")
    return source


def column(results: Any, name: str) -> list[Any]:
    return [kernel[name] for kernel in results["program"]["kernels"]]
