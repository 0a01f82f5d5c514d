/* Turns expressions of host code into terms. Where a variable is set under a condition, it takes
 * the usual value, so the result is a draft that a run has to confirm. */
#include "project/init/trace.h"

#include <ctype.h>

#include "base/text.h"
#include "project/init/types.h"

enum {
    DEEPEST_TRACE = 100,
    MOST_WORK = 1 << 23, /* In tokens that are looked at. */
};

kb_tracer kb_tracer_of(const kb_outline *outline)
{
    kb_tracer self = {.outline = outline, .work_left = MOST_WORK};
    KB_PUSH(self.terms, (kb_term){0});
    return self;
}

void kb_tracer_free(kb_tracer *self)
{
    KB_EACH (term, self->terms) {
        free(term->definition);
        free(term->ceiling);
        free(term->name);
    }
    KB_EACH (frame, self->frames)
        free(*frame);
    KB_EACH (each, self->structs)
        free(*each);
    free(self->structs.items);
    free(self->terms.items);
    free(self->frames.items);
    kb_map_free(&self->term_by_key);
}

static uint64_t key_of(const char *text, const void *owner)
{
    /* Short texts collide under seeds that lie close together, so the address is hashed first. */
    return kb_hash_text(text, kb_hash((const void *)&owner, sizeof owner, 0));
}

/* Takes the term's strings. */
static size_t add_term(kb_tracer *self, kb_term term, const void *owner)
{
    uint64_t key = key_of(term.definition ? term.definition : term.name, owner);
    size_t number = (size_t)kb_map_get(&self->term_by_key, key);
    if (number > 0) {
        free(term.definition);
        free(term.ceiling);
        free(term.name);
        return number;
    }
    KB_PUSH(self->terms, term);
    kb_map_set(&self->term_by_key, key, (int64_t)self->terms.count - 1);
    return self->terms.count - 1;
}

static size_t add_defined(kb_tracer *self, char *definition, bool is_real)
{
    return add_term(self, (kb_term){.definition = definition, .is_real = is_real}, NULL);
}

size_t kb_trace_unknown(kb_tracer *self, const char *name)
{
    return add_term(self, (kb_term){.name = kb_strdup(name)}, self);
}

static kb_activation *add_frame(kb_tracer *self, kb_activation frame)
{
    kb_activation *added = kb_memdup(&frame, sizeof frame);
    KB_PUSH(self->frames, added);
    return added;
}

kb_activation *kb_trace_enter(kb_tracer *self, const kb_declaration *function, const kb_site *call)
{
    kb_activation *caller =
        add_frame(self, (kb_activation){.function = call->caller, .exit = call->name});
    return add_frame(self, (kb_activation){function, caller, *call, .has_sought_caller = true});
}

kb_activation *kb_trace_caller(kb_tracer *self, kb_activation *frame)
{
    if (!frame->has_sought_caller && self->work_left > 0) {
        self->work_left -= (int64_t)self->outline->code.tokens.count / 8;
        if (kb_site_next(&frame->call, self->outline, frame->function))
            frame->caller = add_frame(self, (kb_activation){.function = frame->call.caller});
    }
    frame->has_sought_caller = true;
    return frame->caller;
}

static bool is_empty(kb_slice slice)
{
    return slice.first >= slice.end;
}

static bool is_one_name(kb_slice slice)
{
    return slice.end - slice.first == 1 && kb_is_name(*slice.first);
}

/* The frame's code before a token, which is empty for a token outside its body. */
static kb_slice code_before(const kb_activation *frame, const kb_span *place)
{
    kb_slice body = frame->function->body;
    return (kb_slice){body.first, place >= body.first && place < body.end ? place : body.first};
}

static const kb_span *last_name_of(kb_slice type)
{
    for (const kb_span *word = type.end; word > type.first; word--) {
        if (kb_is_name(word[-1]) && !kb_word_is_among(word[-1], "const __restrict__ __restrict"))
            return word - 1;
    }
    return NULL;
}

/* The type of an argument, or of what it points at. */
static kb_slice type_of_argument(kb_tracer *self, kb_activation *frame, kb_slice argument)
{
    if (is_empty(argument))
        return (kb_slice){0};
    kb_parameter parameter;
    const kb_span *type;
    if (kb_span_is(*argument.first, "("))
        type = last_name_of(kb_slice_inside(argument, argument.first));
    else if (kb_parameter_index(&parameter, frame->function->parameters, *argument.first) >= 0)
        type = kb_slice_find(parameter.type, "<") ? NULL : last_name_of(parameter.type);
    else
        type = kb_declared_type(code_before(frame, argument.first), *argument.first);
    bool is_plain = type && !kb_word_is_among(*type, "auto unsigned") &&
                    !kb_span_is(type[1], ":") && !kb_slice_find(argument, ". >");
    if (!is_plain)
        return (kb_slice){0};
    if (kb_parameter_index(&parameter, frame->function->template_parameters, *type) >= 0)
        return kb_trace_type(self, frame, *type);
    return (kb_slice){type - kb_span_is(type[-1], "unsigned"), type + 1};
}

static kb_slice deduce_type(kb_tracer *self, kb_activation *frame, kb_span name)
{
    kb_slice rest = frame->function->parameters;
    kb_slice type = {0};
    kb_parameter parameter;
    for (size_t i = 0; is_empty(type) && kb_parameter_next(&parameter, &rest); i++) {
        const kb_span *word = last_name_of(parameter.type);
        if (word && kb_same_token(*word, name))
            type = type_of_argument(self, frame->caller, kb_site_argument(&frame->call, i));
    }
    return type;
}

kb_slice kb_trace_type(kb_tracer *self, kb_activation *frame, kb_span name)
{
    kb_parameter parameter;
    int index = kb_parameter_index(&parameter, frame->function->template_parameters, name);
    if (index < 0 || self->depth >= DEEPEST_TRACE)
        return (kb_slice){0};
    self->depth++;
    kb_slice type = {0};
    kb_parameter outer;
    if (kb_trace_caller(self, frame)) {
        type = kb_nth_item(frame->call.template_arguments, (size_t)index);
        if (is_empty(type))
            type = deduce_type(self, frame, name);
        else if (kb_parameter_index(&outer, frame->caller->function->template_parameters,
                                    *type.first) >= 0)
            type = kb_trace_type(self, frame->caller, *type.first);
    }
    self->depth--;
    return is_empty(type) ? parameter.default_value : type;
}

/* The C type of numbers or of vectors that the words stand for, or NULL. The caller frees it. */
static char *number_type(kb_tracer *self, kb_activation *frame, kb_slice type)
{
    for (int steps = 0; steps < 8 && !is_empty(type); steps++) {
        kb_slice plain = type;
        while (plain.first + 1 < plain.end && kb_word_is_among(*plain.first, "const std :"))
            plain.first++;
        bool is_sized = kb_slice_find(plain, "long short") && kb_span_is(plain.end[-1], "int");
        char *text = kb_slice_text((kb_slice){plain.first, plain.end - is_sized});
        if (kb_c_type_size(kb_span_of(text)) > 0)
            return text;
        free(text);
        if (!is_one_name(plain))
            return NULL;
        kb_parameter parameter;
        if (kb_parameter_index(&parameter, frame->function->template_parameters, *plain.first) <
            0) {
            type = kb_definition_of(self->outline, *plain.first);
            continue;
        }
        type = kb_trace_type(self, frame, *plain.first);
        if (is_empty(type))
            return kb_strdup("float");
    }
    return NULL;
}

/* Sets *is_real, if the words are a type of numbers. */
static bool is_number_type(bool *is_real, kb_tracer *self, kb_activation *frame, kb_slice words)
{
    if (is_one_name(words) && kb_assignment_find(code_before(frame, words.first), words).target)
        return false;
    kb_parameter parameter;
    if (is_one_name(words) &&
        kb_parameter_index(&parameter, frame->function->template_parameters, *words.first) >= 0 &&
        !kb_slice_find(parameter.declarator, "typename class"))
        return false;
    char *text = number_type(self, frame, words);
    kb_dtype type;
    bool is_number = text && kb_dtype_from_c(&type, kb_span_of(text));
    *is_real = is_number && kb_dtype_is_real(type);
    free(text);
    return is_number;
}

static size_t convert(kb_tracer *self, size_t term, bool to_real)
{
    if (term == 0 || self->terms.items[term].is_real == to_real)
        return term;
    if (!to_real)
        return add_defined(self, kb_format("(long)$%zu", term), false);
    kb_term real = {kb_format("$%zu", term), .ceiling = kb_format("$%zu", term), .is_real = true};
    return add_term(self, real, NULL);
}

static size_t trace_assignment(kb_tracer *self, kb_activation *frame, kb_slice target,
                               const kb_assignment *found, size_t axis)
{
    size_t value = kb_trace(self, frame, found->value, axis);
    if (found->sign && value) {
        kb_slice earlier = {found->target, found->target + (target.end - target.first)};
        size_t start = kb_trace(self, frame, earlier, 0);
        value = start ? add_defined(self, kb_format("$%zu %c $%zu", start, found->sign, value),
                                    self->terms.items[value].is_real)
                      : 0;
    }
    const kb_span *type =
        is_one_name(target) ? kb_declared_type(frame->function->body, *target.first) : NULL;
    bool is_real = false;
    if (type && !kb_span_is(*type, "auto"))
        is_number_type(&is_real, self, frame, (kb_slice){type, type + 1});
    return type && kb_span_is(*type, "auto") ? value : convert(self, value, is_real);
}

/* A parameter takes the caller's argument, and any other name is a constant of the file. */
static size_t trace_outer_name(kb_tracer *self, kb_activation *frame, kb_span name, size_t axis)
{
    kb_parameter parameter;
    int index = kb_parameter_index(&parameter, frame->function->parameters, name);
    bool is_template = index < 0;
    if (is_template)
        index = kb_parameter_index(&parameter, frame->function->template_parameters, name);
    if (index >= 0) {
        kb_slice argument = {0};
        if (kb_trace_caller(self, frame))
            argument = is_template ? kb_nth_item(frame->call.template_arguments, (size_t)index)
                                   : kb_site_argument(&frame->call, (size_t)index);
        return is_empty(argument) ? kb_trace(self, frame, parameter.default_value, axis)
                                  : kb_trace(self, frame->caller, argument, axis);
    }
    const kb_declaration *global = kb_outline_find(self->outline, name);
    if (!global || !kb_slice_find(global->tokens, "const constexpr enum"))
        return 0;
    return kb_trace(self, frame, kb_definition_of(self->outline, name), axis);
}

static kb_assignment find_axis_assignment(kb_slice code, kb_span name, size_t axis)
{
    const kb_span member[] = {name, kb_span_of("."), {&"xyz"[axis], 1}};
    return kb_assignment_find(code, (kb_slice){member, member + KB_COUNT(member)});
}

/* Gives the start itself unless a loop in the code rounds the variable up to a power of two. */
static size_t trace_power_loop(kb_tracer *self, kb_activation *frame, kb_slice code, kb_span name,
                               size_t start)
{
    const kb_span *keyword = start ? kb_slice_find(code, "while") : NULL;
    kb_power_loop loop = keyword ? kb_power_loop_read(code, keyword) : (kb_power_loop){0};
    size_t bound = kb_same_token(loop.variable, name) ? kb_trace(self, frame, loop.bound, 0) : 0;
    if (bound == 0)
        return start;
    const char *shift = loop.doubles ? "1 << " : "";
    return add_defined(
        self, kb_format("max($%zu, %s(long)log2(2 * $%zu - 1))", start, shift, bound), false);
}

static size_t trace_known_variable(kb_tracer *self, kb_activation *frame, kb_slice path,
                                   size_t axis)
{
    kb_slice code = code_before(frame, path.first);
    self->work_left -= code.end - code.first;
    bool is_axis = path.end - path.first == 3 && kb_word_is_among(path.first[2], "x y z");
    if (is_axis && axis > 0)
        return 0;
    kb_slice whole = is_axis ? (kb_slice){path.first, path.first + 1} : path;
    axis = is_axis ? (size_t)(path.first[2].data[0] - 'x') : axis;
    kb_assignment found = kb_assignment_find(code, whole);
    kb_parameter parameter;
    bool has_earlier_value =
        kb_slice_find(whole, "[") ||
        (is_one_name(whole) &&
         kb_parameter_index(&parameter, frame->function->parameters, *whole.first) >= 0);
    if (found.is_doubtful && has_earlier_value)
        found = (kb_assignment){0};
    if (!found.target && frame->exit) {
        /* An "if" or a "switch" around the launch may tell a value that was used before it. */
        found = kb_assignment_find(code_before(frame, frame->exit), whole);
        found.target =
            found.target && kb_word_is_among(found.target[-2], "if switch") ? found.target : NULL;
    }
    kb_assignment part =
        is_one_name(whole) ? find_axis_assignment(code, *whole.first, axis) : (kb_assignment){0};
    if (part.target && (!found.target || part.target > found.target))
        return trace_assignment(self, frame, (kb_slice){part.target, part.target + 3}, &part, 0);
    if (found.target)
        return trace_power_loop(self, frame, (kb_slice){found.target, code.end}, *whole.first,
                                trace_assignment(self, frame, whole, &found, axis));
    if (!is_one_name(whole))
        return 0;
    const kb_span *type = kb_declared_type(code, *whole.first);
    if (type && kb_span_is(*type, "dim3") && kb_word_is_among(type[2], "; ,"))
        return add_defined(self, kb_strdup("1"), false);
    return trace_outer_name(self, frame, *whole.first, axis);
}

/* The path is a name with any members and indices, such as "layer.w" or "src->ne[0]". */
static size_t trace_variable(kb_tracer *self, kb_activation *frame, kb_slice path, size_t axis)
{
    static const char *const limits[][2] = {
        {"UINT16_MAX", "65535"},     {"USHRT_MAX", "65535"},     {"INT_MAX", "2147483647"},
        {"INT32_MAX", "2147483647"}, {"UINT_MAX", "4294967295"}, {"UINT32_MAX", "4294967295"},
    };
    for (size_t i = 0; i < KB_COUNT(limits); i++) {
        if (kb_span_is(*path.first, limits[i][0]))
            return add_defined(self, kb_strdup(limits[i][1]), false);
    }
    size_t term = trace_known_variable(self, frame, path, axis);
    if (term == 0 && axis == 0 && !frame->is_helper)
        return add_term(self, (kb_term){.name = kb_slice_text(path)}, frame);
    bool is_named = term > 0 && is_one_name(path) && !frame->is_helper;
    if (is_named && (self->terms.items[term].definition || !self->terms.items[term].name)) {
        free(self->terms.items[term].name);
        self->terms.items[term].name = kb_span_dup(*path.first);
    }
    return term;
}

static bool has_other_loop(kb_slice body)
{
    const kb_span *loop = kb_slice_find(body, "for while");
    return loop && (!kb_power_loop_read(body, loop).bound.first ||
                    kb_slice_find((kb_slice){loop + 1, body.end}, "for while"));
}

/* Reads "return a;", which may follow any number of "if (c) return b;". */
static size_t trace_returns(kb_tracer *self, kb_activation *frame, kb_slice code, size_t axis)
{
    const kb_span *keyword = kb_slice_find(code, "return");
    const kb_span *end = keyword ? kb_slice_find((kb_slice){keyword, code.end}, ";") : NULL;
    if (!end || --self->work_left < 0 || has_other_loop(frame->function->body))
        return 0;
    size_t value = kb_trace(self, frame, (kb_slice){keyword + 1, end}, axis);
    kb_slice later = {end, code.end};
    if (!kb_slice_find(later, "return") || value == 0)
        return value;
    const kb_span *test = keyword;
    while (test > code.first && !kb_span_is(*test, "if"))
        test--;
    if (!kb_span_is(*test, "if") || self->depth >= DEEPEST_TRACE)
        return 0;
    size_t condition = kb_trace(self, frame, kb_slice_inside(code, test + 1), 0);
    self->depth++;
    size_t other = condition ? trace_returns(self, frame, later, axis) : 0;
    self->depth--;
    return other
               ? add_defined(self, kb_format("$%zu ? $%zu : $%zu", condition, value, other), false)
               : 0;
}

/* The result is NULL unless the text defines the function that is called. */
static kb_activation *enter_helper(kb_tracer *self, kb_activation *frame, const kb_site *call)
{
    const kb_declaration *helper = kb_outline_find(self->outline, *call->name);
    if (!helper || helper->kind != KB_DECLARES_FUNCTION || !kb_site_fits(call, helper->parameters))
        return NULL;
    return add_frame(
        self, (kb_activation){helper, frame, *call, .has_sought_caller = true, .is_helper = true});
}

static size_t trace_helper(kb_tracer *self, kb_activation *frame, const kb_site *call, size_t axis)
{
    kb_activation *inner = enter_helper(self, frame, call);
    return inner ? trace_returns(self, inner, inner->function->body, axis) : 0;
}

/* Reads "Type::name", for a constant in a struct. The struct gets a frame, as if it were called. */
static size_t trace_static_member(kb_tracer *self, kb_activation *frame, const kb_span *type)
{
    kb_slice meaning = kb_definition_of(self->outline, *type);
    meaning = meaning.first ? meaning : (kb_slice){type, type + 1};
    kb_struct_use use = kb_struct_use_of(self->outline, meaning);
    kb_assignment found = kb_assignment_find(use.members, (kb_slice){type + 3, type + 4});
    if (!found.target)
        return 0;
    kb_declaration *as_function = KB_NEW(kb_declaration);
    *as_function = (kb_declaration){.template_parameters = use.parameters, .body = use.members};
    KB_PUSH(self->structs, as_function);
    kb_activation inner = {as_function,
                           frame,
                           {.template_arguments = use.arguments},
                           .has_sought_caller = true,
                           .is_helper = true};
    return kb_trace(self, add_frame(self, inner), found.value, 0);
}

static size_t trace_call(kb_tracer *self, kb_activation *frame, const kb_site *call, size_t axis)
{
    kb_span name = *call->name;
    kb_slice type = kb_span_ends(name, "_cast") ? call->template_arguments
                                                : (kb_slice){call->name, call->name + 1};
    bool is_real;
    if (kb_span_is(name, "sizeof")) {
        char *text = number_type(self, frame, call->arguments);
        size_t size = text ? kb_c_type_size(kb_span_of(text)) : 0;
        free(text);
        return size > 0 ? add_defined(self, kb_format("%zu", size), false) : 0;
    }
    if (kb_word_is_among(name, "dim3 make_uint3"))
        return kb_trace(self, frame, (kb_slice){call->arguments.first - 1, call->arguments.end + 1},
                        axis);
    bool is_cast = is_number_type(&is_real, self, frame, type);
    if (!is_cast && !kb_word_is_among(name, "min max MIN MAX ceil ceilf floor floorf sqrt sqrtf"))
        return trace_helper(self, frame, call, axis);
    size_t first = axis == 0 ? kb_trace(self, frame, kb_nth_item(call->arguments, 0), 0) : 0;
    if (is_cast || first == 0)
        return convert(self, first, is_real);
    const kb_term inner = self->terms.items[first];
    if (kb_span_starts(name, "ceil") && inner.is_real)
        return inner.ceiling ? add_defined(self, kb_strdup(inner.ceiling), false) : 0;
    if (kb_span_starts(name, "sqrt"))
        return add_defined(self, kb_format("sqrt($%zu)", first), true);
    if (name.size > strlen("min"))
        return convert(self, first, false);
    size_t second = kb_trace(self, frame, kb_nth_item(call->arguments, 1), 0);
    const char *function = kb_span_is_nocase(name, "min") ? "min" : "max";
    return second ? add_defined(self, kb_format("%s($%zu, $%zu)", function, first, second),
                                inner.is_real)
                  : 0;
}

/* The scanner splits "1.5e-3f" at its point and at its sign. */
static size_t trace_number(kb_tracer *self, kb_slice *rest)
{
    const kb_span *first = rest->first++;
    for (; rest->first < rest->end && rest->first->data == kb_span_end(rest->first[-1]);
         rest->first++) {
        bool is_exponent = strchr("+-", rest->first->data[0]) &&
                           strchr("eE", rest->first->data[-1]) && !kb_span_starts(*first, "0x");
        if (!is_exponent && rest->first->data[0] != '.' && !kb_is_name_char(rest->first->data[0]))
            break;
    }
    kb_span text = kb_span_between(first->data, kb_span_end(rest->first[-1]));
    kb_value value;
    kb_error ignored;
    if (kb_expr_evaluate_text(&value, text, NULL, &ignored) != KB_OK)
        return 0;
    char *definition =
        value.is_real ? kb_format("%.9g", value.real) : kb_format("%lld", (long long)value.integer);
    kb_term term = {.definition = definition, .literal = first->data, .is_real = value.is_real};
    return add_term(self, term, first->data);
}

static size_t trace_name(kb_tracer *self, kb_activation *frame, kb_slice *rest, size_t axis)
{
    const kb_span *start = rest->first;
    while (rest->end - rest->first > 3 && kb_span_is(rest->first[1], ":") &&
           kb_span_is(rest->first[2], ":"))
        rest->first += 3;
    const kb_span *name = rest->first;
    size_t member = name > start && axis == 0 ? trace_static_member(self, frame, name - 3) : 0;
    if (member > 0) {
        rest->first++;
        return member;
    }
    kb_site call = {.name = name};
    if (kb_slice_is_at(*rest, name + 1, "{") && kb_c_type_size(*name) > 0 &&
        !kb_span_is(*name, "dim3")) {
        call.arguments = kb_slice_inside(*rest, name + 1);
        rest->first = KB_MIN(call.arguments.end + 1, rest->end);
        return trace_call(self, frame, &call, axis);
    }
    if (kb_site_read(&call, *rest, name)) {
        rest->first = call.arguments.end + 1;
        return trace_call(self, frame, &call, axis);
    }
    rest->first++;
    if (kb_word_is_among(*name, "true false"))
        return add_defined(self, kb_strdup(kb_span_is(*name, "true") ? "1" : "0"), false);
    if (kb_span_is(*name, "dim3")) {
        kb_slice list = *rest;
        rest->first = rest->end;
        return kb_trace(self, frame, list, axis);
    }
    while (rest->first + 1 < rest->end) {
        if (kb_span_is(*rest->first, "."))
            rest->first += 2;
        else if (kb_span_is(*rest->first, "-") && kb_span_is(rest->first[1], ">"))
            rest->first = KB_MIN(rest->first + 3, rest->end);
        else if (kb_word_is_among(*rest->first, "[ ("))
            rest->first = KB_MIN(kb_slice_inside(*rest, rest->first).end + 1, rest->end);
        else
            break;
    }
    return trace_variable(self, frame, (kb_slice){name, rest->first}, axis);
}

/* Reads one operand from the front of *rest, with its signs and its casts. */
static size_t trace_operand(kb_tracer *self, kb_activation *frame, kb_slice *rest, size_t axis)
{
    if (is_empty(*rest) || self->depth >= DEEPEST_TRACE)
        return 0;
    kb_span first = *rest->first;
    if (isdigit((unsigned char)first.data[0]) || kb_span_is(first, "."))
        return trace_number(self, rest);
    if (kb_is_name(first))
        return trace_name(self, frame, rest, axis);
    bool is_real = false;
    bool wraps = false; /* As "(unsigned)-1" does. */
    if (kb_span_is(first, "(")) {
        kb_slice inside = kb_slice_inside(*rest, rest->first);
        rest->first = KB_MIN(inside.end + 1, rest->end);
        if (!is_number_type(&is_real, self, frame, inside))
            return kb_trace(self, frame, inside, 0);
        wraps =
            kb_slice_find(inside, "unsigned uint32_t") && kb_slice_is_at(*rest, rest->first, "-");
    } else if (kb_word_is_among(first, "- ! ~")) {
        rest->first++;
    } else {
        return 0;
    }
    self->depth++;
    size_t term = trace_operand(self, frame, rest, 0);
    self->depth--;
    if (term > 0 && wraps)
        return add_defined(self, kb_format("$%zu + 4294967296", term), false);
    if (kb_span_is(first, "(") || term == 0)
        return convert(self, term, is_real);
    return add_defined(self, kb_format("%c$%zu", first.data[0], term),
                       self->terms.items[term].is_real);
}

/* A number that stands in an expression is no variable, so "n / 2" is one term wherever it is. */
static size_t trace_later_operand(kb_tracer *self, kb_activation *frame, kb_slice *rest)
{
    const kb_span *first = rest->first;
    size_t term = trace_operand(self, frame, rest, 0);
    const kb_term found = self->terms.items[term];
    if (term == 0 || found.literal != kb_outline_place(self->outline, first)->written.data)
        return term;
    return add_defined(self, kb_strdup(found.definition), found.is_real);
}

/* An operator of two characters is two tokens. */
static kb_span take_operator(kb_slice *rest)
{
    kb_span sign = *rest->first++;
    if (!is_empty(*rest) && rest->first->data == kb_span_end(sign) &&
        kb_word_is_among((kb_span){sign.data, 2}, "<< >> <= >= == != && ||")) {
        rest->first++;
        sign.size = 2;
    }
    return sign;
}

/* The operators stay as they are written, since tasks give them the same precedence as C. */
static size_t trace_operations(kb_tracer *self, kb_activation *frame, kb_slice rest, size_t first)
{
    kb_buffer text = {0};
    kb_buffer_printf(&text, "$%zu", first);
    kb_term whole = {.is_real = self->terms.items[first].is_real};
    bool is_product = true;
    while (!is_empty(rest)) {
        kb_span sign = take_operator(&rest);
        bool is_known = kb_word_is_among(sign, "+ - * / % << >> < > <= >= == != & | ^ && || ? :");
        size_t next = is_known ? trace_later_operand(self, frame, &rest) : 0;
        if (next == 0) {
            free(whole.ceiling);
            kb_buffer_free(&text);
            return 0;
        }
        whole.is_real |= self->terms.items[next].is_real;
        bool divides_reals = whole.is_real && kb_span_is(sign, "/");
        if (divides_reals && is_product && is_empty(rest))
            whole.ceiling = kb_format("cdiv(%s, $%zu)", text.data, next);
        is_product &= kb_span_is(sign, "*");
        kb_buffer_printf(&text, " %.*s %s$%zu", KB_SPAN_ARGS(sign), divides_reals ? "(double)" : "",
                         next);
    }
    whole.definition = kb_buffer_take(&text);
    return add_term(self, whole, NULL);
}

static size_t trace_expression(kb_tracer *self, kb_activation *frame, kb_slice expression,
                               size_t axis)
{
    if (expression.end - expression.first > 3 && kb_span_is(*expression.first, "(") &&
        kb_span_is(expression.first[1], "dim3") && kb_span_is(expression.first[2], ")"))
        expression.first += 3;
    if (kb_word_is_among(*expression.first, "( {")) {
        kb_slice list = kb_slice_inside(expression, expression.first);
        if (list.end + 1 == expression.end) {
            bool has_one = is_empty(kb_nth_item(list, 1));
            kb_slice item = kb_nth_item(list, has_one ? 0 : axis);
            if (is_empty(item))
                return add_defined(self, kb_strdup("1"), false);
            size_t term = kb_trace(self, frame, item, has_one ? axis : 0);
            bool is_lost = term == 0 && !has_one && !frame->is_helper;
            return is_lost ? add_term(self, (kb_term){.name = kb_strdup("blocks")}, item.first)
                           : term;
        }
    }
    kb_slice rest = expression;
    if (axis > 0) {
        size_t value = kb_is_name(*rest.first) ? trace_name(self, frame, &rest, axis) : 0;
        return is_empty(rest) ? value : 0;
    }
    size_t first = trace_operand(self, frame, &rest, 0);
    return first > 0 && !is_empty(rest) ? trace_operations(self, frame, rest, first) : first;
}

size_t kb_trace(kb_tracer *self, kb_activation *frame, kb_slice expression, size_t axis)
{
    self->work_left -= 1 + (expression.end - expression.first);
    if (is_empty(expression) || self->depth >= DEEPEST_TRACE || self->work_left < 0)
        return 0;
    self->depth++;
    size_t term = trace_expression(self, frame, expression, axis);
    self->depth--;
    return term;
}

static size_t trace_field_of_variable(kb_tracer *self, kb_activation *frame, kb_slice name,
                                      kb_span field, size_t place)
{
    kb_slice code = code_before(frame, name.first);
    self->work_left -= code.end - code.first;
    const kb_span path[] = {*name.first, kb_span_of("."), field};
    kb_assignment part = kb_assignment_find(code, (kb_slice){path, path + KB_COUNT(path)});
    kb_assignment whole = kb_assignment_find(code, name);
    kb_parameter parameter;
    int index = kb_parameter_index(&parameter, frame->function->parameters, *name.first);
    size_t term = 0;
    if (part.target && (!whole.target || part.target > whole.target))
        term = kb_trace(self, frame, part.value, 0);
    else if (whole.target)
        term = kb_trace_field(self, frame, whole.value, field, place);
    else if (index >= 0 && kb_trace_caller(self, frame))
        term = kb_trace_field(self, frame->caller, kb_site_argument(&frame->call, (size_t)index),
                              field, place);
    if (frame->is_helper)
        return term;
    /* From now on, the text "name.field" means this term in the frame. */
    char *text = kb_format("%.*s.%.*s", KB_SPAN_ARGS(*name.first), KB_SPAN_ARGS(field));
    if (term > 0)
        kb_map_set(&self->term_by_key, key_of(text, frame), (int64_t)term);
    return add_term(self, (kb_term){.name = text}, frame);
}

/* A constructor may take its arguments in any order, so only braces and make_uint3() are lists. */
static size_t trace_field_of(kb_tracer *self, kb_activation *frame, kb_slice whole, kb_span field,
                             size_t place)
{
    if (is_one_name(whole))
        return trace_field_of_variable(self, frame, whole, field, place);
    const kb_span *opener = kb_slice_find(whole, "( {");
    if (!opener)
        return 0;
    bool is_vector = kb_span_is(opener[-1], "dim3") || kb_span_starts(opener[-1], "make_");
    kb_site call;
    kb_activation *inner =
        kb_site_read(&call, whole, whole.first) ? enter_helper(self, frame, &call) : NULL;
    if (!inner && (is_vector || kb_span_is(*opener, "{")))
        return kb_trace(self, frame, kb_nth_item(kb_slice_inside(whole, opener), place), 0);
    if (!inner || has_other_loop(inner->function->body))
        return 0;
    kb_slice rest = inner->function->body;
    const kb_span *keyword = kb_slice_find(rest, "return");
    const kb_span *end = keyword ? kb_slice_find((kb_slice){keyword, rest.end}, ";") : NULL;
    return end ? kb_trace_field(self, inner, (kb_slice){keyword + 1, end}, field, place) : 0;
}

size_t kb_trace_field(kb_tracer *self, kb_activation *frame, kb_slice whole, kb_span field,
                      size_t place)
{
    if (is_empty(whole) || self->depth >= DEEPEST_TRACE || self->work_left < 0)
        return 0;
    self->depth++;
    size_t term = trace_field_of(self, frame, whole, field, place);
    self->depth--;
    return term;
}

size_t kb_trace_bytes(kb_tracer *self, kb_activation *frame, kb_slice pointer)
{
    for (int steps = 0; steps < 8 && is_one_name(pointer = kb_without_casts(pointer)); steps++) {
        kb_slice code = code_before(frame, pointer.first);
        for (const kb_span *place = code.first; place < code.end; place++) {
            kb_site call;
            if (!kb_span_find(*place, "Malloc") || kb_span_find(*place, "Pitch") ||
                !kb_site_read(&call, code, place))
                continue;
            kb_slice address = kb_without_casts(kb_nth_item(call.arguments, 0));
            if (address.end - address.first == 2 && kb_same_token(address.first[1], *pointer.first))
                return kb_trace(self, frame, kb_nth_item(call.arguments, 1), 0);
        }
        kb_parameter parameter;
        int index = kb_parameter_index(&parameter, frame->function->parameters, *pointer.first);
        if (index < 0 || !kb_trace_caller(self, frame))
            break;
        pointer = kb_site_argument(&frame->call, (size_t)index);
        frame = frame->caller;
    }
    return 0;
}
