"""Splits the time of one call among its Triton kernels, and what runs between them."""

import itertools
from collections import defaultdict
from typing import Any

BETWEEN = "PyTorch's operators, and gaps"


class Trace:
    def __init__(self, cuda: Any, triton: Any) -> None:
        self.cuda = cuda
        # Triton has had chains of hooks since 3.5. With an older one, nothing is traced.
        runtime = getattr(getattr(triton, "knobs", None), "runtime", None)
        has_chains = hasattr(getattr(runtime, "launch_enter_hook", None), "add")
        self.runtime: Any = runtime if has_chains else None
        self.marks: list[tuple[str, Any]] = []  # Each with the name of what follows it.

    def mark(self, name: str) -> None:
        if self.cuda.is_current_stream_capturing():
            return
        event = self.cuda.Event(enable_timing=True)
        event.record()
        self.marks.append((name, event))

    def enter_kernel(self, launch: Any) -> None:
        self.mark(launch.get()["name"])

    def leave_kernel(self, _: Any) -> None:
        self.mark(BETWEEN)

    def __enter__(self) -> "Trace":
        if self.runtime:
            self.runtime.launch_enter_hook.add(self.enter_kernel)
            self.runtime.launch_exit_hook.add(self.leave_kernel)
        self.mark(BETWEEN)
        return self

    def __exit__(self, *_: object) -> None:
        if self.runtime:
            self.runtime.launch_enter_hook.remove(self.enter_kernel)
            self.runtime.launch_exit_hook.remove(self.leave_kernel)

    def parts(self) -> list[dict[str, Any]]:
        """Ends the trace, and waits for the device."""
        self.mark(BETWEEN)
        self.cuda.synchronize()
        times_us: dict[str, float] = defaultdict(float)
        for (name, start), (_, end) in itertools.pairwise(self.marks):
            times_us[name] += 1000 * start.elapsed_time(end)
        return [{"kernel": name, "time_us": time_us} for name, time_us in times_us.items()]
