"""Moving a running search to another device and back, from the keyboard."""

import shutil

import remote_support
from screen_support import CORRECT, ScreenCase

TIMED = """SELECT DISTINCT trial.candidate FROM verdict JOIN trial ON trial.id = verdict.trial
           WHERE verdict.device = {} AND status = 'ok' ORDER BY 1"""


class Switch(ScreenCase):
    def setUp(self):
        super().setUp()
        remote_support.use_fake_ssh(self)

    def test_a_running_search_goes_to_another_device_and_back(self):
        self.hold_model()
        self.open(steps=1, until="asking", size=(120, 30))
        self.enter(":device ssh://nowhere/cpu", "staying on cpu", "Could not resolve")
        self.enter(":device ssh://other/cpu", "tiny on Other CPU")
        self.release_model()
        self.screen.wait_for_text("FINISHED")
        self.assertEqual(self.rows(TIMED.format(1)), [(1,)])
        self.assertEqual(self.rows(TIMED.format(2)), [(1,), (CORRECT,)])

        self.press("d", "ssh://other/cpu", "in use", "other…")
        self.press("End Up Up", "▸cpu ")
        self.press("Enter", "tiny on cpu (")
        self.enter(f"#{CORRECT}")
        self.press("r")
        self.wait_for_rows(TIMED.format(1), [(1,), (CORRECT,)])
        self.press("=", "Compare", "loses least", "Other CPU", "fastest")
        self.quit()
        specs = self.rows("SELECT spec FROM device")
        self.assertEqual(specs, [("cpu",), ("ssh://other/cpu",), ("cpu",)])

        compared = self.kbench_json("show", "s", "--compare")
        whole = [row for row in compared["candidates"] if row["worst_loss"] is not None]
        self.assertIn(1, [row["id"] for row in whole])
        worst = [max(result["loss"] for result in row["results"]) for row in whole]
        self.assertEqual((compared["least_loss"], worst[0]), (whole[0]["id"], min(worst)))

        # To anyone else, the session's host is not even offered.
        shutil.rmtree(self.home / ".local/state")
        self.screen = self.terminal("resume", "s", "--model=none")
        self.screen.wait_for_text("FINISHED")
        self.assertNotIn("ssh://other", self.press("d", "in use", "other…"))
        self.quit()
