/* Fits the winning kernel into a file of the user's, whose names and macros it must neither use nor
 * disturb. */
#include "project/apply/fast_path.h"

#include "project/apply/attempt.h"
#include "project/export/fallback.h"
#include "project/export/preface.h"
#include "project/export/rewrite.h"
#include "project/export/standalone.h"
#include "spec/kernel/structs.h"
#include "spec/task/headers.h"

static bool names_own_type(const kb_source_parts *parts, const kb_source_part *function)
{
    KB_EACH (token, function->tokens) {
        const kb_declarer *found = kb_parts_find(parts, *token, NULL);
        if (found && found->part->kind == KB_PART_OTHER &&
            kb_slice_find(kb_slice_of(&found->part->tokens), "struct class union enum"))
            return true;
    }
    return false;
}

/* An overload of an operator or of a library's function cannot be renamed, and a copy would be
 * ambiguous with the project's own. The winner therefore uses the project's. */
static char *without_shared_overloads(const kb_kernel *winner, const kb_project *project)
{
    kb_source_parts parts = kb_parts_of(winner->source, winner);
    kb_source_editor editor = {.uncopied = winner->source};
    KB_EACH (part, parts) {
        if (part->depth == 0 && kb_part_is_overload(part, &parts) &&
            !names_own_type(&parts, part) && kb_project_has_code(project, kb_part_text(part)))
            kb_source_replace(&editor, kb_part_text(part), "");
    }
    kb_parts_free(&parts);
    return kb_source_finish(&editor);
}

static void add_flag_macros(kb_buffer *out, const kb_task *task, const char *source)
{
    for (size_t i = 0; i < task->flags.count; i++) {
        kb_span macro;
        const char *value = kb_flag_macro(&macro, &task->flags, i);
        if (!value)
            continue;
        char *name = kb_span_dup(macro);
        if (*name != '_' && kb_source_mentions(source, name))
            kb_buffer_printf(out, "#define %s %s\n", name, value);
        free(name);
    }
}

static void add_winner(kb_buffer *out, const kb_fast_path *path, kb_kernel *winner)
{
    kb_replace_text(&winner->source, without_shared_overloads(winner, path->project));
    kb_replace_text(&winner->source, kb_source_without_c_linkage(winner->source));
    char *source = kb_fallback_source(winner, path->original, path->scope);
    add_flag_macros(out, winner->task, source);
    kb_buffer_printf(out, "%.*s\n\n", KB_SPAN_ARGS(kb_span_trim(kb_span_of(source))));
    kb_standalone_end_source(out, winner, source);
    free(source);
}

static int add_host_code(kb_buffer *out, const kb_fast_path *path, const kb_kernel *winner,
                         kb_error *err)
{
    const kb_device_facts *device = kb_state_device(path->what->state);
    kb_parameters parameters = {winner->task, kb_call_find_shown_sizes(path->original)};
    /* The first pass only finds the sizes that the winner needs as further parameters. */
    kb_buffer unused = {0};
    kb_guard_add_faults(&unused, &parameters, winner);
    kb_launcher_add(&unused, &parameters, winner, device, false);
    kb_buffer_free(&unused);

    kb_coverage coverage = kb_coverage_of(path->what);
    kb_guard_add_faults(out, &parameters, winner);
    kb_guard_add_coverage(out, &parameters, winner, &coverage);
    kb_launcher_add(out, &parameters, winner, device, false);
    int status = kb_attempt_add(out, &parameters, path, winner, err);
    kb_coverage_free(&coverage);
    free(parameters.extra_sizes.items);
    return status;
}

/* A project may define one of these in case the compiler does not, and the winner needs them. */
static bool is_system_macro(kb_span name)
{
    static const char *const prefixes[] = {"_",     "M_",      "FLT_", "DBL_", "INT_",
                                           "UINT_", "CUDART_", "cuda", "hip",  NULL};
    return kb_span_starts_with_any(name, prefixes) ||
           kb_word_is_among(name, "NULL NAN INFINITY assert");
}

typedef struct {
    kb_spans names;
    kb_map is_listed;
} name_set;

static void add_name(name_set *set, kb_span name)
{
    if (kb_map_get(&set->is_listed, kb_token_key(name)))
        return;
    kb_map_set(&set->is_listed, kb_token_key(name), 1);
    KB_PUSH(set->names, name);
}

/* The standard headers that the code includes may use any such name, as they do `max`. */
static void add_lowercase_macros(name_set *set, const kb_project_file *source)
{
    KB_EACH (part, source->parts) {
        if (part->names.count == 0 || !kb_span_is(part->tokens.items[0], "#"))
            continue;
        kb_span name = part->names.items[0];
        if (strspn(name.data, "abcdefghijklmnopqrstuvwxyz_") >= name.size && !is_system_macro(name))
            add_name(set, name);
    }
}

/* The names that must not be macros where the code begins. The caller frees the items. */
static kb_spans find_macros_to_hide(const char *code, const kb_fast_path *path)
{
    name_set set = {0};
    kb_tokens tokens = kb_tokens_of(code);
    kb_span previous = kb_span_of("");
    for (kb_span name; kb_tokens_next(&name, &tokens); previous = name) {
        bool is_own = kb_word_is_among(previous, "define undef");
        if (kb_is_name(name) &&
            (is_own || (!is_system_macro(name) && kb_project_defines_macro(path->project, name))))
            add_name(&set, name);
    }
    KB_EACH (source, *path->project)
        add_lowercase_macros(&set, source);
    kb_map_free(&set.is_listed);
    return set.names;
}

static void add_enclosed(kb_buffer *out, const kb_fast_path *path, const char *code)
{
    kb_spans macros = find_macros_to_hide(code, path);
    KB_EACH (name, macros) {
        kb_buffer_printf(out, "#pragma push_macro(\"%.*s\")\n", KB_SPAN_ARGS(*name));
        if (name->data[0] != '_')
            kb_buffer_printf(out, "#undef %.*s\n", KB_SPAN_ARGS(*name));
    }
    /* The unnamed namespace lets several source files include this one. */
    char *opening = kb_format("namespace { namespace %s {", path->scope);
    kb_add_enclosed(out, code, opening, "}}");
    KB_EACH (name, macros)
        kb_buffer_printf(out, "#pragma pop_macro(\"%.*s\")\n", KB_SPAN_ARGS(*name));
    free(opening);
    free(macros.items);
}

/* Moves the #includes that no #if governs to the front, once each, so that they do not interrupt
 * the namespace. */
static void add_with_includes_first(kb_buffer *out, const char *helpers)
{
    kb_buffer others = {0};
    int depth = 0;
    kb_span rest = kb_span_of(helpers);
    for (kb_span line; kb_span_next_line(&line, &rest);) {
        depth += kb_span_starts(line, "#if") - kb_span_starts(line, "#endif");
        char *text = kb_format("%.*s\n", KB_SPAN_ARGS(line));
        bool is_moved = depth == 0 && kb_span_starts(line, "#include");
        bool is_repeated =
            is_moved ? strstr(kb_buffer_text(out), text) != NULL
                     : line.size == 0 && kb_span_ends((kb_span){others.data, others.size}, "\n\n");
        if (!is_repeated)
            kb_buffer_puts(is_moved ? out : &others, text);
        free(text);
    }
    kb_buffer_puts(out, kb_buffer_text(&others));
    kb_buffer_free(&others);
}

static void add_block(kb_buffer *out, const kb_fast_path *path, const kb_kernel *winner,
                      const char *code)
{
    kb_span name = kb_launched_name(path->original);
    kb_buffer_printf(out,
                     KB_FAST_PATH_START "%.*s. An edit to the original does not reach it.\n"
                                        "// `kbench-tui apply --undo` takes it out again.\n",
                     KB_SPAN_ARGS(name));
    kb_preface_add_origin(out, path->what, "//");
    kb_buffer helpers = {0};
    kb_buffer_puts(&helpers, "#include <initializer_list>\n#include <type_traits>");
    /* The tests of the project's types may name a type that only the original has. */
    char *named = kb_format("%s\n%s", code, path->original->source);
    kb_standalone_add_includes(&helpers, named);
    size_t fields = KB_MAX(kb_kernel_most_fields(winner), kb_kernel_most_fields(path->original));
    kb_standalone_add_support(&helpers, code, fields, path->is_hip ? winner : NULL);
    kb_buffer whole = {0};
    add_with_includes_first(&whole, helpers.data);
    kb_buffer_printf(&whole, "\n%s", code);
    add_enclosed(out, path, whole.data);
    kb_buffer_printf(out, KB_FAST_PATH_END "%.*s.\n", KB_SPAN_ARGS(name));
    free(named);
    kb_buffer_free(&helpers);
    kb_buffer_free(&whole);
}

int kb_fast_path_add(kb_buffer *out, const kb_fast_path *path, kb_error *err)
{
    kb_kernel *winner;
    int status = kb_export_parse(&winner, path->what, err);
    if (status == KB_OK && (winner->is_python || (winner->is_hip && !path->is_hip)))
        status = kb_fail(err, KB_EINPUT,
                         "candidate %d is not in the language of your file; export it as a file",
                         path->what->candidate);
    kb_buffer code = {0};
    if (status == KB_OK) {
        kb_call_shorten_grids(winner, path->original);
        add_winner(&code, path, winner);
        status = add_host_code(&code, path, winner, err);
    }
    if (status == KB_OK)
        add_block(out, path, winner, code.data);
    kb_buffer_free(&code);
    kb_kernel_free(winner);
    return status;
}
