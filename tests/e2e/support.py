"""What the tests that drive the real programs share. The programs come from $KBENCH_BUILD."""

import contextlib
import json
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar
from unittest import mock

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("KBENCH_BUILD", "build")
PROGRAM = BUILD / "kbench-tui"
WORKER = BUILD / "kbench-worker"

# Seconds. Long, because it is only ever reached when a test fails.
PATIENCE = 120.0

TINY_TASK = """\
[task]
about     = Double each element of x.
reference = reference.cu
start     = start.cu
bytes     = 8*N

[args]
x = in  f32[N]
y = out f32[N]
N = i32

[sizes]
check  = N=5
check  = N=1000
hidden = N=257
time   = N=1048576
"""

T = TypeVar("T")
Word = str | int | Path


def tiny_kernel(
    body: str = "y[i] = 2 * x[i];", tune: str = "BLOCK = 64, 32, 128, 256", note: str = ""
) -> str:
    """A kernel for TINY_TASK. `body` runs for each i < N; a `note` makes the text differ."""
    return f"""\
// {note or "One thread for each element."}
//@ tune {tune}
//@ launch twice<<<cdiv(N, BLOCK), BLOCK>>>(x, y, N)
__global__ void twice(const float *x, float *y, int N)
{{
    int i = blockIdx.x * BLOCK + threadIdx.x;
    if (i < N) {{
        {body}
    }}
}}
"""


def wait_for(condition: Callable[[], T], what: str = "", timeout: float = PATIENCE) -> T:
    """Returns the first true value of the condition."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout:g} s in vain for {what or condition}")
        time.sleep(0.02)
    return value


def is_private(name: str) -> bool:
    """Whether this variable of the developer's must not reach a program under test."""
    name = name.upper()
    return (
        name.endswith(("_API_KEY", "_PROXY", "_BASE_URL"))
        or name.startswith(("XDG_", "GIT_", "TMUX"))
        or name in ("NO_COLOR", "EDITOR", "VISUAL", "LINES", "COLUMNS", "COLORTERM")
    )


def isolated_environment(folder: Path) -> dict[str, str]:
    """Makes home/, tmp/ and reports/ in the folder, and an environment that points there."""
    for name in ("home", "tmp", "reports"):
        (folder / name).mkdir()
    home = folder / "home"
    # Which rewrites are tuned, and to what, depends on timings: a test that wants it asks for it.
    (home / ".config/kbench-tui").mkdir(parents=True)
    # Without a GPU the default device is sim, which takes longer, so that is asked for too.
    device = (
        "" if Path("/dev/nvidiactl").exists() or Path("/dev/kfd").exists() else "device = cpu\n"
    )
    (home / ".config/kbench-tui/config.ini").write_text("tune-trials = 0\n" + device)
    reports = f"log_path={folder}/reports/report:exitcode=99"
    # Kernels crash on purpose, and the worker has to see the signal as it would in a plain build.
    signals = "handle_segv=0:handle_sigbus=0:handle_sigfpe=0:handle_sigill=0"
    return {name: value for name, value in os.environ.items() if not is_private(name)} | {
        "HOME": str(home),
        "XDG_CONFIG_HOME": str(home / ".config"),
        "XDG_CACHE_HOME": str(home / ".cache"),
        "XDG_DATA_HOME": str(home / ".local/share"),
        "XDG_STATE_HOME": str(home / ".local/state"),
        "TMPDIR": str(folder / "tmp"),
        "LC_ALL": "C.UTF-8",
        "ASAN_OPTIONS": f"{reports}:{signals}:allocator_may_return_null=1",
        "UBSAN_OPTIONS": f"{reports}:{signals}:print_stacktrace=1",
        "TSAN_OPTIONS": f"{reports}:{signals}",
    }


class TestCase(unittest.TestCase):
    """Each test works in an empty `self.folder`, with `self.home` and `self.tmp` of its own.

    os.environ is replaced for the length of the test, so every child is isolated, and a
    sanitizer's report from any of them fails the test.
    """

    program = PROGRAM
    maxDiff = None

    def setUp(self) -> None:
        base = Path(tempfile.mkdtemp(prefix="kbench-")).resolve()
        self.addCleanup(shutil.rmtree, base, ignore_errors=True)
        self.addCleanup(self._assert_no_reports, base / "reports")
        self.folder = base / "work"
        self.home = base / "home"
        self.tmp = base / "tmp"
        self.folder.mkdir()

        environment = mock.patch.dict(os.environ, isolated_environment(base), clear=True)
        environment.start()
        self.addCleanup(environment.stop)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.folder)

    def _assert_no_reports(self, folder: Path) -> None:
        reports = [path.read_text(errors="replace") for path in folder.iterdir()]
        if any(reports):
            self.fail("a sanitizer reported:\n" + "\n".join(reports))

    def require(self, *programs: str) -> None:
        """Skips the test unless these are on the PATH."""
        for program in programs:
            if not shutil.which(program):
                self.skipTest(f"{program} is not installed")

    def write(self, name: str | Path, text: str, executable: bool = False) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        if executable:
            path.chmod(0o755)
        return path

    def write_task(self, name: str = "tiny", start: str = "", ini: str = TINY_TASK) -> Path:
        """Writes a task that takes microseconds on any device, and returns its folder."""
        self.write(f"{name}/reference.cu", tiny_kernel("y[i] = x[i] + x[i];", "BLOCK = 32"))
        self.write(f"{name}/start.cu", start or tiny_kernel())
        return self.write(f"{name}/task.ini", ini).parent

    def command(
        self,
        *words: Word,
        status: int | None = 0,
        env: Mapping[str, str] | None = None,
        stdin: str = "",
        timeout: float = PATIENCE,
    ) -> subprocess.CompletedProcess[str]:
        """Runs any program to its end, and asserts its exit status unless that is None."""
        arguments = [str(word) for word in words]
        result = subprocess.run(
            arguments,
            env={**os.environ, **(env or {})},
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=timeout,
            check=False,
        )
        if status is not None and result.returncode != status:
            self.fail(
                f"{shlex.join(arguments)} exited with {result.returncode}, not {status}\n"
                f"stdout: {result.stdout}\nstderr: {result.stderr}"
            )
        return result

    def kbench(self, *words: Word, **options: Any) -> subprocess.CompletedProcess[str]:
        """Runs kbench-tui, with the options of `command`."""
        return self.command(self.program, *words, **options)

    def kbench_json(self, *words: Word, **options: Any) -> Any:
        """Runs kbench-tui with --json, and returns what it printed."""
        return json.loads(self.kbench(*words, "--json", **options).stdout)

    def start(self, *words: Word, **options: Any) -> subprocess.Popen[str]:
        """Starts kbench-tui with Popen's options. It is killed at the end of the test."""
        defaults: dict[str, Any] = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
        }
        arguments = [str(word) for word in (self.program, *words)]
        process = subprocess.Popen(arguments, encoding="utf-8", **(defaults | options))
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def terminal(
        self, *words: Word, size: tuple[int, int] = (80, 24), env: Mapping[str, str] | None = None
    ) -> "Tmux":
        """Starts kbench-tui in a terminal of (columns, rows), which closes with the test."""
        self.require("tmux")
        terminal = Tmux([self.program, *words], size, env)
        self.addCleanup(terminal.close)
        return terminal


class Tmux:
    """One program in a tmux server of its own. The screen stays readable after the program ends."""

    def __init__(
        self,
        command: Sequence[Word],
        size: tuple[int, int] = (80, 24),
        env: Mapping[str, str] | None = None,
    ) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="tmux-"))
        config = self._folder / "config"
        config.write_text("set -g status off\nset -g remain-on-exit on\nset -s escape-time 0\n")
        settings = [f"{name}={value}" for name, value in (env or {}).items()]
        window: list[Word] = ["-x", size[0], "-y", size[1], "-c", Path.cwd()]
        self.tmux("-f", config, "new-session", "-d", *window, "env", *settings, *command)
        self.pid = int(self.variable("pane_pid"))

    def tmux(self, *words: Word) -> str:
        arguments = [str(word) for word in ("tmux", "-u", "-S", self._folder / "socket", *words)]
        return subprocess.check_output(arguments, encoding="utf-8", timeout=PATIENCE)

    def variable(self, name: str) -> str:
        """One of tmux's format variables, such as alternate_on."""
        return self.tmux("display-message", "-p", f"#{{{name}}}").strip()

    def send_keys(self, *keys: str) -> None:
        """Presses keys by tmux's names: "q", "Space", "Enter", "C-c"."""
        self.tmux("send-keys", "--", *keys)

    def type(self, text: str) -> None:
        self.tmux("send-keys", "-l", "--", text)

    def resize(self, columns: int, rows: int) -> None:
        self.tmux("resize-window", "-x", columns, "-y", rows)

    def capture(self, colours: bool = False) -> str:
        return self.tmux("capture-pane", "-p", *(["-e"] if colours else []))

    def wait_for(self, condition: Callable[[str], object], what: str = "the screen") -> str:
        """Returns the first screen that meets the condition."""

        def matching_screen() -> str:
            screen = self.capture()
            return screen if condition(screen) else ""

        try:
            return wait_for(matching_screen, what)
        except AssertionError as error:
            raise AssertionError(f"{error}; the screen shows:\n{self.capture()}") from None

    def wait_for_text(self, *texts: str) -> str:
        """Returns the first screen that shows them all."""
        return self.wait_for(lambda screen: all(text in screen for text in texts), repr(texts))

    def wait_for_exit(self) -> int:
        """Returns the exit status, or minus the signal that ended the program."""
        self.wait_for(lambda _: self._ending(), "the program to end")
        return int(self._ending())

    def _ending(self) -> str:
        # tmux 3.3 can miss the SIGCHLD of a pane; that of another child makes it look again.
        self.tmux("run-shell", "-b", "true")
        by_signal = self.variable("pane_dead_signal")
        return f"-{by_signal}" if by_signal else self.variable("pane_dead_status")

    def close(self) -> None:
        # A run outlives its terminal by design, so closing the terminal is not enough.
        with contextlib.suppress(subprocess.CalledProcessError, ProcessLookupError):
            if not self._ending():
                os.killpg(self.pid, signal.SIGKILL)
        with contextlib.suppress(subprocess.CalledProcessError):
            self.tmux("kill-server")
        shutil.rmtree(self._folder, ignore_errors=True)
