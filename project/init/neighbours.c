#include "project/init/neighbours.h"

#include <glob.h>

#include "base/file.h"

enum {
    MOST_NEIGHBOURS = 2000
};

typedef int weigher(const kb_project_text_file *other, const kb_project_text_file *own,
                    const char *name);

char *kb_file_in(const char *folder, kb_span name)
{
    char *joined = kb_format("%s/%.*s", *name.data == '/' ? "" : folder, KB_SPAN_ARGS(name));
    char *path = kb_path_is_folder(joined) ? NULL : realpath(joined, NULL);
    free(joined);
    return path;
}

static bool launches(const char *text, const char *kernel)
{
    if (!kernel || !strstr(text, kernel))
        return false;
    kb_tokens tokens = kb_tokens_of(text);
    for (kb_span token; kb_tokens_next(&token, &tokens);) {
        if (kb_span_is(token, kernel) &&
            (kb_tokens_take(&tokens, "<") || strstr(text, "hipLaunchKernelGGL")))
            return true;
    }
    return false;
}

static bool includes(const char *text, const char *includer, const char *path)
{
    char *folder = kb_path_folder(includer);
    kb_span rest = kb_span_of(strstr(text, kb_path_name(path)) ? text : "");
    bool is_included = false;
    for (kb_span line; !is_included && kb_span_next_line(&line, &rest);) {
        kb_span header = kb_span_take(&line, "#") ? kb_included_header(line) : (kb_span){0};
        char *beside = header.size > 0 ? kb_file_in(folder, header) : NULL;
        char *ending = kb_format("/%.*s", (int)header.size, header.data ? header.data : "");
        is_included = beside ? strcmp(beside, path) == 0 : kb_span_ends(kb_span_of(path), ending);
        free(ending);
        free(beside);
    }
    free(folder);
    return is_included;
}

/* How well another file serves as the program around the kernel's file. It is 0 if not at all. */
static int weigh_as_program(const kb_project_text_file *other, const kb_project_text_file *own,
                            const char *kernel)
{
    bool is_launcher = launches(other->text, kernel);
    if (includes(other->text, other->path, own->path))
        return is_launcher ? 3 : 2;
    /* A file that defines kernels may be launching its own of the same name. */
    return is_launcher && !launches(own->text, kernel) && !strstr(other->text, "__global__");
}

static int weigh_as_definer(const kb_project_text_file *other, const kb_project_text_file *own,
                            const char *function)
{
    (void)own;
    if (!strstr(other->text, function))
        return 0;
    kb_outline outline = kb_outline_read(kb_span_of(other->text), "");
    const kb_declaration *found = kb_outline_find(&outline, kb_span_of(function));
    bool defines =
        found && found->kind == KB_DECLARES_FUNCTION && !kb_slice_find(found->head, "static");
    kb_outline_free(&outline);
    return defines;
}

static void add_sources(glob_t *found, const char *folder, const char *below)
{
    kb_buffer pattern = {0};
    for (const char *byte = folder; *byte; byte++)
        kb_buffer_printf(&pattern, "\\%c", *byte);
    kb_buffer_printf(&pattern, "/%s*.{cu,hip,cpp,cc,c}", below);
    glob(pattern.data, GLOB_BRACE | (found->gl_pathv ? GLOB_APPEND : 0), NULL, found);
    kb_buffer_free(&pattern);
}

/* Looks beside the file, in the two folders above it, and in the src folder of each. */
static int find_neighbour(kb_project_text_file *out, const kb_project_text_file *own,
                          const char *name, weigher *weigh)
{
    kb_words above = kb_folders_above(own->path);
    glob_t found = {0};
    for (size_t level = 0; level < KB_MIN(above.count, 3); level++) {
        add_sources(&found, above.items[level], "");
        add_sources(&found, above.items[level], "src/");
    }
    int most = 0;
    for (size_t i = 0; i < KB_MIN(found.gl_pathc, MOST_NEIGHBOURS); i++) {
        kb_project_text_file other = {realpath(found.gl_pathv[i], NULL), NULL};
        kb_error ignored;
        bool is_read = other.path && kb_file_read_text(&other.text, other.path, &ignored) == KB_OK;
        bool is_other =
            is_read && strcmp(other.path, own->path) != 0 && !strstr(other.path, ".launch.cu");
        int weight = is_other ? weigh(&other, own, name) : 0;
        if (weight > most) {
            kb_project_text_file beaten = *out;
            *out = other;
            other = beaten;
            most = weight;
        }
        free(other.path);
        free(other.text);
    }
    globfree(&found);
    kb_words_free(&above);
    return most;
}

kb_project_text_file kb_neighbour_around(bool *is_includer, const kb_project_text_file *own,
                                         const char *kernel)
{
    kb_project_text_file found = {0};
    *is_includer = find_neighbour(&found, own, kernel, weigh_as_program) > 1;
    return found;
}

kb_project_text_file kb_neighbour_defining(const kb_project_text_file *own, const char *function)
{
    kb_project_text_file found = {0};
    find_neighbour(&found, own, function, weigh_as_definer);
    return found;
}
