"""The tools for coding agents, with kernels and probes in Python."""

from pathlib import Path

from problems import problem, solution

from python_support import PATIENCE, PYTHON, TRITON, PythonCase
from support import wait_for

SLOW = """\
def run(x):
    for _ in range(100):
        y = x + x
    return y
"""
PROBE = (
    TRITON.split("\n", 3)[3].partition("def run")[0]
    + """\
import torch

x = torch.ones(4, device="cuda" if torch.cuda.is_available() else "cpu")
twice[(1,)](x, x, 4, BLOCK=4)
print(x.sum().item())
raise KeyError("the end")
"""
)


class Agents(PythonCase):
    def listen(self, task):
        where = ("--device", self.device, "--python", PYTHON, "--timeout=60", "--session=s")
        self.start("run", task, *where, "--budget=0", "--listen")
        wait_for(Path("s/lock/socket").exists, "the socket", PATIENCE)

    def submit(self, source, **options):
        path = self.write("my.py", source)
        return self.kbench_json("submit", path, "--session=s", timeout=PATIENCE, **options)

    def test_a_file_for_the_listed_sizes_alone_is_rejected_and_a_script_is_a_probe(self):
        self.listen(self.task(start=SLOW))
        listed = "def run(x):\n    return 2 * x if len(x) in (5, 1000, 257, 1048576) else x\n"
        self.assertIn("a size that is not shown", self.submit(listed, status=1)["text"])
        self.assertTrue(self.submit("def run(x):\n    return 2 * x\n")["is_best"])

        probe = self.write("probe.py", PROBE)
        said = self.kbench("probe", probe, "--session=s", status=1, timeout=PATIENCE).stdout
        self.assertRegex(said, "(?s)^8.0\n.*probe.py.*KeyError: 'the end'")

    def test_a_faster_network_becomes_the_best(self):
        layers = "self.linear = nn.Linear(16, 8)"
        self.init(problem("return [self.linear(x) for _ in range(50)][0]", layers))
        self.listen(self.drafted)
        self.assertTrue(self.submit(solution("return self.linear(x)", layers))["is_best"])
