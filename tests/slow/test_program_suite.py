"""`suite`, `show` and `export` take a captured folder."""

import json
import shutil
import unittest
from pathlib import Path

import support
from program_support import MODEL, column, write_capture, write_index

SLOW_START = support.tiny_kernel(
    "for (volatile int j = 0; j < 2000; j++) {}\ny[i] = 2 * x[i];", "BLOCK = 64"
)


class ProgramSuiteTest(support.TestCase):
    def setUp(self):
        super().setUp()
        write_capture(self)

    def suite(self, *words, folder="hot"):
        return self.kbench_json("suite", folder, "--device", "cpu", "--model", MODEL, *words)

    def test_the_budget_is_for_the_whole_program_and_follows_the_time(self):
        self.assertEqual(
            column(self.kbench_json("show", "hot"), "state")[:2], ["queued", "no task"]
        )
        results = self.suite("--budget", 12)
        self.assertEqual(column(results, "spent"), [9, 0, 3])
        self.assertEqual(column(results, "state"), ["searched", "no task", "searched"])
        self.assertFalse(Path("hot/tuned").exists())

        shutil.move("hot", "moved")
        self.assertEqual(column(self.suite(folder="moved"), "spent"), [9, 0, 3])
        self.assertEqual(column(self.suite("--budget", 13, folder="moved"), "spent"), [10, 0, 3])

    def test_a_kernel_that_has_become_fast_leaves_the_rest_to_the_others(self):
        self.write("hot/big/start.cu", SLOW_START)
        results = self.suite("--budget", 12)
        big, _, small = results["program"]["kernels"]
        self.assertGreater(small["spent"], big["spent"])
        self.assertEqual(small["spent"] + big["spent"], 12)
        self.assertAlmostEqual(big["worth"], 0.3 * (1 - 1 / big["speedup"]))
        self.assertAlmostEqual(results["program"]["predicted_speedup"], 1 / (1 - big["worth"]))

        table = self.kbench("show", "hot").stdout
        self.assertRegex(table, r"big<float> +60.0%  searched +\d+ +[\d.]+x +\d+\.\d%")
        self.assertIn("It can gain at most 1.67x.", table)
        self.assertNotIn("\x1b", table)

        page = self.kbench("export", "hot", "--report").stdout
        self.assertIn("<a href=#kernel-0>big&#60;float&#62;</a>", page)
        self.assertEqual(page.count("<article"), 2)
        for text in ("secret", "<cuBLAS>", "\x1b", "reply.md", ">nan"):
            self.assertNotIn(text, page)
        self.assertIn("only as a report", self.kbench("export", "hot", "--csv", status=2).stderr)

        # A proof counts only as long as the searches have the results that it tried.
        best = results["tasks"][0]["best"]
        for candidate, state in ((best, "not kept"), (best + 1, "searched")):
            applied = {"name": "big", "candidate": candidate, "kept": False, "why_not": "slower"}
            self.write("hot/proof.json", json.dumps({"applied": [applied]}))
            self.assertEqual(column(self.kbench_json("show", "hot"), "state")[0], state)

    def test_no_budget_is_lost_to_a_model_that_fails_or_to_a_kernel_that_does(self):
        words = ("suite", "hot", "--device", "cpu", "--retries", 0, "--budget", 12)
        self.kbench(*words, "--model", "exec:exit 1", status=1)
        self.assertEqual(column(self.suite(), "spent"), [9, 0, 3])

        self.write("hot/searches/small/session.db", "damaged")
        results = self.kbench_json(*words, "--budget", 15, status=1)
        self.assertEqual(column(results, "state"), ["searched", "no task", "failed"])
        self.assertEqual(column(results, "spent"), [15, 0, 0])

    def test_the_folder_approves_nothing_and_takes_no_other_task(self):
        for task in ("big", "small"):
            ini = support.TINY_TASK.replace("[task]", "[task]\nflags = -DX")
            self.write(f"hot/{task}/task.ini", ini)
        table = self.kbench("suite", "hot", "--device", "cpu", status=1).stdout
        self.assertIn("has compiler flags that you have not used", table)
        self.assertIn("not one of them", self.kbench("suite", "hot", "gelu", status=2).stderr)
        write_index(self, kernels=[{"name": "k", "share": 1, "time_us": 1, "task": "task.ini"}])
        self.assertIn("needs a folder of its own", self.kbench("show", "hot", status=2).stderr)


if __name__ == "__main__":
    unittest.main()
