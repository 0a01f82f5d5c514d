/* Parses a kernel's source: finds its //@ lines, and reads those that declare its tunables, its
 * requirements and its scratch buffers. */
#include "base/text.h"
#include "spec/cpp/tokens.h"
#include "spec/kernel/directives.h"
#include "spec/task/fields.h"
#include "spec/task/headers.h"
#include "spec/task/variant.h"
#include <inttypes.h>
#include <string.h>

static bool introduces_name(kb_span token)
{
    return kb_c_type_size(token) > 0 || kb_word_is_among(token, "auto void typename struct");
}

const kb_tunable *kb_kernel_find_tunable(const kb_kernel *kernel, kb_span name)
{
    KB_EACH (tunable, kernel->tunables) {
        if (tunable->name[0] == name.data[0] && kb_span_is(name, tunable->name))
            return tunable;
    }
    return NULL;
}

static int check_use(const char *name, kb_span previous, bool guarded, int line, kb_error *err)
{
    if (kb_span_is(previous, "define") && !guarded)
        return kb_fail(err, KB_EINPUT,
                       "the tunable '%s' clashes with the #define on line %d; remove that", name,
                       line);
    if (introduces_name(previous))
        return kb_fail(err, KB_EINPUT,
                       "the tunable '%s' is a macro, and clashes with the name declared on "
                       "line %d; rename one of them",
                       name, line);
    return KB_OK;
}

/* A tunable is a macro, so a declaration of the same name would fail with a baffling message, and
 * a second #define would silently undo the tuning. A #define under #ifndef is a default. */
static int check_tunable_uses(const kb_kernel *kernel, kb_error *err)
{
    kb_tokens tokens = kb_tokens_of(kernel->source);
    kb_span previous = {"", 0};
    bool guards[KB_MAX_TUNABLES] = {false};
    for (kb_span token; kb_tokens_next(&token, &tokens); previous = token) {
        if (kb_span_is(previous, "defined") && kb_span_is(token, "("))
            token = previous;
        const kb_tunable *tunable = kb_kernel_find_tunable(kernel, token);
        if (!tunable)
            continue;
        bool *guarded = &guards[tunable - kernel->tunables.items];
        *guarded |= kb_span_is(previous, "ifndef") || kb_span_is(previous, "defined");
        if (check_use(tunable->name, previous, *guarded, tokens.line, err) != KB_OK)
            return kb_fail_at(err, KB_EINPUT, kernel->file, tunable->line);
    }
    return KB_OK;
}

static int add_value(kb_tunable *tunable, kb_span text, kb_error *err)
{
    kb_value value;
    int64_t whole;
    if (kb_expr_evaluate_text(&value, text, NULL, err) != KB_OK)
        return kb_fail(err, KB_EINPUT, "%s takes whole numbers with commas between them: %s",
                       tunable->name, err->message);
    if (!kb_value_to_integer(&whole, value))
        return kb_fail(err, KB_EINPUT, "%s takes whole numbers, not %g", tunable->name, value.real);
    KB_EACH (earlier, tunable->values) {
        if (*earlier == whole)
            return KB_OK;
    }
    if (tunable->values.count == KB_MAX_TUNABLE_VALUES)
        return kb_fail(err, KB_EINPUT, "a tunable may have at most %d values",
                       KB_MAX_TUNABLE_VALUES);
    KB_PUSH(tunable->values, whole);
    return KB_OK;
}

static int add_tunable(kb_kernel *kernel, kb_span text, int line, kb_error *err)
{
    kb_span name = kb_span_take_name(&text);
    if (name.size == 0 || !kb_span_take(&text, "=") || kb_span_trim(text).size == 0)
        return kb_fail(err, KB_EINPUT, "write it as '%s tune NAME = 256, 64, 128'",
                       kernel->is_python ? "#@" : "//@");
    if (kernel->tunables.count == KB_MAX_TUNABLES)
        return kb_fail(err, KB_EINPUT, "there may be at most %d tunables", KB_MAX_TUNABLES);

    kb_tunable tunable = {.name = kb_span_dup(name), .line = line};
    int status = kb_kernel_check_new_name(kernel, tunable.name, err);
    for (kb_span value; status == KB_OK && kb_span_next_item(&value, &text, ',');)
        status = add_value(&tunable, value, err);
    KB_PUSH(kernel->tunables, tunable);
    return status;
}

/* The marks "//@{" and "//@}" belong to Doxygen, so they are no directives. */
static bool take_cuda_mark(kb_span *line)
{
    return kb_span_take(line, "//@") && !kb_span_starts(*line, "{") && !kb_span_starts(*line, "}");
}

/* Formatters make "# @" of "#@", and "# @triton.jit" is a decorator that is commented out. */
static bool take_python_mark(kb_span *line)
{
    if (!kb_span_take(line, "#@") && !kb_span_take(line, "# @"))
        return false;
    return kb_span_starts(*line, " ") || kb_span_starts(*line, "tune ") ||
           kb_span_starts(*line, "require ");
}

bool kb_directive_split(kb_span *word, kb_span *rest, kb_span line)
{
    bool is_python = kb_span_starts(kb_span_trim(line), "#");
    if (!(is_python ? take_python_mark(&line) : take_cuda_mark(&line)))
        return false;
    const char *comment = kb_span_find(line, is_python ? "#" : "//");
    if (comment)
        line.size = (size_t)(comment - line.data);
    *word = kb_span_take_name(&line);
    *rest = kb_span_trim(line);
    if (rest->size > 0 && rest->data[rest->size - 1] == ';')
        rest->size--;
    return true;
}

int kb_kernel_find_buffer(const kb_kernel *kernel, kb_span name)
{
    const kb_task *task = kernel->task;
    KB_EACH (arg, task->args) {
        if (arg->access != KB_ACCESS_SCALAR && kb_span_is(name, kb_arg_passed_name(arg)))
            return (int)(arg - task->args.items);
    }
    for (size_t i = 0; i < kernel->scratch.count; i++) {
        if (kb_span_is(name, kernel->scratch.items[i].name))
            return (int)(task->args.count + i);
    }
    return KB_NOT_A_BUFFER;
}

const kb_tensor_map *kb_kernel_find_map(const kb_kernel *kernel, kb_span name)
{
    KB_EACH (map, kernel->maps) {
        if (kb_span_is(name, map->name))
            return map;
    }
    return NULL;
}

const char *kb_kernel_entry_name(const kb_kernel *kernel)
{
    const char *function = kernel->launches.items[0].function;
    const char *colon = strrchr(function, ':');
    return colon ? colon + 1 : function;
}

static bool passes_buffer(const kb_launch_arg *arg, int buffer)
{
    KB_EACH (field, arg->fields) {
        if (field->buffer == buffer)
            return true;
    }
    return arg->buffer == buffer;
}

bool kb_kernel_has_symbol(const kb_kernel *kernel, size_t arg)
{
    arg -= kernel->task->args.items[arg].field;
    if (!(kernel->named_symbols >> arg & 1))
        return false;
    KB_EACH (launch, kernel->launches) {
        KB_EACH (passed, launch->args) {
            if (passes_buffer(passed, (int)arg))
                return false;
        }
    }
    return true;
}

const char *kb_kernel_buffer_name(const kb_kernel *kernel, int buffer)
{
    int args = (int)kernel->task->args.count;
    return buffer < args ? kernel->task->args.items[buffer].name
                         : kernel->scratch.items[buffer - args].name;
}

const kb_arg *kb_kernel_first_field(const kb_kernel *kernel, int buffer)
{
    const kb_task *task = kernel->task;
    bool is_arg = buffer >= 0 && (size_t)buffer < task->args.count;
    return is_arg && task->args.items[buffer].array ? &task->args.items[buffer] : NULL;
}

const kb_shape *kb_kernel_buffer_shape(const kb_kernel *kernel, int buffer)
{
    int args = (int)kernel->task->args.count;
    return buffer < args ? &kernel->task->args.items[buffer].shape
                         : &kernel->scratch.items[buffer - args].shape;
}

static const char *owner_of_name(const kb_kernel *kernel, const char *name)
{
    if (strcmp(name, "SM_COUNT") == 0 || strcmp(name, "WARP_SIZE") == 0)
        return "a built-in name";
    if (kb_task_find_arg(kernel->task, name) >= 0)
        return "an argument of the task";
    KB_EACH (size, kernel->task->sizes) {
        kb_scope scope = kb_size_scope(size);
        if (kb_scope_find(&scope, name))
            return "a size of the task";
    }
    if (kb_kernel_find_tunable(kernel, kb_span_of(name)))
        return "an earlier tunable";
    if (kb_kernel_find_map(kernel, kb_span_of(name)))
        return "a tensor map";
    return kb_kernel_find_buffer(kernel, kb_span_of(name)) >= 0 ? "a scratch buffer" : NULL;
}

int kb_kernel_check_new_name(const kb_kernel *kernel, const char *name, kb_error *err)
{
    const char *owner = owner_of_name(kernel, name);
    if (owner)
        return kb_fail(err, KB_EINPUT, "'%s' clashes with %s; rename it", name, owner);
    return KB_OK;
}

static int add_requirement(kb_kernel *kernel, kb_span text, int line, kb_error *err)
{
    kb_requirement requirement = {.line = line};
    if (kb_expr_parse(&requirement.condition, text, err) != KB_OK)
        return KB_EINPUT;
    KB_PUSH(kernel->requirements, requirement);
    return KB_OK;
}

static int add_scratch(kb_kernel *kernel, kb_span text, int line, kb_error *err)
{
    kb_span name = kb_span_take_name(&text);
    if (name.size == 0 || !kb_span_take(&text, "="))
        return kb_fail(err, KB_EINPUT, "write it as '//@ scratch NAME = [zeroed] f32[N]'");
    if (kernel->scratch.count == KB_MAX_SCRATCH)
        return kb_fail(err, KB_EINPUT, "there may be at most %d scratch buffers", KB_MAX_SCRATCH);

    kb_scratch scratch = {.name = kb_span_dup(name), .line = line};
    scratch.zeroed = kb_span_take(&text, "zeroed");
    int status = kb_kernel_check_new_name(kernel, scratch.name, err);
    if (status == KB_OK)
        status = kb_shape_parse(&scratch.shape, &text, err);
    if (status == KB_OK && kb_span_trim(text).size > 0)
        status = kb_fail(err, KB_EINPUT, "unexpected '%.*s'", KB_SPAN_ARGS(kb_span_trim(text)));
    KB_PUSH(kernel->scratch, scratch);
    return status;
}

/* The lines are read in several passes, since a line may use what a later one declares. */
typedef enum {
    PASS_DECLARATIONS,
    PASS_MAPS,
    PASS_LAUNCHES,
    PASS_COUNT,
} pass;

enum {
    PYTHON_DIRECTIVES = 2 /* Python has only the first two of the table. */
};

static const struct {
    const char *word;
    pass pass;
    int (*add)(kb_kernel *kernel, kb_span text, int line, kb_error *err);
} directives[] = {
    {"tune", PASS_DECLARATIONS, add_tunable},
    {"require", PASS_DECLARATIONS, add_requirement},
    {"scratch", PASS_DECLARATIONS, add_scratch},
    {"pass", PASS_DECLARATIONS, kb_kernel_add_passed},
    {"tensormap", PASS_MAPS, kb_kernel_add_tensor_map},
    {"launch", PASS_LAUNCHES, kb_kernel_add_launch},
    {"for", PASS_LAUNCHES, kb_kernel_open_loop},
    {"end", PASS_LAUNCHES, kb_kernel_close_loop},
};

static int read_directives(kb_kernel *kernel, pass current, kb_error *err)
{
    const char *words[KB_COUNT(directives)];
    for (size_t i = 0; i < KB_COUNT(directives); i++)
        words[i] = directives[i].word;

    kb_span rest = kb_span_of(kernel->source);
    kb_span line;
    for (int number = 1; kb_span_next_line(&line, &rest); number++) {
        kb_span word;
        kb_span text;
        /* Only the marks of the file's own language count, since Python may hold CUDA in a
         * string. */
        if (!kb_directive_split(&word, &text, line) ||
            kb_span_take(&line, "#") != kernel->is_python)
            continue;
        int index;
        int status = kernel->is_python
                         ? kb_name_choose(&index, word, words, PYTHON_DIRECTIVES, "#@ word", err)
                         : kb_name_choose(&index, word, words, KB_COUNT(words), "//@ word", err);
        if (status == KB_OK && directives[index].pass == current) {
            char *typed = kb_variant_expand(kernel->task, text);
            status = directives[index].add(kernel, kb_span_of(typed), number, err);
            free(typed);
        }
        if (status != KB_OK)
            return kb_fail_at(err, KB_EINPUT, kernel->file, number);
    }
    return KB_OK;
}

/* A tunable is a global that is set before the file runs, so an assignment would undo it. */
static int check_assignments(const kb_kernel *kernel, kb_error *err)
{
    kb_span rest = kb_span_of(kernel->source);
    kb_span line;
    for (int number = 1; kb_span_next_line(&line, &rest); number++) {
        const kb_tunable *tunable =
            kb_is_name(line) ? kb_kernel_find_tunable(kernel, kb_span_take_name(&line)) : NULL;
        if (tunable && !kb_span_take(&line, "==") &&
            (kb_span_take(&line, "=") || kb_span_take(&line, ":")))
            return kb_fail(
                err, KB_EINPUT,
                "%s:%d: the tunable '%s' clashes with the assignment on line %d; remove that",
                kernel->file, tunable->line, tunable->name, number);
    }
    return KB_OK;
}

static int add_python_call(kb_kernel *kernel, kb_error *err)
{
    const char *entry = kernel->task->entry ? kernel->task->entry : KB_PYTHON_ENTRY;
    KB_PUSH(kernel->launches, (kb_launch){.function = kb_strdup(entry), .line = 1});
    kernel->is_host = true;
    return check_assignments(kernel, err);
}

static int read_source(kb_kernel *kernel, kb_error *err)
{
    kb_regions regions;
    int status = kb_regions_find(&regions, kernel->source, kernel->file, err);
    free(regions.items);
    for (pass current = 0; status == KB_OK && current < PASS_COUNT; current++)
        status = read_directives(kernel, current, err);
    if (status == KB_OK && kernel->is_python)
        return add_python_call(kernel, err);
    if (status == KB_OK)
        status = check_tunable_uses(kernel, err);
    if (status != KB_OK)
        return status;

    const kb_loop *unclosed = kb_kernel_unclosed_loop(kernel);
    if (unclosed)
        return kb_fail(err, KB_EINPUT, "%s:%d: this loop has no '//@ end'", kernel->file,
                       unclosed->line);
    return kernel->launches.count > 0 ? KB_OK : kb_kernel_add_host_call(kernel, err);
}

static bool is_hip(const kb_kernel *kernel)
{
    if (!kernel->task->has_hip_file)
        return kb_text_is_hip(kernel->source);
    kb_bundle bundle = kb_task_bundle(kernel->task, kernel->source, kernel->file);
    bool has_hip = kb_source_is_hip(bundle.source, &bundle.headers);
    kb_bundle_free(&bundle);
    return has_hip;
}

/* A kernel that never names a symbol does without it, and is judged by its outputs. */
static void find_symbols(kb_kernel *kernel)
{
    const kb_task *task = kernel->task;
    char *prelude = NULL;
    KB_EACH (arg, task->args) {
        if (!arg->is_symbol)
            continue;
        if (!prelude)
            prelude = kb_task_prelude(task, kernel->source, kernel->file);
        const char *name = kb_arg_passed_name(arg);
        if (kb_source_mentions(kernel->source, name) || kb_source_mentions(prelude, name))
            kernel->named_symbols |= (uint64_t)1 << (arg - task->args.items);
    }
    free(prelude);
}

static int check_python_can_take(const kb_kernel *kernel, kb_error *err)
{
    KB_EACH (arg, kernel->task->args) {
        if (arg->array)
            return kb_fail(err, KB_EINPUT,
                           "%s: the Python form cannot take %s, an array of structs", kernel->file,
                           arg->array);
        if (kb_task_may_be_null(kernel->task, arg->name))
            return kb_fail(err, KB_EINPUT, "%s: the Python form cannot take %s, which may be null",
                           kernel->file, arg->name);
    }
    return KB_OK;
}

int kb_kernel_parse(kb_kernel **out, const char *source, const char *file, const kb_task *task,
                    kb_error *err)
{
    kb_kernel *kernel = KB_NEW(kb_kernel);
    kernel->task = task;
    kernel->is_python = kb_source_is_python(source);
    bool is_unnamed = strcmp(file, KB_KERNEL_FILE) == 0;
    kernel->file = kb_strdup(is_unnamed ? kb_kernel_file_name(kernel->is_python) : file);
    kernel->source = kb_strdup(source);
    kernel->is_hip = is_hip(kernel);

    int status = read_source(kernel, err);
    if (status == KB_OK && kernel->is_python)
        status = check_python_can_take(kernel, err);
    else if (status == KB_OK)
        find_symbols(kernel);
    if (status != KB_OK) {
        kb_kernel_free(kernel);
        kernel = NULL;
    }
    *out = kernel;
    return status;
}

static void free_map(kb_tensor_map *map)
{
    free(map->name);
    for (size_t axis = 0; axis < KB_MAX_MAP_RANK; axis++)
        kb_expr_free(map->box[axis]);
    kb_expr_free(map->swizzle);
}

static void free_loop(kb_loop *loop)
{
    free(loop->name);
    kb_expr_free(loop->start);
    kb_expr_free(loop->condition);
    kb_expr_free(loop->next);
}

void kb_kernel_free(kb_kernel *kernel)
{
    if (!kernel)
        return;
    KB_EACH (tunable, kernel->tunables) {
        free(tunable->name);
        free(tunable->values.items);
    }
    KB_EACH (requirement, kernel->requirements)
        kb_expr_free(requirement->condition);
    KB_EACH (scratch, kernel->scratch) {
        free(scratch->name);
        kb_shape_free(&scratch->shape);
    }
    KB_EACH (launch, kernel->launches)
        kb_launch_free(launch);
    KB_EACH (map, kernel->maps)
        free_map(map);
    KB_EACH (loop, kernel->loops)
        free_loop(loop);
    free(kernel->maps.items);
    free(kernel->loops.items);
    free(kernel->overload);
    free(kernel->setup);
    free(kernel->teardown);
    kb_words_free(&kernel->passed);
    free(kernel->tunables.items);
    free(kernel->requirements.items);
    free(kernel->scratch.items);
    free(kernel->launches.items);
    free(kernel->source);
    free(kernel->file);
    free(kernel);
}
