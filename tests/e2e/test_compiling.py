"""The cache of binaries, their hashes, and a compiler that does not come back."""

import os
from pathlib import Path

from support import TestCase, tiny_kernel, wait_for

# Hangs on a marked source, and is g++ for any other.
STALLING_COMPILER = """\
#!/bin/sh
case " $* " in *" -E "*)
    source=$(cat)
    case $source in *stall_here*) sleep {seconds} ;; esac
    printf '%s\\n' "$source" | g++ "$@"
    exit ;;
esac
exec g++ "$@"
"""


def is_running(*words):
    wanted = "".join(f"{word}\0" for word in words).encode()
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            if path.read_bytes() == wanted:
                return True
        except OSError:
            continue
    return False


class CompilingTest(TestCase):
    def setUp(self):
        super().setUp()
        self.write_task()

    def check(self, source, *options, **more):
        self.write("mine.cu", source)
        return self.kbench_json("check", "tiny", "mine.cu", "--device", "cpu", *options, **more)

    def entries(self):
        """An entry that is written again has another inode."""
        paths = (self.home / ".cache/kbench-tui/binaries").glob("*/*")
        return {(path, path.stat().st_ino) for path in paths}

    def test_only_what_has_changed_is_compiled_again(self):
        first = self.check(tiny_kernel())
        kept = self.entries()
        self.assertEqual(len(kept), 4)  # The harness, the reference, the start and this one.
        self.assertEqual(self.check(tiny_kernel())["binary"], first["binary"])
        self.assertEqual(self.entries(), kept)

        other = self.check(tiny_kernel(), "--config", "BLOCK=32")
        self.assertNotEqual(other["binary"], first["binary"])
        self.assertEqual(len(self.entries() - kept), 1)

    def test_a_changed_header_is_noticed(self):
        source = '#include "factor.h"\n' + tiny_kernel("y[i] = FACTOR * x[i];")
        self.write("factor.h", "#define FACTOR 2\n")
        self.check(source)
        self.write("factor.h", "#define FACTOR 3\n")
        self.assertEqual(self.check(source, status=1)["status"], "wrong")

    def test_a_size_of_zero_keeps_nothing(self):
        self.check(tiny_kernel(), "--cache-size", 0)
        self.assertEqual(self.entries(), set())

    def assert_repeatable(self, task, file, *options):
        words = "check", task, file, "--compile-only", *options
        hashes = {self.kbench_json(*words)["binary"] for _ in range(2)}
        self.assertEqual(len(hashes), 1, hashes)

    def test_the_cpu_device_makes_the_same_binary_every_time(self):
        self.assert_repeatable("tiny", "tiny/start.cu", "--device", "cpu")

    def test_nvrtc_makes_the_same_binary_every_time(self):
        self.require("nvcc")
        hidden = "namespace { __device__ float factor = 2; }\n"
        self.write("mine.cu", hidden + tiny_kernel("y[i] = factor * x[i];"))
        self.assert_repeatable("tiny", "mine.cu", "--arch", "sm_90a")

    def test_a_compiler_that_hangs_is_ended_and_the_kernel_times_out(self):
        self.require("g++")
        seconds = f"600.{os.getpid()}"
        compiler = self.write("bin/c++", STALLING_COMPILER.format(seconds=seconds), executable=True)
        environment = {"CXX": str(compiler)}
        # All else then comes from the cache, and so needs no time.
        self.check(tiny_kernel(), env=environment)
        stalling = tiny_kernel(note="stall_here")
        result = self.check(stalling, "--compile-timeout", 1, env=environment, status=1)
        self.assertEqual(result["status"], "timeout")
        self.assertIn("compiling took more than 1 s (--compile-timeout)", result["message"])
        wait_for(lambda: not is_running("sleep", seconds), "the compiler to end")

    def test_a_search_whose_time_is_up_does_not_wait_for_a_compiler(self):
        self.require("g++")
        script = STALLING_COMPILER.replace("stall_here", "'#define BLOCK 128'").format(seconds=600)
        environment = {"CXX": str(self.write("bin/c++", script, executable=True))}
        self.check(tiny_kernel(), env=environment)
        words = "run", "tiny", "--device", "cpu", "--strategy", "sweep", "--time", "2s"
        state = self.kbench_json(*words, "--compile-timeout", 600, env=environment)
        self.assertNotIn("timeout", {each["status"] for each in state["candidates"]})
