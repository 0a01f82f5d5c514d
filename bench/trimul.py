"""Searches for a fast trimul, and times the result beside plain PyTorch and torch.compile.

usage: python3 bench/trimul.py SESSION [options of `kbench-tui run`]

A session that exists is resumed, so a search may be spread over several commands. With
`--budget 0`, it is only timed. The options must name a model, as in `--model folder:DIR`.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
PROGRAM = ROOT / os.environ.get("KBENCH_BUILD", "build") / "kbench-tui"
TASK = ROOT / "tasks/trimul"

SHAPE = ["--chains", "3", "--samples", "1", "--steps", "2", "--restarts", "1"]

# Each shape gets kernels of its own, which is the most that torch.compile can do for it.
COMPILED = """

torch._dynamo.config.recompile_limit = 64
run = torch.compile(run, dynamic=False)
"""


def kbench(*words: str | Path) -> Any:
    command = [PROGRAM, *words, "--python", sys.executable, "--json"]
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if result.returncode != 0:
        sys.exit(result.stdout or result.returncode)
    return json.loads(result.stdout)


def copy_with_timed_sizes(folder: Path) -> Path:
    """The search has checked the others, and torch.compile takes seconds over each."""
    copy = Path(shutil.copytree(TASK, folder / "trimul"))
    text = (copy / "task.ini").read_text()
    (copy / "task.ini").write_text(re.sub(r"(?m)^(check|hidden) .*\n", "", text))
    return copy


def report(name: str, task: Path, file: Path, device: list[str]) -> None:
    """Each is timed in pairs against plain PyTorch, which gives that a time too."""
    verdict = kbench("check", task, file, "--compile-timeout", "600", *device)
    time_ms = verdict["time_us"] / 1000
    shapes = [each["time_us"] / 1000 for each in verdict["measurements"] if each["time_us"]]
    print(f"{name}: {time_ms:.3f} ms; plain PyTorch: {time_ms * verdict['speedup']:.3f} ms")
    print(f"    by shape, small to large: {', '.join(f'{each:.3f}' for each in shapes)}")


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    session = Path(sys.argv[1])
    options = sys.argv[2:]
    if session.exists():
        state = kbench("resume", session, *options)
    else:
        state = kbench("run", "trimul", "--session", session, *SHAPE, *options)
    print(f"{state['device']}: {state['replies']} replies; geometric means over the timed shapes")

    device = options[options.index("--device") :][:2] if "--device" in options else []
    with tempfile.TemporaryDirectory() as folder:
        best = Path(folder, "best.py")
        subprocess.run([PROGRAM, "export", session, "-o", best], check=True)
        task = copy_with_timed_sizes(Path(folder))
        report(f"candidate {state['best']}", task, best, device)
        subprocess.run([sys.executable, ROOT / "bench/trimul_alone.py", best], check=True)
        compiled = Path(folder, "compiled.py")
        compiled.write_text((TASK / "reference.py").read_text() + COMPILED)
        report("torch.compile", task, compiled, device)


if __name__ == "__main__":
    main()
