"""Triage by hand: several files, --watch, `tasks NAME`, and the editor's line."""

import json
import signal
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

import support
from screen_support import ScreenCase

SLOW = "for (volatile int j = 0; j < 300; j = j + 1) y[i] = 2 * x[i];"
WRONG = "y[i] = 3 * x[i];"


class Check(support.TestCase):
    def test_several_files_are_ranked_and_a_wrong_one_fails_the_command(self) -> None:
        bodies = {"slow.cu": SLOW, "wrong.cu": WRONG, "fast.cu": "y[i] = 2 * x[i];"}
        for name, body in bodies.items():
            self.write(name, support.tiny_kernel(body))
        words = ("check", self.write_task(), *bodies, "--device=cpu")
        ranking = self.kbench(*words, status=1).stdout.partition("the fastest first:")[2]
        self.assertRegex(ranking, r"fast.cu .*\n +slow.cu .*x as long\n +wrong.cu +wrong")
        result = self.kbench_json(*words, status=1)
        self.assertEqual(result["fastest"], "fast.cu")
        self.assertEqual([file["status"] for file in result["files"]], ["ok", "wrong", "ok"])

    def test_watching_judges_each_save_against_the_last_correct_one(self) -> None:
        self.write("k.cu", support.tiny_kernel(SLOW))
        words = ("check", self.write_task(), "k.cu", "--device=cpu")
        watcher = self.start(*words, "--watch", "--json")
        assert watcher.stdout
        verdicts = (json.loads(line) for line in watcher.stdout)
        self.assertIsNone(next(verdicts)["speedup_over_last"])

        self.write("k.cu", support.tiny_kernel(WRONG))
        self.assertEqual(next(verdicts)["status"], "wrong")
        self.write("draft", support.tiny_kernel()).rename("k.cu")
        self.assertGreater(next(verdicts)["speedup_over_last"], 1)

        self.write("two.h", "#define TWO 2\n")
        self.write("k.cu", '#include "two.h"\n' + support.tiny_kernel("y[i] = TWO * x[i];"))
        self.assertEqual(next(verdicts)["status"], "ok")
        self.write("two.h", "#define TWO 3\n")
        self.assertEqual(next(verdicts)["status"], "wrong")
        watcher.send_signal(signal.SIGINT)
        self.assertEqual(watcher.wait(support.PATIENCE), 0)


class Tasks(support.TestCase):
    def test_a_task_is_shown_with_its_arguments_sizes_and_start(self) -> None:
        text = self.kbench("tasks", "transpose:bf16").stdout
        for part in ("A = in bf16[M,N]", "check  M=3 N=17", "hidden sizes", "__global__"):
            self.assertIn(part, text)
        self.assertNotIn("N=4099", text)
        (own,) = self.kbench_json("tasks", self.write_task())["tasks"]
        self.assertEqual(own["start"], support.tiny_kernel())
        self.assertIn({"kind": "hidden", "size": None}, own["sizes"])


class Editor(ScreenCase):
    def test_the_editor_opens_at_the_line_of_the_error(self) -> None:
        editor = self.write("vim", '#!/bin/sh\necho "$1" > place\n', executable=True)
        self.write("mine.cu", support.tiny_kernel("y[i] = missing;"))
        self.open(env={"EDITOR": f"{editor}"})
        self.enter("imine.cu", "#2 failed (compile)")
        self.press("e", "unchanged")
        self.assertEqual(Path("place").read_text(), "+8\n")
        self.quit()
