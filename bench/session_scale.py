"""Measures sessions of 10,240 and 102,400 candidates. Run it with `make bench-session`."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from terminal import Terminal

MIRROR_SECONDS = 15  # Long enough for the mirror to have checked itself.


def show(name: str, value: str) -> None:
    print(f"{name:<22}{value}", flush=True)


def measure_folder(session: Path) -> None:
    files = [path for path in session.rglob("*") if path.is_file()]
    megabytes = sum(path.stat().st_size for path in files) / 1e6
    database = (session / "session.db").stat().st_size / 1e6
    show("folder", f"{megabytes:.0f} MB ({database:.0f} MB of database), {len(files)} files")
    fsck = subprocess.run(
        ["git", "-C", session, "fsck", "--strict", "--no-progress"],
        capture_output=True,
        text=True,
        check=False,
    )
    show("git fsck", fsck.stdout + fsck.stderr or ("clean" if fsck.returncode == 0 else "failed"))


def peak_megabytes(pid: int) -> float:
    lines = Path(f"/proc/{pid}/status").read_text(encoding="utf-8").splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) * 1024 / 1e6


def measure_resume(program: Path, session: Path) -> None:
    command: list[str | Path] = [program, "resume", session, "--budget", "0", "--device", "cpu"]
    began = time.monotonic()
    with Terminal(command, dict(os.environ)) as terminal:
        terminal.read_until(b"Lineage")
        seconds = time.monotonic() - began
        # The search runs in a child, whose id is in the name of the lock's file.
        holder = int(next((session / "lock").glob("holder.*")).name.split(".")[1])
        at_paint = f"{terminal.cpu_seconds():.2f} s of CPU, {peak_megabytes(holder):.0f} MB"
        terminal.bytes_within(MIRROR_SECONDS)
        show("resume", f"paints in {seconds:.2f} s ({at_paint})")
        show("resume, peak memory", f"{peak_megabytes(holder):.0f} MB")


def main() -> None:
    build = Path(sys.argv[1])
    for candidates in sys.argv[2:] or ["10240", "102400"]:
        with tempfile.TemporaryDirectory() as folder:
            session = Path(folder) / "session"
            show("candidates", candidates)
            subprocess.run(
                [build / "bench/session_scale", "write", session, candidates], check=True
            )
            measure_folder(session)
            subprocess.run([build / "bench/session_scale", "open", session], check=True)
            measure_resume(build / "kbench-tui", session)
            print()


if __name__ == "__main__":
    main()
