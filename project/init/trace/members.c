/* Follows small helper functions, the fields of structs, and the constants in structs. */
#include "project/init/definitions.h"
#include "project/init/trace/tracer.h"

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
    if (!kb_span_is(*test, "if") || self->depth >= KB_DEEPEST_TRACE)
        return 0;
    size_t condition = kb_trace(self, frame, kb_slice_inside(code, test + 1), 0);
    self->depth++;
    size_t other = condition ? trace_returns(self, frame, later, axis) : 0;
    self->depth--;
    return other ? kb_tracer_define(self, kb_format("$%zu ? $%zu : $%zu", condition, value, other),
                                    false)
                 : 0;
}

/* The result is NULL unless the text defines the function that is called. */
static kb_activation *enter_helper(kb_tracer *self, kb_activation *frame, const kb_site *call)
{
    const kb_declaration *helper = kb_outline_find(self->outline, *call->name);
    if (!helper || helper->kind != KB_DECLARES_FUNCTION || !kb_site_fits(call, helper->parameters))
        return NULL;
    return kb_tracer_add_frame(
        self, (kb_activation){helper, frame, *call, .has_sought_caller = true, .is_helper = true});
}

size_t kb_trace_helper(kb_tracer *self, kb_activation *frame, const kb_site *call, size_t axis)
{
    kb_activation *inner = enter_helper(self, frame, call);
    return inner ? trace_returns(self, inner, inner->function->body, axis) : 0;
}

/* Reads "Type::name", for a constant in a struct. The struct gets a frame, as if it were called. */
size_t kb_trace_static_member(kb_tracer *self, kb_activation *frame, const kb_span *type)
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
    return kb_trace(self, kb_tracer_add_frame(self, inner), found.value, 0);
}

static size_t trace_field_of_variable(kb_tracer *self, kb_activation *frame, kb_slice name,
                                      kb_span field, size_t place)
{
    kb_slice code = kb_code_before(frame, name.first);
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
        kb_map_set(&self->term_by_key, kb_tracer_key(text, frame), (int64_t)term);
    return kb_tracer_add(self, (kb_term){.name = text}, frame);
}

/* A constructor may take its arguments in any order, so only braces and make_uint3() are lists. */
static size_t trace_field_of(kb_tracer *self, kb_activation *frame, kb_slice whole, kb_span field,
                             size_t place)
{
    if (kb_slice_is_name(whole))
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
    if (kb_slice_is_empty(whole) || self->depth >= KB_DEEPEST_TRACE || self->work_left < 0)
        return 0;
    self->depth++;
    size_t term = trace_field_of(self, frame, whole, field, place);
    self->depth--;
    return term;
}
