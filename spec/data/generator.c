/* The generators of sparse matrices and neighbour tables. */
#include "base/random.h"
#include "base/thread.h"
#include "spec/data/matrix.h"
#include <float.h>
#include <inttypes.h>
#include <math.h>

/* The sphere is the grid of the ICON weather model: an icosahedron whose triangles are quartered
 * again and again, with each new corner moved out to the unit sphere. */
enum {
    FIRST_CELLS = 20,
    FIRST_CORNERS = 12,
    RING = 5, /* The corners around each pole. */
    MOST_HALVINGS = 11,
};

typedef struct {
    double x, y, z;
} point;

/* Edge j runs from corner j to the next. All cells turn the same way, so the two cells at an edge
 * run along it in opposite directions. */
typedef struct {
    int32_t corners[3];
    int32_t edges[3];
} triangle;

typedef struct {
    point *corners; /* With room for the finest grid's. */
    triangle *cells;
    int32_t corner_count;
    int32_t edge_count;
    int32_t cell_count;
} grid;

static double dot(point a, point b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static point cross(point a, point b)
{
    return (point){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

static point midway(point a, point b)
{
    point sum = {a.x + b.x, a.y + b.y, a.z + b.z};
    double length = sqrt(dot(sum, sum));
    return (point){sum.x / length, sum.y / length, sum.z / length};
}

static double arc_length(point a, point b)
{
    point normal = cross(a, b);
    return atan2(sqrt(dot(normal, normal)), dot(a, b));
}

/* The solid angle, after Van Oosterom and Strackee. */
static double area_of(point a, point b, point c)
{
    return 2 * atan2(fabs(dot(a, cross(b, c))), 1 + dot(a, b) + dot(b, c) + dot(c, a));
}

static void number_first_edges(grid *self)
{
    int32_t numbers[FIRST_CORNERS][FIRST_CORNERS] = {{0}}; /* From 1. */
    for (triangle *each = self->cells; each < self->cells + FIRST_CELLS; each++) {
        for (size_t j = 0; j < 3; j++) {
            int32_t from = each->corners[j];
            int32_t to = each->corners[(j + 1) % 3];
            numbers[from][to] = numbers[to][from] ? numbers[to][from] : ++self->edge_count;
            each->edges[j] = numbers[from][to] - 1;
        }
    }
}

/* An icosahedron has two poles, and a ring of corners around each. */
static grid make_icosahedron(size_t corner_room)
{
    const int32_t north = 2 * RING;
    const int32_t south = north + 1;
    grid self = {
        .corners = kb_alloc(corner_room, sizeof(point)),
        .cells = kb_alloc(FIRST_CELLS, sizeof(triangle)),
        .corner_count = FIRST_CORNERS,
    };
    self.corners[north].z = 1;
    self.corners[south].z = -1;
    double height = 1 / sqrt(5);
    for (int32_t i = 0; i < 2 * RING; i++) {
        double angle = M_PI * i / RING;
        self.corners[i] =
            (point){2 * height * cos(angle), 2 * height * sin(angle), i % 2 ? -height : height};
    }
    for (int32_t upper = 0; upper < 2 * RING; upper += 2) {
        int32_t lower = upper + 1;
        int32_t next_upper = (upper + 2) % (2 * RING);
        int32_t next_lower = next_upper + 1;
        self.cells[self.cell_count++] = (triangle){.corners = {north, upper, next_upper}};
        self.cells[self.cell_count++] = (triangle){.corners = {upper, lower, next_upper}};
        self.cells[self.cell_count++] = (triangle){.corners = {next_upper, lower, next_lower}};
        self.cells[self.cell_count++] = (triangle){.corners = {lower, south, next_lower}};
    }
    number_first_edges(&self);
    return self;
}

static bool runs_forward(const triangle *each, size_t j)
{
    return each->corners[j] < each->corners[(j + 1) % 3];
}

/* Edge e gets the corner corner_count + e, and becomes the edges 2e and 2e + 1. */
static void quarter(triangle out[4], const grid *self, int32_t index)
{
    const triangle *parent = &self->cells[index];
    triangle *middle = &out[3];
    for (size_t j = 0; j < 3; j++) {
        middle->corners[j] = self->corner_count + parent->edges[j];
        middle->edges[j] = 2 * self->edge_count + 3 * index + (int32_t)j;
        self->corners[middle->corners[j]] =
            midway(self->corners[parent->corners[j]], self->corners[parent->corners[(j + 1) % 3]]);
    }
    for (size_t j = 0; j < 3; j++) {
        size_t before = (j + 2) % 3;
        out[j] = (triangle){
            .corners = {parent->corners[j], middle->corners[j], middle->corners[before]},
            .edges = {2 * parent->edges[j] + !runs_forward(parent, j), middle->edges[before],
                      2 * parent->edges[before] + runs_forward(parent, before)},
        };
    }
}

/* A cell's four parts are numbered in a row, so that cells with near numbers lie near each other
 * on the sphere. */
static void refine(grid *self)
{
    triangle *finer = kb_alloc(4 * (size_t)self->cell_count, sizeof *finer);
    for (int32_t i = 0; i < self->cell_count; i++)
        quarter(finer + 4 * (size_t)i, self, i);
    free(self->cells);
    self->cells = finer;
    self->corner_count += self->edge_count;
    self->edge_count = 2 * self->edge_count + 3 * self->cell_count;
    self->cell_count *= 4;
}

typedef struct {
    kb_entry *entries;
    const grid *grid;
    int32_t *numbers; /* Of the edges, from 1. */
} sphere_matrix;

static void write_cells(kb_part_of_job cells)
{
    const sphere_matrix *self = cells.payload;
    for (size_t i = cells.first; i < cells.end; i++) {
        const triangle *each = &self->grid->cells[i];
        kb_entry *out = &self->entries[3 * i];
        point corners[3];
        for (size_t j = 0; j < 3; j++)
            corners[j] = self->grid->corners[each->corners[j]];
        double area = area_of(corners[0], corners[1], corners[2]);
        for (size_t j = 0; j < 3; j++) {
            double weight = arc_length(corners[j], corners[(j + 1) % 3]) / area;
            out[j] = (kb_entry){(int32_t)i, self->numbers[each->edges[j]] - 1,
                                runs_forward(each, j) ? weight : -weight};
        }
        kb_entries_sort(out, 3);
    }
}

/* Edges are numbered in the order in which the cells meet them. */
static void write_entries(kb_entry *out, const grid *self)
{
    sphere_matrix matrix = {out, self, kb_alloc((size_t)self->edge_count, sizeof(int32_t))};
    size_t cells = (size_t)self->cell_count;
    int32_t met = 0;
    for (size_t i = 0; i < 3 * cells; i++) {
        int32_t *number = &matrix.numbers[self->cells[i / 3].edges[i % 3]];
        if (*number == 0)
            *number = ++met;
    }
    kb_work_in_parts(cells, kb_parts_for(3 * cells), write_cells, &matrix);
    free(matrix.numbers);
}

static void make_sphere(kb_entry *out, const kb_matrix_size *size)
{
    grid self = make_icosahedron((size_t)size->rows / 2 + 2);
    while (self.cell_count < size->rows)
        refine(&self);
    write_entries(out, &self);
    free(self.corners);
    free(self.cells);
}

enum {
    LEAST_WINDOW = 64,
    EDGES_SHUFFLED_TOGETHER = 16,
};

static int read_count(int64_t *out, double value, const char *what, int64_t least, int64_t most,
                      kb_error *err)
{
    if (!(value >= (double)least && value <= (double)most && value == trunc(value)))
        return kb_fail(err, KB_EINPUT,
                       "%s must be a whole number from %" PRId64 " to %" PRId64 ", not %.15g", what,
                       least, most, value);
    *out = (int64_t)value;
    return KB_OK;
}

static int read_sides(kb_matrix_size *out, const double *parameters, kb_error *err)
{
    if (read_count(&out->rows, parameters[0], "the rows", 1, KB_MAX_MATRIX_SIDE, err) != KB_OK)
        return KB_EINPUT;
    return read_count(&out->cols, parameters[1], "the columns", 1, KB_MAX_MATRIX_SIDE, err);
}

static int set_entries(kb_matrix_size *out, double count, kb_error *err)
{
    return read_count(&out->nnz, count, "the count of entries", 0, KB_MAX_MATRIX_ENTRIES, err);
}

int kb_generator_sparse(kb_generator *out, const double *parameters, size_t count, kb_error *err)
{
    *out = (kb_generator){.kind = KB_GENERATOR_BANDED};
    kb_matrix_size *size = &out->size;
    double density = parameters[2];
    double unevenness = count > 3 ? parameters[3] : 1;
    if (density < 0 || density > 1 || unevenness < 0 || unevenness > 1)
        return kb_fail(err, KB_EINPUT, "the density and the unevenness must lie from 0 to 1");
    if (read_sides(size, parameters, err) != KB_OK ||
        set_entries(size, round(parameters[0] * parameters[1] * density), err) != KB_OK)
        return KB_EINPUT;

    int64_t shorter = size->nnz / size->rows;
    int64_t longer = shorter + (size->nnz % size->rows != 0);
    int64_t room = size->rows > 1 ? KB_MIN(shorter, size->cols - longer) : 0;
    out->spread = (int64_t)(unevenness * (double)room);
    out->window = size->cols;
    size->width = longer + out->spread;
    return KB_OK;
}

int kb_generator_neighbours(kb_generator *out, const double *parameters, size_t count,
                            kb_error *err)
{
    *out = (kb_generator){.kind = KB_GENERATOR_BANDED};
    kb_matrix_size *size = &out->size;
    if (read_sides(size, parameters, err) != KB_OK ||
        read_count(&size->width, parameters[2], "the neighbours of a row", 1, size->cols, err) !=
            KB_OK)
        return KB_EINPUT;
    out->window = KB_MAX(LEAST_WINDOW, 4 * size->width);
    if (count > 3 && read_count(&out->window, parameters[3], "the window", size->width,
                                KB_MAX_MATRIX_SIDE, err) != KB_OK)
        return KB_EINPUT;
    out->window = KB_MIN(out->window, size->cols);
    return set_entries(size, (double)(size->rows * size->width), err);
}

int kb_generator_mesh(kb_generator *out, const double *parameters, size_t count, kb_error *err)
{
    (void)count;
    int64_t cells;
    if (read_count(&cells, parameters[0], "the cells", 2, KB_MAX_MATRIX_ENTRIES / 3, err) != KB_OK)
        return KB_EINPUT;
    if (cells % 2 != 0)
        return kb_fail(err, KB_EINPUT, "a closed mesh of triangles has an even number of cells");
    *out = (kb_generator){.kind = KB_GENERATOR_MESH, .size = {cells, cells / 2 * 3, 3 * cells, 3}};
    return KB_OK;
}

int kb_generator_sphere(kb_generator *out, const double *parameters, size_t count, kb_error *err)
{
    (void)count;
    int64_t halvings;
    if (read_count(&halvings, parameters[0], "the halvings of a sphere", 0, MOST_HALVINGS, err) !=
        KB_OK)
        return KB_EINPUT;
    int64_t cells = (int64_t)FIRST_CELLS << (2 * halvings);
    *out =
        (kb_generator){.kind = KB_GENERATOR_SPHERE, .size = {cells, cells / 2 * 3, 3 * cells, 3}};
    return KB_OK;
}

/* Each row in the first half gains as many entries as its partner in the second half loses, so
 * that the total stays fixed. The first row gains the most, so that the width does not depend on
 * the seed. */
static int64_t row_length(const kb_generator *generator, int64_t row, uint64_t seed)
{
    const kb_matrix_size *size = &generator->size;
    int64_t even = size->nnz / size->rows + (row < size->nnz % size->rows);
    int64_t half = size->rows / 2;
    if (row >= 2 * half)
        return even;
    kb_random random = kb_random_stream(seed, (uint64_t)(row % half));
    int64_t drawn = (int64_t)kb_random_below(&random, (size_t)(2 * generator->spread + 1));
    int64_t gain = row % half == 0 ? generator->spread : drawn - generator->spread;
    return row < half ? even + gain : even - gain;
}

static double draw_gap(kb_random *random)
{
    return -log(1 - kb_random_unit(random));
}

/* Running sums of exponential gaps are uniform draws that are already in order, which spares the
 * sort that would take most of the time. Adding each one's place makes them distinct. */
static void draw_row(kb_entry *out, size_t count, size_t window, kb_random *random)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        sum += draw_gap(random);
        out[i].value = sum;
    }
    size_t room = window - count;
    double scale = (double)(room + 1) / fmax(sum + draw_gap(random), DBL_MIN);
    for (size_t i = 0; i < count; i++) {
        size_t column = (size_t)fmin(out[i].value * scale, (double)room) + i;
        out[i] = (kb_entry){0, (int32_t)column, 2 * kb_random_unit(random) - 1};
    }
}

typedef struct {
    kb_entry *entries;
    const kb_generator *generator;
    uint64_t seed;
    size_t *starts; /* Of each row's entries, and last their count. */
} banded_matrix;

/* Each row has a stream of its own, so the matrix does not depend on the number of threads. */
static void draw_rows(kb_part_of_job rows)
{
    const banded_matrix *self = rows.payload;
    const kb_generator *generator = self->generator;
    const kb_matrix_size *size = &generator->size;
    for (size_t row = rows.first; row < rows.end; row++) {
        kb_random random = kb_random_stream(self->seed, UINT64_MAX - row);
        int64_t diagonal = (int64_t)row * size->cols / size->rows;
        int64_t first = KB_MAX(0, diagonal - generator->window / 2);
        first = KB_MIN(first, size->cols - generator->window);
        kb_entry *out = &self->entries[self->starts[row]];
        size_t length = self->starts[row + 1] - self->starts[row];
        draw_row(out, length, (size_t)generator->window, &random);
        for (size_t i = 0; i < length; i++) {
            out[i].row = (int32_t)row;
            out[i].column += (int32_t)first;
        }
    }
}

static void make_banded(kb_entry *out, const kb_generator *generator, uint64_t seed)
{
    size_t rows = (size_t)generator->size.rows;
    banded_matrix self = {out, generator, seed, kb_alloc(rows + 1, sizeof(size_t))};
    for (size_t row = 0; row < rows; row++)
        self.starts[row + 1] = self.starts[row] + (size_t)row_length(generator, (int64_t)row, seed);
    kb_work_in_parts(rows, kb_parts_for(self.starts[rows]), draw_rows, &self);
    free(self.starts);
}

/* Shuffles the edges' numbers locally, so that a kernel cannot work them out without the
 * table. */
static int32_t *number_edges(size_t count, uint64_t seed)
{
    kb_random random = kb_random_stream(seed, UINT64_MAX);
    int32_t *numbers = kb_alloc(count, sizeof *numbers);
    for (size_t i = 0; i < count; i++) {
        size_t other = i - kb_random_below(&random, i % EDGES_SHUFFLED_TOGETHER + 1);
        numbers[i] = numbers[other];
        numbers[other] = (int32_t)i;
    }
    return numbers;
}

static double near_one(uint64_t seed, int64_t identity)
{
    kb_random random = kb_random_stream(seed, (uint64_t)identity);
    return 0.8 + 0.4 * kb_random_unit(&random);
}

/* The mesh is a torus of squares, each cut into two triangles. A square owns its bottom, left
 * and diagonal edges. An entry is the edge's length over the cell's area, with opposite signs on
 * the edge's two sides. */
static void make_mesh(kb_entry *out, const kb_matrix_size *size, uint64_t seed)
{
    int64_t squares = size->rows / 2;
    int64_t across = (int64_t)ceil(sqrt((double)squares));
    int32_t *numbers = number_edges((size_t)size->cols, seed);
    for (int64_t cell = 0; cell < size->rows; cell++, out += 3) {
        int64_t square = cell / 2;
        bool is_upper = cell % 2 != 0;
        int64_t above = is_upper ? (square + across) % squares : square;
        int64_t right = is_upper ? (square + 1) % squares : square;
        int64_t edges[] = {3 * above, 3 * right + 1, 3 * square + 2};
        double area = near_one(seed, size->cols + cell);
        for (size_t i = 0; i < 3; i++) {
            double weight = near_one(seed, edges[i]) / area;
            out[i] = (kb_entry){(int32_t)cell, numbers[edges[i]], is_upper ? -weight : weight};
        }
        kb_entries_sort(out, 3);
    }
    free(numbers);
}

kb_matrix kb_generator_make(const kb_generator *generator, uint64_t seed)
{
    kb_matrix matrix = {generator->size,
                        kb_alloc((size_t)generator->size.nnz + 1, sizeof(kb_entry))};
    if (generator->kind == KB_GENERATOR_MESH)
        make_mesh(matrix.entries, &generator->size, seed);
    else if (generator->kind == KB_GENERATOR_SPHERE)
        make_sphere(matrix.entries, &generator->size);
    else
        make_banded(matrix.entries, generator, seed);
    return matrix;
}
