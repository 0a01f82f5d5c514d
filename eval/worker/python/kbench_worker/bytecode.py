"""Compiles the libraries to bytecode on every core, for an environment that has none of its own.

Python would compile them one after another as it imports them, which takes several times as long as
the import. Here other processes keep ahead of it. What they miss is only compiled later.
"""

import contextlib
import functools
import importlib.util
import itertools
import os
import re
import sys
from collections.abc import Callable, Iterator
from importlib.machinery import SourceFileLoader
from pathlib import Path

FIRST_NEEDED = ["torch", "triton", "triton.experimental.gluon.nvidia.hopper", "tqdm"]
# A worker may import these too, and cannot write their bytecode from its sandbox.
LATER_NEEDED = ["triton.runtime.interpreter", "torch._dynamo", "torch._inductor.compile_fx"]

FILES_PER_PROCESS = 32
NICENESS = 10

# The imports in these do not run when their module is imported.
LONG_STRING = re.compile(r'"""[^"]*(?:"(?!"")[^"]*)*"""')
IDLE_BLOCK = re.compile(r"\n(?:def |class |if \S*TYPE_CHECKING).*(?:\n+[ )].*)*")
IMPORT = re.compile(r"\n *(?:import ([\w.]+)|from (\.*)([\w.]*) import (\([^)]*|.*))")
IMPORTED_NAME = re.compile(r"(?:^|[(,])\s*(\w+)")


@functools.cache
def files_in(folder: str) -> set[str]:
    return set(os.listdir(folder))


@functools.cache
def source_of(module: str) -> str | None:
    """Finds a module's file, and imports nothing."""
    package, _, name = module.rpartition(".")
    if not package:
        spec = None
        with contextlib.suppress(ImportError, ValueError):
            spec = importlib.util.find_spec(name)
        return spec.origin if spec and str(spec.origin).endswith(".py") else None
    folder, file = os.path.split(source_of(package) or "")
    if file != "__init__.py":
        return None
    if f"{name}.py" in files_in(folder):
        return f"{folder}/{name}.py"
    inner = f"{folder}/{name}/__init__.py"
    return inner if name in files_in(folder) and os.path.isfile(inner) else None


def imports_of(module: str, source: str) -> Iterator[str]:
    """Gives the names that it imports, of which many are not modules."""
    parts = module.split(".") + (["__init__"] if source.endswith("/__init__.py") else [])
    text = "\n" + Path(source).read_text(errors="replace")
    text = LONG_STRING.sub("", IDLE_BLOCK.sub("", text))
    for plain, dots, origin, names in IMPORT.findall(text):
        base = plain or ".".join(filter(None, [*(parts[: -len(dots)] if dots else []), origin]))
        yield base
        yield from (f"{base}.{name}" for name in IMPORTED_NAME.findall(names))


def sources_behind(modules: list[str], left_out: list[str]) -> Iterator[str]:
    """Follows the imports, in about the order in which Python will."""
    seen = {""}
    waiting = modules[::-1]
    while waiting:
        module = waiting.pop()
        if module in seen or module.startswith(tuple(left_out)):
            continue
        seen.add(module)
        if source := source_of(module):
            yield source
            waiting += [module.rpartition(".")[0], *imports_of(module, source)][::-1]


def in_child(work: Callable[[], None]) -> None:
    if os.fork() == 0:
        try:
            work()
        finally:
            os._exit(0)


def compile_each(sources: list[str]) -> None:
    """The loader writes a file's bytecode unless that is there and up to date."""
    for source in sources:
        with contextlib.suppress(Exception):
            SourceFileLoader("", source).get_code("")


def compile_side_by_side(sources: Iterator[str]) -> None:
    spare_cores = max(len(os.sched_getaffinity(0)) - 1, 1)
    running = 0
    while batch := list(itertools.islice(sources, FILES_PER_PROCESS)):
        if running == spare_cores:
            os.wait()
            running -= 1
        in_child(functools.partial(compile_each, batch))
        running += 1
    for _ in range(running):
        os.wait()


def compile_all(stamp: Path) -> None:
    # The worker's parent would not see the worker's end while this process held its pipes.
    os.closerange(0, os.sysconf("SC_OPEN_MAX"))
    sys.dont_write_bytecode = False
    compile_side_by_side(sources_behind(FIRST_NEEDED, left_out=LATER_NEEDED))
    os.nice(NICENESS)
    compile_side_by_side(sources_behind(LATER_NEEDED, left_out=[]))
    stamp.touch()


def provide(folder: str) -> None:
    """Starts the work and does not wait for it. It ends with this process's group at the latest."""
    torch = source_of("torch")
    if not torch or not os.access(folder, os.W_OK):
        return
    stamp = Path(importlib.util.cache_from_source(torch)).with_suffix(".done")
    if not stamp.exists() or stamp.stat().st_mtime < Path(torch).stat().st_ctime:
        with contextlib.suppress(OSError):
            in_child(lambda: compile_all(stamp))
