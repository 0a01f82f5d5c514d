"""Compiles a file's Triton kernels without the device, by calling it on tensors without data.

The runner itself compiles whatever this misses, such as a launch that depends on the data. This
module changes Triton and PyTorch for good, so each precompilation has a process of its own.
"""

import contextlib
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
import triton
from triton.runtime.cache import FileCacheManager

from . import completeness, dropout, extensions, operators, stand_in
from .arguments import Arguments, Buffer
from .failure import Code, code_of
from .launchers import Launchers
from .program import Program
from .source import Source


@dataclass
class Products:
    kernels: dict[str, Any] = field(default_factory=dict)  # By their hashes.
    shown: list[Any] = field(default_factory=list)  # Those needed at sizes that are not hidden.
    progress: completeness.Progress = field(default_factory=completeness.Progress)
    entries: set[Path] = field(default_factory=set)  # Of Triton's cache.
    remarks: list[str] = field(default_factory=list)


def intercept_launches(products: Products, kind: str) -> Launchers:
    run = triton.JITFunction.run
    open_entry = FileCacheManager.__init__

    def compile_only(function: Any, *arguments: Any, **options: Any) -> Any:
        try:
            kernel = run(function, *arguments, **{**options, "warmup": True})
        except Exception as error:
            if code_of(error) != Code.COMPILE:
                products.progress.failure = (function.__name__, error)
            raise
        products.kernels[kernel.hash] = kernel
        launchers.add(kernel)
        products.progress.launched.add(function.__name__)
        return kernel

    def note_entry(manager: Any, *arguments: Any, **options: Any) -> None:
        open_entry(manager, *arguments, **options)
        products.entries.add(Path(manager.cache_dir))

    triton.JITFunction.run = compile_only
    FileCacheManager.__init__ = note_entry
    launchers = Launchers(kind)
    return launchers


def is_asked_by_file() -> bool:
    """Whether the caller's caller is the file. PyTorch itself must not believe in the GPU."""
    return str(sys._getframe(2).f_globals.get("__name__")) in operators.files


def assume_device(facts: dict[str, Any], device: torch.device) -> None:
    """Answers what files commonly ask about the GPU."""
    stand_in.install(facts, device)
    arch = stand_in.target_of(facts).arch
    major, minor = divmod(arch, 10) if isinstance(arch, int) else (0, 0)
    properties = SimpleNamespace(
        name=facts["name"], major=major, minor=minor, multi_processor_count=facts["sm_count"]
    )
    torch.cuda.get_device_properties = lambda *_, **__: properties
    torch.cuda.get_device_capability = lambda *_, **__: (major, minor)
    torch.cuda.is_available = lambda: is_asked_by_file()  # noqa: PLW0108
    torch.cuda.synchronize = lambda *_, **__: None
    torch.cuda.device = contextlib.nullcontext
    torch.compile = lambda function=None, **_: function or (lambda later: later)


def run_custom_operators() -> None:
    """Makes custom operators run their real code.

    On tensors without data, PyTorch would call an operator's fake, which launches nothing.
    """
    with contextlib.suppress(AttributeError):
        real = property(lambda operator: operator._init_fn, lambda *_: None)
        torch.library.CustomOpDef._abstract_fn = real


@contextlib.contextmanager
def noting_stop(products: Products, source: Source) -> Iterator[None]:
    """Fails only if something does not compile. Any other error may come of the missing data."""
    try:
        yield
    except extensions.NotLoaded:
        products.progress.stop = products.progress.stop or "the call stopped at an extension"
    except (Exception, SystemExit) as error:
        failure = source.explain(error)
        if failure.code == Code.COMPILE:
            raise failure from None
        if not products.remarks:
            products.progress.stop = f"on tensors without data, the call stopped at {failure}"
            products.remarks.append(products.progress.stop)


def call_at_every_size(
    products: Products, source: Source, request: dict[str, Any], device: torch.device
) -> None:
    def empty(buffer: Buffer) -> torch.Tensor:
        return torch.empty_strided(buffer.shape, buffer.strides, dtype=buffer.dtype, device=device)

    program = Program(source, request, device)
    # Hidden sizes are kept secret only in a search, where a model reads the results.
    secret = [
        size for size in request["sizes"] if size["is_hidden"] and not request["only_compiles"]
    ]
    for size in (each for each in request["sizes"] if each not in secret):
        with noting_stop(products, source):
            program.bind(Arguments(size, empty))
            program.call()
    products.shown = list(products.kernels.values())
    for size in secret:
        # An error here could reveal the hidden size, so it is left for the runner to meet.
        with contextlib.suppress(Exception, SystemExit):
            program.bind(Arguments(size, empty))
            program.call()


def precompile_kernels(source: Source, request: dict[str, Any]) -> Products:
    products = Products()
    device = torch.device("meta")
    assume_device(request["facts"], device)
    launchers = intercept_launches(products, request["facts"]["kind"])
    run_custom_operators()
    dropout.turn_off_functions()
    if extensions.is_used_by(source.text) and request["only_compiles"]:
        extensions.install_for_compiling(products.progress.extensions, request["facts"])
    elif extensions.is_used_by(source.text):
        extensions.install_for_skipping()
    with (
        contextlib.closing(launchers),
        noting_stop(products, source),
        torch.no_grad(),
        stand_in.AsGpu(device),
    ):
        call_at_every_size(products, source, request, device)
    if request["only_compiles"]:
        products.remarks += completeness.review(source, products.progress)
    most_bytes = request["facts"]["max_shared_bytes"]
    products.remarks += sorted(
        {
            f"{kernel.name} takes {kernel.metadata.shared} bytes of shared memory, "
            f"and the device has {most_bytes}"
            for kernel in products.shown
            if 0 < most_bytes < kernel.metadata.shared
        }
    )
    return products


def number_after(label: str, text: str) -> int:
    found = re.search(rf"{re.escape(label)}\s*(\d+)", text)
    return int(found[1]) if found else -1


def resources_of(kernel: Any) -> dict[str, int]:
    """Each is -1 if unknown."""
    if "amdgcn" in kernel.asm:
        listing = kernel.asm["amdgcn"]
        registers = number_after(".vgpr_count:", listing)
        spill_bytes = number_after(".private_segment_fixed_size:", listing)
    else:
        listing = ""
        with contextlib.suppress(Exception):
            cubin = kernel.metadata_group[f"{kernel.name[:150]}.cubin"]
            command = [triton.knobs.nvidia.cuobjdump.path, "--dump-resource-usage", cubin]
            listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        registers = number_after("REG:", listing)
        spill_bytes = number_after("STACK:", listing)
    return {
        "registers": registers,
        "shared_bytes": kernel.metadata.shared,
        "spill_bytes": spill_bytes,
    }


def keep_most(most: dict[str, Any], resources: dict[str, int]) -> None:
    for name, amount in resources.items():
        most[name] = max(amount, most.get(name, -1))


def describe(products: Products) -> dict[str, Any]:
    """Gives the resources and the assembly of the kernels, leaving out the hidden sizes.

    A resource is the most that any size needs, and the assembly is that of the last size.
    """
    kernels = products.shown
    listings = {each.name: each.asm.get("ptx") or each.asm.get("amdgcn", "") for each in kernels}
    description: dict[str, Any] = {
        "ptx": "\n".join(listings.values()),
        "remark": "\n".join(products.remarks),
        "kernels": {name: {} for name in listings},
    }
    for kernel in kernels:
        resources = resources_of(kernel)
        keep_most(description, resources)
        keep_most(description["kernels"][kernel.name], resources)
    return description
