#include "eval/protocol/buffer_fault.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"

static const char *const kind_names[] = {"wrong", "changed", "before", "after", NULL};

const kb_field kb_buffer_fault_fields[] = {
    KB_ENUM_FIELD(kb_buffer_fault, kind, kind_names),
    KB_FIELD(kb_buffer_fault, buffer, INT),
    KB_FIELD(kb_buffer_fault, count, LONG),
    KB_FIELD(kb_buffer_fault, unwritten, LONG),
    KB_FIELD(kb_buffer_fault, first, LONG),
    KB_FIELD(kb_buffer_fault, last, LONG),
    KB_FIELD(kb_buffer_fault, got, STRING),
    KB_FIELD(kb_buffer_fault, expected, STRING),
    KB_FIELD(kb_buffer_fault, tolerance, REAL),
    KB_FIELD(kb_buffer_fault, nans, LONG),
    KB_FIELD(kb_buffer_fault, first_column, LONG),
    KB_FIELD(kb_buffer_fault, last_column, LONG),
    {0},
};

static void add_element(kb_buffer *out, const char *name, const kb_shape *shape,
                        const kb_layout *layout, int64_t index)
{
    kb_buffer_puts(out, name);
    int64_t indices[KB_MAX_RANK];
    kb_layout_locate(indices, layout, shape->rank, index);
    for (size_t axis = 0; axis < shape->rank; axis++)
        kb_buffer_printf(out, "%c%" PRId64, axis == 0 ? '[' : ',', indices[axis]);
    kb_buffer_putc(out, ']');
}

/* Says so if the places from `first` to `last` are a small part at either end of `total`. */
static bool add_if_at_edge(kb_buffer *out, int64_t first, int64_t last, int64_t total,
                           const char *unit)
{
    int64_t count = last - first + 1;
    if (2 * count > total || (first > 0 && last < total - 1))
        return false;
    const char *edge = first == 0 ? "first" : "last";
    if (count == 1)
        kb_buffer_printf(out, "; only the %s %s is affected", edge, unit);
    else
        kb_buffer_printf(out, "; only the %s %" PRId64 " %ss are affected", edge, count, unit);
    return true;
}

static void add_pattern(kb_buffer *out, const kb_buffer_fault *fault, size_t rank,
                        const kb_layout *layout)
{
    int64_t width = rank > 1 ? layout->extents[rank - 1] : 0;
    if (width > 1 && width < layout->count) {
        bool in_rows = add_if_at_edge(out, fault->first / width, fault->last / width,
                                      layout->count / width, "row");
        if (add_if_at_edge(out, fault->first_column, fault->last_column, width, "column") ||
            in_rows)
            return;
    }
    if (add_if_at_edge(out, fault->first, fault->last, layout->count, "element") &&
        fault->first > 0)
        kb_buffer_puts(out, " (the tail)");
}

static void add_values(kb_buffer *out, const kb_buffer_fault *fault)
{
    if (!fault->got || !fault->expected)
        return;
    if (isnan(fault->tolerance))
        kb_buffer_printf(out, ": got %s, which the task's verifier refuses (the reference has %s)",
                         fault->got, fault->expected);
    else
        kb_buffer_printf(out, ": got %s, expected %s (tolerance %.2g)", fault->got, fault->expected,
                         fault->tolerance);
    if (fault->unwritten > 0)
        kb_buffer_printf(out, "; never written: %" PRId64, fault->unwritten);
    if (fault->nans > 0)
        kb_buffer_printf(out, "; NaN: %" PRId64, fault->nans);
}

/* Removes each part of a line that runs from `opening` to the end of `closing`. */
static void remove_parts(char *text, const char *opening, const char *closing)
{
    for (char *start; (start = strstr(text, opening));) {
        const char *end = strstr(start, closing);
        bool is_part = end && !memchr(start, '\n', (size_t)(end - start));
        if (is_part)
            memmove(start, end + strlen(closing), strlen(end) - strlen(closing) + 1);
        text = is_part ? start : start + 1;
    }
}

/* A compiler's message may say "expected" too, so only what follows a wrong value is searched. The
 * tolerance goes as well, since it grows with the right answer. */
void kb_buffer_fault_hide_answers(char *text)
{
    char *values = strstr(text, ": got ");
    if (!values)
        return;
    remove_parts(values, ", expected ", ")");
    remove_parts(values, " (the reference has ", ")");
}

static void explain_inside(kb_buffer *out, const kb_buffer_fault *fault, const char *name,
                           const kb_shape *shape, const kb_size *size)
{
    kb_scope scope = kb_size_scope(size);
    kb_layout layout;
    kb_error ignored;
    if (kb_shape_resolve(&layout, shape, &scope, &ignored) != KB_OK)
        return;

    bool unwritten = fault->unwritten == fault->count;
    const char *verdict = unwritten ? "was never written" : "is wrong";
    if (fault->kind == KB_BUFFER_FAULT_CHANGED)
        verdict = "is an input, and was changed";
    kb_buffer_printf(out, "%s %s in %" PRId64 " of %" PRId64 " elements; the first is ", name,
                     verdict, fault->count, layout.count);
    add_element(out, name, shape, &layout, fault->first);
    if (fault->kind == KB_BUFFER_FAULT_WRONG && !unwritten)
        add_values(out, fault);
    if (!shape->is_strided)
        add_pattern(out, fault, shape->rank, &layout);
    /* A kernel that adds to the poison may pass that NaN on unchanged, so an element that looks
     * unwritten gets this hint too. */
    if (fault->kind == KB_BUFFER_FAULT_WRONG && fault->nans + fault->unwritten > 0)
        kb_buffer_puts(
            out, ". Outputs, scratch, shared memory and the memory around each buffer start as "
                 "NaN or garbage, which spreads to whatever reads it");
}

void kb_buffer_fault_explain(kb_buffer *out, const kb_buffer_fault *fault, const kb_kernel *kernel,
                             const kb_size *size)
{
    const char *name = kb_kernel_buffer_name(kernel, fault->buffer);
    const kb_shape *shape = kb_kernel_buffer_shape(kernel, fault->buffer);
    const kb_arg *first = kb_kernel_first_field(kernel, fault->buffer);
    int64_t element_bytes = (int64_t)kb_dtype_size(shape->type);
    bool is_before = fault->kind == KB_BUFFER_FAULT_BEFORE;
    int64_t reach = is_before ? KB_GUARD_BYTES / element_bytes - fault->first : fault->last + 1;
    /* The bands of an array of structs are read in the type of its first field. */
    kb_label distance = first ? kb_label_counted(reach * element_bytes, "byte", "bytes")
                              : kb_label_counted(reach, "element", "elements");
    if (is_before || fault->kind == KB_BUFFER_FAULT_AFTER)
        kb_buffer_printf(out, "it wrote outside %s, up to %s %s", first ? first->array : name,
                         distance.text, is_before ? "before its start" : "past its end");
    else
        explain_inside(out, fault, name, shape, size);
}
