/* Data files and generators. The properties run over seeded random cases. */
#include "base/hash.h"
#include "base/memory.h"
#include "base/random.h"
#include "spec/data/data.h"
#include "spec/data/npy.h"
#include "tests/unit/unit.h"

#define BANNER "%%MatrixMarket matrix "

enum {
    CASES = 300,
    SIDE = 7
};

/* The part's elements as "1 2 3 ", or the error. */
static char *part_of(const char *file, const char *name)
{
    kb_matrix matrix;
    kb_error err;
    if (kb_matrix_market_parse(&matrix, kb_span_of(file), "m.mtx", &err) != KB_OK)
        return kb_strdup(err.message);
    const kb_matrix_part *part;
    assert_int_equal(kb_part_parse(&part, kb_span_of(name), &err), KB_OK);
    int64_t extents[2];
    kb_part_extents(extents, part, &matrix.size);
    int32_t elements[SIDE * SIDE];
    assert_int_equal(kb_part_write(elements, KB_I32, part, &matrix, &err), KB_OK);
    kb_buffer text = {0};
    for (int64_t i = 0; i < extents[0] * extents[1]; i++)
        kb_buffer_printf(&text, "%d ", elements[i]);
    free(matrix.entries);
    return kb_buffer_take(&text);
}

TEST(each_format_is_laid_out_as_its_libraries_expect)
{
    const char *file = BANNER "coordinate integer general\n3 4 4\n3 2 9\n1 4 7\n1 2 2\n1 2 3\n";
    assert_text(part_of(file, "dense"), "0 5 0 7 0 0 0 0 0 9 0 0 ");
    assert_text(part_of(file, "offsets"), "0 2 2 3 ");
    assert_text(part_of(file, "columns"), "1 3 1 ");
    assert_text(part_of(file, "values"), "5 7 9 ");
    assert_text(part_of(file, "coo_rows"), "0 0 2 ");
    assert_text(part_of(file, "csc_offsets"), "0 0 2 2 3 ");
    assert_text(part_of(file, "csc_rows"), "0 2 0 ");
    assert_text(part_of(file, "csc_values"), "5 9 7 ");
    assert_text(part_of(file, "ell_columns"), "1 3 -1 -1 1 -1 ");
    assert_text(part_of(file, "ell_values_t"), "5 0 9 7 0 0 ");
}

TEST(every_kind_of_matrix_market_file_is_read)
{
    assert_text(part_of(BANNER "array real general\n2 3\n1\n2\n3\n4\n5\n6", "dense"),
                "1 3 5 2 4 6 ");
    assert_text(part_of(BANNER "array real symmetric\n2 2\n1\n2\n3\n", "dense"), "1 2 2 3 ");
    assert_text(part_of(BANNER "array real skew-symmetric\n3 3\n1\n2\n3\n", "dense"),
                "0 -1 -2 1 0 -3 2 3 0 ");
    assert_text(part_of(BANNER "coordinate pattern symmetric\n2 2 1\n1 2\n", "dense"), "0 1 1 0 ");
    assert_text(part_of("\xEF\xBB\xBF%%matrixmarket MATRIX Coordinate Real General\r\n\r\n% c\r\n "
                        "1\t1 1\r\n1 1 +1.5D+01\r\n\r\n",
                        "dense"),
                "15 ");
}

static void assert_bad_matrix(const char *file, const char *message)
{
    char *text = part_of(file, "dense");
    assert_contains(text, message);
    free(text);
}

TEST(a_bad_matrix_gives_line_and_cause)
{
    assert_bad_matrix("1 2 3\n", "m.mtx:1: this is neither");
    assert_bad_matrix(BANNER "coordinate complex general\n", ":1: complex entries");
    assert_bad_matrix(BANNER "coordinate real general\n2 2 1\n0 1 5\n", ":3: a row is 0, but");
    assert_bad_matrix(BANNER "coordinate real general\n2 2 1\n1 1 1,5\n", "not '1,5'");
    assert_bad_matrix(BANNER "coordinate real general\n2 2 9999999\n1 1 5\n", "after 1 of its");
    assert_bad_matrix(BANNER "coordinate real general\n2 2 0\n1 1 5\n", ":3: there are more");
    assert_bad_matrix(BANNER "coordinate real symmetric\n2 2 2\n1 2 5\n2 1 5\n", "one triangle");
    assert_bad_matrix(BANNER "array real general\n1e12 1\n", "from 0 to 268435456");
}

static kb_buffer npy_header(int version, const char *type, bool is_fortran, const char *shape)
{
    char *header = kb_format("{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }\n", type,
                             is_fortran ? "True" : "False", shape);
    kb_buffer file = {0};
    kb_buffer_printf(&file, "\x93NUMPY%c%c%c%c", version, 0, (int)strlen(header), 0);
    kb_buffer_add(&file, "\0", version == 1 ? 0 : 2);
    kb_buffer_puts(&file, header);
    free(header);
    return file;
}

TEST(an_array_reads_alike_in_every_version_and_order)
{
    for (uint64_t seed = 0; seed < CASES; seed++) {
        kb_random random = kb_random_stream(seed, 0);
        int a = 1 + (int)kb_random_below(&random, SIDE);
        int b = 1 + (int)kb_random_below(&random, SIDE);
        int c = 1 + (int)kb_random_below(&random, SIDE);
        bool is_fortran = seed % 2;
        bool is_big = seed / 2 % 2;
        char *shape = kb_format("%d, %d, %d", a, b, c);
        kb_buffer file = npy_header(1 + (int)(seed % 3), is_big ? ">i2" : "<i2", is_fortran, shape);
        for (int i = 0; i < a * b * c; i++) {
            int place = is_fortran ? (i % a * b + i / a % b) * c + i / a / b : i;
            uint16_t bits = is_big ? __builtin_bswap16((uint16_t)-place) : (uint16_t)-place;
            kb_buffer_add(&file, &bits, sizeof bits);
        }
        kb_npy array;
        kb_error err;
        assert_int_equal(kb_npy_parse(&array, (kb_span){file.data, file.size - 1}, &err),
                         KB_EINPUT);
        assert_int_equal(kb_npy_parse(&array, (kb_span){file.data, file.size}, &err), KB_OK);
        for (int i = 0; i < a * b * c; i++) {
            uint64_t element;
            kb_npy_element(&element, &array, i);
            assert_int_equal(kb_dtype_decode(&element, array.type).integer, -i);
        }
        kb_buffer_free(&file);
        free(shape);
    }
}

TEST(every_short_real_survives_a_conversion)
{
    for (uint32_t bits = 0; bits < 2 << 16; bits++) {
        kb_dtype type = bits >> 16 ? KB_BF16 : KB_F16;
        uint16_t before = (uint16_t)bits;
        uint16_t after;
        kb_value value = kb_dtype_decode(&before, type);
        assert_true(kb_dtype_convert(&after, type, value));
        assert_true(isnan(value.real) ? isnan(kb_dtype_decode(&after, type).real)
                                      : after == before);
    }
    uint8_t byte;
    assert_true(kb_dtype_encode(&byte, KB_F8E4M3, kb_value_real(-448)) && byte == 0xFE);
    assert_true(kb_dtype_encode(&byte, KB_F8E5M2, kb_value_real(1.25)) && byte == 0x3D);
    assert_false(kb_dtype_encode(&byte, KB_F8E4M3, kb_value_real(449)));
}

/* Sorted, within bounds, and of the size that was promised before any seed was known. */
static kb_matrix make_checked(const kb_generator *generator, uint64_t seed)
{
    kb_matrix matrix = kb_generator_make(generator, seed);
    int64_t width = 0;
    int64_t length = 0;
    for (int64_t i = 0; i < matrix.size.nnz; i++) {
        const kb_entry *entry = &matrix.entries[i];
        assert_in_range(entry->row, i > 0 ? entry[-1].row : 0, matrix.size.rows - 1);
        bool goes_on = i > 0 && entry[-1].row == entry->row;
        assert_in_range(entry->column, goes_on ? entry[-1].column + 1 : 0, matrix.size.cols - 1);
        assert_true(entry->value != 0);
        length = goes_on ? length + 1 : 1;
        width = KB_MAX(width, length);
    }
    assert_int_equal(width, generator->size.width);
    return matrix;
}

TEST(a_sparse_matrix_has_its_size_whatever_the_seed)
{
    for (uint64_t seed = 0; seed < CASES; seed++) {
        kb_random random = kb_random_stream(seed, 0);
        double given[] = {(double)(1 + seed % 23), (double)(1 + kb_random_below(&random, 40)),
                          (double)(seed % 11) / 10, kb_random_unit(&random)};
        kb_generator generator;
        kb_error err;
        assert_int_equal(kb_generator_sparse(&generator, given, 3 + seed % 2, &err), KB_OK);
        assert_near((double)generator.size.nnz, given[0] * given[1] * given[2], 0.5);
        free(make_checked(&generator, seed).entries);
    }
}

TEST(neighbours_lie_near)
{
    kb_generator generator;
    kb_error err;
    assert_int_equal(kb_generator_neighbours(&generator, (double[]){500, 1000, 6, 20}, 4, &err),
                     KB_OK);
    kb_matrix table = make_checked(&generator, 1);
    for (int i = 0; i < 3000; i++)
        assert_true(table.entries[i].row == i / 6 && abs(table.entries[i].column - i / 6 * 2) < 20);
    free(table.entries);
}

TEST(each_edge_of_a_mesh_joins_two_near_cells_with_opposite_signs)
{
    for (int cells = 2; cells <= 2000; cells += cells < 40 ? 2 : 490) {
        kb_generator generator;
        kb_error err;
        assert_int_equal(kb_generator_mesh(&generator, (double[]){cells}, 1, &err), KB_OK);
        kb_matrix mesh = make_checked(&generator, (uint64_t)cells);
        int sides[3000][2] = {{0}};
        for (int i = 0; i < 3 * cells; i++)
            sides[mesh.entries[i].column][mesh.entries[i].value < 0] = mesh.entries[i].row + 1;
        for (int edge = 0; edge < cells / 2 * 3; edge++) {
            int apart = abs(sides[edge][0] - sides[edge][1]);
            assert_true(sides[edge][0] > 0 && sides[edge][1] > 0);
            assert_true(KB_MIN(apart, cells - apart) <= 2 * sqrt(cells));
        }
        free(mesh.entries);
    }
}

TEST(a_sphere_is_closed_and_has_its_true_geometry)
{
    for (int halvings = 0; halvings <= 3; halvings++) {
        kb_generator generator;
        kb_error err;
        assert_int_equal(kb_generator_sphere(&generator, (double[]){halvings}, 1, &err), KB_OK);
        kb_matrix sphere = make_checked(&generator, 1);
        assert_int_equal(sphere.size.rows, 20 << (2 * halvings));

        /* A flat, even triangle has 4 / (sqrt(3) side), and these are bent and uneven. */
        double side = sqrt(16 * M_PI / sqrt(3) / (double)sphere.size.rows);
        int sides[1920][2] = {{0}};
        for (int64_t i = 0; i < sphere.size.nnz; i++) {
            kb_entry entry = sphere.entries[i];
            sides[entry.column][entry.value < 0]++;
            assert_near(fabs(entry.value) * sqrt(3) * side / 4, 1, 0.2);
            if (halvings == 0)
                assert_near(fabs(entry.value), atan(2) / (M_PI / 5), 1e-12);
        }
        for (int64_t edge = 0; edge < sphere.size.cols; edge++)
            assert_true(sides[edge][0] == 1 && sides[edge][1] == 1);
        free(sphere.entries);
    }
}

static void assert_refused(const char *arg, const char *size, const char *message)
{
    char *ini = kb_format("[task]\nreference = x.npy\n[args]\nx = inout %s\n[sizes]\ncheck = %s\n",
                          arg, size);
    kb_buffer array = npy_header(1, "<f4", false, "2, 3");
    kb_buffer_add(&array, (float[]){1, 2, 300, 4, 5.5F, 6}, 6 * sizeof(float));
    kb_files files = {0};
    kb_files_add(&files, KB_TASK_FILE, kb_span_of(ini));
    kb_files_add(&files, "x.npy", (kb_span){array.data, array.size});
    kb_task *task;
    kb_error err;
    assert_int_equal(kb_task_from_files(&task, "t", &files, &err), KB_EINPUT);
    assert_contains(err.message, message);
    kb_files_free(&files);
    kb_buffer_free(&array);
    free(ini);
}

TEST(data_that_does_not_suit_its_buffer_is_refused_on_loading)
{
    assert_refused("f32[3,2] file(x.npy)", "N=1", "is [3,2], but its data has the shape [2,3]");
    assert_refused("i32[x.count]", "x=file(x.npy)", "element 4 of x.npy is 5.5");
    assert_refused("u8[6] file(x.npy)", "N=1", "element 2 of x.npy is 300");
    assert_refused("f32[6] A.values", "A=file(x.npy)", "is a dense array");
    assert_refused("f32[6] A.values", "N=1", "the size needs A=file(m.mtx)");
    assert_refused("f32[6] A.ofsets", "N=1", "did you mean 'offsets'?");
    assert_refused("f32[A.nnz] A.columns", "A=mesh(4)", "f32 cannot hold indices");
    assert_refused("f32[A.nnz] A.values", "A=sphere(20480)", "from 0 to 11");
    assert_refused("i8[A.nnz] A.columns", "A=mesh(100)", "indices up to 149");
    assert_refused("u32[9,A.width] A.ell_columns", "A=sparse(9, 9, 0.3)", "the padding");
    assert_refused("f32[6] A.values", "A=sparse(1e6, 1e6, 0.5)", "from 0 to 268435456");
    assert_refused("f32[6]", "X=cauchy", ":6: no in or inout buffer is called 'X'");
    assert_refused("u8[6] int(0, 256)", "N=1", "256 does not fit u8");
}

static uint64_t hash_of_input(const kb_task *task, size_t arg, kb_matrix_cache *draw)
{
    kb_fill fill = kb_fill_at(&task->args.items[arg], &task->sizes.items[0]);
    float elements[SIDE * SIDE];
    kb_error err;
    assert_int_equal(kb_data_write(elements, KB_F32, fill.data, fill.part, draw, &err), KB_OK);
    return kb_hash(elements, sizeof elements, 0);
}

TEST(a_draw_keeps_two_matrices_of_one_generator_apart)
{
    kb_files files = {0};
    kb_files_add(&files, KB_TASK_FILE,
                 kb_span_of("[task]\nreference = r.cu\n"
                            "[args]\na = inout f32[7,7] A.dense\nb = in f32[7,7] B.dense\n"
                            "[sizes]\ntime = A=sparse(7, 7, 0.5) B=sparse(7, 7, 0.5)\n"));
    kb_files_add(&files, "r.cu", kb_span_of("//@ launch k<<<1, 1>>>(a)\n"));
    kb_task *task;
    kb_error err;
    assert_int_equal(kb_task_from_files(&task, "t", &files, &err), KB_OK);

    kb_matrix_cache draw = {.seed = 1};
    kb_matrix_cache other = {.seed = 2};
    uint64_t first = hash_of_input(task, 0, &draw);
    assert_true(hash_of_input(task, 0, &draw) == first);
    assert_true(hash_of_input(task, 1, &draw) != first);
    assert_true(hash_of_input(task, 0, &draw) == first);
    assert_true(hash_of_input(task, 0, &other) != first);
    kb_matrix_cache_release(&other);
    kb_matrix_cache_release(&draw);
    kb_task_free(task);
    kb_files_free(&files);
}

TEST(a_matrix_that_several_threads_make_is_written_whole_in_each_layout)
{
    enum {
        ROWS = 1501,
        COLS = 300
    };
    kb_generator generator;
    kb_error err;
    assert_int_equal(kb_generator_sparse(&generator, (double[]){ROWS, COLS, 0.3}, 3, &err), KB_OK);
    kb_matrix matrix = make_checked(&generator, 7);
    const char *const names[] = {"ell_columns", "csc_offsets", "csc_rows"};
    int32_t *arrays[KB_COUNT(names)];
    for (size_t i = 0; i < KB_COUNT(names); i++) {
        const kb_matrix_part *part;
        assert_int_equal(kb_part_parse(&part, kb_span_of(names[i]), &err), KB_OK);
        arrays[i] = kb_alloc((size_t)ROWS * COLS, sizeof(int32_t));
        assert_int_equal(kb_part_write(arrays[i], KB_I32, part, &matrix, &err), KB_OK);
    }
    int64_t seen_in_row[ROWS] = {0};
    for (const kb_entry *entry = matrix.entries; entry < matrix.entries + matrix.size.nnz;
         entry++) {
        int64_t place = entry->row * matrix.size.width + seen_in_row[entry->row]++;
        assert_int_equal(arrays[0][place], entry->column);
        assert_int_equal(arrays[2][arrays[1][entry->column]++], entry->row);
    }
    for (size_t i = 0; i < KB_COUNT(names); i++)
        free(arrays[i]);
    free(matrix.entries);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_format_is_laid_out_as_its_libraries_expect),
        cmocka_unit_test(every_kind_of_matrix_market_file_is_read),
        cmocka_unit_test(a_bad_matrix_gives_line_and_cause),
        cmocka_unit_test(an_array_reads_alike_in_every_version_and_order),
        cmocka_unit_test(every_short_real_survives_a_conversion),
        cmocka_unit_test(a_sparse_matrix_has_its_size_whatever_the_seed),
        cmocka_unit_test(neighbours_lie_near),
        cmocka_unit_test(each_edge_of_a_mesh_joins_two_near_cells_with_opposite_signs),
        cmocka_unit_test(a_sphere_is_closed_and_has_its_true_geometry),
        cmocka_unit_test(data_that_does_not_suit_its_buffer_is_refused_on_loading),
        cmocka_unit_test(a_draw_keeps_two_matrices_of_one_generator_apart),
        cmocka_unit_test(a_matrix_that_several_threads_make_is_written_whole_in_each_layout),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
