"""The first pass of `capture`, through the double of the driver. tests/slow has the recording."""

import json
import signal
import time
from pathlib import Path

from capture_support import SCALE, CaptureCase
from support import ROOT, wait_for

KERNELS = f"""{SCALE}
namespace cub {{
__global__ void DeviceScan(float *y) {{ y[0] = 1; }}
}}
template <int STEP> __global__ void bump(float *y) {{ y[threadIdx.x] += STEP; }}
"""

BODY = """\
    float *x = filled<float>(1000), *y = filled<float>(1000);
    const char *mode = argc > 1 ? argv[1] : "";
    do {
        scale<<<10, 100>>>(y, x, 2, 1000);
        if (FILE *mark = !strcmp(mode, "forever") ? fopen("running", "w") : nullptr)
            fclose(mark);
    } while (!strcmp(mode, "forever"));
    if (!strcmp(mode, "parent"))
        return system(argv[0]);
    cub::DeviceScan<<<1, 200>>>(y);
    kb_double_begin_graph();
    bump<2><<<1, 100>>>(y);
    kb_double_end_graph();
    for (int i = 0; i < 3; i++)
        kb_double_launch_graph();
    printf("no input file\\n");
    return !strcmp(mode, "fail") ? 3 : 0;
"""


class FirstPass(CaptureCase):
    def test_ranks_kernels_in_graphs_and_children_and_reports_what_goes_wrong(self) -> None:
        program = self.build_program(KERNELS, BODY)

        with self.subTest("shares"):
            index = self.capture("--top", 0, "--", program, "parent")
            kernels = index["kernels"]
            self.assertEqual(list(kernels), ["scale", "bump<2>", "cub::DeviceScan"])
            self.assertEqual([each["calls"] for each in kernels.values()], [2, 3, 1])
            self.assertAlmostEqual(kernels["scale"]["share"], 2000 / 2500)
            self.assertAlmostEqual(kernels["bump<2>"]["time_us"], 0.3)
            self.assertEqual(kernels["cub::DeviceScan"]["why_not"], "it belongs to CUB")
            self.assertAlmostEqual(index["gpu_s"], 2.5e-6, delta=1e-9)
            self.assertEqual(index["command"], [program, "parent"])
            saved = json.loads(Path("hot/capture.json").read_text())
            self.assertEqual(saved["kernel_s"], index["kernel_s"])
            self.assertIn("run 1 of at most 3", self.progress)

        with self.subTest("table"):
            table = self.kbench("capture", "--top", 0, "--", program).stdout
            self.assertRegex(table, r"66\.7% +1\.00 us +1 +scale +none: ")
            self.assertIn("kernels ran for 1.50 us of that", table)

        with self.subTest("limit"):
            began = time.monotonic()
            index = self.capture("--top", 0, "--run-limit", 0.5, "--", program, "forever")
            self.assertTrue(index["was_stopped"])
            self.assertGreater(index["kernels"]["scale"]["calls"], 0)
            self.assertLess(time.monotonic() - began, 60)

        with self.subTest("interrupt"):
            Path("running").unlink()
            process = self.start("capture", "-o", "stopped", "--", program, "forever")
            wait_for(Path("running").exists)
            process.send_signal(signal.SIGINT)
            self.assertEqual(process.wait(), 1)
            self.assertFalse(Path("stopped").exists())

        self.write("amd", "#!/bin/sh\n# libamdhip64.so\n", executable=True)
        failures = [
            ([program, "fail"], {}, "ended with exit status 3:\nno input file"),
            ([program], {"KB_DOUBLE_PROFILER": "1"}, "another profiler"),
            (["true"], {}, "never started CUDA"),
            (["./amd"], {}, "built for AMD GPUs"),
            (["./missing"], {}, "cannot run ./missing"),
        ]
        for command, environment, message in failures:
            with self.subTest(message):
                result = self.kbench(
                    "capture", "-o", "hot", "--", *command, status=2, env=environment
                )
                self.assertIn(message, result.stderr)
                self.assertTrue(Path("hot/capture.json").exists())

        with self.subTest("unknown kernel"):
            result = self.kbench("capture", "--kernel", "scael", "--", program, status=2)
            self.assertIn("did you mean 'scale'?", result.stderr)
        self.assertEqual(list(self.tmp.iterdir()), [])


# Each pair is one of our copies of NVIDIA's structs and NVIDIA's own, with members that must agree.
LAYOUTS = [
    (
        "kb_kernel_activity",
        "CUpti_ActivityKernel9",
        "kind=kind start_ns=start end_ns=end grid=gridX block=blockX name=name "
        "shared_bytes=dynamicSharedMemory correlation=correlationId",
    ),
    (
        "kb_driver_call",
        "CUpti_CallbackData",
        "arguments=functionParams result=functionReturnValue symbol=symbolName "
        "kept=correlationData correlation=correlationId",
    ),
    ("kb_resource_event", "CUpti_ResourceData", "module=resourceDescriptor"),
    ("kb_loaded_module", "CUpti_ModuleResourceData", "size=cubinSize image=pCubin"),
    ("kb_launch_arguments", "cuLaunchKernel_params", "shape=gridDimX stream=hStream extra=extra"),
    ("kb_launch_ex_arguments", "cuLaunchKernelEx_params", "function=f extra=extra"),
    ("kb_launch_config", "CUlaunchConfig", "stream=hStream attribute_count=numAttrs"),
    ("kb_launch_attribute", "CUlaunchAttribute", "id=id value=value"),
    ("kb_kernel_node", "CUDA_KERNEL_NODE_PARAMS_v2", "parameters=kernelParams context=ctx"),
]


class VendorStructs(CaptureCase):
    def test_our_copies_agree_with_the_toolkit(self) -> None:
        """The double shares these copies, so it could not show a mistake in them."""
        self.require("cc")
        header = Path("/usr/local/cuda/include/cupti.h")
        if not header.exists():
            self.skipTest("CUPTI's headers are not installed")
        lines = ["#include <cupti.h>", '#include "project/capture/inject/vendor.h"']
        for ours, theirs, members in LAYOUTS:
            for member in members.split():
                our, their = member.split("=")
                condition = f"offsetof({ours}, {our}) == offsetof({theirs}, {their})"
                lines.append(f'_Static_assert({condition}, "{member}");')
        folders = ("-I", ROOT, "-I", header.parent)
        self.command("cc", "-fsyntax-only", "-w", *folders, "-x", "c", "-", stdin="\n".join(lines))
