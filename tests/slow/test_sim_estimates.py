"""What the sim device estimates for kernels of every form, and how a session treats estimates."""

import shutil
from pathlib import Path

from sim_support import NAIVE, SimTestCase, first_finding, tiled
from support import ROOT

KERNELS = ROOT / "bench/sim"

ONE_THREAD = """\
//@ launch turn<<<1, 1>>>(x, y, N)
__global__ void turn(const float *x, float *y, int N)
{
    for (int row = 0; row < N; row++)
        for (int column = 0; column < N; column++)
            y[column * N + row] = x[row * N + column];
}
"""

HOST_FUNCTION = """\
extern "C" void run(const float *x, float *y, int N)
{
    turn<<<dim3((N + 31) / 32, (N + 7) / 8), dim3(32, 8)>>>(x, y, N);
}
"""


class SimEstimatesTest(SimTestCase):
    def test_a_thread_that_is_too_long_to_watch_is_scaled_by_its_progress(self):
        verdict = self.check(ONE_THREAD)
        self.assertEqual(first_finding(verdict), ("too_few_blocks", 1))
        # No GPU does one load and the store that depends on it in under ten nanoseconds.
        self.assertGreater(verdict["time_us"], 16384**2 * 0.01)

    def test_the_host_form_costs_what_the_launch_form_does(self):
        verdict = self.check(NAIVE.replace("//@", "//") + HOST_FUNCTION)
        self.assertAlmostEqual(verdict["speedup"], 1, delta=0.1)
        self.assertEqual(first_finding(verdict), ("uncoalesced", 6))

    def test_code_from_a_header_has_the_line_that_calls_it(self):
        self.write("put.cuh", "__device__ inline void put(float *to, float x) { *to = x; }\n")
        store = "{ float value = x[row * N + column];\nput(&y[column * N + row], value); }"
        source = NAIVE.replace("y[column * N + row] = x[row * N + column];", store)
        verdict = self.check('#include "put.cuh"\n' + source)
        self.assertEqual(first_finding(verdict), ("uncoalesced", 8))

    def test_a_faster_memory_gives_a_shorter_time(self):
        on_h200 = self.check(tiled(), device="sim:h200")
        self.assertEqual(on_h200["device"], "sim (H200)")
        self.assertLess(on_h200["time_us"], self.check(tiled(), device="sim:a100")["time_us"])

    def test_clang_gives_the_same_finding(self):
        self.require("clang++")
        verdict = self.check(tiled(pad=0), env={"CXX": "clang++"})
        self.assertEqual(first_finding(verdict), ("bank_conflict", 13))

    def test_tensor_cores_give_right_answers_and_win(self):
        folder = KERNELS / "matmul_f16"
        verdict = self.check((folder / "wmma_shared.cu").read_text(), task=folder)
        self.assertGreater(verdict["speedup"], 5)

    def test_contended_atomics_and_divergence_are_found(self):
        for family, name, finding in [
            ("histogram", "planted_global_bins.cu", ("atomic_contention", 7)),
            ("branches", "planted_lanes_take_turns.cu", ("divergence", 10)),
        ]:
            folder = Path(shutil.copytree(KERNELS / family, family))
            verdict = self.kbench_json("check", folder, folder / name, "--device=sim")
            self.assertEqual(first_finding(verdict), finding)

    def test_a_session_and_its_export_call_their_times_estimates(self):
        self.write("tiled.cu", "//@ tune PAD = 0, 1\n" + tiled(pad="PAD"))
        task = Path("task.ini").read_text().replace("[args]", "start = tiled.cu\n[args]")
        self.write("task.ini", task)
        words = ["--device=sim", "--strategy=sweep", "--session=s", "--headless"]
        self.assertIn("all times are estimates", self.kbench("run", "task.ini", *words).stderr)
        session = self.kbench_json("show", "s")
        self.assertTrue(session["is_estimate"])
        self.assertEqual(session["candidates"][session["best"] - 1]["config"], {"PAD": 1})

        self.kbench("export", "s", "-o", "best.cu")
        exported = Path("best.cu").read_text()
        self.assertRegex(exported, r"Estimated at .* by sim \(H100\), and never timed on a GPU")
        self.assertIn("Checked at N=33.", exported)
