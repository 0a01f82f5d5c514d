"""Steering from the keyboard: what the screen says, and what the session keeps."""

from pathlib import Path

import support
from screen_support import CORRECT, ScreenCase

# Waits to be let go, then changes the file as `change` says.
EDITOR = """\
#!/bin/sh
echo "editing $1"
while [ -e hold-editor ]; do sleep 0.05; done
sed -i -f change "$1"
"""


class Steering(ScreenCase):
    def test_an_edit_is_kept_until_it_is_right_and_the_search_goes_on_meanwhile(self):
        self.write("editor", EDITOR, executable=True)
        self.write("change", "s/2 \\* x/5 * x/")
        editor_gate = self.write("hold-editor", "")
        self.hold_model()
        self.open(steps=1, until="asking", env={"VISUAL": "./editor", "EDITOR": "false"})
        self.press("e", "editing", "kernel-1.cu")
        self.release_model()
        self.wait_for_rows("SELECT winner FROM outcome", [(CORRECT,)])
        editor_gate.unlink()
        self.screen.wait_for_text("#3 failed (wrong)", "press e", "Diff #3")
        self.screen.wait_for_text("wrong in 5 of 5 elements")
        self.assertNotIn("in N of", self.screen.capture())

        self.write("change", "s/5 \\* x\\[i\\]/x[i] \\/ 0.5f/")
        self.press("e", "#4 is correct")
        mine = [self.candidates()[number] for number in (3, 4)]
        facts = [(row["origin"], row["parent"], row["status"]) for row in mine]
        self.assertEqual(facts, [("user", 1, "wrong"), ("user", 1, "ok")])
        self.wait_for_rows("SELECT candidate FROM member WHERE candidate > 2", [(4,)])
        self.assertIn("x[i] / 0.5f", self.saved_text("SELECT source FROM candidate WHERE id = 4"))
        self.quit()

    def test_a_pin_a_hint_and_a_pause_survive_resume_and_reach_the_next_prompt(self):
        self.open()
        self.write("mine.cu", support.tiny_kernel(note="Pinned by hand."))
        self.enter("imine.cu", "#2 is correct")
        self.press("p", "◆")
        self.enter("HTry 'float4' loads; 100%s safe", "will carry this hint")
        self.press("Space", "PAUSED")
        self.enter("+3", "0/3")
        self.quit()

        self.screen = self.terminal("resume", "s")
        self.screen.wait_for_text("◆", "/3")
        self.assertTrue(self.candidates()[2]["pinned"])
        self.screen.wait_for_text("PAUSED")
        self.press("s", "1/3", "PAUSED")
        self.wait_for_rows("SELECT count(*) FROM outcome", [(1,)])
        (prompt,) = Path().glob("prompt-*")
        self.assertIn("Try 'float4' loads; 100%s safe", prompt.read_text())
        self.assertIn("Pinned by hand.", prompt.read_text())
        self.quit()
