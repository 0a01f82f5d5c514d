/* The harness's kernels, and the types of their arguments and results. This file is also compiled
 * as device code, so it includes nothing. */
#ifndef KB_EVAL_PROTOCOL_HARNESS_PASSES_H
#define KB_EVAL_PROTOCOL_HARNESS_PASSES_H

typedef enum {
    KB_HARNESS_FILL,
    KB_HARNESS_INJECT,
    KB_HARNESS_DERIVE,
    KB_HARNESS_SUMMARIZE,
    KB_HARNESS_LEVELS,
    KB_HARNESS_NOTE_MOVES,
    KB_HARNESS_RATIOS,
    KB_HARNESS_COMPARE,
    KB_HARNESS_ALLOWED,
    KB_HARNESS_DIFFER,
    KB_HARNESS_UNTOUCHED,
    KB_HARNESS_DIRTY,
    KB_HARNESS_FLUSH,
    KB_HARNESS_PAUSE,
    KB_HARNESS_COPY_PIECES,
    KB_HARNESS_COUNT,
} kb_harness_kernel;

#define KB_HARNESS_NAMES                                                                           \
    "kb_fill", "kb_inject", "kb_derive", "kb_summarize", "kb_levels", "kb_note_moves",             \
        "kb_ratios", "kb_compare", "kb_allowed", "kb_differ", "kb_untouched", "kb_dirty",          \
        "kb_flush", "kb_pause", "kb_copy_pieces"

enum {
    KB_HARNESS_THREADS = 256 /* Of a block on a GPU. On the cpu device a block has one. */
};

/* The edge-case values that may be injected, besides the tiny and extreme ones that always are. */
enum {
    KB_INJECT_TIES = 1,
    KB_INJECT_LARGE = 2,
};

enum {
    KB_CHANGE_NONE,
    KB_CHANGE_PERTURB, /* Each value moves at random, by up to `amount` of itself. */
    KB_CHANGE_HALVE,
    KB_CHANGE_DISTORT,    /* Small values shrink by `amount` of themselves, large ones less. */
    KB_CHANGE_SCALE_ROWS, /* By powers of two, from `top_exponent` down by `amount`. */
    KB_CHANGE_SCALE_COLUMNS,
    KB_CHANGE_SHOW_PRECISION, /* Most values are multiplied by `amount`, and all get marked bits. */
};

/* How one set of inputs is derived from another. */
typedef struct {
    int kind;
    int top_exponent;
    int is_whole;    /* The results are rounded to whole numbers. */
    int keeps_zeros; /* A value that would become zero stays as it was. */
    double amount;
    double low; /* The range of the values; either end may be infinite. */
    double high;
    unsigned long long seed;
    unsigned long long width;
    unsigned long long cleared_bits; /* These two are masks on the bits of a double. */
    unsigned long long set_bits;
} kb_change;

enum {
    KB_SHORTEST_LINE = 16, /* A shorter row or column has no scale of its own. */
    KB_LEVEL_SAMPLES = 64,
    KB_CHAOTIC_RTOLS = 512,
    KB_MOVE_GAIN = 4, /* A kernel may be off by this many times what a perturbed run shows. */
};

/* An element may be off by rtol * |right|, plus the largest of atol, its own move, and a share of
 * the level of the moves around it. A move is how far the reference's answer moves when its inputs
 * are perturbed. Each address is 0 until that part has been worked out. */
typedef struct {
    double rtol;
    double atol;
    unsigned long long moves;  /* 16 bits for each element. */
    unsigned long long levels; /* 1 + rows + width doubles. */
    unsigned long long rows;
    unsigned long long width;
    double level_share;
    double mean_root; /* Of all the moves, for when no sampled element has one. */
    unsigned long long levels_follow_values; /* A flag, set if the moves say nothing. */
    double unstable_share;   /* Above 0, an element that moves by more of itself is not judged. */
    unsigned long long wide; /* The reference's answer in float64, rounded to the output's type. */
} kb_allowance;

/* Pieces of memory at equal distances. */
typedef struct {
    unsigned long long address;
    unsigned long long stride; /* In bytes. */
} kb_strided;

/* An output before and after one run of the reference. */
typedef struct {
    unsigned long long before; /* 0 if it was poisoned. */
    unsigned long long after;
    unsigned long long poison;
} kb_run_buffers;

/* What a pass over a buffer found. Each kernel says which elements it flags, and those are what
 * `count` and the places describe. The result starts zeroed and is merged by taking maxima, so the
 * first index and column are kept inverted. */
typedef struct {
    unsigned long long count;
    unsigned long long inverted_first;
    unsigned long long last;
    unsigned long long inverted_first_column;
    unsigned long long last_column;
    unsigned long long unwritten;
    unsigned long long nans;
    unsigned long long others;

    /* Of the sizes that are above zero: how many, and the sums of their squares and roots. */
    unsigned long long sized;
    double squares;
    double roots;
    double largest;
} kb_scan_result;

#endif
