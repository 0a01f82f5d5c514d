#include "project/init/definitions.h"

#include "project/init/sites.h"

kb_slice kb_definition_of(const kb_outline *outline, kb_span name)
{
    const kb_declaration *found = kb_outline_find(outline, name);
    kb_slice meaning = {0};
    for (size_t i = 0; found && found->kind == KB_DECLARES_OTHER && i < found->names.count; i++) {
        const kb_span *declared = found->names.items[i];
        if (!kb_same_token(*declared, name))
            continue;
        if (kb_span_is(*found->tokens.first, "typedef"))
            return (kb_slice){found->tokens.first + 1, declared};
        kb_slice rest = {declared + 2, found->tokens.end - 1};
        const kb_span *brace = kb_slice_find((kb_slice){found->tokens.first, declared}, "{");
        if (brace)
            rest.end = KB_MIN(kb_slice_inside(found->tokens, brace).end, rest.end);
        if (kb_span_is(declared[1], "=") && rest.first < rest.end)
            meaning = kb_nth_item(rest, 0);
    }
    return meaning;
}

kb_struct_use kb_struct_use_read(kb_slice tokens)
{
    const kb_span *brace = kb_slice_find(tokens, "{");
    kb_struct_use use = {{tokens.first, brace}, kb_slice_inside(tokens, brace), {0}, {0}};
    if (!kb_span_is(*tokens.first, "template"))
        return use;
    const kb_span *closer = brace;
    while (closer > tokens.first + 2 &&
           !(kb_span_is(*closer, ">") && kb_word_is_among(closer[1], "struct class union")))
        closer--;
    use.parameters = (kb_slice){KB_MIN(tokens.first + 2, closer), closer};
    use.head.first = KB_MIN(closer + 1, brace);
    return use;
}

/* The namespaces before a name do not matter, since the outline finds it without them. */
const kb_span *kb_type_name_in(kb_slice type)
{
    const kb_span *angle = kb_slice_find(type, "<");
    for (const kb_span *word = angle ? angle : type.end; word > type.first; word--) {
        if (kb_is_name(word[-1]) && !kb_word_is_among(word[-1], KB_QUALIFIERS))
            return word - 1;
    }
    return NULL;
}

static bool is_specialized_for(const kb_span *name, const char *argument)
{
    return kb_span_is(name[1], "<") && kb_span_is(name[2], argument) && kb_span_is(name[3], ">");
}

kb_struct_use kb_struct_use_of(const kb_outline *outline, kb_slice type)
{
    return kb_struct_use_for(outline, type, NULL);
}

kb_struct_use kb_struct_use_for(const kb_outline *outline, kb_slice type, const char *argument)
{
    const kb_span *name = kb_type_name_in(type);
    KB_EACH (each, outline->declarations) {
        bool is_plain = each->kind == KB_DECLARES_OTHER && each->presence != KB_NEVER_COMPILED;
        if (!name || !is_plain || !kb_slice_find(each->tokens, "{"))
            continue;
        kb_struct_use use = kb_struct_use_read(each->tokens);
        if (!kb_slice_find(use.head, "struct class union enum") || kb_slice_find(use.head, "="))
            continue;
        if (kb_slice_is_at(type, name + 1, "<"))
            use.arguments = kb_template_arguments_at(type, name + 1);
        for (const kb_span *word = use.head.first; word < use.head.end; word++) {
            if (kb_same_token(*word, *name) &&
                (argument ? is_specialized_for(word, argument) : kb_word_is_among(word[1], "{ :")))
                return use;
        }
    }
    return (kb_struct_use){0};
}

kb_slice kb_member_type_of(kb_struct_use use, kb_span name)
{
    for (const kb_span *word = use.members.first; word < use.members.end; word++) {
        const kb_span *end = kb_word_is_among(*word, "typedef using")
                                 ? kb_slice_find((kb_slice){word, use.members.end}, ";")
                                 : NULL;
        if (end && kb_span_is(*word, "typedef") && kb_same_token(end[-1], name))
            return (kb_slice){word + 1, end - 1};
        if (end && end > word + 3 && kb_span_is(word[2], "=") && kb_same_token(word[1], name))
            return (kb_slice){word + 3, end};
    }
    return (kb_slice){0};
}
