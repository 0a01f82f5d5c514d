"""A transpose whose timed size is far too large to run in full, and kernels for it."""

import os
import tempfile

from support import TestCase

TASK = """\
[task]
reference = naive.cu

[args]
x = in  f32[N,N]
y = out f32[N,N]
N = i32

[sizes]
check = N=33
time  = N=16384
"""

NAIVE = """\
//@ launch turn<<<dim3(cdiv(N, 32), cdiv(N, 8)), dim3(32, 8)>>>(x, y, N)
__global__ void turn(const float *x, float *y, int N)
{
    int column = blockIdx.x * 32 + threadIdx.x, row = blockIdx.y * 8 + threadIdx.y;
    if (row < N && column < N)
        y[column * N + row] = x[row * N + column];
}
"""


def tiled(pad=1, barrier="__syncthreads();", last=""):
    """Line 8 writes the tile, and line 13 reads it. `barrier` is line 9, and `last` line 14."""
    return f"""\
//@ launch turn<<<dim3(cdiv(N, 32), cdiv(N, 32)), dim3(32, 8)>>>(x, y, N)
__global__ void turn(const float *x, float *y, int N)
{{
    __shared__ float tile[32][32 + {pad}];
    int column = blockIdx.x * 32 + threadIdx.x, row = blockIdx.y * 32 + threadIdx.y;
    for (int j = 0; j < 32; j += 8)
        if (row + j < N && column < N)
            tile[threadIdx.y + j][threadIdx.x] = x[(row + j) * N + column];
    {barrier}
    column = blockIdx.y * 32 + threadIdx.x, row = blockIdx.x * 32 + threadIdx.y;
    for (int j = 0; j < 32; j += 8)
        if (row + j < N && column < N)
            y[(row + j) * N + column] = tile[threadIdx.x][threadIdx.y + j];
    {last}
}}
"""


def first_finding(verdict):
    finding = verdict["details"]["profile"]["findings"][0]
    return finding["kind"], finding["line"]


class SimTestCase(TestCase):
    """The tests of a class share one cache, so that the harness is compiled once."""

    @classmethod
    def setUpClass(cls):
        cls.cache = tempfile.TemporaryDirectory(prefix="kbench-cache-")
        cls.addClassCleanup(cls.cache.cleanup)

    def setUp(self):
        super().setUp()
        os.environ["XDG_CACHE_HOME"] = self.cache.name
        self.write("task.ini", TASK)
        self.write("naive.cu", NAIVE)

    def check(self, source, *options, task="task.ini", device="sim", **more):
        self.write("mine.cu", source)
        return self.kbench_json("check", task, "mine.cu", "--device", device, *options, **more)
