"""The Python form on older kernels, and with Pythons that are installed in other ways."""

import json
import os
import re
from pathlib import Path
from typing import Any

import support
from old_kernels import NO_LANDLOCK, WITH_FIRST_LANDLOCK, needs
from python_support import PYTHON, TORCH, TRITON, PythonCase

DESCRIBE = """
import json, sys, sysconfig
setting = sysconfig.get_config_var
library = f"{setting('LIBDIR')}/libpython{setting('LDVERSION')}.so"
print(json.dumps([sys.base_prefix, library, sysconfig.get_path("purelib")]))
"""

LAUNCHER = """
int Py_BytesMain(int argc, char **argv);
int main(int argc, char **argv) { return Py_BytesMain(argc, argv); }
"""

# A file with the ending .pth runs this line whenever Python starts.
NOTE_START = "import os, sys; sys.started_in = os.getpid(); {}\n"

FORKED = """
import os, sys, tempfile
from pathlib import Path

def is_refused(action):
    try:
        action()
    except OSError:
        return True
    return False

server = sys.started_in
assert server not in (os.getpid(), os.getppid())
assert {os.environ["TMPDIR"], os.environ["HOME"], tempfile.gettempdir()} == {os.getcwd()}
assert os.getpgrp() == os.getpid()
assert is_refused(Path("../outside").touch)
assert is_refused(lambda: open(f"/proc/{server}/mem", "rb"))
assert not any(each.is_socket() for each in Path("/proc/self/fd").iterdir()) or CAN_HAVE_SOCKETS
raise ValueError(f"forked from {server}.")
"""


class OlderKernels(PythonCase):
    wrapper: tuple[str, ...] = ()

    def kbench(self, *words: support.Word, **options: Any) -> Any:
        return self.command(*self.wrapper, self.program, *words, **options)

    def assert_triton_compiles(self) -> None:
        self.device = "auto"
        result = self.check(self.task(), TRITON, "--compile-only", "--arch=sm_90a", status=None)
        self.assertEqual(result["status"], "ok", result["message"])
        # A file is also "ok" if its kernels were not reached, and then has no registers.
        launches = result["details"].get("launches", [])
        self.assertEqual({bool(launch["registers"]) for launch in launches}, {True}, result)

    @needs("Landlock")
    def test_triton_fills_its_cache_where_no_file_may_change_folders(self) -> None:
        self.wrapper = WITH_FIRST_LANDLOCK
        self.assert_triton_compiles()

    @needs("user namespaces")
    def test_triton_compiles_and_pytorch_runs_without_landlock(self) -> None:
        self.wrapper = NO_LANDLOCK
        self.assertEqual(self.check(self.task(), TORCH)["status"], "ok")
        self.assert_triton_compiles()


class EnvironmentCase(PythonCase):
    def make_environment(self) -> Path:
        """Its `python` has an RPATH, as conda's and uv's have, and its packages are links."""
        base, library, packages = json.loads(self.command(str(PYTHON), "-c", DESCRIBE).stdout)
        prefix = self.home / "environment"
        self.write(prefix / "pyvenv.cfg", f"home = {base}/bin\n")
        own_packages = prefix / Path(*Path(packages).parts[-3:])
        own_packages.mkdir(parents=True)
        for package in Path(packages).iterdir():
            (own_packages / package.name).symlink_to(package)

        (prefix / "bin").mkdir()
        rpath = f"-Wl,--disable-new-dtags,-rpath,$ORIGIN/../lib:{Path(library).parent}"
        source = self.write("launcher.c", LAUNCHER)
        self.command("cc", source, library, rpath, "-o", prefix / "bin/python")
        source = self.write("math.c", "int answer;")
        self.command("cc", "-shared", "-fPIC", source, "-o", prefix / "lib/libonly_here.so")
        return prefix


class OtherInstallations(EnvironmentCase):
    def test_a_library_is_found_by_the_rpath_of_python_and_compilers_are_not_misled(self) -> None:
        os.environ["LD_LIBRARY_PATH"] = f"{os.environ.get('LD_LIBRARY_PATH', '')}:/usr/lib"
        source = (
            "import ctypes\nimport os\n"
            'ctypes.CDLL("libonly_here.so")\n'
            f'assert os.environ["LD_LIBRARY_PATH"] == "{os.environ["LD_LIBRARY_PATH"]}"\n'
        )
        python = ("--python", self.make_environment())
        result = self.check(self.task(), source + TORCH, *python, status=None)
        self.assertEqual(result["status"], "ok", result["message"])

    def test_bytecode_that_the_environment_lacks_is_kept_in_the_cache(self) -> None:
        os.environ["PYTHONPYCACHEPREFIX"] = str(self.home / "no-bytecode")
        self.assertEqual(self.check(self.task(), TORCH)["status"], "ok")
        kept = self.home / ".cache/kbench-tui/bytecode"
        self.assertTrue(any(kept.glob("**/torch/nn/modules/linear.*.pyc")))
        self.assertFalse(any(kept.glob("**/kbench_worker")))


class Forking(EnvironmentCase):
    def check_after(self, statement: str, source: str) -> Any:
        """Checks the source in an environment that runs the statement as it starts."""
        prefix = self.make_environment()
        self.write(next(prefix.glob("lib/*/*-packages")) / "own.pth", NOTE_START.format(statement))
        return self.check(self.task(), source + TORCH, "--python", prefix, status=None)

    @needs("Landlock")
    def test_a_forked_worker_is_sandboxed_and_the_server_ends_with_the_command(self) -> None:
        result = self.check_after("", f"CAN_HAVE_SOCKETS = {self.device != 'cpu'}{FORKED}")
        server = re.search(r"ValueError: forked from (\d+)\.", result["message"])
        assert server, result["message"]
        self.assertFalse(Path("/proc", server[1]).exists())

    def assert_is_not_forked_after(self, statement: str) -> None:
        source = "import os, sys\nassert sys.started_in == os.getpid()\n"
        result = self.check_after(statement, source)
        self.assertEqual(result["status"], "ok", result["message"])

    def test_no_worker_is_forked_from_a_python_that_keeps_a_file_open(self) -> None:
        self.assert_is_not_forked_after("sys.kept = open(os.devnull)")

    def test_no_worker_is_forked_from_a_python_that_has_started_a_thread(self) -> None:
        self.assert_is_not_forked_after(
            "import _thread, time; _thread.start_new_thread(time.sleep, (600,)); time.sleep(0.1)"
        )
