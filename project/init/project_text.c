/* Puts a file and the headers of its project together into one text. */
#include "project/init/project_text.h"

#include "base/file.h"
#include "project/apply/sources.h"
#include "project/init/neighbours.h"

enum {
    MOST_PROGRAM_BYTES = 16 << 20,
    MOST_FILES = 2000,
    MOST_INCLUDERS = 4,
    MOST_OTHER_SOURCES = 8,
};

typedef struct {
    kb_project_text *program;
    kb_preprocessor *conditions;
} reader;

kb_span kb_included_header(kb_span directive)
{
    if (!kb_span_take(&directive, "include"))
        return (kb_span){0};
    bool is_quoted = kb_span_take(&directive, "\"");
    if (!is_quoted && !kb_span_take(&directive, "<"))
        return (kb_span){0};
    const char *end = kb_span_find(directive, is_quoted ? "\"" : ">");
    return end ? kb_span_between(directive.data, end) : (kb_span){0};
}

bool kb_is_library_header(kb_span header)
{
    static const char *const libraries[] = {
        "cub/", "cuda/",   "cute/",    "cutlass/", "thrust/",
        "hip/", "hipcub/", "rocwmma/", "rocprim/", NULL,
    };
    return kb_span_starts_with_any(header, libraries);
}

static void add_once(kb_words *words, kb_span word)
{
    KB_EACH (known, *words) {
        if (kb_span_is(word, *known))
            return;
    }
    KB_PUSH(*words, kb_span_dup(word));
}

/* The path of one of the project's headers, or NULL. The caller frees it. */
static char *find_header(kb_project_text *program, kb_span header, const char *includer)
{
    bool is_quoted = header.data[-1] == '"';
    char *beside = kb_path_folder(includer);
    char *path = is_quoted ? kb_file_in(beside, header) : NULL;
    free(beside);
    for (size_t i = 0; !path && i < program->build.folders.count; i++) {
        kb_span folder = kb_span_of(program->build.folders.items[i]);
        /* A standard header such as <array> must not be taken for a program of that name. */
        path = kb_span_find(header, ".") ? kb_file_in(folder.data, header) : NULL;
        if (path)
            add_once(&program->used_folders, folder);
        if (path && kb_is_library_header(header)) {
            add_once(&program->library_folders, folder);
            free(path);
            return NULL;
        }
    }
    if (!path && is_quoted && !kb_span_starts(header, "cu") && !kb_is_library_header(header))
        add_once(&program->missing, header);
    return path;
}

static bool has_file(const kb_project_text *program, const char *path)
{
    KB_EACH (file, program->files) {
        if (file->path && strcmp(file->path, path) == 0)
            return true;
    }
    return false;
}

static void add_text(kb_project_text *program, kb_span text, bool is_compiled)
{
    if (text.size == 0)
        return;
    kb_buffer_add(&program->written, text.data, text.size);
    kb_buffer_add(&program->compiled, text.data, text.size);
    char *added = program->compiled.data + program->compiled.size - text.size;
    for (size_t i = 0; i < text.size; i++) {
        if (added[i] == '\n') {
            kb_project_text_piece next = program->pieces.items[program->pieces.count - 1];
            next.offset = (size_t)(added + i + 1 - program->compiled.data);
            next.line++;
            KB_PUSH(program->pieces, next);
        } else if (!is_compiled) {
            added[i] = ' ';
        }
    }
}

static bool is_compiled(const reader *self)
{
    return kb_preprocessor_presence(self->conditions) != KB_NEVER_COMPILED;
}

static void add_file(reader *self, kb_project_text_file file);

/* False if the header is not the project's own. */
static bool add_header(reader *self, kb_span header, const char *includer)
{
    kb_project_text *program = self->program;
    kb_project_text_file file = {find_header(program, header, includer), NULL};
    kb_error ignored;
    if (!file.path)
        return false;
    bool has_room = program->written.size < MOST_PROGRAM_BYTES && program->files.count < MOST_FILES;
    if (has_room && !has_file(program, file.path) &&
        kb_file_read_text(&file.text, file.path, &ignored) == KB_OK)
        add_file(self, file);
    else
        free(file.path);
    return true;
}

static void add_directive(reader *self, kb_tokens *tokens, const char *path)
{
    kb_project_text *program = self->program;
    kb_span directive = kb_tokens_take_directive(tokens);
    kb_span header = kb_included_header(directive);
    bool was_compiled = is_compiled(self);
    if (was_compiled && path && path[0] == '/' && header.size > 0 &&
        add_header(self, header, path)) {
        KB_PUSH(program->pieces,
                (kb_project_text_piece){program->written.size, path, tokens->line});
        return;
    }
    if (kb_preprocessor_read(self->conditions, directive))
        kb_map_set(&program->open_conditions, 1 + program->written.size, 1);
    add_text(program, kb_span_between(directive.data - 1, kb_span_end(directive)),
             was_compiled || is_compiled(self));
}

/* The program takes the file's path and text. */
static void add_file(reader *self, kb_project_text_file file)
{
    kb_blank_fast_paths(file.text);
    kb_project_text *program = self->program;
    KB_PUSH(program->files, file);
    KB_PUSH(program->pieces, (kb_project_text_piece){program->written.size, file.path, 1});
    kb_tokens tokens = kb_tokens_of(file.text);
    const char *uncopied = file.text;
    for (kb_span token; kb_tokens_next(&token, &tokens);) {
        if (!kb_span_is(token, "#"))
            continue;
        add_text(program, kb_span_between(uncopied, token.data), is_compiled(self));
        add_directive(self, &tokens, file.path);
        uncopied = tokens.rest.data;
    }
    add_text(program, kb_span_of(uncopied), is_compiled(self));
    add_text(program, kb_span_of("\n"), true);
}

static char *macros_of(const kb_project_build *build, bool is_hip)
{
    kb_buffer text = {0};
    KB_EACH (macro, build->macros) {
        int size = (int)strcspn(*macro, "=");
        kb_buffer_printf(&text, "#define %.*s %s\n", size, *macro,
                         (*macro)[size] ? *macro + size + 1 : "1");
    }
    if (is_hip)
        kb_buffer_puts(&text, "#ifndef __HIPCC__\n#define __HIPCC__ 1\n#endif\n");
    return kb_buffer_take(&text);
}

static void add_file_once(reader *self, kb_project_text_file file)
{
    if (file.path && !has_file(self->program, file.path)) {
        add_file(self, file);
        return;
    }
    free(file.path);
    free(file.text);
}

/* Replaces the file by the one that includes it, for as long as there is one. */
static void find_outermost(kb_project_text_file *file, const char *kernel)
{
    bool is_included = true;
    for (int i = 1; is_included && i < MOST_INCLUDERS; i++) {
        kb_project_text_file outer = kb_neighbour_around(&is_included, file, kernel);
        kb_project_text_file dropped = is_included ? *file : outer;
        *file = is_included ? outer : *file;
        free(dropped.path);
        free(dropped.text);
    }
}

bool kb_project_text_find_source(kb_words *sources, const kb_project_text *program)
{
    KB_EACH (part, program->parts) {
        const kb_declaration *used = part->is_marked ? part->declaration : NULL;
        if (!used || used->kind != KB_DECLARES_PROTOTYPE || sources->count == MOST_OTHER_SOURCES ||
            kb_parts_count_definitions(&program->parts, *used->name) > 0)
            continue;
        char *name = kb_span_dup(*used->name);
        const kb_project_text_file *first = &program->files.items[1];
        kb_project_text_file found =
            first->path[0] == '/' ? kb_neighbour_defining(first, name) : (kb_project_text_file){0};
        free(name);
        free(found.text);
        if (found.path && !has_file(program, found.path)) {
            KB_PUSH(*sources, found.path);
            return true;
        }
        free(found.path);
    }
    return false;
}

int kb_project_text_read(kb_project_text *out, const char *path, const char *source,
                         const char *kernel, const kb_words *sources, kb_error *err)
{
    *out = (kb_project_text){0};
    kb_project_text_file own = {kb_strdup(path), kb_strdup(source)};
    bool is_on_disk = path[0] == '/';
    bool is_included = false;
    kb_project_text_file other =
        is_on_disk ? kb_neighbour_around(&is_included, &own, kernel) : (kb_project_text_file){0};
    if (is_included)
        find_outermost(&other, kernel);
    int status =
        is_on_disk ? kb_build_find(&out->build, is_included ? other.path : path, err) : KB_OK;

    reader self = {out, kb_preprocessor_new()};
    add_file(&self, (kb_project_text_file){NULL, macros_of(&out->build, kb_text_is_hip(source))});
    add_file_once(&self, is_included ? other : own);
    add_file_once(&self, is_included ? own : other);
    KB_EACH (each, *sources)
        add_file_once(&self,
                      (kb_project_text_file){kb_strdup(*each), kb_file_read_or_empty(*each)});
    kb_preprocessor_free(self.conditions);
    out->parts = kb_parts_of_cpp(out->compiled.data);
    return status;
}

void kb_project_text_free(kb_project_text *program)
{
    kb_parts_free(&program->parts);
    KB_EACH (file, program->files) {
        free(file->path);
        free(file->text);
    }
    free(program->files.items);
    free(program->pieces.items);
    kb_buffer_free(&program->written);
    kb_buffer_free(&program->compiled);
    kb_map_free(&program->open_conditions);
    kb_words_free(&program->missing);
    kb_words_free(&program->used_folders);
    kb_words_free(&program->library_folders);
    kb_build_free(&program->build);
}

kb_project_text_piece kb_project_text_locate(const kb_project_text *program, const char *place)
{
    size_t offset = (size_t)(place - program->compiled.data);
    size_t low = 0;
    for (size_t high = program->pieces.count; high - low > 1;) {
        size_t middle = (low + high) / 2;
        if (program->pieces.items[middle].offset <= offset)
            low = middle;
        else
            high = middle;
    }
    return program->pieces.items[low];
}

kb_span kb_project_text_written(const kb_project_text *program, kb_span compiled)
{
    return (kb_span){program->written.data + (compiled.data - program->compiled.data),
                     compiled.size};
}
