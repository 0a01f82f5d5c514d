"""Edits a kernel on the screen of a live session, and times the wait for its first verdict."""

import contextlib
import sqlite3
import sys
import time
from pathlib import Path

import contenders

sys.path.append(str(contenders.HERE.parent))
from terminal import Terminal  # noqa: E402

TASK = "rmsnorm"
PATIENCE_SECONDS = 60
REST_SECONDS = 1.5  # A person takes longer than this from one edit to the next.

# Each edit changes the compiled code, so that no earlier result can be reused.
EDITOR = """#!/bin/sh
sed -i "s/float squares = .*;/float squares = $$e-30f;/" "$1"
date +%s.%N >> saved
"""
FIRST_VERDICTS = """
    SELECT min(verdict.at), status FROM verdict
    JOIN trial ON verdict.trial = trial.id JOIN candidate ON trial.candidate = candidate.id
    WHERE origin = ? GROUP BY candidate.id ORDER BY candidate.id"""


def wait_for_verdict(terminal: Terminal, folder: Path, origin: str, index: int) -> float:
    """Gives the time at which the verdict was first seen in the session's database."""
    address = f"file:{folder}/session/session.db?mode=ro"
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline and terminal.process.poll() is None:
        terminal.bytes_within(0.005)
        with (
            contextlib.suppress(sqlite3.OperationalError),
            contextlib.closing(sqlite3.connect(address, uri=True)) as database,
        ):
            verdicts = database.execute(FIRST_VERDICTS, [origin]).fetchall()
            if len(verdicts) > index:
                if verdicts[index][1] != "ok":
                    raise contenders.Failure(f"the verdict is '{verdicts[index][1]}'")
                return time.time()
    raise contenders.Failure(f"no verdict came for a kernel from the {origin}")


def measure(folder: Path, device: str, edits: int) -> list[float]:
    environment = contenders.empty_caches(folder) | {"VISUAL": str(folder / "editor")}
    (folder / "editor").write_text(EDITOR)
    (folder / "editor").chmod(0o755)
    command: list[str | Path] = [contenders.PROGRAM, "run", TASK, "--device", device]
    command += ["--session", "session", "--strategy", "tune", "--budget", "1"]
    waits = []
    with Terminal(command, environment, folder) as terminal:
        wait_for_verdict(terminal, folder, "tuner", 0)
        for index in range(edits):
            terminal.bytes_within(REST_SECONDS)
            terminal.press(b"e")
            seen = wait_for_verdict(terminal, folder, "user", index)
            waits.append(seen - float((folder / "saved").read_text().split()[index]))
    return waits
