"""Gives kernels of outside projects to `init`, and counts how many become sound tasks.

The list has one kernel a line, in columns with tabs between them. The first column names the
project, whose last word is its folder, and the last two name the file and the kernel. Each project
is linked into a temporary folder, so that nothing is written into it. A task is sound if it rejects
most of the faults that are planted in its reference, and hollow if it does not.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from faults_mutants import Mutant, shuffled_mutants

PROGRAM = Path(__file__).resolve().parent.parent / os.environ.get("KBENCH_BUILD", "build")
PROGRAM /= "kbench-tui"
REJECTIONS = ("wrong", "crash", "timeout")
OUTCOMES = ("sound", "hollow", "unproven", "refused")

# The other kinds of fault, such as a lost barrier, are often harmless.
KINDS = ("index", "operator", "term")

# Some faults of those kinds are harmless too, as in a branch that the launch never takes.
LEAST_SHARE_REJECTED = 0.5


@dataclass(frozen=True)
class Kernel:
    project: str
    file: str
    name: str

    def __str__(self) -> str:
        return f"{self.project}/{self.file} {self.name}"


def read_list(path: Path) -> list[Kernel]:
    rows = [line.split("\t") for line in path.read_text(encoding="utf-8").splitlines() if line]
    return [Kernel(row[0].split("/")[-1], row[-2], row[-1]) for row in rows]


def mirror(source: Path, copy: Path, parts: tuple[str, ...]) -> None:
    """Copies the files on the way to a folder and in it, and links all other folders."""
    copy.mkdir(parents=True)
    for entry in source.iterdir():
        if parts and entry.name == parts[0]:
            mirror(entry, copy / entry.name, parts[1:])
        elif entry.is_file() and entry.stat().st_size < 1 << 20:
            shutil.copyfile(entry, copy / entry.name)
        else:
            (copy / entry.name).symlink_to(entry)


def run(options: argparse.Namespace, *arguments: str | Path) -> tuple[Any, str]:
    """Returns the command's JSON, or None if it printed none, and the start of its errors."""
    command = [PROGRAM, *arguments, "--json", "--device", options.device]
    try:
        done = subprocess.run(
            command, check=False, capture_output=True, text=True, timeout=options.timeout
        )
    except subprocess.TimeoutExpired:
        return None, f"{arguments[0]} took more than {options.timeout} s"
    answer = json.loads(done.stdout) if done.stdout.startswith("{") else None
    if answer and "error" in answer:
        return None, " ".join(str(answer["error"]).split())[:300]
    return answer, " ".join(done.stderr.split())[:300] or f"exit status {done.returncode}"


def spaced(source: str) -> str:
    """Puts blanks around arithmetic between operands, which is where the mutants look for it."""
    operand_end = r"(?<=[\w)\]])(?<![\d.][eE])"
    lines = [
        line
        if line.lstrip().startswith(("#", "//"))
        else re.sub(rf"{operand_end}([-+/])(?=[\w(])", r" \1 ", line)
        for line in source.splitlines(keepends=True)
    ]
    return "".join(lines)


def faults_of(source: str, kernel: Kernel) -> list[Mutant]:
    """Those in the kernel's body come first, since a helper may serve other launches too."""
    head = re.search(rf"(?m)^(?!\s*//).*\b{kernel.name}\s*\(", source)
    first_line = source.count("\n", 0, head.start()) + 1 if head else 0
    mutants = [mutant for mutant in shuffled_mutants(source, kernel.name) if mutant.kind in KINDS]
    # A swapped axis often only makes several threads do the same work.
    mutants = [mutant for mutant in mutants if mutant.source.count(".x") == source.count(".x")]
    mutants = [mutant for mutant in mutants if "assert" not in mutant.text]
    return sorted(mutants, key=lambda mutant: mutant.line <= first_line)


def binary_of(source: str, draft: Any, options: argparse.Namespace) -> Any:
    """The hash depends on the file's name, so every source gets the same one."""
    file = Path(draft["reference"]).with_name("compiled.cu")
    file.write_text(source)
    verdict, _ = run(options, "check", draft["task"], file, "--compile-only")
    return verdict and verdict["binary"]


def statuses_of(mutants: list[Mutant], draft: Any, options: argparse.Namespace) -> list[Any]:
    files = [Path(draft["reference"]).with_name(f"faulty{i}.cu") for i in range(len(mutants))]
    for file, mutant in zip(files, mutants, strict=True):
        file.write_text(mutant.source)
    answer, _ = run(options, "check", draft["task"], *files, "--no-timing", "--no-sanitizer")
    verdicts = answer.get("files", [answer]) if answer else []
    by_file = {Path(verdict["file"]).name: verdict["status"] for verdict in verdicts}
    return [by_file.get(file.name) for file in files]


def plant_faults(kernel: Kernel, draft: Any, options: argparse.Namespace) -> tuple[str, str]:
    source = spaced(Path(draft["reference"]).read_text())
    original = cache(lambda: binary_of(source, draft, options))
    waiting = faults_of(source, kernel)[: 4 * options.count]
    rejected = 0
    missed: list[str] = []
    while waiting and (wanted := options.count - rejected - len(missed)) > 0:
        mutants, waiting = waiting[:wanted], waiting[wanted:]
        for mutant, status in zip(mutants, statuses_of(mutants, draft, options), strict=True):
            rejected += status in REJECTIONS
            # A change that compiles to the same code, as in a discarded branch, is no fault.
            if status == "ok" and not (
                original() and original() == binary_of(mutant.source, draft, options)
            ):
                missed.append(mutant.text)
    tried = rejected + len(missed)
    if tried == 0:
        return "unproven", "no fault could be planted"
    outcome = "sound" if rejected > LEAST_SHARE_REJECTED * tried else "hollow"
    return outcome, f"rejects {rejected} of {tried} faults" + "".join(
        f"; missed: {text[:70]}" for text in missed
    )


def try_kernel(kernel: Kernel, folder: Path, options: argparse.Namespace) -> tuple[str, str]:
    mirror(options.programs.resolve() / kernel.project, folder, Path(kernel.file).parent.parts)
    draft, errors = run(options, "init", folder / kernel.file, "--entry", kernel.name)
    if not draft:
        return "refused", errors.replace(f"{folder}/", "")
    if not draft["checked_on"]:
        return "unproven", "it cannot run on this device"
    return plant_faults(kernel, draft, options)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("list", type=Path, help="the file that lists the kernels")
    parser.add_argument("programs", type=Path, help="the folder that holds the projects")
    parser.add_argument("--only", default="", help="take the kernels that match this pattern")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--count", type=int, default=5, help="faults to plant in each kernel")
    parser.add_argument("--jobs", type=int, default=1, help="kernels to try at once")
    parser.add_argument("--timeout", type=int, default=120, help="seconds for each command")
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the tasks")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    kernels = [kernel for kernel in read_list(options.list) if re.search(options.only, str(kernel))]
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as temporary, ThreadPoolExecutor(options.jobs) as pool:
        top = (options.keep or Path(temporary)).resolve()
        folders = [top / f"{number}-{kernel.name}" for number, kernel in enumerate(kernels, 1)]
        tries = {
            pool.submit(try_kernel, kernel, folder, options): kernel
            for kernel, folder in zip(kernels, folders, strict=True)
        }
        for done in as_completed(tries):
            outcome, reason = done.result()
            counts[outcome] += 1
            print(f"{outcome:8} {tries[done]}: {reason}", flush=True)
    print(f"Of {len(kernels)} kernels:", ", ".join(f"{counts[name]} {name}" for name in OUTCOMES))


if __name__ == "__main__":
    main()
