/* Finds the launches of a kernel in a file, and turns each into a call of a host function. */
#include "project/apply/plan.h"
#include "project/init/sites.h"

static bool lacks_item(kb_slice list, size_t index)
{
    kb_slice item = kb_nth_item(list, index);
    return item.first == item.end;
}

/* Some tokens, with the blanks on either side of them on their line. */
static kb_span with_blanks(const kb_span *first, const kb_span *last)
{
    const char *before = kb_span_end(first[-1]);
    bool is_blank = before + strspn(before, " \t") == first->data;
    const char *end = kb_span_end(*last);
    return kb_span_between(is_blank ? before : first->data, end + strspn(end, " \t"));
}

static bool redirect_chevrons(kb_file_edits *edits, kb_slice tokens, const kb_span *name)
{
    kb_site site;
    if (!kb_site_read(&site, tokens, name) || !site.geometry.first)
        return false;
    const kb_span *opener = site.geometry.first - 3;
    const kb_span *closer = site.geometry.end;
    kb_span arguments = with_blanks(closer + 3, closer + 3);
    bool is_bare = kb_span_is(closer[4], ")");
    kb_label defaults =
        kb_label_format("%s%s%s", lacks_item(site.geometry, 2) ? ", 0" : "",
                        lacks_item(site.geometry, 3) ? ", 0" : "", is_bare ? "" : ",");
    kb_edits_add(edits, with_blanks(opener, opener + 2), "(");
    kb_edits_add(edits, with_blanks(closer, closer + 2), defaults.text);
    bool ends_line = strchr("\r\n", *kb_span_end(arguments));
    kb_edits_add(edits, arguments, is_bare || ends_line ? "" : " ");
    return true;
}

/* HIP's macro takes the kernel, and then the same arguments as the host function. */
static bool redirect_macro(kb_file_edits *edits, kb_slice tokens, const kb_span *name)
{
    const kb_span *macro = kb_hip_launch_of(tokens, name);
    if (!macro)
        return false;
    kb_slice rest = kb_slice_inside(tokens, macro);
    kb_slice kernel;
    if (!kb_slice_next_item(&kernel, &rest) || rest.first >= rest.end)
        return false;
    kb_edits_add(edits, kb_span_between(macro[-1].data, kb_span_end(*macro)), "");
    kb_edits_add(edits, with_blanks(kernel.end, kernel.end), "(");
    return true;
}

/* "using ns::kernel;" brings the kernel's name into view, so the function needs the same. */
static void repeat_using(kb_file_edits *edits, kb_slice tokens, const kb_span *name,
                         const char *function)
{
    const kb_span *first = name;
    while (first > tokens.first && !kb_span_is(first[-1], "using") &&
           (kb_span_is(first[-1], ":") || (kb_span_is(*first, ":") && kb_is_name(first[-1]))))
        first--;
    if (first == name || !kb_slice_is_at(tokens, first - 1, "using") ||
        !kb_slice_is_at(tokens, name + 1, ";"))
        return;
    char *text = kb_format(" using %.*s%s;", KB_SPAN_ARGS(kb_span_between(first->data, name->data)),
                           function);
    kb_edits_add(edits, (kb_span){kb_span_end(name[1]), 0}, text);
    free(text);
}

static bool is_in_device_code(const kb_outline *outline, kb_span token)
{
    KB_EACH (function, outline->declarations) {
        if (function->kind == KB_DECLARES_FUNCTION && token.data >= function->text.data &&
            token.data < kb_span_end(function->text) &&
            kb_slice_find(function->head, "__global__ __device__"))
            return true;
    }
    return false;
}

size_t kb_launches_redirect(kb_file_edits *edits, const kb_project_file *source, kb_span kernel,
                            const char *function)
{
    kb_spans all = {0};
    kb_tokens reader = kb_tokens_of(source->code);
    for (kb_span token; kb_tokens_next(&token, &reader);)
        KB_PUSH(all, token);
    kb_slice tokens = kb_slice_of(&all);
    size_t count = 0;
    KB_EACH (name, all) {
        if (!kb_same_token(*name, kernel) || is_in_device_code(&source->parts.outline, *name))
            continue;
        repeat_using(edits, tokens, name, function);
        if (redirect_chevrons(edits, tokens, name) || redirect_macro(edits, tokens, name)) {
            kb_edits_add(edits, *name, function);
            count++;
        }
    }
    free(all.items);
    return count;
}
