"""`init` learns a task by watching the kernel run. tests/slow/test_learnt_*.py have more."""

import unittest

import learning
from learning import each


class LearningTest(learning.TestCase):
    def test_inputs_have_both_signs_and_scalars_differ(self) -> None:
        parameters = "const float *x, const float *w, float *y, float a, float b"
        unrelated = "__global__ void root(float *z) { z[0] = sqrtf(z[0]); }"
        source = each(parameters, "y[i] = x[i] > 0 ? a * x[i] : b * w[i];", unrelated)
        task = self.learn(source, "x = in f32[n] normal", "y = out f32[n]")
        self.assertEqual(self.status(task, each(parameters, "y[i] = a * x[i];")), "wrong")
        self.assertEqual(self.status(task, source.replace("b * w", "a * w")), "wrong")

    def test_packed_words_use_all_their_bits(self) -> None:
        source = each(
            "const unsigned *packed, const float *scale, float *w",
            "w[i] = (packed[i / 8] >> (i % 8 * 4) & 15) * scale[i / 128];",
        )
        task = self.learn(
            source,
            "packed = in u32[cdiv(n,8)] int(0, 4294967295)",
            "scale = in f32[cdiv(n,128)] normal",
        )
        self.assertEqual(
            self.status(task, source.replace("* scale", "* (i % 8 < 7) * scale")), "wrong"
        )

    def test_a_rewrite_has_to_keep_what_earlier_launches_added(self):
        source = each("const float *x, float *sums", "atomicAdd(&sums[i], x[i]);")
        task = self.learn(source, "sums = inout f32[n] normal")
        overwriting = source.replace("atomicAdd(&sums[i], x[i])", "sums[i] = x[i]")
        self.assertEqual(self.status(task, overwriting), "wrong")


if __name__ == "__main__":
    unittest.main()
