"""What a kernel and its compiler cannot do. On the cpu device a kernel is native code."""

import ctypes
import json
import os
import shutil
import socket
import struct
import subprocess
import sys
import unittest
from pathlib import Path
from typing import Any

import support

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

# Runs a command on what looks like a kernel without the named system calls.
WITHOUT_CALLS = """
import ctypes, errno, os, sys
library = ctypes.CDLL("libseccomp.so.2")
library.seccomp_init.restype = ctypes.c_void_p
rules = ctypes.c_void_p(library.seccomp_init(0x7FFF0000))
for name in sys.argv[1].split(","):
    call = library.seccomp_syscall_resolve_name(name.encode())
    assert library.seccomp_rule_add(rules, 0x50000 | errno.ENOSYS, call, 0) == 0
assert library.seccomp_load(rules) == 0
os.execv(sys.argv[2], sys.argv[2:])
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


def kernel_has(mechanism: str) -> bool:
    """Asks the kernel, not the product, so that a sandbox that is off fails and does not skip."""
    if mechanism == "Landlock":
        return ctypes.CDLL(None).syscall(444, None, 0, 1) > 0
    return "Seccomp:" in Path("/proc/self/status").read_text()


def needs(mechanism: str) -> Any:
    return unittest.skipUnless(kernel_has(mechanism), f"this kernel has no {mechanism}")


class Sandbox(support.TestCase):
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

    def protections(self, *wrapper: str) -> dict[str, str]:
        checks = json.loads(self.command(*wrapper, self.program, "doctor", "--json").stdout)
        return {check["name"]: check["status"] for check in checks["checks"]}

    def test_a_kernel_may_write_in_its_work_folder(self) -> None:
        result = self.check(wrong_if('return open("mine", 0101, 0600) >= 0;'))
        self.assertEqual(result["status"], "wrong")
        self.assertEqual(list(self.tmp.glob("kbench-*")), [])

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

    @needs("Landlock")
    def test_a_kernel_cannot_read_write_or_change_the_users_files(self) -> None:
        secret = self.write_secret()
        self.assert_refused(
            f'return open("{secret}", 0) >= 0 || open("{secret}", 1) >= 0'
            f' || open("{self.home}/new", 0101, 0600) >= 0 || chmod("{secret}", 0777) == 0;',
            env={"LD_LIBRARY_PATH": str(self.home)},
        )

    @needs("Landlock")
    def test_the_compiler_reads_only_what_the_user_has_opened_to_it(self) -> None:
        library = self.write("library/secret.h", "#error swordfish\n")
        source = f'#define HEADER "{library}"\n#include HEADER\n' + support.tiny_kernel()
        closed = self.check(source)
        self.assertIn("Permission denied", closed["message"])
        self.assertNotIn("swordfish", closed["message"])
        opened = self.check(source, env={"KBENCH_SANDBOX_READ": str(library.parent)})
        self.assertIn("swordfish", opened["message"])

    def test_no_sandbox_opens_the_files(self) -> None:
        kernel = self.write("k.cu", wrong_if(f'return open("{self.write_secret()}", 0) < 0;'))
        self.kbench("check", self.write_task(), kernel, "--device", "cpu", "--no-sandbox")

    def test_a_toolchain_under_the_users_home_works(self) -> None:
        self.require("g++")
        self.write(
            self.home / "env/libexec/real", f'#!/bin/sh\nexec {shutil.which("g++")} "$@"\n', True
        )
        self.write(
            self.home / "env/bin/my++", f'#!/bin/sh\nexec {self.home}/env/libexec/real "$@"\n', True
        )
        path = f"{self.home}/env/bin:{os.environ['PATH']}"
        result = self.check(support.tiny_kernel(), env={"CXX": "my++", "PATH": path})
        self.assertEqual(result["status"], "ok")

    def test_memory_and_file_size_are_limited(self) -> None:
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")
        private_anonymous_unreserved = "0x4022"
        self.assert_refused(
            f"return mmap(0, {memory}, 3, {private_anonymous_unreserved}, -1, 0) != (void *)-1;"
        )
        result = self.check(wrong_if('ftruncate(open("big", 0101, 0600), 1L << 33); return false;'))
        self.assertEqual(result["status"], "crash")

    @needs("seccomp")
    def test_without_landlock_the_rest_still_holds_and_doctor_says_so(self) -> None:
        found = self.protections(sys.executable, "-c", WITHOUT_CALLS, "landlock_create_ruleset")
        self.assertEqual(found["sandbox files"], "warning")
        for name in ("network", "keys", "processes", "limits"):
            self.assertEqual(found[f"sandbox {name}"], "ok", name)

    @needs("seccomp")
    def test_with_no_mechanism_at_all_kernels_still_run(self) -> None:
        bare = (sys.executable, "-c", WITHOUT_CALLS, "landlock_create_ruleset,seccomp,prctl")
        self.assertEqual(self.protections(*bare)["sandbox network"], "warning")
        task = self.write_task()
        self.command(*bare, self.program, "check", task, task / "start.cu", "--device", "cpu")

    @needs("seccomp")
    @needs("Landlock")
    def test_doctor_finds_every_protection_on(self) -> None:
        found = self.protections()
        self.assertEqual([s for name, s in found.items() if "sandbox" in name], ["ok"] * 5)


class CudaCompilers(support.TestCase):
    """These need the toolkit but no GPU, so they speak to a worker themselves."""

    def call(self, blob: bytes = b"", **request: object) -> Any:
        head = json.dumps(request).encode()
        self.worker.stdin.write(struct.pack("<4sIQ", b"KBW1", len(head), len(blob)) + head + blob)
        self.worker.stdin.flush()
        _, head_size, blob_size = struct.unpack("<4sIQ", self.worker.stdout.read(16))
        return json.loads(self.worker.stdout.read(head_size + blob_size)[:head_size])

    def setUp(self) -> None:
        super().setUp()
        version = self.kbench("--version").stdout.split()[1]
        pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        environment = {**os.environ, "CCACHE_DISABLE": "1"}
        self.worker = subprocess.Popen([support.WORKER], cwd=self.tmp, env=environment, **pipes)
        self.addCleanup(self.worker.__exit__, None, None, None)
        hello = self.call(op="hello", version=version, role="compile", backend="cuda")
        if "is not here" in hello.get("message", ""):
            self.skipTest("NVRTC is not installed")

    def compile(self, source: str, is_host: bool) -> Any:
        request = {"arch": "sm_80", "functions": [], "is_host": is_host}
        return self.call(source.encode(), op="compile", **request)

    def assert_confined(self, is_host: bool) -> None:
        honest = self.compile("#include <cuda_fp16.h>\n__global__ void k(half *x) {}", is_host)
        self.assertNotIn("error", honest)
        self.assertEqual(honest["is_host"], is_host)
        secret = self.write("secret.h", "#error swordfish\n")
        prying = self.compile(f'#include "{secret}"\n', is_host)
        self.assertIn("secret.h", prying["log"])
        self.assertNotIn("swordfish", prying["log"])

    @needs("Landlock")
    def test_nvrtc_reads_the_toolkit_and_not_the_users_files(self) -> None:
        self.assert_confined(is_host=False)

    @needs("Landlock")
    def test_nvcc_reads_the_toolkit_and_not_the_users_files(self) -> None:
        self.require("nvcc")
        self.assert_confined(is_host=True)
