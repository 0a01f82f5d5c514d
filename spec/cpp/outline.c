/* The scanner's second half, which cuts preprocessed tokens into declarations. */
#include "spec/cpp/outline.h"

enum {
    DEEPEST_SCOPE = 32
};

/* Brackets follow each of these words, which yet name no function. */
#define ATTRIBUTES                                                                                 \
    "alignas __align__ __attribute__ __cluster_dims__ __declspec __launch_bounds__ __maxnreg__ "   \
    "_Pragma asm __asm__ decltype explicit noexcept requires static_assert throw"

typedef struct {
    kb_outline *outline;
    kb_map c_functions; /* A function is extern "C" if an earlier prototype of it was. */
    int nesting;
} scanner;

/* A declaration as far as it has been read. */
typedef struct {
    kb_declaration found;
    const kb_span *last_name; /* The last one outside angle brackets. */
    int angle_brackets;
    bool has_value;    /* An initializer has begun, whose names are only used. */
    bool is_past_name; /* A function's return type or its initializers of members have begun. */
    bool has_initializers;
    bool is_namespace;
    bool is_class;
    bool is_enum;
} progress;

const kb_token_place *kb_outline_place(const kb_outline *outline, const kb_span *token)
{
    return &outline->code.places.items[token - outline->code.tokens.items];
}

bool kb_outline_can_insert_at(const kb_outline *outline, const kb_span *token)
{
    const kb_token_place *place = kb_outline_place(outline, token);
    return !place->written.data || place->written.data != place[-1].written.data;
}

int kb_function_check_editable(const kb_outline *outline, const kb_declaration *function,
                               kb_error *err)
{
    if (kb_outline_can_insert_at(outline, function->body.first))
        return KB_OK;
    kb_span use = kb_outline_place(outline, function->body.first)->written;
    kb_span macro = kb_span_take_name(&use);
    return kb_fail(err, KB_EINPUT,
                   "the macro %.*s writes the body of %.*s, to which an export has to add checks; "
                   "write that function out",
                   KB_SPAN_ARGS(macro), KB_SPAN_ARGS(*function->name));
}

/* Where "a::b::name" starts. */
static const kb_span *start_of_name(const kb_declaration *function)
{
    const kb_span *start = function->name;
    while (start - function->head.first >= 3 && kb_span_is(start[-1], ":") &&
           kb_span_is(start[-2], ":") && kb_is_name(start[-3]))
        start -= 3;
    return start;
}

char *kb_function_full_name(const kb_declaration *function)
{
    char *name = kb_slice_text((kb_slice){start_of_name(function), function->name + 1});
    char *full_name = kb_format("%s%s", function->scope, name);
    free(name);
    return full_name;
}

bool kb_function_returns_nothing(const kb_declaration *function)
{
    bool is_trailing = kb_slice_find(function->head, "auto");
    kb_slice type = function->head;
    if (is_trailing && function->kind == KB_DECLARES_FUNCTION)
        type = (kb_slice){function->parameters.end, function->body.first};
    return kb_slice_find(type, "void") && !kb_slice_find(type, "*");
}

/* The first word of a parameter is its type, and a later word is its name unless it continues the
 * type, as in "unsigned int" or "std::size_t". */
static void find_parameter_name(kb_parameter *out)
{
    static const char qualifiers[] =
        "const volatile struct enum restrict __restrict __restrict__ __grid_constant__";
    const kb_span *name = NULL;
    bool has_type = false;
    for (const kb_span *place = out->type.first; place < out->type.end; place++) {
        out->is_const |= out->indirections == 0 && kb_span_is(*place, "const");
        out->indirections += kb_span_is(*place, "*");
        if (kb_word_is_among(*place, "> :") || kb_span_is(place[-1], ":") ||
            kb_word_is_among(*place, "char short int long signed unsigned double")) {
            name = NULL;
            has_type = true;
        } else if (kb_is_name(*place) && !kb_word_is_among(*place, qualifiers)) {
            name = has_type ? place : NULL;
            has_type = true;
        }
    }
    if (name) {
        out->name = *name;
        out->type.end = name;
    }
}

/* The commas in a type's template arguments separate no parameters. */
static bool take_parameter(kb_slice *out, kb_slice *rest)
{
    int depth = 0;
    *out = (kb_slice){rest->first, rest->first};
    for (kb_slice item; kb_slice_next_item(&item, rest);) {
        for (const kb_span *word = item.first; word < item.end && !kb_span_is(*word, "="); word++)
            depth += kb_span_is(*word, "<") - kb_span_is(*word, ">");
        out->end = item.end;
        if (depth <= 0 || rest->first == rest->end)
            return true;
    }
    return false;
}

/* In "float (*op)(float)", the name stands in the first brackets. */
static void find_function_name(kb_parameter *out)
{
    const kb_span *opener = kb_slice_find(out->declarator, "(");
    if (opener && kb_slice_is_at(out->declarator, opener + 1, "*") &&
        kb_slice_is_at(out->declarator, opener + 3, ")") &&
        kb_slice_is_at(out->declarator, opener + 4, "(")) {
        out->name = opener[2];
        out->type = out->declarator;
    }
}

bool kb_parameter_next(kb_parameter *out, kb_slice *rest)
{
    kb_slice item;
    if (!take_parameter(&item, rest) ||
        (item.end - item.first == 1 && kb_span_is(*item.first, "void")))
        return false;
    *out = (kb_parameter){.declarator = item, .name = kb_span_of("")};
    const kb_span *sign = kb_slice_find(item, "=");
    if (sign) {
        out->declarator.end = sign;
        out->default_value = (kb_slice){sign + 1, item.end};
    }
    const kb_span *extent = kb_slice_find(out->declarator, "[");
    out->type = (kb_slice){item.first, extent ? extent : out->declarator.end};
    out->is_stream = kb_slice_find(out->type, "cudaStream_t hipStream_t");
    const kb_span *dot = kb_slice_find(out->type, ".");
    out->is_pack = dot && kb_slice_is_at(out->type, dot + 2, ".") && !kb_slice_find(out->type, "<");
    find_parameter_name(out);
    find_function_name(out);
    out->indirections += extent != NULL;
    return true;
}

size_t kb_function_count_parameters(const kb_declaration *function)
{
    size_t count = 0;
    kb_slice rest = function->parameters;
    for (kb_parameter parameter; kb_parameter_next(&parameter, &rest);)
        count += !parameter.is_stream;
    return count;
}

static void describe_function(scanner *self, kb_declaration *function)
{
    function->head.end = function->name;
    function->line = kb_outline_place(self->outline, function->name)->line;
    function->is_kernel = kb_slice_find(function->head, "__global__");
    function->is_host_function = function->kind == KB_DECLARES_FUNCTION && !function->is_member &&
                                 !kb_span_is(*function->name, "operator") &&
                                 !function->template_parameters.first &&
                                 !kb_slice_find(function->head, "__global__ __device__");
    function->is_extern_c |= kb_slice_find(function->head, "\"C\"") != NULL;
    if (function->is_kernel || function->is_member || function->presence == KB_NEVER_COMPILED)
        return;
    char *name = kb_function_full_name(function);
    uint64_t key = kb_hash_text(name, 0) + kb_function_count_parameters(function);
    function->is_extern_c |= kb_map_get(&self->c_functions, key) != 0;
    if (function->kind == KB_DECLARES_PROTOTYPE)
        kb_map_set(&self->c_functions, key, function->is_extern_c);
    free(name);
}

static void add_declaration(scanner *self, kb_declaration found, kb_declaration_kind kind,
                            const kb_span *end)
{
    const kb_outline *outline = self->outline;
    const kb_token_place *first = kb_outline_place(outline, found.tokens.first);
    const kb_token_place *last = kb_outline_place(outline, end - 1);
    found.kind = kind;
    found.presence = first->presence;
    found.tokens.end = end;
    found.text = kb_span_between(first->written.data, kb_span_end(last->written));
    found.can_be_cut = first->branch == last->branch &&
                       kb_outline_can_insert_at(outline, found.tokens.first) &&
                       kb_outline_can_insert_at(outline, end);
    if (kind == KB_DECLARES_FUNCTION || kind == KB_DECLARES_PROTOTYPE)
        describe_function(self, &found);
    KB_PUSH(self->outline->declarations, found);
}

static void read_block(scanner *self, kb_slice block, const kb_declaration *around);

/* The place of the bracket that closes a group, or of the last token if the group never closes. */
static const kb_span *closer_of(kb_slice inside, kb_slice rest)
{
    return KB_MIN(inside.end, rest.end - 1);
}

/* Reads a namespace or an extern "C" block. Returns the place after it. */
static const kb_span *read_scope(scanner *self, kb_declaration opening, kb_slice rest,
                                 const kb_span *brace)
{
    kb_declaration inner = opening;
    const kb_span *keyword = kb_slice_find((kb_slice){rest.first, brace}, "namespace");
    if (!keyword)
        inner.is_extern_c = kb_span_is(brace[-1], "\"C\"");
    inner.depth += keyword != NULL;
    if (keyword && keyword + 1 < brace) {
        kb_slice words = {keyword + 1, brace};
        const kb_span *attribute = kb_slice_find(words, ATTRIBUTES);
        char *name = kb_slice_text((kb_slice){words.first, attribute ? attribute : brace});
        char *scope = kb_format("%s%s%s", opening.scope, name, *name ? "::" : "");
        KB_PUSH(self->outline->code.strings, scope);
        inner.scope = scope;
        free(name);
    }
    kb_slice inside = kb_slice_inside(rest, brace);
    opening.names.count = 0;
    add_declaration(self, opening, KB_DECLARES_SCOPE, brace + 1);
    read_block(self, inside, &inner);
    if (inside.end < rest.end)
        add_declaration(self, (kb_declaration){.tokens.first = inside.end, .scope = inner.scope},
                        KB_DECLARES_SCOPE, inside.end + 1);
    return closer_of(inside, rest) + 1;
}

static void blank_dead_statements(scanner *self, kb_slice body)
{
    kb_spans *tokens = &self->outline->code.tokens;
    for (const kb_span *place = body.first; place < body.end; place++) {
        if (kb_outline_place(self->outline, place)->presence == KB_NEVER_COMPILED)
            tokens->items[place - tokens->items] = kb_span_of(";");
    }
}

/* Reads the braces of a class, an enum or an initializer. */
static void read_braces(scanner *self, progress *state, kb_slice inside)
{
    if (state->is_enum) {
        for (kb_slice item; kb_slice_next_item(&item, &inside);)
            KB_PUSH(state->found.names, item.first);
    } else if (state->is_class && !state->has_value) {
        read_block(self, inside, &(kb_declaration){.scope = "", .is_member = true});
    }
    state->is_class = false;
    state->is_enum = false;
}

/* The last "name(…)" of a declaration is the function. One before it is an unknown macro. */
static void read_parentheses(progress *state, kb_slice inside)
{
    const kb_span *before = inside.first - 2;
    if (state->has_value || state->is_past_name || state->angle_brackets > 0 || !state->last_name ||
        kb_word_is_among(*before, ATTRIBUTES))
        return;
    if (kb_word_is_among(*inside.first, "* &")) { /* As in "float (*pointer)(float)". */
        KB_PUSH(state->found.names, inside.first + 1);
    } else if (before == state->last_name || kb_span_is(*before, ">")) {
        state->found.name = state->last_name;
        state->found.parameters = inside;
        KB_PUSH(state->found.names, state->last_name);
    }
}

/* An operator's symbol may be a bracket or "=". Returns the last place of its parameters. */
static const kb_span *read_operator(progress *state, kb_slice rest, const kb_span *word)
{
    bool is_call = kb_slice_is_at(rest, word + 1, "(") && kb_slice_is_at(rest, word + 3, "(");
    const kb_span *opener = kb_slice_find((kb_slice){word + (is_call ? 3 : 1), rest.end}, "( ; {");
    if (!opener || !kb_span_is(*opener, "("))
        return opener ? opener - 1 : rest.end - 1;
    state->found.name = word;
    state->found.parameters = kb_slice_inside(rest, opener);
    KB_PUSH(state->found.names, word);
    return closer_of(state->found.parameters, rest);
}

static void read_angle_bracket(progress *state, const kb_span *place)
{
    kb_slice *parameters = &state->found.template_parameters;
    if (kb_span_is(*place, "<") && kb_is_name(place[-1]) && !kb_word_is_among(place[1], "< =")) {
        if (state->angle_brackets++ == 0 && kb_span_is(place[-1], "template"))
            *parameters = (kb_slice){place + 1, NULL};
    } else if (kb_span_is(*place, ">") && state->angle_brackets > 0 &&
               !kb_span_is(place[-1], "-") && --state->angle_brackets == 0 && parameters->first &&
               !parameters->end) {
        parameters->end = place;
        state->found.head.first = place + 1;
    }
}

/* Reads a token that opens no group and does not end the declaration. */
static void read_token(progress *state, const kb_span *place)
{
    if (!state->has_value)
        read_angle_bracket(state, place);
    if (state->angle_brackets > 0)
        return;
    bool is_colon =
        kb_span_is(*place, ":") && !kb_span_is(place[-1], ":") && !kb_span_is(place[1], ":");
    state->has_initializers |= state->found.name && is_colon;
    state->is_namespace |= kb_span_is(*place, "namespace");
    if (state->found.name && (is_colon || kb_word_is_among(*place, "- = requires")))
        state->is_past_name = true;
    else if (kb_word_is_among(*place, "= ,"))
        state->has_value = kb_span_is(*place, "=");
    if (!kb_is_name(*place) || state->has_value || state->is_past_name)
        return;

    state->last_name = place;
    if (kb_span_is(*place, "template")) {
        state->found.head.first = place + 1;
    } else if (kb_word_is_among(*place, "struct class union enum")) {
        state->is_class = true;
        state->is_enum |= kb_span_is(*place, "enum");
        state->found.name = NULL;
    } else if (kb_word_is_among(place[1], "= [ , ; {") ||
               (kb_word_is_among(place[-1], "struct class union enum") &&
                !kb_word_is_among(*place, ATTRIBUTES))) {
        if (!state->found.name || !kb_word_is_among(place[1], "; { ="))
            KB_PUSH(state->found.names, place);
    }
}

static bool opens_scope(const progress *state, const kb_span *brace)
{
    bool is_linkage = brace[-1].data[0] == '"' && kb_span_is(brace[-2], "extern");
    return is_linkage || state->is_namespace;
}

/* In "S() : a{1} {…}", the first braces initialize a member, and the second are the body. */
static bool opens_body(const progress *state, const kb_span *brace)
{
    bool is_initializer = state->has_initializers && !kb_word_is_among(brace[-1], ") } .");
    return state->found.name && !state->has_value && !is_initializer;
}

static bool ends_declaration(const kb_span *place)
{
    return kb_word_is_among(*place, "; }") ||
           (kb_span_is(*place, ":") && kb_word_is_among(place[-1], "public private protected"));
}

/* Reads the declaration that the slice starts with, and returns the place after it. */
static const kb_span *read_declaration(scanner *self, kb_slice rest, kb_declaration start)
{
    progress state = {.found = start};
    const kb_span *place = rest.first;
    for (; place < rest.end && !ends_declaration(place); place++) {
        if (kb_span_is(*place, "operator") && !state.has_value) {
            place = read_operator(&state, rest, place);
            continue;
        }
        if (kb_nesting_change(*place) <= 0) {
            read_token(&state, place);
            continue;
        }
        bool is_brace = kb_span_is(*place, "{");
        if (is_brace && opens_scope(&state, place))
            return read_scope(self, state.found, rest, place);
        kb_slice inside = kb_slice_inside(rest, place);
        if (is_brace && opens_body(&state, place)) {
            state.found.body = inside;
            add_declaration(self, state.found, KB_DECLARES_FUNCTION, closer_of(inside, rest) + 1);
            blank_dead_statements(self, inside);
            return closer_of(inside, rest) + 1;
        }
        /* A function whose head was misread still ends here, so that the next one is found. */
        bool is_last =
            is_brace && kb_span_is(place[-1], ")") && !state.has_value && !state.is_class;
        if (is_brace)
            read_braces(self, &state, inside);
        else if (kb_span_is(*place, "("))
            read_parentheses(&state, inside);
        place = closer_of(inside, rest);
        if (is_last)
            break;
    }
    const kb_span *end = KB_MIN(place + 1, rest.end);
    bool is_prototype = state.found.name && !kb_word_is_among(*rest.first, "typedef using");
    add_declaration(self, state.found, is_prototype ? KB_DECLARES_PROTOTYPE : KB_DECLARES_OTHER,
                    end);
    return end;
}

/* Each declaration takes its scope and its linkage from `around`. */
static void read_block(scanner *self, kb_slice block, const kb_declaration *around)
{
    self->nesting++;
    while (block.first < block.end && self->nesting <= DEEPEST_SCOPE) {
        kb_declaration start = {
            .tokens.first = block.first,
            .head.first = block.first,
            .scope = around->scope,
            .depth = around->depth,
            .is_member = around->is_member,
            .is_extern_c = around->is_extern_c,
        };
        block.first = read_declaration(self, block, start);
    }
    self->nesting--;
}

static void drop_declarations(kb_outline *outline)
{
    KB_EACH (declaration, outline->declarations)
        free(declaration->names.items);
    outline->declarations.count = 0;
}

/* The loop runs backwards, so that the first declaration of a name is the one that stays. */
static void index_names(kb_outline *outline)
{
    for (size_t number = outline->declarations.count; number > 0; number--) {
        const kb_declaration *declaration = &outline->declarations.items[number - 1];
        if (declaration->presence != KB_COMPILED || declaration->is_member ||
            declaration->kind == KB_DECLARES_PROTOTYPE)
            continue;
        KB_EACH (name, declaration->names)
            kb_map_set(&outline->by_name, kb_token_key(**name), (int64_t)number);
    }
}

kb_outline kb_outline_read(kb_span source, const char *prelude)
{
    kb_outline outline = {.code = kb_preprocess(source, prelude)};
    scanner self = {.outline = &outline};
    const kb_declaration file = {.scope = ""};
    read_block(&self, outline.code.prelude, &file);
    drop_declarations(&outline);
    read_block(&self, outline.code.source, &file);
    index_names(&outline);
    kb_map_free(&self.c_functions);
    return outline;
}

const kb_declaration *kb_outline_find(const kb_outline *outline, kb_span name)
{
    int64_t number = kb_map_get(&outline->by_name, kb_token_key(name));
    return number > 0 ? &outline->declarations.items[number - 1] : NULL;
}

void kb_outline_free(kb_outline *outline)
{
    drop_declarations(outline);
    free(outline->declarations.items);
    kb_map_free(&outline->by_name);
    kb_preprocessed_free(&outline->code);
}
