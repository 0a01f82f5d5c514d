"""The kinds, shapes and sizes that `init` learns by watching a kernel."""

import os
import unittest
from unittest import mock

import learning
from learning import each, program

ROW_SUMS = """
    __shared__ float part[32];
    float sum = 0;
    for (size_t j = threadIdx.x; j < k; j += 32)
        sum += a[blockIdx.x * k + j] * v[j];
    part[threadIdx.x] = sum;
    __syncthreads();
    for (int j = 1; j < 32; j++)
        sum += part[j];
    if (threadIdx.x == 0)
        out[blockIdx.x] = sum;
"""

TILED = """
#define TILE 16
__global__ void matmul(const float *A, const float *B, float *C, int n)
{
    __shared__ float a[TILE][TILE], b[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y;
    int row = blockIdx.y * TILE + y, col = blockIdx.x * TILE + x;
    float sum = 0;
    for (int t = 0; t < n; t += TILE) {
        a[y][x] = row < n && t + x < n ? A[row * n + t + x] : 0;
        b[y][x] = col < n && t + y < n ? B[(t + y) * n + col] : 0;
        __syncthreads();
        for (int k = 0; k < TILE; k++)
            sum += a[y][k] * b[k][x];
        __syncthreads();
    }
    if (row < n && col < n)
        C[row * n + col] = sum;
}
"""

EVERY_KIND = """
__global__ void kernel(float *x, float *y, float *z, float *even, float *sum, float *count, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    struct row { float values[6]; } copy = ((row *)x)[i];
    float *moved = y + i;
    *moved += copy.values[i % 6];
    memcpy(z + 3 * i, x + 6 * i + 3, 3 * sizeof *z);
    if (i % 2 == 0)
        even[i] = *moved;
    atomicAdd(sum + i % 4, *moved);
    atomicAdd(count, copy.values[0] > 0);
}

extern "C" void run(float *x, float *y, float *z, float *even, float *sum, float *count, int n)
{
    cudaMemset(count, 0, sizeof *count);
    kernel<<<(n + 63) / 64, 64>>>(x, y, z, even, sum, count, n);
}
"""


class ShapeTest(learning.TestCase):
    def assert_sound(self, source: str, *expected: str) -> None:
        self.assertEqual(self.status(self.learn(source, *expected), source), "ok")

    def assert_every_kind(self) -> None:
        self.learn(
            EVERY_KIND,
            "x = in f32[n,6] normal",
            "y = inout f32[n] normal",
            "z = out f32[n,3]",
            "even = out f32[n] partial",
            "sum = inout f32[4] normal",
            "count = out f32[1]",
        )

    def test_every_kind_of_buffer_is_seen(self) -> None:
        self.assert_every_kind()

    def test_clang_sees_the_same(self) -> None:
        self.require("clang++")
        with mock.patch.dict(os.environ, CXX="clang++"):
            self.assert_every_kind()

    def test_an_output_may_have_fewer_axes(self) -> None:
        source = program("float *a, float *v, float *out, size_t m, size_t k", ROW_SUMS, "m, 32")
        self.assert_sound(source, "a = in f32[m,k] normal", "out = out f32[m]")

    def test_tiles_hide_no_extent(self) -> None:
        self.learn(TILED, "A = in f32[n,n] normal", "B = in f32[n,n] normal", "C = out f32[n,n]")

    def test_a_kernel_without_a_guard_gets_whole_blocks(self) -> None:
        source = program("float *x, int n", "x[4 * i + 1] += x[4 * i + 3];", "(n + 127) / 128, 128")
        self.learn(source, "assume = n % 128 == 0", "x = inout f32[n,4] normal partial")

    def test_strides_keep_rows_apart(self) -> None:
        body = """for (int c = threadIdx.x; c < cols; c += 32)
            ((float *)((char *)y + blockIdx.x * pitch))[c] = x[blockIdx.x * ld + c];"""
        parameters = "float *x, int ld, float *y, size_t pitch, int rows, int cols"
        self.assert_sound(
            program(parameters, body, "rows, 32"),
            "assume = ld == cols",
            "assume = pitch == cols*4",
            "y = out f32[rows,cols]",
        )

    def test_a_length_without_an_expression_is_measured(self) -> None:
        source = each("float *x, float *y", "y[i] = x[i * (int)sqrtf(i) / 40];")
        self.assert_sound(source, "x = in f32[x_length] normal")

    def test_sizes_stay_within_what_one_block_does(self) -> None:
        source = program("float *x, int n", "if (i < n) x[i] *= 2;", "1, 256")
        task = self.learn(source, "x = inout f32[n] normal")
        self.assertEqual(self.status(task, each("float *x", "x[i] *= 2;")), "ok")

    def test_some_checked_size_has_several_blocks(self) -> None:
        body = "if (i < n) { y[i] = 0; for (int j = 0; j < k; j++) y[i] += x[i * k + j]; }"
        source = program("float *x, float *y, int n, int k", body, "(n + 511) / 512, 512")
        self.assertEqual(
            self.status(self.learn(source), source.replace("blockIdx.x", "0")), "wrong"
        )

    def test_code_that_only_other_sizes_reach_is_checked_too(self) -> None:
        body = "y[i] = s[i]; if (steps > 150) y[i] += x[i];"
        source = each("const float *s, const float *x, float *y, int steps", body)
        self.assertEqual(self.status(self.learn(source), source.replace("+= x", "-= x")), "wrong")

    def test_gaps_are_seen_where_blocks_are_too_costly_to_run_all(self) -> None:
        body = """float sum = 0;
            for (volatile int j = 0; j < 200; j = j + 1) sum += j;
            if (threadIdx.x <= blockIdx.x % 32) y[i] = sum * x[i];"""
        source = program("float *x, float *y, int n", body, "n, 32")
        self.learn(source, "y = out f32[n,32] partial")

    def test_a_loop_that_touches_no_memory_is_ended(self) -> None:
        source = each("float *x", "float v = x[i]; while (v < 1) v *= 2; x[i] = v;")
        task = self.learn(source, "x = inout f32[n] uniform(0.1, 0.9)")
        self.assertNotIn("assume", task.read_text())

    def test_a_kernel_that_needs_a_gpu_is_guessed_from_its_text(self) -> None:
        source = each("float *x, float *y", 'asm("mov.f32 %0, %1;" : "=f"(y[i]) : "f"(x[i]));')
        self.assertIn("guesses from the text", self.learn(source).read_text())


if __name__ == "__main__":
    unittest.main()
