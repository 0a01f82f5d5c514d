/* Makes a task's arguments from a function's parameters, and from the __constant__ and __device__
 * variables that the host would have to fill. */
#include <inttypes.h>

#include "project/init/guess.h"
#include "project/init/sites.h"
#include "project/init/types.h"

static kb_type_scope scope_of(const kb_guess *guess)
{
    return (kb_type_scope){guess->outline, guess->function, guess->call};
}

static bool is_taken(const kb_words *names, const char *name)
{
    KB_EACH (each, *names) {
        if (strcmp(*each, name) == 0)
            return true;
    }
    return false;
}

static void add_dimension(kb_guess *guess, const char *name)
{
    if (!is_taken(&guess->sizes, name))
        KB_PUSH(guess->sizes, kb_strdup(name));
}

/* No two are equal, nor add up to 1, so that a kernel that confuses two scalars fails. */
static char *make_up_real(const kb_guess *guess, kb_span name)
{
    static const int hundredths[] = {75, 40, 90, 55, 30, 85, 65, 20};
    size_t earlier = 0;
    KB_EACH (arg, guess->args)
        earlier += arg->access == KB_ACCESS_SCALAR && kb_dtype_is_real(arg->type);
    int value = hundredths[earlier % KB_COUNT(hundredths)] + (int)(earlier / KB_COUNT(hundredths));
    if (kb_name_mentions(name, "eps"))
        return kb_format("%zue-5", earlier + 1);
    if (kb_name_mentions(name, "max") || kb_name_mentions(name, "upper"))
        return kb_format("1.%02d", value);
    bool is_low = kb_name_mentions(name, "min") || kb_name_mentions(name, "lower");
    return kb_format("%g", (is_low ? -value : value) / 100.0);
}

/* Without a value from the launch or a default, an integer that could count is a dimension. */
static void add_scalar(kb_guess *guess, const char *name, const kb_leaf *leaf, const char *usual)
{
    const char *passed = kb_call_passed(guess->call, name)->value;
    const char *value = is_taken(&guess->sizes, name) ? NULL : passed ? passed : usual;
    kb_guessed_arg arg = {
        .name = kb_strdup(name),
        .type = leaf->type,
        .access = KB_ACCESS_SCALAR,
        .value = kb_strdup(value),
    };
    bool is_real = kb_dtype_is_real(arg.type);
    bool counts = !is_real && !leaf->is_enum && kb_dtype_size(arg.type) >= 4;
    if (!value && (counts || is_taken(&guess->sizes, name))) {
        add_dimension(guess, name);
    } else if (!value) {
        size_t other = arg.type == KB_BOOL ? 1 : guess->args.count + 2;
        arg.value = is_real ? make_up_real(guess, kb_span_of(name))
                            : kb_format("%zu", leaf->is_enum ? 0 : other);
        arg.remark = "GUESS: the value";
        arg.choices = arg.type == KB_BOOL ? 2 : leaf->enumerators;
    }
    KB_PUSH(guess->args, arg);
}

static kb_guessed_arg *add_buffer(kb_guess *guess, const char *name, const kb_leaf *leaf)
{
    kb_guessed_arg arg = {
        .name = kb_strdup(name),
        .declared = leaf->declared,
        .type = leaf->type,
        .access = KB_ACCESS_IN,
        .lanes = leaf->count,
        .is_const = leaf->is_const,
    };
    KB_PUSH(guess->args, arg);
    return &guess->args.items[guess->args.count - 1];
}

/* Whether any code that the function reaches has ".field" or "->field". */
static bool is_accessed(const kb_guess *guess, kb_span field)
{
    kb_slice code = guess->outline->code.source;
    for (const kb_span *word = code.first; word < code.end; word++) {
        if (kb_same_token(*word, field) && kb_is_member(word))
            return true;
    }
    return false;
}

/* Adds a buffer of these items, or one for each field if they have several types. */
static bool add_array(kb_guess *guess, const char *name, const kb_leaves *item, kb_leaf whole)
{
    kb_leaf merged;
    if (kb_leaves_merge(&merged, item->items, item->count)) {
        whole.type = merged.type;
        whole.count = merged.count;
        add_buffer(guess, name, &whole);
        return true;
    }
    KB_EACH (field, *item) {
        if (field->is_pointer && (!*field->path.text || is_accessed(guess, field->declared)))
            return false;
        whole.type = field->is_pointer ? KB_U64 : field->type;
        whole.count = kb_leaf_count_values(field);
        kb_label full_name = kb_label_format("%s.%s", name, field->path.text + 1);
        kb_guessed_arg *arg = add_buffer(guess, full_name.text, &whole);
        arg->is_field = true;
        arg->alignment = field->is_pointer ? 0 : field->alignment;
    }
    return item->count > 0;
}

/* A struct or a vector that is passed by value becomes one argument for each of its numbers. */
static bool add_fields(kb_guess *guess, const char *name, const kb_leaves *leaves)
{
    const char *separator = "";
    kb_buffer_putc(&guess->launch_arguments, '{');
    KB_EACH (leaf, *leaves) {
        if (leaf->is_opaque && (!guess->function->is_kernel || is_accessed(guess, leaf->declared)))
            return false;
        for (int64_t i = 0; i < kb_leaf_count_values(leaf) && guess->args.count <= KB_MAX_ARGS;
             i++) {
            kb_label field = leaf->is_opaque ? kb_label_format("0") : kb_leaf_name(name, leaf, i);
            if (!leaf->is_pointer)
                add_scalar(guess, field.text, leaf, NULL);
            else if (!leaf->is_opaque)
                add_buffer(guess, field.text, leaf);
            kb_buffer_printf(&guess->launch_arguments, "%s%s", separator, field.text);
            separator = ", ";
        }
    }
    kb_buffer_putc(&guess->launch_arguments, '}');
    return true;
}

/* The result is NULL unless the parameter has a default argument that is a plain number. */
static char *default_value(const kb_parameter *parameter)
{
    char *text = kb_slice_text(parameter->default_value);
    kb_value unused;
    kb_error ignored;
    if (kb_expr_evaluate_text(&unused, kb_span_of(text), NULL, &ignored) == KB_OK)
        return text;
    free(text);
    return NULL;
}

/* The type in the first "(T *)name", "(T *)(name + …)" or "static_cast<T *>(name)". */
static kb_slice find_cast(kb_slice code, kb_span name)
{
    for (const kb_span *word = code.first; word < code.end; word++) {
        const kb_span *closer = word - 1;
        while (kb_same_token(*word, name) && closer > code.first && kb_span_is(*closer, "("))
            closer--;
        if (!kb_same_token(*word, name) || !kb_word_is_among(*closer, ") >"))
            continue;
        kb_slice type = {closer, closer};
        while (type.first > code.first && !kb_word_is_among(type.first[-1], "( < ;"))
            type.first--;
        if (kb_slice_find(type, "*") && !kb_slice_find(type, "char void"))
            return type;
    }
    return (kb_slice){0};
}

/* A void or char pointer holds the type that the function casts it to. If that is a struct with
 * halves in it, as a block of quantized weights is, random halves give it finite scales. */
static void find_true_type(kb_leaf *bytes, const kb_guess *guess, const kb_parameter *parameter)
{
    kb_type_scope scope = scope_of(guess);
    kb_slice code = guess->outline->code.source;
    kb_slice cast = find_cast(guess->function->body, parameter->name);
    cast = cast.first ? cast : find_cast(code, parameter->name);
    kb_leaves leaves = {0};
    kb_leaf merged;
    if (cast.first && kb_type_flatten(&leaves, cast, &scope) &&
        kb_leaves_merge(&merged, leaves.items, leaves.count))
        bytes->type = merged.type;
    else if (kb_slice_find(parameter->type, "void") && kb_slice_find(code, "half __half"))
        bytes->type = parameter->is_const ? KB_F16 : KB_U8;
    free(leaves.items);
}

/* Writes "(TYPE *)", which says that the buffer need not match what the compiler reports. */
static void add_cast(kb_guess *guess, const kb_parameter *parameter)
{
    kb_buffer *out = &guess->launch_arguments;
    kb_buffer_putc(out, '(');
    for (const kb_span *word = parameter->type.first;
         word < parameter->type.end && !kb_span_is(*word, "*"); word++) {
        const char *given = kb_call_template_argument(guess->call, *word);
        const kb_declaration *found = kb_outline_find(guess->outline, *word);
        const char *scope = found && !kb_span_is(word[-1], ":") ? found->scope : "";
        kb_buffer_printf(out, "%s%.*s%s", scope, KB_SPAN_ARGS(given ? kb_span_of(given) : *word),
                         kb_span_is(*word, ":") ? "" : " ");
    }
    kb_buffer_puts(out, "*)");
}

static bool add_pointer(kb_guess *guess, const char *name, const kb_parameter *parameter,
                        kb_leaves *leaves)
{
    kb_leaf *first = leaves->items;
    bool needs_cast = false;
    if (kb_leaves_only(leaves)) {
        kb_dtype declared = first->type;
        bool is_char = kb_slice_find(parameter->type, "char") && guess->function->is_kernel;
        first->is_pointer = first->is_opaque;
        if (is_char || kb_slice_find(parameter->type, "void"))
            find_true_type(first, guess, parameter);
        needs_cast = is_char && first->type != declared;
    }
    KB_EACH (leaf, *leaves)
        needs_cast |= leaf->is_hidden;
    if (needs_cast)
        add_cast(guess, parameter);
    kb_buffer_puts(&guess->launch_arguments, name);
    kb_leaf whole = {.declared = parameter->name, .is_const = parameter->is_const};
    if (!add_array(guess, name, leaves, whole))
        return false;
    kb_guessed_arg *added = &guess->args.items[guess->args.count - 1];
    added->is_null = kb_call_passed(guess->call, name)->is_null && !added->is_field;
    return true;
}

static bool add_leaves(kb_guess *guess, const char *name, const kb_parameter *parameter,
                       kb_leaves *leaves)
{
    const kb_leaf *only = kb_leaves_only(leaves);
    int indirections = parameter->indirections + (only && only->is_pointer);
    if (indirections > 0)
        return indirections == 1 && add_pointer(guess, name, parameter, leaves);
    if (!only || only->count > 1)
        return add_fields(guess, name, leaves);
    char *usual = default_value(parameter);
    add_scalar(guess, name, only, usual);
    kb_buffer_puts(&guess->launch_arguments, name);
    free(usual);
    return true;
}

static bool passes_as_bytes(const kb_guess *guess, const kb_parameter *parameter,
                            const kb_leaves *leaves, bool is_known)
{
    enum {
        MOST_FIELDS = KB_MAX_ARGS / 2
    };
    bool has_pointer = false;
    KB_EACH (leaf, *leaves)
        has_pointer |= leaf->is_pointer && is_accessed(guess, leaf->declared);
    return guess->call->has_real_data && parameter->indirections == 1 && !has_pointer &&
           (!is_known || leaves->count > MOST_FIELDS);
}

static bool add_bytes(kb_guess *guess, const char *name, const kb_parameter *parameter)
{
    add_cast(guess, parameter);
    kb_buffer_puts(&guess->launch_arguments, name);
    kb_leaf bytes = {
        .declared = parameter->name, .type = KB_U8, .count = 1, .is_const = parameter->is_const};
    return add_buffer(guess, name, &bytes) != NULL;
}

static int add_parameter(kb_guess *guess, const kb_parameter *parameter, size_t index,
                         kb_error *err)
{
    kb_buffer_puts(&guess->launch_arguments, guess->launch_arguments.size > 0 ? ", " : "");
    kb_type_scope scope = scope_of(guess);
    kb_leaves leaves = {0};
    kb_leaf merged;
    bool is_known = kb_type_flatten(&leaves, parameter->type, &scope);
    bool is_plain = is_known && parameter->indirections == 1 &&
                    kb_leaves_merge(&merged, leaves.items, leaves.count);
    bool is_left_null = parameter->indirections > 0 && !is_plain && guess->function->is_kernel &&
                        !kb_slice_has(guess->function->body, parameter->name);
    if (is_left_null)
        kb_buffer_puts(&guess->launch_arguments, "0");
    kb_label name = kb_parameter_label(parameter, index);
    bool is_added = is_left_null;
    if (!is_added && !is_plain && passes_as_bytes(guess, parameter, &leaves, is_known))
        is_added = add_bytes(guess, name.text, parameter);
    else if (!is_added)
        is_added = is_known && add_leaves(guess, name.text, parameter, &leaves);
    free(leaves.items);
    if (is_added)
        return KB_OK;
    if (kb_slice_find(parameter->type, "cudaTextureObject_t cudaSurfaceObject_t"))
        return kb_fail(
            err, KB_EINPUT,
            "the parameter %.*s is a texture or a surface, which a task cannot describe; "
            "add an extern \"C\" function that makes it from a buffer and calls this one",
            KB_SPAN_ARGS(parameter->name));
    char *text = kb_slice_text(parameter->declarator);
    kb_error_set(err, KB_EINPUT,
                 "the parameter '%s' is neither a number, a plain struct nor a pointer to those; "
                 "add an extern \"C\" function that takes only such, and calls this one",
                 text);
    free(text);
    return KB_EINPUT;
}

/* A variable with an initializer needs nothing from the host. */
static bool is_filled_by_host(const kb_declaration *variable)
{
    return variable->kind == KB_DECLARES_OTHER && variable->presence == KB_COMPILED &&
           !variable->is_member && variable->depth == 0 &&
           kb_slice_find(variable->tokens, "__constant__ __device__") &&
           !kb_slice_find(variable->tokens, "= { typedef template extern");
}

static void add_symbol(kb_guess *guess, const char *name, const kb_leaves *leaves, kb_span declared)
{
    size_t first = guess->args.count;
    add_array(guess, name, leaves, (kb_leaf){.declared = declared});
    for (size_t i = first; i < guess->args.count; i++) {
        kb_guessed_arg *arg = &guess->args.items[i];
        arg->is_symbol = true;
        arg->shape = kb_format("%" PRId64, arg->is_field ? 1 : arg->lanes);
        arg->lanes = arg->is_field ? arg->lanes : 1;
    }
}

/* The leaves of one variable follow each other, and their paths begin with its name. */
static int add_symbols(kb_guess *guess, const kb_declaration *variables, kb_error *err)
{
    kb_leaves all = {0};
    kb_slice declaration = {variables->tokens.first, variables->tokens.end - 1};
    kb_type_scope scope = scope_of(guess);
    bool is_known = kb_variables_flatten(&all, declaration, &scope);
    KB_EACH (leaf, all)
        is_known &=
            !leaf->is_pointer || (variables->names.count == 1 &&
                                  !kb_same_token(leaf->declared, *variables->names.items[0]) &&
                                  !is_accessed(guess, leaf->declared));
    for (size_t i = 0; is_known && i < variables->names.count; i++) {
        kb_span name = *variables->names.items[i];
        kb_label path = kb_label_format("_%.*s", KB_SPAN_ARGS(name));
        size_t length = strlen(path.text);
        kb_leaves own = {0};
        KB_EACH (leaf, all) {
            bool is_whole = strcmp(leaf->path.text, path.text) == 0;
            bool is_part = variables->names.count == 1;
            if (!is_whole && !is_part)
                continue;
            KB_PUSH(own, *leaf);
            own.items[own.count - 1].path = kb_label_format("%s", leaf->path.text + length);
        }
        add_symbol(guess, path.text + 1, &own, name);
        free(own.items);
    }
    free(all.items);
    if (is_known)
        return KB_OK;
    char *text = kb_slice_text(declaration);
    kb_error_set(err, KB_EINPUT,
                 "the host has to fill '%s', and a task can fill only variables that hold plain "
                 "numbers; add an extern \"C\" function that fills it and launches the kernel",
                 text);
    free(text);
    return KB_EINPUT;
}

int kb_guess_read_parameters(kb_guess *guess, kb_error *err)
{
    KB_EACH (dimension, guess->call->dimensions)
        add_dimension(guess, dimension->name);
    kb_slice rest = guess->function->parameters;
    size_t index = 0;
    for (kb_parameter parameter; kb_parameter_next(&parameter, &rest); index++) {
        if (!parameter.is_stream && !parameter.is_pack &&
            add_parameter(guess, &parameter, index, err) != KB_OK)
            return KB_EINPUT;
        if (guess->args.count > KB_MAX_ARGS)
            break;
    }
    bool fills_them_itself =
        !guess->function->is_kernel &&
        kb_slice_find(guess->outline->code.source, "cudaMemcpyToSymbol cudaMemcpyToSymbolAsync");
    KB_EACH (variables, guess->outline->declarations) {
        if (!fills_them_itself && guess->args.count <= KB_MAX_ARGS &&
            is_filled_by_host(variables) && add_symbols(guess, variables, err) != KB_OK)
            return KB_EINPUT;
    }
    if (guess->args.count > KB_MAX_ARGS)
        return kb_fail(err, KB_EINPUT, "a task may have at most %d arguments", KB_MAX_ARGS);
    return KB_OK;
}
