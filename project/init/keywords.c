#include "project/init/keywords.h"

#include "spec/cpp/outline.h"

/* The result holds 1 + the offset of the "const" of each real outside all functions. It is empty
 * unless one of them is computed from another constant. */
static kb_map find_constant_reals(const char *code)
{
    kb_outline outline = kb_outline_read(kb_span_of(code), "");
    kb_map reals = {0};
    bool has_derived = false;
    KB_EACH (each, outline.declarations) {
        const kb_span *word = each->tokens.first + kb_span_is(*each->tokens.first, "static");
        if (each->kind != KB_DECLARES_OTHER || !kb_span_is(*word, "const") ||
            !kb_word_is_among(word[1], "float double") ||
            !kb_slice_is_at(each->tokens, word + 3, "=") ||
            kb_outline_place(&outline, word)->written.data != word->data)
            continue;
        kb_map_set(&reals, 1 + (size_t)(word->data - code), 1);
        for (word += 4; word < each->tokens.end; word++)
            has_derived |= kb_outline_find(&outline, *word) != NULL;
    }
    if (!has_derived)
        kb_map_free(&reals);
    kb_outline_free(&outline);
    return reals;
}

char *kb_keywords_adapt(const char *code)
{
    kb_map reals = find_constant_reals(code);
    kb_source_editor editor = {.uncopied = code};
    kb_tokens tokens = kb_tokens_of(code);
    kb_span previous = kb_span_of("");
    for (kb_span token; kb_tokens_next(&token, &tokens); previous = token) {
        const char *end = kb_span_end(token);
        if (kb_map_get(&reals, 1 + (size_t)(token.data - code)))
            kb_source_replace(&editor, token, "constexpr");
        if (kb_span_is(token, "register") &&
            !kb_word_is_among(previous, "define undef ifdef ifndef"))
            kb_source_replace(&editor, kb_span_between(token.data, end + strspn(end, " \t")), "");
    }
    kb_map_free(&reals);
    return kb_source_finish(&editor);
}
