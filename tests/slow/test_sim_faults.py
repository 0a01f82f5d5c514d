"""The faults that the sim device names, and the harmless code that it must let pass."""

from sim_support import SimTestCase, tiled

LOCKED_COUNTER = """\
__shared__ int lock, count;
    if (threadIdx.x + threadIdx.y == 0) lock = count = 0;
    __syncthreads();
    if (threadIdx.x == 0) {
        while (atomicCAS(&lock, 0, 1) != 0) {}
        *(volatile int *)&count += 1;
        __threadfence_block();
        atomicExch(&lock, 0);
    }
    __shared__ int flag;
    flag = 1;"""


class SimFaultsTest(SimTestCase):
    def rejection(self, source):
        verdict = self.check(source, status=1)
        return f"{verdict['status']}: {verdict['message']}"

    def test_a_barrier_that_some_threads_skip_has_its_line(self):
        message = self.rejection(tiled(barrier="if (threadIdx.y < 4) __syncthreads();"))
        self.assertIn("mine.cu:9: only 128 of the block's 256 threads reach this barrier", message)

    def test_a_stray_write_has_its_line_and_its_buffer(self):
        message = self.rejection(tiled(last="y[N * N + 3] = 0;"))
        self.assertIn("mine.cu:14: thread 0 writes element 1092 of y, which has 1089", message)

    def test_a_stray_access_at_the_timed_size_alone_is_caught(self):
        message = self.rejection(tiled(last="if (N > 100) y[-1 - (int)blockIdx.x] = 0;"))
        self.assertRegex(message, r"^crash: at N=16384: mine.cu:14: .* element -1 of y")

    def test_a_race_that_spoils_no_answer_here_is_caught(self):
        message = self.rejection(tiled(last="if (N > 100) tile[threadIdx.y][threadIdx.x] = 0;"))
        self.assertRegex(message, r"^wrong: .* race on the shared array tile: .* line 14")

    def test_a_lock_and_writes_of_one_value_are_no_race(self):
        self.assertEqual(self.check(tiled(last=LOCKED_COUNTER))["status"], "ok")
        same_value = "__shared__ volatile int flag; flag = 1; if (flag != 1) y[0] = 0;"
        self.assertEqual(self.check(tiled(last=same_value))["status"], "ok")
