"""Tuners alone and on a model's rewrites, what `show` makes of them, and their export."""

import csv
import json
import re
import unittest

from support import TestCase, tiny_kernel

STENCIL_TASK = """\
[task]
about     = Add its eastern neighbour to each point, at every level.
reference = start.cu

[args]
x = in  f32[K,N] normal
y = out f32[K,N]
N = i32
K = i32

[sizes]
check  = N=70 K=9
hidden = N=33 K=5
"""

# With four levels a thread it forgets the last, so those configurations are wrong.
STENCIL = """\
//@ tune BLOCK_X = 32, 64
//@ tune BLOCK_Y = 2, 1
//@ tune LEVELS = 1, 2, 4
//@ require BLOCK_X * BLOCK_Y == 64
//@ launch east<<<GRID, dim3(BLOCK_X, BLOCK_Y)>>>(x, y, N, K)
__global__ void east(const float *x, float *y, int N, int K)
{
    int i = blockIdx.x * BLOCK_X + threadIdx.x;
    int first = (blockIdx.y * BLOCK_Y + threadIdx.y) * LEVELS;
    for (int k = first; i < N && k < K && k < first + LEVELS && k < first + 3; k++)
        y[k * N + i] = x[k * N + i] + x[k * N + (i + 1) % N];
}
""".replace("GRID", "dim3(cdiv(N, BLOCK_X), cdiv(K, BLOCK_Y * LEVELS))")

SPACE = {(x, y, levels) for x, y in ((32, 2), (64, 1)) for levels in (1, 2, 4)}


def point(config):
    return tuple(int(config[name]) for name in ("BLOCK_X", "BLOCK_Y", "LEVELS"))


def latest_time(candidate):
    return [each["time_us"] for each in candidate["measurements"] if each["time_us"]][-1]


class Alone(TestCase):
    def test_a_stencil_is_swept_shown_exported_and_read_back(self):
        task = self.write_task("east", STENCIL, STENCIL_TASK)
        result = self.kbench_json("run", task, "--device=cpu", "--strategy=sweep", "--session=s")
        times = {point(each["config"]): each["time_us"] for each in result["candidates"]}
        self.assertEqual(set(times), SPACE)
        self.assertEqual({each[2] for each in SPACE if times[each] is None}, {4})
        correct = [each for each in result["candidates"] if each["status"] == "ok"]
        self.assertEqual(len({each["trials"][0]["binary"] for each in correct}), 4)

        tuning = result["tuning"]
        fastest = min(correct, key=latest_time)
        self.assertEqual((tuning["timed"], tuning["failed"]), (4, 2))
        self.assertEqual(tuning["fastest"][0]["config"], fastest["config"])
        self.assertEqual(tuning["least_loss"]["candidate"], fastest["id"])
        summary = self.kbench("show", "s").stdout
        self.assertIn("4 timed, 2 failed", summary)
        self.assertIn("candidates  5 of 5 in", summary)

        self.kbench("export", "s", "-o", "east.t4.json")
        results = json.loads((self.folder / "east.t4.json").read_text())["results"]
        self.assertEqual({point(each["configuration"]) for each in results}, SPACE)
        for each in results:
            time_us = times[point(each["configuration"])]
            self.assertEqual(each["invalidity"], "correct" if time_us else "correctness")
            if time_us:
                self.assertAlmostEqual(each["measurements"][0]["value"] * 1000 / time_us, 1)

        self.kbench("export", "s", "-o", "east.trials.csv")
        rows = list(csv.DictReader((self.folder / "east.trials.csv").read_text().splitlines()))
        self.assertEqual({point(row) for row in rows}, SPACE)
        self.assertEqual({row["status"] for row in rows if not row["time_us"]}, {"wrong"})

        for name in ("east.t4.json", "east.trials.csv"):
            (run,) = self.kbench_json("simulate", name, "--strategy=sweep", "--runs=1")["runs"]
            self.assertEqual(sorted(run["tried"]), list(range(6)))

    def test_the_best_values_are_those_of_the_confirmed_best(self):
        self.kbench(
            "run", "gelu", "--device=cpu", "--strategy=random", "--budget=20", "--session=s"
        )
        self.kbench("export", "s", "-o", "r.jsonl")
        shown = self.kbench_json("show", "r.jsonl")
        (best,) = (each for each in shown["candidates"] if each["id"] == shown["best"])
        rival = next(each for each in shown["candidates"] if each["config"] != best["config"])

        # As noise can, this makes the rival the fastest without making it the best.
        lines = [json.loads(line) for line in (self.folder / "r.jsonl").read_text().splitlines()]
        for line in lines:
            if line.get("event") == "verdict" and line["trial"] == rival["trials"][0]["id"]:
                line["time_us"] = best["time_us"] / 2
        self.write("r.jsonl", "".join(f"{json.dumps(line)}\n" for line in lines))

        importance = self.kbench_json("show", "r.jsonl")["tuning"]["importance"]
        self.assertEqual({each["name"]: each["best_value"] for each in importance}, best["config"])
        summary = self.kbench("show", "r.jsonl").stdout
        for name, value in re.findall(r"(\w+): \d+%; best at (\d+)", summary):
            self.assertEqual(int(value), best["config"][name])

    def test_a_sweep_is_planned_without_a_budget(self):
        plan = self.kbench(
            "run", self.write_task(), "--device=cpu", "--strategy=sweep", "--dry-run"
        )
        self.assertIn("budget: the whole space\ncost: nothing", plan.stdout)

    def test_a_kernel_without_tunables_has_nothing_to_export(self):
        start = tiny_kernel().replace("//@ tune", "// ").replace("BLOCK", "64")
        task = self.write_task(start=start)
        run = self.kbench("run", task, "--device=cpu", "--strategy=tune", "--session=s")
        self.assertIn("the kernel has no //@ tune line", run.stderr)
        self.assertIn("no tuning results", self.kbench("export", "s", "--t4", status=2).stderr)


class Joined(TestCase):
    def test_a_rewrite_is_tuned_and_the_model_is_told(self):
        self.write("reply", f"```cuda\n{tiny_kernel(tune='BLOCK = 32, 64, 128')}```\n")
        self.write("model", "#!/bin/sh\ncat > prompt\ncat reply\n", executable=True)
        shape = ("--chains=1", "--samples=1", "--steps=2", "--selector=puct")
        tuning = ("--tune-trials=8", "--tune-within=1e9")
        result = self.kbench_json(
            "run", self.write_task(), "--device=cpu", "--model=exec:./model", *shape, *tuning
        )
        self.assertEqual(result["spent"], 2)
        rewrite = result["candidates"][1]
        self.assertEqual(
            sorted(each["config"]["BLOCK"] for each in rewrite["trials"]), [32, 64, 128]
        )
        self.assertEqual(rewrite["trials"][1]["config"], {"BLOCK": 64})
        prompt = (self.folder / "prompt").read_text()
        self.assertIn("Those values won among 3 configurations; the first took", prompt)
        self.assertIn("a tuner tries up to 8 other configurations before it is ranked", prompt)

    def test_a_preset_tunes_nothing(self):
        self.write(self.home / ".config/kbench-tui/config.ini", "tune-trials = 9\n")
        plan = self.kbench_json(
            "run", self.write_task(), "--device=cpu", "--preset=simpletes", "--dry-run"
        )
        self.assertEqual(plan["settings"]["tune-trials"], "0")
        self.assertNotIn("before it is ranked", plan["prompt"])


if __name__ == "__main__":
    unittest.main()
