"""`check` on the cpu device: each status, and the launch form's errors."""

from support import TINY_TASK, TestCase, tiny_kernel


class CheckTest(TestCase):
    def check(self, source, *options, status=1):
        self.write_task()
        self.write("my kernel.cu", source)
        return self.kbench_json(
            "check", "tiny", "my kernel.cu", "--device", "cpu", *options, status=status
        )

    def assert_rejected(self, source, verdict, *parts, options=()):
        result = self.check(source, *options)
        self.assertEqual(result["status"], verdict, result["message"])
        self.assertIsNone(result["time_us"])
        for part in parts:
            self.assertIn(part, result["message"])

    def test_a_right_kernel_gets_a_time_and_a_speedup(self):
        result = self.check(tiny_kernel(), status=0)
        self.assertEqual((result["status"], result["message"]), ("ok", ""))
        self.assertTrue(result["device"].startswith("cpu"))
        self.assertGreater(result["time_us"], 0)
        self.assertGreater(result["speedup"], 0)
        timed = [each["size"] for each in result["measurements"] if each["time_us"]]
        self.assertEqual(timed, ["N=1000"])

    def test_a_time_is_printed_with_its_uncertainty_and_the_baseline(self):
        self.write_task(ini=TINY_TASK.replace("[task]", "[task]\nbaseline = reference.cu"))
        text = self.kbench("check", "tiny", "tiny/start.cu", "--device", "cpu").stdout
        self.assertRegex(text, r"N=1000 +ok +[\d.]+ .s \+/- [\d.]+% over \d+ runs")
        self.assertRegex(text, r"baseline: [\d.]+ .s; this kernel runs at [\d.]+x its speed")

    def test_a_wrong_element_is_named(self):
        source = tiny_kernel("y[i] = i == 3 ? 1e6f : 2 * x[i];")
        self.assert_rejected(source, "wrong", "N=5", "y[3]", "1000000")

    def test_a_hidden_size_is_checked(self):
        self.assert_rejected(tiny_kernel("y[i] = N == 257 ? 0 : 2 * x[i];"), "wrong", "N=257")

    def test_a_compiler_error_has_the_file_and_its_own_line(self):
        self.assert_rejected(tiny_kernel("y[i] = nothing;"), "compile", "my kernel.cu:8", "nothing")

    def test_a_leftover_host_launcher_is_called_that(self):
        source = tiny_kernel() + "void run(float *x, float *y) { twice<<<1, 1>>>(x, y, 1); }\n"
        self.assert_rejected(source, "compile", "my kernel.cu:11", "device code only")

    def test_a_fault_is_a_crash(self):
        self.assert_rejected(tiny_kernel("y[i + (1ll << 40)] = 1;"), "crash", "N=5")

    def test_a_hang_is_a_timeout(self):
        spin = "for (long long k = 0; k < 1ll << 36; k++) *(volatile float *)y = 1;"
        self.assert_rejected(tiny_kernel(spin), "timeout", "1 s", options=("--timeout", "1"))

    def test_an_unknown_directive_is_invalid(self):
        source = tiny_kernel().replace("//@ tune", "//@ tuen")
        self.assert_rejected(source, "invalid", "my kernel.cu:2", "did you mean 'tune'")

    def test_a_buffer_of_another_type_is_invalid(self):
        source = tiny_kernel().replace("const float *x", "const double *x")
        self.assert_rejected(source, "invalid", "my kernel.cu:3", "parameter 1", "double *")

    def test_a_missing_argument_is_invalid(self):
        source = tiny_kernel().replace("(x, y, N)", "(x, y)")
        self.assert_rejected(source, "invalid", "takes 3 arguments")

    def test_a_value_that_does_not_fit_is_invalid(self):
        source = tiny_kernel().replace("int N)", "short N)")
        self.assert_rejected(source, "invalid", "1048576", "does not fit")

    def test_arguments_convert_to_wider_and_real_types(self):
        source = tiny_kernel("y[i] = two * x[i];").replace("int N)", "size_t N, double two)")
        result = self.check(source.replace("(x, y, N)", "(x, y, N, 2)"), status=0)
        self.assertEqual(result["status"], "ok")

    def test_config_chooses_the_values(self):
        source = tiny_kernel("y[i] = (BLOCK == 32 ? 3 : 2) * x[i];")
        self.assert_rejected(source, "wrong", options=("--config", "BLOCK=32"))

    def test_values_that_the_file_lacks_are_a_mistake_on_the_command_line(self):
        for config in ("garbage", "FOO=1", "BLOCK=7"):
            result = self.check(tiny_kernel(), "--config", config, status=2)
            self.assertIn("--config", result["error"])

    def test_what_did_not_compile_has_no_binary(self):
        result = self.check(tiny_kernel("y[i] = missing;"), status=1)
        self.assertEqual((result["binary"], result["is_cpu"]), (None, True))

    def test_what_a_kernel_prints_stays_out_of_the_output(self):
        source = tiny_kernel('y[i] = 2 * x[i]; if (i == 0) printf("KBW1 {}\\n");')
        self.assertEqual(self.check(source, status=0)["status"], "ok")

    def test_a_rejected_start_is_given_as_the_reason_for_no_speedup(self):
        self.write_task(start=tiny_kernel("y[i] = x[i];"))
        result = self.kbench("check", "tiny", "tiny/reference.cu", "--device", "cpu")
        self.assertIn("start was rejected (wrong)", result.stderr)

    def test_a_missing_file_is_a_usage_error(self):
        self.assertIn("gone.cu", self.kbench("check", "gelu", "gone.cu", status=2).stderr)
