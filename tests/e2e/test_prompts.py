"""What a model is told of its earlier replies, beyond their times."""

import unittest

from support import TINY_TASK, TestCase, tiny_kernel

TWO_KERNELS = """\
//@ scratch kept = f32[N]
//@ launch keep<<<cdiv(N, 64), 64>>>(x, kept, N)
//@ launch dawdle<<<cdiv(N, 64), 64>>>(kept, y, N)
__global__ void keep(const float *x, float *kept, int N)
{
    int i = blockIdx.x * 64 + threadIdx.x;
    if (i < N)
        kept[i] = x[i];
}

__global__ void dawdle(const float *kept, volatile float *y, int N)
{
    int i = blockIdx.x * 64 + threadIdx.x;
    for (int round = 0; i < N && round < 100; round++)
        y[i] = 2 * kept[i];
}
"""
WRONG = tiny_kernel("y[i] = 3 * x[i];", note="Three times.")


class PromptTest(TestCase):
    def prompts(self, replies, *options, task=None):
        """Those of one chain, which gets the replies in turn."""
        for number, source in enumerate(replies):
            self.write(f"reply{number}", f"```cuda\n{source}```\n")
        script = "#!/bin/sh\nn=$(ls asked | wc -l)\ncat > asked/$n\ncat reply$n\n"
        self.write("model", script, executable=True)
        (self.folder / "asked").mkdir()
        shape = ("--chains=1", "--samples=1", f"--steps={len(replies)}", "--selector=puct")
        words = (task or self.write_task(), "--device=cpu", "--model=exec:./model", *shape)
        self.kbench_json("run", *words, *options)
        return [path.read_text() for path in sorted(self.folder.glob("asked/*"))]

    def test_a_failed_kernel_is_shown_until_a_correct_one_follows(self):
        first, second, third = self.prompts([WRONG, tiny_kernel(note="Mended."), WRONG])
        self.assertIn("# The last attempt failed (wrong)", second)
        self.assertIn("y is wrong", second)
        self.assertIn("y[i] = 3 * x[i];", second)
        for other in (first, third):
            self.assertNotIn("Three times.", other)

    def test_it_can_be_left_out(self):
        _, second = self.prompts([WRONG, WRONG], "--no-mend")
        self.assertIn("% of attempts", second)
        self.assertNotIn("Three times.", second)

    def test_each_of_several_launches_has_its_time(self):
        (prompt,) = self.prompts([WRONG], task=self.write_task(start=TWO_KERNELS))
        self.assertRegex(prompt, r"At N=1000: .* \(each timed apart, once: keep .*s; dawdle .*s\)")

    def test_the_baseline_is_the_time_to_beat(self):
        task = self.write_task(ini=TINY_TASK.replace("[task]", "[task]\nbaseline = start.cu"))
        _, second = self.prompts([WRONG, WRONG], task=task)
        self.assertRegex(second, r"the library routine that people use for this takes [\d.]+ .s")


if __name__ == "__main__":
    unittest.main()
