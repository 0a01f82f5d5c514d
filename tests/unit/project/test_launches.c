/* How `init` follows a project's own launch, and what it keeps of the file. */
#include "base/memory.h"
#include "project/init/draft.h"
#include "tests/unit/unit.h"

#define BODY                                                                                       \
    "{ __shared__ float s[32]; int i = blockIdx.x * blockDim.x + threadIdx.x;"                     \
    "if (i < n) y[i] = x[i]; }\n"
#define KERNEL "__global__ void k(const float *x, float *y, int n) " BODY

static kb_draft draft_of(const char *source)
{
    kb_draft_request request = {.source = source, .file = "my.cu", .copy = "c.cu", .entry = "k"};
    kb_draft draft;
    kb_error err;
    if (kb_draft_make(&draft, &request, &err) != KB_OK)
        fail_msg("%s", err.message);
    return draft;
}

static void assert_launch(const char *source, const char *launch, const char *in_task)
{
    kb_draft draft = draft_of(source);
    assert_contains(draft.copy, launch);
    assert_contains(draft.task, in_task);
    kb_draft_free(&draft);
}

TEST(the_ways_to_round_up_become_cdiv)
{
    static const char *const hosts[] = {
        "void f(int m) { hipLaunchKernelGGL((k), dim3((m + 127) / 128), dim3(128), 0, 0, x, y, m); "
        "}",
        "void f(int m) { k<<<(m + 127) / 128, 128>>>(x, y, m); }",
        "#define UP(a, b) (((a) + (b) - 1) / (b))\n"
        "void f(int m) { const int t = 128; int g = UP(m, t); k<<<g, t, 0, s>>>(x, y, m); }",
        "int up(int a, int b) { if (a % b == 0) return a / b; return a / b + 1; }\n"
        "void f(S *s) { dim3 b(128), g(up(s->m, b.x)); k<<<g, b>>>(x, y, s->m); }",
        "void f(int m) { dim3 g, b; b.x = 128; g.x = (int)std::ceil(m / 128.0f);"
        "if (g.x > 65535) g.x = 65535; k<<<g, b>>>(x, y, m); }",
        "void f(int m, int t) { k<<<1 + ((m / 2) - 1) / t, t>>>(x, y, m / 2); }\n"
        "int main(int c, char **v) { f(atoi(v[1]), 128); }",
    };
    for (size_t i = 0; i < KB_COUNT(hosts); i++) {
        char *source = kb_format(KERNEL "%s", hosts[i]);
        assert_launch(source, "//@ launch k<<<cdiv(n, 128), 128>>>(x, y, n)\n", "n = i32\n");
        free(source);
    }
}

TEST(an_argument_that_follows_from_others_is_an_expression)
{
    assert_launch(
        "__global__ void k(const float *x, float *y, int n, int w) { y[n] = x[w]; }\n"
        "void f(Layer l) { int n = l.w * l.h; k<<<l.h, 32, 32 * sizeof(float)>>>(x, y, n, l.w); }",
        "k<<<h, 32, 128>>>(x, y, n, w)", "n = i32 w * h");
}

TEST(an_axis_that_the_kernel_is_not_told_is_a_dimension)
{
    assert_launch(KERNEL
                  "void f(int m, int h) { k<<<dim3(m / 8, (h + 7) / 8), dim3(8, 8)>>>(x, y, m); }",
                  "k<<<dim3(n / 8, blocks_y), dim3(8, 8)>>>", "blocks_y=");
}

TEST(template_arguments_are_followed_through_callers)
{
    assert_launch(
        "typedef double real;\n"
        "template <typename T, int SIDE> __global__ void k(const T *x, T *y, int n) " BODY
        "template <int B, class U> void f(U *x, U *y, int n) { k<U, 2 * B><<<n, B>>>(x, y, n); }\n"
        "int main() { real *a, *b; f<32>(a, b, count()); }",
        "k<real, 64><<<n, 32>>>", "f64[");
}

TEST(a_limit_on_the_grid_stays)
{
    assert_launch(KERNEL "void f(int n) { k<<<std::min((n + 63) / 64, 1024), 64>>>(x, y, n); }",
                  "k<<<min((n + 63) / 64, 1024), 64>>>", "n = i32");
}

TEST(a_template_argument_keeps_its_namespace)
{
    assert_launch("namespace a { struct Op {};\n"
                  "template <class F, class T> __global__ void k(const T *x, T *y, int n) " BODY
                  "void f(int n) { EACH_TYPE([&] { k<Op, scalar_t><<<n, 1>>>(x, y, n); }); } }",
                  "a::k<a::Op, float><<<n, 1>>>", "f32[");
}

TEST(a_case_around_the_launch_tells_a_value)
{
    assert_launch(
        KERNEL
        "void f(int n, int r) { dim3 b(32, r); switch (r) { case 4: k<<<n, b>>>(x, y, n); } }",
        "k<<<n, dim3(32, 4)>>>", "n = i32");
}

TEST(a_grid_from_an_unseen_function_is_a_guess)
{
    assert_launch(KERNEL "void f(int n) { k<<<grid_for(n), 64>>>(x, y, n); }",
                  "own launch.\n//@ launch k<<<cdiv(n, 64), 64>>>", "n = i32");
}

TEST(a_launch_may_go_through_a_function_or_a_variable)
{
    static const char *const hosts[] = {
        "void f(int m) { void *a[] = {&x, &y, (void *)&m};"
        "cudaLaunchKernel((void *)k, dim3(m), dim3(96), a, 0, s); }",
        "void f(int m) { const Config c = Config((dim3)m, 96, 0, s); my_launch(k, c, x, y, m); }",
        "void f(int m) { launch(k, m, 96, x, y, m); }",
        "void f(int m) { auto chosen = k; chosen<<<m, 96>>>(x, y, m); }",
    };
    for (size_t i = 0; i < KB_COUNT(hosts); i++) {
        char *source = kb_format(KERNEL "%s", hosts[i]);
        assert_launch(source, "//@ launch k<<<n, 96>>>(x, y, n)\n", "n = i32\n");
        free(source);
    }
}

TEST(a_prototype_may_give_the_default_arguments)
{
    assert_launch("__global__ void k(const float *x, float *y, int n = 7);\n" KERNEL
                  "void f() { k<<<1, 96>>>(x, y); }",
                  "k<<<1, 96>>>", "n = i32 7");
}

TEST(the_counter_of_a_loop_is_a_dimension)
{
    assert_launch(KERNEL "void f() { for (int t = 0; t < 500; t++) k<<<1, 96>>>(x, y, t); }",
                  "k<<<1, 96>>>", "n = i32\n");
}

TEST(a_parameter_that_is_set_under_a_condition_keeps_its_value)
{
    assert_launch(KERNEL "void f(int m) { if (m < 1) { m = 1; } k<<<m, 96>>>(x, y, m); }",
                  "k<<<n, 96>>>", "n = i32\n");
}

TEST(a_block_of_no_threads_is_a_placeholder)
{
    assert_launch(KERNEL "void f(int n) { int t = 0; choose(t); k<<<n, t>>>(x, y, n); }",
                  "k<<<n, 256>>>", "n = i32\n");
}

TEST(the_fields_of_a_struct_are_followed)
{
    static const char source[] =
        "struct P { int w, h, all; float gain; };\n"
        "__global__ void k(float *y, P p) { y[p.all] = p.w * p.h * p.gain; }\n"
        "void go(float *y, P q) { k<<<q.all, 32>>>(y, q); }\n"
        "void f(int a, int b) { P r = {a, b, a * b}; r.gain = 2.5f; go(y, r); }";
    assert_launch(source, "k<<<p_w * p_h, 32>>>(y, {p_w, p_h, p_all, p_gain})", "i32 p_w * p_h\n");
    assert_launch(source, "", "f32 2.5\n");
}

TEST(a_helper_may_round_up_to_a_power_of_two)
{
    assert_launch("__global__ void k(float *y, uint2 d) { y[d.x] = d.y; }\n"
                  "uint2 pack(unsigned v) { unsigned bits = 0;"
                  "while (bits < 32 && (uint32_t{1} << bits) < v) { bits++; }"
                  "return make_uint2(v, bits); }\n"
                  "void f(int n) { k<<<n, 32>>>(y, pack(n)); }",
                  "k<<<d_0, 32>>>", "d_1 = u32 max(0, (long)log2(2 * d_0 - 1))");
    assert_launch(KERNEL
                  "void f(int n) { int t = 32; while (t < n) t *= 2; k<<<1, t>>>(x, y, n); }",
                  "k<<<1, max(32, 1 << (long)log2(2 * n - 1))>>>", "n = i32");
}

TEST(a_constant_in_a_template_struct_is_followed)
{
    assert_launch(
        "template <class E> struct Pack { static constexpr int size = 16 / sizeof(E); };\n"
        "typedef Pack<short> pack;\n" KERNEL
        "void f(int n) { k<<<n / pack::size, 32>>>(x, y, n); }",
        "k<<<n / 8, 32>>>", "n = i32");
}

TEST(what_the_host_requires_holds_at_every_size)
{
    assert_launch("__global__ void k(float *y, int c, int h) { y[c] = h; }\n"
                  "void f(int c, int h) { assert(h % 50 == 0);"
                  "if (c / h == 64) { k<<<h, 64>>>(y, c, h); } }",
                  "k<<<h, 64>>>", " h=50 c=(64)*(h)\n");
}

TEST(a_function_may_be_a_template_argument_and_a_pack_stays_empty)
{
    assert_launch("__device__ float neg(float v) { return -v; }\n"
                  "template <float (*op)(float), class... More>\n"
                  "__global__ void k(float *y, More... more) { y[0] = op(y[0]); }\n"
                  "template <float (*op)(float)> void go(float *y) { k<op><<<1, 1>>>(y, 1, 2); }\n"
                  "void f(float *y) { go<neg>(y); }",
                  "k<neg><<<1, 1>>>(y)\n", "y = inout");
}

TEST(types_may_be_templates_and_hide_behind_bytes)
{
    assert_launch("enum { TWO = 2 }; typedef short Pair[TWO];\n"
                  "template <class T, int N> struct Row { T at[N]; };\n"
                  "__global__ void k(Row<Pair, 3> *y, const char *raw, FILE *log)"
                  "{ y->at[0][0] = *(const double *)(raw + 8); }",
                  "(y, (const char *)raw, 0)", "i16[LENGTH,6]");
}

TEST(a_type_may_come_from_a_specialized_struct)
{
    assert_launch("template <class T> struct Vec { typedef T Type; };\n"
                  "template <> struct Vec<double> { using Type = double2; };\n"
                  "template <class T> __global__ void k(typename Vec<T>::Type *y) { y->x = 1; }\n"
                  "void f(double2 *y) { k<double><<<1, 1>>>(y); }",
                  "k<double>", "f64[LENGTH,2]");
}

TEST(a_class_keeps_the_host_functions_that_it_calls)
{
    assert_launch("const float a = 2;\nconst float b = -a;\nint least() { return 1; }\n"
                  "struct S { int v; S() : v(least()) {} };\n"
                  "__global__ void k(S *y) { y->v = b; }",
                  "constexpr float b = -a;\nint least()", "i32[");
}

TEST(only_what_the_kernel_reaches_is_kept)
{
    kb_draft draft =
        draft_of("#include <vector>\n#define UNUSED 1\n#define GAIN 3\nstd::vector<int> i;\n"
                 "#ifdef _WIN32\n#define SHIFT 1\n#else\n#define SHIFT 2\n#endif\n"
                 "#if __CUDA_ARCH__ >= 800\n#define NEW\n#endif\n"
                 "__device__ float2 operator+(float2 a, float2 b) { return a; }\n"
                 "namespace m {\n// Scales.\n__device__ float g(float v) { return GAIN * v; }\nint "
                 "host() { return 0; }\n}\n"
                 "__global__ void other(float *y) {}\n"
                 "__global__ void k(float *y) { int i = 0;\n#ifdef NEW\ni = SHIFT;\n#endif\ny[i] = "
                 "m::g(FLT_MIN); }\n"
                 "int main() { k<<<1, 1>>>(y); }\n#define y 5\n");
    assert_string_equal(
        draft.copy,
        "//@ launch k<<<1, 1>>>(y)\n#include <float.h>\n\n#define GAIN 3\n#define SHIFT 2\n"
        "#if __CUDA_ARCH__ >= 800\n#define NEW\n#endif\n"
        "namespace m {\n\n// Scales.\n__device__ float g(float v) { return GAIN * v; }\n\n}\n\n"
        "__global__ void k(float *y) { int i = 0;\n#ifdef NEW\ni = SHIFT;\n#endif\ny[i] = "
        "m::g(FLT_MIN); }\n");
    kb_draft_free(&draft);
}

TEST(similar_numbers_stay_apart_wherever_they_stand)
{
    for (int indent = 0; indent < 64; indent++) {
        char *source =
            kb_format(KERNEL "#define TRY(call) call\n"
                             "void f(int n) {%*s TRY((k<<<(n+127)/128, 128>>>(x, y, n))); }",
                      indent, "");
        assert_launch(source, "k<<<cdiv(n, 128), 128>>>", "n = i32\n");
        free(source);
    }
}

TEST(a_guessed_block_keeps_to_the_launch_bounds)
{
    assert_launch(
        "__global__ void __launch_bounds__(64, 2) k(const float *x, float *y, int n) " BODY,
        "//@ tune BLOCK = 64\n", "n = i32\n");
}

TEST(the_keyword_register_is_dropped)
{
    assert_launch("__global__ void k(float *y, int n) { register int i = 0; y[i] = n; }",
                  "{ int i = 0; y[i] = n; }", "n = i32\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_ways_to_round_up_become_cdiv),
        cmocka_unit_test(an_argument_that_follows_from_others_is_an_expression),
        cmocka_unit_test(an_axis_that_the_kernel_is_not_told_is_a_dimension),
        cmocka_unit_test(template_arguments_are_followed_through_callers),
        cmocka_unit_test(a_limit_on_the_grid_stays),
        cmocka_unit_test(a_template_argument_keeps_its_namespace),
        cmocka_unit_test(a_case_around_the_launch_tells_a_value),
        cmocka_unit_test(a_grid_from_an_unseen_function_is_a_guess),
        cmocka_unit_test(a_launch_may_go_through_a_function_or_a_variable),
        cmocka_unit_test(a_prototype_may_give_the_default_arguments),
        cmocka_unit_test(the_counter_of_a_loop_is_a_dimension),
        cmocka_unit_test(a_parameter_that_is_set_under_a_condition_keeps_its_value),
        cmocka_unit_test(a_block_of_no_threads_is_a_placeholder),
        cmocka_unit_test(the_fields_of_a_struct_are_followed),
        cmocka_unit_test(a_helper_may_round_up_to_a_power_of_two),
        cmocka_unit_test(a_constant_in_a_template_struct_is_followed),
        cmocka_unit_test(what_the_host_requires_holds_at_every_size),
        cmocka_unit_test(a_function_may_be_a_template_argument_and_a_pack_stays_empty),
        cmocka_unit_test(types_may_be_templates_and_hide_behind_bytes),
        cmocka_unit_test(a_type_may_come_from_a_specialized_struct),
        cmocka_unit_test(a_class_keeps_the_host_functions_that_it_calls),
        cmocka_unit_test(only_what_the_kernel_reaches_is_kept),
        cmocka_unit_test(similar_numbers_stay_apart_wherever_they_stand),
        cmocka_unit_test(a_guessed_block_keeps_to_the_launch_bounds),
        cmocka_unit_test(the_keyword_register_is_dropped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
