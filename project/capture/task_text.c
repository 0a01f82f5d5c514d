/* Writes the task of a recorded kernel, and the files that it names. */
#include <inttypes.h>
#include <math.h>
#include <unistd.h>

#include "base/file.h"
#include "project/capture/buffers.h"
#include "spec/cpp/tokens.h"
#include "spec/data/stored.h"
#include "spec/task/fields.h"

#define FIRST_WORDS "; Captured from a running program"
#define SHARE_NAME "time_share"

enum {
    LARGEST_ASSUMED_MULTIPLE = 1024
};

static const char *const file_names[] = {"start.cu", "program.cu", "program.cubin", "origin.json",
                                         KB_TASK_FILE};

typedef struct {
    const kb_hot_kernel *hot;
    const kb_task_manner *manner;
    kb_buffer text;
} writer;

/* A kernel may rely on no more alignment than every launch of the program gave it. */
static uint64_t alignment_of(const kb_hot_kernel *hot, size_t slot)
{
    uint64_t bits = KB_DEFAULT_ALIGNMENT;
    KB_EACH (chosen, hot->chosen)
        bits |= chosen->reaches[slot].start;
    KB_EACH (launch, hot->launches) {
        const kb_pointer_fact *pointer = kb_launch_pointer(*launch, hot->slots.items[slot].offset);
        bits |= pointer && !hot->is_wide ? pointer->address : 0;
    }
    return KB_MAX(bits & -bits, kb_dtype_size(hot->slots.items[slot].arg->shape.type));
}

static void add_buffer(writer *self, size_t index, const kb_arg *arg)
{
    static const char *const kinds[] = {"in", "out", "inout"};
    const kb_hot_kernel *hot = self->hot;
    const kb_hot_slot *slot = &hot->slots.items[index];
    kb_access access = kb_hot_access(hot, index, arg, self->manner->reads_outputs);
    bool is_dimension;
    kb_label length = kb_slot_spell(hot, index, KB_MEASURE_LENGTH, &is_dimension);
    kb_buffer_printf(
        &self->text, "%s = %s %s[%s", arg->name, kinds[access], kb_dtype_name(arg->shape.type),
        kb_slot_has_fitted_length(hot, index) ? kb_expr_text(slot->count) : length.text);
    for (size_t axis = 1; arg->array && axis < arg->shape.rank; axis++)
        kb_buffer_printf(&self->text, ",%s", kb_expr_text(arg->shape.extents[axis]));
    if (slot->lanes > 1)
        kb_buffer_printf(&self->text, ",%" PRId64, slot->lanes);
    kb_buffer_puts(&self->text, access == KB_ACCESS_OUT ? "]" : "] stored");
    uint64_t alignment = arg->array ? arg->field_alignment : 0;
    if (!arg->array && !slot->symbol && alignment_of(hot, index) < KB_DEFAULT_ALIGNMENT)
        alignment = alignment_of(hot, index);
    if (alignment > 0)
        kb_buffer_printf(&self->text, " align(%" PRIu64 ")", alignment);
    /* One step of a simulation may move its values by less than the default tolerance. */
    kb_dtype type = arg->shape.type;
    if (hot->changes_little && access != KB_ACCESS_IN && (type == KB_F32 || type == KB_F64))
        kb_buffer_puts(&self->text, type == KB_F32 ? " rtol=1e-6" : " rtol=1e-14");
    bool is_partial = access != KB_ACCESS_IN && hot->is_partial[kb_hot_arg_index(hot, arg)];
    kb_buffer_printf(&self->text, "%s%s\n", slot->symbol ? " symbol" : "",
                     is_partial ? " partial" : "");
}

static void add_args(writer *self)
{
    kb_buffer_puts(&self->text, "\n[args]\n");
    for (size_t i = 0; i < self->hot->slots.count; i++) {
        const kb_hot_slot *slot = &self->hot->slots.items[i];
        if (slot->kind == KB_SLOT_SCALAR)
            kb_buffer_printf(&self->text, "%s = %s\n", slot->arg->name,
                             kb_dtype_name(slot->arg->shape.type));
        for (size_t field = 0; kb_slot_is_buffer(self->hot, i) && field < slot->field_count;
             field++)
            add_buffer(self, i, slot->arg + field);
    }
}

/* The fewest digits that give the very same number in its type. */
static kb_label spell_value(kb_value value, kb_dtype type)
{
    if (!value.is_real)
        return kb_label_format("%" PRId64, value.integer);
    kb_label label = {""};
    for (int digits = 6; digits <= 17; digits++) {
        label = kb_label_format("%.*g", digits, value.real);
        double read = strtod(label.text, NULL);
        if (type == KB_F64 ? read == value.real : (float)read == (float)value.real)
            break;
    }
    return label;
}

static void add_data(writer *self, const kb_chosen_launch *chosen, size_t index)
{
    const kb_hot_slot *slot = &self->hot->slots.items[index];
    if (kb_slot_is_null(self->hot, chosen, index)) {
        kb_buffer_printf(&self->text, " %s=null", kb_arg_passed_name(slot->arg));
        return;
    }
    for (const kb_arg *arg = slot->arg; arg < slot->arg + slot->field_count; arg++) {
        kb_access access = kb_hot_access(self->hot, index, arg, self->manner->reads_outputs);
        const char *after = chosen->after[kb_hot_arg_index(self->hot, arg)].text;
        const char *before = chosen->before[kb_hot_arg_index(self->hot, arg)].text;
        bool is_expected = access != KB_ACCESS_IN && self->manner->expects_outputs && *after;
        if (access != KB_ACCESS_OUT)
            kb_buffer_printf(&self->text, " %s=stored(%s)", arg->name, before);
        else if (is_expected && *before)
            kb_buffer_printf(&self->text, " %s" KB_BEFORE_SUFFIX "=stored(%s)", arg->name, before);
        if (is_expected)
            kb_buffer_printf(&self->text, " %s" KB_EXPECTED_SUFFIX "=stored(%s)", arg->name, after);
    }
}

static void add_measure(writer *self, const kb_chosen_launch *chosen, size_t slot, kb_measure what)
{
    bool is_dimension;
    kb_label name = kb_slot_spell(self->hot, slot, what, &is_dimension);
    if (is_dimension)
        kb_buffer_printf(&self->text, " %s=%" PRIu64, name.text,
                         kb_slot_measure(self->hot, chosen, slot, what));
}

static size_t count_timed(const kb_hot_kernel *hot, double *time_us)
{
    size_t count = 0;
    *time_us = 0;
    KB_EACH (chosen, hot->chosen) {
        count += chosen->kind == KB_SIZE_TIME;
        *time_us += chosen->time_us;
    }
    return count;
}

static int add_size(writer *self, const kb_chosen_launch *chosen, kb_error *err)
{
    static const char *const kinds[] = {"check ", "hidden", "time  "};
    const kb_hot_kernel *hot = self->hot;
    kb_buffer_printf(&self->text, "%s =", kinds[chosen->kind]);
    for (size_t i = 0; i < hot->slots.count; i++) {
        const kb_hot_slot *slot = &hot->slots.items[i];
        if (slot->kind == KB_SLOT_SCALAR) {
            kb_value value = kb_slot_value(slot, chosen->recorded);
            if (!isfinite(value.real))
                return kb_fail(err, KB_EINPUT, "a task cannot say the value of %s, which is %g",
                               slot->arg->name, value.real);
            kb_buffer_printf(&self->text, " %s=%s", slot->arg->name,
                             spell_value(value, slot->arg->shape.type).text);
            continue;
        }
        if (kb_slot_is_buffer(hot, i) && !kb_slot_has_fitted_length(hot, i))
            add_measure(self, chosen, i, KB_MEASURE_LENGTH);
        add_measure(self, chosen, i, KB_MEASURE_OFFSET);
    }
    for (size_t axis = 0; axis < KB_AXES; axis++) {
        if (hot->is_dimension[axis])
            kb_buffer_printf(&self->text, " %s=%" PRIu32, hot->axes[axis],
                             kb_axis_of(chosen->recorded, axis));
    }
    double time_us;
    if (count_timed(hot, &time_us) > 1)
        kb_buffer_printf(&self->text, " " SHARE_NAME "=%.3f",
                         time_us > 0 ? fmax(chosen->time_us / time_us, 0.001) : 1);
    for (size_t i = 0; i < hot->slots.count; i++) {
        if (kb_slot_is_buffer(hot, i))
            add_data(self, chosen, i);
    }
    kb_buffer_putc(&self->text, '\n');
    return KB_OK;
}

/* What holds at every launch of the program is all that the sizes can test. Saying so lets a kernel
 * rely on it, and makes `apply` run the original for any other call. */
static void add_assumption(writer *self, const kb_hot_slot *slot)
{
    const kb_hot_kernel *hot = self->hot;
    kb_value first = kb_slot_value(slot, hot->chosen.items[0].recorded);
    bool is_constant = !first.is_real;
    uint64_t bits = LARGEST_ASSUMED_MULTIPLE;
    for (size_t i = 0; !first.is_real && i < hot->launches.count + hot->chosen.count; i++) {
        kb_value value = kb_slot_value(
            slot, i < hot->launches.count ? hot->launches.items[i]
                                          : hot->chosen.items[i - hot->launches.count].recorded);
        is_constant &= !value.is_real && value.integer == first.integer;
        bits |= value.is_real ? 1 : (uint64_t)value.integer;
    }
    if (is_constant)
        kb_buffer_printf(&self->text, "assume    = %s == %" PRId64 "\n", slot->arg->name,
                         first.integer);
    else if (!first.is_real && (bits & 1) == 0)
        kb_buffer_printf(&self->text, "assume    = %s %% %" PRIu64 " == 0\n", slot->arg->name,
                         bits & -bits);
}

/* The outputs' type sets the default. Only a kernel that computes in a narrower one needs the key.
 */
static const char *precision_of(const char *code)
{
    static const struct {
        const char *words;
        const char *precision;
    } marks[] = {
        {"__float2bfloat16 __float2bfloat16_rn __floats2bfloat162_rn", "bf16"},
        {"__float2half __float2half_rn __floats2half2_rn __float2half2_rn", "f16"},
        {"tf32 __float_to_tf32", "tf32"},
    };
    for (size_t i = 0; i < KB_COUNT(marks); i++) {
        kb_tokens tokens = kb_tokens_of(code);
        for (kb_span token; kb_tokens_next(&token, &tokens);) {
            if (kb_word_is_among(token, marks[i].words))
                return marks[i].precision;
        }
    }
    return strstr(code, ".tf32.") ? "tf32" : NULL;
}

/* A kernel that stores 16-bit reals converts to them without computing in them. */
static bool has_narrow_output(const kb_hot_kernel *hot)
{
    KB_EACH (arg, hot->drafted->args) {
        bool is_narrow = kb_dtype_is_real(arg->shape.type) && kb_dtype_size(arg->shape.type) < 4;
        if (is_narrow && (kb_arg_is_output(arg) || hot->is_changed[kb_hot_arg_index(hot, arg)]))
            return true;
    }
    return false;
}

/* The draft's lines for the compiler are copied, since they are quoted already. */
static void add_build_keys(writer *self)
{
    kb_span rest = kb_span_of(self->hot->draft.task);
    for (kb_span line; kb_span_next_line(&line, &rest) && !kb_span_is(line, "[args]");) {
        kb_span after = line;
        if (kb_word_is_among(kb_span_take_name(&after), "include flags origin"))
            kb_buffer_printf(&self->text, "%.*s\n", KB_SPAN_ARGS(line));
    }
}

static void add_task_section(writer *self)
{
    const kb_hot_kernel *hot = self->hot;
    kb_buffer_printf(&self->text,
                     FIRST_WORDS
                     ". Each size is one of its launches.\n\n[task]\n"
                     "about     = Do what %s does. The inputs are those of a running program. Its "
                     "launches give only the kernel's parameters and its grid, so use no dimension "
                     "that ends in _length or _offset, and not " SHARE_NAME ".\n"
                     "reference = program.cu\n"
                     "compiled  = program.cubin %s\n"
                     "baseline  = program.cu\n"
                     "start     = start.cu\n"
                     "data      = ../" KB_DATA_FOLDER "\n"
                     "timing    = %s\n",
                     hot->function, hot->kernel->symbol, hot->is_warm ? "warm" : "cold");
    const char *precision = self->manner->precision;
    if (!precision && !has_narrow_output(hot))
        precision = precision_of(kb_hot_code(hot));
    if (precision)
        kb_buffer_printf(&self->text, "precision = %s\n", precision);
    double time_us;
    if (count_timed(hot, &time_us) > 1)
        kb_buffer_puts(&self->text, "weight    = " SHARE_NAME "\n");
    add_build_keys(self);
    KB_EACH (slot, hot->slots) {
        if (slot->kind == KB_SLOT_SCALAR)
            add_assumption(self, slot);
    }
}

static int write_files(const kb_hot_kernel *hot, const char *task, kb_error *err)
{
    char *start = kb_hot_start(hot);
    char *reference =
        kb_format("%s\n// The program's own compiled kernel runs in the place of this "
                  "source, on any GPU that can load it.\n",
                  start);
    kb_span contents[] = {kb_span_of(start), kb_span_of(reference), hot->module,
                          kb_span_of(hot->draft.origin), kb_span_of(task)};
    int status = kb_folder_make(hot->folder, err);
    /* task.ini comes first, since it is what marks the other files as ours. */
    for (size_t i = KB_COUNT(file_names); status == KB_OK && i-- > 0;) {
        char *path = kb_path_join(hot->folder, file_names[i]);
        status = kb_file_write(path, contents[i], err);
        free(path);
    }
    free(reference);
    free(start);
    return status == KB_OK ? KB_OK : KB_EIO;
}

int kb_hot_write(const kb_hot_kernel *hot, const kb_task_manner *manner, kb_error *err)
{
    writer self = {.hot = hot, .manner = manner};
    add_task_section(&self);
    add_args(&self);
    kb_buffer_puts(&self.text, "\n[sizes]\n");
    int status = KB_OK;
    for (kb_size_kind kind = KB_SIZE_CHECK; kind <= KB_SIZE_TIME; kind++) {
        KB_EACH (chosen, hot->chosen) {
            if (status == KB_OK && chosen->kind == kind)
                status = add_size(&self, chosen, err);
        }
    }
    if (status == KB_OK)
        status = write_files(hot, kb_buffer_text(&self.text), err);
    kb_buffer_free(&self.text);
    return status;
}

bool kb_is_captured_task(const char *folder)
{
    char *path = kb_path_join(folder, KB_TASK_FILE);
    char *text = kb_file_read_or_empty(path);
    bool is_ours = kb_span_starts(kb_span_of(text), FIRST_WORDS);
    free(text);
    free(path);
    return is_ours;
}

void kb_captured_task_remove(const char *folder)
{
    if (!kb_is_captured_task(folder))
        return;
    for (size_t i = 0; i < KB_COUNT(file_names); i++) {
        char *path = kb_path_join(folder, file_names[i]);
        unlink(path);
        free(path);
    }
    rmdir(folder);
}
