/* How long capture takes a buffer to be, in a program that cuts one allocation into its arrays. */
#include "project/capture/hot.h"
#include "tests/unit/unit.h"

#define BASE ((uint64_t)1 << 40)
#define MIB ((uint64_t)1 << 20)
#define POOL_BYTES (4096 * MIB)

#define TASK                                                                                       \
    "[task]\nreference = k.cu\n[args]\ny = out f32[1]\nx = in f32[1]\nn = i32\n[sizes]\ntime = "   \
    "n=1\n"
#define START                                                                                      \
    "//@ launch k<<<1, 1>>>(y, x, n)\n__global__ void k(float *y, const float *x, int n) {}\n"

typedef struct {
    kb_program_survey survey;
    kb_boundaries boundaries;
    kb_hot_kernel hot;
} fixture;

/* The places are in MiB from the start of the allocation. */
static void add_launch(fixture *self, uint64_t y, uint64_t x, int32_t n)
{
    kb_surveyed_launch launch = {
        .fact = {.shape = {{1, 1, 1}, {1, 1, 1}}, .pointer_count = 2, .parameter_bytes = 20},
        .pointers = kb_alloc(2, sizeof(kb_pointer_fact)),
        .bytes = kb_alloc(20, 1),
    };
    launch.pointers[0] = (kb_pointer_fact){0, 0, BASE + y * MIB, BASE, BASE + POOL_BYTES};
    launch.pointers[1] = (kb_pointer_fact){8, 0, BASE + x * MIB, BASE, BASE + POOL_BYTES};
    memcpy(launch.bytes + 16, &n, sizeof n);
    KB_PUSH(self->survey.launches, launch);
}

/* The first launches are those of the hot kernel, and the others only mark boundaries. */
static void fit(fixture *self, size_t own_launches)
{
    kb_hot_kernel *hot = &self->hot;
    kb_files files = {0};
    kb_files_add(&files, KB_TASK_FILE, kb_span_of(TASK));
    kb_files_add(&files, "k.cu", kb_span_of(START));
    kb_error err;
    assert_int_equal(kb_task_from_files(&hot->drafted, "k", &files, &err), KB_OK);
    assert_int_equal(kb_kernel_parse(&hot->start, START, "k.cu", hot->drafted, &err), KB_OK);
    kb_files_free(&files);
    hot->draft.copy = kb_strdup(START);
    for (uint32_t i = 0; i < 3; i++)
        KB_PUSH(hot->slots, (kb_hot_slot){.kind = i < 2 ? KB_SLOT_POINTER : KB_SLOT_SCALAR,
                                          .arg = &hot->drafted->args.items[i],
                                          .offset = 8 * i,
                                          .lanes = 1,
                                          .item_bytes = 4});
    for (size_t i = 0; i < own_launches; i++)
        KB_PUSH(hot->launches, &self->survey.launches.items[i]);
    self->boundaries = kb_boundaries_of(&self->survey);
    hot->boundaries = &self->boundaries;
    kb_hot_fit(hot);
}

static uint64_t mebibytes(const fixture *self, size_t launch, size_t slot)
{
    kb_reach reaches[KB_MAX_ARGS];
    kb_error err;
    assert_int_equal(kb_hot_reach(reaches, &self->hot, self->hot.launches.items[launch], &err),
                     KB_OK);
    return reaches[slot].bytes / MIB;
}

static void release(fixture *self)
{
    kb_hot_free(&self->hot);
    free(self->boundaries.items);
    kb_survey_free(&self->survey);
}

TEST(an_array_that_another_kernel_takes_in_parts_stays_whole)
{
    fixture self = {0};
    add_launch(&self, 0, 300, 75 << 20);
    add_launch(&self, 100, 200, 1);
    add_launch(&self, 600, 600, 1);
    fit(&self, 1);
    assert_string_equal(kb_expr_text(self.hot.slots.items[0].count), "n");
    assert_int_equal(mebibytes(&self, 0, 0), 300);
    release(&self);
}

TEST(a_length_that_fits_most_launches_shortens_scratch_space)
{
    fixture self = {0};
    add_launch(&self, 0, 1, 256);
    add_launch(&self, 2, 4, 512);
    add_launch(&self, 1000, 6, 768);
    fit(&self, 3);
    assert_string_equal(kb_expr_text(self.hot.slots.items[0].count), "1024*n");
    assert_int_equal(mebibytes(&self, 2, 0), 3);
    release(&self);
}

TEST(unknown_scratch_space_is_first_taken_to_be_as_long_as_the_output)
{
    fixture self = {0};
    add_launch(&self, 0, 1000, 7);
    add_launch(&self, 200, 200, 1);
    fit(&self, 1);
    assert_int_equal(mebibytes(&self, 0, 1), 200);
    self.hot.is_wide = true;
    assert_int_equal(mebibytes(&self, 0, 1), 3096);
    release(&self);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_array_that_another_kernel_takes_in_parts_stays_whole),
        cmocka_unit_test(a_length_that_fits_most_launches_shortens_scratch_space),
        cmocka_unit_test(unknown_scratch_space_is_first_taken_to_be_as_long_as_the_output),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
