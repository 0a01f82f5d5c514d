/* Follows a variable back to its value. Where it is set under a condition, the usual value is
 * taken, so the result is a draft that a run has to confirm. */
#include "project/init/definitions.h"
#include "project/init/trace/tracer.h"

static size_t trace_assignment(kb_tracer *self, kb_activation *frame, kb_slice target,
                               const kb_assignment *found, size_t axis)
{
    size_t value = kb_trace(self, frame, found->value, axis);
    if (found->sign && value) {
        kb_slice earlier = {found->target, found->target + (target.end - target.first)};
        size_t start = kb_trace(self, frame, earlier, 0);
        value = start ? kb_tracer_define(self, kb_format("$%zu %c $%zu", start, found->sign, value),
                                         self->terms.items[value].is_real)
                      : 0;
    }
    const kb_span *type =
        kb_slice_is_name(target) ? kb_declared_type(frame->function->body, *target.first) : NULL;
    bool is_real = false;
    if (type && !kb_span_is(*type, "auto"))
        kb_trace_is_number_type(&is_real, self, frame, (kb_slice){type, type + 1});
    return type && kb_span_is(*type, "auto") ? value : kb_tracer_convert(self, value, is_real);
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
        return kb_slice_is_empty(argument) ? kb_trace(self, frame, parameter.default_value, axis)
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
    return kb_tracer_define(
        self, kb_format("max($%zu, %s(long)log2(2 * $%zu - 1))", start, shift, bound), false);
}

static size_t trace_known_variable(kb_tracer *self, kb_activation *frame, kb_slice path,
                                   size_t axis)
{
    kb_slice code = kb_code_before(frame, path.first);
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
        (kb_slice_is_name(whole) &&
         kb_parameter_index(&parameter, frame->function->parameters, *whole.first) >= 0);
    if (found.is_doubtful && has_earlier_value)
        found = (kb_assignment){0};
    if (!found.target && frame->exit) {
        /* An "if" or a "switch" around the launch may tell a value that was used before it. */
        found = kb_assignment_find(kb_code_before(frame, frame->exit), whole);
        found.target =
            found.target && kb_word_is_among(found.target[-2], "if switch") ? found.target : NULL;
    }
    kb_assignment part = kb_slice_is_name(whole) ? find_axis_assignment(code, *whole.first, axis)
                                                 : (kb_assignment){0};
    if (part.target && (!found.target || part.target > found.target))
        return trace_assignment(self, frame, (kb_slice){part.target, part.target + 3}, &part, 0);
    if (found.target)
        return trace_power_loop(self, frame, (kb_slice){found.target, code.end}, *whole.first,
                                trace_assignment(self, frame, whole, &found, axis));
    if (!kb_slice_is_name(whole))
        return 0;
    const kb_span *type = kb_declared_type(code, *whole.first);
    if (type && kb_span_is(*type, "dim3") && kb_word_is_among(type[2], "; ,"))
        return kb_tracer_define(self, kb_strdup("1"), false);
    return trace_outer_name(self, frame, *whole.first, axis);
}

size_t kb_trace_variable(kb_tracer *self, kb_activation *frame, kb_slice path, size_t axis)
{
    static const char *const limits[][2] = {
        {"UINT16_MAX", "65535"},     {"USHRT_MAX", "65535"},     {"INT_MAX", "2147483647"},
        {"INT32_MAX", "2147483647"}, {"UINT_MAX", "4294967295"}, {"UINT32_MAX", "4294967295"},
    };
    for (size_t i = 0; i < KB_COUNT(limits); i++) {
        if (kb_span_is(*path.first, limits[i][0]))
            return kb_tracer_define(self, kb_strdup(limits[i][1]), false);
    }
    size_t term = trace_known_variable(self, frame, path, axis);
    if (term == 0 && axis == 0 && !frame->is_helper)
        return kb_tracer_add(self, (kb_term){.name = kb_slice_text(path)}, frame);
    bool is_named = term > 0 && kb_slice_is_name(path) && !frame->is_helper;
    if (is_named && (self->terms.items[term].definition || !self->terms.items[term].name)) {
        free(self->terms.items[term].name);
        self->terms.items[term].name = kb_span_dup(*path.first);
    }
    return term;
}

size_t kb_trace_bytes(kb_tracer *self, kb_activation *frame, kb_slice pointer)
{
    for (int steps = 0; steps < 8 && kb_slice_is_name(pointer = kb_without_casts(pointer));
         steps++) {
        kb_slice code = kb_code_before(frame, pointer.first);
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
