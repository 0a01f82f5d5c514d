/* Makes a kernel's source fit for a plain compiler, which knows nothing of the evaluator. */
#include "project/export/rewrite.h"

#include <string.h>

#include "spec/cpp/outline.h"
#include "spec/kernel/config.h"
#include "spec/task/headers.h"

enum {
    MOST_COPIED_BYTES = 1 << 20,
    DEEPEST_INCLUDE = 64,
};

void kb_replace_text(char **text, char *changed)
{
    free(*text);
    *text = changed;
}

bool kb_source_defines(const char *source, const char *name)
{
    kb_tokens tokens = kb_tokens_of(source);
    for (kb_span token; kb_tokens_next(&token, &tokens);) {
        if (kb_span_is(token, "define") && kb_tokens_take(&tokens, name))
            return true;
    }
    return false;
}

char *kb_source_renamed(const char *source, const char *name, const char *new_name)
{
    kb_source_editor self = {.uncopied = source};
    kb_tokens tokens = kb_tokens_of(source);
    for (kb_span token; kb_tokens_next(&token, &tokens);) {
        bool is_anothers = token.data > source && strchr(":./", token.data[-1]);
        if (kb_span_is(token, name) && !is_anothers)
            kb_source_replace(&self, token, new_name);
    }
    return kb_source_finish(&self);
}

static char *without_directives(const char *source)
{
    kb_source_editor self = {.uncopied = source};
    kb_span rest = kb_span_of(source);
    for (kb_span line; kb_span_next_line(&line, &rest);) {
        kb_span word;
        kb_span arguments;
        if (kb_directive_split(&word, &arguments, line))
            kb_source_replace(&self, (kb_span){line.data, (size_t)(rest.data - line.data)}, "");
    }
    return kb_source_finish(&self);
}

char *kb_source_with_fixed_tunables(const kb_kernel *kernel)
{
    char *source = without_directives(kernel->source);
    kb_buffer text = {0};
    kb_add_with_tunables(&text, source, kernel, &(kb_config){0}, false);
    free(source);
    return kb_buffer_take(&text);
}

typedef struct {
    kb_bundle bundle;
    bool *is_copied; /* By header. */
    kb_buffer text;
} inliner;

static const kb_file *included_header(const inliner *self, kb_span line)
{
    if (!kb_span_take(&line, "#") || !kb_span_take(&line, "include") || !kb_span_take(&line, "\""))
        return NULL;
    KB_EACH (header, self->bundle.headers) {
        if (kb_span_starts(line, header->name))
            return header;
    }
    return NULL;
}

static bool is_pragma_once(kb_span line)
{
    return kb_span_take(&line, "#") && kb_span_take(&line, "pragma") && kb_span_take(&line, "once");
}

static bool is_guarded(kb_span text)
{
    kb_tokens tokens = {.rest = text};
    return kb_tokens_take(&tokens, "#") &&
           (kb_tokens_take(&tokens, "ifndef") ||
            (kb_tokens_take(&tokens, "pragma") && kb_tokens_take(&tokens, "once")));
}

static bool add_inlined(inliner *self, kb_span rest, int depth)
{
    bool fits = depth < DEEPEST_INCLUDE;
    for (kb_span line; fits && kb_span_next_line(&line, &rest);) {
        const kb_file *header = included_header(self, line);
        if (!header) {
            if (!is_pragma_once(line))
                kb_buffer_printf(&self->text, "%.*s\n", KB_SPAN_ARGS(line));
            continue;
        }
        kb_span content = kb_span_of(header->data);
        kb_span_next_line(&line, &content); /* The bundle's #line. */
        bool *is_copied = &self->is_copied[header - self->bundle.headers.items];
        if (!*is_copied) {
            *is_copied = is_guarded(content);
            fits = add_inlined(self, content, depth + 1) && self->text.size < MOST_COPIED_BYTES;
        }
    }
    return fits;
}

char *kb_source_with_headers(const char *source, const kb_task *task)
{
    inliner self = {.bundle = kb_task_bundle(task, source, KB_KERNEL_FILE)};
    self.is_copied = kb_alloc(self.bundle.headers.count + 1, sizeof *self.is_copied);
    bool fits = add_inlined(&self, kb_span_of(self.bundle.source), 0);
    char *text = kb_strdup(fits ? kb_buffer_text(&self.text) : source);
    kb_buffer_free(&self.text);
    free(self.is_copied);
    kb_bundle_free(&self.bundle);
    return text;
}

static bool is_defined(const kb_outline *outline, const kb_declaration *declaration)
{
    if (declaration->kind != KB_DECLARES_PROTOTYPE)
        return true;
    const kb_declaration *found = kb_outline_find(outline, *declaration->name);
    return found && found->kind == KB_DECLARES_FUNCTION;
}

char *kb_source_without_c_linkage(const char *source)
{
    kb_outline outline = kb_outline_read(kb_span_of(source), "");
    kb_source_editor editor = {.uncopied = source};
    KB_EACH (declaration, outline.declarations) {
        const kb_span *word = kb_slice_find(declaration->tokens, "\"C\"");
        if (word && kb_span_is(word[-1], "extern") && word->data >= editor.uncopied &&
            kb_outline_place(&outline, word)->written.data == word->data &&
            is_defined(&outline, declaration))
            kb_source_replace(&editor, *word, "\"C++\"");
    }
    kb_outline_free(&outline);
    return kb_source_finish(&editor);
}

static bool is_include(kb_span line)
{
    return kb_span_take(&line, "#") && kb_span_take(&line, "include");
}

void kb_add_enclosed(kb_buffer *out, const char *code, const char *opening, const char *closing)
{
    const char *body = kb_tokens_after_includes(code).rest.data;
    kb_buffer_add(out, code, (size_t)(body - code));
    bool is_open = false;
    kb_span rest = kb_span_of(body);
    for (kb_span line; kb_span_next_line(&line, &rest);) {
        if (is_open == is_include(line))
            kb_buffer_printf(out, "%s\n", is_open ? closing : opening);
        is_open = !is_include(line);
        kb_buffer_printf(out, "%.*s\n", KB_SPAN_ARGS(line));
    }
    if (is_open)
        kb_buffer_printf(out, "%s\n", closing);
}
