/* Tells a source's language from its text, and finds its marked regions. */
#include "spec/kernel/source.h"

#include "spec/cpp/tokens.h"

/* The first line that could belong to only one of the two languages decides. */
bool kb_text_is_python(kb_span text)
{
    static const char *const python[] = {"import ", "from ", "def ", "\"\"\"", "'''", NULL};
    static const char *const cuda[] = {"//",      "/*",      "#include",   "#define",
                                       "#pragma", "extern ", "__global__", NULL};

    for (kb_span line; kb_span_next_line(&line, &text);) {
        if (kb_span_starts_with_any(line, python))
            return true;
        if (kb_span_starts_with_any(kb_span_trim(line), cuda))
            return false;
    }
    return false;
}

bool kb_source_is_python(const char *source)
{
    return source && kb_text_is_python(kb_span_of(source));
}

bool kb_source_is_kernelbench(const char *source)
{
    return kb_source_is_python(source) && strstr(source, "def get_init_inputs");
}

static bool includes_rocm(kb_span rest)
{
    static const char *const starts[] = {"hip/",    "hipcub/",  "hipblas",   "hipsparse", "rocprim",
                                         "rocblas", "rocwmma/", "rocsparse", NULL};
    bool is_opened = kb_span_take(&rest, "<") || kb_span_take(&rest, "\"");
    return is_opened && kb_span_starts_with_any(rest, starts);
}

/* CUDA has dropped the warp functions that take no mask, so only HIP has them. */
static bool is_only_in_hip(kb_span name)
{
    static const char names[] =
        "__shfl __shfl_up __shfl_down __shfl_xor __ballot __any __all __lane_id";
    return kb_span_starts(name, "__") &&
           (kb_word_is_among(name, names) || kb_span_starts(name, "__builtin_amdgcn_"));
}

bool kb_text_is_hip(const char *text)
{
    if (!strstr(text, "__") && !strstr(text, "include"))
        return false; /* This spares a large data file the loop. */
    kb_tokens tokens = kb_tokens_of(text);
    for (kb_span token; kb_tokens_next(&token, &tokens);) {
        if (is_only_in_hip(token) || (kb_span_is(token, "include") && includes_rocm(tokens.rest)))
            return true;
    }
    return false;
}

bool kb_source_is_hip(const char *source, const kb_files *headers)
{
    for (size_t i = 0; headers && i < headers->count; i++) {
        if (kb_text_is_hip(headers->items[i].data))
            return true;
    }
    return kb_text_is_hip(source);
}

bool kb_has_device_code(const char *file)
{
    return kb_span_ends(kb_span_of(file), ".cu") || kb_span_ends(kb_span_of(file), ".hip");
}

kb_span kb_source_opening_comment(const char *source)
{
    kb_span rest = kb_span_of(source ? source : "");
    kb_span line = {"", 0};
    bool is_comment = kb_span_take(&rest, "//") || kb_span_take(&rest, "# ");
    if (is_comment && !kb_span_starts(rest, "@"))
        kb_span_next_line(&line, &rest);
    return kb_span_trim(line);
}

const char *kb_kernel_file_name(bool is_python)
{
    return is_python ? KB_PYTHON_FILE : KB_KERNEL_FILE;
}

bool kb_has_region_marker(kb_span text)
{
    return kb_span_find(text, KB_REGION_START) || kb_span_find(text, KB_REGION_END);
}

static int reject(kb_regions *regions, const char *file, int line, const char *cause, kb_error *err)
{
    free(regions->items);
    *regions = (kb_regions){0};
    return kb_fail(err, KB_EINPUT, "%s:%d: %s", file, line, cause);
}

int kb_regions_find(kb_regions *out, const char *source, const char *file, kb_error *err)
{
    *out = (kb_regions){0};
    const char *start = NULL;
    int start_line = 0;
    kb_span rest = kb_span_of(source);
    if (!kb_has_region_marker(rest))
        return KB_OK;
    kb_span line;
    for (int number = 1; kb_span_next_line(&line, &rest); number++) {
        if (kb_span_find(line, KB_REGION_START)) {
            if (start)
                return reject(out, file, number, KB_REGION_START " inside another region", err);
            start = rest.data;
            start_line = number;
        } else if (kb_span_find(line, KB_REGION_END)) {
            if (!start)
                return reject(out, file, number, KB_REGION_END " has no " KB_REGION_START, err);
            KB_PUSH(*out, (kb_span){start, (size_t)(line.data - start)});
            start = NULL;
        }
    }
    if (start)
        return reject(out, file, start_line, KB_REGION_START " has no " KB_REGION_END, err);
    return KB_OK;
}
