#include "eval/worker/cuda/device_code.h"

#include "eval/worker/compile/compile_folder.h"
#include "spec/cpp/tokens.h"

/* These declare only what runs on the host, as do the standard headers whose names have no dot. */
#define HOST_HEADERS                                                                               \
    "assert.h float.h inttypes.h limits.h math.h stdbool.h stddef.h stdint.h stdio.h stdlib.h "    \
    "string.h time.h cuda.h cuda_runtime.h cuda_runtime_api.h cuda_fp16.h cuda_bf16.h cuda_fp8.h " \
    "cuComplex.h cublas_v2.h cublasLt.h cudnn.h cufft.h cufftXt.h curand.h cusolverDn.h "          \
    "cusolverSp.h cusparse.h"

static bool is_known_header(const kb_unit *unit, kb_span name)
{
    for (size_t i = 0; unit->headers && i < unit->headers->count; i++) {
        if (kb_span_is(name, unit->headers->items[i].name))
            return true;
    }
    bool is_standard = name.size > 0 && !kb_span_find(name, ".") && !kb_span_find(name, "/");
    return is_standard || kb_word_is_among(name, HOST_HEADERS);
}

/* Gives the header that follows "#include", which is empty if a macro names it. */
static kb_span header_at(kb_span rest)
{
    const char *opener = rest.data + strspn(rest.data, " \t");
    if (*opener != '<' && *opener != '"')
        return kb_span_of("");
    return (kb_span){opener + 1, strcspn(opener + 1, ">\"\n")};
}

static bool is_for_device(kb_span token, kb_span before)
{
    /* Code that asks which compiler it is under may do something else under another. */
    static const char *const compiler_macros[] = {"__CUDACC", "__CUDA_ARCH", NULL};
    return kb_word_is_among(token, "__global__ __constant__ __managed__ __NVCC__") ||
           kb_span_starts_with_any(token, compiler_macros) ||
           (kb_span_is(token, "__device__") && !kb_span_is(before, "__host__"));
}

static bool may_have_device_code(const kb_unit *unit, const char *text)
{
    kb_tokens tokens = kb_tokens_of(text);
    kb_span before = kb_span_of("");
    for (kb_span token; kb_tokens_next(&token, &tokens); before = token) {
        bool includes = kb_span_is(before, "#") && kb_span_starts(token, "include");
        if (is_for_device(token, before) ||
            (includes && !is_known_header(unit, header_at(tokens.rest))))
            return true;
    }
    return false;
}

/* A flag can add a header, or define a macro that stands for __global__. */
static bool may_add_code(const char *flags)
{
    return flags && (strstr(flags, "__") || strstr(flags, "include"));
}

bool kb_unit_may_have_device_code(const kb_unit *unit)
{
    bool may_have = kb_unit_links_device_code(unit) || may_add_code(getenv("NVCC_PREPEND_FLAGS")) ||
                    may_add_code(getenv("NVCC_APPEND_FLAGS"));
    for (size_t i = 0; !may_have && unit->flags && i < unit->flags->count; i++)
        may_have = may_add_code(unit->flags->items[i]);
    for (size_t i = 0; !may_have && unit->headers && i < unit->headers->count; i++)
        may_have = may_have_device_code(unit, unit->headers->items[i].data);
    return may_have || may_have_device_code(unit, unit->text);
}
