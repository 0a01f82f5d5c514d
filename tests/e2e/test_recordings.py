"""A session as one text file."""

import json
import os
import shutil
import subprocess
import unittest
from pathlib import Path

import screen_support
import support


class RecordingTest(screen_support.ScreenCase):
    def record(self, steps):
        self.kbench(*self.run_words(steps), "--tune-trials", 0, "--cheap-model", "exec:./model")
        self.kbench("export", "s", "-o", "r.jsonl")
        return Path("r.jsonl").read_text()

    def test_it_holds_the_session_and_nothing_of_the_machine(self):
        text = self.record(steps=3)
        self.assertNotIn("./model", text)
        original = self.kbench_json("show", "s")
        kernel = self.kbench("export", "s").stdout
        shutil.rmtree("s")

        copy = self.kbench_json("show", "r.jsonl")
        for candidate in original["candidates"]:
            candidate["commit"] = None
        for field in ("candidates", "best", "device", "replies", "task"):
            self.assertEqual(copy[field], original[field])
        self.assertEqual(self.kbench("export", "r.jsonl").stdout, kernel)
        self.assertEqual(self.kbench("export", "r.jsonl", "--recording").stdout, text)

        self.assertIn("--from", self.kbench("resume", "r.jsonl", status=2).stderr)
        words = ("--from", 1, "--session", "t", "--model", "none", "--device", "cpu", "--budget", 0)
        self.assertEqual(self.kbench_json("resume", "r.jsonl", *words)["task"], "tiny")

        self.screen = self.terminal("replay", "r.jsonl")
        self.screen.wait_for_text("REPLAY", "tiny recorded on cpu")
        self.quit()

    def test_a_data_file_survives(self):
        header = b"{'descr': '|u1', 'fortran_order': False, 'shape': (3,)}\n"
        array = b"\x93NUMPY\1\0" + bytes([len(header), 0]) + header + b"\0\xff\n"
        Path("tiny/x.npy").write_bytes(array)
        self.write("tiny/task.ini", support.TINY_TASK + "hidden = N=3 x=file(x.npy)\n")
        self.assertIn(array.hex(), self.record(steps=0))
        self.assertEqual(self.kbench_json("show", "r.jsonl")["best"], 1)

    def test_as_saved_by_an_editor_or_damaged(self):
        text = self.record(steps=0)
        edited = "\n" + text.replace("\n", "\r\n\r\n").rstrip()
        for encoding in ("utf-8-sig", "utf-16"):
            Path("r.jsonl").write_bytes(edited.encode(encoding))
            self.assertEqual(self.kbench_json("show", "r.jsonl")["best"], 1)

        lines = text.splitlines(keepends=True)
        for damaged, reason in [
            (text[:-9], f"r.jsonl:{len(lines)}: this line is cut short"),
            (text.replace("Double each", "Halve each"), "r.jsonl:2: this text is not"),
            (lines[0] + "".join(lines[2:]), "r.jsonl:2: no earlier line has the content"),
            (text + json.dumps({"event": "best", "at": 1, "device": 9}), "damaged"),
            (text + json.dumps({"event": "party"}), "unknown event 'party'"),
            (text.replace('"format":1', '"format":2', 1), "newer version"),
            ("\0", "is not a session"),
        ]:
            self.write("r.jsonl", damaged)
            self.assertIn(reason, self.kbench("show", "r.jsonl", status=2).stderr)

    def test_it_is_never_held_in_memory(self):
        self.write("kernel", f"```cuda\n{support.tiny_kernel()}```\n")
        reply = "head -c 1500000 /dev/urandom | base64; cat kernel"
        model = ("--model", f"exec:{reply}", "--chains", 1, "--samples", 4, "--budget", 40)
        self.kbench("run", "tiny", "--device", "cpu", "--session", "s", *model)
        most = self.peak_bytes("show", "s") + 40e6
        self.assertLess(self.peak_bytes("export", "s", "-o", "r.jsonl"), most)
        self.assertGreater(Path("r.jsonl").stat().st_size, 80e6)
        self.assertLess(self.peak_bytes("show", "r.jsonl"), most)

    def peak_bytes(self, *words):
        # A sanitizer would otherwise keep freed memory aside.
        options = os.environ["ASAN_OPTIONS"] + ":quarantine_size_mb=0"
        environment = os.environ | {"ASAN_OPTIONS": options}
        process = self.start(*words, stdout=subprocess.DEVNULL, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        self.assertEqual(status, 0, process.stderr.read())
        return usage.ru_maxrss * 1024

    def test_it_may_come_through_a_pipe(self):
        shown = self.kbench_json("show", "/dev/stdin", stdin=self.record(steps=0))
        self.assertEqual(shown["best"], 1)

    def test_what_is_bundled_was_recorded_on_a_gpu(self):
        bundled = sorted(support.ROOT.glob("recordings/*.jsonl"))
        lessons = ["lesson-matmul", "lesson-reduction", "lesson-transpose"]
        self.assertEqual([path.stem for path in bundled], ["demo", *lessons, "trimul"])
        for path in bundled:
            session = self.kbench_json("show", path.stem)
            self.assertNotEqual(session["device_facts"]["kind"], "cpu")
            self.assertGreater(session["speedup"], 1)

    def test_the_demo_climbs_from_naive_to_near_the_limit_without_long_waits(self):
        screen = self.terminal("replay", "demo", size=(120, 40))
        screen.wait_for_text("recorded on NVIDIA H200")
        screen.send_keys("Space")
        for percent, expected in [(20, "33% of the"), (30, "#2 "), (100, "96% of the")]:
            screen.send_keys("S")
            screen.type(str(percent))
            screen.send_keys("Enter")
            screen.wait_for_text(expected)

    def test_a_replay_does_not_offer_to_profile(self):
        screen = self.terminal("replay", "demo", size=(120, 40))
        screen.wait_for_text("#1 start")
        screen.send_keys("Space", "Enter", "Left")
        screen.wait_for_text("It was not profiled on this device.")

    def test_a_replay_names_the_gpu_and_each_python_kernels_idea(self):
        screen = self.terminal("replay", "trimul", size=(120, 40))
        screen.wait_for_text("trimul recorded on NVIDIA H200 with a model")
        screen.send_keys("S")
        screen.type("100")
        screen.send_keys("Enter")
        screen.wait_for_text("#7 [5] Ping-pong warpgroups")


if __name__ == "__main__":
    unittest.main()
