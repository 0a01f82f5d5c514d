"""`check --compile-only`, which needs no GPU. AMD's targets are in tests/hip."""

from support import ROOT, TINY_TASK, TestCase, tiny_kernel


class CompileOnlyTest(TestCase):
    def setUp(self):
        super().setUp()
        self.write_task()

    def words(self, source, *options):
        return "check", "tiny", self.write("mine.cu", source).name, "--compile-only", *options

    def test_nothing_runs(self):
        crashes = tiny_kernel("y[i + (1ll << 40)] = 1;")
        result = self.kbench_json(*self.words(crashes, "--device", "cpu"))
        self.assertEqual((result["status"], result["compile_only"]), ("ok", True))
        self.assertEqual((result["time_us"], result["measurements"]), (None, []))

    def test_nvidia_gives_resources_at_the_timed_size_and_assembly(self):
        self.require("nvcc")
        source = tiny_kernel("__shared__ volatile float s[BLOCK]; s[threadIdx.x] = 2; y[i] = s[0];")
        options = "--device", "cuda", "--arch", "sm_90a", "--config", "BLOCK=128", "--asm"
        result = self.kbench_json(*self.words(source, *options))
        (launch,) = result["details"]["launches"]
        self.assertEqual(result["device"], "sm_90a")
        self.assertEqual((launch["grid"], launch["shared_bytes"]), ([8192, 1, 1], 512))
        self.assertGreater(launch["registers"], 0)
        self.assertIn(".target sm_90a", result["details"]["ptx"])

    def test_the_launches_are_those_of_the_size_that_counts_most(self):
        self.require("nvcc")
        for task, size in (("gelu", "N=262144"), ("gelu:large", "N=67108864")):
            words = "check", task, ROOT / "tasks/gelu/start.cu", "--compile-only", "--arch=sm_90"
            self.assertEqual(self.kbench_json(*words)["details"]["size"], size)

    def test_the_target_decides_what_compiles_and_what_fits(self):
        self.require("nvcc")
        source = tiny_kernel("static_assert(__CUDA_ARCH__ >= 900);")
        self.assertIn("nothing was run", self.kbench(*self.words(source, "--arch=sm_90")).stdout)
        result = self.kbench_json(*self.words(source, "--arch=sm_80"), status=1)
        self.assertEqual(result["status"], "compile")
        self.assertIn("mine.cu:8", result["message"])
        large = tiny_kernel().replace("BLOCK>>>", "BLOCK, 200000>>>")
        self.kbench(*self.words(large, "--arch=sm_90"))
        result = self.kbench_json(*self.words(large, "--arch=sm_80"), status=1)
        self.assertEqual(result["status"], "invalid")

    def test_only_the_baseline_links_the_baselines_libraries(self):
        self.require("nvcc")
        keys = "[task]\nbaseline = vendor/baseline.cu\nbaseline_libs = cublas"
        self.write_task(ini=TINY_TASK.replace("[task]", keys))
        self.write("tiny/vendor/library.h", 'extern "C" int cublasCreate_v2(void *);\n')
        call = 'extern "C" int twice(const float *, float *y, int) { return cublasCreate_v2(y); }\n'
        baseline = self.write("tiny/vendor/baseline.cu", '#include "library.h"\n' + call)
        self.kbench("check", "tiny", baseline, "--compile-only", "--arch=sm_90")
        words = self.words('#include "tiny/vendor/library.h"\n' + call, "--arch=sm_90")
        self.assertIn("undefined reference", self.kbench_json(*words, status=1)["message"])

    def test_a_bad_command_line_is_explained(self):
        for options, message in [
            (("--arch", "hopper"), "write it like sm_90a or gfx942"),
            (("--arch", "gfx942 -o x"), "write it like sm_90a or gfx942"),
            (("--arch", "gfx942", "--device", "cuda"), "goes with --device hip"),
        ]:
            result = self.kbench(*self.words(tiny_kernel(), *options), status=2)
            self.assertIn(message, result.stderr)
        result = self.kbench("check", "tiny", "mine.cu", "--arch", "sm_90", status=2)
        self.assertIn("--arch goes with --compile-only", result.stderr)
