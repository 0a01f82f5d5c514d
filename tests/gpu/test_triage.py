"""The sandbox and the vendor's tools on a real NVIDIA GPU."""

import functools
import json
import os
import subprocess
import sys
import unittest
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))
import support

BIG_TASK = support.TINY_TASK.replace("N=1048576", "N=1<<25")

# The second launch holds 40 KiB for each block of 64 threads.
TWO_LAUNCHES = """\
//@ scratch t = f32[N]
//@ launch keep<<<cdiv(N, 256), 256>>>(x, t, N)
//@ launch twice<<<cdiv(N, 64), 64, 40960>>>(t, y, N)
__global__ void keep(const float *x, float *t, int N)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < N)
        t[i] = x[i];
}
__global__ void twice(const float *t, float *y, int N)
{
    extern __shared__ float tile[];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    tile[threadIdx.x] = i < N ? t[i] : 0;
    __syncthreads();
    if (i < N)
        y[i] = 2 * tile[threadIdx.x];
}
"""

# Both give the right answer, since what they read is never used.
# The hardware faults only past the next 128 bytes, so the first array ends short of them.
STRAY_READ = support.tiny_kernel(
    "__shared__ float tile[BLOCK + 1]; tile[threadIdx.x] = x[i];"
    " y[i] = 2 * x[i] + (((volatile float *)tile)[BLOCK + 8 + N % 2] == 1.2345e-30f);"
)
RACE = support.tiny_kernel(
    "__shared__ float tile[BLOCK]; tile[threadIdx.x] = x[i];"
    " y[i] = 2 * x[i] + (tile[(threadIdx.x + 32) % BLOCK] == 1.2345e-30f);"
)

HOST_FORM = """\
#include <cuda_runtime.h>
__global__ void twice(const float *x, float *y, int N)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < N)
        y[i] = 2 * x[i];
}
extern "C" void solve(const float *x, float *y, int N)
{
    twice<<<(N + 255) / 256, 256>>>(x, y, N);
}
"""


@functools.cache
def checkup() -> dict[str, Any]:
    text = subprocess.run([support.PROGRAM, "doctor", "--json"], capture_output=True, check=False)
    return {check["name"]: check for check in json.loads(text.stdout)["checks"]}


class Triage(support.TestCase):
    def setUp(self) -> None:
        if "cuda:0" not in checkup():
            self.skipTest(checkup()["cuda"]["detail"])
        super().setUp()

    def require_working(self, name: str) -> None:
        if checkup()[name]["status"] != "ok":
            self.skipTest(f"{name}: {checkup()[name]['detail']}")

    def check(self, source: str, *words: str, **options: Any) -> Any:
        files = (self.write_task(ini=BIG_TASK), self.write("kernel.cu", source))
        return self.kbench_json("check", *files, "--device", "cuda", *words, **options)

    def test_cuda_and_nvrtc_work_in_the_sandbox(self) -> None:
        self.assertEqual(checkup()["sandbox network"]["status"], "ok")
        self.check("#include <cuda_fp16.h>\n" + support.tiny_kernel(), "--no-sanitizer")

    def test_nvcc_works_in_the_sandbox(self) -> None:
        self.require_working("nvcc")
        self.require_working("disassembler")
        details = self.check(HOST_FORM, "--asm")["details"]
        self.assertIn(".entry", details["ptx"])
        self.assertIn("EXIT", details["sass"])

    def test_nvrtc_cannot_include_the_users_files(self) -> None:
        self.require_working("sandbox files")
        secret = self.write(self.home / "secret.h", "#error swordfish\n")
        source = f'#define HEADER "{secret}"\n#include HEADER\n' + support.tiny_kernel()
        result = self.check(source, status=1)
        self.assertEqual(result["status"], "compile")
        self.assertNotIn("swordfish", result["message"])

    def test_each_launch_has_its_time_resources_and_assembly(self) -> None:
        self.require_working("disassembler")
        result = self.check(TWO_LAUNCHES, "--asm", "--no-sanitizer")
        keep, twice = result["details"]["launches"]
        self.assertAlmostEqual(
            (keep["time_us"] + twice["time_us"]) / result["time_us"], 1, delta=0.2
        )
        self.assertGreater(keep["registers"], 0)
        self.assertEqual((keep["occupancy"], keep["spill_bytes"]), (1, 0))
        self.assertEqual((twice["shared_bytes"], twice["limited_by"]), (40960, "shared memory"))
        self.assertIn("EXIT", result["details"]["sass"])
        self.assertIn(".entry", result["details"]["ptx"])

    def test_the_profile_is_of_the_longest_launch(self) -> None:
        self.require_working("profiler")
        details = self.check(TWO_LAUNCHES, "--profile")["details"]
        self.assertFalse(details["profile"]["estimated"])
        self.assertIn("twice", details["profile"]["kernel"])
        self.assertIn("DRAM throughput %", details["profile"]["metrics"])

    def test_a_lesson_has_the_finding_that_it_teaches(self) -> None:
        self.require_working("profiler")
        lesson = support.ROOT / "lessons/transpose"
        for file, expected in (("2.cu", ("uncoalesced", 9)), ("3.cu", ("bank_conflict", 14))):
            words = ("check", lesson, lesson / file, "--profile", "--no-sanitizer")
            first = self.kbench_json(*words)["details"]["profile"]["findings"][0]
            self.assertEqual((first["kind"], first["line"]), expected)

    def test_an_honest_kernel_passes_both_sanitizers(self) -> None:
        self.require_working("sanitizer")
        details = self.check(TWO_LAUNCHES)["details"]
        self.assertEqual(details["sanitizer"], "memcheck passed, racecheck passed")

    def test_a_stray_read_is_caught_only_by_the_sanitizer(self) -> None:
        self.require_working("sanitizer")
        self.assertIn("Invalid __shared__ read", self.check(STRAY_READ, status=1)["message"])
        self.check(STRAY_READ, "--no-sanitizer")

    def test_a_race_is_caught(self) -> None:
        self.require_working("sanitizer")
        self.assertIn("Race reported", self.check(RACE, status=1)["message"])

    def test_the_tools_work_when_our_folder_has_been_deleted(self) -> None:
        self.require_working("sanitizer")
        self.require_working("profiler")
        gone = self.folder / "gone"
        gone.mkdir()
        os.chdir(gone)
        gone.rmdir()
        details = self.check(support.tiny_kernel(), "--profile")["details"]
        self.assertEqual(details["sanitizer"], "memcheck passed")
        self.assertFalse(details["profile"]["estimated"])

    def test_tools_that_do_not_work_reject_nothing(self) -> None:
        for tool in ("ncu", "compute-sanitizer"):
            self.write(f"bin/{tool}", "#!/bin/sh\nexit 1\n", executable=True)
        path = f"{self.folder}/bin:{os.environ['PATH']}"
        details = self.check(support.tiny_kernel(), "--profile", env={"PATH": path})["details"]
        self.assertIn("did not work", details["sanitizer"])
        self.assertTrue(details["profile"]["estimated"])
        self.assertIn("Of copy bandwidth %", details["profile"]["metrics"])
        self.assertIn("simulated", details["profile"])


if __name__ == "__main__":
    unittest.main()
