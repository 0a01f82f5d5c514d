#include "base/demangle.h"

#include <dlfcn.h>

#include "base/span.h"

#define CPP_RUNTIME "libstdc++.so.6"

/* Gives "void wide<4>(float*)" for its symbol, or else NULL. The caller frees it. */
static char *demangle(const char *symbol)
{
    char *(*function)(const char *symbol, char *buffer, size_t *size, int *status) = NULL;
    void *library = dlopen(CPP_RUNTIME, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!library)
        return NULL;
    *(void **)&function = dlsym(library, "__cxa_demangle");
    char *declaration = function ? function(symbol, NULL, NULL, NULL) : NULL;
    dlclose(library);
    return declaration;
}

static kb_span without_parameters(kb_span declaration)
{
    if (declaration.size == 0 || declaration.data[declaration.size - 1] != ')')
        return declaration;
    int depth = 0;
    for (size_t size = declaration.size; size > 0; size--) {
        depth += declaration.data[size - 1] == ')';
        depth -= declaration.data[size - 1] == '(';
        if (depth == 0)
            return (kb_span){declaration.data, size - 1};
    }
    return declaration;
}

char *kb_demangled_name(const char *symbol)
{
    char *declaration = kb_span_starts(kb_span_of(symbol), "_Z") ? demangle(symbol) : NULL;
    if (!declaration)
        return kb_span_dup(kb_span_of(symbol));
    kb_span name = without_parameters(kb_span_of(declaration));
    kb_span_take(&name, "void ");
    char *copy = kb_span_dup(name);
    free(declaration);
    return copy;
}
