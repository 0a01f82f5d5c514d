/* Python has other comments and strings than C++, so the scanner in spec/cpp cannot read it. */
#include "spec/kernel/python_parts.h"

#include <ctype.h>

/* These words continue the Python statement before them. */
#define CONTINUATIONS "else elif except finally"

static size_t size_of_string(const char *text)
{
    size_t quotes = text[1] == text[0] && text[2] == text[0] ? 3 : 1;
    size_t size = quotes;
    while (text[size] && strncmp(text + size, text, quotes) != 0)
        size += text[size] == '\\' && text[size + 1] ? 2 : 1;
    return text[size] ? size + quotes : size;
}

static size_t size_of_token(const char *text)
{
    if (text[0] == '"' || text[0] == '\'')
        return size_of_string(text);
    size_t size = 0;
    while (kb_is_name_char(text[size]))
        size++;
    return KB_MAX(size, 1);
}

static void classify(kb_source_part *part)
{
    const kb_spans *tokens = &part->tokens;
    kb_span first = tokens->items[0];
    bool is_text = strchr("\"'", tokens->items[tokens->count - 1].data[0]) && tokens->count <= 2;
    part->kind =
        is_text || kb_word_is_among(first, "import from") ? KB_PART_SUPPORT : KB_PART_OTHER;
    bool is_definition = first.data[0] == '@' || kb_word_is_among(first, "def class async");
    for (size_t i = 0; is_definition && i + 1 < tokens->count; i++) {
        if (kb_word_is_among(tokens->items[i], "def class")) {
            part->kind = kb_span_is(tokens->items[i], "def") ? KB_PART_FUNCTION : KB_PART_OTHER;
            KB_PUSH(part->names, tokens->items[i + 1]);
            return;
        }
    }
    if (kb_word_is_among(first, "if for while try with assert print"))
        return;
    /* An assignment declares its targets, and any other statement belongs to its first name. */
    for (size_t i = 0; part->kind == KB_PART_OTHER && i < tokens->count; i += 2) {
        KB_PUSH(part->names, tokens->items[i]);
        if (i + 1 == tokens->count || !kb_span_is(tokens->items[i + 1], ","))
            return;
    }
}

kb_source_parts kb_python_parts_read(const char *source)
{
    kb_source_parts parts = {0};
    int line = 1;
    int brackets = 0;
    bool follows_decorator = false;
    for (const char *at = source; *at;) {
        kb_span token = {at, *at == '#' ? strcspn(at, "\n") : size_of_token(at)};
        bool is_code = *at != '#' && !isspace((unsigned char)*at);
        bool starts_line = brackets == 0 && (parts.count == 0 || at[-1] == '\n');
        if (is_code && starts_line) {
            if (!follows_decorator && (parts.count == 0 || !kb_word_is_among(token, CONTINUATIONS)))
                KB_PUSH(parts, (kb_source_part){.line = line});
            follows_decorator = *at == '@';
        }
        if (is_code) {
            KB_PUSH(parts.items[parts.count - 1].tokens, token);
            brackets += (strchr("([{", *at) != NULL) - (strchr(")]}", *at) != NULL);
        }
        for (; at < token.data + token.size; at++)
            line += *at == '\n';
    }
    KB_EACH (part, parts)
        classify(part);
    return parts;
}
