/* Reads a sparse matrix from NIST's Matrix Market format, and writes it as the arrays of CSR, CSC,
 * COO or ELL. A file has a banner, comments, a line of sizes, and then one entry on each line. */
#include "spec/data/matrix.h"
#include "base/text.h"
#include "base/thread.h"
#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    COORDINATE,
    ARRAY
};
enum {
    REAL,
    DOUBLE,
    INTEGER,
    PATTERN,
    COMPLEX
};
enum {
    GENERAL,
    SYMMETRIC,
    SKEW,
    HERMITIAN
};

typedef struct {
    kb_span rest;
    int line;
    int format;
    int field;
    int symmetry;
    int64_t rows;
    int64_t cols;
    int64_t promised;
    int64_t next_row; /* The array format lists its entries column by column. */
    int64_t next_column;
    bool has_side[2]; /* Whether an entry lay above the diagonal, and below. */
    KB_ARRAY(kb_entry) entries;
} reader;

static int compare_entries(const void *left, const void *right)
{
    const kb_entry *a = left;
    const kb_entry *b = right;
    return a->row != b->row ? a->row - b->row : a->column - b->column;
}

void kb_entries_sort(kb_entry *entries, size_t count)
{
    if (count > 1)
        qsort(entries, count, sizeof *entries, compare_entries);
}

static kb_span take_word(kb_span *line)
{
    *line = kb_span_trim(*line);
    kb_span word = {line->data, 0};
    while (word.size < line->size && !strchr(" \t", word.data[word.size]))
        word.size++;
    *line = kb_span_from(*line, word.size);
    return word;
}

static bool next_line(kb_span *line, reader *self, bool skips_comments)
{
    while (kb_span_next_line(line, &self->rest)) {
        self->line++;
        *line = kb_span_trim(*line);
        if (line->size > 0 && !(skips_comments && line->data[0] == '%'))
            return true;
    }
    return false;
}

static int read_banner(reader *self, kb_error *err)
{
    static const char *const formats[] = {"coordinate", "array"};
    static const char *const fields[] = {"real", "double", "integer", "pattern", "complex"};
    static const char *const symmetries[] = {"general", "symmetric", "skew-symmetric", "hermitian"};

    kb_span line = {"", 0};
    next_line(&line, self, false);
    while (kb_span_take(&line, "%"))
        continue;
    if (!kb_span_is_nocase(take_word(&line), "MatrixMarket") ||
        !kb_span_is_nocase(take_word(&line), "matrix"))
        return kb_fail(err, KB_EINPUT,
                       "this is neither a NumPy array nor a Matrix Market file, which starts with "
                       "'%%%%MatrixMarket matrix'");
    if (kb_name_choose(&self->format, take_word(&line), formats, KB_COUNT(formats), "format",
                       err) != KB_OK ||
        kb_name_choose(&self->field, take_word(&line), fields, KB_COUNT(fields), "field", err) !=
            KB_OK ||
        kb_name_choose(&self->symmetry, take_word(&line), symmetries, KB_COUNT(symmetries),
                       "symmetry", err) != KB_OK)
        return KB_EINPUT;
    if (self->field == COMPLEX)
        return kb_fail(err, KB_EINPUT,
                       "complex entries cannot be read; save the two parts as two files");
    if (self->field == PATTERN && self->format == ARRAY)
        return kb_fail(err, KB_EINPUT, "an array cannot be a pattern");
    return KB_OK;
}

static int take_number(double *out, kb_span *line, const char *what, kb_error *err)
{
    kb_span word = take_word(line);
    char text[128] = "";
    if (word.size < sizeof text)
        memcpy(text, word.data, word.size);
    /* Fortran writes 1.5D+03. */
    char *exponent = strpbrk(text, "dD");
    if (exponent)
        *exponent = 'e';
    char *end;
    *out = strtod(text, &end);
    if (end == text || *end || !isfinite(*out))
        return kb_fail(err, KB_EINPUT, "expected %s, not '%.*s'", what, (int)KB_MIN(word.size, 40),
                       word.data);
    return KB_OK;
}

static int take_whole(int64_t *out, kb_span *line, const char *what, int64_t least, int64_t most,
                      kb_error *err)
{
    double value;
    if (take_number(&value, line, what, err) != KB_OK)
        return KB_EINPUT;
    if (value < (double)least || value > (double)most || value != trunc(value))
        return kb_fail(err, KB_EINPUT,
                       "%s is %.15g, but must be a whole number from %" PRId64 " to %" PRId64, what,
                       value, least, most);
    *out = (int64_t)value;
    return KB_OK;
}

static int expect_end(kb_span line, kb_error *err)
{
    line = kb_span_trim(line);
    if (line.size > 0 && line.data[0] != '%')
        return kb_fail(err, KB_EINPUT,
                       "unexpected '%.*s'; check the kind of matrix on the first line",
                       (int)KB_MIN(line.size, 40), line.data);
    return KB_OK;
}

static int read_sizes(reader *self, kb_error *err)
{
    kb_span line;
    if (!next_line(&line, self, true))
        return kb_fail(err, KB_EINPUT, "the file ends before its line of sizes");
    if (take_whole(&self->rows, &line, "the count of rows", 0, KB_MAX_MATRIX_SIDE, err) != KB_OK ||
        take_whole(&self->cols, &line, "the count of columns", 0, KB_MAX_MATRIX_SIDE, err) != KB_OK)
        return KB_EINPUT;
    if (self->symmetry != GENERAL && self->rows != self->cols)
        return kb_fail(err, KB_EINPUT, "a symmetric matrix must be square");

    self->promised = self->rows * self->cols;
    if (self->symmetry != GENERAL)
        self->promised = (self->promised + (self->symmetry == SKEW ? -self->rows : self->rows)) / 2;
    self->next_row = self->symmetry == SKEW;
    if (self->format == COORDINATE && take_whole(&self->promised, &line, "the count of entries", 0,
                                                 KB_MAX_MATRIX_ENTRIES, err) != KB_OK)
        return KB_EINPUT;
    return expect_end(line, err);
}

static int take_place(kb_entry *out, reader *self, kb_span *line, kb_error *err)
{
    int64_t row = self->next_row + 1;
    int64_t column = self->next_column + 1;
    if (self->format == COORDINATE) {
        if (take_whole(&row, line, "a row", 1, self->rows, err) != KB_OK ||
            take_whole(&column, line, "a column", 1, self->cols, err) != KB_OK)
            return KB_EINPUT;
    } else if (++self->next_row == self->rows) {
        self->next_column++;
        self->next_row =
            self->symmetry == GENERAL ? 0 : self->next_column + (self->symmetry == SKEW);
    }
    *out = (kb_entry){(int32_t)(row - 1), (int32_t)(column - 1), 1};
    return KB_OK;
}

static int read_entry(reader *self, kb_span line, kb_error *err)
{
    kb_entry entry;
    if (take_place(&entry, self, &line, err) != KB_OK ||
        (self->field != PATTERN && take_number(&entry.value, &line, "a value", err) != KB_OK))
        return KB_EINPUT;
    if (self->format == ARRAY && entry.value == 0)
        return expect_end(line, err);

    KB_PUSH(self->entries, entry);
    if (self->symmetry != GENERAL && entry.row != entry.column) {
        self->has_side[entry.row > entry.column] = true;
        double mirrored = self->symmetry == SKEW ? -entry.value : entry.value;
        KB_PUSH(self->entries, (kb_entry){entry.column, entry.row, mirrored});
    }
    if (self->has_side[0] && self->has_side[1])
        return kb_fail(
            err, KB_EINPUT,
            "a symmetric file holds one triangle, but this has entries in both; call it 'general'");
    return expect_end(line, err);
}

static int read_entries(reader *self, kb_error *err)
{
    int64_t count = 0;
    for (kb_span line; next_line(&line, self, true); count++) {
        if (count == self->promised)
            return kb_fail(err, KB_EINPUT,
                           "there are more than the %" PRId64
                           " entries that the line of sizes promises",
                           count);
        if (read_entry(self, line, err) != KB_OK)
            return KB_EINPUT;
    }
    if (count < self->promised)
        return kb_fail(err, KB_EINPUT, "the file ends after %" PRId64 " of its %" PRId64 " entries",
                       count, self->promised);
    return KB_OK;
}

/* Entries at one place are added up, as finite-element codes expect. */
static kb_matrix assemble(const reader *self)
{
    kb_entry *entries = self->entries.items;
    kb_entries_sort(entries, self->entries.count);
    kb_matrix_size size = {self->rows, self->cols, 0, 0};
    int64_t length = 0;
    KB_EACH (entry, self->entries) {
        kb_entry *last = size.nnz > 0 ? &entries[size.nnz - 1] : NULL;
        if (last && compare_entries(last, entry) == 0) {
            last->value += entry->value;
            continue;
        }
        length = last && last->row == entry->row ? length + 1 : 1;
        size.width = KB_MAX(size.width, length);
        entries[size.nnz++] = *entry;
    }
    return (kb_matrix){size, entries};
}

int kb_matrix_market_parse(kb_matrix *out, kb_span bytes, const char *file, kb_error *err)
{
    *out = (kb_matrix){0};
    char *text;
    if (kb_text_decode(&text, bytes, err) != KB_OK)
        return kb_fail(err, KB_EINPUT, "%s is neither a NumPy array nor a Matrix Market file",
                       file);

    reader self = {.rest = kb_span_of(text)};
    bool is_read = read_banner(&self, err) == KB_OK && read_sizes(&self, err) == KB_OK &&
                   read_entries(&self, err) == KB_OK;
    free(text);
    if (!is_read) {
        free(self.entries.items);
        return kb_fail_at(err, KB_EINPUT, file, self.line);
    }
    *out = assemble(&self);
    return KB_OK;
}

struct kb_matrix_part {
    const char *name;
    enum {
        OFFSETS,
        LIST,
        PADDED,
        PADDED_ACROSS,
        DENSE
    } layout;
    enum {
        ROW,
        COLUMN,
        VALUE
    } field;
    bool is_transposed; /* CSC is the CSR of the transpose. */
};

static const kb_matrix_part parts[] = {
    {"dense", DENSE, VALUE, false},
    {"offsets", OFFSETS, ROW, false},
    {"columns", LIST, COLUMN, false},
    {"values", LIST, VALUE, false},
    {"coo_rows", LIST, ROW, false},
    {"csc_offsets", OFFSETS, ROW, true},
    {"csc_rows", LIST, COLUMN, true},
    {"csc_values", LIST, VALUE, true},
    {"ell_columns", PADDED, COLUMN, false},
    {"ell_values", PADDED, VALUE, false},
    {"ell_columns_t", PADDED_ACROSS, COLUMN, false},
    {"ell_values_t", PADDED_ACROSS, VALUE, false},
};

const kb_matrix_part *kb_part_dense(void)
{
    return &parts[0];
}

int kb_part_parse(const kb_matrix_part **out, kb_span name, kb_error *err)
{
    const char *names[KB_COUNT(parts)];
    for (size_t i = 0; i < KB_COUNT(parts); i++)
        names[i] = parts[i].name;
    int index;
    if (kb_name_choose(&index, name, names, KB_COUNT(parts), "part of a matrix", err) != KB_OK)
        return KB_EINPUT;
    *out = &parts[index];
    return KB_OK;
}

const char *kb_part_name(const kb_matrix_part *part)
{
    return part->name;
}

bool kb_part_holds_values(const kb_matrix_part *part)
{
    return part->field == VALUE;
}

size_t kb_part_extents(int64_t out[2], const kb_matrix_part *part, const kb_matrix_size *size)
{
    const int64_t extents[][2] = {
        [OFFSETS] = {(part->is_transposed ? size->cols : size->rows) + 1, 1},
        [LIST] = {size->nnz, 1},
        [PADDED] = {size->rows, size->width},
        [PADDED_ACROSS] = {size->width, size->rows},
        [DENSE] = {size->rows, size->cols},
    };
    memcpy(out, extents[part->layout], sizeof extents[0]);
    return part->layout == OFFSETS || part->layout == LIST ? 1 : 2;
}

static bool has_padding(const kb_matrix_part *part, const kb_matrix_size *size)
{
    return (part->layout == PADDED || part->layout == PADDED_ACROSS) &&
           size->nnz < size->rows * size->width;
}

int kb_part_check_indices(const kb_matrix_part *part, const kb_matrix_size *size, kb_dtype type,
                          kb_error *err)
{
    bool counts_rows = (part->field == ROW) != part->is_transposed;
    int64_t highest =
        part->layout == OFFSETS ? size->nnz : (counts_rows ? size->rows : size->cols) - 1;
    uint64_t unused;
    if (kb_dtype_is_real(type) ||
        !kb_dtype_encode(&unused, type, kb_value_integer(KB_MAX(highest, 0))))
        return kb_fail(err, KB_EINPUT, "%s cannot hold indices up to %" PRId64 "; use i32",
                       kb_dtype_name(type), highest);
    if (has_padding(part, size) && !kb_dtype_encode(&unused, type, kb_value_integer(-1)))
        return kb_fail(err, KB_EINPUT, "%s cannot hold the padding, which is -1; use i32",
                       kb_dtype_name(type));
    return KB_OK;
}

typedef struct {
    char *elements;
    kb_dtype type;
    kb_error *err;
} writer;

static int put(const writer *self, int64_t index, double number)
{
    char *element = self->elements + (size_t)index * kb_dtype_size(self->type);
    if (!kb_dtype_encode(element, self->type, kb_value_real(number)))
        return kb_fail(self->err, KB_EINPUT, "the value %.15g does not fit %s", number,
                       kb_dtype_name(self->type));
    return KB_OK;
}

static int write_offsets(const writer *self, const kb_matrix *matrix)
{
    int status = KB_OK;
    int64_t before = 0;
    for (int64_t row = 0; status == KB_OK && row <= matrix->size.rows; row++) {
        while (before < matrix->size.nnz && matrix->entries[before].row < row)
            before++;
        status = put(self, row, (double)before);
    }
    return status;
}

static int write_range(const writer *self, const kb_matrix_part *part, const kb_matrix *matrix,
                       int64_t first, int64_t end)
{
    const kb_matrix_size *size = &matrix->size;
    const kb_entry *entries = matrix->entries;
    int64_t row_start = first;
    while (first < end && row_start > 0 && entries[row_start - 1].row == entries[first].row)
        row_start--;
    int status = KB_OK;
    for (int64_t i = first; status == KB_OK && i < end; i++) {
        const kb_entry *entry = &entries[i];
        row_start = entry->row == entries[row_start].row ? row_start : i;
        int64_t slot = i - row_start;
        const int64_t places[] = {
            [LIST] = i,
            [PADDED] = entry->row * size->width + slot,
            [PADDED_ACROSS] = slot * size->rows + entry->row,
            [DENSE] = entry->row * size->cols + entry->column,
        };
        const double fields[] = {
            [ROW] = entry->row, [COLUMN] = entry->column, [VALUE] = entry->value};
        status = put(self, places[part->layout], fields[part->field]);
    }
    return status;
}

typedef struct {
    writer writer;
    const kb_matrix_part *part;
    const kb_matrix *matrix;
    kb_error errors[KB_MOST_PARTS];
} entry_writing;

static void write_some_entries(kb_part_of_job some)
{
    entry_writing *self = some.payload;
    writer own = self->writer;
    own.err = &self->errors[some.number];
    write_range(&own, self->part, self->matrix, (int64_t)some.first, (int64_t)some.end);
}

static int write_entries(const writer *self, const kb_matrix_part *part, const kb_matrix *matrix)
{
    entry_writing writing = {*self, .part = part, .matrix = matrix};
    size_t count = (size_t)matrix->size.nnz;
    kb_work_in_parts(count, kb_parts_for(count), write_some_entries, &writing);
    for (size_t i = 0; i < KB_MOST_PARTS; i++) {
        if (writing.errors[i].code != KB_OK)
            return kb_fail(self->err, KB_EINPUT, "%s", writing.errors[i].message);
    }
    return KB_OK;
}

/* The entries come in the order of their rows, so placing them by column sorts them. */
static kb_matrix transpose(const kb_matrix *matrix)
{
    size_t count = (size_t)matrix->size.nnz;
    uint32_t *places = kb_alloc((size_t)matrix->size.cols + 1, sizeof *places);
    for (size_t i = 0; i < count; i++)
        places[matrix->entries[i].column + 1]++;
    for (int64_t column = 0; column < matrix->size.cols; column++)
        places[column + 1] += places[column];
    kb_entry *entries = kb_alloc(count + 1, sizeof *entries);
    for (size_t i = 0; i < count; i++) {
        const kb_entry *entry = &matrix->entries[i];
        entries[places[entry->column]++] = (kb_entry){entry->column, entry->row, entry->value};
    }
    free(places);
    return (kb_matrix){{matrix->size.cols, matrix->size.rows, matrix->size.nnz, 0}, entries};
}

int kb_part_write(void *out, kb_dtype type, const kb_matrix_part *part, const kb_matrix *matrix,
                  kb_error *err)
{
    int64_t extents[2];
    kb_part_extents(extents, part, &matrix->size);
    if (part->layout != LIST)
        memset(out, part->field == COLUMN ? -1 : 0,
               (size_t)(extents[0] * extents[1]) * kb_dtype_size(type));

    kb_matrix transposed = part->is_transposed ? transpose(matrix) : (kb_matrix){0};
    const kb_matrix *source = part->is_transposed ? &transposed : matrix;
    writer self = {out, type, err};
    int status =
        part->layout == OFFSETS ? write_offsets(&self, source) : write_entries(&self, part, source);
    free(transposed.entries);
    return status;
}
