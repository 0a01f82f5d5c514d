/* Cuts what a function reaches out of its program. */
#include "project/init/excerpt.h"

#include <ctype.h>

#include "project/init/keywords.h"

#define STANDARD_HEADERS                                                                           \
    "algorithm array cmath complex cstddef cstdint functional limits tuple type_traits utility"

#define STANDARD_TRAITS "is_same enable_if bool_constant integral_constant true_type false_type"

#define CUB_NAMES                                                                                  \
    "BlockReduce BlockScan BlockLoad BlockStore BlockExchange BlockRadixSort BlockMergeSort "      \
    "BlockHistogram BlockDiscontinuity BlockAdjacentDifference BlockShuffle WarpReduce WarpScan "  \
    "WarpLoad WarpStore WarpExchange WarpMergeSort ThreadLoad ThreadStore ShuffleIndex ShuffleUp " \
    "ShuffleDown KeyValuePair LoadDirectBlocked LoadDirectStriped StoreDirectStriped"

/* A project may come by a header through one that is dropped, so the code tells which it needs. */
static const struct {
    const char *header;
    const char *signs; /* The starts of names that it declares. */
} toolkit[] = {
    {"assert.h", "assert"},
    {"float.h", "FLT_ DBL_"},
    {"limits.h", "INT_M UINT_M LONG_M LLONG_M ULONG_M ULLONG_M SHRT_M USHRT_M UCHAR_M CHAR_BIT"},
    {"math.h", "M_PI M_E M_SQRT M_LN M_LOG M_1_PI M_2_ INFINITY NAN HUGE_VAL"},
    {"stddef.h", "ptrdiff_t offsetof"},
    {"stdint.h", "int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t intptr_t "
                 "uintptr_t INT8_ INT16_ INT32_ INT64_ UINT8_ UINT16_ UINT32_ UINT64_ SIZE_MAX"},
    {"stdio.h", "printf"},
    {"limits", "numeric_limits"},
    {"type_traits", STANDARD_TRAITS},
    {"cuda_fp16.h", "half __half __float2half"},
    {"cuda_bf16.h", "nv_bfloat16 __nv_bfloat16 __float2bfloat16"},
    {"cuda_fp8.h", "__nv_fp8"},
    {"cuComplex.h", "cuComplex cuFloatComplex cuDoubleComplex make_cu"},
    {"cuda_pipeline.h", "__pipeline_"},
    {"curand_kernel.h", "curand"},
    {"math_constants.h", "CUDART_PI CUDART_INF CUDART_NAN"},
    {"mma.h", "wmma"},
};

/* An #if with its branches, or a namespace. */
typedef struct {
    size_t outer;
    bool is_open; /* Only a compiler can decide one of its conditions. */
    bool is_used;
} group;

typedef struct {
    kb_project_text *program;
    const kb_declaration *function;
    KB_ARRAY(group) groups; /* The first stands for the whole program. */
    size_t *group_of;       /* For each part. A condition belongs to its own #if. */
    kb_map words;           /* The tokens of the marked parts. */
    kb_map called_by_classes;
} cutter;

static bool is_directive(const kb_source_part *part, const char *verbs)
{
    const kb_spans *tokens = &part->tokens;
    return tokens->count > 1 && kb_span_is(tokens->items[0], "#") &&
           kb_word_is_among(tokens->items[1], verbs);
}

bool kb_part_is_condition(const kb_source_part *part)
{
    return is_directive(part, "if ifdef ifndef elif elifdef elifndef else endif");
}

static bool has_word(const cutter *self, kb_span word)
{
    return kb_map_get(&self->words, kb_token_key(word)) != 0;
}

static bool has_any_word(const cutter *self, const char *words)
{
    kb_tokens tokens = kb_tokens_of(words);
    for (kb_span word; kb_tokens_next(&word, &tokens);) {
        if (has_word(self, word))
            return true;
    }
    return false;
}

static void find_groups(cutter *self)
{
    const kb_project_text *program = self->program;
    KB_PUSH(self->groups, (group){0});
    self->group_of = kb_alloc(program->parts.count + 1, sizeof *self->group_of);
    size_t current = 0;
    KB_EACH (part, program->parts) {
        if (is_directive(part, "if ifdef ifndef")) {
            KB_PUSH(self->groups, (group){.outer = current});
            current = self->groups.count - 1;
        }
        self->group_of[part - program->parts.items] = current;
        size_t offset = (size_t)(kb_part_text(part).data - program->compiled.data);
        if (current > 0 && kb_map_get(&program->open_conditions, 1 + offset))
            self->groups.items[current].is_open = true;
        if (is_directive(part, "endif"))
            current = self->groups.items[current].outer;
    }
}

static bool is_function(const kb_declaration *declaration)
{
    return declaration->kind == KB_DECLARES_FUNCTION || declaration->kind == KB_DECLARES_PROTOTYPE;
}

/* A macro from a header that was not found may mark a function for the device. */
static bool is_device_function(const kb_declaration *function)
{
    for (const kb_span *word = function->head.first; word < function->head.end; word++) {
        char *text = kb_span_dup(*word);
        bool is_marked = strcasestr(text, "_device") || strstr(text, "_INLINE");
        free(text);
        if (is_marked || kb_span_is(*word, "constexpr"))
            return true;
    }
    return false;
}

/* A kernel's own variable may have the name of something that only the host can use. */
static bool is_out_of_reach(const kb_declaration *declaration, const kb_declaration *function)
{
    if (declaration == function || !function->is_kernel)
        return false;
    if (is_function(declaration))
        return !is_device_function(declaration);
    bool is_for_both = kb_slice_find(
        declaration->tokens, "typedef using namespace template enum const constexpr texture "
                             "__device__ __constant__ __shared__ __managed__");
    bool is_type = kb_slice_find(declaration->tokens, "struct class union") &&
                   (kb_slice_find(declaration->tokens, "{") || declaration->names.count == 1);
    return !is_for_both && !is_type;
}

static bool is_overload(const kb_source_parts *parts, const kb_declaration *declaration)
{
    if (!is_function(declaration))
        return false;
    const kb_declarer *first = kb_parts_find(parts, *declaration->name, NULL);
    return kb_span_is(*declaration->name, "operator") || (first && first->next > 0);
}

static bool is_mentioned_type(const cutter *self, kb_span type)
{
    char *maker = kb_format("make_%.*s", KB_SPAN_ARGS(type));
    bool is_made = has_word(self, kb_span_of(maker));
    free(maker);
    return is_made || has_word(self, type) ||
           (kb_span_is(type, "uint3") && has_word(self, kb_span_of("dim3")));
}

/* Headers define the same function or operator for dozens of vector types. */
static bool takes_unused_type(const cutter *self, const kb_declaration *function)
{
    kb_slice rest = function->parameters;
    for (kb_parameter parameter; kb_parameter_next(&parameter, &rest);) {
        for (const kb_span *word = parameter.type.first; word < parameter.type.end; word++) {
            const kb_declaration *type = kb_outline_find(&self->program->parts.outline, *word);
            bool is_struct =
                type && kb_slice_find(type->tokens, "struct class") && !is_function(type);
            bool is_vector =
                isdigit((unsigned char)word->data[word->size - 1]) && kb_c_type_size(*word) > 0;
            if ((is_struct || is_vector) && !is_mentioned_type(self, *word))
                return true;
        }
    }
    return false;
}

/* A class is kept whole, so the host functions that its other members call have to stay too. */
static bool is_called_by_a_class(const cutter *self, const kb_declaration *function)
{
    const kb_source_parts *parts = &self->program->parts;
    if (function->kind != KB_DECLARES_FUNCTION || function->is_kernel ||
        !kb_map_get(&self->called_by_classes, kb_token_key(*function->name)))
        return false;
    for (const kb_declarer *each = NULL; (each = kb_parts_find(parts, *function->name, each));) {
        const kb_declaration *other = each->part->declaration;
        if (other && is_function(other) && is_device_function(other))
            return false;
    }
    return true;
}

static void note_calls_of_class(cutter *self, const kb_source_part *part)
{
    const kb_declaration *found = part->declaration;
    if (!found || is_function(found) || !kb_slice_find(found->tokens, "struct class"))
        return;
    for (const kb_span *word = found->tokens.first; word < found->tokens.end; word++) {
        if (kb_span_is(word[1], "(") && kb_word_is_among(word[-1], "( , = return"))
            kb_map_set(&self->called_by_classes, kb_token_key(*word), 1);
    }
}

static void exclude(cutter *self)
{
    kb_source_parts *parts = &self->program->parts;
    KB_EACH (part, *parts) {
        const kb_declaration *found = part->declaration;
        part->is_excluded =
            found &&
            ((is_out_of_reach(found, self->function) && !is_called_by_a_class(self, found)) ||
             (is_overload(parts, found) && takes_unused_type(self, found)));
    }
}

/* Takes note of the marked parts, and marks the conditions around them. Returns their number. */
static size_t take_stock(cutter *self)
{
    kb_source_parts *parts = &self->program->parts;
    KB_EACH (part, *parts) {
        if (!part->is_marked)
            continue;
        KB_EACH (token, part->tokens)
            kb_map_set(&self->words, kb_token_key(*token), 1);
        note_calls_of_class(self, part);
        for (size_t i = self->group_of[part - parts->items]; i > 0; i = self->groups.items[i].outer)
            self->groups.items[i].is_used = true;
    }
    size_t count = 0;
    KB_EACH (part, *parts) {
        const group *around = &self->groups.items[self->group_of[part - parts->items]];
        part->is_marked |= kb_part_is_condition(part) && around->is_used && around->is_open;
        count += part->is_marked;
    }
    return count;
}

static bool has_marked_namespace(const kb_source_parts *parts, kb_span name)
{
    KB_EACH (part, *parts) {
        if (part->is_marked && part->declaration &&
            memmem(part->declaration->scope, strlen(part->declaration->scope), name.data,
                   name.size))
            return true;
    }
    return false;
}

static bool is_needed_using(const cutter *self, const kb_source_part *part)
{
    const kb_span *tokens = part->tokens.items;
    if (part->tokens.count < 3 || !kb_span_is(tokens[0], "using") ||
        !kb_span_is(tokens[1], "namespace"))
        return false;
    if (kb_span_is(tokens[2], "nvcuda"))
        return has_any_word(self, "wmma fragment");
    if (kb_span_is(tokens[2], "cub") && self->function->is_kernel)
        return has_any_word(self, CUB_NAMES);
    if (kb_span_is(tokens[2], "std") && has_any_word(self, "numeric_limits " STANDARD_TRAITS))
        return true;
    return !self->function->is_kernel ||
           kb_word_is_among(tokens[2], "cooperative_groups cg cute cutlass rocwmma") ||
           has_marked_namespace(&self->program->parts, tokens[2]);
}

static bool is_needed_include(const cutter *self, const kb_source_part *part)
{
    kb_span header = kb_included_header(kb_span_from(kb_part_text(part), 1));
    if (header.size == 0 || !is_directive(part, "include"))
        return false;
    if (!self->function->is_kernel || kb_span_starts(header, "hip/"))
        return true;
    if (kb_word_is_among(header, STANDARD_HEADERS))
        return has_word(self, kb_span_of("std"));
    kb_span library = kb_span_take_name(&(kb_span){header.data, header.size});
    return (kb_is_library_header(header) || kb_span_is(library, "cooperative_groups")) &&
           has_word(self, library);
}

static void mark_reached(cutter *self, const char *also)
{
    kb_source_parts *parts = &self->program->parts;
    const char *name = kb_outline_place(&parts->outline, self->function->name)->written.data;
    KB_EACH (part, *parts) {
        kb_span text = kb_part_text(part);
        part->is_marked = text.data <= name && name < kb_span_end(text);
    }
    size_t count = take_stock(self);
    for (size_t earlier = 0; count > earlier; count = take_stock(self)) {
        earlier = count;
        exclude(self);
        kb_parts_mark_named(parts, also);
        kb_parts_mark_used(parts, NULL);
        take_stock(self);
        KB_EACH (part, *parts) {
            if (!part->is_marked && is_needed_using(self, part))
                part->is_marked = true;
        }
    }
    /* A macro that comes after all the code only has the same name as something in it. */
    for (size_t i = parts->count; i > 0; i--) {
        kb_source_part *part = &parts->items[i - 1];
        if (part->is_marked && part->declaration)
            break;
        part->is_marked &= kb_part_is_condition(part);
    }
}

/* With the lines of comment that stand just above the part. */
static kb_span with_comment(const kb_project_text *program, kb_span text, const char *earliest)
{
    const char *start = text.data;
    const char *line = start;
    while (line > earliest && strchr(" \t", line[-1]))
        line--;
    while (line > earliest && line[-1] == '\n') {
        const char *end = line - 1;
        for (line = end; line > earliest && line[-1] != '\n';)
            line--;
        kb_span above = kb_span_trim(kb_span_between(line, end));
        bool is_whole = line == program->compiled.data || line[-1] == '\n';
        if (!is_whole || !kb_span_starts(above, "//") || kb_span_starts(above, "//@"))
            break;
        start = line;
    }
    return kb_span_between(start, kb_span_end(text));
}

/* Whether each #if in the part also ends in it. */
static bool has_whole_conditions(const kb_source_part *part)
{
    int depth = 0;
    for (size_t i = 1; depth >= 0 && i < part->tokens.count; i++) {
        kb_span word = part->tokens.items[i];
        if (kb_span_is(part->tokens.items[i - 1], "#"))
            depth += kb_word_is_among(word, "if ifdef ifndef") - kb_span_is(word, "endif");
    }
    return depth == 0;
}

static void add_part(kb_buffer *out, const kb_project_text *program, const kb_source_part *part)
{
    kb_span text = kb_part_text(part);
    if (part->declaration) {
        const char *earliest = part > program->parts.items ? kb_span_end(kb_part_text(part - 1))
                                                           : program->compiled.data;
        text = with_comment(program, text, earliest);
    }
    bool stands_apart = part->declaration && kb_span_find(text, "\n");
    if (stands_apart && out->size > 1 && out->data[out->size - 2] != '\n')
        kb_buffer_putc(out, '\n');
    if (!part->declaration || has_whole_conditions(part)) {
        kb_buffer_printf(out, "%.*s\n", KB_SPAN_ARGS(kb_project_text_written(program, text)));
    } else {
        for (kb_span line; kb_span_next_line(&line, &text);) {
            kb_span rest = line;
            if (!kb_span_take(&rest, "#") ||
                !kb_word_is_among(kb_span_take_name(&rest), "if ifdef ifndef elif else endif"))
                kb_buffer_printf(out, "%.*s\n", KB_SPAN_ARGS(line));
        }
    }
    kb_buffer_puts(out, stands_apart ? "\n" : "");
}

/* Writes the namespaces and the extern "C" blocks that hold a marked part. */
typedef struct {
    const kb_outline *outline;
    size_t next;     /* The first declaration that has not been passed. */
    kb_spans opened; /* The openings around the current place. */
    size_t written;  /* How many of them are in the output. */
} scope_writer;

static void pass_scopes(kb_buffer *out, scope_writer *self, const char *end)
{
    for (; self->next < self->outline->declarations.count; self->next++) {
        const kb_declaration *found = &self->outline->declarations.items[self->next];
        if (found->text.data >= end)
            return;
        if (found->kind != KB_DECLARES_SCOPE || !found->can_be_cut)
            continue;
        if (!kb_span_is(*found->tokens.first, "}")) {
            KB_PUSH(self->opened, kb_span_of(kb_slice_text(found->tokens)));
        } else if (self->opened.count > 0) {
            free((char *)self->opened.items[--self->opened.count].data);
            kb_buffer_puts(out, self->written > self->opened.count ? "}\n" : "");
            self->written = KB_MIN(self->written, self->opened.count);
        }
    }
}

static char *text_of_marked(const cutter *self)
{
    const kb_project_text *program = self->program;
    kb_buffer out = {0};
    scope_writer scopes = {.outline = &program->parts.outline};
    KB_EACH (part, program->parts) {
        if (!part->is_marked)
            continue;
        pass_scopes(&out, &scopes, kb_part_text(part).data);
        /* A scope must not open inside an #if that it outlasts, so a condition opens it too. */
        bool needs_scope = part->declaration || kb_part_is_condition(part);
        for (; needs_scope && scopes.written < scopes.opened.count; scopes.written++)
            kb_buffer_printf(&out, "%s\n", scopes.opened.items[scopes.written].data);
        add_part(&out, program, part);
    }
    pass_scopes(&out, &scopes, program->compiled.data + program->compiled.size);
    KB_EACH (opening, scopes.opened)
        free((char *)opening->data);
    free(scopes.opened.items);
    while (out.size > 1 && out.data[out.size - 2] == '\n')
        kb_buffer_truncate(&out, out.size - 1);
    return kb_buffer_take(&out);
}

static bool shows_sign(const char *code, const char *signs)
{
    kb_tokens tokens = kb_tokens_of(code);
    for (kb_span token; kb_tokens_next(&token, &tokens);) {
        kb_tokens wanted = kb_tokens_of(kb_is_name(token) ? signs : "");
        for (kb_span sign; kb_tokens_next(&sign, &wanted);) {
            if (token.size >= sign.size && memcmp(token.data, sign.data, sign.size) == 0)
                return true;
        }
    }
    return false;
}

static void add_includes(kb_buffer *out, const cutter *self, const char *code, const char *also)
{
    KB_EACH (part, self->program->parts) {
        if (!is_needed_include(self, part))
            continue;
        char *line = kb_format("%.*s\n", KB_SPAN_ARGS(kb_part_text(part)));
        kb_buffer_puts(out, strstr(kb_buffer_text(out), line) ? "" : line);
        free(line);
    }
    bool is_hip = kb_text_is_hip(kb_buffer_text(out));
    for (size_t i = 0; self->function->is_kernel && i < KB_COUNT(toolkit); i++) {
        bool is_cuda = kb_span_starts(kb_span_of(toolkit[i].header), "cu");
        if (!(is_hip && is_cuda) &&
            (shows_sign(code, toolkit[i].signs) || shows_sign(also, toolkit[i].signs)))
            kb_buffer_printf(out, "#include <%s>\n", toolkit[i].header);
    }
    /* The host's <sys/types.h> gives these two to every file that nvcc compiles. */
    static const char *const shorthands[][2] = {{"uint", "int"}, {"ushort", "short"}};
    for (size_t i = 0; i < KB_COUNT(shorthands); i++) {
        kb_span name = kb_span_of(shorthands[i][0]);
        if (has_word(self, name) && !kb_parts_find(&self->program->parts, name, NULL))
            kb_buffer_printf(out, "typedef unsigned %s %s;\n", shorthands[i][1], name.data);
    }
}

char *kb_excerpt_make(kb_project_text *program, const kb_declaration *function, const char *also)
{
    cutter self = {.program = program, .function = function};
    find_groups(&self);
    mark_reached(&self, also);
    char *marked = text_of_marked(&self);
    char *code = kb_keywords_adapt(marked);
    free(marked);
    kb_buffer out = {0};
    add_includes(&out, &self, code, also);
    kb_buffer_printf(&out, "%s%s", out.size > 0 && *code != '\n' ? "\n" : "", code);
    free(code);
    free(self.groups.items);
    free(self.group_of);
    kb_map_free(&self.words);
    kb_map_free(&self.called_by_classes);
    return kb_buffer_take(&out);
}
