"""Builds the C modules through which Triton launches kernels, while the kernels compile.

There is one for the driver, and one for each signature. They need the driver's library, but no GPU.
If one fails to build here, the runner builds it, or tells why it cannot.
"""

import contextlib
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import triton

THREADS = 3


def open_driver(kind: str) -> Any:
    return triton.backends.backends["amd" if kind == "hip" else "nvidia"].driver()


class Launchers:
    def __init__(self, kind: str) -> None:
        self.threads = ThreadPoolExecutor(THREADS)
        self.driver = self.threads.submit(open_driver, kind)
        self.signatures: set[str] = set()
        self.left: dict[str, Any] = {}  # Kernels whose module is likely built already, by hash.

    def build(self, kernel: Any) -> None:
        with contextlib.suppress(Exception):
            self.driver.result().launcher_cls(kernel.src, kernel.metadata)

    def add(self, kernel: Any) -> None:
        signature = str(kernel.src.signature)
        if signature in self.signatures:
            self.left[kernel.hash] = kernel
        else:
            self.signatures.add(signature)
            self.threads.submit(self.build, kernel)

    def close(self) -> None:
        self.threads.shutdown()
        for kernel in self.left.values():
            self.build(kernel)
