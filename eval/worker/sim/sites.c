#include "eval/worker/sim/sites.h"

#include "base/text.h"
#include "eval/worker/sim/inlining.h"
#include "eval/worker/sim/operations.h"
#include "spec/cpp/tokens.h"

#define BRANCH_HOOK "__sanitizer_cov_trace_pc"
#define LABEL ".Lkb_site_%d"

/* What these files do stands for single instructions, which they report themselves. */
#define UNCOUNTED_FILES "kb_narrow.h kb_sync.h kb_watch.h mma.h"

/* These hold no access to the user's data, and may have a kernel inlined into their functions. */
#define LAUNCHING_FILES "kb_launch.h kb_runtime.h"

enum {
    MOST_FILES = 4096,
    MOST_LINES = 1 << 20,
};

enum {
    LOCAL_LOAD = 1,
    LOCAL_STORE = 2,
    LOCAL_RARELY = 4,
};

typedef enum {
    FILE_OTHER, /* A header of the user's, or of the C++ library. */
    FILE_KERNEL,
    FILE_OURS,
    FILE_HALVES, /* Ours too. Only its calls count, since the rest is the work of emulating. */
    FILE_UNCOUNTED,
    FILE_LAUNCHING,
} file_kind;

typedef struct {
    int line;
    kb_operations operations;
} line_operations;

/* Follows the .file and .loc directives, which PTX has too. */
typedef struct {
    const kb_site_options *options;
    file_kind files[MOST_FILES];
    file_kind file;
    int line; /* The last one in the kernel's file. */
} position;

typedef struct {
    position at;
    kb_inlining inlining;
    kb_buffer *out;
    kb_buffer calls; /* These two are rows of the table. */
    kb_buffer others;
    int call_count;
    int block; /* The call that began the present basic block; -1 between two. */
    KB_ARRAY(line_operations) parts;
    KB_ARRAY(uint8_t) local_accesses; /* By line, a set of the LOCAL_ bits. */
    bool is_at_function_start;
    bool is_in_uncounted_function;
} scanner;

static kb_span take_word(kb_span *rest)
{
    *rest = kb_span_trim(*rest);
    size_t size = 0;
    while (size < rest->size && !strchr(" \t,", rest->data[size]))
        size++;
    kb_span word = {rest->data, size};
    *rest = kb_span_trim(kb_span_from(*rest, KB_MIN(size + 1, rest->size)));
    return word;
}

static int take_number(kb_span *rest)
{
    long number = strtol(take_word(rest).data, NULL, 10);
    return number > 0 && number < INT32_MAX ? (int)number : 0;
}

static kb_span last_part(kb_span path)
{
    const char *slash = memrchr(path.data, '/', path.size);
    return slash ? kb_span_between(slash + 1, kb_span_end(path)) : path;
}

/* Clang gives the folder and the name as two strings, and GCC as one. */
static file_kind kind_of_file(const kb_site_options *options, kb_span strings)
{
    const char *close = memrchr(strings.data, '"', strings.size);
    const char *open = close ? memrchr(strings.data, '"', (size_t)(close - strings.data)) : NULL;
    if (!open)
        return FILE_OTHER;
    kb_span name = last_part(kb_span_between(open + 1, close));
    if (kb_span_equal(name, last_part(options->file)))
        return FILE_KERNEL;
    if (kb_word_is_among(name, UNCOUNTED_FILES))
        return FILE_UNCOUNTED;
    if (kb_word_is_among(name, LAUNCHING_FILES))
        return FILE_LAUNCHING;
    if (kb_span_is(name, "kb_16_bits.h"))
        return FILE_HALVES;
    return kb_span_starts(name, "kb_") || kb_span_starts(name, "cuda_") ? FILE_OURS : FILE_OTHER;
}

static void follow_directive(position *at, kb_span directive, kb_span rest)
{
    bool is_file = kb_span_is(directive, ".file");
    if (!is_file && !kb_span_is(directive, ".loc"))
        return;
    int number = take_number(&rest) % MOST_FILES;
    if (is_file) {
        at->files[number] = kind_of_file(at->options, rest);
        return;
    }
    at->file = at->files[number];
    int line = take_number(&rest);
    if (at->file == FILE_KERNEL && line > 0 && line < MOST_LINES)
        at->line = line;
}

/* A sine has a rare slow path that uses local memory, and printf puts its arguments there. */
static int local_uses_in(kb_span line)
{
    if (kb_span_find(line, "i2opi") || kb_span_find(line, "trig_reduction") ||
        kb_span_find(line, "vprintf"))
        return LOCAL_RARELY;
    if (kb_span_find(line, "ld.local"))
        return LOCAL_LOAD;
    return kb_span_find(line, "st.local") ? LOCAL_STORE : 0;
}

/* PTX lists its files at its end, so it is read twice. */
static void find_local_accesses(scanner *self, const char *ptx)
{
    for (int pass = 0; pass < 2; pass++) {
        kb_span rest = kb_span_of(ptx);
        for (kb_span line; kb_span_next_line(&line, &rest);) {
            int kinds = local_uses_in(line);
            kb_span word = take_word(&line);
            follow_directive(&self->at, word, line);
            KB_EXTEND_TO(self->local_accesses, self->at.line);
            self->local_accesses.items[self->at.line] |= (uint8_t)(pass * kinds);
        }
    }
    self->at = (position){.options = self->at.options};
}

static void add_row(kb_buffer *rows, const char *address, kb_row_kind kind, int line, int number,
                    const int32_t *operations)
{
    kb_buffer_printf(rows, ".8byte %s\n.4byte %d, %d, %d", address, kind, line, number);
    for (size_t i = 0; i < KB_OPERATION_KINDS; i++)
        kb_buffer_printf(rows, ", %d", operations ? operations[i] : 0);
    kb_buffer_puts(rows, "\n.balign 8\n");
}

static void end_block(scanner *self)
{
    if (self->block < 0)
        return;
    KB_EACH (part, self->parts) {
        kb_operations_fuse(&part->operations);
        add_row(&self->others, "0", KB_ROW_OPERATIONS, part->line, self->block,
                part->operations.of);
    }
    self->parts.count = 0;
    self->block = -1;
}

/* Code from a header gets the line that called it. Where the compiler does not say which that is,
 * it gets the last line before it. */
static int line_here(const scanner *self)
{
    int call_line = self->at.file == FILE_KERNEL ? 0 : kb_inlining_line(&self->inlining);
    return call_line > 0 ? call_line : self->at.line;
}

static kb_operations *operations_here(scanner *self)
{
    int line = line_here(self);
    KB_EACH (part, self->parts) {
        if (part->line == line)
            return &part->operations;
    }
    line_operations part = {.line = line};
    if ((size_t)line < self->local_accesses.count &&
        self->local_accesses.items[line] < LOCAL_RARELY)
        part.operations.of[KB_COUNT_LOCAL] = __builtin_popcount(self->local_accesses.items[line]);
    KB_PUSH(self->parts, part);
    return &self->parts.items[self->parts.count - 1].operations;
}

static kb_math_mode math_mode(const scanner *self)
{
    if (self->at.file == FILE_OURS || self->at.file == FILE_HALVES)
        return KB_MATH_EMULATED;
    return self->at.options->has_fast_math ? KB_MATH_FAST : KB_MATH_EXACT;
}

static bool is_counted(const scanner *self)
{
    return self->at.file != FILE_UNCOUNTED && self->at.file != FILE_LAUNCHING;
}

/* A call that would only report our own code is left out. */
static void read_call(scanner *self, kb_span line, kb_span operand)
{
    kb_span function = kb_span_take_name(&operand);
    bool is_branch = kb_span_is(function, BRANCH_HOOK);
    bool is_access = kb_span_starts(function, "__tsan_") && !kb_span_find(function, "mem");
    if (self->is_in_uncounted_function ? is_branch || is_access : is_access && !is_counted(self))
        return;
    kb_buffer_printf(self->out, "%.*s\n", KB_SPAN_ARGS(line));
    if (self->is_in_uncounted_function)
        return;
    kb_label label = kb_label_format(LABEL, self->call_count);
    kb_buffer_printf(self->out, "%s:\n", label.text);
    add_row(&self->calls, label.text, KB_ROW_CALL, line_here(self), 0, NULL);
    if (is_branch) {
        end_block(self);
        self->block = self->call_count;
    } else if (function.size > 0 && self->at.file != FILE_LAUNCHING) {
        kb_operations_add_call(operations_here(self), function, math_mode(self));
    }
    self->call_count++;
}

/* The translator makes a shared variable a static one of its function, whose name begins so. */
static void read_variable(scanner *self, kb_span rest)
{
    kb_span name = take_word(&rest);
    int bytes = take_number(&rest);
    bool is_ours = kb_span_find(name, "kb_") || kb_span_starts(name, "_ZG");
    if (bytes == 0 || is_ours || kb_span_starts(name, "."))
        return;
    char *address = kb_span_dup(name);
    add_row(&self->others, address, kb_span_starts(name, "_ZZ") ? KB_ROW_SHARED : KB_ROW_GLOBAL, 0,
            bytes, NULL);
    free(address);
}

static void read_directive(scanner *self, kb_span directive, kb_span rest)
{
    follow_directive(&self->at, directive, rest);
    if (kb_word_is_among(directive, ".comm .size"))
        read_variable(self, rest);
    if (kb_span_is(directive, ".loc") && self->is_at_function_start) {
        self->is_at_function_start = false;
        self->is_in_uncounted_function = self->at.file == FILE_UNCOUNTED;
    }
}

static void begin_function(scanner *self)
{
    end_block(self);
    self->parts.count = 0;
    self->at.line = 0;
    self->is_at_function_start = true;
}

/* What follows a jump belongs to the next block, whose hook the compiler may call a little late. */
static void read_instruction(scanner *self, kb_span mnemonic, kb_span operands)
{
    if (kb_word_is_among(mnemonic, "jmp jmpq b br ret retq"))
        end_block(self);
    else if (is_counted(self) && self->at.file != FILE_HALVES && !self->is_in_uncounted_function)
        kb_operations_add_instruction(operations_here(self),
                                      kb_label_format("%.*s", KB_SPAN_ARGS(mnemonic)).text,
                                      operands, math_mode(self));
}

static void read_line(scanner *self, kb_span line)
{
    kb_span rest = line;
    kb_span word = take_word(&rest);
    if (kb_word_is_among(word, "call callq bl")) {
        read_call(self, line, rest);
        return;
    }
    kb_buffer_printf(self->out, "%.*s\n", KB_SPAN_ARGS(line));
    if (kb_span_starts(word, ".L"))
        kb_inlining_pass_label(&self->inlining, word);
    else if (kb_span_starts(word, "."))
        read_directive(self, word, rest);
    else if (kb_span_ends(word, ":"))
        begin_function(self);
    else if (word.size > 0 && kb_is_name_char(word.data[0]))
        read_instruction(self, word, rest);
}

bool kb_sites_add_table(kb_buffer *out, const char *assembly, const kb_site_options *options)
{
    scanner *self = KB_NEW(scanner);
    *self = (scanner){.at.options = options, .out = out, .block = -1};
    self->inlining = kb_inlining_read(assembly, last_part(options->file));
    if (options->ptx)
        find_local_accesses(self, options->ptx);
    kb_span rest = kb_span_of(assembly);
    for (kb_span line; kb_span_next_line(&line, &rest);)
        read_line(self, line);
    end_block(self);
    add_row(&self->others, "0", KB_ROW_END, 0, 0, NULL);
    kb_buffer_printf(out, ".data\n.balign 8\n.globl " KB_SITE_TABLE "\n" KB_SITE_TABLE ":\n%s%s",
                     kb_buffer_text(&self->calls), kb_buffer_text(&self->others));
    bool fits = self->call_count < KB_MAX_SITES;
    kb_buffer_free(&self->calls);
    kb_buffer_free(&self->others);
    kb_inlining_free(&self->inlining);
    free(self->parts.items);
    free(self->local_accesses.items);
    free(self);
    return fits;
}
