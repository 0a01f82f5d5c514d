/* The scanner of C++ declarations, which the host form, init, export and the cpu device all use.
 * It follows namespaces, extern "C" and the preprocessor, and does not look into function bodies.
 * It knows no types, so it goes by the shape of the text, and no input is an error. */
#ifndef KB_SPEC_CPP_OUTLINE_H
#define KB_SPEC_CPP_OUTLINE_H

#include "base/hash.h"
#include "spec/cpp/preprocess.h"

typedef enum {
    KB_DECLARES_FUNCTION, /* With its body. */
    KB_DECLARES_PROTOTYPE,
    KB_DECLARES_SCOPE, /* The opening or the closing of a namespace or of an extern "C" block. */
    KB_DECLARES_OTHER,
} kb_declaration_kind;

typedef struct {
    kb_declaration_kind kind;
    kb_compile_certainty presence;
    kb_slice tokens;
    KB_ARRAY(const kb_span *) names; /* The tokens that name what it declares. */
    kb_span text;                    /* In the source. */
    bool can_be_cut;   /* Its text holds no other code's macro, and lies in one branch of an #if. */
    const char *scope; /* The named namespaces around it, as in "a::b::". */
    int depth;         /* Counts the unnamed namespaces too. */
    bool is_member;    /* Of a class, whose own declaration comes after those of its members. */

    /* The rest is for a function or a prototype. */
    const kb_span *name; /* It is the word "operator" for an operator. */
    int line;
    kb_slice template_parameters;
    kb_slice head; /* What stands between the template's parameters and the name. */
    kb_slice parameters;
    kb_slice body; /* Its statements that are never compiled have been replaced by ";". */
    bool is_extern_c;
    bool is_kernel;
    bool is_host_function; /* A definition that is no template, member, operator or device code. */
} kb_declaration;

/* It borrows from the source and the prelude. */
typedef struct {
    kb_preprocessed code;
    KB_ARRAY(kb_declaration) declarations; /* Of the source, in its order. */
    kb_map by_name;
} kb_outline;

/* The prelude gives its macros and its extern "C" prototypes to the source. */
kb_outline kb_outline_read(kb_span source, const char *prelude);
void kb_outline_free(kb_outline *outline);

/* The first compiled declaration of a name that is no prototype and no member, or NULL. */
const kb_declaration *kb_outline_find(const kb_outline *outline, kb_span name);

const kb_token_place *kb_outline_place(const kb_outline *outline, const kb_span *token);

/* Whether text can be inserted just before a token. It cannot amid the tokens of one macro. */
bool kb_outline_can_insert_at(const kb_outline *outline, const kb_span *token);

/* Fails if no statement can be inserted at the top of the function's body. */
int kb_function_check_editable(const kb_outline *outline, const kb_declaration *function,
                               kb_error *err);

char *kb_function_full_name(const kb_declaration *function); /* "a::f". The caller frees it. */
size_t kb_function_count_parameters(const kb_declaration *function); /* Without its streams. */
bool kb_function_returns_nothing(const kb_declaration *function);

typedef struct {
    kb_slice declarator; /* All but the default value. */
    kb_slice type;
    kb_span name; /* Empty if it has none. */
    kb_slice default_value;
    int indirections;
    bool is_const; /* Of what it points at. */
    bool is_stream;
    bool is_pack; /* As "Ts... values" is. */
} kb_parameter;

/* Reads from the front of a function's or a template's parameters. */
bool kb_parameter_next(kb_parameter *out, kb_slice *rest);

#endif
