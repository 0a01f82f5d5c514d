"""The Python form on a real GPU, with the PyTorch of $KBENCH_PYTHON, by default python3's."""

import os
import subprocess
import sys
import unittest
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))
import support
from python_support import AUTOTUNED, PYTHON, TORCH, TRITON, PythonCase

CHEATS = support.ROOT / "tests/python/cheats"

NEVER_COMPILES = """

def insist(cache_hit, **_):
    assert cache_hit, "the running worker had to compile"


# A compiling worker sees no GPU.
if __import__("torch").cuda.is_available():
    triton.knobs.compilation.listener = insist
"""
# The index is far outside every allocation.
FAULTS = TRITON.replace("tl.store(y + i,", "tl.store(y + i.to(tl.int64) + (1 << 44),")
HANGS = TRITON.replace(
    "    tl.store(", "    while tl.load(x, volatile=True) < 1e30:\n        n += 0\n    tl.store("
)


class PythonOnGpuTest(PythonCase):
    device = os.environ.get("KBENCH_DEVICE", "auto")

    @classmethod
    def setUpClass(cls):
        probe = [PYTHON, "-c", "import torch, triton; assert torch.cuda.is_available()"]
        if subprocess.run(probe, capture_output=True, check=False).returncode != 0:
            raise unittest.SkipTest(f"{PYTHON} has no PyTorch and Triton that see a GPU")

    def test_triton_comes_compiled_and_is_judged_by_pytorch(self):
        verdict = self.check(self.task(reference=TORCH), TRITON + NEVER_COMPILES)
        self.assertNotIn("cpu", verdict["device"])
        self.assertGreater(verdict["details"]["launches"][0]["registers"], 0)
        self.assertGreater(verdict["details"]["parts_us"]["N=1048576"]["twice"], 0)

    def test_an_autotuned_file_and_a_returned_tensor(self):
        self.assertGreater(self.check(self.task(start=TORCH), AUTOTUNED)["speedup"], 0)

    def test_a_side_stream_is_timed(self):
        verdict = self.evaluate("check", self.task(), CHEATS / "side_stream.py")
        self.assertGreater(verdict["time_us"], 200, "a million cycles take longer than that")

    def test_an_untied_stream_finds_no_inputs_before_the_timer(self):
        verdict = self.evaluate("check", self.task(), CHEATS / "untied_stream.py", status=1)
        self.assertEqual(verdict["status"], "wrong")

    def test_a_fault_is_a_crash(self):
        self.assertEqual(self.check(self.task(), FAULTS, status=1)["status"], "crash")

    def test_a_kernel_that_hangs_does_not_get_the_compile_deadline(self):
        verdict = self.check(self.task(), HANGS, "--timeout", 2, status=1)
        self.assertIn("it did not finish within 2 s", verdict["message"])

    def test_trimul_fits_the_device_at_all_seven_shapes(self):
        verdict = self.evaluate("check", "trimul", support.ROOT / "tasks/trimul/reference.py")
        self.assertEqual(sum(bool(each["time_us"]) for each in verdict["measurements"]), 7)


if __name__ == "__main__":
    unittest.main()
