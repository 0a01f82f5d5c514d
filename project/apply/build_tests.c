/* A project may be compiled with other template arguments, constants or types than the task was.
 * This file writes the conditions that notice that, so that the original runs instead. */
#include <ctype.h>
#include <inttypes.h>

#include "project/apply/fast_path.h"
#include "project/export/rewrite.h"
#include "project/init/sites.h"
#include "spec/task/headers.h"

#define TYPE_WORDS                                                                                 \
    "bool char short int long signed unsigned float double half __half nv_bfloat16 __nv_bfloat16 " \
    "int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t size_t float2 float4 "      \
    "double2"

/* The task's copy of the project's code, after the macros of its flags. */
typedef struct {
    char *text;
    kb_source_parts parts;
    char *meanings;            /* What each part stands for, one after the other. */
    kb_preprocessed expanded;  /* Those meanings, with their macros expanded. */
    KB_ARRAY(kb_slice) values; /* For each part, its tokens there. */
} task_code;

static bool is_plain_type(kb_slice words)
{
    for (const kb_span *word = words.first; word < words.end; word++) {
        if (!kb_word_is_among(*word, TYPE_WORDS))
            return false;
    }
    return words.first < words.end;
}

static bool is_plain_number(kb_slice words)
{
    bool has_digit = false;
    for (const kb_span *word = words.first; word < words.end; word++) {
        bool is_digit = isdigit((unsigned char)word->data[0]);
        bool is_suffix = word > words.first && kb_span_is(word[-1], ".");
        if (!is_digit && !is_suffix && !strchr("+-*/<>().", word->data[0]))
            return false;
        has_digit |= is_digit;
    }
    return has_digit;
}

/* What a typedef, an alias or a constant stands for. It is empty for any other part. */
static kb_span meaning_of(const kb_source_part *part)
{
    kb_slice tokens = kb_slice_of(&part->tokens);
    const kb_span *sign = kb_slice_find(tokens, "=");
    if (part->names.count != 1 || part->depth > 0 || part->tokens.count < 4)
        return kb_span_of("");
    if (kb_span_is(*tokens.first, "typedef"))
        return kb_span_between(tokens.first[1].data, tokens.end[-2].data);
    if (!sign || !kb_word_is_among(*tokens.first, "using const constexpr") ||
        kb_slice_find(tokens, "__constant__ __device__ ["))
        return kb_span_of("");
    return kb_span_between(kb_span_end(*sign), tokens.end[-1].data);
}

static bool is_macro(const kb_source_part *part)
{
    return kb_span_is(part->tokens.items[0], "#");
}

/* All meanings are expanded at once, since each expansion has to read the whole code first. */
static void expand_meanings(task_code *code)
{
    kb_buffer joined = {0};
    KB_ARRAY(size_t) ends = {0};
    KB_EACH (part, code->parts) {
        bool is_name = part->names.count > 0 && is_macro(part);
        kb_span meaning = is_name ? part->names.items[0] : meaning_of(part);
        kb_buffer_printf(&joined, "%.*s\n;\n", KB_SPAN_ARGS(meaning));
        KB_PUSH(ends, joined.size);
    }
    code->meanings = kb_buffer_take(&joined);
    code->expanded = kb_preprocess(kb_span_of(code->meanings), code->text);
    const kb_preprocessed *all = &code->expanded;
    const kb_span *next = all->source.first;
    KB_EACH (end, ends) {
        kb_slice value = {next, next};
        while (next < all->source.end &&
               all->places.items[next - all->tokens.items].written.data < code->meanings + *end)
            value.end = next++; /* This leaves out the last token, which is the ";". */
        KB_PUSH(code->values, value);
    }
    free(ends.items);
}

static task_code read_task_code(const kb_kernel *original)
{
    char *source = kb_source_with_headers(original->source, original->task);
    char *flags = kb_task_prelude(original->task, "", original->file);
    char *text = kb_format("%s\n%s\n", flags, source);
    free(flags);
    free(source);
    task_code code = {text, .parts = kb_parts_of_cpp(text)};
    expand_meanings(&code);
    return code;
}

static void free_task_code(task_code *code)
{
    free(code->values.items);
    kb_preprocessed_free(&code->expanded);
    free(code->meanings);
    kb_parts_free(&code->parts);
    free(code->text);
}

/* The number, or the compiler's own type, that a name stands for in the task; or else NULL. The
 * caller frees it. */
static char *resolve(bool *is_type, const task_code *code, kb_span name)
{
    const kb_declarer *last = kb_parts_find(&code->parts, name, NULL);
    if (!last || !code->values.items)
        return NULL;
    /* Of several declarations in the branches of an #if, any may be the one that was compiled. */
    if (!is_macro(last->part) && kb_parts_find(&code->parts, name, last))
        return NULL;
    kb_slice value = code->values.items[last->part - code->parts.items];
    *is_type = is_plain_type(value);
    return *is_type || is_plain_number(value) ? kb_slice_text(value) : NULL;
}

static void add_value_test(kb_buffer *out, const kb_kernel *original, const char *name,
                           kb_span argument)
{
    const kb_tunable *tunable = kb_kernel_find_tunable(original, argument);
    kb_buffer_putc(out, '(');
    for (size_t i = 0; tunable && i < tunable->values.count; i++)
        kb_buffer_printf(out, "%s%s == %" PRId64, i > 0 ? " || " : "", name,
                         tunable->values.items[i]);
    if (!tunable) {
        char *text = kb_span_dup(argument);
        KB_EACH (other, original->tunables) {
            kb_label value = kb_label_format("%" PRId64, other->values.items[0]);
            kb_replace_text(&text, kb_source_renamed(text, other->name, value.text));
        }
        kb_buffer_printf(out, "%s == (%s)", name, text);
        free(text);
    }
    kb_buffer_putc(out, ')');
}

/* One of the template arguments in the original's launch line. It is empty past the last. */
static kb_span template_argument(const kb_kernel *original, size_t index)
{
    kb_spans words = {0};
    kb_tokens tokens = kb_tokens_of(original->launches.items[0].function);
    for (kb_span token; kb_tokens_next(&token, &tokens);)
        KB_PUSH(words, token);
    kb_slice all = kb_slice_of(&words);
    const kb_span *opener = kb_slice_find(all, "<");
    kb_slice item =
        opener ? kb_nth_item((kb_slice){opener + 1, all.end - 1}, index) : (kb_slice){0};
    kb_span argument = item.first < item.end
                           ? kb_span_between(item.first->data, kb_span_end(item.end[-1]))
                           : kb_span_of("");
    free(words.items);
    return argument;
}

/* A name is replaced by its meaning, since the project may declare it after the kernel, or give it
 * another meaning in another build. */
static void add_template_test(kb_buffer *out, const kb_kernel *original, const task_code *code,
                              const kb_named_parameter *parameter, kb_span argument)
{
    bool is_type;
    char *meaning =
        kb_kernel_find_tunable(original, argument) ? NULL : resolve(&is_type, code, argument);
    if (meaning)
        argument = kb_span_of(meaning);
    if (parameter->is_type)
        kb_buffer_printf(out, "std::is_same<%s, %.*s>::value", parameter->name,
                         KB_SPAN_ARGS(argument));
    else
        add_value_test(out, original, parameter->name, argument);
    free(meaning);
}

void kb_build_add_template_tests(kb_buffer *out, const kb_kernel *original,
                                 const kb_named_parameters *parameters, const char *separator)
{
    task_code code = read_task_code(original);
    KB_EACH (parameter, *parameters) {
        kb_span argument = template_argument(original, (size_t)(parameter - parameters->items));
        char *fallback = kb_slice_text(parameter->default_value);
        if (argument.size == 0)
            argument = kb_span_of(fallback);
        if (argument.size > 0) {
            add_template_test(out, original, &code, parameter, argument);
            kb_buffer_puts(out, separator);
        }
        free(fallback);
    }
    free_task_code(&code);
}

/* Marks the original, and the template arguments whose meaning its test does not spell out. */
static void mark_original(task_code *code, const kb_kernel *original)
{
    char *names = kb_span_dup(kb_launched_name(original));
    kb_span argument;
    for (size_t i = 0; (argument = template_argument(original, i)).size > 0; i++) {
        bool is_type;
        char *meaning = resolve(&is_type, code, argument);
        if (!meaning)
            kb_replace_text(&names, kb_format("%s %.*s", names, KB_SPAN_ARGS(argument)));
        free(meaning);
    }
    kb_parts_mark_named(&code->parts, names);
    kb_parts_mark_used(&code->parts, NULL);
    free(names);
}

void kb_build_add_constant_tests(kb_buffer *out, const kb_fast_path *path, const char *separator)
{
    task_code code = read_task_code(path->original);
    mark_original(&code, path->original);
    KB_EACH (part, code.parts) {
        if (!part->is_marked || part->names.count == 0)
            continue;
        kb_span name = part->names.items[0];
        if (kb_parts_find(&code.parts, name, NULL)->part != part ||
            !kb_project_find_declarer(path->project, name) ||
            kb_kernel_find_tunable(path->original, name))
            continue;
        bool is_type;
        char *meaning = resolve(&is_type, &code, name);
        if (meaning && is_type)
            kb_buffer_printf(out, "std::is_same<%.*s, %s>::value%s", KB_SPAN_ARGS(name), meaning,
                             separator);
        else if (meaning)
            kb_buffer_printf(out, "(%.*s) == (decltype(%.*s))(%s)%s", KB_SPAN_ARGS(name),
                             KB_SPAN_ARGS(name), meaning, separator);
        free(meaning);
    }
    free_task_code(&code);
}
