/* Chooses which values of a launch are the task's dimensions. */
#include <ctype.h>

#include "project/init/call/reader.h"

enum {
    LEAST_CONSTANT_SIZE = 64 /* A smaller constant is more likely a width of a filter or a flag. */
};

static bool is_taken(const kb_call_reader *self, const char *name)
{
    KB_EACH (dimension, self->call->dimensions) {
        if (strcmp(dimension->name, name) == 0)
            return true;
    }
    return kb_call_passed(self->call, name)->name != NULL;
}

/* "layer.batch" gives "batch", and "src->ne[0]" gives "ne0". The caller frees it. */
static char *new_name(const kb_call_reader *self, const char *path)
{
    kb_buffer name = {0};
    for (; *path; path++) {
        if (*path == '.' || *path == '>')
            kb_buffer_truncate(&name, 0);
        else if (kb_is_name_char(*path) && (name.size > 0 || !isdigit((unsigned char)*path)))
            kb_buffer_putc(&name, *path);
    }
    kb_buffer_puts(&name, name.size == 0 ? "size" : "");
    while (is_taken(self, name.data))
        kb_buffer_putc(&name, '_');
    return kb_buffer_take(&name);
}

/* Takes the name. */
static void add_dimension(kb_call_reader *self, size_t term, kb_dimension dimension)
{
    KB_EXTEND_TO(self->names, term);
    self->names.items[term] = dimension.name;
    KB_PUSH(self->call->dimensions, dimension);
}

static bool is_argument(const kb_call_reader *self, size_t term)
{
    KB_EACH (integer, self->integers) {
        if (*integer == term)
            return true;
    }
    return false;
}

/* Whether all that the term is made of reaches the launch through it alone. */
static bool hides_its_parts(const kb_call_reader *self, size_t term)
{
    bool *own = kb_term_parts(self, &term, 1, 0);
    bool *in_block = kb_term_parts(self, self->block, KB_GRID_AXES, 0);
    bool *in_grid = kb_term_parts(self, self->grid, KB_GRID_AXES, term);
    bool *in_arguments = kb_term_parts(self, self->integers.items, self->integers.count, term);
    bool hides = true;
    for (size_t part = 1; part < term; part++) {
        const kb_term *found = kb_term_at(self, part);
        bool is_type_size = found->definition && !found->literal && !strchr(found->definition, '$');
        bool is_variable = kb_term_dimension(self, part) || !found->definition ||
                           (found->name && !in_block[part] && !is_type_size);
        hides &= !(own[part] && is_variable && (in_grid[part] || in_arguments[part]));
    }
    free(in_arguments);
    free(in_grid);
    free(in_block);
    free(own);
    return hides;
}

static bool follows_block(const kb_call_reader *self, size_t term)
{
    return kb_term_is_part(self, self->block[0], &term, 1);
}

/* A kernel that has a size built in has only ever run with the equal sizes equal, so its launch may
 * mix them up. */
static bool join_equal_limit(kb_call_reader *self, size_t term, const kb_dimension *added)
{
    KB_EACH (dimension, self->call->dimensions) {
        if ((added->is_limit || dimension->is_limit) && dimension->value == added->value) {
            dimension->is_limit = true;
            KB_EXTEND_TO(self->names, term);
            self->names.items[term] = dimension->name;
            return true;
        }
    }
    return false;
}

static void consider_argument(kb_call_reader *self, size_t term, kb_span name)
{
    if (term == 0 || kb_term_dimension(self, term) || !hides_its_parts(self, term))
        return;
    kb_dimension dimension = {0};
    bool sets_block = kb_term_is_part(self, term, self->block, KB_GRID_AXES);
    bool sets_grid = kb_term_is_part(self, term, self->grid, KB_GRID_AXES);
    bool is_fixed = kb_term_is_constant(&dimension.value, self, term);
    if (is_fixed) {
        if (sets_block || (!sets_grid && follows_block(self, term)) ||
            dimension.value < (sets_grid ? 2 : LEAST_CONSTANT_SIZE))
            return;
        int64_t blocks;
        dimension.is_limit = kb_term_is_built_in(self, term) ||
                             (!sets_grid && kb_term_is_constant(&blocks, self, self->grid[0]));
    } else if (is_argument(self, self->block[0]) ? self->block[0] == term || self->block[1] == term
                                                 : self->block[1] == term) {
        dimension.value = self->block[1] == term ? 32 : 256;
        dimension.is_limit = true;
    }
    if (is_fixed && sets_grid && join_equal_limit(self, term, &dimension))
        return;
    dimension.name = kb_span_dup(name);
    add_dimension(self, term, dimension);
}

void kb_call_choose_dimensions(kb_call_reader *self)
{
    /* A term comes after its parts, so that "n = w * h" finds w and h decided. */
    for (size_t term = 1; term < self->tracer.terms.count; term++) {
        for (size_t i = 0; i < self->integers.count; i++) {
            if (self->integers.items[i] == term)
                consider_argument(self, term, kb_span_of(self->call->args.items[i].name));
        }
    }
    /* A kernel that is told nothing of an axis works on whole blocks along it. */
    for (size_t axis = 0; axis < KB_GRID_AXES; axis++) {
        char *text = kb_term_text(self, self->grid[axis]);
        kb_label name = kb_label_format("blocks_%c", "xyz"[axis]);
        if (!text && self->grid[axis] && !kb_term_is_unknown(self, self->grid[axis]) &&
            hides_its_parts(self, self->grid[axis]))
            add_dimension(self, self->grid[axis],
                          (kb_dimension){.name = new_name(self, name.text)});
        free(text);
    }
    bool *in_arguments = kb_term_parts(self, self->integers.items, self->integers.count, 0);
    bool *in_grid = kb_term_parts(self, self->grid, KB_GRID_AXES, 0);
    for (size_t term = 1; term < self->tracer.terms.count; term++) {
        if (kb_term_is_unknown(self, term) && (in_arguments[term] || in_grid[term]))
            add_dimension(self, term,
                          (kb_dimension){.name = new_name(self, kb_term_at(self, term)->name)});
    }
    free(in_grid);
    free(in_arguments);
}
