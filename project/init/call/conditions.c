/* Reads the equalities that the host code asserts before a launch, or tests around it. Runs alone
 * seldom find a relation such as C == 64 * H. */
#include "project/init/call/reader.h"

enum {
    MOST_CALLERS = 4,
    MOST_EQUALITIES = 32,
};

/* The first of two equal signs in a row that no bracket surrounds, or NULL. */
static const kb_span *find_operator(kb_slice code, const char *sign)
{
    for (const kb_span *place = code.first; place + 1 < code.end; place++) {
        if (kb_span_is(*place, sign) && kb_span_is(place[1], sign))
            return place;
        if (kb_nesting_change(*place) > 0)
            place = kb_slice_inside(code, place).end;
    }
    return NULL;
}

/* Of several alternatives, nothing is sure. */
static void read_condition(kb_call_reader *self, kb_activation *frame, kb_slice condition)
{
    if (find_operator(condition, "|"))
        return;
    while (condition.first < condition.end && self->equal.count < 2 * (size_t)MOST_EQUALITIES) {
        const kb_span *both = find_operator(condition, "&");
        kb_slice part = kb_without_casts((kb_slice){condition.first, both ? both : condition.end});
        const kb_span *sign = find_operator(part, "=");
        if (sign && !find_operator(part, "|") && !find_operator(part, "&")) {
            size_t left = kb_trace(&self->tracer, frame, (kb_slice){part.first, sign}, 0);
            size_t right = kb_trace(&self->tracer, frame, (kb_slice){sign + 2, part.end}, 0);
            KB_PUSH(self->equal, left);
            KB_PUSH(self->equal, right);
        }
        condition.first = both ? both + 2 : condition.end;
    }
}

/* A project's own macro for assertions has become "if (!(condition))" by now. */
static void read_frame(kb_call_reader *self, kb_activation *frame, const kb_span *exit)
{
    kb_slice code = {frame->function->body.first, exit};
    for (const kb_span *place = code.first; place < code.end; place++) {
        bool is_assertion = kb_name_mentions(*place, "assert");
        if ((is_assertion || kb_span_is(*place, "if")) && kb_slice_is_at(code, place + 1, "(")) {
            kb_slice test = kb_slice_inside(code, place + 1);
            bool is_negated =
                !is_assertion && kb_span_is(*test.first, "!") &&
                kb_name_mentions(kb_outline_place(self->tracer.outline, place)->written, "assert");
            bool holds_exit = kb_slice_is_at(code, test.end + 1, "{") &&
                              kb_slice_inside(code, test.end + 1).end == code.end;
            if (is_negated)
                read_condition(self, frame, kb_without_casts((kb_slice){test.first + 1, test.end}));
            else if (is_assertion || holds_exit)
                read_condition(self, frame, test);
        } else if (kb_span_is(*place, "{") && !kb_span_is(place[-1], "do") &&
                   kb_slice_inside(code, place).end < code.end) {
            place = kb_slice_inside(code, place).end;
        }
    }
}

void kb_call_trace_conditions(kb_call_reader *self)
{
    kb_activation *frame = self->frame;
    for (int i = 0; i < MOST_CALLERS && frame->caller; i++, frame = frame->caller)
        read_frame(self, frame->caller, frame->call.name);
}

static bool mentions(const char *text, const char *name)
{
    return text && kb_source_mentions(text, name);
}

static kb_dimension *dimension_at(const kb_call_reader *self, size_t term)
{
    const char *name = kb_term_dimension(self, term);
    KB_EACH (dimension, self->call->dimensions) {
        if (name && strcmp(dimension->name, name) == 0)
            return dimension;
    }
    return NULL;
}

/* A rule may name only dimensions that have none. */
static bool tie(const kb_call_reader *self, kb_dimension *follower, const char *rule)
{
    if (!follower || follower->rule || mentions(rule, follower->name))
        return false;
    KB_EACH (other, self->call->dimensions) {
        if (other->rule && (mentions(rule, other->name) || mentions(other->rule, follower->name)))
            return false;
    }
    follower->rule = kb_strdup(rule);
    return true;
}

/* Whether the term is "$a SIGN $b". */
static bool split(size_t out[2], const kb_call_reader *self, size_t term, char sign)
{
    const char *text = kb_term_at(self, term)->definition;
    char *rest = NULL;
    if (!text || *text != '$' || kb_term_dimension(self, term))
        return false;
    out[0] = strtoul(text + 1, &rest, 10);
    if (!kb_span_starts(kb_span_of(rest), kb_label_format(" %c $", sign).text))
        return false;
    out[1] = strtoul(rest + strlen(" / $"), &rest, 10);
    return *rest == '\0';
}

static bool solve(kb_call_reader *self, size_t term, const char *value, const kb_words *texts)
{
    size_t parts[2];
    int64_t step;
    if (!value)
        return false;
    if (split(parts, self, term, '/') && texts->items[parts[1]]) {
        char *rule = kb_format("(%s)*(%s)", value, texts->items[parts[1]]);
        bool is_tied = tie(self, dimension_at(self, parts[0]), rule);
        free(rule);
        return is_tied;
    }
    if (split(parts, self, term, '%') && strcmp(value, "0") == 0 && dimension_at(self, parts[0]) &&
        kb_evaluate_whole(&step, texts->items[parts[1]], NULL) && step > 0 && step <= 1 << 16) {
        dimension_at(self, parts[0])->step = step;
        return true;
    }
    return tie(self, dimension_at(self, term), value);
}

void kb_call_write_conditions(kb_call_reader *self, const kb_words *texts)
{
    for (size_t i = 0; i < self->equal.count; i += 2) {
        size_t left = self->equal.items[i];
        size_t right = self->equal.items[i + 1];
        if (!solve(self, left, texts->items[right], texts))
            solve(self, right, texts->items[left], texts);
    }
}
