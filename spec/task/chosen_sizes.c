/* The copy is made by rewriting task.ini, since workers and far ends load a task from its files. */
#include "spec/task/chosen_sizes.h"

#include <string.h>

/* Whether each NAME=VALUE of the choice is one of the size's. */
static bool is_picked(const kb_size *size, kb_span choice)
{
    char *label = kb_format(" %s ", size->label);
    bool has_all = true;
    for (kb_span value; has_all && kb_span_next_item(&value, &choice, ' ');) {
        char *word = kb_format(" %.*s ", KB_SPAN_ARGS(value));
        has_all = value.size == 0 || strstr(label, word);
        free(word);
    }
    free(label);
    return has_all;
}

static void add_size(kb_buffer *ini, const kb_task *task, kb_span size)
{
    char *line =
        kb_format("\n%s = %.*s\n", task->variant.is_large ? "large" : "time", KB_SPAN_ARGS(size));
    if (!strstr(kb_buffer_text(ini), line))
        kb_buffer_puts(ini, line + 1);
    free(line);
}

static void add_choice(kb_buffer *ini, const kb_task *task, kb_span choice)
{
    bool is_listed = false;
    KB_EACH (size, task->sizes) {
        if (is_picked(size, choice)) {
            add_size(ini, task, kb_span_of(size->label));
            is_listed = true;
        }
    }
    if (!is_listed)
        add_size(ini, task, choice);
}

/* The sizes become empty lines, so that the other lines keep their numbers in messages. */
static void add_all_but_sizes(kb_buffer *ini, kb_span text)
{
    bool is_in_sizes = false;
    for (kb_span line; kb_span_next_line(&line, &text);) {
        kb_span rest = line;
        if (kb_span_take(&rest, "["))
            is_in_sizes = kb_span_is_nocase(kb_span_take_name(&rest), "sizes");
        kb_buffer_printf(ini, "%.*s\n", is_in_sizes ? 0 : (int)line.size, line.data);
    }
}

int kb_task_with_file(kb_task **out, const kb_task *task, const char *name, const char *text,
                      kb_error *err)
{
    kb_files files = {0};
    KB_EACH (file, task->files) {
        bool is_replaced = strcmp(file->name, name) == 0;
        kb_files_add(&files, file->name,
                     is_replaced ? kb_span_of(text) : (kb_span){file->data, file->size});
    }
    int status = kb_task_from_files(out, task->name, &files, err);
    kb_files_free(&files);
    return status;
}

int kb_task_at_sizes(kb_task **out, const kb_task *task, const char *choices, kb_error *err)
{
    kb_buffer ini = {0};
    add_all_but_sizes(&ini, kb_span_of(kb_files_find(&task->files, KB_TASK_FILE)->data));
    kb_buffer_puts(&ini, "[sizes]\n");
    kb_span rest = kb_span_of(choices);
    for (kb_span choice; kb_span_next_line(&choice, &rest);)
        add_choice(&ini, task, choice);
    int status = kb_task_with_file(out, task, KB_TASK_FILE, kb_buffer_text(&ini), err);
    kb_buffer_free(&ini);
    return status;
}

static size_t length_without_comment(kb_span line)
{
    size_t size = 1;
    while (size < line.size &&
           !(strchr(";#", line.data[size]) && strchr(" \t", line.data[size - 1])))
        size++;
    return KB_MIN(size, line.size);
}

int kb_task_with_alignment(kb_task **out, const kb_task *task, size_t bytes, kb_error *err)
{
    kb_buffer ini = {0};
    kb_span rest = kb_span_of(kb_files_find(&task->files, KB_TASK_FILE)->data);
    int number = 1;
    for (kb_span line; kb_span_next_line(&line, &rest); number++) {
        kb_buffer_add(&ini, line.data, length_without_comment(line));
        KB_EACH (arg, task->args) {
            if (arg->line == number && arg->access != KB_ACCESS_SCALAR && !arg->array &&
                !arg->is_symbol && arg->alignment == KB_DEFAULT_ALIGNMENT)
                kb_buffer_printf(&ini, " align(%zu)",
                                 KB_MAX(bytes, kb_dtype_size(arg->shape.type)));
        }
        kb_buffer_putc(&ini, '\n');
    }
    int status = kb_task_with_file(out, task, KB_TASK_FILE, kb_buffer_text(&ini), err);
    kb_buffer_free(&ini);
    return status;
}

int kb_task_with_checks(kb_task **out, const kb_task *task, const char *sizes, kb_error *err)
{
    kb_buffer ini = {0};
    kb_buffer_printf(&ini, "%s\n[sizes]\n", kb_files_find(&task->files, KB_TASK_FILE)->data);
    kb_span rest = kb_span_of(sizes);
    for (kb_span size; kb_span_next_line(&size, &rest);)
        kb_buffer_printf(&ini, "check = %.*s\n", KB_SPAN_ARGS(size));
    int status = kb_task_with_file(out, task, KB_TASK_FILE, kb_buffer_text(&ini), err);
    kb_buffer_free(&ini);
    return status;
}
