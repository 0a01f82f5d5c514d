"""`init` reads a kernel where it stands in its project, and a prompt shows what it reaches."""

import json
import unittest

import support

KERNEL = """\
__global__ void amplify(const real *x, real *y, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] = boosted(x[i]);
}
"""

HEADER = """\
#pragma once
#include <time.h>
#ifdef WIDE
typedef double real;
#else
typedef float real;
#endif
#define THREADS 96
__device__ inline real boosted(real value) { return value * 4321; }
__device__ inline real unrelated(real value) { return value * 8765; }
"""

LAUNCH = "amplify<<<(n + THREADS - 1) / THREADS, THREADS>>>(x, y, n)"
WRAPPER = f'extern "C" void go(const real *x, real *y, int n) {{ {LAUNCH}; }}\n'


class ProjectTest(support.TestCase):
    def draft(self, file):
        found = self.kbench_json("init", file, "--entry", "amplify", "--unchecked")
        return [(self.folder / found[key]).read_text() for key in ("task", "reference")]

    def test_headers_are_found_above_and_the_launch_in_the_includer(self):
        self.write("include/lib/math.cuh", HEADER)
        self.write("src/kernels/k.cuh", KERNEL)
        self.write("src/main.cu", f'#include <lib/math.cuh>\n#include "kernels/k.cuh"\n{WRAPPER}')
        _, copy = self.draft("src/kernels/k.cuh")
        self.assertIn("//@ tune BLOCK = 96, ", copy)
        self.assertIn("4321", copy)
        for absent in "8765", "time.h", "double", "go(":
            self.assertNotIn(absent, copy)
        origin = json.loads((self.folder / "src/kernels/k.origin.json").read_text())
        self.assertEqual(origin["launches"], [{"file": "../main.cu", "line": 3, "text": LAUNCH}])
        self.assertEqual(origin["parts"][1]["file"], "../../include/lib/math.cuh")
        self.assertEqual(origin["parts"][2], {"file": "k.cuh", "line": 1, "text": KERNEL.strip()})

    def test_compile_commands_give_the_folders_and_the_macros(self):
        self.write("third party/m.cuh", HEADER)
        self.write("k.cu", f'#include "m.cuh"\n{KERNEL}')
        command = 'nvcc -DWIDE -I "../third party" --use_fast_math -c ../k.cu'
        entry = {"directory": str(self.folder / "build"), "file": "../k.cu", "command": command}
        self.write("build/compile_commands.json", "{")
        self.assertIn("not a JSON list", self.kbench("init", "k.cu", status=2).stderr)
        self.write("build/compile_commands.json", json.dumps([entry]))
        task, _ = self.draft("k.cu")
        self.assertIn("f64[n]", task)
        self.assertRegex(task, "flags += --use_fast_math")

    def test_a_function_from_another_file_is_copied_or_linked(self):
        prototype = "typedef float real;\n__device__ real boosted(real value);\n"
        self.write("k.cu", prototype + KERNEL + WRAPPER.replace("THREADS", "96"))
        self.write("m.cu", "__device__ float boosted(float value) { return value * 4321; }\n")
        self.assertIn("4321", self.draft("k.cu")[1])
        (self.folder / "k.ini").unlink()
        self.kbench("init", "k.cu", "--unchecked")
        self.assertRegex((self.folder / "k.ini").read_text(), "sources += m.cu")

    def test_the_includer_of_the_includer_is_read(self):
        self.write("m.cuh", HEADER)
        self.write("main.cu", '#include "m.cuh"\n#include "work.cu"\n')
        self.write("work.cu", f'#include "k.cu"\n{WRAPPER}')
        self.write("k.cu", KERNEL)
        self.assertIn("4321", self.draft("k.cu")[1])

    def test_a_draft_that_fails_leaves_no_file(self):
        self.write("k.cu", f'#include "gone.h"\ntypedef float real;\n{KERNEL}')
        result = self.kbench("init", "k.cu", "--device", "cpu", status=2)
        for part in "boosted", "gone.h was not found", "inputs = gen.py":
            self.assertIn(part, result.stderr)
        self.assertEqual([path.name for path in self.folder.glob("k.*")], ["k.cu"])

    def test_a_prompt_shows_once_what_the_reference_reaches(self):
        self.write("m.cuh", HEADER + KERNEL)
        self.write("w.cu", f'#include "m.cuh"\n{WRAPPER}int main() {{ return 9753; }}')
        self.kbench("init", "w.cu", "--unchecked")
        options = ["--dry-run", "--model", "exec:cat", "--device", "cpu"]
        prompt = self.kbench("run", "w.ini", *options).stdout
        for part in "void amplify", "4321", "#define THREADS", "void go":
            self.assertEqual(prompt.count(part), 1, part)
        self.assertNotIn("8765", prompt)
        self.assertNotIn("9753", prompt)


if __name__ == "__main__":
    unittest.main()
