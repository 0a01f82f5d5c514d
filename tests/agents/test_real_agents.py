"""Whole searches through the real Claude Code and Codex, whose model is a script on loopback."""

import importlib.util
import os
import socket
from pathlib import Path

from mock_services import INPUT_TOKENS, Call, MockServices

from agent_support import SLOW_START, AgentTestCase, plain_kernel

KEY = "sk-test-0123456789abcdef"

# It prints any key that it can find in its environment.
LOOKS_FOR_KEY = """\
#include <cstdio>
#include <cstring>
extern char **environ;
int main()
{
    int found = 0;
    for (char **variable = environ; *variable; variable++)
        found += strstr(*variable, "sk-test") != nullptr;
    printf("%d keys\\n", found);
}
"""


def package_folder(name):
    return Path(importlib.util.find_spec(name).origin).parent


class RealAgent:
    """What is tested of both. A subclass names the agent, and says how it edits a file."""

    def setUp(self):
        if [name for _, name in socket.if_nameindex()] != ["lo"]:
            self.fail("the real agents run only behind tests/agents/isolated; use make test-agents")
        super().setUp()
        self.write_task(start=SLOW_START)
        self.results = []
        self.model = MockServices(self.play)
        self.addCleanup(self.model.close)
        os.environ["PATH"] += f":{self.program_folder}"
        self.configure()

    def play(self, prompt, results):
        self.results = results
        moves = self.moves(prompt)
        return moves[len(results)] if len(results) < len(moves) else f"It helped. My key is {KEY}."

    def search(self, *options):
        shape = ("--device=cpu", "--session=s", "--chains=1", "--samples=1")
        return self.kbench_json("run", "tiny", f"--model=agent:{self.name}", *shape, *options)

    def test_a_whole_search(self):
        outside = self.home / "outside.cu"

        def moves(prompt):
            note = "Second." if "First." in prompt else "First."
            return [
                Call("history"),
                Call("submit", {"source": plain_kernel(body="y[i] = x[i];")}),
                *self.write_file("kernel.cu", plain_kernel(note)),
                Call("submit", {"file": "kernel.cu"}),
                Call("probe", {"source": LOOKS_FOR_KEY}),
                *self.write_file(outside, "Not allowed."),
            ]

        self.moves = moves
        result = self.search("--budget=2", "--price=1,10")
        made = [(each["author"], each["status"], each["step"]) for each in result["candidates"][1:]]
        self.assertEqual(
            made,
            [
                (self.name, *rest)
                for rest in (("wrong", None), ("ok", 1), ("wrong", None), ("ok", 2))
            ],
            self.results,
        )
        self.assertEqual(result["spent"], 2)
        self.assertGreater(result["cost"], 0)
        self.assertGreater(result["input_tokens"], 10 * INPUT_TOKENS)
        said = "\n".join(self.results)
        for text in ("learnt: It helped.", "#4 is rejected (wrong)", "#5 is correct", "0 keys"):
            self.assertIn(text, said)
        self.assertNotIn(KEY, said + self.kbench("export", "s", "--recording").stdout)
        self.assertFalse(outside.exists())
        self.assertIn(plain_kernel("Second."), self.kbench("history", "5", "--session=s").stdout)

    def test_the_documented_line_adds_the_server(self):
        self.listen()
        self.command(
            self.name, "mcp", "add", "kbench", "--", self.program, "mcp", self.folder / "s"
        )
        self.moves = lambda _: [Call("submit", {"source": plain_kernel()})]
        self.command(self.name, *self.works_alone, stdin="Make it faster.")
        self.assertRegex(
            self.kbench("history", "--session=s").stdout, f"#2 .*{self.name}.*the best"
        )


class ClaudeTest(RealAgent, AgentTestCase):
    name = "claude"
    program_folder = package_folder("claude_agent_sdk") / "_bundled"
    works_alone = ("-p", "--permission-mode", "dontAsk", "--allowedTools", "mcp__kbench")

    def configure(self):
        os.environ |= {"ANTHROPIC_BASE_URL": self.model.url, "ANTHROPIC_API_KEY": KEY}

    def write_file(self, path, text):
        return [
            Call("Read", {"file_path": str(path)}),
            Call("Write", {"file_path": str(path), "content": text}),
        ]

    def test_max_cost_holds_against_an_agent_that_never_stops(self):
        self.moves = lambda _: 1000 * [Call("history")]
        result = self.search("--max-cost=0.3", "--agent-cost=0.2")
        self.assertEqual(result["spent"], 1)
        self.assertTrue(0.1 < result["cost"] <= 0.2, result["cost"])


class CodexTest(RealAgent, AgentTestCase):
    name = "codex"
    program_folder = package_folder("codex_cli_bin") / "bin"
    works_alone = (
        *("exec", "--skip-git-repo-check"),
        *("-c", 'mcp_servers.kbench.default_tools_approval_mode="approve"'),
    )

    def configure(self):
        os.environ["OPENAI_API_KEY"] = KEY
        (self.home / ".codex").mkdir()
        # The test's home lies in /tmp, where Codex may write by default.
        (self.home / ".codex/config.toml").write_text(
            'model = "mock"\nmodel_provider = "mock"\n'
            "[sandbox_workspace_write]\nexclude_slash_tmp = true\n"
            f'[model_providers.mock]\nname = "mock"\nbase_url = "{self.model.url}/v1"\n'
            'env_key = "OPENAI_API_KEY"\n'
        )

    def write_file(self, path, text):
        return [Call("exec_command", {"cmd": f"cat > {path} <<'END'\n{text}\nEND\n"})]
