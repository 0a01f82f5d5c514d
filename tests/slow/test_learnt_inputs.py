"""The arguments and fills that `init` learns by watching a kernel, and what it refuses."""

import unittest

import learning
from learning import each

PARTICLES = """
enum Mode { SLOW, FAST };
struct Particle { int kind; float4 place; float speed[3]; };
typedef struct { int count; float step; Mode mode; } Settings;
__constant__ float gravity;
__device__ unsigned fallen;

__global__ void move(Particle *all, const float2 *wind, const float *drag, Settings given)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= given.count)
        return;
    all[i].place.y += given.step * (all[i].speed[1] + wind[i].x - gravity) + all[i].kind % 3;
    all[i].speed[0] *= drag ? drag[i] : 0.5f;
    if (all[i].place.y < 0)
        atomicAdd(&fallen, 1);
}

void step(Particle *all, float2 *wind, float *drag, Settings given, int n)
{
    move<<<(given.count + 63) / 64, 64>>>(all, wind, drag, given);
}
"""


class ParameterTest(learning.TestCase):
    def test_structs_vectors_symbols_and_null_pointers_are_arguments(self) -> None:
        task = self.learn(
            PARTICLES,
            "all.place = inout f32[given_count,4] normal align(16) partial",
            "wind = in f32[given_count,2] normal",
            "given_mode = i32 0",
            "gravity = in f32[1] normal symbol",
            "fallen = inout u32[1] int(0, 3) symbol partial",
        )
        reference = task.with_suffix(".launch.cu").read_text()
        self.assertEqual(self.status(task, reference), "ok")
        self.assertEqual(self.status(task, reference.replace("drag ?", "true ?")), "crash")

    def test_an_output_that_stands_in_for_a_null_input_is_filled(self) -> None:
        source = each("float *master, float *y", "y[i] = 2 * (master ? master[i] : y[i]);")
        self.learn(source, "y = inout f32[n] normal", "check = n=1009 master=null")

    def test_each_value_of_a_switch_is_checked(self) -> None:
        body = "y[i] = act == SQUARE ? x[i] * x[i] : mode == 2 ? -x[i] : x[i];"
        head = "enum Act { SAME, TWICE, SQUARE };"
        source = each("float *x, float *y, Act act, int mode", body, head)
        task = self.learn(source)
        for old, new in ("x[i] * x[i]", "x[i]"), ("-x[i]", "x[i]"):
            self.assertEqual(self.status(task, source.replace(old, new)), "wrong")

    def test_a_struct_may_hold_a_pointer_that_is_never_followed(self) -> None:
        head = "struct Point { float weight; Point *next; };"
        self.learn(
            each("Point *p, float *y", "y[i] = p[i].weight;", head), "p.weight = in f32[n] normal"
        )

    def test_an_array_may_hold_classes_and_unions(self) -> None:
        head = """struct Base { short kind; };
            class Cell : public Base {
                union { struct { float low, high; } ends; float both[2]; };
              public:
                __device__ Cell() {}
                __device__ float width() const { return kind * (ends.high - ends.low); }
            };"""
        source = each("const Cell *cells, float *y", "y[i] = cells[i].width();", head)
        task = self.learn(source.split('extern "C"')[0], "cells.high = in f32[n] normal")
        wrong = task.with_suffix(".launch.cu").read_text().replace("high - ", "high + ")
        self.assertEqual(self.status(task, wrong), "wrong")

    def test_a_table_that_moves_the_outputs_may_be_left_out(self) -> None:
        source = each("int *to, float *x, float *y", "y[to ? to[i] : i] = x[i];")
        self.assertRegex(self.learn(source).read_text(), "time .* to=null")


class FillTest(learning.TestCase):
    def test_only_the_input_of_a_root_is_positive(self) -> None:
        source = each("float *x, float *v, float *y", "y[i] = x[i] / sqrtf(v[i]);")
        self.learn(source, "x = in f32[n] normal", "v = in f32[n] uniform(0.1, 0.9)")

    def test_the_signs_of_a_few_parameters_are_not_left_to_luck(self) -> None:
        source = each("float *p, float *x", "x[i] *= sqrtf(p[0] * p[0] + p[1]);")
        self.learn(source, "p = in f32[2] uniform(0.1, 0.9)", "x = inout f32[n] normal")

    def test_inputs_are_wide_enough_to_survive_rounding(self) -> None:
        source = each("float *x", "x[i] = roundf(x[i] / 16) * 16;")
        self.learn(source, "x = inout f32[n] uniform(-100, 100)")

    def test_inputs_may_only_choose_where_a_flag_is_set(self) -> None:
        source = each("bool *now, bool *seen", "if (now[i]) seen[i] = true;")
        self.assertEqual(self.status(self.learn(source), source.replace("now[i]", "1")), "wrong")

    def test_both_ends_of_a_wide_clamp_are_reached(self) -> None:
        source = each("float *x", "x[i] = x[i] > 9 ? 9 : x[i] < -9 ? -9 : x[i];")
        task = self.learn(source)
        self.assertEqual(self.status(task, source.replace("x[i] < -9", "false")), "wrong")

    def test_indices_get_the_range_of_what_they_index(self) -> None:
        source = each(
            "int *rows, int *labels, int *near, float *table, float *p, float *x, float *y, int V",
            "y[i] = table[2 * rows[i] + 1] + p[i * V + labels[i]] + x[i] * x[near[i]];",
        )
        self.learn(
            source,
            "rows = in i32[n] int(0, rows_range - 1)",
            "table = in f32[rows_range,2] normal",
            "near = in i32[n] int(0, n - 1)",
            "x = in f32[n] normal",
        )

    def test_labels_that_are_only_compared_do_match(self) -> None:
        body = "for (int v = 0; v < V; v++) p[i * V + v] -= v == labels[i];"
        self.learn(each("float *p, int *labels, int V", body), "labels = in i32[n] int(0, V - 1)")

    def test_a_count_of_finished_threads_starts_at_zero(self):
        last = "if (atomicAdd(done, 1) == n - 1) *y = x[0];"
        self.learn(each("const float *x, int *done, float *y", last), "done = zeroed i32[1]")

    def test_words_of_64_bits_use_them_all(self) -> None:
        source = each("unsigned long long *words, int *y", "y[i] = __popcll(words[i]);")
        task = self.learn(source)
        for mask in ("~4ull", "~0ull >> 1"):
            with self.subTest(mask):
                wrong = source.replace("words[i]", f"words[i] & ({mask})")
                self.assertEqual(self.status(task, wrong), "wrong")

    def test_a_constant_array_is_an_input(self) -> None:
        source = each(
            "float *y, float *x",
            "y[i] = taps[0] * x[i] + taps[1] * x[i + 1] + taps[2] * x[i + 2];",
            "__constant__ float taps[3];",
        )
        task = self.learn(source, "taps = in f32[3] normal symbol", "x = in f32[n+2] normal")
        self.assertEqual(self.status(task, source.replace("taps[2]", "taps[0]")), "wrong")


class RefusalTest(learning.TestCase):
    def test_offsets_have_a_structure(self) -> None:
        body = "y[i] = 0; for (int j = starts[i]; j < starts[i + 1]; j++) y[i] += x[j];"
        self.assert_refused(each("int *starts, float *x, float *y", body), "starts", "gen.py")

    def test_a_permutation_has_a_structure(self) -> None:
        source = each("int *to, float *x, float *y", "y[to[i]] = x[i];")
        self.assert_refused(source, "indices in to", "gen.py")

    def test_a_tree_has_a_structure(self) -> None:
        body = "int at = i; while (parent[at] != at) at = parent[at]; root[i] = at;"
        self.assert_refused(each("int *parent, int *root", body), "parent", "gen.py")

    def test_an_order_that_threads_choose_needs_a_verifier(self) -> None:
        body = "if (x[i] > 0) kept[atomicAdd(count, 1)] = x[i];"
        self.assert_refused(each("float *x, float *kept, int *count", body), "verify")

    def test_a_function_that_writes_nothing_makes_no_task(self) -> None:
        self.assert_refused(each("volatile int *flag", "if (*flag) return;"), "writes nothing")

    def test_results_that_say_nothing_make_no_task(self) -> None:
        source = each("float *x, float *y", "y[i] = x[i] == 12345;")
        self.assert_refused(source, "any kernel would pass")


if __name__ == "__main__":
    unittest.main()
