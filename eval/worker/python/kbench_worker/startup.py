"""Imports the libraries, and sets the environment in which they run.

A fork server does the importing once, for all the workers that are forked from it. A worker that
was not forked does the same for itself.
"""

import contextlib
import functools
import gc
import importlib
import importlib.util
import linecache
import os
import sys
import tempfile
import warnings
from pathlib import Path

from . import bytecode

# The modules in which some version of Triton keeps the function that hashes its own files.
TRITON_KEY_OWNERS = ["triton.runtime.cache", "triton.compiler.compiler"]

# Triton and others import these only when they are first used, which would be once in each worker.
LATE_MODULES = ["triton.experimental.gluon.nvidia.hopper", "tqdm"]

# PyTorch needs this for many operators on tensors without data, and is slow to import it.
DYNAMO = "torch._dynamo"
NEEDS_DYNAMO = Path("needs-dynamo")


def import_libraries(*modules: str) -> None:
    """The collector is kept away from their objects, over which it takes longer than a kernel."""
    gc.disable()
    try:
        for module in modules:
            importlib.import_module(module, __package__)
    finally:
        gc.freeze()
        gc.enable()


def use_own_folder() -> None:
    folder = Path.cwd()
    sys.modules[str(__package__)].__path__[:] = [str(folder / "python" / str(__package__))]
    tempfile.tempdir = None
    os.environ.update(
        TMPDIR=str(folder),
        HOME=str(folder),
        TRITON_CACHE_DIR=str(folder / "triton"),
        TORCHINDUCTOR_CACHE_DIR=str(folder / "inductor"),
        TORCH_EXTENSIONS_DIR=str(folder / "extensions"),
    )


def remember_own_sources() -> None:
    """TorchScript reads the text of our functions, and a forked worker cannot open these files."""
    for path in Path(__file__).parent.glob("*.py"):
        text = path.read_text(encoding="utf-8")
        linecache.cache[str(path)] = (len(text), None, text.splitlines(keepends=True), str(path))


def hide_gpus() -> None:
    os.environ.update(CUDA_VISIBLE_DEVICES="", HIP_VISIBLE_DEVICES="-1")


def preload(path: list[str], bytecode_folder: str | None, is_fork_server: bool) -> None:
    """Does what does not depend on the device, which may not be known yet."""
    warnings.simplefilter("ignore")
    sys.path[:] = path
    sys.pycache_prefix = bytecode_folder
    use_own_folder()
    remember_own_sources()
    os.environ.update(
        PATH=f"{Path(sys.executable).parent}:{os.environ.get('PATH', os.defpath)}",
        USER="kbench",
        # Thread pools are off, since the cpu device times one thread, and background work would
        # disturb any timing.
        TORCHINDUCTOR_COMPILE_THREADS="1",
        OMP_NUM_THREADS="1",
        MKL_NUM_THREADS="1",
        OPENBLAS_NUM_THREADS="1",
    )
    if bytecode_folder and is_fork_server:  # A worker in its sandbox could not write there.
        bytecode.provide(bytecode_folder)
    import_libraries(".runner")


def shorten_triton_key() -> None:
    """Keeps Triton from hashing its own files, which are hundreds of megabytes.

    Its cache lasts only for one command, all of whose workers have the same Triton.
    """
    for name in TRITON_KEY_OWNERS:
        if hasattr(sys.modules.get(name), "triton_key"):
            vars(sys.modules[name])["triton_key"] = lambda: sys.modules["triton"].__version__


@functools.cache
def import_for_device(kind: str) -> None:
    if kind == "cpu":
        os.environ["TRITON_INTERPRET"] = "1"
        hide_gpus()
    if importlib.util.find_spec("triton"):
        import_libraries("triton", ".precompile")
        shorten_triton_key()
    for module in LATE_MODULES:
        with contextlib.suppress(Exception):
            import_libraries(module)


def note_imports() -> None:
    """In a compiler's child, tells the compiler what is worth importing before the next one."""
    if DYNAMO in sys.modules:
        NEEDS_DYNAMO.touch()


def import_noted() -> None:
    if DYNAMO not in sys.modules and NEEDS_DYNAMO.exists():
        import_libraries(DYNAMO)
