"""`capture` records launches through the driver's double, and checks tasks on the cpu device."""

import re
import shutil
from pathlib import Path

from capture_support import SCALE, CaptureCase, program_text
from remote_support import use_fake_ssh
from support import TINY_TASK, tiny_kernel

KERNELS = """\
template <class T, int POWER> __global__ void rows(T *y, const T *x, const T *bias, int m, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < m * n)
        y[i] = POWER * x[i] + (bias ? bias[i % n] : 0);
}

struct Mesh { int count; const int *links; const float *values; };
__constant__ float taps[2];

__global__ void gather(float *y, Mesh mesh)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < mesh.count)
        y[i] = taps[0] * mesh.values[mesh.links[i]] + taps[1];
}

__device__ float plus(float a, float b) { return a + b; }

template <float (*JOIN)(float, float)>
__global__ void add(float *sum, const float *a, const float *b, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        sum[i] = JOIN(a[i], b[i]);
}

__global__ void smooth(float *y, const float *x, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] = x[i - 1] + x[i + 1];
}

struct Body { float place; int steps; };

__global__ void drift(Body *bodies, float by)
{
    bodies[threadIdx.x].place += by * bodies[threadIdx.x].steps;
}

__global__ void textured(float *y, cudaTextureObject_t texture)
{
    y[threadIdx.x] = tex1Dfetch<float>(texture, threadIdx.x);
}

__global__ void far(float *y, const float *x) { y[threadIdx.x] = x[threadIdx.x]; }

struct Link { int to; float weight; };
struct Cell { short count; Link links[20]; union { int first; char tag; }; };

__global__ void creep(float *y, const Cell *cells, const float *packed)
{
    const Cell &cell = cells[threadIdx.x];
    int link = ((const int *)packed)[threadIdx.x];
    y[threadIdx.x] += 3e-5f * y[threadIdx.x] * cell.links[link].weight;
}

#include "gone.cuh"
"""

BODY = """\
    float *pool = filled<float>(16384);
    for (int step = 0; step < 4; step++) {
        pool[step] = 7.5f;
        rows<float, 3><<<8, 64>>>(pool + 512, pool, pool + 1024, 32, 16);
        rows<float, 3><<<48, 64>>>(pool + 8192, pool + 5120, nullptr, 32, 96);
        textured<<<1, 256>>>(pool + 1040, 1);
        far<<<1, 256>>>(pool + 11264, filled<float>(256, 1, 1));
    }
    int *links = filled<int>(500);
    for (int i = 0; i < 500; i++)
        links[i] = i * 7 % 300;
    taps[0] = 0.5f;
    taps[1] = 3;
    float *y = filled<float>(500), *x = filled<float>(502, 2);
    gather<<<4, 128>>>(y, Mesh{500, links, filled<float>(300, 3)});
    add<plus><<<4, 128>>>(y, y, x, 500);
    smooth<<<4, 128>>>(y, x + 1, 500);
    Body *bodies;
    cudaMalloc(&bodies, 300 * sizeof(Body));
    for (int i = 0; i < 300; i++)
        bodies[i] = {i * 0.25f, i % 5};
    kb_double_begin_graph();
    drift<<<1, 300>>>(bodies, 0.1f);
    kb_double_end_graph();
    kb_double_launch_graph();
    Cell *cells;
    cudaMalloc(&cells, 300 * sizeof(Cell));
    for (int i = 0; i < 300; i++) {
        cells[i].links[i % 20].weight = 1;
        links[i] = i % 20;
    }
    creep<<<1, 300>>>(filled<float>(300), cells, (float *)links);
    gone<<<1, 300>>>(y);
    FILE *results = fopen("results", "a");
    fprintf(results, "%a %a %a\\n", pool[9000], y[400], bodies[7].place);
    fclose(results);
"""

# The inputs differ in each run, as they do where atomic operations add up.
UNSTEADY = """\
    float *x = filled<float>(1000), *y = filled<float>(1000);
    for (int step = 0; step < 3; step++) {
        x[step] = getpid() + 0.5f;
        scale<<<(1000 + 99) / 100, 100>>>(y, x, 2, 1000);
    }
"""


class CapturedTasks(CaptureCase):
    def test_each_kind_of_argument_is_recorded_or_named_with_its_reason(self) -> None:
        header = self.write("app/gone.cuh", "__global__ void gone(float *y) { y[0] += 1; }\n")
        self.write("app/notes.cu", "// __global__ void gone(float *y) { }\n")
        program = self.build_program(KERNELS, BODY)
        header.unlink()
        self.command(program)
        kernels = self.capture("--top", 10, "--", program)["kernels"]

        results = Path("results").read_text().splitlines()
        self.assertEqual(results, results[:1] * 4)
        self.assertRegex(self.progress, r"run 2 of at most 3: .* takes up to \d+ KiB in hot")

        rows = self.task_of(kernels["rows<float, 3>"])
        self.assertIn("y = out f32[m*n]\n", rows)
        self.assertIn("bias = in f32[n] stored", rows)
        self.assertRegex(rows, r"time   = m=32 n=16 time_share=0\.143 x=stored")
        self.assertRegex(rows, r"time   = m=32 n=96 time_share=0\.857 x=stored\S+ bias=null")
        self.assertIn("assume    = m == 32\nassume    = n % 16 == 0", rows)
        self.assertIn("timing    = warm", rows)
        self.assertIn("launch rows<float, 3><<<cdiv(m*n, 64), 64>>>", rows)

        gather = self.task_of(kernels["gather"])
        self.assertIn("mesh_values = in f32[300] stored", gather)
        self.assertIn("taps = in f32[2] stored symbol", gather)
        self.assertIn("timing    = cold", gather)
        add = self.task_of(kernels["add<&(plus(float, float))>"])
        self.assertIn("launch add<plus><<<4, 128>>>(sum, sum, b, n)", add)
        self.assertIn(">>>(y, x + 1, n)", self.task_of(kernels["smooth"]))
        self.assertIn("bodies.place = inout f32[300]", self.task_of(kernels["drift"]))

        creep = self.task_of(kernels["creep"])
        self.assertIn("y = inout f32[300] stored rtol=1e-6", creep)
        self.assertIn("cells = in u8[50400] stored", creep)

        self.assertIn("texture", kernels["textured"]["why_not"])
        self.assertIn("another GPU", kernels["far"]["why_not"])
        self.assertIn("its source was not found", kernels["gone"]["why_not"])

        tasks = "".join(path.read_text() for path in Path("hot").glob("*/task.ini"))
        needed = set(re.findall(r"stored\((\w+)-", tasks))
        self.assertEqual({path.name for path in Path("hot/data").glob("?" * 16)}, needed)

    def test_a_kernel_may_clear_its_marks(self) -> None:
        kernel = """__global__ void visit(int *marks, float *y)
            { if (marks[threadIdx.x]) { marks[threadIdx.x] = 0; y[threadIdx.x] += 1; } }"""
        body = "visit<<<1, 200>>>(filled<int>(200), filled<float>(200));"
        index = self.capture("--", self.build_program(kernel, body))
        self.assertIn("marks = inout i32[200]", self.task_of(index["kernels"]["visit"]))

    def test_a_graph_that_runs_often_is_recorded_after_its_first_steps(self) -> None:
        kernel = "__global__ void count(int *steps) { steps[threadIdx.x] += 1; }"
        body = """int *steps;
            cudaMalloc(&steps, 8 * sizeof(int));
            kb_double_begin_graph();
            count<<<1, 8>>>(steps);
            kb_double_end_graph();
            for (int i = 0; i < 100; i++)
                kb_double_launch_graph();"""
        self.capture("--", self.build_program(kernel, body))
        recorded = [path.read_bytes()[0] for path in Path("hot/data").glob("?" * 16)]
        self.assertEqual(recorded, [8])

    def test_a_script_gives_the_sizes_of_all_its_runs(self) -> None:
        body = """int n = atoi(argv[1]);
            scale<<<(n + 99) / 100, 100>>>(filled<float>(n), filled<float>(n, 2), 2, n);"""
        program = self.build_program(SCALE, body)
        index = self.capture("--", "sh", "-c", f"{program} 950 && {program} 1000")
        task = self.task_of(index["kernels"]["scale"])
        self.assertEqual(re.findall(r"time   = by=2 n=(\d+)", task), ["950", "1000"])
        self.assertIn("y = out f32[n]", task)

    def test_a_source_that_the_program_was_not_built_from_gets_no_task(self) -> None:
        program = self.build_program(SCALE, UNSTEADY.replace("getpid()", "step"))
        source = Path("app/main.cu")
        source.write_text(source.read_text().replace("x[i] + 1", "x[i] + 2"))
        self.write("hot/data/mine", "")
        self.write("hot/scale/mine", "")
        kernel = self.capture("--", program, status=1)["kernels"]["scale"]
        self.assertIn("does not give what the program gave", kernel["why_not"])
        left = {str(path) for path in Path("hot").rglob("*") if path.is_file()}
        self.assertEqual(left, {"hot/capture.json", "hot/data/mine", "hot/scale/mine"})

    def test_the_float64_run_cannot_overrule_a_compiled_reference(self) -> None:
        """The cpu device loads no cubin, so this reference differs from its float64 run instead."""
        ini = TINY_TASK.replace("N=5", "N=5000").replace("N=257", "N=2570")
        task = self.write_task(ini=ini.replace("start.cu", "start.cu\ncompiled = k.cubin k"))
        self.write(task / "k.cubin", "?")
        self.write(task / "reference.cu", tiny_kernel("y[i] = x[i] * sizeof(float);"))
        self.write(task / "start.cu", tiny_kernel("y[i] = x[i] * 8;"))
        words = ("check", task, task / "start.cu", "--device", "cpu", "--no-timing")
        self.assertEqual(self.kbench_json(*words, status=1)["status"], "wrong")

    def test_a_kernel_that_ignores_where_it_reads_fails_on_constant_data(self) -> None:
        body = UNSTEADY.replace(
            "x[step] = getpid() + 0.5f", "for (int i = 0; i < 1000; i++) x[i] = 3"
        )
        self.write("far/away/main.cu", program_text(SCALE, body))
        program = self.build("far/away/main.cu", "run/main", "-gdwarf-4")
        Path("run/.git").mkdir()
        words = ("capture", "--device", "cpu", "--precision", "tf32", "--", "./main")
        self.command("sh", "-c", 'cd run && exec "$@"', "sh", self.program, *words)
        task = Path(program).parent / "captured/scale"
        self.assertIn("precision = tf32", (task / "task.ini").read_text())
        wrong = self.write("wrong.cu", (task / "start.cu").read_text().replace("x[i]", "x[0]"))
        verdict = self.kbench_json("check", task, wrong, "--device", "cpu", status=1)
        self.assertEqual(verdict["status"], "wrong")

    def test_data_reaches_a_session_and_a_far_end_and_returns_with_a_new_capture(self) -> None:
        program = self.build_program(f"#include <unistd.h>\n{SCALE}", UNSTEADY)
        self.capture("--", program)
        search = ("--device", "cpu", "--headless", "--strategy", "random", "--budget", 1)
        self.kbench("run", "hot/scale", "--session", "session", *search)
        kept = sorted(Path("session/data").glob("?" * 16))
        self.assertEqual(len(kept), 3)
        for path in kept:
            self.assertTrue(path.samefile(Path("hot/data", path.name)))
            self.assertNotIn(path.read_bytes()[:64], Path("session/session.db").read_bytes())

        use_fake_ssh(self)
        far = ("check", "hot/scale", "hot/scale/start.cu", "--no-timing", "--device", "ssh://a/cpu")
        self.assertIn("sending 11.7 KiB of recorded inputs", self.kbench(*far).stderr)
        copies = sorted(self.home.glob(".cache/kbench-tui/data/*"))
        self.assertEqual([path.name for path in copies], [path.name for path in kept])
        for path in copies:
            path.write_bytes(b"short")
        again = self.kbench(*far, status=2).stderr
        self.assertNotIn("sending", again)
        self.assertIn("holds 5 bytes", again)

        prompt = self.kbench("run", "hot/scale", "--device", "cpu", "--dry-run").stdout
        self.assertIn("A `stored` buffer holds", prompt)
        self.assertNotIn(kept[0].name, prompt)

        shutil.rmtree("hot")
        shutil.rmtree("session/data")
        self.kbench("show", "session")
        refusal = self.kbench("resume", "session", "--headless", "--budget", 2, status=2)
        self.assertIn("capture the same program", refusal.stderr)

        self.capture("--", program, folder="again")
        self.kbench("resume", "session", "--headless", "--budget", 2)
        self.assertEqual(len(list(Path("session/data").glob("?" * 16))), 3)
