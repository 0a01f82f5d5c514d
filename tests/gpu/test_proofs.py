"""The code that apply adds compares outputs inside a real CUDA program."""

import unittest
from pathlib import Path

import support
from apply_support import search_outputs

# Its y is shorter than the task says, and its last call is recorded into a graph.
MAIN = """\
#include "kernel.cuh"
int main()
{
    float *x, first = 3;
    __half *y;
    Pair *pairs;
    cudaMalloc(&x, 1000 * sizeof *x);
    cudaMalloc(&y, 1000 * sizeof *y);
    cudaMalloc(&pairs, 1000 * sizeof *pairs);
    cudaMemset(x, 0x3f, 1000 * sizeof *x);
    cudaMemcpy(x + 9, &first, sizeof first, cudaMemcpyHostToDevice);
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    for (int call = 0; call < 3; call++) {
        if (call == 2)
            cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
        twice<<<16, 64, 0, stream>>>(x, y, pairs, 1000);
    }
    cudaGraph_t graph;
    cudaStreamEndCapture(stream, &graph);
    return cudaDeviceSynchronize() != cudaSuccess || cudaGetLastError() != cudaSuccess;
}
"""
BUILD = ("--build", "nvcc -arch=native tiny/main.cu -o app", "--timed-runs", 0, "./app")


class ComparisonTest(support.TestCase):
    def words(self, value):
        words = search_outputs(self, value)
        Path("tiny/main.cu").write_text(MAIN)
        return (*words, *BUILD)

    def test_outputs_that_agree_are_kept(self):
        (applied,) = self.kbench_json(*self.words("-x[i]"))["applied"]
        self.assertEqual((applied["faster_calls"], applied["compared_calls"]), (3, 2))

    def test_a_wrong_field_is_named(self):
        result = self.kbench(*self.words("x[i] == 3 ? 8 : -x[i]"), status=1)
        self.assertIn("pairs.values[19] was 8, where the original gives -3", result.stderr)


if __name__ == "__main__":
    unittest.main()
