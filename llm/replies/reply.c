/* Finds the kernel in what a model wrote. */
#include "llm/replies/reply.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "llm/phrases.h"
#include "llm/replies/edits.h"
#include "spec/kernel/source.h"

/* The fenced code blocks of a Markdown text. */

typedef struct {
    kb_span body;
    size_t indent; /* Of the opening fence. */
    bool closed;
} code_block;

enum {
    SHORTEST_FENCE = 3,
};

typedef struct {
    char symbol;
    size_t length; /* 0 if the line is no fence. */
    size_t indent;
    kb_span tag;
} fence;

static size_t count_blanks(kb_span line)
{
    size_t count = 0;
    while (count < line.size && (line.data[count] == ' ' || line.data[count] == '\t'))
        count++;
    return count;
}

static fence read_fence(kb_span line)
{
    kb_span text = kb_span_trim(line);
    if (!kb_span_starts(text, "`") && !kb_span_starts(text, "~"))
        return (fence){0};
    fence found = {.symbol = text.data[0], .indent = count_blanks(line)};
    while (found.length < text.size && text.data[found.length] == found.symbol)
        found.length++;
    found.tag = kb_span_from(text, found.length);
    bool is_inline_code = memchr(found.tag.data, '`', found.tag.size) != NULL;
    return found.length < SHORTEST_FENCE || is_inline_code ? (fence){0} : found;
}

/* Models also open a block at the end of a sentence: "Here it is: ```cuda". */
static fence read_opening(kb_span line)
{
    fence found = read_fence(line);
    if (found.length > 0)
        return found;
    const char *tick = memrchr(line.data, '`', line.size);
    size_t end = tick ? (size_t)(tick - line.data) + 1 : 0;
    if (end < SHORTEST_FENCE)
        return found;
    found = read_fence(kb_span_from(line, end - SHORTEST_FENCE));
    bool is_word = found.tag.size > 0 && kb_is_name_char(found.tag.data[0]) &&
                   !memchr(found.tag.data, ' ', found.tag.size);
    return is_word ? found : (fence){0};
}

/* Where the body ends in this line; NULL if it goes on. The fence may follow a last brace. */
static const char *find_closing(fence opening, kb_span line)
{
    if (kb_span_starts(line, "}"))
        line = kb_span_from(line, 1);
    fence found = read_fence(line);
    bool closes = found.symbol == opening.symbol && found.length >= opening.length;
    return closes && found.tag.size == 0 ? line.data : NULL;
}

static bool next_block(code_block *out, kb_span *rest)
{
    fence opening = {0};
    kb_span line;
    while (opening.length == 0 && kb_span_next_line(&line, rest))
        opening = read_opening(line);
    if (opening.length == 0)
        return false;

    *out = (code_block){.body = *rest, .indent = opening.indent};
    const char *end = NULL;
    while (!end && kb_span_next_line(&line, rest))
        end = find_closing(opening, line);
    out->closed = end != NULL;
    if (end)
        out->body.size = (size_t)(end - out->body.data);
    return true;
}

/* The body without the fence's indentation, ending in a newline. The caller frees it. */
static char *text_of_block(const code_block *block)
{
    kb_buffer text = {0};
    kb_span rest = block->body;
    for (kb_span line; kb_span_next_line(&line, &rest);) {
        size_t blanks = count_blanks(line);
        line = kb_span_from(line, KB_MIN(blanks, block->indent));
        kb_buffer_add(&text, line.data, line.size);
        kb_buffer_putc(&text, '\n');
    }
    return kb_buffer_take(&text);
}

/* A reply with a whole file is held to the EVOLVE-BLOCK regions of the kernel that it rewrites. */

/* The frozen text in front of region number `before`, or after the last one, with its markers. */
static kb_span frozen_part(const char *source, const kb_regions *regions, size_t before)
{
    kb_span previous = before > 0 ? regions->items[before - 1] : (kb_span){source, 0};
    const char *start = previous.data + previous.size;
    if (before == regions->count)
        return kb_span_of(start);
    return (kb_span){start, (size_t)(regions->items[before].data - start)};
}

static kb_span without_markers(kb_span part)
{
    kb_span rest = part;
    for (kb_span line; kb_span_next_line(&line, &rest);) {
        if (kb_span_find(line, KB_REGION_END))
            part = rest;
        else if (kb_span_find(line, KB_REGION_START))
            part.size = (size_t)(line.data - part.data);
    }
    return part;
}

static bool is_kept_or_left_out(kb_span written, kb_span frozen)
{
    written = without_markers(written);
    return kb_span_trim(written).size == 0 ||
           kb_lines_differ_in_blanks_only(written, without_markers(frozen));
}

static int join(kb_buffer *out, const char *code, const kb_regions *written, const char *base,
                const kb_regions *allowed, kb_error *err)
{
    if (written->count != allowed->count)
        return kb_fail(err, KB_EINPUT,
                       "the kernel has %zu EVOLVE-BLOCK regions and the reply has %zu; keep every "
                       "marker line, and add none",
                       allowed->count, written->count);
    for (size_t i = 0; i <= allowed->count; i++) {
        kb_span frozen = frozen_part(base, allowed, i);
        if (!is_kept_or_left_out(frozen_part(code, written, i), frozen))
            return kb_fail(err, KB_EINPUT,
                           "the reply changes frozen code; only the lines between " KB_REGION_START
                           " and " KB_REGION_END " may change");
        kb_buffer_add(out, frozen.data, frozen.size);
        if (i < written->count)
            kb_buffer_add(out, written->items[i].data, written->items[i].size);
    }
    return KB_OK;
}

/* Drops any region markers that a model has made up, since they would freeze the rest of the file
 * for all its descendants. */
static void add_unmarked(kb_buffer *out, const char *code)
{
    kb_span rest = kb_span_of(code);
    for (kb_span line; kb_span_next_line(&line, &rest);) {
        if (!kb_has_region_marker(line))
            kb_buffer_add(out, line.data, (size_t)(rest.data - line.data));
    }
}

int kb_reply_splice(char **out, const char *code, const char *base, kb_error *err)
{
    kb_regions allowed;
    kb_regions written = {0};
    kb_buffer text = {0};
    int status = kb_regions_find(&allowed, base, KB_KERNEL_FILE, err);
    if (status == KB_OK && allowed.count == 0) {
        add_unmarked(&text, code);
    } else if (status == KB_OK) {
        status = kb_regions_find(&written, code, "reply", err);
        if (status == KB_OK)
            status = join(&text, code, &written, base, &allowed, err);
    }
    *out = status == KB_OK ? kb_buffer_take(&text) : NULL;
    kb_buffer_free(&text);
    free(written.items);
    free(allowed.items);
    return status;
}

/* Reading a reply. */

#define THINK_START "<think>"
#define THINK_END "</think>"

enum {
    LONGEST_REFUSAL_BYTES = 600,
};

/* These tell a kernel's file from a snippet, in any of its forms. "):" ends a Python `def`. */
static const char *const code_markers[] = {
    "//@ launch",    "__global__", "extern \"C\"", "@triton.jit",   "import torch",
    "import triton", "def run(",   "):\n",         KB_REGION_START,
};

kb_reply_parts kb_reply_split(kb_span reply)
{
    /* Some chat templates write the opening tag themselves, so the closing one may stand alone. */
    kb_span answer = reply;
    for (const char *end; (end = kb_span_find(answer, THINK_END));)
        answer = kb_span_from(answer, (size_t)(end - answer.data) + strlen(THINK_END));
    if (kb_span_starts(kb_span_trim(answer), THINK_START) || kb_span_find(answer, "\n" THINK_START))
        answer = kb_span_from(answer, answer.size);
    return (kb_reply_parts){{reply.data, reply.size - answer.size}, answer};
}

bool kb_reply_looks_whole(const char *reply, bool wants_code)
{
    kb_span answer = kb_reply_split(kb_span_of(reply)).answer;
    bool has_code = kb_edits_are_in(answer);
    if (kb_span_trim(answer).size == 0 || (has_code && !kb_edits_are_whole(answer)))
        return false;
    for (code_block block; next_block(&block, &answer); has_code = true) {
        if (!block.closed)
            return false;
    }
    return has_code || !wants_code;
}

bool kb_reply_declines(const char *answer)
{
    return strlen(answer) <= LONGEST_REFUSAL_BYTES && !strpbrk(answer, "{=`") &&
           kb_mentions(answer, KB_PHRASES("I can't", "I can\u2019t", "I cannot", "I won't",
                                          "unable to", "not able to")) &&
           kb_mentions(answer, KB_PHRASES("help", "assist", "comply", "provide"));
}

static size_t count_shared_markers(kb_span code, const char *base)
{
    size_t count = 0;
    for (size_t i = 0; i < KB_COUNT(code_markers); i++)
        count += kb_span_find(code, code_markers[i]) && (!*base || strstr(base, code_markers[i]));
    return count;
}

static int reject_truncated(kb_error *err)
{
    return kb_fail(err, KB_EINPUT,
                   "the reply was cut off at the limit on its length before the code was "
                   "complete; think and explain less");
}

/* "// the rest of the row" is an honest comment; "// ... rest unchanged" stands for lost code. */
static bool is_placeholder(kb_span line)
{
    static const char *const subjects[] = {
        "rest of the code", "rest of the file", "rest of the kernel",
        "rest of code",     "rest unchanged",   "rest is",
        "existing code",    "remaining code",   NULL,
    };
    static const char *const elisions[] = {
        "unchanged",      "is the same",   "remains the same",
        "stays the same", "same as",       "as before",
        "omitted",        "existing code", NULL,
    };
    if (kb_span_is(line, "..."))
        return true;
    if (!kb_span_take(&line, "//") && !kb_span_take(&line, "/*") && !kb_span_take(&line, "# "))
        return false;
    bool has_ellipsis = kb_span_take(&line, "...") || kb_span_take(&line, "\u2026");
    char *comment = kb_span_dup(line);
    int signs = has_ellipsis + kb_mentions(comment, subjects);
    bool has_two_signs = signs == 2 || (signs == 1 && kb_mentions(comment, elisions));
    free(comment);
    return has_two_signs;
}

static int check_complete(const char *source, const char *base, kb_error *err)
{
    kb_span rest = kb_span_of(source);
    for (kb_span line; kb_span_next_line(&line, &rest);) {
        line = kb_span_trim(line);
        if (is_placeholder(line) && !memmem(base, strlen(base), line.data, line.size))
            return kb_fail(err, KB_EINPUT,
                           "the reply leaves code out with a placeholder; write every line\n%.*s",
                           KB_SPAN_ARGS(line));
    }
    return KB_OK;
}

static bool is_diff(kb_span code)
{
    for (kb_span line; kb_span_next_line(&line, &code);) {
        if (kb_span_starts(line, "@@ ") || kb_span_starts(line, "+  "))
            return true;
    }
    return false;
}

/* Models put a title such as "# Before" above what they quote. */
static kb_span without_title(kb_span code)
{
    kb_span rest = code;
    for (kb_span line; kb_span_next_line(&line, &rest); code = rest) {
        line = kb_span_trim(line);
        bool is_comment = kb_span_starts(line, "# ") || kb_span_starts(line, "// ") ||
                          (kb_span_starts(line, "/*") && kb_span_find(line, "*/"));
        if (line.size > 0 && !is_comment)
            break;
    }
    return code;
}

/* A block is there only to explain the rewrite if it quotes the base, is abridged, or is a diff. */
static bool only_explains(const code_block *block, const char *base)
{
    char *code = text_of_block(block);
    kb_span quote = kb_span_trim(without_title(kb_span_of(code)));
    kb_error ignored;
    bool explains = kb_lines_match(base, quote).count > 0 || is_diff(kb_span_of(code)) ||
                    check_complete(code, base, &ignored) != KB_OK;
    free(code);
    return explains;
}

/* Gives 0 for a block that cannot be the kernel. New code always ranks above a block that only
 * explains. */
static size_t rank_of(const code_block *block, bool truncated, const char *base)
{
    size_t score = count_shared_markers(block->body, base);
    if (score == 0 || (truncated && !block->closed))
        return 0;
    if (only_explains(block, base))
        return truncated ? 0 : score;
    return score + KB_COUNT(code_markers);
}

/* Takes the last of the blocks that look most like a whole kernel, or else the whole answer if that
 * is bare code. */
static int find_code(code_block *out, kb_span answer, bool truncated, const char *base,
                     kb_error *err)
{
    /* Most replies are whole and have one block, which then needs no costly ranking. */
    kb_span rest = answer;
    code_block second;
    if (!truncated && next_block(out, &rest) && !next_block(&second, &rest) &&
        count_shared_markers(out->body, base) > 0)
        return KB_OK;

    size_t best = 0;
    bool has_fence = false;
    rest = answer;
    for (code_block block; next_block(&block, &rest); has_fence = true) {
        size_t rank = rank_of(&block, truncated, base);
        if (rank > 0 && rank >= best) {
            best = rank;
            *out = block;
        }
    }
    if (best > 0)
        return KB_OK;
    if (truncated)
        return reject_truncated(err);
    *out = (code_block){.body = answer};
    if (has_fence)
        return kb_fail(err, KB_EINPUT,
                       "no code block in the reply defines a kernel; send the whole file");
    bool has_body = kb_span_find(answer, "{") || kb_span_find(answer, "\ndef ");
    if (!has_body || count_shared_markers(answer, base) == 0)
        return kb_fail(err, KB_EINPUT,
                       "the reply holds no code; send the whole file in one fenced block");
    return KB_OK;
}

static int read_file(char **out, kb_span answer, bool truncated, const char *base, kb_error *err)
{
    code_block block;
    if (find_code(&block, answer, truncated, base, err) != KB_OK)
        return KB_EINPUT;
    char *code = text_of_block(&block);
    int status = kb_reply_splice(out, code, base, err);
    free(code);
    return status;
}

static int read_answer(char **out, kb_span answer, bool truncated, const char *base, kb_error *err)
{
    bool has_edits = kb_edits_are_in(answer);
    bool is_empty = kb_span_trim(answer).size == 0;
    /* Even if the edits that came are whole, those that were to follow are lost. */
    if (truncated && (has_edits || is_empty))
        return reject_truncated(err);
    if (is_empty)
        return kb_fail(err, KB_EINPUT, "the reply holds no answer, apart from any thinking");
    if (has_edits)
        return kb_edits_apply(out, answer, base, err);
    return read_file(out, answer, truncated, base, err);
}

int kb_reply_read(char **out, const char *reply, bool truncated, const char *base, kb_error *err)
{
    *out = NULL;
    /* A service's reply comes out of JSON, so it may still have CRLF line ends or a mark. */
    char *text;
    if (kb_text_decode(&text, kb_span_of(reply), err) != KB_OK)
        return KB_EINPUT;
    int status = read_answer(out, kb_reply_split(kb_span_of(text)).answer, truncated, base, err);
    if (status == KB_OK)
        status = check_complete(*out, base, err);
    if (status != KB_OK) {
        free(*out);
        *out = NULL;
    }
    free(text);
    return status;
}
