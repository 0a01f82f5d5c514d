/* Reads calls from the tokens of function bodies. It goes by their shape alone. */
#include "project/init/sites.h"

#include "project/init/assignments.h"
#include "project/init/guess.h"

enum {
    LONGEST_TEMPLATE_ARGUMENTS = 200, /* In tokens. */
    MOST_ITEMS = 256,
};

/* The ">" that closes template arguments, or NULL if the "<" is a comparison or a shift. */
static const kb_span *closer_of_angle(kb_slice code, const kb_span *opener)
{
    if (!kb_slice_is_at(code, opener, "<") || kb_word_is_among(opener[1], "< ="))
        return NULL;
    int depth = 0;
    for (const kb_span *place = opener; place < code.end; place++) {
        if (kb_word_is_among(*place, "; ) { ?") || place - opener > LONGEST_TEMPLATE_ARGUMENTS)
            return NULL;
        depth += kb_span_is(*place, "<") - (kb_span_is(*place, ">") && !kb_span_is(place[-1], "-"));
        if (depth == 0)
            return place;
        if (kb_span_is(*place, "("))
            place = kb_slice_inside(code, place).end;
    }
    return NULL;
}

kb_slice kb_template_arguments_at(kb_slice code, const kb_span *opener)
{
    const kb_span *closer = closer_of_angle(code, opener);
    return closer ? (kb_slice){opener + 1, closer} : (kb_slice){0};
}

bool kb_site_read(kb_site *out, kb_slice code, const kb_span *name)
{
    *out = (kb_site){.name = name};
    out->template_arguments = kb_template_arguments_at(code, name + 1);
    const kb_span *place = 1 + (out->template_arguments.end ? out->template_arguments.end : name);
    if (kb_launch_opens_at(code, place)) {
        out->geometry = (kb_slice){place + 3, kb_launch_closer(code, place)};
        if (!out->geometry.end)
            return false;
        out->shared = kb_nth_item(out->geometry, 2);
        place = out->geometry.end + 3;
    }
    if (!kb_slice_is_at(code, place, "("))
        return false;
    out->arguments = kb_slice_inside(code, place);
    out->whole = (kb_slice){name, out->arguments.end};
    return out->arguments.end < code.end;
}

kb_slice kb_nth_item(kb_slice list, size_t index)
{
    const kb_span *start = list.first;
    const kb_span *place = list.first;
    for (; place < list.end; place++) {
        const kb_span *closer = kb_is_name(*place) ? closer_of_angle(list, place + 1) : NULL;
        if (closer) {
            place = closer;
        } else if (kb_nesting_change(*place) > 0) {
            place = KB_MIN(kb_slice_inside(list, place).end, list.end - 1);
        } else if (kb_span_is(*place, ",")) {
            if (index-- == 0)
                return (kb_slice){start, place};
            start = place + 1;
        }
    }
    return index == 0 ? (kb_slice){start, list.end} : (kb_slice){list.end, list.end};
}

static size_t count_items(kb_slice list)
{
    size_t count = 0;
    while (count <= MOST_ITEMS && kb_nth_item(list, count).first < list.end)
        count++;
    return count;
}

bool kb_site_fits(const kb_site *site, kb_slice parameters)
{
    size_t given = count_items(site->arguments);
    size_t count = 0;
    for (kb_parameter parameter; kb_parameter_next(&parameter, &parameters); count++) {
        if (parameter.is_pack)
            return true;
        if (count >= given && !parameter.default_value.first)
            return false;
    }
    return given <= count;
}

kb_slice kb_site_argument(const kb_site *site, size_t index)
{
    kb_slice argument = kb_nth_item(site->arguments, index);
    if (argument.first < argument.end) {
        argument = site->takes_addresses ? kb_without_casts(argument) : argument;
        argument.first += site->takes_addresses && kb_span_is(*argument.first, "&");
        return argument;
    }
    kb_slice rest = site->parameters;
    kb_parameter parameter;
    for (size_t i = 0; kb_parameter_next(&parameter, &rest); i++) {
        if (i == index)
            return parameter.default_value;
    }
    return argument;
}

bool kb_is_member(const kb_span *name)
{
    return kb_span_is(name[-1], ".") || (kb_span_is(name[-1], ">") && kb_span_is(name[-2], "-"));
}

/* The "(" of a call such as "hipLaunchKernelGGL((name<…>), …", which launches its first argument.
 */
static const kb_span *find_launcher(kb_slice code, const kb_span *name)
{
    for (const kb_span *place = name - 1; place > code.first && name - place < 20; place--) {
        if (kb_word_is_among(*place, "; , { } ="))
            return NULL;
        if (kb_span_is(*place, "(") && kb_name_mentions(place[-1], "launch"))
            return kb_slice_inside(code, place).end > name ? place : NULL;
    }
    return NULL;
}

/* The items with which a variable or a temporary is made, as in "Config(grid, block)". */
static kb_slice items_of_object(kb_slice before, kb_slice object)
{
    object = kb_without_casts(object);
    if (object.end - object.first == 1)
        object = kb_assignment_find(before, object).value;
    const kb_span *opener = kb_slice_find(object, "( {");
    return opener ? kb_slice_inside(object, opener) : (kb_slice){0};
}

/* Reads "cudaLaunchKernel(name, grid, block, addresses, shared, stream)". */
static void read_runtime_launch(kb_site *out, kb_slice before, kb_slice all)
{
    out->geometry = (kb_slice){kb_nth_item(all, 1).first, kb_nth_item(all, 2).end};
    out->shared = kb_nth_item(all, 4);
    out->arguments = items_of_object(before, kb_nth_item(all, 3));
    out->takes_addresses = true;
}

/* Reads "launch(name, grid, block, …, arguments…)", or "launch(name, geometry, arguments…)". */
static void read_wrapped_launch(kb_site *out, kb_slice before, kb_slice all, kb_slice parameters)
{
    size_t needed = 0;
    for (kb_parameter parameter; kb_parameter_next(&parameter, &parameters) && !parameter.is_pack;)
        needed++;
    kb_slice packed = items_of_object(before, kb_nth_item(all, 1));
    size_t count = count_items(all);
    size_t first = count > needed + 2 ? KB_MIN(count - needed, 5) : 2;
    first = count_items(packed) == 4 ? 2 : first;
    out->geometry = first == 2
                        ? packed
                        : (kb_slice){kb_nth_item(all, 1).first, kb_nth_item(all, first - 1).end};
    out->shared = kb_nth_item(out->geometry, 2);
    out->arguments = (kb_slice){kb_nth_item(all, first).first, all.end};
}

/* Reads "auto variable = name<…>;", if a launch of that variable follows. */
static bool read_launch_of_variable(kb_site *out, kb_slice code, const kb_span *name)
{
    kb_slice template_arguments = kb_template_arguments_at(code, name + 1);
    const kb_span *after = 1 + (template_arguments.end ? template_arguments.end : name);
    const kb_span *sign = name - 1 - kb_span_is(name[-1], "&");
    if (!kb_span_is(*sign, "=") || !kb_slice_is_at(code, after, ";"))
        return false;
    for (const kb_span *place = after; place < code.end; place++) {
        kb_site launch;
        if (!kb_same_token(*place, sign[-1]) || !kb_site_read(&launch, code, place) ||
            !launch.geometry.first)
            continue;
        launch.name = name;
        launch.template_arguments = template_arguments;
        *out = launch;
        return true;
    }
    return false;
}

static bool read_launch(kb_site *out, kb_slice code, const kb_span *name, kb_slice parameters)
{
    if (kb_site_read(out, code, name))
        return out->geometry.first;
    const kb_span *opener = find_launcher(code, name);
    if (!opener)
        return read_launch_of_variable(out, code, name);
    kb_slice all = kb_slice_inside(code, opener);
    kb_slice before = {code.first, opener};
    if (kb_word_is_among(opener[-1],
                         "cudaLaunchKernel cudaLaunchCooperativeKernel hipLaunchKernel"))
        read_runtime_launch(out, before, all);
    else
        read_wrapped_launch(out, before, all, parameters);
    out->whole = (kb_slice){name, all.end};
    return all.end < code.end && count_items(out->geometry) >= 2;
}

/* Only a prototype may have the default arguments. */
static bool fits_a_declaration(kb_site *site, const kb_outline *outline,
                               const kb_declaration *function)
{
    site->parameters = function->parameters;
    if (kb_site_fits(site, site->parameters))
        return true;
    KB_EACH (other, outline->declarations) {
        if (other->kind != KB_DECLARES_PROTOTYPE || !kb_same_token(*other->name, *function->name) ||
            kb_function_count_parameters(other) != kb_function_count_parameters(function))
            continue;
        site->parameters = other->parameters;
        if (kb_site_fits(site, site->parameters))
            return true;
    }
    return false;
}

static bool read_call(kb_site *out, kb_slice code, const kb_span *name,
                      const kb_declaration *function)
{
    if (!kb_same_token(*name, *function->name) || kb_is_member(name) ||
        kb_span_is(*name, "operator"))
        return false;
    return function->is_kernel ? read_launch(out, code, name, function->parameters)
                               : kb_site_read(out, code, name) && !out->geometry.first;
}

bool kb_site_next(kb_site *site, const kb_outline *outline, const kb_declaration *function)
{
    const kb_declaration *caller = site->caller ? site->caller : outline->declarations.items;
    const kb_span *after = site->name;
    for (; caller < outline->declarations.items + outline->declarations.count; caller++) {
        if (caller->kind != KB_DECLARES_FUNCTION || caller == function)
            continue;
        const kb_span *place = after ? after + 1 : caller->body.first;
        for (after = NULL; place < caller->body.end; place++) {
            if (read_call(site, caller->body, place, function) &&
                fits_a_declaration(site, outline, function)) {
                site->caller = caller;
                return true;
            }
        }
    }
    return false;
}

int kb_parameter_index(kb_parameter *out, kb_slice parameters, kb_span name)
{
    for (int index = 0; kb_parameter_next(out, &parameters); index++) {
        if (kb_same_token(out->name, name))
            return index;
    }
    return -1;
}

kb_slice kb_without_casts(kb_slice expression)
{
    while (expression.end - expression.first > 2) {
        kb_site cast;
        if (kb_span_ends(*expression.first, "_cast") &&
            kb_site_read(&cast, expression, expression.first)) {
            expression = cast.arguments;
            continue;
        }
        if (!kb_span_is(*expression.first, "("))
            break;
        kb_slice inside = kb_slice_inside(expression, expression.first);
        if (inside.end + 1 >= expression.end)
            expression = inside;
        else if (kb_span_is(inside.end[-1], "*"))
            expression.first = inside.end + 1;
        else
            break;
    }
    return expression;
}
