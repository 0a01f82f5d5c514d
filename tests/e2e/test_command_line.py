"""Options, config.ini, help and the listing commands."""

import json
import re
import shlex

from support import TestCase, tiny_kernel


class CommandLineTest(TestCase):
    def assert_refused(self, words, *parts):
        stderr = self.kbench(*words, status=2).stderr
        for part in parts:
            self.assertIn(part, stderr)

    def configure(self, text):
        self.write(self.home / ".config/kbench-tui/config.ini", text)

    def test_mistakes_name_their_cause(self):
        self.assert_refused(["rnu"], "did you mean 'run'")
        self.assert_refused(["run"], "needs TASK")
        self.assert_refused(["run", "gelu", "dot"], "unexpected 'dot'")
        self.assert_refused(["run", "rmsnrom"], "did you mean 'rmsnorm'")
        self.assert_refused(["run", "weather"], "a group", "kbench-tui suite weather")
        self.assert_refused(["suite", "wether"], "did you mean 'weather'")
        self.assert_refused(["tasks", "sofmax"], "did you mean 'softmax'")
        self.assert_refused(["run", "gelu", "--budgte", "1"], "did you mean 'budget'")
        self.assert_refused(["run", "gelu", "--budget"], "--budget needs a value")
        self.assert_refused(["run", "gelu", "--chains=0"], "--chains", "from 1")
        self.assert_refused(["run", "gelu", "--time", "soon"], "--time", "10m")
        self.assert_refused(["run", "gelu", "--device", "cuda:x"], "cuda:0")
        self.assert_refused(["run", "gelu", "--strategy", "chians"], "did you mean 'chains'")
        self.assert_refused(["show", "nowhere"], "nowhere")
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_the_command_line_counts_for_more_than_the_configuration(self):
        self.configure("\ufeff[mine]\r\nDevice =\u00a0cpu\r\nchains = 3 ; few\r\nseed = 5\r\n")
        result = self.kbench_json("run", self.write_task(), "--budget", "0", "--seed", "9")
        self.assertEqual((result["settings"]["chains"], result["settings"]["seed"]), ("3", "9"))

    def test_a_bad_configuration_names_its_line(self):
        self.configure("seed = 1\nchians = 2\n")
        self.assert_refused(["tasks"], "config.ini:2", "did you mean 'chains'")

    def test_an_option_about_one_file_is_refused_in_the_configuration(self):
        self.configure("force = true\n")
        self.assert_refused(["export", "demo"], "config.ini:1", "give --force on the command line")

    def test_a_failure_is_json_too(self):
        for words in (["show", "nowhere"], ["run", "gelu", "--budgte", "1"], ["check", "gelu"]):
            result = self.kbench(*words, "--json", status=2)
            self.assertEqual(f"kbench-tui: {json.loads(result.stdout)['error']}\n", result.stderr)

    def test_a_blocked_run_gives_its_reason(self):
        options = "--device", "cpu", "--model", "exec:exit 3", "--retries", 0
        result = self.kbench_json("run", self.write_task(), *options, status=1)
        self.assertEqual(result["phase"], "blocked")
        self.assertIn("status 3", result["reason"])

    def test_every_command_has_help_with_an_example(self):
        commands = re.findall(r"^  ([a-z]+)\b", self.kbench("--help").stdout, re.MULTILINE)
        self.assertLessEqual({"run", "resume", "check", "show", "tasks", "devices"}, set(commands))
        for command in commands:
            self.assertIn(f"Example: kbench-tui {command}", self.kbench(command, "--help").stdout)

    def test_help_leads_with_the_main_options_and_a_terminal_shows_only_those(self):
        text = self.kbench("run", "--help").stdout
        options = re.findall(r"^  --(?:\[no-\])?([a-z-]+)", text, re.MULTILINE)
        self.assertEqual(options[:5], ["model", "budget", "time", "device", "session"])
        self.assertEqual(len(options), len(set(options)))
        self.assertLessEqual(max(map(len, text.splitlines())), 80)
        terminal = self.terminal("run", "--help")
        self.assertEqual(terminal.wait_for_exit(), 0)
        screen = terminal.wait_for_text("The main options:", "--model", "run --help | less")
        self.assertNotIn("--selector", screen)

    def test_the_manual_is_text_on_a_terminal_and_roff_elsewhere(self):
        self.assertRegex(self.kbench("manual").stdout, r"\A\.TH ")
        self.assertEqual(self.terminal("manual", env={"PAGER": "cat > paged"}).wait_for_exit(), 0)
        text = (self.folder / "paged").read_text()
        self.assertIn("\nSYNOPSIS\n    kbench-tui [COMMAND [OPERAND...] [OPTION...]]\n", text)
        self.assertIn("\n        -o, --output FILE\n            where to write", text)
        self.assertNotRegex(text, r"(?m)\\[-&fe]|^ *\.[A-Z]{1,2}\b")
        self.assertLessEqual(max(map(len, text.splitlines())), 80)

    def test_the_bundled_tasks_are_listed(self):
        names = {task["name"] for task in self.kbench_json("tasks")["tasks"]}
        self.assertLessEqual({"rmsnorm", "softmax", "gelu", "transpose", "dot", "matmul"}, names)

    def test_a_task_is_found_by_each_word_that_the_list_shows(self):
        cases = {"other": "rmsnorm", "relu:bf16": "relu", "stencil": "icon_divergence"}
        for word, name in cases.items():
            self.assertIn(name, [task["name"] for task in self.kbench_json("tasks", word)["tasks"]])

    def test_a_folder_of_the_wrong_kind_leads_to_the_right_command(self):
        self.write("many/suite.json", "{}")
        self.assert_refused(["resume", "many"], "many/searches", "kbench-tui suite many")
        for command in ("export", "replay"):
            self.assert_refused([command, "many"], "many/searches", "kbench-tui show many --json")
        self.write("one/session.db", "")
        self.assert_refused(["simulate", "one"], "kbench-tui export one -o space.trials.csv")

    def test_a_file_of_the_wrong_kind_leads_to_the_right_one(self):
        self.write("my k.py", "")
        self.assert_refused(["check", "my k.py", "sol.py"], "kbench-tui init 'my k.py'")
        self.write("my k.ini", "")
        self.assert_refused(["check", "my k.py", "sol.py"], "beside it: 'my k.ini'")
        self.write_task()
        self.assert_refused(["run", "tiny/reference.cu"], "beside it: tiny/task.ini")
        self.kbench("export", "demo", "-o", "x.csv")
        self.assert_refused(["simulate", "x.csv"], "lists candidates", "-o space.trials.csv")
        self.assert_refused(["simulate", "demo"], "kbench-tui export demo -o space.trials.csv")
        self.assert_refused(["replay", "dmeo"], "(demo, lesson-matmul", "did you mean 'demo'")

    def test_help_mentions_only_options_that_the_command_lists(self):
        for command in ("export", "show", "check", "tasks", "init", "simulate"):
            self.assertNotIn("--headless", self.kbench(command, "--help").stdout)
        self.assertRegex(
            self.kbench("export", "--help").stdout, r"-o, --output FILE +where [^-]*jsonl"
        )

    def test_a_suggested_command_can_be_pasted(self):
        name = "it's $a (2)"
        run = ["run", self.write_task(), "--device", "cpu", "--session", name, "--budget", 1]
        self.write(f"{name} suite/suite.json", "{}")
        for result, wanted in [
            (self.kbench(*run), ["resume", name, "--budget", "N"]),
            (self.kbench(*run, status=2), ["resume", name]),
            (self.kbench("simulate", name, status=2), ["export", name, "-o", "space.trials.csv"]),
            (self.kbench("resume", f"{name} suite", status=2), ["suite", f"{name} suite"]),
            (
                self.kbench("init", self.write(f"{name}.cu", tiny_kernel()).name),
                ["run", f"{name}.ini"],
            ),
        ]:
            suggested = re.findall(r": kbench-tui (.*)", result.stdout + result.stderr)
            self.assertEqual(shlex.split(suggested[-1]), wanted)

    def test_one_of_a_thing_is_singular(self):
        shape = ["--chains", 1, "--samples", 1, "--steps", 1]
        plan = self.kbench("run", self.write_task(), "--device", "cpu", "--dry-run", *shape).stdout
        self.assertIn("1 chain x 1 sample x 1 step = 1 candidate\n", plan)

    def test_the_cpu_device_is_always_usable(self):
        devices = {device["spec"]: device for device in self.kbench_json("devices")["devices"]}
        self.assertTrue(devices["cpu"]["usable"])

    def test_a_missing_gpu_is_an_error_and_no_session(self):
        self.assertIn("cuda:99", self.kbench("run", "gelu", "--device", "cuda:99", status=1).stderr)
        self.assertEqual(list(self.folder.iterdir()), [])
