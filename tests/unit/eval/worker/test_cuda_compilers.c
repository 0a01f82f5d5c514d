/* The samples in tests/forms, under the real NVRTC and nvcc. They need no GPU. */
#include "eval/protocol/harness/passes.h"
#include "eval/protocol/unit.h"
#include "eval/worker/backend.h"
#include "eval/worker/cuda/device_code.h"
#include "spec/task/headers.h"
#include "tests/unit/unit.h"

typedef struct {
    int status;
    kb_binary binary;
    kb_buffer log;
} compiled;

static compiled compile_with(const kb_task *task, const char *source, bool takes_shortcuts)
{
    static const kb_device_facts hopper = {.sm_count = 132, .max_shared_bytes = 227 << 10};
    kb_kernel *kernel;
    kb_plan_summary plan_summary;
    kb_error err;
    char *decoded;
    assert_int_equal(kb_text_decode(&decoded, kb_span_of(source), &err), KB_OK);
    if (kb_kernel_parse(&kernel, decoded, "my.cu", task, &err) != KB_OK ||
        kb_plan_check(&plan_summary, kernel, &(kb_config){0}, &hopper, &err) != KB_OK)
        fail_msg("%s", err.message);
    kb_unit_text text = {0};
    kb_unit_of_kernel(&text, kernel, &(kb_config){0}, &plan_summary);
    kb_unit unit = {
        .text = text.text.data,
        .arch = "sm_90a",
        .functions = text.functions.items,
        .function_count = text.functions.count,
        .is_host = kernel->is_host,
        .includes = takes_shortcuts ? kb_buffer_text(&text.includes) : NULL,
        .headers = &text.headers,
        .flags = &task->flags,
        .libs = &task->libs,
    };
    compiled result = {0};
    result.status = kb_backend_cuda.compile(&result.binary, &result.log, &unit, &err);
    kb_unit_text_free(&text);
    kb_kernel_free(kernel);
    free(decoded);
    return result;
}

static compiled compile_source(const kb_task *task, const char *source)
{
    return compile_with(task, source, true);
}

static void release(compiled *result)
{
    kb_binary_free(&result->binary);
    kb_buffer_free(&result->log);
    if (result->status == KB_EUNSUPPORTED)
        skip(); /* There is NVRTC, and no nvcc. */
}

static kb_task *open_task(const char *name)
{
    kb_buffer version = {0};
    kb_error err;
    int status = kb_backend_cuda.find_compiler(&version, &err);
    kb_buffer_free(&version);
    if (status != KB_OK)
        skip();
    char *folder = kb_format("tests/forms/%s", name);
    kb_task *task;
    assert_int_equal(kb_task_open(&task, folder, &err), KB_OK);
    free(folder);
    return task;
}

/* `instruction` is one that its PTX must have; NULL for the host form. */
static void assert_compiles(const char *task_name, const char *file, const char *instruction)
{
    kb_task *task = open_task(task_name);
    char *path = kb_format("tests/forms/%s/%s", task_name, file);
    char *source;
    kb_error err;
    assert_int_equal(kb_task_read_candidate(&source, task, path, &err), KB_OK);
    compiled result = compile_source(task, source);
    free(source);
    free(path);
    kb_task_free(task);
    if (result.status != KB_OK && result.status != KB_EUNSUPPORTED)
        fail_msg("%s: %s", file, kb_buffer_text(&result.log));
    kb_function_list kernels = instruction ? result.binary.functions : result.binary.kernels;
    KB_EACH (kernel, kernels)
        assert_true(kernel->registers > 0);
    if (instruction)
        assert_contains(result.binary.ptx, instruction);
    release(&result);
}

static void assert_refused(const char *source, const char *message)
{
    kb_task *task = open_task("scale");
    compiled result = compile_source(task, source);
    kb_task_free(task);
    if (result.status != KB_EUNSUPPORTED) {
        assert_int_equal(result.status, KB_ECOMPILE);
        assert_contains(kb_buffer_text(&result.log), message);
    }
    release(&result);
}

TEST(nvrtc_builds_what_only_a_gpu_can_run)
{
    assert_compiles("matmul", "wgmma.cu", "wgmma.mma_async");
    assert_compiles("scale", "cluster.cu", "barrier.cluster");
    assert_compiles("scale", "cooperative.cu", "%envreg");
}

TEST(nvrtc_builds_structs_symbols_and_projects)
{
    assert_compiles("scale", "struct.cu", "kb_signature_1");
    assert_compiles("vectors", "typed.cu", "kb_signature_0");
    assert_compiles("by_value", "launch.cu", "kb_signature_1");
    assert_compiles("filter", "symbol.cu", " coef[40]");
    assert_compiles("fp8", "by_value.cu", "e4m3");
    assert_compiles("project", "src/launch.cu", "mul.ftz.f32");
}

TEST(nvrtc_gives_the_users_line_numbers)
{
    assert_refused("\xEF\xBB\xBF#include <cstdint>\r\n\t//@ tune A = 1\r\n"
                   "//@ launch k<<<1, 1>>>()\r\n__global__ void k() { oops; }\r\n",
                   "my.cu:4: error: identifier \"oops\"");
    assert_refused("struct P { int a; }; struct Q { int a; };\n"
                   "//@ launch k<<<1, 1>>>(Q{N})\n__global__ void k(P p) {}\n",
                   "my.cu:2: error: static assertion failed with \"parameter 1 of the kernel");
}

static void assert_same_image(const compiled *one, const compiled *other)
{
    if (one->status != KB_OK || other->status != KB_OK)
        fail_msg("%s%s", kb_buffer_text(&one->log), kb_buffer_text(&other->log));
    assert_int_equal(one->binary.image.size, other->binary.image.size);
    assert_memory_equal(one->binary.image.data, other->binary.image.data, one->binary.image.size);
}

TEST(a_precompiled_header_leaves_the_binary_as_it_is)
{
    const char *source = "#include <cuda_fp16.h>\n"
                         "//@ launch k<<<1, 1>>>(y)\n"
                         "namespace { __device__ float kept; }\n"
                         "static __device__ __half half_of(float x) { return __float2half(x); }\n"
                         "__global__ void k(float *y) { kept += __half2float(half_of(*y)); }\n";
    kb_task *task = open_task("scale");
    compiled making = compile_with(task, source, true);
    compiled using = compile_with(task, source, true);
    compiled plain = compile_with(task, source, false);
    kb_task_free(task);
    assert_same_image(&making, &using);
    assert_same_image(&making, &plain);
    release(&making);
    release(&using);
    release(&plain);
}

static void assert_builds(const char *source, bool takes_shortcuts)
{
    kb_task *task = open_task("scale");
    compiled result = compile_with(task, source, takes_shortcuts);
    kb_task_free(task);
    if (result.status != KB_OK)
        fail_msg("%s", kb_buffer_text(&result.log));
    release(&result);
}

TEST(the_shortcuts_are_taken_unless_the_source_needs_what_they_leave_out)
{
    assert_builds("//@ launch k<<<1, 1>>>()\n"
                  "#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208\n"
                  "static_assert(__CUDACC_RTC_MINIMAL__);\n"
                  "#endif\n"
                  "__global__ void k() {}\n",
                  true);
    assert_builds("//@ launch k<<<1, 1>>>(y)\n"
                  "__global__ void k(float *y) { *y = tex1Dfetch<float>(0, 0); }\n",
                  true);
}

TEST(mathematical_functions_take_what_they_take_in_cpp)
{
    const char *const headers[] = {
        "",
        "#include <cmath>\n#include <algorithm>\nusing namespace std;\n",
        "#include <cuda_fp16.h>\n#include <cuda/std/cmath>\n#include <math.h>\n",
    };
    const char *body =
        "//@ launch k<<<1, 1>>>(y, N)\n"
        "__global__ void k(float *y, int n) {\n"
        "  float x = *y;\n"
        "  static_assert(sizeof(sqrt(x)) == 4 && sizeof(sqrt(n)) == 8);\n"
        "  static_assert(sizeof(fmax(x, x)) == 4 && sizeof(fmax(x, 0.0)) == 8);\n"
        "  *y = sqrt(n) + exp(1u) + log(2ll) + pow(x, 2) + pow(2, n) + pow(x, 0.5) + fmin(x, 1) +\n"
        "       fabs(n) + abs(x) + max(x, 1.0f) + min(n, 1) + ceil(n / 2) + atan2(x, 1) +\n"
        "       tanh(n) + erf(n) + rsqrt(x) + round(n) + hypot(x, 1) + fma(x, 2, 1.0);\n"
        "}\n";
    for (size_t i = 0; i < KB_COUNT(headers); i++) {
        char *source = kb_format("%s%s", headers[i], body);
        assert_builds(source, true);
        free(source);
    }
}

TEST(nvcc_builds_a_project)
{
    assert_compiles("project", "src/host.cu", NULL);
}

TEST(nvcc_tells_the_entry_from_a_kernel_of_its_name)
{
    assert_compiles("scale", "host.cu", NULL);
}

TEST(nvcc_gives_the_users_line_numbers)
{
    assert_refused(
        "#include <cstdint>\r\n//@ tune A = 1\r\nextern \"C\" void f() {\r\n\toops; }\r\n",
        "my.cu:4: error: identifier \"oops\"");
}

TEST(nvcc_links_no_library_that_the_task_does_not_name)
{
    assert_refused("extern \"C\" int cublasCreate_v2(void **);\n"
                   "extern \"C\" void f() { cublasCreate_v2(nullptr); }\n",
                   "only if the task's 'libs' names it");
}

TEST(a_piece_of_the_harness_has_code_for_one_kernel_alone)
{
    kb_task_free(open_task("scale"));
    kb_unit_text text = {0};
    kb_unit_of_harness(&text, KB_HARNESS_DIFFER);
    kb_unit unit = {
        .text = text.text.data,
        .arch = "sm_90a",
        .functions = text.functions.items,
        .function_count = text.functions.count,
    };
    compiled result = {0};
    kb_error err;
    assert_int_equal(kb_backend_cuda.compile(&result.binary, &result.log, &unit, &err), KB_OK);
    assert_int_equal(result.binary.functions.count, 1);
    assert_string_equal(result.binary.functions.items[0].symbol, "kb_differ");
    assert_null(strstr(strstr(result.binary.ptx, ".entry") + 1, ".entry"));
    assert_null(strstr(result.binary.ptx, ".func"));
    kb_unit_text_free(&text);
    release(&result);
}

static bool may_have_device_code(const char *text, const char *header, const char *flag)
{
    kb_files headers = {0};
    kb_files_add(&headers, "own.h", kb_span_of(header));
    kb_words flags = {0};
    KB_PUSH(flags, kb_strdup(flag));
    kb_unit unit = {.text = text, .headers = &headers, .flags = &flags};
    bool may_have = kb_unit_may_have_device_code(&unit);
    kb_words_free(&flags);
    kb_files_free(&headers);
    return may_have;
}

TEST(a_unit_counts_as_plain_cpp_only_if_all_of_it_is_known)
{
    assert_false(may_have_device_code("#include <vector>\n# include \"own.h\" // __global__\n",
                                      "#include <cudnn.h>\n__host__ __device__ int f();", "-DN=1"));
    const char *const others[] = {
        "__global__ void k();",   "__device__ float table[4];",
        "__constant__ int n;",    "#ifdef __CUDACC__\n#endif",
        "#include <cub/cub.cuh>", "#include <cuda/atomic>",
        "#include \"other.h\"",   "#include HEADER",
    };
    for (size_t i = 0; i < KB_COUNT(others); i++) {
        assert_true(may_have_device_code(others[i], "", "-DN=1"));
        assert_true(may_have_device_code("", others[i], "-DN=1"));
    }
    assert_true(may_have_device_code("", "", "-DKERNEL=__global__"));
    assert_true(may_have_device_code("", "", "--pre-include=kernels.h"));
}

static bool is_built_for_the_gpu(const char *source)
{
    kb_task *task = open_task("scale");
    compiled result = compile_source(task, source);
    kb_task_free(task);
    if (result.status != KB_OK && result.status != KB_EUNSUPPORTED)
        fail_msg("%s", kb_buffer_text(&result.log));
    const kb_buffer *image = &result.binary.image;
    bool has_ptx = image->size > 0 && memmem(image->data, image->size, "sm_90a", strlen("sm_90a"));
    release(&result);
    return has_ptx;
}

TEST(a_host_form_without_device_code_is_built_as_plain_cpp_if_it_is_that)
{
    assert_false(is_built_for_the_gpu("static_assert(sizeof(abs(0.5)) == sizeof(double));\n"
                                      "extern \"C\" void f(float *y) { cudaMemset(y, 0, 4); }\n"));
    assert_true(is_built_for_the_gpu("extern \"C\" int f(int N) { return min(N, 0); }\n"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nvrtc_builds_what_only_a_gpu_can_run),
        cmocka_unit_test(nvrtc_builds_structs_symbols_and_projects),
        cmocka_unit_test(nvrtc_gives_the_users_line_numbers),
        cmocka_unit_test(a_precompiled_header_leaves_the_binary_as_it_is),
        cmocka_unit_test(the_shortcuts_are_taken_unless_the_source_needs_what_they_leave_out),
        cmocka_unit_test(mathematical_functions_take_what_they_take_in_cpp),
        cmocka_unit_test(nvcc_builds_a_project),
        cmocka_unit_test(nvcc_tells_the_entry_from_a_kernel_of_its_name),
        cmocka_unit_test(nvcc_gives_the_users_line_numbers),
        cmocka_unit_test(nvcc_links_no_library_that_the_task_does_not_name),
        cmocka_unit_test(a_piece_of_the_harness_has_code_for_one_kernel_alone),
        cmocka_unit_test(a_unit_counts_as_plain_cpp_only_if_all_of_it_is_known),
        cmocka_unit_test(a_host_form_without_device_code_is_built_as_plain_cpp_if_it_is_that),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
