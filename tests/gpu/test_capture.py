"""`capture` against the real driver and CUPTI, which tests/doubles only imitates."""

import json
import shutil
from pathlib import Path

from support import TestCase

PROGRAM = """\
#include <cstdio>

struct Table { int count; const int *links; const float *values; };
__constant__ float taps[2];

__global__ void gather(float *y, Table table)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < table.count)
        y[i] = taps[0] * table.values[table.links[i]] + taps[1];
}

template <int STEP> __global__ void smooth(float *y, const float *x, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] = x[i - STEP] + x[i + STEP];
}

__global__ void square(float *y, const float *x)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    y[i] = x[i] * x[i];
}

int main()
{
    const int n = 1 << 20;
    float *x, *y, *z, host_taps[] = {0.5f, 3}, last;
    int *links;
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    cudaMallocManaged(&x, n * sizeof *x);
    cudaMallocManaged(&links, n * sizeof *links);
    cudaMalloc(&y, n * sizeof *y);
    cudaMallocAsync(&z, n * sizeof *z, stream);
    for (int i = 0; i < n; i++) {
        x[i] = i % 101 * 0.37f - 9;
        links[i] = i * 7 % n;
    }
    cudaMemcpyToSymbol(taps, host_taps, sizeof host_taps);
    for (int i = 0; i < 3; i++) {
        gather<<<n / 256, 256>>>(y, Table{n, links, x});
        smooth<2><<<n / 256, 256, 0, stream>>>(z, y + 2, n - 4);
    }
    cudaGraph_t graph;
    cudaGraphExec_t runnable;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    square<<<n / 512, 256, 0, stream>>>(y, z);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&runnable, graph);
    for (int i = 0; i < 5; i++)
        cudaGraphLaunch(runnable, stream);
    cudaMemcpy(&last, y + 1000, sizeof last, cudaMemcpyDeviceToHost);
    FILE *results = fopen("results", "a");
    fprintf(results, "%a\\n", last);
    return fclose(results) + cudaGetLastError();
}
"""


class Capture(TestCase):
    def test_a_real_program_gets_a_task_for_each_kernel(self) -> None:
        if "cuda:0" not in self.kbench("devices").stdout or not shutil.which("nvcc"):
            self.skipTest("this needs an NVIDIA GPU and nvcc")
        self.write("main.cu", PROGRAM)
        self.command("nvcc", "-arch=native", "main.cu", "-o", "main")
        self.command("./main")
        wanted = ("--kernel", "gather", "--kernel", "smooth", "--kernel", "square")
        index = json.loads(self.kbench("capture", "--json", *wanted, "--", "./main").stdout)
        found = {each["name"]: (each["calls"], each["why_not"]) for each in index["kernels"]}
        self.assertEqual(found, {"gather": (3, None), "smooth<2>": (3, None), "square": (5, None)})
        self.assertEqual(len(set(Path("results").read_text().splitlines())), 1)

        # If the source of the reference ran, and not the program's cubin, this would pass.
        task = Path("captured/square")
        for name in ("start.cu", "program.cu"):
            (task / name).write_text((task / name).read_text().replace("* x[i]", "* x[i] + 100"))
        verdict = self.kbench("check", task, task / "start.cu", "--no-timing", status=None)
        self.assertIn("wrong", verdict.stdout + verdict.stderr)
