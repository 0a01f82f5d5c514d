"""Builds small CUDA programs against the double of the driver, for the tests of `capture`."""

import json
import re
from pathlib import Path
from typing import Any

from support import BUILD, ROOT, TestCase, Word

DOUBLES = BUILD / "tests/doubles"
LAUNCH = re.compile(r"([\w:]+(?:<[\w, ]+>)?)<<<(.*?)>>>")

HELPERS = """\
template <class T> T *filled(int count, int seed = 1, int device = 0)
{
    T *values;
    cudaMalloc(&values, count * sizeof(T), device);
    for (int i = 0; i < count; i++)
        values[i] = (T)((i * 37 + seed * 11) % 101) / (T)8 - (T)5;
    return values;
}
"""

SCALE = """\
__global__ void scale(float *y, const float *x, float by, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] = by * x[i] + 1;
}
"""


def program_text(kernels: str, body: str) -> str:
    return f"{kernels}\n{HELPERS}\nint main(int argc, char **argv)\n{{\n{body}\n}}\n"


class CaptureCase(TestCase):
    def build(self, source: str = "app/main.cu", output: str = "app/main", *flags: str) -> str:
        """Compiles a file that has been written, and gives the command that runs it."""
        self.require("g++")
        if not (DOUBLES / "libcuda.so.1").exists():
            self.fail("the double of the driver is missing; run 'make test-programs'")
        path = self.folder / source
        text = f'#line 1 "{path}"\n' + LAUNCH.sub(r"kb_launch(\1, \2)", path.read_text())
        (self.folder / output).parent.mkdir(parents=True, exist_ok=True)
        self.command(
            *("g++", "-std=c++17", "-fPIE", "-pie", "-rdynamic", *flags, "-o", output),
            *("-include", ROOT / "tests/doubles/cuda_program.cuh", "-I", path.parent),
            *("-x", "c++", "-", "-x", "none", DOUBLES / "libcuda.so.1"),
            f"-Wl,--disable-new-dtags,-rpath,{DOUBLES}",
            stdin=text,
        )
        return output

    def build_program(self, kernels: str, body: str) -> str:
        self.write("app/main.cu", program_text(kernels, body))
        return self.build()

    def capture(self, *words: Word, folder: str = "hot", **options: Any) -> dict[str, Any]:
        """Captures on the cpu device, and gives the index with its kernels by name."""
        result = self.kbench(
            "capture", "-o", folder, "--device", "cpu", "--json", *words, **options
        )
        self.progress = result.stderr
        index: dict[str, Any] = json.loads(result.stdout)
        index["kernels"] = {kernel["name"]: kernel for kernel in index.get("kernels", [])}
        return index

    def task_of(self, kernel: dict[str, Any]) -> str:
        """The text of a kernel's task, followed by its start."""
        self.assertIsNone(kernel["why_not"])
        task = Path(kernel["task"])
        return task.read_text() + task.with_name("start.cu").read_text()
