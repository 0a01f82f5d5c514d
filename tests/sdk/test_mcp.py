"""The server as PyPI's `mcp` client sees it, in both forms of the protocol."""

import asyncio
import os

from mcp import Client, StdioServerParameters
from mcp_types import Implementation

from agent_support import SLOW_START, AgentTestCase, plain_kernel

ENDLESS = "int main() { for (volatile int spin = 0;; spin = 1); }"


class ClientTest(AgentTestCase):
    async def use_every_tool(self, client):
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        self.assertEqual(set(tools), {"task", "history", "submit", "profile", "probe"})
        self.assertIn("parent", tools["submit"].input_schema["properties"])

        async def call(tool, is_error=False, **options):
            result = await client.call_tool(tool, **options)
            self.assertEqual((result.is_error, result.structured_content), (is_error, None), result)
            return result.content[0].text

        progress = []

        async def note_progress(count, _total, message):
            progress.append((count, message))

        self.assertIn("Double each element", await call("task"))
        self.write("mine.cu", plain_kernel("Store once."))
        verdict = await call(
            "submit", arguments={"file": "mine.cu"}, progress_callback=note_progress
        )
        self.assertIn("#2 is correct", verdict)
        self.assertEqual([count for count, _ in progress], list(range(1, len(progress) + 1)))
        self.assertTrue(any("first verdict: correct" in message for _, message in progress))

        self.assertIn(
            "#3 is rejected", await call("submit", arguments={"source": "x", "parent": 1})
        )
        self.assertIn("no such candidate", await call("profile", True, arguments={"candidate": 9}))
        self.assertIn("Its launches", await call("profile"))
        with self.assertRaises(TimeoutError):
            await asyncio.wait_for(call("probe", arguments={"source": ENDLESS}), 0.2)
        self.assertIn("#2 from #1 (by tester)", await call("history"))

    def drive(self, mode):
        """Gives the version that the two ends have agreed on."""
        self.write_task(start=SLOW_START)
        self.kbench("run", "tiny", "--device=cpu", "--session=s", "--budget=0")
        server = StdioServerParameters(
            command=str(self.program), args=["mcp", "s"], env={**os.environ}
        )
        identity = Implementation(name="tester", version="1")

        async def session():
            async with Client(server, mode=mode, client_info=identity) as client:
                self.assertIn("five tools", client.instructions)
                await self.use_every_tool(client)
                return client.protocol_version

        version = asyncio.run(session())
        self.assertFalse((self.folder / "s/lock").exists())
        return version

    def test_the_form_that_opens_with_initialize(self):
        self.assertEqual(self.drive("legacy"), "2025-11-25")

    def test_the_form_in_which_each_request_names_its_version(self):
        self.assertEqual(self.drive("auto"), "2026-07-28")
