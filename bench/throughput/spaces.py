"""Reads the space and the timed sizes of a bundled task, so that a peer gets the same as we do."""

import itertools
import re
from pathlib import Path

TASKS = Path(__file__).resolve().parents[2] / "tasks"
WARP_SIZE = 32


def task_folder(task: str) -> Path:
    return TASKS / task.partition(":")[0]


def start_source(task: str) -> str:
    return "".join(path.read_text() for path in task_folder(task).glob("start.*"))


def tunables(task: str) -> dict[str, list[int]]:
    lines = re.findall(r"(?m)^(?://|#)@ tune (\w+) = (.*)", start_source(task))
    return {name: [int(value) for value in values.split(",")] for name, values in lines}


def timed_sizes(task: str) -> list[dict[str, str]]:
    sizes: list[dict[str, str]] = []
    for line in re.findall(r"(?m)^time +=(.*)", (task_folder(task) / "task.ini").read_text()):
        pairs = re.findall(r"(\w+)=(?:\{(.*?)\}|(\w+\(.*?\)|\S+))", line)
        choices = [listed.split(", ") if listed else [single] for _, listed, single in pairs]
        for values in itertools.product(*choices):
            size: dict[str, str] = {}
            for (name, _, _), value in zip(pairs, values, strict=True):
                size[name] = size.get(value, value)
            sizes.append(size)
    return sizes


def configurations(task: str) -> list[dict[str, int]]:
    """Gives those that the `require` lines allow, with the default first."""
    lines = re.findall(r"(?m)^(?://|#)@ require (.*)", start_source(task))
    condition = " and ".join(f"({line})" for line in lines) or "True"
    condition = condition.replace("&&", "and").replace("||", "or").replace("/", "//")
    dimensions = [
        {"WARP_SIZE": WARP_SIZE}
        | {name: int(text) for name, text in size.items() if text.isdigit()}
        for size in timed_sizes(task)
    ]
    space = tunables(task)
    every = [dict(zip(space, each, strict=True)) for each in itertools.product(*space.values())]
    return [each for each in every if all(eval(condition, size | each) for size in dimensions)]
