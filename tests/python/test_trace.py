"""How the time of a call is split, with a clock that stands in for a GPU's events."""

import sys
import unittest
from types import SimpleNamespace

import support

sys.path.insert(0, str(support.ROOT / "eval/python"))
from kbench_worker.trace import BETWEEN, Trace


class Hooks(list):
    add = list.append

    def fire(self, name):
        for hook in self:
            hook(SimpleNamespace(get=lambda: {"name": name}))


class TraceTest(unittest.TestCase):
    def setUp(self):
        self.clock = clock = SimpleNamespace(ms=0)

        class Event:
            def __init__(self, enable_timing):
                assert enable_timing

            def record(self):
                self.ms = clock.ms

            def elapsed_time(self, later):
                return later.ms - self.ms

        self.cuda = SimpleNamespace(
            Event=Event, is_current_stream_capturing=lambda: False, synchronize=lambda: None
        )
        self.hooks = SimpleNamespace(launch_enter_hook=Hooks(), launch_exit_hook=Hooks())

    def launch(self, name, ms):
        self.hooks.launch_enter_hook.fire(name)
        self.clock.ms += ms
        self.hooks.launch_exit_hook.fire(name)

    def trace(self, triton):
        with Trace(self.cuda, triton) as trace:
            self.launch("first", 1)
            self.clock.ms += 2
            self.launch("second", 4)
            self.launch("first", 8)
            self.clock.ms += 16
        return {part["kernel"]: part["time_us"] for part in trace.parts()}

    def test_each_kernel_gets_its_launches_and_pytorch_the_rest(self):
        parts = self.trace(SimpleNamespace(knobs=SimpleNamespace(runtime=self.hooks)))
        self.assertEqual(parts, {"first": 9000, "second": 4000, BETWEEN: 18000})
        self.assertEqual(self.hooks.launch_enter_hook + self.hooks.launch_exit_hook, [])

    def test_without_triton_there_is_one_part(self):
        self.assertEqual(self.trace(None), {BETWEEN: 31000})


if __name__ == "__main__":
    unittest.main()
