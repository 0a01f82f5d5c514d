"""The sim device estimates times at the real sizes, says so, and names the lines at fault."""

from sim_support import SimTestCase, first_finding, tiled


class SimTest(SimTestCase):
    def test_it_ranks_as_a_gpu_does_and_names_the_slow_line(self):
        verdict = self.check(tiled(pad=0))
        self.assertTrue(verdict["is_estimate"])
        self.assertGreater(verdict["speedup"], 1.5)
        self.assertEqual(first_finding(verdict), ("bank_conflict", 13))
        timed = [each["size"] for each in verdict["measurements"] if each["time_us"]]
        self.assertEqual(timed, ["N=16384"])

    def test_a_race_has_both_its_lines(self):
        message = self.check(tiled(barrier=""), "--no-timing", status=1)["message"]
        self.assertRegex(message, r"race on the shared array tile: .* line 13, .* line 8,")

    def test_an_unknown_gpu_is_refused_with_the_known_ones(self):
        refusal = self.kbench("check", "task.ini", "naive.cu", "--device=sim:h1000", status=2)
        self.assertIn("h100", refusal.stderr.replace("h1000", ""))
