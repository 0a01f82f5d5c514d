#include "project/init/assignments.h"

#include "project/init/sites.h"

static bool starts_with(kb_slice code, kb_slice start)
{
    for (; start.first < start.end; start.first++, code.first++) {
        if (code.first >= code.end || !kb_same_token(*code.first, *start.first))
            return false;
    }
    return true;
}

/* Reads what follows the target. The result has no target if this is no assignment. */
static kb_assignment read_assignment(kb_slice code, const kb_span *target, const kb_span *after)
{
    kb_assignment found = {.target = target};
    bool is_declared = kb_is_name(target[-1]) && !kb_word_is_among(target[-1], "return else");
    if (kb_word_is_among(*after, "( {") && (is_declared || kb_span_is(target[-1], ","))) {
        found.value = (kb_slice){after, kb_slice_inside(code, after).end + 1};
        return found.value.end < code.end ? found : (kb_assignment){0};
    }
    /* A call that is given the variable's address may store anything in it. */
    if (kb_span_is(target[-1], "&") && kb_word_is_among(target[-2], "( , )") &&
        kb_word_is_among(*after, ", )"))
        return found;
    if (kb_span_is(*after, "[") && kb_slice_is_at(code, kb_slice_inside(code, after).end + 2, "{"))
        after = kb_slice_inside(code, after).end + 1;
    if (kb_word_is_among(*after, "+ - * /") && kb_span_is(after[1], "="))
        found.sign = (after++)->data[0];
    if (!kb_span_is(*after, "=") || kb_span_is(after[1], "="))
        return (kb_assignment){0};
    found.value = (kb_slice){after + 1, after + 1};
    for (int depth = 0; found.value.end < code.end; found.value.end++) {
        depth += kb_nesting_change(*found.value.end);
        if (depth < 0 || (depth == 0 && kb_span_is(*found.value.end, ";")))
            break;
    }
    bool is_finished = found.value.end < code.end;
    found.value = kb_nth_item(found.value, 0);
    return is_finished || found.value.end < code.end ? found : (kb_assignment){0};
}

/* Within "if (target == 4) {" or "switch (target) { case 4:", the target has that value. */
static kb_assignment read_test(kb_slice code, const kb_span *target, const kb_span *after)
{
    kb_slice test = kb_slice_inside(code, target - 1);
    if (!kb_slice_is_at(code, test.end + 1, "{") ||
        kb_slice_inside(code, test.end + 1).end < code.end)
        return (kb_assignment){0};
    if (kb_span_is(target[-2], "if") && kb_span_is(*after, "=") && test.end == after + 3)
        return (kb_assignment){.target = target, .value = {after + 2, test.end}};
    const kb_span *label = code.end - 1;
    while (label > test.end && !kb_word_is_among(*label, "case default"))
        label--;
    if (kb_span_is(target[-2], "switch") && after == test.end && kb_span_is(*label, "case"))
        return (kb_assignment){.target = target, .value = {label + 1, label + 2}};
    return (kb_assignment){0};
}

/* Whether the variable starts a loop such as "for (int t = 0; t < n; t++)". */
static bool is_counter(kb_slice code, const kb_span *target)
{
    const kb_span *opener = target;
    while (opener > code.first && kb_is_name(*opener))
        opener--;
    if (!kb_span_is(*opener, "(") || !kb_span_is(opener[-1], "for"))
        return false;
    kb_slice head = kb_slice_inside(code, opener);
    return head.end < code.end && kb_word_is_among(head.end[-2], "+ -") &&
           kb_slice_has((kb_slice){head.end - 3, head.end}, *target) &&
           (kb_same_token(head.end[-2], head.end[-1]) || kb_same_token(head.end[-2], head.end[-3]));
}

static bool is_placeholder(const kb_assignment *found)
{
    return found->value.end - found->value.first == 1 && kb_span_is(*found->value.first, "0");
}

kb_assignment kb_assignment_find(kb_slice code, kb_slice target)
{
    kb_assignment sure = {0};
    kb_assignment possible = {0};
    const kb_span *block_end = code.first; /* Of the latest block that closes within the code. */
    for (const kb_span *place = code.first; place < code.end; place++) {
        if (place >= block_end && kb_span_is(*place, "{")) {
            const kb_span *closer = kb_slice_inside(code, place).end;
            block_end = closer < code.end ? closer : block_end;
        }
        if (!starts_with((kb_slice){place, code.end}, target) || kb_is_member(place))
            continue;
        const kb_span *after = place + (target.end - target.first);
        bool is_tested = kb_span_is(place[-1], "(") && kb_word_is_among(place[-2], "if switch");
        kb_assignment found =
            is_tested ? read_test(code, place, after) : read_assignment(code, place, after);
        if (found.target && is_counter(code, place))
            found.value = (kb_slice){0};
        bool is_sure = place >= block_end && !kb_word_is_among(place[-1], ") else");
        if (found.target && is_sure) {
            sure = found;
            possible = (kb_assignment){0};
        } else if (found.target && !possible.target && !found.sign) {
            possible = found;
        }
    }
    possible.is_doubtful = !sure.target;
    return possible.target && (!sure.target || is_placeholder(&sure)) ? possible : sure;
}

const kb_span *kb_declared_type(kb_slice code, kb_span name)
{
    const kb_span *place = code.first;
    while (place < code.end && !kb_same_token(*place, name))
        place++;
    if (place == code.end)
        return NULL;
    while (place > code.first && !kb_word_is_among(place[-1], "; { } ("))
        place--;
    while (kb_word_is_among(*place, "const static constexpr volatile"))
        place++;
    return kb_is_name(*place) && !kb_same_token(*place, name) ? place : NULL;
}

/* The comparison may be one of several, as in "L < 32 && (1 << L) < d". */
static kb_power_loop read_power_test(kb_slice test, kb_span variable, bool doubles)
{
    kb_power_loop loop = {.doubles = doubles, .variable = variable};
    for (const kb_span *place = test.first; place + 2 < test.end; place++) {
        bool is_exponent = kb_span_is(place[-1], "<") && kb_span_is(place[1], ")");
        const kb_span *sign = place + 1 + is_exponent;
        if (!kb_same_token(*place, variable) || is_exponent == doubles || !kb_span_is(*sign, "<") ||
            kb_word_is_among(sign[1], "< =") || loop.bound.first)
            continue;
        const kb_span *end = kb_slice_find((kb_slice){sign, test.end}, "&");
        loop.bound = (kb_slice){sign + 1, end ? end : test.end};
    }
    return loop;
}

kb_power_loop kb_power_loop_read(kb_slice code, const kb_span *keyword)
{
    if (!kb_slice_is_at(code, keyword + 1, "("))
        return (kb_power_loop){0};
    kb_slice test = kb_slice_inside(code, keyword + 1);
    kb_slice body = {test.end + 1, code.end};
    body.first += kb_slice_is_at(body, body.first, "{");
    body.end = body.first < body.end ? kb_slice_find(body, ";") : NULL;
    if (!body.end || body.end - body.first < 3)
        return (kb_power_loop){0};
    kb_span variable = kb_is_name(*body.first) ? *body.first : body.end[-1];
    bool counts = body.end - body.first == 3 && kb_span_is(body.first[1], "+");
    bool doubles = kb_span_is(body.end[-2], "=") &&
                   kb_span_is(body.end[-1], kb_span_is(body.first[1], "*") ? "2" : "1") &&
                   kb_word_is_among(body.first[1], "* <");
    return counts || doubles ? read_power_test(test, variable, doubles) : (kb_power_loop){0};
}
