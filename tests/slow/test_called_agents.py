"""--model agent:COMMAND, with shell scripts as the agents."""

import json
import signal
import time
from pathlib import Path

from agent_support import SLOW_START, AgentTestCase, plain_kernel
from support import PATIENCE, tiny_kernel, wait_for

# Each agent leaves copies of what it was given, and its answers, in the test's folder.
PREAMBLE = """\
#!/bin/sh
out={folder}/$KBENCH_SAMPLE
cat > "$out.prompt"
cp kernel.cu "$out.parent"
pwd > "$out.folder"
submit() {{ kbench-tui submit "{folder}/$1" "$2" >> "$out.answers" 2>&1; }}
"""

# It starts a process that leaves its group and its parent, and then waits.
LINGERS = """\
submit right.cu --quick
(setsid sh -c 'echo $$ > "$0.stray"; exec sleep 600' "$out" &)
while [ ! -s "$out.stray" ]; do sleep 0.02; done
echo $$ > "$out.pid"
[ -e {folder}/hurry ] || sleep 600
"""


def is_alive(path):
    return Path("/proc", path.read_text().strip()).exists()


class CalledAgentsTest(AgentTestCase):
    def setUp(self):
        super().setUp()
        self.write_task(start=SLOW_START)
        self.write("right.cu", plain_kernel("Store once."))
        self.write("wrong.cu", plain_kernel(body="y[i] = x[i];"))
        self.write("slow.cu", "// Still slow.\n" + SLOW_START)

    def words(self, script, *options):
        self.write("helper", (PREAMBLE + script).format(folder=self.folder), executable=True)
        place = ("--device=cpu", "--session=s", "--chains=1", "--samples=1")
        return ("run", "tiny", "--model=agent:./helper", *place, *options)

    def left(self, kind):
        return [path.read_text() for path in sorted(self.folder.glob(f"tiny-*.{kind}"))]

    def test_the_budget_counts_agents_and_the_best_of_each_joins_the_chain(self):
        script = "".join(
            f"submit {name}.cu --quick\n" for name in ("slow", "right", "wrong", "right")
        )
        script += "echo Storing once helped.\necho '{{\"total_cost_usd\": 0.25}}'\nfalse\n"
        options = ("--samples=2", "--parallel=1", "--budget=3", "--agent-submissions=3")
        result = self.kbench_json(*self.words(script, *options))
        self.assertEqual((result["spent"], result["cost"]), (3, 0.75))
        candidates = result["candidates"]
        self.assertEqual([each["author"] for each in candidates], [None, *9 * ["helper"]])
        self.assertEqual([each["id"] for each in candidates if each["step"]], [3, 6, 9])
        self.assertEqual([each["parent"] for each in candidates[1:5]], [1, 2, 3, 1])
        for answers in self.left("answers"):
            self.assertIn("used all your submissions", answers)

        prompts = self.left("prompt")
        self.assertEqual(len({prompt.split("# Your direction")[1] for prompt in prompts}), 3)
        self.assertEqual([prompt.count("\n## Kernel ") for prompt in prompts], [1, 1, 1])
        self.assertIn("Storing once helped.", prompts[2])
        self.assertEqual(self.left("parent"), [SLOW_START, SLOW_START, plain_kernel("Store once.")])
        self.assertEqual(len(set(self.left("folder"))), 3)
        self.assertEqual(list(self.tmp.iterdir()), [])

    def test_an_agent_may_just_edit_its_file_and_an_unknown_cost_counts_as_the_most(self):
        script = "cp {folder}/right.cu kernel.cu\n"
        result = self.kbench(*self.words(script, "--max-cost=1", "--agent-cost=0.6"))
        self.assertIn("--max-cost leaves $0.4000", result.stderr)
        self.assertRegex(result.stderr, "#2 +helper")
        self.assertEqual(len(self.left("prompt")), 1)

    def test_a_key_that_an_agent_writes_down_is_kept_nowhere(self):
        script = "echo // $CODEX_API_KEY | tee -a kernel.cu; kbench-tui submit kernel.cu --quick\n"
        self.kbench(*self.words(script, "--budget=1"), env={"CODEX_API_KEY": "sk-0123456789abcdef"})
        recording = self.kbench("export", "s", "--recording").stdout
        self.assertIn("// *****", recording)
        self.assertNotIn("sk-0123", recording)

    def test_an_agent_that_cannot_work_blocks_the_search_and_spends_nothing(self):
        result = self.kbench(*self.words("echo Please log in. >&2; exit 3\n"), status=1)
        self.assertIn("the agent helper failed: exit status 3: Please log in.", result.stderr)
        self.assertEqual(self.kbench_json("show", "s")["spent"], 0)
        mixed = self.kbench("run", "tiny", "--model=agent:a", "--model=exec:b", status=2)
        self.assertIn("every --model is an agent", mixed.stderr)

    def assert_all_ends(self):
        for kind in ("pid", "stray"):
            (path,) = self.folder.glob(f"*.{kind}")
            wait_for(lambda path=path: not is_alive(path), f"the {kind} to end")
            path.unlink()
        wait_for(lambda: not Path(self.left("folder")[0].strip()).exists(), "the folder to go")

    def test_nothing_outlives_a_search_and_what_was_submitted_outlives_a_kill(self):
        search = self.start(*self.words(LINGERS, "--budget=1"))
        wait_for(lambda: any(self.left("pid")), "the agent")
        search.kill()
        self.assert_all_ends()
        self.assertEqual(self.kbench_json("show", "s")["candidates"][1]["status"], "ok")

        # The command is relative, and has to be found from any folder.
        search = self.start("resume", self.folder / "s", cwd=self.home)
        wait_for(lambda: any(self.left("pid")), "the next agent")
        search.send_signal(signal.SIGINT)
        search.wait()
        self.assert_all_ends()

        self.write("hurry", "")
        result = self.kbench_json("resume", "s")
        self.assert_all_ends()
        self.assertEqual((result["spent"], len(result["candidates"])), (1, 4))

    def test_a_search_that_is_taken_over_first_lets_its_agent_finish(self):
        self.write("tunable.cu", tiny_kernel())
        script = "while [ ! -e {folder}/go ]; do sleep 0.02; done; submit tunable.cu --json\n"
        first = self.start(*self.words(script, "--budget=1", "--tune-trials=1"))
        wait_for(lambda: self.left("folder"), "the agent")
        second = self.start("resume", "s", "--json")
        self.assertIn("in use", second.stderr.readline())
        time.sleep(1)  # The holder looks for the request twice a second.
        self.write("go", "")
        first.wait(PATIENCE)
        self.assertIn("the fastest of 2 configurations", self.left("answers")[0])
        result = json.loads(second.communicate()[0])
        self.assertEqual((result["spent"], len(result["candidates"])), (1, 2))

    def test_an_agent_is_ended_at_its_time_limit(self):
        script = 'echo $$ > "$out.pid"; cp "$out.pid" "$out.stray"; trap "" TERM; sleep 600\n'
        result = self.kbench(*self.words(script, "--budget=1", "--model-timeout=0.5"))
        self.assertIn("stopped at --model-timeout", result.stderr)
        self.assertIn("submitted no kernel", result.stderr)
        self.assert_all_ends()

    def test_a_suite_gives_each_task_its_own_agents(self):
        self.write_task("tiny-too", start=SLOW_START)
        self.words("submit right.cu --quick\n")
        options = ("--device=cpu", "--budget=1", "--chains=1", "--session=all")
        self.kbench("suite", "./tiny", "./tiny-too", "--model=agent:./helper", *options)
        self.assertEqual([text[:13] for text in self.left("answers")], 2 * ["#2 is correct"])

    def test_the_screen_shows_an_agent_at_work_and_takes_a_question_to_it(self):
        script = (
            "echo Reading the kernel; while [ ! -e {folder}/go ]; do sleep 0.02; done\n"
            "submit right.cu --quick\n"
        )
        screen = self.terminal(*self.words(script, "--budget=2"), size=(160, 40))
        screen.wait_for_text("working", "Reading the kernel")
        screen.type("!Why 200 stores?\n")
        screen.wait_for_text("Chain 1 follows this")
        self.write("go", "")
        screen.wait_for_text("FINISHED", "helper Store once.")
        self.assertIn("The user, who is watching, says: Why 200 stores?", self.left("answers")[0])
        self.assertNotIn("Why 200", self.left("answers")[1])
        direction = self.left("prompt")[1].split("# Your direction")[1:]
        self.assertEqual([("Why 200 stores?" in part) for part in direction], [True])
