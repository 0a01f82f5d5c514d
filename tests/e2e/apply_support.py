"""A small project with a task made from it, for the tests of apply."""

import json
from pathlib import Path

import support
from export_support import UNCHECKED_TASK, search

KERNEL = """\
#define FACTOR 2
__device__ float times(float value) { return FACTOR * value; }
__global__ void twice(const float *x, float *y, int N)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < N)
        y[i] = times(x[i]);
}
"""
LAUNCH = "twice <<< (N + 63) / 64, 64 >>> (x, y, N);"
CALLER = f"""\
#include "kernel.cuh"
extern "C" void doubled(const float *x, float *y, int N)
{{
    {LAUNCH}
}}
"""
LINES = "//@ tune BLOCK = 64, 32\n//@ launch twice<<<cdiv(N, BLOCK), BLOCK>>>(x, y, N)\n"

# It is wrong where the task does not look, so a wrong answer there shows that it ran.
TELLTALE = (LINES + KERNEL).replace("times(x[i])", "N % 100 == 7 ? 0 : times(x[i])")


def write_project(
    case: support.TestCase,
    kernel: str = KERNEL,
    caller: str = CALLER,
    lines: str = LINES,
    ini: str = UNCHECKED_TASK,
) -> Path:
    """Writes tiny/kernel.cuh, tiny/main.cu, and a task such as init makes."""
    task = case.write_task(ini=ini.replace("start     = start.cu", "origin = origin.json"))
    case.write("tiny/reference.cu", lines + kernel)
    case.write("tiny/kernel.cuh", kernel)
    case.write("tiny/main.cu", caller)
    parts = [{"file": "kernel.cuh", "text": kernel}]
    origin = {"kernel": "twice", "parts": parts, "launches": [{"file": "main.cu"}]}
    case.write("tiny/origin.json", json.dumps(origin))
    return task


def search_project(
    case: support.TestCase, reply: str = TELLTALE, **project: str
) -> tuple[support.Word, ...]:
    """Makes the session s, and returns the words that apply the reply."""
    words = search(case, write_project(case, **project), reply.replace("64, 32", "128"))
    return "apply", "s", "--candidate", words[-1]


def search_outputs(case: support.TestCase, value: str = "-x[i]") -> tuple[support.Word, ...]:
    """Like search_project(), for a kernel that writes halves, structs and a variable."""
    kernel = """\
#include <cuda_fp16.h>
struct Pair { int key; float values[2]; };
__device__ int last[1];
__global__ void twice(const float *x, __half *y, Pair *pairs, int N)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < N) {
        y[i] = __float2half(2 * x[i]);
        pairs[i] = {i, {x[i], -x[i]}};
        last[0] = N;
    }
}
"""
    outputs = "y = out f16[2*N] partial\npairs.key = out i32[N]\npairs.values = out f32[N,2]\n"
    ini = UNCHECKED_TASK.replace("y = out f32[N]\n", outputs + "last = out i32[1] symbol\n")
    lines = LINES.replace("y, N", "y, pairs, N")
    reply = lines + kernel.replace("2 * x[i]", "x[i] + x[i]").replace("-x[i]", value)
    return search_project(case, reply, kernel=kernel, caller="", lines=lines, ini=ini)


def read_project(folder: str = "tiny") -> list[bytes]:
    return [Path(folder, name).read_bytes() for name in ("kernel.cuh", "main.cu")]
