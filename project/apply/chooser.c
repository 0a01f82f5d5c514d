/* Writes the code that chooses between the candidate and the original: a host function beside a
 * kernel, or the first statement of a host function. */
#include "project/apply/chooser.h"

#include "project/apply/attempt.h"
#include "project/export/rewrite.h"
#include "spec/kernel/dialect.h"

enum {
    INDENT = 4
};

void kb_addition_insert(kb_addition *self, const char *place, const char *code)
{
    char *text = self->path.is_hip ? kb_source_for_hip(code, KB_RENAME_EVERYTHING) : NULL;
    kb_edits_add(&self->edits, (kb_span){place, 0}, text ? text : code);
    free(text);
}

kb_span kb_addition_written(const kb_addition *self, const kb_span *token)
{
    return kb_outline_place(self->outline, token)->written;
}

static void free_parameters(kb_named_parameters *parameters)
{
    KB_EACH (parameter, *parameters)
        free(parameter->name);
    free(parameters->items);
}

static int count_open_angles(kb_slice words)
{
    int count = 0;
    for (const kb_span *word = words.first; word < words.end; word++)
        count += kb_span_is(*word, "<") - kb_span_is(*word, ">");
    return count;
}

/* Adds an edit for each parameter that has no name. */
static kb_named_parameters name_parameters(kb_file_edits *edits, const kb_addition *self,
                                           kb_slice rest, const char *prefix)
{
    kb_named_parameters named = {0};
    for (kb_parameter parameter; kb_parameter_next(&parameter, &rest);) {
        const kb_span *first = parameter.declarator.first;
        /* A comma between template arguments does not end the parameter. */
        for (kb_parameter more;
             count_open_angles((kb_slice){first, parameter.declarator.end}) > 0 &&
             kb_parameter_next(&more, &rest);)
            parameter = more;
        char *name = kb_span_dup(parameter.name);
        if (!*name) {
            kb_replace_text(&name, kb_format(" %s%zu", prefix, named.count));
            kb_edits_add(
                edits, (kb_span){kb_span_end(kb_addition_written(self, parameter.type.end - 1)), 0},
                name);
            kb_replace_text(&name, kb_strdup(name + 1));
        }
        KB_PUSH(named, (kb_named_parameter){name, parameter.default_value,
                                            kb_word_is_among(*first, "typename class"),
                                            parameter.is_stream});
    }
    return named;
}

/* Appends a list of parameters as it is written, so that its macros keep their effect. */
static kb_named_parameters copy_parameters(kb_buffer *out, const kb_addition *self, kb_slice list,
                                           const char *prefix)
{
    kb_file_edits edits = {0};
    kb_named_parameters named = name_parameters(&edits, self, list, prefix);
    if (named.count == 0)
        return named;
    kb_span text = kb_span_between(kb_addition_written(self, list.first).data,
                                   kb_addition_written(self, list.end).data);
    kb_source_editor editor = {.uncopied = text.data};
    KB_EACH (edit, edits) {
        kb_source_insert(&editor, edit->old.data, edit->text);
        free(edit->text);
    }
    kb_source_insert(&editor, kb_span_end(text), "");
    char *copy = kb_source_renamed(editor.text.data, "__grid_constant__", "");
    kb_buffer_puts(out, copy);
    free(copy);
    kb_buffer_free(&editor.text);
    free(edits.items);
    return named;
}

static char *join_names(const kb_named_parameters *parameters)
{
    kb_buffer names = {0};
    KB_EACH (parameter, *parameters) {
        if (!parameter->is_stream)
            kb_buffer_printf(&names, "%s%s", names.size > 0 ? ", " : "", parameter->name);
    }
    return kb_buffer_take(&names);
}

bool kb_addition_is_named(const kb_addition *self, const kb_declaration *function)
{
    bool is_function =
        function->kind == KB_DECLARES_FUNCTION || function->kind == KB_DECLARES_PROTOTYPE;
    if (!is_function || function->is_member || function->presence == KB_NEVER_COMPILED ||
        !kb_same_token(*function->name, self->name))
        return false;
    /* The template's own chooser also serves its instantiations and specialisations. */
    kb_slice parameters = function->template_parameters;
    if (kb_slice_find((kb_slice){function->tokens.first, function->name}, "template") &&
        parameters.first == parameters.end)
        return false;
    return self->path.original->is_host ? function->is_host_function : function->is_kernel;
}

bool kb_addition_is_original(const kb_addition *self, const kb_declaration *function)
{
    if (!kb_addition_is_named(self, function) || function->kind != KB_DECLARES_FUNCTION)
        return false;
    const char *start = kb_addition_written(self, function->name).data;
    char *words = kb_code_words(kb_span_between(start, kb_span_end(function->text)));
    bool is_same = strstr(self->original_words, words);
    free(words);
    size_t count = kb_function_count_parameters(function);
    const kb_kernel *original = self->path.original;
    return is_same && count == (original->is_host ? original->parameter_count
                                                  : original->launches.items[0].args.count);
}

/* The comparison ends with the function, and so after the original has run. */
static void add_comparison(kb_buffer *out, const kb_addition *self)
{
    if (self->path.needs->compares)
        kb_buffer_printf(out, "    %s::kb_comparison kb_compared;\n", self->path.scope);
}

static void add_attempt(kb_buffer *out, const kb_addition *self, int margin,
                        const char *first_arguments, const char *arguments, const char *result)
{
    kb_label separator = kb_label_format(" &&\n%*s", margin + INDENT, "");
    kb_buffer_printf(out, "%*sif (", margin, "");
    kb_build_add_constant_tests(out, &self->path, separator.text);
    kb_buffer_printf(out, "%s::" KB_TRY_FAST "(%s%s%s", self->path.scope, first_arguments,
                     *arguments ? ", " : "", arguments);
    kb_attempt_add_symbols(out, self->path.original->task);
    kb_buffer_printf(out, "))\n%*sreturn%s;\n", margin + INDENT, "", result);
}

/* Other instances of a template may have types with which the attempt does not compile. */
static void add_chooser_body(kb_buffer *out, const kb_addition *self, const kb_declaration *kernel,
                             const kb_named_parameters *templates, const char *arguments)
{
    kb_buffer_puts(out, "\n{\n");
    if (kb_addition_is_original(self, kernel)) {
        add_comparison(out, self);
        kb_buffer tests = {0};
        kb_build_add_template_tests(&tests, self->path.original, templates, " && ");
        if (tests.size > 0)
            kb_buffer_printf(out, "    if constexpr (%.*s) {\n", (int)(tests.size - strlen(" && ")),
                             tests.data);
        add_attempt(out, self, tests.size > 0 ? 2 * INDENT : INDENT,
                    "kb_stream, kb_grid, kb_block, kb_shared", arguments, "");
        kb_buffer_puts(out, tests.size > 0 ? "    }\n" : "");
        kb_buffer_free(&tests);
    }
    char *names = join_names(templates);
    kb_buffer_printf(out, "    %.*s%s%s%s<<<kb_grid, kb_block, kb_shared, kb_stream>>>(%s);\n}",
                     KB_SPAN_ARGS(self->name), *names ? "<" : "", names, *names ? ">" : "",
                     arguments);
    free(names);
}

static const char *linkage_like(const kb_declaration *kernel)
{
    if (kb_slice_find(kernel->head, "static"))
        return "static inline ";
    if (kb_slice_find(kernel->head, "inline __inline__ __forceinline__"))
        return "inline ";
    return kernel->is_extern_c ? "extern \"C++\" " : "";
}

const char *kb_place_after(kb_span text)
{
    const char *end = kb_span_end(text);
    const char *next = end + strspn(end, " \t;");
    bool is_last = strchr("\r\n", *next) || kb_span_starts(kb_span_of(next), "//");
    return is_last ? next + strcspn(next, "\r\n") : end;
}

/* The chooser has the kernel's own parameters, so that a launch's arguments convert as before. */
void kb_addition_add_chooser(kb_addition *self, const kb_declaration *kernel)
{
    kb_buffer code = {0};
    kb_buffer_printf(&code, "\n\n// Launches %.*s, or the faster version where that is safe.\n",
                     KB_SPAN_ARGS(self->name));
    kb_buffer head = {0};
    kb_named_parameters templates =
        copy_parameters(&head, self, kernel->template_parameters, "kb_template_");
    if (templates.count > 0)
        kb_buffer_printf(&code, "template <%s>\n", head.data);
    kb_buffer_truncate(&head, 0);
    kb_named_parameters parameters = copy_parameters(&head, self, kernel->parameters, "kb_");
    kb_buffer_printf(&code,
                     "%svoid %s(dim3 kb_grid, dim3 kb_block, size_t kb_shared, cudaStream_t "
                     "kb_stream%s%s)",
                     linkage_like(kernel), self->chooser, parameters.count > 0 ? ",\n    " : "",
                     kb_buffer_text(&head));
    char *arguments = join_names(&parameters);
    if (kernel->kind == KB_DECLARES_FUNCTION)
        add_chooser_body(&code, self, kernel, &templates, arguments);
    else
        kb_buffer_putc(&code, ';');
    kb_addition_insert(self, kb_place_after(kernel->text), code.data);
    free(arguments);
    free_parameters(&parameters);
    free_parameters(&templates);
    kb_buffer_free(&head);
    kb_buffer_free(&code);
}

void kb_addition_add_first_statement(kb_addition *self, const kb_declaration *function)
{
    kb_named_parameters parameters =
        name_parameters(&self->edits, self, function->parameters, "kb_");
    const char *stream = "nullptr";
    KB_EACH (parameter, parameters)
        stream = parameter->is_stream ? parameter->name : stream;
    char *arguments = join_names(&parameters);
    kb_buffer code = {0};
    kb_buffer_putc(&code, '\n');
    add_comparison(&code, self);
    add_attempt(&code, self, INDENT, stream, arguments,
                kb_function_returns_nothing(function) ? "" : " {}");
    kb_buffer_truncate(&code, code.size - 1);
    kb_addition_insert(self, kb_place_after(kb_addition_written(self, function->body.first - 1)),
                       code.data);
    kb_buffer_free(&code);
    free(arguments);
    free_parameters(&parameters);
}
