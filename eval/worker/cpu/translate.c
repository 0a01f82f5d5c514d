/* Rewrites launches, shared variables and launch bounds as C++, and notes what only a GPU has. */
#include "eval/worker/cpu/translate.h"

#include <string.h>

#include "spec/cpp/outline.h"

#define REFUSAL KB_NEEDS_A_GPU "\n"

static const struct {
    const char *prefix;
    const char *feature;
} gpu_names[] = {
    {"wmma", "tensor-core code"},
    {"CUtensorMap", "a TMA tensor map"},
    {"this_cluster", "a thread block cluster"},
    {"cluster_group", "a thread block cluster"},
    {"cudaTextureObject_t", "a texture"},
    {"cudaSurfaceObject_t", "a surface"},
    {"cudaGraph", "a CUDA graph"},
    {"cudaLaunchCooperativeKernel", "a cooperative launch"},
    {"cudaLaunchKernel", "a launch through the runtime's functions"},
    {"cudaAccessPolicyWindow", "a cache policy"},
    {"cudaStreamAttr", "a cache policy"},
    {"erfcx", "a special function"},
    {"cyl_bessel_", "a special function"},
    {"__viadd", "a DPX intrinsic"},
    {"__vibm", "a DPX intrinsic"},
    {"__vimax", "a DPX intrinsic"},
    {"__vimin", "a DPX intrinsic"},
    {"__cluster", "a thread block cluster"},
    {"__isShared", "a test of an address space"},
    {"__isGlobal", "a test of an address space"},
    {"__isLocal", "a test of an address space"},
    {"__isConstant", "a test of an address space"},
    {"__barrier_sync", "a named barrier"},
    {"tex1D", "a texture"},
    {"tex2D", "a texture"},
    {"tex3D", "a texture"},
    {"surf2D", "a surface"},
    {"__cvta_", "an address for inline PTX"},
};

/* Whether a header's name, as an #include gives it, is one of the CUDA toolkit's or CUTLASS's. */
static bool is_toolkit_header(kb_span name)
{
    static const char *const prefixes[] = {"cub/",
                                           "thrust/",
                                           "cute/",
                                           "cutlass/",
                                           "cuda",
                                           "cooperative_groups/",
                                           "crt/",
                                           "nv/",
                                           "cudnn",
                                           "cublas",
                                           "cusparse",
                                           "cusolver",
                                           "cufft",
                                           "curand",
                                           "cupti",
                                           "cutensor",
                                           "nccl",
                                           "nvtx3/",
                                           "nvToolsExt",
                                           "nvrtc",
                                           "nvml",
                                           "nvjpeg",
                                           "nvJitLink",
                                           "nvfunctional",
                                           "npp",
                                           "sm_",
                                           "texture_",
                                           "surface_",
                                           "channel_descriptor",
                                           NULL};
    return kb_span_starts_with_any(name, prefixes);
}

typedef struct {
    kb_translation *out;
    kb_tokens tokens;
    kb_source_editor editor;
    const char *statement; /* Where the current one starts; NULL between two. */
    kb_span file;
    const char *launch_end; /* Of the arguments of the last <<<…>>>. */
    kb_span launch_bounds;  /* The "(…)" of the kernel whose body comes next, if it has one. */
    int line_offset;        /* From a line of the input to its line in that file. */
    bool in_system_header;
    bool notes_loops;
} translator;

static void note_feature(kb_buffer *out, const translator *self, const char *feature, kb_span name)
{
    if (out->size == 0 && !self->in_system_header)
        kb_buffer_printf(out, "%.*s:%d: %s (%.*s) " REFUSAL, KB_SPAN_ARGS(self->file),
                         self->tokens.line + self->line_offset, feature, KB_SPAN_ARGS(name));
}

/* What follows the last "include/" or "cccl/" of a path; empty if it has neither. */
static kb_span name_in_library(kb_span path)
{
    kb_span name = {path.data, 0};
    for (; path.size > 0; path = kb_span_from(path, 1)) {
        kb_span rest = path;
        if (kb_span_take(&rest, "/include/") || kb_span_take(&rest, "/cccl/"))
            name = rest;
    }
    return name;
}

/* If the toolkit is installed among the system's headers, its own headers are found, but they would
 * not compile for the host. */
static void check_entered_header(translator *self, kb_span path)
{
    kb_span name = name_in_library(path);
    if (is_toolkit_header(name) && self->out->refusal.size == 0)
        kb_buffer_printf(&self->out->refusal, "%.*s:%d: <%.*s> " REFUSAL, KB_SPAN_ARGS(self->file),
                         self->tokens.line + self->line_offset, KB_SPAN_ARGS(name));
    /* Our own versions of these libraries are incomplete. */
    if (kb_span_starts(path, "cuda/std/") || kb_span_starts(path, "cub/"))
        note_feature(&self->out->possible_gpu_feature, self, KB_PART_OF_LIBRARY, path);
}

/* Reads the rest of `# 12 "file" 1 3`, where a 1 enters a header and a 3 marks a system one. */
static void read_line_marker(translator *self, kb_span marker)
{
    const char *open = memchr(marker.data, '"', marker.size);
    const char *close = memrchr(marker.data, '"', marker.size);
    if (open == close)
        return;
    kb_span flags = kb_span_between(close, kb_span_end(marker));
    kb_span path = kb_span_between(open + 1, close);
    if (kb_span_find(flags, "1"))
        check_entered_header(self, path);
    else if (kb_span_find(path, "cute/") || kb_span_find(path, "cutlass/"))
        note_feature(&self->out->possible_gpu_feature, self, "CUTLASS", path); /* A task's copy. */
    self->file = path;
    self->line_offset = (int)strtol(marker.data, NULL, 10) - self->tokens.line - 1;
    self->in_system_header = kb_span_find(flags, "3") != NULL;
    if (kb_span_find(self->file, "/c++/"))
        self->out->uses_cpp_library = true;
}

/* The pragma itself always goes, since Clang is stricter about it than nvcc. */
static void replace_unroll(translator *self, kb_span pragma, kb_span count)
{
    kb_source_replace(&self->editor, pragma, "");
    if (self->notes_loops && count.size > 0)
        kb_buffer_printf(&self->editor.text,
                         "if (!__builtin_is_constant_evaluated() && "
                         "kb_cpu::note_loop(KB_CPU_UNROLL, %.*s)); else",
                         KB_SPAN_ARGS(count));
}

static void read_directive(translator *self, kb_span hash)
{
    kb_span directive = kb_span_between(kb_span_end(hash), strchrnul(hash.data, '\n'));
    self->tokens.rest = kb_span_from(self->tokens.rest, directive.size);
    kb_span words = directive;
    if (!kb_span_take(&words, "pragma"))
        read_line_marker(self, directive);
    else if (kb_span_take(&words, "unroll"))
        replace_unroll(self, kb_span_between(hash.data, kb_span_end(directive)),
                       kb_span_trim(words));
}

/* The first word of a string literal, escapes aside. */
static kb_span first_instruction(kb_span literal)
{
    for (kb_span rest = kb_span_from(literal, 1); rest.size > 1; rest = kb_span_from(rest, 1)) {
        if (rest.data[0] == '\\')
            rest = kb_span_from(rest, 1);
        else if (!strchr(" \t{};", rest.data[0]))
            return (kb_span){rest.data, KB_MIN(strcspn(rest.data, " \t\\;\""), 80)};
    }
    return (kb_span){0};
}

/* An empty asm statement is only a barrier to the compiler, so it is allowed. Any other is
 * refused. */
static void check_asm(translator *self)
{
    kb_tokens ahead = self->tokens;
    kb_span token;
    while (kb_tokens_next(&token, &ahead) && !strchr(":);", token.data[0])) {
        kb_span instruction = token.data[0] == '"' ? first_instruction(token) : (kb_span){0};
        if (instruction.size > 0)
            note_feature(&self->out->refusal, self, "inline PTX", instruction);
    }
}

static void check_name(translator *self, kb_span name)
{
    /* The evaluator's own declarations before every kernel use this name. */
    if (kb_span_is(name, "CUtensorMap_st"))
        return;
    for (size_t i = 0; i < KB_COUNT(gpu_names); i++) {
        if (kb_span_starts(name, gpu_names[i].prefix))
            note_feature(&self->out->possible_gpu_feature, self, gpu_names[i].feature, name);
    }
}

static bool is_array(const kb_span *name)
{
    return kb_span_is(name[1], "[");
}

/* The array `name[…]` becomes a reference. All dynamic arrays then start at one address whatever
 * their types, and each static one lies between guard bands. Returns its declarator's last token.
 */
static const kb_span *bind_array(translator *self, kb_slice rest, bool is_dynamic)
{
    kb_span name = *rest.first;
    kb_slice declarator;
    kb_slice_next_item(&declarator, &rest);
    kb_source_insert(&self->editor, name.data, "(&");
    kb_source_insert(&self->editor, kb_span_end(name), ")");
    kb_source_insert(&self->editor, kb_span_end(declarator.end[-1]), "");
    kb_buffer *text = &self->editor.text;
    kb_buffer_printf(text, " = (decltype(%.*s))", KB_SPAN_ARGS(name));
    if (is_dynamic)
        kb_buffer_puts(text, "kb_dynamic_shared");
    else
        kb_buffer_printf(text, "kb_cpu::shared_array<sizeof(%.*s), kb_name_%.*s>::start()",
                         KB_SPAN_ARGS(name), KB_SPAN_ARGS(name));
    self->out->uses_dynamic_shared |= is_dynamic;
    return declarator.end - 1;
}

/* Writes what has to precede the declaration: the names that kb_cpu::shared_array takes, and each
 * alignas, which nvcc accepts among the specifiers and C++ does not. */
static void add_shared_prefix(kb_buffer *out, const kb_declaration *declaration, bool is_dynamic)
{
    KB_EACH (name, declaration->names) {
        if (!is_dynamic && is_array(*name))
            kb_buffer_printf(out, "static const char kb_name_%.*s[] = \"%.*s\"; ",
                             KB_SPAN_ARGS(**name), KB_SPAN_ARGS(**name));
    }
    kb_slice rest = declaration->tokens;
    for (const kb_span *word; (word = kb_slice_find(rest, "alignas")); rest.first = word + 1) {
        char *alignment = kb_slice_text(kb_slice_inside(rest, word + 1));
        kb_buffer_printf(out, "alignas(%s) ", alignment);
        free(alignment);
    }
    kb_buffer_puts(out, "static __attribute__((aligned(16))) ");
}

/* Blocks run one at a time, so a static variable is shared by exactly one block's threads. */
static void make_static(translator *self, const kb_declaration *declaration)
{
    kb_slice rest = declaration->tokens;
    bool is_dynamic = kb_slice_find(rest, "extern");
    kb_source_insert(&self->editor, rest.first->data, "");
    add_shared_prefix(&self->editor.text, declaration, is_dynamic);
    size_t name = 0;
    for (; rest.first < rest.end; rest.first++) {
        const kb_span *token = rest.first;
        bool is_declared =
            name < declaration->names.count && declaration->names.items[name] == token;
        name += is_declared;
        if (is_declared && is_array(token)) {
            rest.first = bind_array(self, rest, is_dynamic);
        } else if (kb_span_is(*token, "alignas") && kb_slice_is_at(rest, token + 1, "(")) {
            rest.first = KB_MIN(kb_slice_inside(rest, token + 1).end, rest.end - 1);
            kb_source_replace(&self->editor, kb_span_between(token->data, kb_span_end(*rest.first)),
                              "");
        } else if (kb_word_is_among(*token, "__shared__ extern static \"C\"")) {
            kb_source_replace(&self->editor, *token, "");
        }
    }
}

/* The scanner reads the current statement, up to its end or to the body of an unnamed struct. */
static void rewrite_shared(translator *self)
{
    kb_tokens ahead = self->tokens;
    const char *end = ahead.rest.data;
    for (kb_span token; kb_tokens_next(&token, &ahead) && !strchr(";{}", token.data[0]);)
        end = kb_span_end(token);
    kb_outline outline = kb_outline_read(kb_span_between(self->statement, end), "");
    KB_EACH (declaration, outline.declarations)
        make_static(self, declaration);
    kb_outline_free(&outline);
}

/* The lambda lets the compiler deduce templates and convert arguments, as it does in a launch. */
/* The parts of `kernel<<<geometry>>>(arguments)`. */
typedef struct {
    const char *kernel; /* Where its name starts. */
    kb_span opening;    /* "<<<" */
    kb_span closing;    /* ">>>" */
    const char *end;    /* After the arguments. */
} launch_syntax;

static bool take_run(kb_tokens *tokens, const char *wanted, int count)
{
    while (count > 0 && kb_tokens_take(tokens, wanted))
        count--;
    return count == 0;
}

/* The next two functions each remove one thing from the end of the text. */
static kb_span drop_group(kb_span text, char opener, char closer)
{
    int depth = 0;
    int parentheses = 0; /* Inside them, '<' and '>' are operators. */
    while (text.size > 0) {
        char byte = text.data[--text.size];
        if (closer == '>')
            parentheses += (byte == ')') - (byte == '(');
        depth += parentheses == 0 ? (byte == closer) - (byte == opener) : 0;
        if (depth == 0)
            break;
    }
    return text;
}

static kb_span drop_name(kb_span text)
{
    while (text.size > 0 && kb_is_name_char(text.data[text.size - 1]))
        text.size--;
    return text;
}

/* Walks back over "ns::kernel<A, B>", "kernels[i]" or "(*pointer)". */
static const char *start_of_kernel(kb_span before)
{
    kb_span text = kb_span_trim(before);
    if (kb_span_ends(text, ")"))
        return text.data + drop_group(text, '(', ')').size;
    if (kb_span_ends(text, "]"))
        text = kb_span_trim(drop_group(text, '[', ']'));
    if (kb_span_ends(text, ">"))
        text = kb_span_trim(drop_group(text, '<', '>'));
    text = drop_name(text);
    if (!kb_span_ends(text, "::"))
        return text.data + text.size;
    text.size -= 2;
    bool is_qualified = kb_span_ends(text, ">") || drop_name(text).size < text.size;
    return is_qualified ? start_of_kernel(text) : text.data + text.size;
}

/* The closing ">>>" is the one that the arguments follow, since the geometry may end in a
 * template. */
static bool find_closing(launch_syntax *out, kb_tokens tokens)
{
    for (kb_span token; kb_tokens_next(&token, &tokens) && !kb_span_is(token, ";");) {
        kb_tokens ahead = tokens;
        kb_span arguments;
        if (!kb_span_is(token, ">") || !take_run(&ahead, ">", 2))
            continue;
        out->closing = (kb_span){token.data, (size_t)(ahead.rest.data - token.data)};
        if (kb_span_take_group(&arguments, &ahead.rest, '(')) {
            out->end = ahead.rest.data;
            return true;
        }
    }
    return false;
}

/* `before` is the statement up to a '<', and `after` stands just past that. False if it does not
 * open a launch. */
static bool read_launch(launch_syntax *out, kb_span before, kb_tokens after)
{
    if (!take_run(&after, "<", 2) || kb_span_ends(kb_span_trim(before), "operator"))
        return false;
    const char *opening = before.data + before.size;
    out->kernel = start_of_kernel(before);
    out->opening = (kb_span){opening, (size_t)(after.rest.data - opening)};
    return find_closing(out, after);
}

static void rewrite_launch(translator *self, kb_span token)
{
    launch_syntax launch;
    const char *floor = KB_MAX(self->statement, self->editor.uncopied);
    if (!read_launch(&launch, kb_span_between(floor, token.data), self->tokens))
        return;
    kb_source_insert(&self->editor, launch.kernel, "kb_cpu::launcher([&](auto &...kb_args) { ");
    kb_source_replace(&self->editor, launch.opening,
                      "(kb_args...); }, __builtin_FILE(), __builtin_LINE(), ");
    kb_source_replace(&self->editor, launch.closing, ")");
    self->launch_end = launch.end;
}

static void take_launch_bounds(translator *self, kb_span token)
{
    kb_span rest = kb_span_trim(self->tokens.rest);
    const char *start = rest.data;
    kb_span inside;
    if (!kb_span_take_group(&inside, &rest, '('))
        return;
    self->launch_bounds = kb_span_between(start, rest.data);
    kb_source_replace(&self->editor, kb_span_between(token.data, rest.data), "");
}

/* Moves the launch bounds into the kernel's body as a check. A prototype just loses them. */
static void place_launch_bounds(translator *self, kb_span token)
{
    if (kb_span_is(token, "{")) {
        kb_source_insert(&self->editor, kb_span_end(token), "kb_cpu::check_launch_bounds");
        kb_buffer_printf(&self->editor.text, "%.*s;", KB_SPAN_ARGS(self->launch_bounds));
    }
    self->launch_bounds = (kb_span){0};
}

/* A GPU's compiler unrolls a loop only if its step is a constant, which that of a loop over the
 * whole grid is not. The host's compiler knows which it is. */
static void note_varying_step(translator *self)
{
    kb_span rest = self->tokens.rest;
    kb_span head;
    kb_span part;
    if (!kb_span_take_group(&head, &rest, '(') || memchr(head.data, '#', head.size))
        return;
    for (int i = 0; i < 3; i++) {
        if (!kb_span_next_item(&part, &head, i < 2 ? ';' : ','))
            return;
    }
    kb_span step = part;
    if (kb_span_take_name(&step).size == 0 || !kb_span_take(&step, "+=") ||
        memchr(step.data, '\n', step.size) || memchr(step.data, '<', step.size))
        return;
    kb_source_insert(&self->editor, part.data, "");
    kb_buffer_printf(&self->editor.text,
                     "__builtin_is_constant_evaluated() || __builtin_constant_p(%.*s) || "
                     "kb_cpu::note_loop(KB_CPU_ROUND, 0), ",
                     KB_SPAN_ARGS(step));
}

static void read_token(translator *self, kb_span token)
{
    if (self->launch_bounds.size > 0 && token.data >= self->editor.uncopied &&
        strchr(";{", token.data[0]))
        place_launch_bounds(self, token);
    if (strchr("#;{}", token.data[0])) {
        self->statement = NULL;
        if (token.data[0] == '#' && token.data >= self->editor.uncopied)
            read_directive(self, token);
        return;
    }
    if (!self->statement)
        self->statement = token.data;
    if (kb_span_is(token, "__shared__") && self->statement >= self->editor.uncopied)
        rewrite_shared(self);
    else if (kb_span_is(token, "kb_launch_bounds"))
        take_launch_bounds(self, token);
    else if (kb_span_is(token, "<") && token.data >= self->editor.uncopied &&
             !self->in_system_header)
        rewrite_launch(self, token);
    else if (kb_span_is(token, "__null") && token.data >= self->editor.uncopied &&
             token.data < self->launch_end)
        kb_source_replace(&self->editor, token,
                          "nullptr"); /* NULL would be passed on as a number. */
    else if (kb_span_is(token, "for") && self->notes_loops && !self->in_system_header &&
             token.data >= self->editor.uncopied)
        note_varying_step(self);
    else if (kb_word_is_among(token, "asm __asm__ __asm"))
        check_asm(self);
    else if (!self->in_system_header)
        check_name(self, token);
}

void kb_translate(kb_translation *out, const char *preprocessed, bool notes_loops)
{
    *out = (kb_translation){0};
    translator self = {
        .out = out,
        .tokens = kb_tokens_of(preprocessed),
        .editor.uncopied = preprocessed,
        .launch_end = preprocessed,
        .file = kb_span_of(""),
        .notes_loops = notes_loops,
    };
    kb_span token;
    while (kb_tokens_next(&token, &self.tokens))
        read_token(&self, token);
    kb_buffer_puts(&self.editor.text, self.editor.uncopied);
    out->text = self.editor.text;
}

void kb_translation_free(kb_translation *translation)
{
    kb_buffer_free(&translation->text);
    kb_buffer_free(&translation->refusal);
    kb_buffer_free(&translation->possible_gpu_feature);
}

/* GCC says "a.cu:3: fatal error: x.h: No such…", and Clang "…: fatal error: 'x.h' file not…". */
bool kb_translate_missing_header(kb_buffer *out, const char *messages)
{
    static const char fatal[] = ": fatal error: ";
    const char *found = strstr(messages, fatal);
    if (!found)
        return false;
    const char *line_end = memrchr(messages, '\n', (size_t)(found - messages));
    kb_span place = kb_span_between(line_end ? line_end + 1 : messages, found);
    const char *name = found + strlen(fatal);
    name += *name == '\'';
    kb_span header = {name, strcspn(name, ":'\n")};

    if (!is_toolkit_header(header))
        return false;
    kb_buffer_printf(out, "%.*s: <%.*s> " REFUSAL, KB_SPAN_ARGS(place), KB_SPAN_ARGS(header));
    return true;
}
