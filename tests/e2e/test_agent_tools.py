"""The tools for coding agents, as subcommands and over MCP, on the cpu device."""

import json
import os
import stat

from agent_support import SLOW_START, AgentTestCase, BareClient, plain_kernel


class ToolsTest(AgentTestCase):
    def test_a_live_session_judges_and_remembers_what_an_agent_submits(self):
        self.write_task(start=SLOW_START)
        # The path is longer than the address of a socket can be.
        session = "long" * 30
        self.listen(session=session)
        self.assertEqual(stat.S_IMODE(os.stat(f"{session}/lock/socket").st_mode), 0o600)
        os.environ |= {"KBENCH_SESSION": session, "KBENCH_AUTHOR": "ada\x1b[2J"}

        task = self.kbench("task").stdout
        for part in ("Double each element", "//@ launch", "N=1000", "volatile"):
            self.assertIn(part, task)
        wrong = self.submit(plain_kernel("Triple.", "y[i] = 3 * x[i];"), session=session, status=1)
        self.assertEqual((wrong["candidate"], wrong["status"]), (2, "wrong"))
        self.assertRegex(wrong["text"], r"y\[0\]: got [-\d.e]+\n")
        at_hidden = plain_kernel("Skip one.", "y[i] = N == 257 ? 0 : 2 * x[i];")
        hidden = self.submit(at_hidden, session=session, status=1)["text"]
        self.assertIn("a size that is not shown", hidden)
        right = self.submit(plain_kernel("Store once."), session=session)
        self.assertTrue(right["is_best"])

        history = self.kbench("history").stdout
        self.assertRegex(history, r"#2 from #1 \(by ada--2J\): wrong \| Triple.\n +why: .*y\[0\]")
        self.assertRegex(history, r"#4 from #1 .*the best \| Store once.")
        for text in (task, hidden, history):
            self.assertNotIn("257", text)
        self.assertNotIn("expected", history)
        self.assertIn(plain_kernel("Store once."), self.kbench("history", "#4").stdout)
        self.assertIn("the last is #4", self.kbench("history", "9", status=1).stderr)
        shown = self.kbench_json("show", session)
        self.assertEqual(shown["spent"], 0)
        self.assertEqual(
            [each["origin"] for each in shown["candidates"]], ["start", *3 * ["model"]]
        )

    def test_a_malformed_message_gets_an_error_and_ends_nothing(self):
        client = BareClient(self, "nowhere")
        call = '{"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": %s}'
        newer = {"_meta": {"io.modelcontextprotocol/protocolVersion": "2099-01-01"}}
        for line, code in {
            "{": -32700,
            '{"jsonrpc": "2.0", "id": 1, "method": "ping"} and more': -32700,
            "[" * 5000: -32700,
            "[1]": -32600,
            "7": -32600,
            '{"id": 1, "method": "ping"}': -32600,
            '{"jsonrpc": "2.0", "id": {}, "method": "ping"}': -32600,
            '{"jsonrpc": "2.0", "id": 1, "method": "dance"}': -32601,
            call % "[]": -32600,
            call % '{"name": "export"}': -32602,
            call % '{"name": "task", "arguments": [1]}': -32602,
            call % json.dumps(newer): -32022,
        }.items():
            client.send(line)
            self.assertEqual(client.receive()["error"]["code"], code, line[:80])

        outside = self.home / "secret"
        outside.write_text("key")
        (self.folder / "link").symlink_to(outside)
        for tool, arguments, cause in (
            ("submit", {}, "either file or source"),
            ("submit", {"path": "k.cu"}, "no argument 'path'"),
            ("submit", {"source": 3}, "source has to be"),
            ("submit", {"file": "absent.cu"}, "no file absent.cu"),
            ("submit", {"file": str(outside)}, "is outside"),
            ("probe", {"file": "link"}, "is outside"),
            ("history", {"candidate": "best"}, "candidate has to be"),
            ("history", {"candidate": None}, "no session at nowhere"),
            ("submit", {"source": "x"}, "no session at nowhere"),
        ):
            text, is_error = client.call(tool, **arguments)
            self.assertIn(cause, text)
            self.assertTrue(is_error)
        client.send('{"jsonrpc": "2.0", "method": "notifications/cancelled"}')
        client.request("ping")
        self.assertEqual(client.receive()["result"], {})
        self.assertEqual(client.server.communicate(), ("", ""))
        self.assertEqual(client.server.returncode, 0)
