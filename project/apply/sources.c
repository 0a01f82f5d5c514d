/* Finds and reads the files that concern a kernel. */
#include "project/apply/sources.h"

#include <dirent.h>

#include "base/file.h"
#include "project/export/rewrite.h"

enum {
    MOST_FILES = 1024
};

#define SOURCE_ENDINGS ".cu .cuh .hip .cpp .cc .cxx .h .hpp .inl"

void kb_blank_fast_paths(char *text)
{
    for (char *start = text; (start = strstr(start, KB_FAST_PATH_START));) {
        const char *end = strstr(start, KB_FAST_PATH_END);
        if (!end)
            return;
        for (; start < end; start++) {
            if (*start != '\n')
                *start = ' ';
        }
    }
}

kb_span kb_launched_name(const kb_kernel *kernel)
{
    kb_span rest = kb_span_of(kernel->launches.items[0].function);
    kb_span name = kb_span_take_name(&rest);
    while (kb_span_take(&rest, "::"))
        name = kb_span_take_name(&rest);
    return name;
}

static void add_words(kb_buffer *out, kb_span code, bool marks_directives)
{
    kb_tokens tokens = {.rest = code};
    for (kb_span token; kb_tokens_next(&token, &tokens);) {
        /* The task's copy lacks this keyword, which has no effect. */
        if (kb_span_is(token, "register"))
            continue;
        kb_buffer_printf(out, "%.*s ", KB_SPAN_ARGS(token));
        if (marks_directives && kb_span_is(token, "#")) {
            add_words(out, kb_tokens_take_directive(&tokens), false);
            kb_buffer_puts(out, "\n ");
        }
    }
}

char *kb_code_words(kb_span code)
{
    kb_buffer words = {0};
    kb_buffer_putc(&words, ' ');
    add_words(&words, code, true);
    return kb_buffer_take(&words);
}

static bool defines_function(const char *code, const char *name)
{
    kb_outline outline = kb_outline_read(kb_span_of(code), "");
    const kb_declaration *found = kb_outline_find(&outline, kb_span_of(name));
    bool is_defined = found && found->kind == KB_DECLARES_FUNCTION;
    kb_outline_free(&outline);
    return is_defined;
}

char *kb_project_find_kernel(const kb_task *task, const char *folder)
{
    cJSON *origin = cJSON_Parse(task->origin.text);
    const char *name = task->start.name;
    const cJSON *part;
    cJSON_ArrayForEach (part, kb_json_get(origin, "parts")) {
        if (defines_function(kb_json_string(part, "text"), kb_json_string(origin, "kernel")))
            name = kb_json_string(part, "file");
    }
    char *path = kb_path_join(folder, name);
    cJSON_Delete(origin);
    return path;
}

typedef struct {
    kb_project project;
    kb_project_change *change;
    const char *folder;
    const kb_kernel *original;
} reader;

static size_t add_file(reader *self, kb_changed_file *file)
{
    for (size_t i = 0; i < self->project.count; i++) {
        if (self->project.items[i].file == file)
            return i;
    }
    char *code = kb_strdup(kb_after_byte_order_mark(file->original));
    kb_blank_fast_paths(code);
    KB_PUSH(self->project, (kb_project_file){.file = file,
                                             .code = code,
                                             .words = kb_code_words(kb_span_of(code)),
                                             .parts = kb_parts_of_cpp(code)});
    return self->project.count - 1;
}

/* Gives the file's index, or SIZE_MAX if it cannot be read. */
static size_t read_file(reader *self, const char *folder, const char *name)
{
    char *path = kb_path_join(folder, name);
    kb_changed_file *file;
    kb_error ignored;
    bool is_read = self->project.count < MOST_FILES &&
                   kb_change_open(&file, self->change, path, &ignored) == KB_OK;
    free(path);
    return is_read ? add_file(self, file) : SIZE_MAX;
}

static void read_listed(reader *self, const cJSON *list)
{
    const cJSON *entry;
    cJSON_ArrayForEach (entry, list) {
        read_file(self, self->folder, kb_json_string(entry, "file"));
    }
}

/* The task's own copies of the kernel are no part of the program. */
static bool is_copy(const kb_task *task, const char *name)
{
    return kb_span_ends(kb_span_of(name), ".launch.cu") ||
           strcmp(name, task->reference.name) == 0 || strcmp(name, task->start.name) == 0;
}

/* A file beside the kernel's may launch it even if the task does not say so. */
static void read_neighbours(reader *self)
{
    char *folder = kb_path_folder(self->project.items[0].file->path);
    char *kernel = kb_span_dup(kb_launched_name(self->original));
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        const char *ending = strrchr(name, '.');
        if (ending && kb_word_is_among(kb_span_of(ending), SOURCE_ENDINGS) &&
            !is_copy(self->original->task, name)) {
            char *path = kb_path_join(folder, name);
            char *text = kb_file_read_or_empty(path);
            if (kb_source_mentions(text, kernel))
                read_file(self, folder, name);
            free(text);
            free(path);
        }
        free(entries[i]);
    }
    if (count >= 0)
        free(entries);
    free(kernel);
    free(folder);
}

static size_t read_header(reader *self, const char *includer, const char *name)
{
    char *folder = kb_path_folder(includer);
    size_t index = read_file(self, folder, name);
    KB_EACH (listed, self->original->task->include) {
        kb_replace_text(&folder, kb_path_join(self->folder, *listed));
        if (index == SIZE_MAX)
            index = read_file(self, folder, name);
    }
    free(folder);
    /* The project's include path is unknown, but init has listed the headers that matter. */
    for (size_t i = 0; index == SIZE_MAX && i < self->project.count; i++) {
        char *ending = kb_format("/%s", name);
        if (kb_span_ends(kb_span_of(self->project.items[i].file->path), ending))
            index = i;
        free(ending);
    }
    return index;
}

static bool has_include_guard(const char *code)
{
    kb_tokens tokens = kb_tokens_of(code);
    kb_span name;
    kb_span defined;
    return kb_tokens_take(&tokens, "#") && kb_tokens_take(&tokens, "ifndef") &&
           kb_tokens_next(&name, &tokens) && kb_tokens_take(&tokens, "#") &&
           kb_tokens_take(&tokens, "define") && kb_tokens_next(&defined, &tokens) &&
           kb_same_token(name, defined) && kb_tokens_take_directive(&tokens).size <= strlen("\r\n");
}

bool kb_project_file_has_condition(const kb_project_file *source, const char *place)
{
    int depth = has_include_guard(source->code) ? -1 : 0;
    kb_span rest = kb_span_between(source->code, place);
    for (kb_span line; kb_span_next_line(&line, &rest);) {
        if (kb_span_take(&line, "#"))
            depth += kb_span_take(&line, "if") - kb_span_take(&line, "endif");
    }
    return depth > 0;
}

static void read_includes(reader *self, size_t index)
{
    const kb_changed_file *file = self->project.items[index].file;
    kb_span rest = kb_span_of(self->project.items[index].code);
    for (kb_span line; kb_span_next_line(&line, &rest);) {
        if (!kb_span_take(&line, "#") || !kb_span_take(&line, "include") ||
            !(kb_span_take(&line, "\"") || kb_span_take(&line, "<")))
            continue;
        char *name = kb_span_dup(line);
        name[strcspn(name, "\">")] = '\0';
        size_t header = read_header(self, file->path, name);
        if (header != SIZE_MAX)
            KB_PUSH(self->project.items[index].includes, header);
        if (header != SIZE_MAX &&
            !kb_project_file_has_condition(&self->project.items[index], line.data))
            KB_PUSH(self->project.items[index].sure_includes, header);
        free(name);
    }
}

kb_project kb_project_read(kb_project_change *change, kb_changed_file *kernel_file,
                           const char *folder, const kb_kernel *original)
{
    reader self = {.change = change, .folder = folder, .original = original};
    add_file(&self, kernel_file);
    if (!folder)
        return self.project;
    cJSON *origin = cJSON_Parse(original->task->origin.text);
    read_listed(&self, kb_json_get(origin, "parts"));
    read_listed(&self, kb_json_get(origin, "launches"));
    cJSON_Delete(origin);
    read_neighbours(&self);
    for (size_t i = 0; i < self.project.count; i++)
        read_includes(&self, i);
    return self.project;
}

void kb_project_free(kb_project *project)
{
    KB_EACH (source, *project) {
        free(source->code);
        free(source->words);
        free(source->includes.items);
        free(source->sure_includes.items);
        kb_parts_free(&source->parts);
    }
    free(project->items);
}

static void spread_marks(bool *marks, const kb_project *project, bool goes_to_headers)
{
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (size_t i = 0; i < project->count; i++) {
            KB_EACH (header, project->items[i].includes) {
                size_t from = goes_to_headers ? i : *header;
                size_t to = goes_to_headers ? *header : i;
                has_grown |= marks[from] && !marks[to];
                marks[to] |= marks[from];
            }
        }
    }
}

void kb_project_mark_includers(bool *marks, const kb_project *project)
{
    spread_marks(marks, project, false);
}

void kb_project_mark_included(bool *marks, const kb_project *project)
{
    spread_marks(marks, project, true);
}

void kb_project_file_edit(const kb_project_file *source, kb_file_edits *edits)
{
    const char *original = source->file->original;
    KB_EACH (edit, *edits)
        edit->old.data = kb_after_byte_order_mark(original) + (edit->old.data - source->code);
    kb_replace_text(&source->file->text, kb_edits_finish(edits, original));
}

bool kb_project_has_code(const kb_project *project, kb_span code)
{
    char *words = kb_code_words(code);
    bool is_found = false;
    KB_EACH (source, *project)
        is_found = is_found || strstr(source->words, words);
    free(words);
    return is_found;
}

const kb_project_file *kb_project_find_declarer(const kb_project *project, kb_span name)
{
    KB_EACH (source, *project) {
        if (kb_parts_find(&source->parts, name, NULL))
            return source;
    }
    return NULL;
}

bool kb_project_defines_macro(const kb_project *project, kb_span name)
{
    KB_EACH (source, *project) {
        for (const kb_declarer *at = NULL; (at = kb_parts_find(&source->parts, name, at));) {
            if (kb_span_is(at->part->tokens.items[0], "#"))
                return true;
        }
    }
    return false;
}
