"""The functions that ../interpreter.c calls. Each takes JSON, and gives JSON or None."""

import functools
import importlib.util
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import completeness, startup, triton_cache
from .failure import Code, Failure
from .source import Source

if TYPE_CHECKING:
    from .runner import Runner

Message = dict[str, Any]

runner: "Runner"
environment: Message = {}


def failure_of(error: BaseException) -> Failure:
    if "runner" in globals() and runner.loaded_program:
        return runner.explain(error)
    if isinstance(error, Failure):
        return error
    return Failure(Code.VENDOR, f"{sys.executable}: {type(error).__name__}: {error}")


def request(answer: Callable[[Message], Message | None]) -> Callable[[bytes], bytes | None]:
    @functools.wraps(answer)
    def translate(text: bytes) -> bytes | None:
        try:
            reply = answer(json.loads(text.decode(errors="replace")) if text else {})
        except BaseException as error:
            failure = failure_of(error)
            reply = {"error": int(failure.code), "message": str(failure)}
        return (
            None
            if reply is None
            else json.dumps(reply, ensure_ascii=False).encode(errors="replace")
        )

    return translate


@request
def preload(message: Message) -> None:
    environment.update(message)
    startup.preload(message["path"], message["bytecode"], message.get("is_fork_server", False))


@request
def prepare_to_fork(message: Message) -> None:
    startup.import_for_device(message["backend"])


@request
def start(message: Message) -> None:
    """Runs before the device is opened, so that PyTorch can bring its own runtime."""
    startup.use_own_folder()
    if not message["runs"]:
        startup.hide_gpus()
    startup.import_for_device(message["kind"])


@request
def open_device(message: Message) -> None:
    global runner  # noqa: PLW0603
    from .runner import Runner

    runner = Runner(message["facts"], message["ordinal"], environment["timeout"])


@request
def load(message: Message) -> None:
    runner.load(message)


@request
def unload(message: Message) -> None:
    runner.unload(message["id"])


@request
def bind(message: Message) -> None:
    runner.bind(message)


@request
def get_ready(_: Message) -> None:
    runner.get_ready()


@request
def launch(_: Message) -> Message | None:
    return runner.launch()


@request
def trace(_: Message) -> Message:
    return runner.trace()


@request
def clear_up(_: Message) -> None:
    runner.clear_up()


@request
def probe(message: Message) -> None:
    from .probe import run

    run(message["script"])


def why_not_precompiled(message: Message) -> str | None:
    if message["facts"]["kind"] in ("cpu", "sim"):
        return "the cpu device builds that only while it runs; name a GPU with --arch"
    if importlib.util.find_spec("triton") is None:
        return f"{sys.executable} has no Triton"
    if "triton" not in message["source"] and not message["only_compiles"]:
        return "it has no Triton kernels"
    return None


@request
def prepare_to_compile(_: Message) -> None:
    """Does once what each process that is forked to compile would do again."""
    startup.import_noted()


@request
def compile_file(message: Message) -> Message:
    source = Source(message["file"], message["source"])
    try:
        source.compile()
    except (SyntaxError, ValueError) as error:
        raise Failure(Code.COMPILE, str(source.explain(error))) from None
    label = json.dumps([message["source"], message["tunables"]])
    if cause := why_not_precompiled(message):
        if message["only_compiles"]:
            completeness.review(source, completeness.Progress(stop=cause))
        triton_cache.pack(Path(message["image"]), label, [])
        return {}
    from . import precompile

    try:
        products = precompile.precompile_kernels(source, message)
    finally:
        source.forget()
        startup.note_imports()
    triton_cache.pack(Path(message["image"]), label, products.entries)
    triton_cache.trim_cache(products.entries)
    return precompile.describe(products)


@request
def draft(message: Message) -> Message:
    from .draft import draft as draft_task

    source = Source(message["file"], message["source"])
    try:
        return {"task": draft_task(source)}
    except Exception as error:
        raise source.explain(error) from None
