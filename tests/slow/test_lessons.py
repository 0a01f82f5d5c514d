"""The built-in lessons, as a student with no GPU meets them."""

import json
import re
import sys
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

import support
from screen_support import ScreenCase

LESSONS = ("transpose", "reduction", "matmul")


def events_of(lesson: str) -> list[Any]:
    lines = (support.ROOT / f"recordings/lesson-{lesson}.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]


class Lessons(ScreenCase):
    def test_each_is_a_ladder_of_measured_steps_with_one_that_is_caught(self) -> None:
        for lesson in LESSONS:
            with self.subTest(lesson):
                steps = self.kbench_json("show", f"lesson-{lesson}")["candidates"]
                times = [step["time_us"] for step in steps if step["status"] == "ok"]
                self.assertEqual(times, sorted(times, reverse=True))
                self.assertEqual(len(times), len(steps) - 1)

                texts = [event["content"] for event in events_of(lesson) if "content" in event]
                profiles = [json.loads(text)["profile"] for text in texts if '"profile":' in text]
                self.assertEqual([each["estimated"] for each in profiles], [False] * len(times))
                for step in steps:
                    source = support.ROOT / "lessons" / lesson / f"{step['id']}.cu"
                    self.assertIn(source.read_text().strip(), map(str.strip, texts))

    def test_the_step_that_was_caught_is_judged_again_in_a_fork(self) -> None:
        words = ("--from=6", "--model=none", "--budget=0", "--device=cpu", "--session=s")
        steps = self.kbench_json("resume", "lesson-reduction", *words)["candidates"]
        self.assertEqual([step["status"] for step in steps[4:]], ["ok", "wrong"])

    def test_a_student_forks_a_step_and_mends_its_finding(self) -> None:
        script = '#!/bin/sh\necho "$1" > place\nsed -i "s/\\[32]\\[32]/[32][33]/" "$2"\n'
        editor = self.write("vim", script, executable=True)
        self.write(self.home / ".config/kbench-tui/config.ini", "device = sim\n")
        self.screen = self.terminal(env={"EDITOR": f"{editor}"})
        self.screen.wait_for_text("lesson-reduction")
        self.press("Tab Tab Tab End", "replay lesson-transpose")
        self.press("Enter", "LESSON", "too few blocks", "Measured by Nsight Compute")
        self.press("n n", "Step 3 of", "Why: A warp wrote", "line 14: bank conflicts")

        self.press("f", "on sim", "FINISHED", "line 14: bank conflicts", "by a simulation")
        screen = self.press("e", "#4 is correct")
        self.assertEqual(Path("place").read_text(), "+14\n")
        self.assertGreater(float(re.findall(r"([\d.]+)× that of #3", screen)[0]), 1.2)
        self.screen.send_keys("V")
        self.wait_for_match(r"bank conflicts \d+% -> none")
        self.quit()
