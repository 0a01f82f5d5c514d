"""The rest of the screen's actions, each checked on the screen and in the saved session."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

from screen_support import CORRECT, UNCOMPILABLE, ScreenCase


class Actions(ScreenCase):
    def test_a_ban_covers_descendants_and_can_be_lifted(self):
        self.open(steps=1)
        self.enter(f"#{CORRECT}", f"Diff #{CORRECT}")
        self.enter("itiny/reference.cu", "#3 is correct")
        self.press("u x", "⊘ #2", "⊘ #3", "★ #1")
        self.press("x", "is lifted")
        self.wait_until_gone("⊘")
        self.wait_for_rows(
            "SELECT candidate, mark, is_set FROM mark", [(2, "ban", 1), (2, "ban", 0)]
        )
        self.press("u x", "the start cannot be banned")
        self.press("9", "warning", "the start cannot be banned")
        self.quit()

    def test_restart_asks_first_and_takes_the_best_or_the_selection(self):
        self.open(steps=1)
        best = self.kbench_json("show", "s")["best"]
        other = 1 + CORRECT - best
        self.enter(f"#{other}", f"Diff #{other}")
        self.press("R", f"y from the best, #{best}", f"s from the selection, #{other}")
        self.press("n R s", f"starts again from #{other}")
        self.press("R y", f"starts again from #{best}")
        resets = "SELECT candidate FROM member WHERE change = 'reset'"
        self.wait_for_rows(resets, [(other,), (best,)])
        self.quit()

    def test_one_chain_is_paused_or_stopped_while_the_others_go_on(self):
        self.open(chains=3)
        self.press("1 j c", "Chain 2 is paused")
        self.press("j C", "Chain 3 is stopped")
        self.enter(":extend 3", "PAUSED", "1/3")
        self.assertEqual(self.rows("SELECT chain FROM step"), [(1,)])
        self.press("k c", "FINISHED", "2/3", "stopped")
        modes = [(2, "paused"), (3, "stopped"), (2, "running")]
        self.assertEqual(self.rows("SELECT chain, mode FROM mode"), modes)
        self.assertEqual(self.rows("SELECT chain FROM step"), [(1,), (2,)])
        self.quit()

    def test_the_selection_is_retimed_profiled_and_tuned(self):
        self.open()
        (before,) = self.rows("SELECT count(*) FROM verdict")[0]
        self.press("r", "#1 is correct")
        self.assertGreater(self.rows("SELECT count(*) FROM verdict")[0][0], before)
        self.press("Enter Left", "Press P to profile")
        self.press("P", "#1 is profiled")
        self.wait_until_gone("Press P to profile")
        notes = self.rows("SELECT candidate, topic FROM note")
        self.assertEqual(notes, [(1, "inspecting"), (1, "inspection")])
        self.press("Right t", "Configurations tried", "BLOCK=32", "BLOCK=128", "BLOCK=256")
        self.assertEqual(self.rows("SELECT count(*) FROM trial WHERE candidate = 2"), [(4,)])
        self.quit()

    def test_export_writes_the_selection_and_asks_before_it_replaces_a_file(self):
        self.open(steps=1)
        target = self.write("tiny-2.cu", "precious")
        self.enter(f"#{CORRECT}", f"Diff #{CORRECT}")
        self.press("w Enter", "Replace tiny-2.cu?")
        self.press("n", "Lineage", "q quit")
        self.assertEqual(target.read_text(), "precious")
        self.press("w Enter y", "Wrote #2 to tiny-2.cu")
        self.assertIn("y[i] = x[i] * 2;", target.read_text())
        self.quit()

    def test_the_picker_moves_to_a_device_and_stays_if_that_fails(self):
        self.open(env={"TERM": "xterm-256color"})
        self.press("d", "in use", "other…")
        self.press("G Enter", "Device:")
        self.enter("nonsense", "staying on cpu")
        self.assertEqual(self.rows("SELECT spec FROM device"), [("cpu",)])
        self.press("d", "in use")
        self.click("in use")
        self.press("Enter", "Lineage")
        self.wait_for_rows("SELECT count(*) FROM log WHERE message = 'staying on cpu'", [(1,)])
        self.quit()

    def test_pasted_text_fills_a_field_and_is_never_taken_for_keys(self):
        self.open()
        self.screen.tmux("set-buffer", "Quit\nDetach")
        self.screen.tmux("paste-buffer", "-p")
        self.screen.wait_for_text("Pasted text goes only into a field")
        self.press("H", "Enter ok")
        self.screen.tmux("paste-buffer", "-p")
        self.screen.wait_for_text("Quit Detach", "Enter ok")
        self.press("Enter", "will carry this hint")
        self.quit()

    def test_mistakes_get_a_message_and_change_nothing(self):
        self.open(env={"EDITOR": "true"})
        self.enter(":restrat", "unknown action 'restrat'; did you mean 'restart'?")
        self.enter("+many", "'many' is not a number")
        self.enter("#99", "There is no candidate '99'")
        self.enter("inowhere.cu", "nowhere.cu", "No such file")
        self.enter(":theme plaid", "unknown theme 'plaid'")
        self.press("]", "only in a replay")
        self.press("e", "The file is unchanged")
        self.screen.type("\033[1;9D\033[1;9C")
        self.press(": h i n Tab", ":hint")
        self.press("Escape", "q quit")
        self.quit()
        self.assertEqual(list(self.candidates()), [1])
        self.assertEqual(self.rows("SELECT total FROM budget"), [(0,)])
        self.assertEqual(self.rows("SELECT * FROM mode"), [])

    def test_an_edit_is_left_on_disk_when_the_editor_fails(self):
        self.write("editor", '#!/bin/sh\necho "// mine" >> "$1"\nexit 1\n', executable=True)
        self.open(env={"EDITOR": "./editor"})
        self.press("e", "The editor ended with exit status 1")
        self.quit()
        (kept,) = self.tmp.glob("*/kernel-1.cu")
        self.assertIn("// mine", kept.read_text())
        self.assertEqual(list(self.candidates()), [1])

    def test_the_mouse_selects_scrolls_and_presses_keys(self):
        self.open(steps=2, size=(120, 40), env={"TERM": "xterm-256color"})
        self.click(f"─× #{UNCOMPILABLE}")
        self.screen.wait_for_text(f"Diff #{UNCOMPILABLE}")
        self.click("Enter open")
        self.click("Reply")
        self.screen.wait_for_text("My idea number 2.")
        self.press("?", "Steer the search")
        self.click("Steer the search", button=65)
        self.wait_until_gone("Steer the search")
        self.quit()

    def test_keys_can_be_rebound(self):
        self.write(self.home / ".config/kbench-tui/keys.ini", "pin = F5\n")
        self.open(until="F5 pin")
        self.screen.wait_for_text("FINISHED")
        self.press("p", "That key does nothing")
        self.press("F5", "F5 unpin")
        self.assertEqual(self.rows("SELECT candidate, mark FROM mark"), [(1, "pin")])
        self.quit()


class Teaching(ScreenCase):
    def test_replay_steps_seeks_and_runs_nothing(self):
        self.kbench(*self.run_words(steps=3))
        saved = Path("s/session.db").read_bytes()
        self.screen = self.terminal("replay", "s", env={"PATH": "/nowhere"})
        self.screen.wait_for_text("REPLAY")
        self.enter("S100%", "REPLAY ENDED", "3/3")
        self.enter(f"S#{UNCOMPILABLE}", "REPLAY PAUSED", "2/3", "× compile")
        self.press("p", "cannot be steered")
        self.enter("S0", "0/3")
        self.press(". ,", "0/3")
        self.press("> > > > > > > > > > >", "ENDED")
        self.press("<", "PAUSED")
        self.press("] ] ] [ Space", "ENDED", "3/3")
        self.quit()
        self.assertEqual(Path("s/session.db").read_bytes(), saved)

    def test_the_start_screen_finds_a_task_by_name_or_group(self):
        self.screen = self.terminal()
        self.screen.wait_for_text("$ kbench-tui run rmsnorm", "/ find")
        self.press("/ r e l u Enter", "match 'relu'", "run relu --device")
        self.press("1 Escape", "run rmsnorm --device")
        self.press("/ w e a t h e r Down Enter", "3 of", "run icon_fusion --device")
        self.press("/ z z", "0 of", "other…")

    def test_leaving_an_unfinished_search_says_how_to_go_on(self):
        self.hold_model()
        self.open_in_shell(steps=1, until="RUNNING")
        self.press("Q", "go on with: kbench-tui resume s")

    def test_the_start_screen_begins_a_search_and_offers_it_the_next_time(self):
        self.write(self.home / ".config/kbench-tui/config.ini", "")
        self.screen = self.terminal()
        self.screen.wait_for_text("rmsnorm", "$ kbench-tui run")
        self.press("G Enter", "Task:")
        self.enter("tiny", "run tiny --device auto --model none")
        self.click("cpu ")
        self.press("Enter Enter", "tiny on", "FINISHED")
        self.quit()

        self.screen = self.terminal()
        self.screen.wait_for_text("resume a session")
        self.press("BTab", "$ kbench-tui resume")
        self.press("r", "REPLAY", "tiny recorded on")
        self.quit()
