"""What `optimize` says and refuses before it runs anything."""

import json
import unittest
from pathlib import Path

import support
from program_support import write_capture

COMMAND = ("--", "./train", "--key", "secret")


class OptimizeTest(support.TestCase):
    def refusal(self, *words):
        return self.kbench("optimize", *words, status=2).stderr

    def test_it_says_beforehand_how_often_the_program_runs(self):
        words = ("optimize", "--dry-run", "--build", "make", "--top", 1, "--run-limit", "1m")
        said = self.kbench(*words, "--", "touch", "ran").stdout
        self.assertRegex(said, r"up to 3 times.* 1 kernel, the program runs \d+ times.*after 60 s")
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_a_mistake_is_reported_before_the_program_runs_and_leaves_nothing(self):
        self.assertIn("command after --", self.refusal())
        self.assertIn("command after --", self.refusal("touch", "ran"))
        self.assertIn("put its command after --", self.refusal("./train"))
        self.assertIn("nonsense", self.refusal("--model", "nonsense:x", "--", "touch", "ran"))
        self.assertIn("./missing", self.refusal("new", "--device", "cpu", "--", "./missing"))
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_a_folder_is_for_one_command(self):
        write_capture(self)
        self.assertIn("was captured from the command ./train", self.refusal("hot", "--", "./other"))
        self.assertIn("--top cannot change", self.refusal("hot", "--top", 9, *COMMAND))
        self.write("notes/todo.txt", "")
        self.assertIn("a folder of its own", self.refusal("notes", *COMMAND))

    def test_the_commands_of_someone_elses_folder_need_approval(self):
        write_capture(self)
        self.assertIn("command that you have not captured", self.refusal("hot"))
        recipe = json.loads(Path("hot/capture.json").read_text())
        for option in ("build", "verify"):
            self.write("hot/optimize.json", json.dumps(recipe | {"options": {option: "touch ran"}}))
            self.assertIn(
                f"--{option} 'touch ran', which you have not", self.refusal("hot", *COMMAND)
            )
            self.kbench("optimize", "hot", "--dry-run", f"--{option}", "make", *COMMAND)


if __name__ == "__main__":
    unittest.main()
