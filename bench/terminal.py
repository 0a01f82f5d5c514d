"""Runs a program in a terminal of its own, for the benchmarks that measure the screen."""

import ctypes
import fcntl
import os
import pty
import select
import struct
import subprocess
import termios
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

COLUMNS, ROWS = 200, 50
Self = TypeVar("Self")


def cpu_seconds_of(pid: int) -> float:
    clock = ctypes.c_int()
    ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock))
    return time.clock_gettime(clock.value)


class Terminal:
    def __init__(
        self, command: Sequence[str | Path], environment: dict[str, str], folder: Path | None = None
    ) -> None:
        self.ours, self.theirs = pty.openpty()
        fcntl.ioctl(self.theirs, termios.TIOCSWINSZ, struct.pack("HHHH", ROWS, COLUMNS, 0, 0))
        self.process = subprocess.Popen(
            command,
            stdin=self.theirs,
            stdout=self.theirs,
            stderr=self.theirs,
            cwd=folder,
            env=environment | {"TERM": "xterm-256color", "LC_ALL": "C.UTF-8"},
            start_new_session=True,
        )

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.process.poll() is None:
            self.process.terminate()
        while self.process.poll() is None:
            self.bytes_within(0.05)
        os.close(self.theirs)
        os.close(self.ours)

    def press(self, keys: bytes) -> None:
        os.write(self.ours, keys)

    def read_until(self, mark: bytes) -> None:
        seen = b""
        while mark not in seen:
            if select.select([self.ours], [], [], 1)[0]:
                seen = seen[-1000:] + os.read(self.ours, 1 << 16)
            elif self.process.poll() is not None:
                raise RuntimeError(f"the program ended before it showed {mark!r}: {seen[-1000:]!r}")

    def bytes_within(self, seconds: float) -> int:
        deadline = time.monotonic() + seconds
        count = 0
        while select.select([self.ours], [], [], max(deadline - time.monotonic(), 0))[0]:
            count += len(os.read(self.ours, 1 << 16))
        return count

    def cpu_seconds(self) -> float:
        """Includes the program's child, in which a search on the screen runs."""
        pid = self.process.pid
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return sum(cpu_seconds_of(each) for each in [pid, *map(int, children)])
