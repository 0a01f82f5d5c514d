"""A small program goes through `init`, a search and `apply`."""

import unittest
from pathlib import Path

import support
from export_support import search

PROGRAM = """\
__global__ void twice(const float *x, float *y, int n)
{
    register int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] = 2 * x[i];
}

void run(const float *x, float *y, int n) { twice<<<(n + 127) / 128, 128>>>(x, y, n); }
int main() { run(nullptr, nullptr, 1024); }
"""


class ConstantSizeTest(support.TestCase):
    def test_the_size_is_timed_and_takes_the_faster_kernel(self) -> None:
        self.write("k.cu", PROGRAM)
        self.kbench("init", "k.cu", "--device", "cpu")
        task = Path("k.ini").read_text()
        self.assertRegex(task, r"hidden = n=\d+\n")
        self.assertIn("time   = n=1024\n", task)

        reply = Path("k.launch.cu").read_text().replace("2 * x[i]", "x[i] + x[i]")
        candidate = search(self, "k.ini", reply, "--tune-trials", 0)[-1]
        result = self.kbench("apply", "s", "--candidate", candidate)
        self.assertNotIn("never checked", result.stdout + result.stderr)
        applied = Path("k.cu").read_text()
        self.assertIn("register int i", applied)
        self.assertNotIn("n == 1024", applied)


class BareKernelTest(support.TestCase):
    def test_a_file_without_a_launch_gets_a_patch(self) -> None:
        self.write("k.cu", PROGRAM.split("void run")[0])
        self.kbench("init", "k.cu", "--device", "cpu")
        reply = Path("k.launch.cu").read_text().replace("2 * x[i]", "x[i] + x[i]")
        result = self.kbench(*search(self, "k.ini", reply, "--tune-trials", 0), "--patch")
        self.assertIn("+void twice_fast(", result.stdout)
        self.assertIn("no launch of twice was changed", result.stderr)


class LaterEditTest(support.TestCase):
    def test_another_definition_of_what_the_kernel_uses_is_refused(self) -> None:
        macro = "#define GAIN 2\n"
        helper = "__device__ float gain(double v) { return GAIN * v; }\n"
        source = "\ufeff" + macro + helper + PROGRAM.replace("2 * x[i]", "gain(x[i])")
        self.write("k.cu", source)
        self.kbench("init", "k.cu", "--device", "cpu")
        reply = Path("k.launch.cu").read_text().replace("GAIN * v", "v + v")
        words = ("apply", "s", "--candidate", search(self, "k.ini", reply, "--tune-trials", 0)[-1])
        for name, old, new in (
            ("gain", helper, helper + "__device__ float gain(float v) { return v; }\n"),
            ("gain", helper, f"#if 0\n{helper}#endif\n{helper.replace('*', '+')}"),
            ("GAIN", macro, f"{macro}#undef GAIN\n#define GAIN 3\n"),
            ("GAIN", helper, f"#if 1\n#define GAIN 5\n#endif\n{helper}"),
        ):
            self.write("k.cu", source.replace(old, new))
            self.assertIn(f"{name} has changed", self.kbench(*words, status=2).stderr, new)
        self.write("k.cu", source.replace(macro, macro + '#include "more.h"\n'))
        guarded = "#ifndef MORE_H\n#define MORE_H\n{}#endif\n".format
        self.write("more.h", guarded("__device__ float gain(float v) { return v; }\n"))
        self.assertIn("more.h:3: gain has changed", self.kbench(*words, status=2).stderr)
        self.write("more.h", guarded("#ifndef GAIN\n#define GAIN 3\n#endif\nvoid gain() {}\n"))
        self.kbench(*words, "--dry-run")
        self.write("k.cu", source + "__device__ float gain(double v);\n")
        self.kbench(*words)
        self.kbench(*words)


if __name__ == "__main__":
    unittest.main()
