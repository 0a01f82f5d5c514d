"""Describes the interpreter that runs it, as JSON. Its argument is a folder for bytecode."""

# ruff: noqa: E402
import sys

# With -c, the first entry is the folder that the user happens to be in.
sys.path = [folder for folder in sys.path if folder.startswith("/")]

import contextlib
import json
import sysconfig
from importlib import metadata, util
from pathlib import Path


def find_library() -> str | None:
    """The interpreter as a shared library. Some builds have one that their settings do not name."""
    setting = sysconfig.get_config_var
    name = f"libpython{setting('LDVERSION')}.so"
    folders = [Path(sys.base_prefix, "lib"), Path(setting("LIBDIR") or "/")]
    folders += [folder / (setting("MULTIARCH") or "") for folder in folders]
    paths = (folder / file for folder in folders for file in (f"{name}.1.0", name))
    return next((str(path) for path in paths if path.is_file()), None)


def version_of(*distributions: str) -> str | None:
    for distribution in distributions:
        try:
            return metadata.version(distribution)
        except metadata.PackageNotFoundError:
            continue
    return None


def linked_packages() -> list[str]:
    """Where packages really lie that are installed as links, as Spack's are and uv's may be."""
    records = (path for folder in sys.path for path in Path(folder).glob("*.dist-info/METADATA"))
    return sorted({str(record.resolve().parent.parent) for record in records} - set(sys.path))


def readable_paths() -> list[str]:
    """What the sandbox has to open. Never a whole prefix, which may be a project or ~/.local."""
    parts = ("bin", "include", "lib", "lib64", "libexec", "*-linux-*", "targets", "pyvenv.cfg")
    prefixes = {Path(sys.prefix), Path(sys.base_prefix)}
    paths = [str(path) for prefix in prefixes for part in parts for path in prefix.glob(part)]
    for package in ("torch", "triton"):
        spec = util.find_spec(package)
        paths += (spec.submodule_search_locations or []) if spec else []
    return [sys.executable, *paths, *sys.path, *linked_packages()]


def provide_bytecode(folder: str) -> str | None:
    """Without bytecode PyTorch takes many times as long to import.

    Makes the folder and returns it if the environment has none of its own, as in a read-only image.
    """
    torch = util.find_spec("torch")
    if not torch or not torch.cached or (Path(torch.cached).exists() and not sys.pycache_prefix):
        return None
    with contextlib.suppress(OSError):
        Path(folder).mkdir(parents=True, exist_ok=True)
    return folder


if __name__ == "__main__":
    bytecode = provide_bytecode(sys.argv[1])
    description = {
        "executable": sys.executable,
        "version": sys.version.split()[0],
        "library": find_library(),
        "has_numpy": util.find_spec("numpy") is not None,
        "torch": version_of("torch"),
        "triton": version_of("triton", "triton-rocm", "pytorch-triton-rocm", "pytorch-triton"),
        "path": sys.path,
        "bytecode": bytecode,
        "readable": readable_paths() + ([bytecode] if bytecode else []),
    }
    print("\n" + json.dumps(description))
