/* Opens the data that a task names, checks it against a buffer, and writes it there. */
#include "spec/data/data.h"

#include <inttypes.h>
#include <string.h>

#include "base/hash.h"
#include "base/text.h"
#include "spec/data/npy.h"
#include "spec/task/parse.h"

struct kb_data {
    enum {
        ARRAY,
        MATRIX,
        GENERATOR,
        FUNCTION /* A runner calls it, and writes its arrays with kb_data_write_npy(). */
    } kind;
    const char *file; /* Borrowed from the task's files. */
    size_t number;    /* It goes into the seed, so that two equal generators differ. */
    kb_npy array;
    kb_matrix matrix; /* For a generator, only the size is set. */
    kb_generator generator;
};

static const struct {
    const char *name;
    size_t least;
    size_t most;
    const char *example;
    int (*plan)(kb_generator *out, const double *parameters, size_t count, kb_error *err);
} generators[] = {
    {"sparse", 3, 4, "sparse(rows, columns, density[, unevenness])", kb_generator_sparse},
    {"neighbours", 3, 4, "neighbours(rows, columns, each[, window])", kb_generator_neighbours},
    {"neighbors", 3, 4, "neighbors(rows, columns, each[, window])", kb_generator_neighbours},
    {"mesh", 1, 1, "mesh(cells)", kb_generator_mesh},
    {"sphere", 1, 1, "sphere(halvings)", kb_generator_sphere},
};

static kb_data *add_data(kb_task *task)
{
    kb_data *data = KB_NEW(kb_data);
    data->number = task->data.count;
    KB_PUSH(task->data, data);
    return data;
}

void kb_data_free(kb_data *data)
{
    free(data->matrix.entries);
    free(data);
}

const char *kb_data_file(const kb_data *data)
{
    return data->file;
}

static int parse_file(kb_data *data, const kb_file *file, kb_error *err)
{
    kb_span bytes = {file->data, file->size};
    data->file = file->name;
    data->kind = kb_is_npy(bytes) ? ARRAY : MATRIX;
    if (kb_span_starts(bytes, "PK\3\4") || kb_span_starts(bytes, "\x1F\x8B"))
        return kb_fail(err, KB_EINPUT,
                       "%s is an archive; unpack it, and name the .npy or .mtx file", file->name);
    if (data->kind == MATRIX)
        return kb_matrix_market_parse(&data->matrix, bytes, file->name, err);
    if (kb_npy_parse(&data->array, bytes, err) != KB_OK)
        return kb_fail_at(err, KB_EINPUT, file->name, 0);
    return KB_OK;
}

int kb_data_open(const kb_data **out, kb_task *task, const char *file, kb_error *err)
{
    KB_EACH (known, task->data) {
        *out = *known;
        if ((*known)->kind != FUNCTION && (*known)->file && strcmp((*known)->file, file) == 0)
            return KB_OK;
    }
    const kb_file *content;
    if (kb_task_read_binary(&content, task, file, err) != KB_OK)
        return KB_EINPUT;
    kb_data *data = add_data(task);
    *out = data;
    return parse_file(data, content, err);
}

const kb_data *kb_data_of_function(kb_task *task, const char *file)
{
    kb_data *data = add_data(task);
    data->kind = FUNCTION;
    data->file = file;
    return data;
}

bool kb_data_is_function(const kb_data *data)
{
    return data && data->kind == FUNCTION;
}

static size_t find_generator(kb_span name)
{
    size_t index = 0;
    while (index < KB_COUNT(generators) && !kb_span_is_nocase(name, generators[index].name))
        index++;
    return index;
}

bool kb_is_generator(kb_span name)
{
    return find_generator(name) < KB_COUNT(generators);
}

int kb_data_generate(const kb_data **out, kb_task *task, kb_span generator_name, kb_span parameters,
                     const kb_scope *scope, kb_error *err)
{
    size_t index = find_generator(generator_name);
    double numbers[4] = {0};
    size_t count = 0;
    for (kb_span text; kb_span_next_item(&text, &parameters, ','); count++) {
        kb_value value;
        if (kb_expr_evaluate_text(&value, text, scope, err) != KB_OK)
            return KB_EINPUT;
        numbers[KB_MIN(count, KB_COUNT(numbers) - 1)] = value.real;
    }
    if (count < generators[index].least || count > generators[index].most)
        return kb_fail(err, KB_EINPUT, "write this as %s", generators[index].example);

    kb_data *data = add_data(task);
    data->kind = GENERATOR;
    int status = generators[index].plan(&data->generator, numbers, count, err);
    data->matrix.size = data->generator.size;
    *out = data;
    return status;
}

static void bind_size(kb_size *size, const char *name, const char *member, int64_t value)
{
    KB_PUSH(size->bindings,
            (kb_binding){kb_format("%s.%s", name, member), kb_value_integer(value)});
}

void kb_data_bind_dimensions(kb_size *size, const char *name, const kb_data *data)
{
    if (data->kind == ARRAY) {
        const kb_layout *layout = &data->array.layout;
        int64_t rows = data->array.rank > 0 ? layout->extents[0] : 1;
        bind_size(size, name, "rows", rows);
        bind_size(size, name, "cols", layout->count / KB_MAX(rows, 1));
        bind_size(size, name, "count", layout->count);
        return;
    }
    bind_size(size, name, "rows", data->matrix.size.rows);
    bind_size(size, name, "cols", data->matrix.size.cols);
    bind_size(size, name, "nnz", data->matrix.size.nnz);
    bind_size(size, name, "width", data->matrix.size.width);
}

typedef struct {
    size_t rank;
    int64_t extents[KB_MAX_RANK];
    int64_t count;
} squeezed_shape;

/* Drops the extents of 1, which change nothing in memory. */
static squeezed_shape squeeze(const int64_t *extents, size_t rank)
{
    squeezed_shape result = {.count = 1};
    for (size_t i = 0; i < rank; i++) {
        result.count *= extents[i];
        if (extents[i] != 1)
            result.extents[result.rank++] = extents[i];
    }
    return result;
}

static kb_label label_of(const squeezed_shape *shape)
{
    kb_buffer text = {0};
    for (size_t i = 0; i < shape->rank; i++)
        kb_buffer_printf(&text, "%s%" PRId64, i > 0 ? "," : "", shape->extents[i]);
    kb_label label = kb_label_format("[%s]", shape->rank > 0 ? text.data : "1");
    kb_buffer_free(&text);
    return label;
}

/* A flat run of numbers suits any shape of its length. */
static int check_shape(const kb_data *data, const kb_matrix_part *part, squeezed_shape buffer,
                       kb_error *err)
{
    int64_t extents[2];
    size_t rank = kb_part_extents(extents, part, &data->matrix.size);
    squeezed_shape given = data->kind == ARRAY
                               ? squeeze(data->array.layout.extents, data->array.rank)
                               : squeeze(extents, rank);
    bool is_flat = buffer.rank <= 1 || given.rank <= 1;
    if (is_flat ? buffer.count == given.count
                : memcmp(buffer.extents, given.extents, sizeof given.extents) == 0)
        return KB_OK;
    return kb_fail(err, KB_EINPUT, "the buffer's shape is %s, but its data has the shape %s",
                   label_of(&buffer).text, label_of(&given).text);
}

/* If `out` is NULL, this only finds out whether every element can be converted. */
static int convert_array(char *out, kb_dtype type, const kb_data *data, kb_error *err)
{
    const kb_npy *array = &data->array;
    for (int64_t i = 0; i < array->layout.count; i++) {
        uint64_t element;
        kb_npy_element(&element, array, i);
        if (type != array->type) {
            kb_value value = kb_dtype_decode(&element, array->type);
            if (!kb_dtype_convert(&element, type, value))
                return kb_fail(err, KB_EINPUT,
                               "element %" PRId64 " of %s is %.15g, which does not fit %s", i,
                               data->file, value.real, kb_dtype_name(type));
        }
        if (out)
            memcpy(out + (size_t)i * kb_dtype_size(type), &element, kb_dtype_size(type));
    }
    return KB_OK;
}

static int check_values(const kb_data *data, kb_dtype type, kb_error *err)
{
    if (data->kind == GENERATOR)
        return kb_dtype_is_real(type)
                   ? KB_OK
                   : kb_fail(err, KB_EINPUT, "generated values need a real type, such as f32");
    for (int64_t i = 0; i < data->matrix.size.nnz; i++) {
        double value = data->matrix.entries[i].value;
        uint64_t unused;
        if (!kb_dtype_encode(&unused, type, kb_value_real(value)))
            return kb_fail(err, KB_EINPUT, "%s holds %.15g, which does not fit %s", data->file,
                           value, kb_dtype_name(type));
    }
    return KB_OK;
}

int kb_data_check(const kb_data *data, const kb_matrix_part *part, const kb_shape *shape,
                  const kb_layout *layout, kb_error *err)
{
    if (data->kind == FUNCTION)
        return KB_OK;
    if (data->kind == ARRAY && part != kb_part_dense())
        return kb_fail(err, KB_EINPUT,
                       "%s is a dense array, so it has no %s; save the matrix as .mtx", data->file,
                       kb_part_name(part));
    if (check_shape(data, part, squeeze(layout->extents, shape->rank), err) != KB_OK)
        return KB_EINPUT;
    if (data->kind == ARRAY)
        return shape->type == data->array.type ? KB_OK
                                               : convert_array(NULL, shape->type, data, err);
    if (kb_part_holds_values(part))
        return check_values(data, shape->type, err);
    return kb_part_check_indices(part, &data->matrix.size, shape->type, err);
}

void kb_matrix_cache_release(kb_matrix_cache *draw)
{
    free(draw->made.entries);
    kb_files_free(&draw->arrays);
    *draw = (kb_matrix_cache){.seed = draw->seed};
}

static const kb_matrix *generate(kb_matrix_cache *draw, const kb_data *data)
{
    if (draw->made_for != data) {
        free(draw->made.entries);
        uint64_t seed = kb_hash(&data->number, sizeof data->number, draw->seed);
        draw->made = kb_generator_make(&data->generator, seed);
        draw->made_for = data;
    }
    return &draw->made;
}

int kb_data_write(void *out, kb_dtype type, const kb_data *data, const kb_matrix_part *part,
                  kb_matrix_cache *draw, kb_error *err)
{
    if (data->kind == ARRAY)
        return convert_array(out, type, data, err);
    const kb_matrix *matrix = data->kind == MATRIX ? &data->matrix : generate(draw, data);
    return kb_part_write(out, type, part, matrix, err);
}

int kb_data_write_npy(void *out, const kb_shape *shape, const kb_layout *layout, const kb_file *npy,
                      kb_error *err)
{
    kb_data data = {.kind = ARRAY, .file = npy->name};
    if (kb_npy_parse(&data.array, (kb_span){npy->data, npy->size}, err) != KB_OK ||
        check_shape(&data, kb_part_dense(), squeeze(layout->extents, shape->rank), err) != KB_OK)
        return kb_fail(err, KB_EINPUT, "%s: %s", npy->name, err->message);
    return convert_array(out, shape->type, &data, err);
}
