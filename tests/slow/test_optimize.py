"""`optimize` takes a program through capture, search and proof, with or without a screen."""

import json
import shutil
import signal
import unittest
from pathlib import Path

import support
from capture_support import CaptureCase, program_text
from program_support import MODEL, column, write_capture, write_captured_program
from proof_support import BUILD, count_lines

SEARCH = ("--device", "cpu", "--chains", 1, "--samples", 1)
HELD_MODEL = "exec:touch asked; while [ -e hold ]; do sleep 0.05; done; cat reply.md"


SLOW_KERNEL = """\
__global__ void scale(float *y, const float *x, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    for (volatile int turn = 0; turn < 20000; turn = turn + 1) {}
    if (i < n)
        y[i] = 2 * x[i];
}
"""
BODY = """\
    float *x = filled<float>(1000), *y = filled<float>(1000);
    for (int step = 0; step < 2; step++)
        scale<<<8, 128>>>(y, x, 1000);
"""

# It rewrites the captured start, whatever capture has put around the kernel.
REWRITING_MODEL = "agent:grep -v volatile kernel.cu > faster.cu; kbench-tui submit faster.cu"


class WholeTest(CaptureCase):
    def test_one_command_gives_the_program_back_faster(self):
        self.write("app.cu", program_text(SLOW_KERNEL, BODY))
        self.build("app.cu", "app")
        self.write("build.sh", BUILD)
        words = ("optimize", "--session", "hot", *SEARCH, "--model", REWRITING_MODEL, "--budget", 1)
        script = "test -e go || { touch waiting; sleep 100; }; ./app"
        screen = self.terminal(*words, "--build", "sh build.sh", "--", "sh", "-c", script)
        screen.wait_for_text("CAPTURING", "The capture runs the program up to 3 times.")
        support.wait_for(Path("waiting").exists)
        screen.send_keys("q")
        self.assertEqual(screen.wait_for_exit(), 0)

        self.write("go", "")
        screen = self.terminal("optimize", "hot")
        shown = screen.wait_for(lambda text: "FINISHED" in text or "FAILED" in text)
        self.assertRegex(shown, r"Measured: (.|\n)*scale .*░ +100.0%  kept")
        self.assertIn("scale_fast(", Path("app.cu").read_text())
        screen.send_keys("q")
        self.assertEqual(screen.wait_for_exit(), 0)
        self.kbench("apply", "hot", "--undo")
        self.assertNotIn("scale_fast(", Path("app.cu").read_text())


class ProofTest(support.TestCase):
    def test_a_program_comes_back_faster_whenever_the_work_is_stopped(self):
        before = write_captured_program(self)
        searched = self.kbench(
            "optimize", "hot", *SEARCH, "--model", MODEL, "--budget", 1, "--", "./app"
        )
        self.assertIn("--build COMMAND", searched.stderr)
        self.assertEqual(Path("app.cu").read_text(), before)
        self.assertFalse(Path("runs").exists())

        self.write("verify.sh", "test -e go || { touch waiting; sleep 100; }\n")
        proof = ("--build", "sh build.sh", "--verify", "sh verify.sh", "--timed-runs", 5)
        refused = self.kbench("optimize", "hot", *proof, status=2)
        self.assertIn("you have not run its task on this account", refused.stderr)
        process = self.start("optimize", "hot", *proof, "--in", ".")
        support.wait_for(lambda: Path("waiting").exists() or process.poll() is not None)
        process.send_signal(signal.SIGINT)
        said = process.communicate()[1]
        self.assertEqual(process.returncode, 0, said)
        self.assertRegex(said, "build your program again.*\ngo on with: kbench-tui optimize hot")
        self.assertEqual(Path("app.cu").read_text(), before)

        # It goes on from any folder, and runs the program as often as it said.
        self.write("go", "")
        self.write("runs", "")
        planned = self.kbench_json("optimize", "hot", "--dry-run")
        Path("elsewhere").mkdir()
        words = ("sh", "-c", 'cd elsewhere && "$0" optimize ../hot --in .. --json', self.program)
        results = json.loads(self.command(*words).stdout)
        self.assertEqual(column(results, "state"), ["kept"], results)
        self.assertGreater(results["program"]["speedup_low"], 1)
        self.assertIn("add_fast(", Path("app.cu").read_text())
        self.assertEqual(count_lines("runs"), planned["proof_runs"])

        self.assertIn("Measured: ", self.kbench("optimize", "hot").stdout)
        self.assertEqual(count_lines("runs"), planned["proof_runs"])


class ProgramViewTest(support.TestCase):
    def setUp(self):
        super().setUp()
        write_capture(self)
        self.write("hold", "")
        self.addCleanup(Path("hold").resolve().unlink, missing_ok=True)

    def open(self, *more, **options):
        words = ("optimize", "hot", *SEARCH, *more)
        return self.terminal(*words, "--", "./train", "--key", "secret", **options)

    def test_a_kernels_search_is_opened_and_steered_while_it_runs(self):
        screen = self.open("--model", HELD_MODEL, "--budget", 12)
        support.wait_for(Path("asked").exists)
        self.assertRegex(screen.wait_for_text("1.00×"), r"big<float> +▆+ +60.0%  searching")
        screen.send_keys("j", "Enter")
        screen.wait_for_text("it is <cuBLAS>'s", "has no task")
        screen.send_keys("k", "Enter")
        screen.wait_for_text("Lineage", "q back")
        screen.send_keys("Space")
        screen.wait_for_text("PAUSED")
        screen.send_keys("q")
        screen.wait_for_text("Kernels", "paused")
        screen.send_keys("Enter", "Space")
        screen.wait_for_text("Lineage", "RUNNING")

        # The panes follow the search through all three portions, between which it is closed.
        Path("hold").unlink()
        screen.wait_for_text("9/9", "FINISHED")
        screen.send_keys("q")
        screen.wait_for_text("12 of 12 samples", "FINISHED")
        screen.send_keys("Enter")
        screen.wait_for_text("Lineage")
        screen.send_keys("Q")
        self.assertEqual(screen.wait_for_exit(), 0)

    def test_detached_work_is_handed_over(self):
        screen = self.open("--model", HELD_MODEL, "--budget", 3)
        support.wait_for(Path("asked").exists)
        screen.wait_for_text("searching")
        screen.send_keys("D")
        self.assertEqual(screen.wait_for_exit(), 0)
        self.assertEqual(column(self.kbench_json("show", "hot"), "state")[0], "searching")
        result = self.kbench("optimize", "hot", "--model", MODEL, "--json")
        self.assertIn("to hand over", result.stderr)
        self.assertEqual(sum(column(json.loads(result.stdout), "spent")), 3)

    def test_the_screen_waits_for_replies_in_a_folder(self):
        screen = self.open("--model", "folder:mail", "--budget", 1, size=(200, 50))
        screen.wait_for_text("WAITING", "NAME.reply.md")
        prompt = support.wait_for(lambda: list(Path("mail").glob("big-*.prompt.md")))[0]
        screen.wait_for(lambda text: "small: finished" in text)
        shutil.copy("reply.md", str(prompt).replace(".prompt.", ".reply."))
        screen.wait_for_text("1 of 1 samples", "FINISHED")
        screen.send_keys("q")
        self.assertEqual(screen.wait_for_exit(), 0)


if __name__ == "__main__":
    unittest.main()
