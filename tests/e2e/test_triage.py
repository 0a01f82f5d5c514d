"""check's details and doctor, as far as they go without a GPU."""

import os

import support

TWO_LAUNCHES = """\
//@ scratch t = f32[N]
//@ launch keep<<<cdiv(N, 64), 64>>>(x, t, N)
//@ launch keep<<<1, 32>>>(x, t, 0) if N < 10
//@ launch twice<<<cdiv(N, 128), 128>>>(t, y, N)
__global__ void keep(const float *x, float *t, int N)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < N)
        t[i] = x[i];
}
__global__ void twice(const float *t, float *y, int N)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < N)
        y[i] = 2 * t[i];
}
"""


class Check(support.TestCase):
    def words(self, source: str) -> tuple[support.Word, ...]:
        return ("check", self.write_task(), self.write("mine/k.cu", source), "--device", "cpu")

    def test_each_launch_that_runs_has_a_row_with_its_time(self) -> None:
        details = self.kbench_json(*self.words(TWO_LAUNCHES))["details"]
        rows = details["launches"]
        self.assertEqual(details["size"], "N=1000")
        self.assertEqual(
            [(row["kernel"], row["line"], row["grid"], row["block"]) for row in rows],
            [("keep", 2, [16, 1, 1], [64, 1, 1]), ("twice", 4, [8, 1, 1], [128, 1, 1])],
        )
        for row in rows:
            self.assertGreater(row["time_us"], 0)
            self.assertIsNone(row["registers"])
        self.assertNotIn("profile", details)

    def test_a_profile_without_counters_is_labelled_an_estimate(self) -> None:
        result = self.kbench_json(*self.words(support.tiny_kernel()), "--profile")
        profile = result["details"]["profile"]
        self.assertTrue(profile["estimated"])
        self.assertAlmostEqual(
            profile["metrics"]["Bandwidth, GB/s"], 8 / result["time_us"], delta=0.006
        )

    def test_the_text_says_what_was_not_done_and_why(self) -> None:
        words = (*self.words(support.tiny_kernel()), "--asm", "--profile", "--no-sanitizer")
        text = self.kbench(*words).stdout
        self.assertIn("no PTX or SASS: the cpu device", text)
        self.assertIn("Estimated from the roofline", text)
        self.assertIn("sanitizer: not run: turned off", text)


class Doctor(support.TestCase):
    def find(self, name: str, *words: str, **options: object) -> dict[str, str]:
        checks = self.kbench_json("doctor", *words, **options)["checks"]
        return next(check for check in checks if check["name"] == name)

    def test_a_missing_key_is_a_problem_that_names_the_variable(self) -> None:
        model = self.find("model", "--model", "anthropic:any", status=1)
        self.assertEqual(model["status"], "problem")
        self.assertIn("ANTHROPIC_API_KEY", model["detail"])

    def test_the_model_is_not_asked(self) -> None:
        model = self.find("model", "--model", f"exec:touch {self.folder}/asked")
        self.assertEqual(model["status"], "ok")
        self.assertFalse(os.path.exists("asked"))

    def test_a_missing_compiler_comes_with_how_to_mend_it(self) -> None:
        compiler = self.find("cpu compiler", env={"CXX": "no-such-compiler"}, status=None)
        self.assertNotEqual(compiler["status"], "ok")
        self.assertIn("name a C++ compiler", compiler["detail"])

    def test_a_terminal_is_recognised(self) -> None:
        terminal = self.terminal("doctor", size=(200, 50))
        terminal.wait_for_text("model")
        screen = terminal.tmux("capture-pane", "-p", "-S", "-")
        self.assertRegex(screen, r"ok +terminal +\S+, UTF-8")
