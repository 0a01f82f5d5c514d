"""A whole program that apply can build and run without a GPU."""

from pathlib import Path

import support
from capture_support import DOUBLES
from export_support import search

# It builds the program against the double of the driver, as CaptureCase.build() does.
BUILD = rf"""
echo >>builds
mkdir -p include && : >include/cuda_runtime.h && : >include/cuda_fp16.h
sed -E 's/([A-Za-z0-9_:]+)<<<(.*)>>>/kb_launch(\1, \2)/' app.cu |
    g++ -std=c++17 -fPIE -pie -rdynamic -o app -I include \
    -include '{support.ROOT}/tests/doubles/cuda_program.cuh' -x c++ - \
    -x none '{DOUBLES}/libcuda.so.1' '-Wl,--disable-new-dtags,-rpath,{DOUBLES}'
"""

# The program's own data begins with 1234, which makes the delay differ from that in a search.
DELAYED = """\
__global__ void NAME(const float *x, float *y, int n, float gain)
{
    int first = blockIdx.x * blockDim.x + threadIdx.x;
    for (int i = first; i < n; i += gridDim.x * blockDim.x)
        y[i] += gain * x[i];
    for (volatile int turn = 0; first == 0 && turn < DELAY; turn = turn + 1) {}
}
"""
KERNEL = DELAYED.replace("DELAY", "(x[0] == 1234 ? 20000000 : 50000)")
LINE = "//@ launch NAME<<<2, 32>>>(x, y, n, gain)\n"

TASK = """\
[task]
about = Add a multiple of x to y.
reference = NAME.launch.cu
origin = NAME.origin.json
[args]
x = in f32[n]
y = inout f32[n]
n = i32
gain = f32 0.5
[sizes]
check = n={5, 1000}
time = n=1000
"""

# Variables of the environment change what the program does.
MAIN = """\
static int setting(const char *name, int usual)
{
    return getenv(name) ? atoi(getenv(name)) : usual;
}

int main()
{
    float *x, *y;
    cudaMalloc(&x, 4096 * sizeof *x);
    cudaMalloc(&y, 4096 * sizeof *y);
    for (int i = 0; i < 4096; i++)
        x[i] = i == 0 ? 1234 : i % 100;
    fprintf(fopen("runs", "a"), "off: %s\\n", getenv("KBENCH_ORIGINAL") ?: "");
    fflush(nullptr);
    int calls = setting("CALLS", 2);
    for (int call = 0; call < calls; call++) {
LAUNCHES
    }
    printf("y = %g\\n", y[3]);
    return setting("STATUS", 0);
}
"""
LAUNCH = """\
        NAME<<<setting("GRID", 2), 32>>>(x + setting("SHIFT", 0), y, setting("N", 100),
                                         setting("GAIN", 1) / 2.f);"""

FASTER = DELAYED.replace("DELAY", "0")
SLOWER = DELAYED.replace("DELAY", "(x[0] == 1234 ? 40000000 : 0)")

# The task's random inputs never have the value for which this is wrong.
WRONG = FASTER.replace("gain * x[i]", "x[i] == 3 ? 7 : gain * x[i]")


def write_program(case: support.TestCase, *names: str) -> str:
    """Writes app.cu, with a kernel and a task for each name, and returns its text."""
    case.require("g++")
    case.write("build.sh", BUILD)
    for name in names:
        case.write(f"{name}.ini", TASK.replace("NAME", name))
        case.write(f"{name}.launch.cu", (LINE + KERNEL).replace("NAME", name))
        part = '{"file": "app.cu", "text": "void NAME() {}"}'
        origin = f'{{"kernel": "NAME", "parts": [{part}]}}'
        case.write(f"{name}.origin.json", origin.replace("NAME", name))
    launches = "\n".join(LAUNCH.replace("NAME", name) for name in names)
    kernels = "\n".join(KERNEL.replace("NAME", name) for name in names)
    return case.write("app.cu", kernels + MAIN.replace("LAUNCHES", launches)).read_text()


def search_program(case: support.TestCase, reply: str) -> tuple[support.Word, ...]:
    """Makes the session s for a program with one kernel, and returns the words that apply it."""
    write_program(case, "add")
    candidate = search(case, "add.ini", (LINE + reply).replace("NAME", "add"))[-1]
    return "apply", "s", "--candidate", candidate, "--device", "cpu", "--build", "sh build.sh"


def count_lines(name: str) -> int:
    return len(Path(name).read_text().splitlines())
