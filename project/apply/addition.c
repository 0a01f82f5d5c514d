/* Adds a candidate to a program, which keeps its original for the calls that the candidate cannot
 * take. A kernel gains a host function that chooses between the two, and its launches call that. A
 * host function gains a first statement that tries the candidate. */
#include <inttypes.h>

#include "base/file.h"
#include "project/apply/chooser.h"
#include "project/apply/plan.h"
#include "project/export/rewrite.h"
#include "spec/kernel/config.h"

/* The outermost namespace or extern "C" block around a declaration, or NULL. */
static const kb_declaration *find_outer_scope(const kb_outline *outline,
                                              const kb_declaration *inner)
{
    const kb_declaration *outer = NULL;
    int depth = 0;
    for (const kb_declaration *at = outline->declarations.items; at < inner; at++) {
        if (at->kind != KB_DECLARES_SCOPE)
            continue;
        if (kb_span_is(*at->tokens.first, "}"))
            depth--;
        else if (depth++ == 0)
            outer = at;
    }
    return depth > 0 ? outer : NULL;
}

/* The comments just above a declaration belong to it, and so does an #if that has just begun. */
static const char *place_before(const char *source, const char *place, bool skips_condition)
{
    while (place > source && strchr(" \t", place[-1]))
        place--;
    while (place > source && place[-1] == '\n') {
        const char *newline = memrchr(source, '\n', (size_t)(place - 1 - source));
        const char *start = newline ? newline + 1 : source;
        kb_span line = kb_span_trim(kb_span_between(start, place));
        bool is_comment = kb_span_starts(line, "//") && !kb_span_starts(line, KB_FAST_PATH_END);
        if (!is_comment && !(skips_condition && kb_span_is(line, "#ifdef __cplusplus")))
            break;
        place = start;
    }
    return place;
}

static int add_fast_path(kb_addition *self, const kb_declaration *function, kb_error *err)
{
    const kb_declaration *scope = find_outer_scope(self->outline, function);
    bool goes_before = scope || self->path.original->is_host;
    kb_buffer code = {0};
    kb_buffer_puts(&code, goes_before ? "" : "\n\n");
    int status = kb_fast_path_add(&code, &self->path, err);
    const char *source = self->path.project->items[0].code;
    if (status == KB_OK && goes_before) {
        kb_buffer_putc(&code, '\n');
        kb_addition_insert(self, place_before(source, (scope ? scope : function)->text.data, scope),
                           code.data);
    } else if (status == KB_OK) {
        kb_buffer_truncate(&code, code.size - 1);
        kb_addition_insert(self, kb_place_after(function->text), code.data);
    }
    kb_buffer_free(&code);
    return status;
}

static int refuse(const kb_addition *self, const char *reason, kb_error *err)
{
    char *path = kb_path_for_user(self->path.project->items[0].file->path);
    kb_error_set(err, KB_EINPUT,
                 "%s: %.*s %s; export the kernel as a file of its own with -o FILE.cu, and call "
                 "its function yourself",
                 path, KB_SPAN_ARGS(self->name), reason);
    free(path);
    return KB_EINPUT;
}

static bool has_pack(kb_slice words)
{
    for (const kb_span *word = words.first; word < words.end; word++) {
        if (kb_span_is(*word, ".") && kb_span_is(word[1], "."))
            return true;
    }
    return false;
}

static int find_original(const kb_declaration **out, const kb_addition *self, kb_error *err)
{
    const kb_kernel *original = self->path.original;
    const kb_launch *launch = &original->launches.items[0];
    if (original->launches.count > 1 || original->loops.count > 0 || original->scratch.count > 0 ||
        original->maps.count > 0 || launch->cooperative || launch->cluster[0])
        return refuse(self, "is not the task's only launch, or needs more than a plain one", err);
    KB_EACH (arg, original->task->args) {
        if (kb_kernel_lacks_symbol(original, arg))
            return refuse(self, "does not have one of the task's symbols as a variable", err);
    }
    *out = NULL;
    KB_EACH (function, self->outline->declarations) {
        if (kb_addition_is_original(self, function) &&
            (!*out || function->presence < (*out)->presence))
            *out = function;
    }
    if (!*out || kb_addition_written(self, (*out)->name).data != (*out)->name->data ||
        !kb_outline_can_insert_at(self->outline, (*out)->body.first))
        return refuse(self, "is written by a macro, or has other parameters than the task", err);
    if (has_pack((*out)->parameters) || has_pack((*out)->template_parameters))
        return refuse(self, "takes a varying number of arguments", err);
    return KB_OK;
}

static bool has_declaration(const kb_addition *self, const kb_project_file *source,
                            kb_declaration_kind kind)
{
    KB_EACH (function, source->parts.outline.declarations) {
        if (function->kind == kind && kb_addition_is_named(self, function))
            return true;
    }
    return false;
}

/* Marks the files whose launches can call the chooser. A file that only has a prototype can do so
 * if the chooser is linked with it, which is in doubt if init has not seen the launch and another
 * file has a kernel of that name. The caller frees the marks. */
static bool *find_callers(const kb_addition *self, const kb_declaration *kernel)
{
    const kb_project *project = self->path.project;
    bool *callers = kb_alloc(project->count, sizeof *callers);
    bool *rivals = kb_alloc(project->count, sizeof *rivals);
    bool is_linked = !kernel->template_parameters.first && !kb_slice_find(kernel->head, "static");
    for (size_t i = 1; i < project->count; i++) {
        rivals[i] = has_declaration(self, &project->items[i], KB_DECLARES_FUNCTION);
        is_linked &= !rivals[i] || self->path.original->task->origin.text;
    }
    callers[0] = true;
    for (size_t i = 1; is_linked && i < project->count; i++)
        callers[i] = has_declaration(self, &project->items[i], KB_DECLARES_PROTOTYPE);
    kb_project_mark_includers(callers, project);
    kb_project_mark_included(callers, project);
    kb_project_mark_includers(rivals, project);
    for (size_t i = 1; i < project->count; i++)
        callers[i] &= !rivals[i];
    free(rivals);
    return callers;
}

static void redirect_launches(kb_addition *self, const kb_declaration *kernel)
{
    const kb_project *project = self->path.project;
    bool *callers = find_callers(self, kernel);
    size_t count = 0;
    for (size_t i = 0; i < project->count; i++) {
        if (!callers[i])
            continue;
        self->outline = &project->items[i].parts.outline;
        KB_EACH (function, self->outline->declarations) {
            if (kb_addition_is_named(self, function))
                kb_addition_add_chooser(self, function);
        }
        count += kb_launches_redirect(&self->edits, &project->items[i], self->name, self->chooser);
        kb_project_file_edit(&project->items[i], &self->edits);
    }
    free(callers);
    if (count == 0 && self->path.what->notice)
        kb_buffer_printf(self->path.what->notice,
                         "no launch of %.*s was changed, so your program is no faster until it "
                         "calls %s\n",
                         KB_SPAN_ARGS(self->name), self->chooser);
}

/* Only the evaluator defines tunables, so the original's become macros with their first values. */
static void fix_tunables(kb_addition *self, const char *source)
{
    kb_span rest = kb_span_of(source);
    for (kb_span line; kb_span_next_line(&line, &rest);) {
        kb_span word;
        kb_span after;
        if (kb_directive_split(&word, &after, line) && kb_word_is_among(word, "tune require"))
            kb_edits_add(&self->edits, kb_span_between(line.data, rest.data), "");
    }
    KB_EACH (tunable, self->path.original->tunables) {
        if (kb_project_defines_macro(self->path.project, kb_span_of(tunable->name)))
            continue;
        char *line = kb_format("#define %s %" PRId64 "\n", tunable->name, tunable->values.items[0]);
        kb_addition_insert(self, kb_tokens_after_includes(source).rest.data, line);
        free(line);
    }
}

static bool is_in_project(const kb_project *project, const char *name)
{
    return kb_project_has_code(project, kb_span_of(name));
}

static int add_all(kb_addition *self, kb_error *err)
{
    const kb_project_file *source = &self->path.project->items[0];
    const kb_changed_file *file = source->file;
    if (kb_source_mentions(file->original, self->path.scope))
        return kb_fail(err, KB_EBUSY,
                       "%s has a faster %.*s already, from a patch or from another account; take "
                       "that out first",
                       file->path, KB_SPAN_ARGS(self->name));
    if (self->path.original->is_host)
        fix_tunables(self, source->code);
    const kb_declaration *function;
    if (find_original(&function, self, err) != KB_OK || add_fast_path(self, function, err) != KB_OK)
        return err->code;
    if (!self->path.original->is_host) {
        redirect_launches(self, function);
        return KB_OK;
    }
    kb_addition_add_first_statement(self, function);
    kb_project_file_edit(source, &self->edits);
    return KB_OK;
}

/* No test of a call can see what a buffer holds. */
static void note_zeroed_buffers(const kb_export *what)
{
    KB_EACH (arg, what->task->args) {
        if (arg->access == KB_ACCESS_ZEROED && what->notice)
            kb_buffer_printf(what->notice,
                             "the task says that %s is zero before each call; if your program adds "
                             "to earlier values, make it inout and search again\n",
                             arg->name);
    }
}

static bool is_the_same(const kb_export *what, const kb_kernel *original)
{
    char *source;
    kb_error ignored; /* A source that cannot be read is reported when it is parsed. */
    kb_export_kernel(&source, what, what->candidate, &ignored);
    char *own = kb_source_with_config(original->source, "");
    bool is_same = strcmp(source, own) == 0;
    free(own);
    free(source);
    return is_same;
}

int kb_plan_addition(const kb_project *project, const kb_export *what, const kb_kernel *original,
                     const kb_proof_needs *needs, kb_error *err)
{
    if (is_the_same(what, original))
        return KB_OK;
    const kb_changed_file *file = project->items[0].file;
    kb_span name = kb_launched_name(original);
    char *scope = kb_format(KB_FAST_SCOPE_PREFIX "%.*s", KB_SPAN_ARGS(name));
    kb_addition self = {
        .path = {what, needs, project, original, scope,
                 .is_hip = original->is_hip || kb_text_is_hip(file->original) ||
                           kb_span_ends(kb_span_of(file->path), ".hip")},
        .name = name,
        .chooser = kb_format("%.*s" KB_FAST_SUFFIX, KB_SPAN_ARGS(name)),
        .original_words = kb_source_with_headers(original->source, original->task),
        .outline = &project->items[0].parts.outline,
    };
    kb_replace_text(&self.original_words, kb_code_words(kb_span_of(self.original_words)));
    while (is_in_project(project, self.chooser))
        kb_replace_text(&self.chooser, kb_format("%s_", self.chooser));
    int status = add_all(&self, err);
    if (status == KB_OK)
        note_zeroed_buffers(what);
    free(kb_edits_finish(&self.edits, project->items[0].code));
    free(self.original_words);
    free(self.chooser);
    free(scope);
    return status;
}
