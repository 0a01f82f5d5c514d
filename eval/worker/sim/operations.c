#include "eval/worker/sim/operations.h"

#include "base/text.h"
#include "spec/cpp/tokens.h"

typedef enum {
    NONE,
    INTEGER,
    INTEGER_DIVISION,
    ADDITION,
    PRODUCT,
    DIVISION,
    ROOT,
    OTHER_REAL,
} instruction_class;

#define PATTERNS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The first row that matches counts. Moves are left out, since most of them serve the calls that
 * the instrumentation adds. */
static const struct {
    instruction_class class;
    const char *const *mnemonics;
} classes[] = {
#ifdef __x86_64__
    {ADDITION, PATTERNS("add[sp][sd]", "sub[sp][sd]")},
    {PRODUCT, PATTERNS("mul[sp][sd]")},
    {DIVISION, PATTERNS("div[sp][sd]")},
    {ROOT, PATTERNS("sqrt[sp][sd]")},
    {OTHER_REAL, PATTERNS("m[ia][nx]s[sd]", "*comis[sd]", "cmp*s[sd]", "cvt*")},
    {INTEGER_DIVISION, PATTERNS("div[bwlq]", "idiv[bwlq]")},
    {INTEGER,
     PATTERNS("add[bwlq]", "sub[bwlq]", "imul*", "mul[lq]", "lea[lq]", "and[bwlq]", "or[bwlq]",
              "xor[bwlq]", "s[ah][lr][bwlq]", "ro[lr][lq]", "inc[lq]", "dec[lq]", "neg[lq]",
              "not[lq]", "cmp[bwlq]", "test[bwlq]", "cmov*", "bs[fr]*")},
#else
    {ADDITION, PATTERNS("fadd", "fsub")},
    {PRODUCT, PATTERNS("fmul", "fnmul", "fmadd", "fmsub")},
    {DIVISION, PATTERNS("fdiv")},
    {ROOT, PATTERNS("fsqrt")},
    {OTHER_REAL, PATTERNS("fmin*", "fmax*", "fcmp*", "fcvt*", "[su]cvtf", "frint*")},
    {INTEGER_DIVISION, PATTERNS("[su]div")},
    {INTEGER, PATTERNS("add", "adds", "sub", "subs", "*mul*", "*madd*", "msub", "and", "ands",
                       "orr", "eor", "ls[lr]", "asr", "ror", "neg", "mvn", "cmp", "ccmp", "tst",
                       "cb*z", "cs*", "[su]bf*", "clz")},
#endif
};

/* The instructions of a function on a GPU, beside one of the special unit. Those of a function of
 * doubles are half in double precision. */
static const struct {
    const char *names;
    int32_t of_floats;
    int32_t of_doubles;
} functions[] = {
    {"div sqrt", 13, 24},
    {"exp exp2 exp10", 9, 36},
    {"tanh expm1 sinh cosh", 18, 60},
    {"log log2 log10 log1p sin cos erf hypot cbrt atan asin acos", 29, 70},
    {"tan sincos erfc atan2 fmod remainder asinh acosh atanh", 45, 110},
    {"pow lgamma tgamma", 55, 220},
};

enum {
    INTEGER_DIVISION_INSTRUCTIONS = 22,
};

static instruction_class class_of(const char *mnemonic)
{
    for (size_t i = 0; i < KB_COUNT(classes); i++) {
        if (kb_matches_any(mnemonic, classes[i].mnemonics))
            return classes[i].class;
    }
    return NONE;
}

static bool works_on_doubles(const char *mnemonic, kb_span operands)
{
#ifdef __x86_64__
    (void)operands;
    return strstr(mnemonic, "sd") || strstr(mnemonic, "pd");
#else
    (void)mnemonic;
    return kb_span_starts(operands, "d");
#endif
}

/* A GPU has no instructions for the stack or for the addresses of variables, and needs none to
 * clear a register. */
static bool is_bookkeeping(kb_span operands)
{
    kb_span first = {0};
    kb_span_next_item(&first, &operands, ',');
    return kb_span_find(first, "%rsp") || kb_span_find(first, "%rip") || kb_span_is(first, "sp") ||
           kb_span_ends(operands, "%rsp") || kb_span_find(operands, ":lo12:") ||
           (kb_span_starts(first, "%") && kb_span_equal(first, kb_span_trim(operands)));
}

/* An access of a GPU adds a constant to its address by itself. */
static bool is_offset(const char *mnemonic, kb_span operands)
{
    kb_span address;
    return strcmp(mnemonic, "leaq") == 0 && kb_span_next_item(&address, &operands, ',') &&
           !kb_span_find(address, ",");
}

static void add_function(kb_operations *operations, kb_span name, bool is_double, kb_math_mode mode)
{
    for (size_t i = 0; i < KB_COUNT(functions); i++) {
        if (!kb_word_is_among(name, functions[i].names))
            continue;
        operations->of[KB_COUNT_SPECIAL]++;
        if (is_double) {
            operations->of[KB_COUNT_DOUBLE] += functions[i].of_doubles / 2;
            operations->of[KB_COUNT_EXPANDED] += functions[i].of_doubles / 2;
        } else if (mode == KB_MATH_EXACT) {
            operations->of[KB_COUNT_EXPANDED] += functions[i].of_floats;
        } else {
            operations->of[KB_COUNT_FLOAT]++;
        }
    }
}

void kb_operations_add_instruction(kb_operations *operations, const char *mnemonic,
                                   kb_span operands, kb_math_mode mode)
{
    bool is_emulated = mode == KB_MATH_EMULATED;
    bool is_double = !is_emulated && works_on_doubles(mnemonic, operands);
    switch (class_of(mnemonic)) {
    case INTEGER:
        operations->of[KB_COUNT_INTEGER] +=
            !is_bookkeeping(operands) && !is_offset(mnemonic, operands);
        break;
    case INTEGER_DIVISION:
        operations->of[KB_COUNT_SPECIAL]++;
        operations->of[KB_COUNT_EXPANDED] += INTEGER_DIVISION_INSTRUCTIONS;
        break;
    case ADDITION:
        operations->additions[is_double]++;
        break;
    case PRODUCT:
        operations->products[is_double]++;
        break;
    case DIVISION:
        /* Our rsqrtf() divides after its root, and the root stands for both. */
        if (!is_emulated)
            add_function(operations, kb_span_of("div"), is_double, mode);
        break;
    case ROOT:
        add_function(operations, kb_span_of("sqrt"), is_double, mode);
        break;
    case OTHER_REAL:
        if (!is_emulated || !strstr(mnemonic, "cvt"))
            operations->of[is_double ? KB_COUNT_DOUBLE : KB_COUNT_FLOAT]++;
        break;
    case NONE:
        break;
    }
}

void kb_operations_add_call(kb_operations *operations, kb_span function, kb_math_mode mode)
{
    bool is_float = kb_span_ends(function, "f") && !kb_span_is(function, "erf");
    bool is_double = !is_float && mode != KB_MATH_EMULATED;
    kb_span name = {function.data, function.size - is_float};
    if (kb_span_is(name, "fma")) {
        operations->additions[is_double]++;
        operations->products[is_double]++;
    } else if (kb_word_is_among(name, "fmax fmin floor ceil rint round trunc nearbyint ldexp")) {
        operations->of[is_double ? KB_COUNT_DOUBLE : KB_COUNT_FLOAT]++;
    } else if (kb_span_find(function, "6decode")) {
        operations->widenings++;
    } else if (kb_span_find(function, "6encode")) {
        operations->narrowings++;
    } else {
        add_function(operations, name, is_double, mode);
    }
}

void kb_operations_fuse(kb_operations *operations)
{
    const int32_t *additions = operations->additions;
    const int32_t *products = operations->products;
    operations->of[KB_COUNT_FLOAT] += KB_MAX(additions[0], products[0]);
    operations->of[KB_COUNT_DOUBLE] += KB_MAX(additions[1], products[1]);

    /* An operation on a pair of halves widens up to six of them here, and narrows two. */
    operations->of[KB_COUNT_FLOAT] += (operations->narrowings + 1) / 2 +
                                      KB_MAX(operations->widenings - 3 * operations->narrowings, 0);
    if (operations->narrowings > 0 && operations->widenings == 3 * operations->narrowings)
        operations->of[KB_COUNT_PRODUCTS] += (operations->narrowings + 1) / 2;
    operations->of[KB_COUNT_PRODUCTS] += KB_MIN(additions[0], products[0]);
}
