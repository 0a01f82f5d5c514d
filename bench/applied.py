"""Puts a changed kernel back into outside projects, and counts how many then pass their own check.

The list has one kernel a line, in columns with tabs between them: the project's folder, the file
within it, the kernel's name, the project's command that builds it, and the command that checks it.
Both commands run in the file's folder, in a temporary copy of the project. For each kernel, a file
KERNEL.cu holds a changed version for the task that `init` writes. Nothing is edited by hand.

To save time on a GPU, take the first steps elsewhere with --keep and --until. Given the same --keep
folder, a later run goes on from there.
"""

import argparse
import json
import re
import shlex
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from projects import PROGRAM

OUTCOMES = ("ran", "unused", "failed", "paused")


@dataclass(frozen=True)
class Kernel:
    project: str
    file: str
    name: str
    build: str
    verify: str

    def __str__(self) -> str:
        return f"{self.project}/{self.file} {self.name}"


class StepError(Exception):
    pass


def run(folder: Path, options: argparse.Namespace, step: str, *arguments: str) -> Any:
    """Returns the command's JSON, and adds all that it printed to the file `log`."""
    saved = folder / f"kbench-{step}.json"
    if saved.exists():
        return json.loads(saved.read_text())
    command = [str(PROGRAM), step, "--json", "--device", options.device, *arguments]
    with (folder / "log").open("a") as log:
        print("$", shlex.join(command), file=log, flush=True)
        start = time.monotonic()
        try:
            output = subprocess.run(
                command,
                check=False,
                cwd=folder,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                timeout=options.timeout,
            ).stdout
        except subprocess.TimeoutExpired:
            raise StepError(f"{step} took more than {options.timeout} s") from None
        print(f"{output}({time.monotonic() - start:.1f} s)", file=log)
    answer = json.loads(output or '{"error": "it printed nothing"}')
    if answer.get("error"):
        raise StepError(f"{step}: {' '.join(answer['error'].split())[:300]}")
    saved.write_text(output)
    return answer


def go_through(kernel: Kernel, folder: Path, options: argparse.Namespace) -> tuple[str, str]:
    draft = run(folder, options, "init", Path(kernel.file).name, "--entry", kernel.name)
    if options.until == "init":
        return "paused", "after init"
    changed = (options.changed / f"{kernel.name}.cu").read_text()
    (folder / "reply").write_text(f"```cuda\n{changed}```\n")
    model = ["--model", "exec:cat reply", "--budget", "1", "--chains", "1", "--samples", "1"]
    quick = ["--tune-trials=0", "--no-sanitizer"]
    search = run(folder, options, "run", draft["task"], "--session", "s", *quick, *model)
    candidate = search["candidates"][-1]
    if len(search["candidates"]) < 2 or candidate["status"] != "ok":
        raise StepError(f"the changed kernel is not correct: {candidate['message']}")
    if options.until == "run":
        return "paused", "after the search"
    commands = ["--build", kernel.build, "--verify", kernel.verify]
    result = run(folder, options, "apply", "s", "--candidate", str(candidate["id"]), *commands)
    (applied,) = result["applied"]
    faster = applied["faster_calls"] or 0
    calls = faster + (applied["original_calls"] or 0)
    return "ran" if faster else "unused", f"in {faster} of {calls} calls"


def try_kernel(kernel: Kernel, copy: Path, options: argparse.Namespace) -> str:
    if not copy.exists():
        shutil.copytree(options.programs / kernel.project, copy, symlinks=True)
    try:
        outcome, reason = go_through(kernel, copy / Path(kernel.file).parent, options)
    except StepError as error:
        outcome, reason = "failed", str(error)
    print(f"{outcome:6} {kernel}: {reason}", flush=True)
    return outcome


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("list", type=Path, help="the file that lists the kernels")
    parser.add_argument("programs", type=Path, help="the folder that holds the projects")
    parser.add_argument("changed", type=Path, help="the folder that holds the changed kernels")
    parser.add_argument("--only", default="", help="take the kernels that match this pattern")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--jobs", type=int, default=1, help="kernels to try at once")
    parser.add_argument("--timeout", type=int, default=600, help="seconds for each command")
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the copies")
    parser.add_argument("--until", choices=("init", "run"), help="stop after this step")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    lines = options.list.read_text(encoding="utf-8").splitlines()
    kernels = [Kernel(*line.split("\t")) for line in lines if line]
    kernels = [kernel for kernel in kernels if re.search(options.only, str(kernel))]
    with tempfile.TemporaryDirectory() as temporary, ThreadPoolExecutor(options.jobs) as pool:
        top = (options.keep or Path(temporary)).resolve()
        copies = [top / f"{kernel.project}-{kernel.name}" for kernel in kernels]
        counts = Counter(pool.map(try_kernel, kernels, copies, [options] * len(kernels)))
    print(f"Of {len(kernels)} kernels:", ", ".join(f"{counts[name]} {name}" for name in OUTCOMES))


if __name__ == "__main__":
    main()
