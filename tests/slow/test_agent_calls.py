"""The tools for coding agents: who opens the session, fresh sizes, probes, and long calls."""

import json
import os
import signal
from pathlib import Path

from agent_support import SLOW_START, AgentTestCase, BareClient, plain_kernel
from remote_support import use_fake_ssh
from support import TINY_TASK, tiny_kernel, wait_for

PROBE = """\
#include <cstdio>
#include <cstdlib>
//@ tune THREADS = 4, 8
//@ launch count<<<1, THREADS>>>(total)
__global__ void count(int *total) { atomicAdd(total, 1); }
int main()
{
    int *total;
    cudaMalloc(&total, sizeof(int));
    cudaMemset(total, 0, sizeof(int));
    count<<<3, THREADS>>>(total);
    int counted;
    cudaMemcpy(&counted, total, sizeof(int), cudaMemcpyDeviceToHost);
    printf("counted %d\\n", counted);
    ENDING
}
"""

# A kernel that has read the task, and does its work only at the sizes that are listed there.
ONLY_AT_LISTED_SIZES = plain_kernel(
    body="y[i] = N == 5 || N == 1000 || N == 257 || N == 1048576 ? 2 * x[i] : 0;"
)


class OpeningTest(AgentTestCase):
    def setUp(self):
        super().setUp()
        self.write_task(start=SLOW_START)

    def test_a_tool_opens_the_session_and_leaves_its_search_as_it_stands(self):
        shape = ("--chains", "1", "--samples", "1", "--tune-trials", "2")
        self.kbench("run", "tiny", "--device=cpu", "--session=s", "--model=folder:ask", *shape)
        before = self.kbench_json("show", "s")
        files = [self.write(f"{i}.cu", tiny_kernel(note=f"Idea {i}.")) for i in range(3)]
        callers = [self.start("submit", file, "--session=s", "--json") for file in files]
        answers = [json.loads(caller.communicate()[0]) for caller in callers]
        self.assertEqual(sorted(each["candidate"] for each in answers), [2, 3, 4])
        self.assertIn("the fastest of 3 configurations", answers[0]["text"])

        after = self.kbench_json("show", "s")
        for field in ("spent", "budget"):
            self.assertEqual(after[field], before[field])
        self.assertRegex(self.kbench("show", "s").stdout, "model +folder:")
        self.assertEqual(len(list(Path("ask").iterdir())), 1)
        self.assertFalse(Path("s/lock").exists())

    def test_a_submission_can_become_the_best_after_the_time_is_up(self):
        self.listen("--time=0.01")
        self.assertTrue(self.submit(plain_kernel())["is_best"])

    def test_the_socket_of_a_killed_search_is_replaced(self):
        search = self.listen()
        self.submit(plain_kernel("First."), "--quick")
        search.kill()
        search.wait()
        self.assertIn("First.", self.kbench("history", "--session=s").stdout)
        second = self.submit(plain_kernel("Second."), "--parent=1", "--quick")
        self.assertEqual((second["candidate"], second["status"]), (3, "ok"))

    def test_resume_takes_the_session_from_a_server_whose_calls_follow_it(self):
        self.kbench("run", "tiny", "--device=cpu", "--session=s", "--budget=0")
        client = BareClient(self)
        self.assertIn("#2 is correct", client.call("submit", source=plain_kernel())[0])
        search = self.start("resume", "s", "--listen")
        wait_for(lambda: f".{search.pid}." in str(list(Path("s").glob("lock/*"))), "the takeover")
        self.assertIn("#3 is rejected", client.call("submit", source="nonsense")[0])
        search.send_signal(signal.SIGTERM)
        self.assertRegex(search.communicate()[1], "#3 +agent .*invalid")
        self.assertIn("#4 is rejected", client.call("submit", source="more nonsense")[0])

    def test_a_cancelled_call_gets_no_answer_and_holds_up_no_other(self):
        self.listen("--timeout=60")
        client = BareClient(self)
        endless = {"source": "int main() { for (volatile int spin = 0;; spin = 1); }"}
        token = {"progressToken": "mine"}
        cancelled = client.request("tools/call", name="probe", arguments=endless, _meta=token)
        self.assertEqual(client.receive()["params"]["progressToken"], "mine")
        notice = {"method": "notifications/cancelled", "params": {"requestId": cancelled}}
        client.send(json.dumps({"jsonrpc": "2.0", **notice}))
        last = client.request("tools/call", name="history")
        rest = [json.loads(line) for line in client.server.communicate()[0].splitlines()]
        self.assertEqual([each["id"] for each in rest if "id" in each], [last])

    def test_a_call_that_outlasts_its_patience_is_answered_when_it_is_repeated(self):
        self.listen()
        source = PROBE.replace("ENDING", "")
        request = json.dumps({"tool": "probe", "source": source, "author": "a", "patience": 0.01})
        outcomes = []

        def call_again():
            outcomes.append(self.call_socket(request))
            return outcomes[-1]["outcome"] != "unfinished"

        wait_for(call_again)
        self.assertIn("call probe again", outcomes[0]["text"])
        self.assertEqual(outcomes[-1]["text"], "counted 12\n")
        self.assertEqual(self.call_socket("{")["outcome"], "failed")

    def test_a_submission_keeps_the_frozen_parts_of_the_kernel(self):
        body = "\n// EVOLVE-BLOCK-START\ny[i] = 2 * x[i];\n// EVOLVE-BLOCK-END"
        self.write_task(start=tiny_kernel(body))
        self.listen()
        inside = tiny_kernel(body.replace("2 * x[i]", "x[i] * 2"))
        self.assertEqual(self.submit(inside, "--quick")["status"], "ok")
        outside = self.submit(inside.replace("i < N", "N > i"), status=1)
        self.assertIn("frozen code", outside["error"])

    def test_a_long_answer_comes_in_pages(self):
        self.listen()
        client = BareClient(self)
        source = plain_kernel() + "".join(f"// Line {i} of a long comment.\n" for i in range(500))
        client.call("submit", source=source, quick=True)
        pages = [client.call("history", candidate=2, page=page)[0] for page in (1, 2, 3)]
        self.assertLess(max(map(len, pages)), 9000)
        self.assertIn("page 1 of 2", pages[0])
        self.assertIn(source, pages[0].rsplit("\n", 1)[0] + pages[1])
        self.assertEqual(pages[2], "The answer has only 2 pages.")


class VerdictTest(AgentTestCase):
    def test_the_weakest_size_is_the_one_at_which_the_score_has_most_to_gain(self):
        # The tiny size is the farthest from its limit, but all of its time goes to the launch.
        sizes = "time = N={2000, 1000000, 2000000}"
        self.write_task(ini=TINY_TASK.replace("time   = N=1048576", sizes))
        self.listen(device="sim")
        slow = (
            "for (int k = 0; k < (N == 1000000 ? 50 : 1); k++) ((volatile float *)y)[i] = 2 * x[i];"
        )
        text = self.submit(plain_kernel(body=slow), "--quick")["text"]
        self.assertRegex(text, r"most to gain:\n  N=1000000 \(33.3% of the score\)")
        self.assertIn("It was profiled at N=", text)


class FreshSizesTest(AgentTestCase):
    def test_a_kernel_for_the_listed_sizes_alone_does_not_become_the_best_on_a_far_end(self):
        self.write_task(start=SLOW_START)
        use_fake_ssh(self)
        self.listen(device="ssh://far/cpu")
        answer = self.submit(ONLY_AT_LISTED_SIZES, status=1)
        self.assertEqual((answer["status"], answer["is_best"]), ("wrong", False))
        self.assertNotIn("N=", answer["text"])
        self.assertTrue(self.submit(plain_kernel())["is_best"])
        probe = self.write("probe.cu", PROBE.replace("ENDING", ""))
        self.assertEqual(self.kbench("probe", probe, "--session=s").stdout, "counted 12\n")

    def test_a_size_at_which_the_start_fails_too_rejects_nothing(self):
        start = SLOW_START.replace("= 2 * x[i]", "= N % 5 == 0 || N == 257 ? 2 * x[i] : 0")
        self.write_task(start=start, ini=TINY_TASK.replace("1048576", "100000"))
        self.listen()
        self.assertTrue(self.submit(start.replace("k < 200", "k < 1"))["is_best"])


class ProbeTest(AgentTestCase):
    def probe(self, ending, status=0):
        path = self.write("probe.cu", PROBE.replace("ENDING", ending))
        return self.kbench("probe", path, "--session=s", status=status).stdout

    def test_a_probe_runs_in_the_sandbox_and_what_it_printed_survives_its_end(self):
        self.write_task()
        os.environ["ANTHROPIC_API_KEY"] = "sk-secret"
        self.listen("--timeout=1")
        mine = self.write("mine", "private")
        looks = f'printf("%p %p", fopen("{mine}", "r"), getenv("ANTHROPIC_API_KEY")); exit(0);'
        self.assertEqual(self.probe(looks), "counted 12\n(nil) (nil)\n")
        self.assertRegex(self.probe("abort();", 1), "(?s)^counted 12.*failed.*Abort")
        self.assertRegex(self.probe('while (true) puts("more");', 1), "(?s)Only the first.*1 s")
        self.assertIn("probe.cu:15", self.probe("nonsense;", 1))
        self.assertEqual(len(self.kbench_json("show", "s")["candidates"]), 1)
