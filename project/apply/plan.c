/* Chooses between the two ways of putting a candidate into the user's files. */
#include "project/apply/plan.h"

/* Such a file runs only in the evaluator, since nothing else launches its kernel. */
static bool is_kernel_file(const char *text)
{
    bool has_launch_line = false;
    kb_span rest = kb_span_of(kb_after_byte_order_mark(text));
    for (kb_span line; kb_span_next_line(&line, &rest);) {
        kb_span word;
        kb_span after;
        has_launch_line |=
            kb_directive_split(&word, &after, line) && kb_span_is_nocase(word, "launch");
    }
    char *words = kb_code_words(kb_span_of(text));
    bool launches = strstr(words, " < < < ");
    free(words);
    return has_launch_line && !launches;
}

/* Fails with KB_ENOTFOUND if the file has no function of the original's name. */
static int check_original(const kb_project *project, const kb_kernel *original, kb_error *err)
{
    kb_span name = kb_launched_name(original);
    if (!kb_parts_find(&project->items[0].parts, name, NULL))
        return kb_fail(err, KB_ENOTFOUND,
                       "%s does not define %.*s; name the file that does with --against FILE",
                       project->items[0].file->path, KB_SPAN_ARGS(name));
    return kb_project_check_unchanged(project, original, err);
}

/* *is_original tells whether the project has the kernel as this source of the task does. */
static int add_beside(bool *is_original, kb_project_change *change, const kb_apply_target *target,
                      const kb_export *what, kb_task_source source, kb_error *err)
{
    *is_original = false;
    kb_kernel *original;
    if (kb_kernel_parse(&original, source.text, source.name, what->task, err) != KB_OK)
        return KB_EINPUT;
    kb_call_shorten_grids(original, original);
    kb_project project =
        kb_project_read(change, target->file, target->is_alone ? NULL : target->folder, original);
    *is_original = check_original(&project, original, err) == KB_OK;
    int status =
        *is_original ? kb_plan_addition(&project, what, original, &target->needs, err) : err->code;
    kb_project_free(&project);
    kb_kernel_free(original);
    return status;
}

/* The program has either the task's start or its reference. */
static int add_to_program(kb_project_change *change, const kb_apply_target *target,
                          const kb_export *what, kb_error *err)
{
    const kb_task *task = what->task;
    bool is_original;
    int status = add_beside(&is_original, change, target, what, task->start, err);
    if (!is_original && !task->reference.is_python && task->reference.text != task->start.text) {
        kb_error other;
        int other_status = add_beside(&is_original, change, target, what, task->reference, &other);
        if (is_original || (status == KB_ENOTFOUND && other_status != KB_ENOTFOUND)) {
            status = other_status;
            *err = other;
        }
    }
    return status == KB_ENOTFOUND ? kb_fail(err, KB_EINPUT, "%s", err->message) : status;
}

static void note_unchecked_sizes(const kb_export *what)
{
    kb_coverage coverage = kb_coverage_of(what);
    char *sizes = kb_sizes_describe(&coverage.unchecked);
    if (*sizes && what->notice)
        kb_buffer_printf(what->notice,
                         "candidate %d was never checked at %s; resume the session on a GPU to do "
                         "that\n",
                         what->candidate, sizes);
    free(sizes);
    kb_coverage_free(&coverage);
}

int kb_change_plan(kb_project_change *change, const kb_apply_target *target, const kb_export *what,
                   kb_error *err)
{
    kb_kernel *start;
    int status = kb_export_parse_start(&start, what, err);
    if (status == KB_OK && (start->is_python || is_kernel_file(target->file->original)))
        status = kb_plan_replacement(target, what, start, err);
    else if (status == KB_OK)
        status = add_to_program(change, target, what, err);
    if (status == KB_OK)
        note_unchecked_sizes(what);
    kb_kernel_free(start);
    return status;
}
