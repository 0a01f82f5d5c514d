"""A program that apply has changed builds, and runs the winner only where the search checked it."""

import shutil
import unittest
from pathlib import Path

import support
from apply_support import CALLER, KERNEL, LAUNCH, LINES, TELLTALE, search_outputs, search_project
from export_support import UNCHECKED_TASK, search

PROGRAM = """\
#include <stdio.h>
__global__ void twice(const float *x, float *y, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] = 2 * x[i];
}

void run(const float *x, float *y, int n) { twice<<<(n + 127) / 128, 128>>>(x, y, n); }

int main()
{
    float *x, *y;
    cudaMalloc(&x, 4096);
    cudaMalloc(&y, 4096);
    run(x, y, 1024);
    printf("done\\n");
}
"""

TEMPLATE = """\
namespace mine {
struct Span { int size; const float *data; };
template <typename T, int STEP = 1> static __global__ void twice(Span x, T *y, const int *)
{
    int i = (blockIdx.x * blockDim.x + threadIdx.x) * STEP;
    if (i < x.size)
        y[i] = 2 * x.data[i];
}
}
typedef float real;
"""

# The winner has the same operator, helper and variable, and uses the name of a project's macro.
SHARING = """\
__constant__ float factor[1];
__device__ float2 operator*(float2 a, float b) { return make_float2(a.x * b, a.y * b); }
template <typename T> __device__ float first(T pair) { return (pair * factor[0]).x; }
__global__ void twice(const float *x, float *y, int N)
{
    extern __shared__ float unused[];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < N)
        y[i] = first(make_float2(x[i], unused != nullptr));
}
"""
HOST_WINNER = """
extern "C" void run(const float *x, float *y, int N)
{
    int count = N == 7 ? 1 : N;
    twice<<<(N + 31) / 32, 32>>>(x, y, count);
}
"""


class AppliedProgramsTest(support.TestCase):
    def winner_runs(self, size, launch=None, prelude=""):
        """Calls tiny/main.cu, in which `launch` takes the place of the changed launch."""
        text = Path("tiny/main.cu").read_text()
        if launch:
            text = text[: text.rindex("{\n")] + f"{{\n{launch}\n}}\n"
        self.write("tiny/call.cu", prelude + text)
        head = UNCHECKED_TASK[: UNCHECKED_TASK.index("check")].replace("reference.cu", "start.cu")
        task = self.write("tiny/call.ini", f"{head}check = N={size}\n")
        verdict = self.kbench_json("check", task, "tiny/call.cu", "--device", "cpu", status=None)
        self.assertIn(verdict["status"], ("ok", "wrong"), verdict)
        return verdict["status"] == "wrong"

    def nvcc(self, *words):
        if shutil.which("nvcc"):
            self.command("nvcc", "-Werror", "all-warnings", *words, timeout=5 * support.PATIENCE)

    def test_a_program_goes_in_and_comes_back(self):
        self.write("app.cu", PROGRAM)
        self.kbench("init", "app.cu")
        reply = Path("app.launch.cu").read_text().replace("2 * x[i]", "x[i] + x[i]")
        words = search(self, "app.ini", reply)
        self.kbench(*words, "-o", "fast.cu")
        self.kbench(*words, "--against", "app.cu", "-o", "out.patch")
        removed = [line for line in Path("out.patch").read_text().splitlines() if line[0] == "-"]
        self.assertEqual(removed[1:], ["-" + PROGRAM.splitlines()[8]])
        self.kbench("apply", "s", "--candidate", words[-1])
        self.assertIn("x[i] + x[i]", Path("app.cu").read_text())
        self.nvcc("app.cu", "fast.cu")

    def test_nvcc_builds_the_comparison_of_every_kind_of_output(self):
        self.require("nvcc")
        words = search_outputs(self)
        header = Path("tiny/kernel.cuh")
        macros = "#define max(a, b) ((a) > (b) ? (a) : (b))\n#define load 3\nusing namespace std;\n"
        header.write_text(header.read_text().replace("struct", macros + "struct", 1))
        self.kbench(*words, "--build", "cp tiny/kernel.cuh $$.cu", "true", status=1)
        (compared,) = (path for path in Path().glob("*.cu") if "kb_both" in path.read_text())
        self.nvcc("-c", compared)

    def test_two_kernels_of_one_file_are_independent(self):
        second = KERNEL[KERNEL.index("__global__") :].replace("twice", "again")
        caller = f"void run(float *x, float *y, int N) {{ {LAUNCH.replace('twice', 'again')} }}\n"
        words = search_project(self)
        header = self.write("tiny/kernel.cuh", KERNEL + second + caller)
        self.kbench(*words)
        self.kbench("init", header, "--entry", "again", "--unchecked")
        copy = Path("tiny/kernel.launch.cu").read_text()
        self.assertNotIn("kb_", copy)
        ini = UNCHECKED_TASK.replace("reference.cu", "kernel.launch.cu").replace("start ", ";")
        Path("s").rename("first")
        other = search(self, self.write("tiny/again.ini", ini), copy.replace("i < N", "N > i"))
        other = ("apply", "s", "--against", header, "--candidate", other[-1])

        applied = header.read_text()
        header.write_text(applied.replace("FACTOR * value", "value", 1))
        self.assertIn("times has changed", self.kbench(*other, status=2).stderr)
        header.write_text(applied)
        self.kbench(*other)
        self.nvcc("-c", "tiny/main.cu")
        self.assertIn(
            "another session",
            self.kbench("apply", "first", "--in", "tiny", "--undo", status=2).stderr,
        )
        Path("s").rename("second")
        self.kbench("apply", "first", "--in", "tiny", "--undo")
        self.assertIn("again_fast", header.read_text())
        self.kbench("apply", "second", "--against", header, "--undo")
        self.assertEqual(header.read_text(), KERNEL + second + caller)

    def test_the_original_takes_the_calls_that_were_not_checked(self):
        ini = UNCHECKED_TASK.replace("[task]", "[task]\nassume = N != 107")
        self.kbench(*search_project(self, ini=ini))
        self.assertTrue(self.winner_runs(7))
        self.assertFalse(self.winner_runs("{107, 1007}"))
        self.assertTrue(self.winner_runs(207, "twice_fast((N + 31) / 32, 32, 0, 0, x, y, N);"))
        others = """
            cudaMemcpy(y, x, N * sizeof *y, cudaMemcpyDeviceToDevice);
            twice_fast(4, 64, 0, 0, y, y, N);
            twice_fast(1, 64, 0, 0, x + 1, y + 1, 7);
            twice_fast(1, 64, 0, 0, x, y, N);
        """
        self.assertFalse(self.winner_runs(207, others))

    def test_the_original_runs_in_a_build_with_other_constants(self):
        kernel = KERNEL.replace("#define FACTOR 2\n", "#ifndef FACTOR\n#define FACTOR 2\n#endif\n")
        self.kbench(*search_project(self, kernel=kernel))
        quadrupled = "twice_fast(1, 64, 0, 0, x, y, N); halve<<<1, N>>>(y);"
        prelude = "#define FACTOR 4\n__global__ void halve(float *y) { y[threadIdx.x] /= 2; }\n"
        self.assertFalse(self.winner_runs(5, quadrupled, prelude))

    def test_a_template_with_a_struct_in_a_namespace(self):
        lines = LINES.replace("twice", "mine::twice<real>").replace("x, y, N", "{N, x}, y, 0")
        reply = lines + TEMPLATE.replace("2 * x.data[i]", "x.size == 7 ? 0 : 2 * x.data[i]")
        launch = "mine::twice<<<(N + 63) / 64, 64>>>(mine::Span{N, x}, y, NULL);"
        other = "void other(double *y) { mine::twice<double, 2><<<1, 1>>>({}, y, 0); }\n"
        caller = CALLER.replace(LAUNCH, launch).replace("extern", other + "extern")
        self.kbench(*search_project(self, reply, kernel=TEMPLATE, caller=caller, lines=lines))
        self.assertTrue(self.winner_runs(7))
        self.write("second.cu", '#include "tiny/kernel.cuh"\nint main() {}\n')
        self.nvcc("tiny/main.cu", "second.cu")

    def test_launches_after_a_using_declaration(self):
        kernel = f"namespace mine {{\n{KERNEL}}}\n"
        lines = LINES.replace("twice", "mine::twice")
        reply = lines + kernel.replace("times(x[i])", "N == 7 ? 0 : times(x[i])")
        caller = CALLER.replace("extern", "auto at = mine::twice;\nusing ::mine::twice;\nextern")
        self.kbench(*search_project(self, reply, kernel=kernel, caller=caller, lines=lines))
        self.assertTrue(self.winner_runs(7))

    def test_a_host_function_wins_and_shares_the_projects_names(self):
        ini = UNCHECKED_TASK.replace("N = i32", "N = i32\nfactor = in f32[1] const(2) symbol")
        setting = "float two = 2;\n    cudaMemcpyToSymbol(factor, &two, sizeof two);\n"
        caller = CALLER.replace(LAUNCH, setting + LAUNCH) + "int main() {}\n"
        words = search_project(self, SHARING + HOST_WINNER, kernel=SHARING, caller=caller, ini=ini)
        self.write("tiny/kernel.cuh", "#define count 3\n" + SHARING)
        self.kbench("export", *words[1:], "-o", "fast.cu")
        self.kbench(*words)
        self.assertTrue(self.winner_runs(7))
        self.assertFalse(self.winner_runs(9))
        self.nvcc("tiny/main.cu", "fast.cu")

    def test_a_size_that_only_the_grid_shows(self):
        kernel = KERNEL.replace(", int N", "").replace("    if (i < N)\n", "")
        lines = "//@ launch twice<<<N / 32, 32>>>(x, y)\n"
        reply = lines.replace("32", "16") + kernel.replace(
            "= times", "= gridDim.x == 6 ? 0 : times"
        )
        ini = UNCHECKED_TASK.replace("N=5", "N=32").replace("N=1000", "N=128").replace("257", "64")
        caller = CALLER.replace(LAUNCH, "twice<<<N / 32, 32>>>(x, y);")
        self.kbench(
            *search_project(self, reply, kernel=kernel, caller=caller, lines=lines, ini=ini)
        )
        self.assertTrue(self.winner_runs(96))

    def test_a_size_that_is_a_factor_of_an_argument(self):
        ini = support.TINY_TASK.replace("N=", "ROWS=").replace("N = i32", "N = i32 3 * ROWS")
        lines = LINES.replace("cdiv(N,", "cdiv(3 * ROWS,")
        self.kbench(*search_project(self, TELLTALE.replace(LINES, lines), lines=lines, ini=ini))
        self.assertTrue(self.winner_runs(207))
        self.assertFalse(self.winner_runs(107))

    def test_sizes_of_which_a_call_shows_only_the_product(self):
        ini = support.TINY_TASK.replace("N=5", "A=2 B=5").replace("N=", "A=1 B=")
        ini = ini.replace("N = i32", "N = i32 A * B")
        lines = LINES.replace("cdiv(N,", "cdiv(A * B,")
        self.kbench(*search_project(self, TELLTALE.replace(LINES, lines), lines=lines, ini=ini))
        self.assertTrue(self.winner_runs(207))

        reply = TELLTALE.replace("cdiv(N, BLOCK)", "A * cdiv(B, BLOCK)")
        result = self.kbench(*search_project(self, reply, lines=lines, ini=ini), status=2)
        self.assertIn("which neither the arguments nor the grid", result.stderr)

    def test_offsets_and_shared_bytes_that_only_the_call_shows(self):
        kernel = KERNEL.replace("float *y,", "const float *, float *y,")
        lines = "//@ launch twice<<<cdiv(N, 64), 64, ROOM>>>(x + 64, x + GAP, y, N)\n"
        ini = UNCHECKED_TASK.replace("in  f32[N]", "in f32[N + 64]")
        ini = ini.replace("N=5", "ROOM=0 GAP=1 N=5").replace("= N=", "= ROOM=64 GAP=9 N=")
        reply = lines + kernel.replace("times(x[i])", "N % 100 == 7 ? 0 : times(x[i])")
        self.kbench(*search_project(self, reply, kernel=kernel, lines=lines, ini=ini))
        call = "twice_fast(1, 64, {}, 0, x, x - {}, y, N);".format
        self.assertTrue(self.winner_runs(7, call(16, 60)))
        self.assertFalse(self.winner_runs(7, call(16, 20)))
        self.assertFalse(self.winner_runs(7, call(128, 60)))

    def test_a_launch_that_has_only_a_prototype(self):
        prototype = 'extern "C" __global__ void twice(const float *, float *, int);'
        kernel = KERNEL.replace("__global__", 'extern "C" __global__')
        caller = CALLER.replace('#include "kernel.cuh"', prototype) + "int main() {}\n"
        reply = TELLTALE.replace("__global__", 'extern "C" __global__')
        self.kbench(*search_project(self, reply, kernel=kernel, caller=caller))
        self.assertIn("twice_fast((N", Path("tiny/main.cu").read_text())
        self.nvcc("-x", "cu", "tiny/kernel.cuh", "tiny/main.cu")

    def test_a_key_applies_the_selection_and_takes_it_out(self):
        self.require("tmux")
        search_project(self)
        screen = self.terminal("replay", "s")
        screen.wait_for_text("replay")
        screen.send_keys("End")
        screen.wait_for_text("#2")
        screen.type(":apply 2")
        screen.send_keys("Enter")
        screen.wait_for_text("Put candidate 2 into")
        screen.send_keys("A")
        screen.wait_for_text("Change your own source files?")
        screen.send_keys("u")
        screen.wait_for_text("Took the change out")
        self.assertEqual(Path("tiny/main.cu").read_text(), CALLER)


if __name__ == "__main__":
    unittest.main()
