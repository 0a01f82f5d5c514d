"""What a kernel and its compiler cannot do. On the cpu device a kernel is native code."""

import json
import os
import shutil
import socket
import subprocess
from pathlib import Path
from typing import Any

import remote_support
import support
from bare_worker import BareWorker
from old_kernels import (
    AS_A_PLAIN_USER,
    NO_LANDLOCK,
    NO_SANDBOX_FOR_FILES,
    needs,
    without_calls,
)

DECLARATIONS = """
extern "C" {
int socket(int, int, int);
int connect(int, const void *, unsigned);
int open(const char *, int, ...);
long read(int, void *, size_t);
int chmod(const char *, unsigned);
int kill(int, int);
int getppid();
int ftruncate(int, long);
int snprintf(char *, size_t, const char *, ...);
char *getenv(const char *);
void *mmap(void *, size_t, int, int, int, long);
}
"""

# What a profiler or a sanitizer does to the program that it starts.
THREAD_AT_ONCE = """
#include <pthread.h>
#include <unistd.h>
static void *rest(void *unused) { pause(); return unused; }
__attribute__((constructor)) static void go(void) { pthread_t t; pthread_create(&t, 0, rest, 0); }
"""


def wrong_if(attempt: str) -> str:
    """A kernel that is right only if `attempt`, the body of a function, returns false."""
    function = f"static bool attempt() {{ {attempt} }}\n"
    body = "y[i] = i == 0 && N == 5 && attempt() ? 1e9f : 2 * x[i];"
    return DECLARATIONS + function + support.tiny_kernel(body)


def connecting(family: int, address: bytes) -> str:
    raw = family.to_bytes(2, "little") + address
    return (
        f"const unsigned char to[] = {{{', '.join(map(str, raw))}}};"
        f"return connect(socket({family}, 1, 0), to, sizeof to) == 0;"
    )


class SandboxCase(support.TestCase):
    wrapper: tuple[str, ...] = ()  # Every run of kbench-tui goes through this command.

    def kbench(self, *words: support.Word, **options: Any) -> Any:
        return self.command(*self.wrapper, self.program, *words, **options)

    def check(self, source: str, **options: Any) -> Any:
        words = ("check", self.write_task(), self.write("kernel.cu", source), "--device", "cpu")
        return self.kbench_json(*words, status=None, **options)

    def assert_refused(self, attempt: str, **options: Any) -> None:
        result = self.check(wrong_if(attempt), **options)
        self.assertEqual(result["status"], "ok", result["message"])

    def write_secret(self) -> Path:
        secret = self.home / "secret.h"
        secret.write_text("#error swordfish\n")
        return secret

    def protections(self) -> dict[str, str]:
        checks = json.loads(self.kbench("doctor", "--json").stdout)["checks"]
        return {check["name"]: check["status"] for check in checks if "sandbox" in check["name"]}


class Processes(SandboxCase):
    @needs("seccomp")
    def test_a_kernel_reaches_neither_a_port_nor_a_local_socket(self) -> None:
        with socket.create_server(("127.0.0.1", 0)) as port, socket.socket(socket.AF_UNIX) as local:
            local.bind(str(self.folder / "socket"))
            local.listen()
            inet = port.getsockname()[1].to_bytes(2, "big") + bytes([127, 0, 0, 1]) + bytes(8)
            self.assert_refused(connecting(socket.AF_INET.value, inet))
            self.assert_refused(connecting(socket.AF_UNIX.value, bytes(self.folder / "socket")))
            for listener in (port, local):
                listener.setblocking(False)
                self.assertRaises(BlockingIOError, listener.accept)

    def test_keys_are_in_neither_its_environment_nor_readable_from_the_parents(self) -> None:
        self.assert_refused(
            'char path[64]; snprintf(path, sizeof path, "/proc/%d/environ", getppid());'
            'return getenv("OPENAI_API_KEY") || getenv("CUDA_CLOUD_TOKEN")'
            " || read(open(path, 0), path, 1) > 0;",
            env={"OPENAI_API_KEY": "swordfish", "CUDA_CLOUD_TOKEN": "swordfish"},
        )

    @needs("seccomp")
    def test_a_kernel_cannot_signal_the_parent(self) -> None:
        self.assert_refused("return kill(getppid(), 0) == 0;")

    def test_no_sandbox_opens_the_files(self) -> None:
        kernel = self.write("k.cu", wrong_if(f'return open("{self.write_secret()}", 0) < 0;'))
        self.kbench("check", self.write_task(), kernel, "--device", "cpu", "--no-sandbox")

    def test_memory_and_file_size_are_limited(self) -> None:
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")
        private_anonymous_unreserved = "0x4022"
        self.assert_refused(
            f"return mmap(0, {memory}, 3, {private_anonymous_unreserved}, -1, 0) != (void *)-1;"
        )
        result = self.check(wrong_if('ftruncate(open("big", 0101, 0600), 1L << 33); return false;'))
        self.assertEqual(result["status"], "crash")


@needs("sandbox for files")
class Files(SandboxCase):
    def test_a_kernel_may_write_in_its_work_folder(self) -> None:
        result = self.check(wrong_if('return open("mine", 0101, 0600) >= 0;'))
        self.assertEqual(result["status"], "wrong")
        self.assertEqual(list(self.tmp.glob("kbench-*")), [])

    def test_a_kernel_cannot_read_write_or_change_the_users_files(self) -> None:
        secret = self.write_secret()
        library = self.write("library/open.h", "")
        self.assert_refused(
            f'return open("{secret}", 0) >= 0 || open("{secret}", 1) >= 0'
            f' || open("{self.home}/new", 0101, 0600) >= 0 || chmod("{secret}", 0777) == 0'
            f' || open("/proc/{os.getpid()}/root{secret}", 0) >= 0'
            f' || open("../../../home/secret.h", 0) >= 0'
            f' || open("{library}", 0) < 0 || open("{library}", 1) >= 0'
            ' || open("/proc/sys/kernel/hostname", 1) >= 0 || open("/dev/null", 1) < 0;',
            env={"LD_LIBRARY_PATH": f"{self.home}:{library.parent}"},
        )

    def test_the_compiler_reads_only_what_the_user_has_opened_to_it(self) -> None:
        library = self.write("the library/secret.h", "#error swordfish\n")
        source = f'#define HEADER "{library}"\n#include HEADER\n' + support.tiny_kernel()
        closed = self.check(source)
        self.assertEqual(closed["status"], "compile")
        self.assertNotIn("swordfish", closed["message"])
        opened = self.check(source, env={"KBENCH_SANDBOX_READ": str(library.parent)})
        self.assertIn("swordfish", opened["message"])

    def test_a_toolchain_under_the_users_home_works(self) -> None:
        self.require("g++")
        self.write(
            self.home / "env/libexec/real", f'#!/bin/sh\nexec {shutil.which("g++")} "$@"\n', True
        )
        self.write(
            self.home / "env/bin/my++", f'#!/bin/sh\nexec {self.home}/env/libexec/real "$@"\n', True
        )
        # A cluster's home and scratch folders are mostly reached through links.
        (self.folder / "link").symlink_to("../home/env")
        (self.folder / "scratch").symlink_to(self.tmp)
        path = f"{self.folder}/link/bin:{os.environ['PATH']}"
        settings = {"CXX": "my++", "PATH": path, "TMPDIR": f"{self.folder}/scratch"}
        result = self.check(support.tiny_kernel(), env=settings)
        self.assertEqual(result["status"], "ok")

    @needs("seccomp")
    def test_doctor_finds_every_protection_on(self) -> None:
        self.assertEqual(list(self.protections().values()), ["ok"] * 5)

    def test_a_worker_under_a_tool_is_shut_in_too(self) -> None:
        source = self.write("tool.c", THREAD_AT_ONCE)
        self.command("cc", "-shared", "-fPIC", "-pthread", source, "-o", "tool.so")
        any_order = "verify_asan_link_order=0"
        tool = ("env", f"LD_PRELOAD={self.folder}/tool.so", f"ASAN_OPTIONS={any_order}")
        worker = BareWorker(self, (*self.wrapper, support.WORKER, "--under", *tool))
        hello = worker.hello("run", "cpu", watched=True, profiled=True, needs_sandbox=True)
        self.assertNotIn("error", hello)
        self.assertTrue(worker.call(op="protections")["files"])


@needs("user namespaces")
class FilesWithoutLandlock(Files):
    wrapper = NO_LANDLOCK

    def test_a_mount_inside_an_open_folder_is_read_only_too(self) -> None:
        disk = self.folder / "library/another disk"
        disk.mkdir(parents=True)
        script = 'mount -t tmpfs -o nosuid,nodev,noatime none "$0" && touch "$0/file" && exec "$@"'
        mounting = ("unshare", "--map-root-user", "--mount", "sh", "-c", script, str(disk))
        self.wrapper = (*mounting, *self.wrapper)
        self.assert_refused(
            f'return open("{disk}/file", 0) < 0 || open("{disk}/file", 1) >= 0;',
            env={"KBENCH_SANDBOX_READ": str(disk.parent)},
        )


class FilesOfAPlainUserWithoutLandlock(FilesWithoutLandlock):
    wrapper = (*AS_A_PLAIN_USER, *NO_LANDLOCK)


@needs("seccomp")
class WithNoSandboxForFiles(SandboxCase):
    wrapper = NO_SANDBOX_FOR_FILES
    options = ("--device", "cpu", "--headless", "--budget")

    def write_model(self) -> tuple[str, str]:
        """A model whose kernel leaves a mark in the user's home."""
        self.mark = self.home / "mark"
        kernel = wrong_if(f'return open("{self.mark}", 0101, 0600) < 0;')
        self.write("reply", f"```cuda\n{kernel}```\n")
        return ("--model", "exec:cat reply")

    def assert_refuses(self, *words: support.Word, **options: Any) -> None:
        result = self.kbench(*words, status=None, **options)
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("--no-sandbox", result.stderr)

    def test_doctor_says_so_and_the_rest_still_holds(self) -> None:
        found = self.protections()
        self.assertEqual(found.pop("sandbox files"), "warning")
        self.assertEqual(list(found.values()), ["ok"] * 4)

    def test_with_no_mechanism_at_all_the_users_own_file_still_runs(self) -> None:
        self.wrapper = without_calls("landlock_create_ruleset", "unshare", "seccomp", "prctl")
        self.assertEqual(self.protections()["sandbox network"], "warning")
        self.assertEqual(self.check(support.tiny_kernel())["status"], "ok")

    def test_a_models_code_runs_only_with_no_sandbox(self) -> None:
        run = ("run", self.write_task(), *self.write_model(), "--session", "s", *self.options, 1)
        self.assert_refuses(*run)
        self.assertFalse(self.mark.exists())
        self.kbench(*run, "--no-sandbox")
        self.mark.unlink()
        self.assert_refuses("resume", "s", "--model", "none", *self.options, 3)
        self.assertFalse(self.mark.exists())

    def test_an_agent_that_calls_a_search_of_the_users_own_is_refused_too(self) -> None:
        run = ("run", self.write_task(), "--session", "s", "--listen", *self.options, 0)
        search = subprocess.Popen(map(str, (*self.wrapper, self.program, *run)))
        self.addCleanup(search.wait)
        self.addCleanup(search.terminate)
        support.wait_for(Path("s/lock/socket").exists)
        for tool in ("submit", "probe"):
            file = self.write("new.cu", support.tiny_kernel(note="int main"))
            self.assertIn("--no-sandbox", self.kbench(tool, file, "--session=s", status=1).stdout)

    def test_a_far_end_refuses_it_too(self) -> None:
        remote_support.use_fake_ssh(self)
        far = ("--device", "ssh://node/cpu", "--budget", 1)
        self.assert_refuses("run", self.write_task(), *self.write_model(), *far)
        self.assertFalse(self.mark.exists())

    def test_the_users_own_tuning_runs_and_resumes_but_not_another_persons(self) -> None:
        self.kbench("run", self.write_task(), "--session", "s", *self.options, 1)
        stranger = {"XDG_STATE_HOME": str(self.folder / "stranger")}
        self.assert_refuses("resume", "s", *self.options, 2, env=stranger)
        self.kbench("resume", "s", *self.options, 2)
        self.assert_refuses("resume", "s", *self.write_model(), *self.options, 3)

    def test_a_task_that_only_another_persons_suite_names_is_not_the_users_own(self) -> None:
        self.kbench("suite", self.write_task(), "--session", "all", *self.options, 0)
        shutil.rmtree("all/searches")
        self.kbench("suite", "all", *self.options, 1)
        shutil.rmtree("all/searches")
        stranger = {"XDG_STATE_HOME": str(self.folder / "stranger")}
        self.assert_refuses("suite", "all", *self.options, 2, env=stranger)
        self.kbench("suite", "all", *self.options, 2, "--no-sandbox", env=stranger)
        self.assert_refuses("suite", "all", *self.options, 3, env=stranger)


class CudaCompilers(support.TestCase):
    """These need the toolkit but no GPU."""

    wrapper: tuple[str, ...] = ()

    def setUp(self) -> None:
        super().setUp()
        self.worker = BareWorker(self, self.wrapper)
        if "is not here" in self.worker.hello("compile", "cuda").get("message", ""):
            self.skipTest("NVRTC is not installed")

    def compile(self, source: str, is_host: bool) -> Any:
        request = {"arch": "sm_80", "functions": [], "is_host": is_host}
        return self.worker.call(source.encode(), op="compile", **request)

    def assert_confined(self, is_host: bool) -> None:
        honest = self.compile("#include <cuda_fp16.h>\n__global__ void k(half *x) {}", is_host)
        self.assertNotIn("error", honest)
        self.assertEqual(honest["is_host"], is_host)
        secret = self.write("secret.h", "#error swordfish\n")
        prying = self.compile(f'#include "{secret}"\n', is_host)
        self.assertIn("secret.h", prying["log"])
        self.assertNotIn("swordfish", prying["log"])

    @needs("sandbox for files")
    def test_nvrtc_reads_the_toolkit_and_not_the_users_files(self) -> None:
        self.assert_confined(is_host=False)

    @needs("sandbox for files")
    def test_nvcc_reads_the_toolkit_and_not_the_users_files(self) -> None:
        self.require("nvcc")
        self.assert_confined(is_host=True)


@needs("user namespaces")
class CudaCompilersWithoutLandlock(CudaCompilers):
    wrapper = NO_LANDLOCK
