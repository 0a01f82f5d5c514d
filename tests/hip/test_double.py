"""The hip device's runtime path, against the stand-in for ROCm in tests/hip/double.

It shows that the calls are made rightly and that their results are understood. No AMD code runs.
"""

import os
import shutil
from pathlib import Path

import amd

import support

# Builds, whatever it is given, a library that looks for its device code as ROCm 6.0 to 6.3 do.
HIPCC_OF_ROCM_6 = r"""#!/bin/sh
while [ "$1" != -o ]; do shift; done
exec cc -shared -fPIC -x c - -o "$2" <<'END'
#include <stdio.h>
#include <stdlib.h>
__attribute__((constructor)) static void find_own_file(void)
{
    unsigned long low, high, here = (unsigned long)find_own_file;
    char line[4096], name[4096];
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps)) {
        int fields = sscanf(line, "%lx-%lx %*s %*s %*s %*s %s", &low, &high, name);
        if (fields == 3 && here >= low && here < high)
            fprintf(stderr, "%s %s", fopen(name, "r") ? "opened" : "cannot open", name);
    }
    _Exit(1);
}
END
"""


class DoubleTestCase(support.TestCase):
    release = 6

    def setUp(self):
        super().setUp()
        os.environ["ROCM_PATH"] = str(support.BUILD / f"double-{self.release}")
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
        config = Path.home() / ".config/kbench-tui/config.ini"
        config.write_text(config.read_text().replace("device = cpu\n", ""))

    def cards(self, **options):
        devices = self.kbench_json("devices", **options)["devices"]
        return [each for each in devices if each["spec"].startswith("hip")]

    def cooperative(self, blocks):
        body = "for (; i < n; i += 64) y[i] = s * x[i];"
        return amd.launch_form(body, launch=f"<<<{blocks}, 64>>>(y, x, N, s) cooperative")


class Rocm6Test(amd.Running, DoubleTestCase):
    def test_the_cards_are_described(self):
        named, nameless = self.cards()
        facts = {
            "spec": "hip:0",
            "kind": "hip",
            "name": "Test double 210 (2 CUs)",
            "arch": "gfx90a",
            "uuid": "GPU-0123456789abcdef@ffff:c1:00.0",
            "driver": "HIP 6.2",
            "compiler": "hipRTC 6.2",
            "warp_size": 64,
            "max_threads_per_sm": 2048,
            "max_shared_bytes": 65536,
            "l2_bytes": 8 << 20,
            "peak_flops": 2 * 128 * 2 * 1.7e9,
            "usable": True,
        }
        self.assertEqual({name: named[name] for name in facts}, facts)
        self.assertEqual(nameless["name"], "AMD gfx90a (2 CUs)")
        self.assertEqual(nameless["uuid"], "GPU-@ffff:c2:00.0")

    def test_auto_takes_the_card_unless_it_is_hidden(self):
        words = "check", self.task("scale"), amd.SCALE / "reference.cu"
        self.assertIn("Test double", self.kbench_json(*words)["device"])
        hidden = {"HIP_VISIBLE_DEVICES": "-1"}
        self.assertRegex(self.kbench_json(*words, env=hidden)["device"], "^sim")
        if not Path("/dev/kfd").exists():
            self.assertIn("no AMD driver here (/dev/kfd)", self.cards(env=hidden)[0]["problem"])

    def test_a_card_that_is_not_there_is_explained(self):
        words = "check", self.task("scale"), amd.SCALE / "reference.cu", "--device", "hip:2"
        result = self.kbench(*words, status=None)
        self.assertIn("there is no hip:2; the driver sees 2 GPUs", result.stderr)

    def test_a_cooperative_launch_has_to_fit(self):
        self.expect_ok(self.write("fits.cu", self.cooperative(1)))
        self.expect(self.cooperative(2), "invalid", "my.cu:1: .*must fit the GPU at once")

    def test_what_an_earlier_hipcc_may_have_built_is_not_taken_from_the_cache(self):
        shutil.copytree(os.environ["ROCM_PATH"], self.folder / "rocm", symlinks=True)
        os.environ["ROCM_PATH"] = str(self.folder / "rocm")

        def count_binaries():
            self.expect_ok(amd.SCALE / "reference.cu")
            return len(list((self.home / ".cache/kbench-tui/binaries").glob("*/*")))

        self.write("rocm/bin/hipcc", "#!/bin/sh\n", executable=True)
        count = count_binaries()
        self.assertGreater(count, 0)
        self.assertEqual(count_binaries(), count)
        self.write("rocm/bin/hipcc", "#!/bin/sh\n# A later release.\n", executable=True)
        self.assertEqual(count_binaries(), 2 * count)

    def test_a_host_form_file_can_be_opened_by_the_name_in_its_mapping(self):
        shutil.copytree(os.environ["ROCM_PATH"], self.folder / "rocm", symlinks=True)
        os.environ["ROCM_PATH"] = str(self.folder / "rocm")
        self.write("rocm/bin/hipcc", HIPCC_OF_ROCM_6, executable=True)
        self.assertIn("opened /", self.run_file(amd.SCALE / "host.cu")["message"])

    def test_a_model_is_told_about_amd(self):
        self.write_task(ini=support.TINY_TASK.replace("N=1048576", "N=2000"))
        model = self.write("model", '#!/bin/sh\ncat >>"$0.prompts"\necho No.\n', executable=True)
        words = "--device", "hip", "--model", f"exec:{model}", "--budget", 1, "--session", "s"
        self.kbench("run", "tiny", *words, status=None)
        prompts = (self.folder / "model.prompts").read_text()
        for part in "gfx90a", "wavefronts of 64 threads", "<hip/hip_runtime.h>", "mfma":
            self.assertIn(part, prompts)
        self.assertIn("constexpr int WAVE = 64;", prompts)
        self.assertNotIn("inline PTX works", prompts)


class Rocm5Test(DoubleTestCase):
    release = 5

    def test_the_older_properties_and_events_serve(self):
        card = self.cards()[0]
        self.assertEqual((card["arch"], card["driver"]), ("gfx90a", "HIP 5.2"))
        self.assertEqual(card["l2_bytes"], 4 << 20)

    def test_a_cooperative_launch_needs_a_newer_release(self):
        ini = support.TINY_TASK.replace("N=1048576", "N=2000")
        self.write_task(ini=ini)
        source = support.tiny_kernel().replace("(x, y, N)", "(x, y, N) cooperative")
        result = self.kbench_json("check", "tiny", self.write("my.cu", source), status=1)
        self.assertEqual(result["status"], "unsupported")
        self.assertIn("needs a newer GPU or ROCm", result["message"])
