"""The real hipRTC, hipcc and comgr, which need no GPU: conda-forge's 6.3, and the system's."""

import re
import shlex

import amd

import forms
import support
from apply_support import search_outputs

NEEDS_NVIDIA = " is not portable to AMD; it needs an NVIDIA GPU"
HARNESS = "passes.h", "numbers.cuh", "inputs.cuh", "checks.cuh", "caches.cuh"


class CompilerTestCase(support.TestCase):
    rocm = amd.ROCM_6
    target = "gfx942"

    def compile(self, file, *options, task=amd.SCALE, target=None):
        words = "--device", "hip", "--arch", target or self.target, "--compile-only", *options
        return self.kbench_json("check", task, file, *words, env=self.rocm, status=None)

    def launch_of(self, file, *options, **where):
        result = self.compile(file, *options, **where)
        self.assertEqual((result["status"], result["message"]), ("ok", ""))
        return result["details"]["launches"][-1] | {"assembly": result["details"].get("assembly")}

    def source(self, *parts, **named):
        return self.write("my.cu", amd.launch_form(*parts, **named)).name


class EveryRelease:
    def test_cuda_keeps_its_warps(self):
        self.assertEqual(self.launch_of(amd.SAMPLES / "warps.cu")["block"], [128, 1, 1])

    def test_hip_has_the_wavefront(self):
        self.assertEqual(self.launch_of(amd.SAMPLES / "wavefront.hip")["block"], [64, 1, 1])

    def test_what_cuda_has_beyond_hip_compiles(self):
        self.launch_of(amd.SAMPLES / "numbers.cu")

    def test_the_evaluators_own_kernels_compile(self):
        parts = [(support.ROOT / "eval/protocol/harness" / name).read_text() for name in HARNESS]
        launch = self.launch_of(self.source(amd.RIGHT, "\n".join(parts)), "--asm")
        self.assertIn("\nkb_compare:\n", launch["assembly"])

    def test_resources_and_assembly_are_read(self):
        body = "__shared__ volatile float t[4096]; t[i] = x[i]; __syncthreads(); y[i] = t[n];"
        launch = self.launch_of(self.source(body), "--asm")
        self.assertEqual((launch["shared_bytes"], launch["spill_bytes"]), (16384, 0))
        self.assertEqual((launch["occupancy"], launch["limited_by"]), (0.125, "shared memory"))
        self.assertRegex(launch["assembly"], r"(?s)^_Z1kPfPKfif:\n  0000  s_.*s_endpgm\n$")
        for kind, count in ("v", launch["registers"]), ("s", launch["scalar_registers"]):
            used = re.findall(rf"\b{kind}(?:\[\d+:)?(\d+)", launch["assembly"])
            self.assertIn(count - max(map(int, used)), range(1, 12))

    def test_an_error_names_the_users_line(self):
        result = self.compile(self.source("y[i] = sqrtf(x, x);"))
        self.assertEqual(result["status"], "compile")
        self.assertRegex(result["message"], r"^my.cu:5:\d+: error: .*sqrtf")
        self.assertNotIn("comgr", result["message"])

    def test_what_only_nvidia_has_is_named(self):
        for before, body, message in [
            ("", 'asm("ld.f32 %0, [%1];" : "=f"(y[i]) : "l"(x));', "my.cu:5: inline PTX"),
            ("", 'asm volatile("bar.sync 0;");', "inline PTX"),
            ("", "nvcuda::wmma::mem_row_major;", "my.cu:5: tensor-core code (nvcuda)"),
            ("#include <cub/cub.cuh>", "", "NVIDIA's library <cub/cub.cuh>"),
            ("", "y[i] = __vadd4(i, n);", "my.cu:5: a packed-integer intrinsic (__vadd4)"),
        ]:
            with self.subTest(message):
                result = self.compile(self.source(body, before))
                self.assertEqual(result["status"], "unsupported", result["message"])
                self.assertIn(message + NEEDS_NVIDIA, result["message"])

    def test_an_unknown_target_is_explained(self):
        words = "check", amd.SCALE, self.source(amd.RIGHT), "--compile-only", "--arch", "gfx999"
        result = self.kbench(*words, env=self.rocm, status=None)
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("does not know the target gfx999", result.stderr)


class Rocm6Test(EveryRelease, CompilerTestCase):
    def test_the_launch_forms_compile(self):
        for name in (
            "scale/struct.cu",
            "scale/cooperative.cu",
            "filter/symbol.cu",
            "fp8/by_value.cu",
            "project/src/launch.cu",
        ):
            with self.subTest(name):
                self.launch_of(forms.SAMPLES / name, task=forms.SAMPLES / name.split("/")[0])
        self.launch_of(amd.SAMPLES / "groups.cu")

    def test_rdna_has_a_narrow_wavefront(self):
        launch = self.launch_of(amd.SAMPLES / "wavefront.hip", target="gfx1100")
        self.assertEqual(launch["block"], [32, 1, 1])

    def test_matrix_cores_can_be_reached(self):
        before = "using four = __attribute__((ext_vector_type(4))) float;"
        body = "y[i] = __builtin_amdgcn_mfma_f32_16x16x4f32(x[i], s, four{}, 0, 0, 0)[0];"
        self.assertIn("v_mfma_f32", self.launch_of(self.source(body, before), "--asm")["assembly"])

    def test_hip_source_is_told_that_its_masks_have_64_bits(self):
        before = "#include <hip/hip_runtime.h>"
        self.launch_of(self.source("y[i] = __shfl_sync(~0ull, s, 40);", before))
        result = self.compile(self.source("y[i] = __shfl_sync(0xffffffff, s, 0);", before))
        self.assertEqual(result["status"], "compile")
        self.assertIn("64-bit", result["message"])

    def test_ptx_under_a_condition_is_no_obstacle(self):
        self.launch_of(self.source('\n#if __CUDA_ARCH__ >= 800\nasm("bar.sync 0;");\n#endif\n'))

    def test_hoppers_lines_are_named(self):
        result = self.compile(amd.SCALE / "cluster.cu")
        self.assertEqual(result["status"], "unsupported")
        self.assertIn("cluster.cu:2: a thread block cluster" + NEEDS_NVIDIA, result["message"])

    def test_a_tensor_map_counts_only_where_it_is_launched(self):
        start = support.ROOT / "tasks/matmul_1024/start.cu"
        self.launch_of(start, task="matmul_1024")
        result = self.compile(start, "--config", "HOPPER=1,STAGES=2", task="matmul_1024")
        self.assertEqual(result["status"], "unsupported")
        self.assertIn("a TMA tensor map" + NEEDS_NVIDIA, result["message"])

    def test_the_text_lists_amds_registers(self):
        words = "check", amd.SCALE, self.source(amd.RIGHT), "--compile-only", "--arch=gfx942"
        text = self.kbench(*words, "--asm", env=self.rocm).stdout
        self.assertRegex(text, r"(?s)global_store_dword.*VGPR\+SGPR +LDS.* \d+\+\d+ +0 B")


class SystemRocmTest(EveryRelease, CompilerTestCase):
    rocm = amd.SYSTEM_ROCM
    target = "gfx90a"

    def test_hipcc_builds_the_host_form_of_either_dialect(self):
        for file, task in [
            (amd.SAMPLES / "host.hip", "scale"),
            (amd.SCALE / "runtime.cu", "scale"),
            (forms.SAMPLES / "scale_bf16/host.cu", "scale_bf16"),
            (forms.SAMPLES / "project/src/host.cu", "project"),
        ]:
            with self.subTest(file):
                launch = self.launch_of(file, "--asm", task=forms.SAMPLES / task)
                self.assertGreater(launch["scalar_registers"], 0)
                self.assertIn("s_endpgm", launch["assembly"])

    def test_nvidias_libraries_are_named(self):
        result = self.compile(forms.SAMPLES / "matmul/baseline.cu", task=forms.SAMPLES / "matmul")
        self.assertEqual(result["status"], "unsupported", result["message"])
        self.assertIn("<cublas_v2.h>" + NEEDS_NVIDIA, result["message"])

    def export(self, sample):
        """Builds the export with the command at its top, and returns its text."""
        self.write("task/task.ini", (amd.SCALE / "task.ini").read_text())
        self.write("task/reference.cu", (amd.SAMPLES / sample).read_text())
        self.kbench("run", "task", "--device", "cpu", "--budget", 1, "--session", "s")
        self.kbench("export", "s", "-o", "out.hip")
        text = (self.folder / "out.hip").read_text()
        command = re.search(r"hipcc .*", text)[0].replace("native", self.target)
        self.command(*shlex.split(command.replace("FILE", "out.hip")), env={"HIP_PLATFORM": "amd"})
        return text

    def test_hipcc_builds_what_apply_adds_to_a_hip_program(self):
        words = search_outputs(self)
        header = self.folder / "tiny/kernel.cuh"
        own = "#include <hip/hip_runtime.h>\n#include <hip/hip_fp16.h>"
        header.write_text(header.read_text().replace("#include <cuda_fp16.h>", own))
        build = f"hipcc --offload-arch={self.target} -x hip -c {header}"
        result = self.kbench(
            *words, "--build", build, "true", env={"HIP_PLATFORM": "amd"}, status=1
        )
        self.assertIn("never reached the faster kernel", result.stderr)

    def test_an_export_keeps_its_warps_and_carries_no_more(self):
        text = self.export("warps.cu")
        self.assertNotIn("WarpSize", text)
        self.assertNotIn("bfloat16", text)

    def test_an_export_carries_cudas_numbers(self):
        self.assertNotIn("kb_warp", self.export("numbers.cu"))


class HeadersTest(support.TestCase):
    def test_warps_and_narrow_reals_are_right_on_the_host(self):
        folders = "eval/worker/hip/include/common", "spec/kernel/portable"
        flags = "-std=c++17", "-pthread", *(f"-I{support.ROOT / each}" for each in folders)
        for lanes in 64, 32:
            source = support.ROOT / "tests/hip/on_host.cpp"
            self.command("g++", *flags, f"-DWAVEFRONT={lanes}", source, "-o", "on_host")
            self.assertEqual(self.command("./on_host").stdout, "0 failures\n")
