"""Searches for a fast trimul, and times the result beside plain PyTorch and torch.compile.

usage: python3 bench/trimul.py SESSION [options of `kbench-tui run`]

A session that exists is resumed, so a search may be spread over several commands. With
`--budget 0`, it is only timed. The options must name a model, as in `--model folder:DIR`.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
PROGRAM = ROOT / os.environ.get("KBENCH_BUILD", "build") / "kbench-tui"

SHAPE = ["--chains", "3", "--samples", "1", "--steps", "2", "--restarts", "1"]


def kbench(*words: str | Path) -> Any:
    command = [PROGRAM, *words, "--python", sys.executable, "--json"]
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if result.returncode != 0:
        sys.exit(result.stdout or result.returncode)
    return json.loads(result.stdout)


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    session = Path(sys.argv[1])
    options = sys.argv[2:]
    if session.exists():
        state = kbench("resume", session, *options)
    else:
        state = kbench("run", "trimul", "--session", session, *SHAPE, *options)
    start, best = state["candidates"][0], state["candidates"][state["best"] - 1]
    print(f"{state['device']}: {state['replies']} replies; geometric means over the timed shapes")
    print(f"by the evaluator: {best['time_us']:.0f} us; plain PyTorch {start['time_us']:.0f} us")

    with tempfile.TemporaryDirectory() as folder:
        winner = Path(folder, "winner.py")
        subprocess.run([PROGRAM, "export", session, "-o", winner], check=True)
        subprocess.run([sys.executable, ROOT / "bench/trimul_alone.py", winner], check=True)


if __name__ == "__main__":
    main()
