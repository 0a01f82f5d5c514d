"""`apply` runs the user's program, and keeps only what is right and faster there."""

import json
import signal
import unittest
from pathlib import Path

import support
from export_support import search
from proof_support import FASTER, LINE, SLOWER, WRONG, count_lines, search_program, write_program

PROGRAM = Path("app.cu")
UNTIMED = ("--timed-runs", 0, "--", "./app")

STRUCT_PROGRAM = """\
struct Settings { int n; short shift; float gain; };
__global__ void scale(const float *x, float *y, Settings p)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < p.n)
        y[i] = p.gain * x[i] + p.shift;
}
int main()
{
    alignas(256) static float x[512] = {1, 2}, y[512];
    Settings p;
    sscanf("300 -77 -40.5", "%d %hd %f", &p.n, &p.shift, &p.gain);
    scale<<<(p.n + 63) / 64, 64>>>(x, y, p);
}
"""


class OneChangeTest(support.TestCase):
    def assert_taken_out(self, reason, *words, **environment):
        before = PROGRAM.read_text()
        result = self.kbench(*words, status=1, env=environment)
        self.assertIn(reason, result.stderr)
        self.assertEqual(PROGRAM.read_text(), before)
        self.assertNotIn(b"KBENCH_CALL_LOG", Path("app").read_bytes())

    def test_a_faster_kernel_is_compared_timed_and_kept(self):
        words = search_program(self, FASTER)
        self.kbench(*words, "--timed-runs", 2, "--", "./app", status=2)
        verify = ("--verify", "./app | grep 'y = 3$'")
        result = self.kbench(*words, *verify, "--", "./app")
        self.assertIn("will run 11 times if all goes well, and at most 12", result.stderr)
        self.assertEqual((count_lines("runs"), count_lines("builds")), (12, 2))
        # Other changes that the program has must not be turned off, or this one gets their gain.
        self.assertNotIn("all", Path("runs").read_text())
        self.assertIn("ran in 2 of 2 calls. Its outputs matched", result.stdout)
        self.assertRegex(result.stdout, r"Wall time: .* -> .*x \(\d")
        self.assertNotIn("kb_comparison", PROGRAM.read_text())

    def test_a_kernel_that_is_wrong_on_the_programs_data_is_taken_out(self):
        words = search_program(self, WRONG)
        self.kbench(*words[:-2])
        self.kbench(*words, *UNTIMED, status=1)
        self.assertNotIn("kb_", PROGRAM.read_text())
        self.assert_taken_out("y[3] was 7, where the original gives 1.5", *words, *UNTIMED)

    def test_a_slower_kernel_is_taken_out(self):
        self.assert_taken_out("with it: wall time", *search_program(self, SLOWER), "--", "./app")

    def test_a_kernel_that_never_runs_is_taken_out(self):
        words = search_program(self, FASTER)
        self.assert_taken_out("never reached the faster kernel", *words, *UNTIMED, CALLS="0")
        result = self.kbench(*words, "--verify", "true")
        self.assertIn("verify command never reached it", result.stdout)

    def test_calls_that_the_search_did_not_cover_are_checked(self):
        words = search_program(self, FASTER)
        other = {"N": "3000", "GAIN": "9", "GRID": "5"}
        result = self.kbench(*words, "--verify", "./app", env=other)
        self.assertIn("ran in 2 of 2 calls", result.stdout, result.stderr)
        self.assertEqual(self.command("./app", env=other).stderr, "")
        self.assertIn("runs the original", self.command("./app", env=other | {"GRID": "4"}).stderr)

    def test_a_call_for_which_the_kernel_is_wrong_is_left_to_the_original(self):
        words = search_program(self, FASTER.replace("i < n", "i < n && i < 2000"))
        self.assert_taken_out("ran the original in every call", *words, *UNTIMED, N="3000")

    def test_less_aligned_buffers_get_the_kernel_as_far_as_it_passes(self):
        aligned = "if ((size_t)x % 16 == 0)\n        for (int i"
        words = search_program(self, FASTER.replace("for (int i", aligned))
        result = self.kbench(*words, "--verify", "SHIFT=4 ./app && SHIFT=1 ./app")
        self.assertIn("2 of 4 calls. The original ran where x must be aligned to 16", result.stdout)

    def test_a_program_that_never_ends_is_timed_by_its_progress(self):
        words = (*search_program(self, FASTER), "--run-limit", "0.7", "--timed-runs", 4, "--json")
        result = self.kbench_json(*words[:-1], "./app", env={"CALLS": "2000000000"})
        self.assertGreater(result["speedup"], 1)
        self.assertLess(result["after_s"], 0.5)

    def test_a_stop_leaves_the_files_as_they_were(self):
        words = search_program(self, FASTER)
        before = PROGRAM.read_text()
        script = "./app; test -e once && touch waiting && sleep 100; touch once"
        process = self.start(*words, "--", "sh", "-c", script)
        support.wait_for(lambda: Path("waiting").exists() or process.poll() is not None)
        process.send_signal(signal.SIGINT)
        self.assertIn("build your program again", process.communicate()[1])
        self.assertEqual(PROGRAM.read_text(), before)


class StructTest(support.TestCase):
    def test_fields_whose_values_init_could_not_know(self):
        write_program(self)
        self.write("app.cu", STRUCT_PROGRAM)
        self.kbench("init", "app.cu", "--device", "cpu")
        reply = Path("app.launch.cu").read_text().replace("p.gain * x[i]", "x[i] * p.gain")
        candidate = search(self, "app.ini", reply, "--tune-trials", 0)[-1]
        words = ("apply", "s", "--candidate", candidate, "--device", "cpu")
        result = self.kbench(*words, "--build", "sh build.sh", *UNTIMED)
        self.assertIn("ran in 1 of 1 call. Its outputs matched", result.stdout)


class SuiteTest(support.TestCase):
    def search(self, device, *tasks, **replies):
        # The double gives a kernel a nanosecond for each thread.
        for name, reply in replies.items():
            line = LINE.replace("2, 32", "4, 32" if reply is SLOWER else "1, 32")
            self.write(f"{name}.reply", f"```\n{(line + reply).replace('NAME', name)}```\n")
        self.write("model.sh", 'cat "$(grep -o -m 1 "[a-z]*_one" | head -n 1).reply"\n')
        model = ("--model", "exec:sh model.sh", "--chains", 1, "--samples", 1, "--budget", 1)
        self.kbench("suite", *tasks, "--device", device, "--tune-start", 0, *model)

    def test_only_the_changes_that_help_are_kept(self):
        replies = {
            "good_one": FASTER,
            "slow_one": SLOWER,
            "wrong_one": WRONG,
            "broken_one": FASTER.replace("int first", "__syncthreads();\n    int first"),
        }
        before = write_program(self, *replies)
        self.search("cpu", *(f"{name}.ini" for name in replies), "--session", "all", **replies)
        words = ("apply", "all", "--device", "cpu", "--build", "sh build.sh", "--timed-runs", 4)
        result = self.kbench_json(*words, "./app", env={"CALLS": "1"})
        reasons = [entry["why_not"] for entry in result["applied"]]
        self.assertIn("with it: wall time", reasons[1])
        self.assertIn("where the original gives", reasons[2])
        self.assertIn("the build command failed", reasons[3])
        self.assertEqual(result["runs"], count_lines("runs"))
        self.assertAlmostEqual(result["gpu"]["speedup"], 4 * 64 / (4 * 64 - 32))
        self.assertIsNone(result["gpu"]["predicted_speedup"])
        self.assertEqual(PROGRAM.read_text().count("// Start of the faster"), 1)
        self.assertIn("good_one: Took the change", self.kbench("apply", "all", "--undo").stdout)
        self.assertEqual(PROGRAM.read_text(), before)

    def test_a_captured_program_comes_back_beside_its_prediction(self):
        write_program(self, "good_one")
        self.command("sh", "build.sh")
        self.kbench("capture", "-o", "hot", "--device", "cpu", "--", "./app")
        words = ("apply", "hot", "--device", "cpu", "--build", "sh build.sh")
        self.assertIn("search has not begun", self.kbench(*words, status=2).stderr)
        self.search("sim", "hot", good_one=FASTER)

        result = self.kbench_json(*words, "--timed-runs", 3)
        self.assertEqual(json.loads(Path("hot/proof.json").read_text()), result)
        self.assertAlmostEqual(result["gpu"]["speedup"], 2)
        start, best = self.kbench_json("show", "hot/searches/good_one")["candidates"]
        searched = start["time_us"] / best["time_us"]
        self.assertAlmostEqual(result["gpu"]["predicted_speedup"] / searched, 1)
        self.kbench("apply", "hot", "--undo")
        self.assertFalse(Path("hot/proof.json").exists())

        stranger = {"XDG_STATE_HOME": str(self.folder / "another account")}
        self.assertIn("./app); give the", self.kbench(*words, status=2, env=stranger).stderr)
        refusal = self.kbench(*words, "./app", status=2, env=stranger)
        self.assertIn("--in FOLDER to approve", refusal.stderr)
        self.kbench(*words, "--in", ".", *UNTIMED, env=stranger)


if __name__ == "__main__":
    unittest.main()
