"""What the tests of coding agents share: a session to call, and a bare client of MCP."""

import json
import socket
import subprocess
from pathlib import Path
from typing import Any

from support import TestCase, tiny_kernel, wait_for

# It does so much needless work that a plain kernel is clearly faster on any machine.
SLOW_START = tiny_kernel(
    "for (int k = 0; k < 200; k++) *(volatile float *)&y[i] = 2 * x[i];", "BLOCK = 64"
)


def plain_kernel(note: str = "", body: str = "y[i] = 2 * x[i];") -> str:
    return tiny_kernel(body, "BLOCK = 64", note)


class AgentTestCase(TestCase):
    def listen(
        self, *options: str, session: str = "s", device: str = "cpu"
    ) -> subprocess.Popen[str]:
        """Starts a search of the task `tiny` that tries nothing, and waits for its socket."""
        words = ("--device", device, "--budget", "0", "--session", session, "--listen")
        search = self.start("run", "tiny", *words, *options)
        wait_for(Path(session, "lock/socket").exists, "the socket")
        return search

    def submit(self, source: str, *options: str, session: str = "s", **keywords: Any) -> Any:
        path = self.write("submitted.cu", source)
        return self.kbench_json("submit", path, "--session", session, *options, **keywords)

    def call_socket(self, line: str) -> Any:
        """Makes a call of the session `s` as the program's own client would, and gives its end."""
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect("s/lock/socket")
            connection.sendall(f"{line}\n".encode())
            with connection.makefile() as replies:
                return json.loads(replies.readlines()[-1])


class BareClient:
    """Sends lines to `kbench-tui mcp`, whether they make sense or not."""

    def __init__(self, test: TestCase, session: str = "s") -> None:
        self.server = test.start("mcp", session, stdin=subprocess.PIPE)
        self.last_id = 0

    def send(self, line: str) -> None:
        assert self.server.stdin
        self.server.stdin.write(line + "\n")
        self.server.stdin.flush()

    def receive(self) -> Any:
        assert self.server.stdout
        return json.loads(self.server.stdout.readline())

    def request(self, method: str, **params: Any) -> int:
        self.last_id += 1
        message = {"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}
        self.send(json.dumps(message))
        return self.last_id

    def call(self, tool: str, **arguments: Any) -> tuple[str, bool]:
        """Gives the result's text, and whether it is an error."""
        self.request("tools/call", name=tool, arguments=arguments)
        result = self.receive()["result"]
        return result["content"][0]["text"], result["isError"]
