/* Chooses a file's function, and writes the text of a task for it. For a bare kernel, it also
 * writes a copy of what the kernel reaches, with //@ lines. */
#include "project/init/draft.h"

#include "base/file.h"
#include "project/init/excerpt.h"
#include "project/init/guess.h"
#include "project/init/launch.h"
#include "project/init/origin.h"

typedef struct {
    const kb_draft_request *request;
    const char *path;      /* The request's, or else the name of its file. */
    const char *task_path; /* The request's, or else the path above. */
    bool has_launch_line;
    kb_words sources; /* The paths of other files that define what the function calls. */
    kb_project_text program;
    const kb_declaration *function; /* In the program. */
    kb_kernel_call call;
} drafter;

static bool has_launch_line(const char *source)
{
    kb_span rest = kb_span_of(source);
    for (kb_span line; kb_span_next_line(&line, &rest);) {
        kb_span word;
        kb_span after;
        if (kb_directive_split(&word, &after, line) && kb_span_is_nocase(word, "launch"))
            return true;
    }
    return false;
}

static bool is_in_own_file(const drafter *self, const kb_declaration *function)
{
    const char *path = kb_project_text_locate(&self->program, function->text.data).path;
    return path && strcmp(path, self->path) == 0;
}

/* The result is 0 for a declaration that cannot be the function to run. */
static int weigh(const drafter *self, const kb_declaration *function)
{
    bool is_kernel = function->kind == KB_DECLARES_FUNCTION && function->is_kernel;
    if ((!is_kernel && !function->is_host_function) || function->presence == KB_NEVER_COMPILED)
        return 0;
    kb_span name = *function->name;
    const char *entry = self->request->entry;
    if (entry ? !kb_span_is(name, entry) : !kb_slice_find(function->parameters, "* ["))
        return 0;
    bool is_own = is_in_own_file(self, function);
    int weight = (function->presence == KB_COMPILED ? 2 : 1) + (is_own ? 8 : 0);
    if (is_kernel || (entry && is_own))
        return weight;
    if (self->has_launch_line || !is_own || !function->is_extern_c || kb_span_is(name, "main"))
        return 0;
    bool is_named_as_file = strncmp(self->request->file, name.data, name.size) == 0;
    return weight + (is_named_as_file ? 4 : 2);
}

static int choose(drafter *self, kb_error *err)
{
    const kb_outline *outline = &self->program.parts.outline;
    int most = 0;
    const kb_declaration *equal = NULL;
    KB_EACH (function, outline->declarations) {
        int weight = weigh(self, function);
        if (weight > most) {
            most = weight;
            self->function = function;
            equal = NULL;
        } else if (weight == most && most > 0 &&
                   !kb_same_token(*function->name, *self->function->name)) {
            equal = function;
        }
    }
    if (most == 0 && self->request->entry)
        return kb_fail(
            err, KB_EINPUT,
            "it defines no function called '%s' that is a kernel or a plain host function",
            self->request->entry);
    if (most == 0)
        return kb_fail(err, KB_EINPUT,
                       "it defines no extern \"C\" host function and no __global__ kernel that "
                       "takes a pointer");
    if (equal)
        return kb_fail(
            err, KB_EINPUT,
            "both %.*s and %.*s could be the function to run; choose one with --entry NAME",
            KB_SPAN_ARGS(*self->function->name), KB_SPAN_ARGS(*equal->name));
    return self->function->is_kernel ? KB_OK
                                     : kb_function_check_editable(outline, self->function, err);
}

static const char *quote_for(const char *value)
{
    return strpbrk(value, ";#") ? "\"" : "";
}

static void add_key(kb_buffer *out, const char *key, const char *value, const char *comment)
{
    kb_buffer_printf(out, "%-9s = %s%s%s", key, quote_for(value), value, quote_for(value));
    kb_end_line(out, comment);
}

/* A copy has the project's headers and macros in it, so it needs only the rest. */
static void add_build(kb_buffer *out, const drafter *self, bool is_copy)
{
    const kb_project_text *program = &self->program;
    KB_EACH (folder, *(is_copy ? &program->library_folders : &program->used_folders)) {
        char *relative = kb_origin_path(self->task_path, *folder);
        add_key(out, "include", relative, NULL);
        free(relative);
    }
    KB_EACH (macro, program->build.macros) {
        char *flag = kb_format("-D%s", *macro);
        if (!is_copy && !strpbrk(flag, " \""))
            add_key(out, "flags", flag, NULL);
        free(flag);
    }
    for (size_t i = 0; !is_copy && i < self->sources.count; i++) {
        char *relative = kb_origin_path(self->task_path, self->sources.items[i]);
        add_key(out, "sources", relative, NULL);
        free(relative);
    }
    KB_EACH (flag, program->build.flags)
        add_key(out, "flags", *flag, "as in compile_commands.json");
}

static void add_task_section(kb_buffer *out, const drafter *self, const kb_draft *draft)
{
    const kb_draft_request *request = self->request;
    kb_buffer_printf(out, "; Drafted from %s. Check each line marked GUESS.\n\n[task]\n",
                     draft->function);
    kb_buffer_printf(out, "about     = Do what %s does.", draft->function);
    kb_end_line(out, "a model reads this, so say what it computes");
    add_key(out, "reference", draft->copy ? request->copy : request->file,
            "defines the right answer; the search starts here");
    if (!self->function->is_kernel)
        add_key(out, "entry", draft->function, NULL);
    kb_buffer_puts(out, "; bytes   = ...");
    kb_end_line(out, "with flops, gives the share of the hardware's limit");
    kb_buffer_puts(out, "; rtol    = 1e-3");
    kb_end_line(out, "the default follows each output's type");
}

static char *make_excerpt(drafter *self)
{
    kb_buffer arguments = {0};
    KB_EACH (argument, self->call.template_arguments)
        kb_buffer_printf(&arguments, "%s ", argument->value);
    char *code = kb_excerpt_make(&self->program, self->function, kb_buffer_text(&arguments));
    kb_buffer_free(&arguments);
    return code;
}

/* Finds the function again in the outline of its excerpt. */
static const kb_declaration *find_again(const kb_outline *outline, const kb_declaration *original)
{
    const kb_declaration *found = NULL;
    KB_EACH (function, outline->declarations) {
        if (function->kind == KB_DECLARES_FUNCTION && function->is_kernel == original->is_kernel &&
            kb_same_token(*function->name, *original->name) &&
            (!found || function->presence < found->presence))
            found = function;
    }
    return found;
}

static int write_task(kb_draft *out, const drafter *self, kb_guess *guess, const char *code,
                      kb_error *err)
{
    const kb_draft_request *request = self->request;
    if (self->function->is_kernel && !self->has_launch_line) {
        char *lines = kb_launch_lines(guess, code);
        out->copy = kb_format("%s%s", lines, code);
        free(lines);
    }
    kb_buffer text = {0};
    add_task_section(&text, self, out);
    kb_learn_request lesson = {
        .task_head = kb_buffer_text(&text),
        .reference_name = out->copy ? request->copy : request->file,
        .reference = out->copy ? out->copy : code,
        .watcher = request->watcher,
        .lists_sizes = request->lists_sizes,
    };
    lesson.reference = self->has_launch_line ? request->source : lesson.reference;
    int status = request->watcher ? kb_guess_learn(guess, &lesson, err) : KB_OK;
    out->was_watched = request->watcher && !guess->not_learnt;
    if (out->copy && request->path) {
        out->origin =
            kb_origin_make(&self->program, self->function, self->call.launch, self->task_path);
        add_key(&text, "origin", request->origin, "tells `apply` where the kernel came from");
    }
    add_build(&text, self, out->copy != NULL);
    kb_guess_write(&text, guess);
    out->task = kb_buffer_take(&text);
    return status;
}

static void replace_template_arguments(drafter *self, const kb_words *values)
{
    kb_kernel_call *call = &self->call;
    kb_slice rest = self->function->template_parameters;
    kb_parameter parameter;
    for (size_t i = 0; i < values->count && kb_parameter_next(&parameter, &rest); i++) {
        KB_EXTEND_TO(call->template_arguments, i);
        kb_template_argument *argument = &call->template_arguments.items[i];
        free(argument->name);
        free(argument->value);
        *argument =
            (kb_template_argument){kb_span_dup(parameter.name), kb_strdup(values->items[i])};
    }
}

/* Gives the function's excerpt. The program is read again with each further file that it needs. */
static int read_program(char **out, drafter *self, kb_error *err)
{
    do {
        free(*out);
        *out = NULL;
        self->function = NULL;
        kb_found_call_free(&self->call);
        self->call = (kb_kernel_call){0};
        kb_project_text_free(&self->program);
        int status = kb_project_text_read(&self->program, self->path, self->request->source,
                                          self->request->entry, &self->sources, err);
        if (status == KB_OK)
            status = choose(self, err);
        if (status != KB_OK)
            return status;
        if (self->function->is_kernel && !self->has_launch_line)
            self->call = kb_call_find(&self->program.parts.outline, self->function);
        self->call.has_real_data = self->request->has_real_data;
        if (self->request->template_arguments)
            replace_template_arguments(self, self->request->template_arguments);
        *out = make_excerpt(self);
    } while (kb_project_text_find_source(&self->sources, &self->program));
    return KB_OK;
}

static int draft_function(kb_draft *out, drafter *self, const char *code, kb_error *err)
{
    out->function = kb_span_dup(*self->function->name);
    kb_outline outline = kb_outline_read(kb_span_of(code), "");
    const kb_declaration *function = find_again(&outline, self->function);
    kb_guess guess = {0};
    int status = function ? kb_guess_make(&guess, &outline, function, &self->call, err)
                          : kb_fail(err, KB_EINPUT, "%s cannot be parted from the code around it",
                                    out->function);
    if (status == KB_OK)
        status = write_task(out, self, &guess, code, err);
    kb_guess_free(&guess);
    kb_outline_free(&outline);
    return status;
}

static void add_place(const drafter *self, int status, kb_error *err)
{
    if (!self->function) {
        kb_fail_at(err, status, self->request->file, 0);
        return;
    }
    const kb_token_place *name =
        kb_outline_place(&self->program.parts.outline, self->function->name);
    kb_project_text_piece place = kb_project_text_locate(&self->program, name->written.data);
    bool is_own = is_in_own_file(self, self->function);
    kb_fail_at(err, status, is_own || !place.path ? self->request->file : place.path, place.line);
}

int kb_draft_make(kb_draft *out, const kb_draft_request *request, kb_error *err)
{
    *out = (kb_draft){0};
    drafter self = {
        .request = request,
        .path = request->path ? request->path : request->file,
        .has_launch_line = has_launch_line(request->source),
    };
    self.task_path = request->task_path ? request->task_path : self.path;
    char *code = NULL;
    int status = read_program(&code, &self, err);
    if (status == KB_OK)
        status = draft_function(out, &self, code, err);
    free(code);
    if (status != KB_OK)
        add_place(&self, status, err);
    if (self.program.missing.count > 0)
        out->missing_header = kb_strdup(self.program.missing.items[0]);
    kb_found_call_free(&self.call);
    kb_project_text_free(&self.program);
    kb_words_free(&self.sources);
    return status;
}

void kb_draft_free(kb_draft *draft)
{
    free(draft->function);
    free(draft->task);
    free(draft->copy);
    free(draft->origin);
    free(draft->missing_header);
    *draft = (kb_draft){0};
}
