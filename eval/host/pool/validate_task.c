/* Gathers what the worker finds out about a task at each size, and decides whether it is sound. */
#include "eval/host/pool/checks.h"

#include <math.h>

enum {
    MOST_NON_ARRAY_ELEMENTS = 4, /* In elements. */
    MOST_DRAWS = 5,
    ENOUGH_HALVED = 64, /* In elements. */
};

/* Untouched outputs are a boundary if their share falls below this much of a smaller size's. */
#define FALLING_SHARE_RATIO 0.8

typedef struct {
    int64_t scaled; /* How many elements of the answer were only scaled. */
    bool has_failed;
} halving;

/* What has held at every size so far. A trivial answer may be right at one size, as a softmax of
 * one element is always 1, but not at all of them. */
typedef struct {
    unsigned trivial_answers;
    uint64_t zeroable;
    cJSON *untouched; /* These two are of the largest size. */
    double untouched_share;
    double most_untouched_share;
    halving halvings[KB_MAX_ARGS + 1]; /* Of each argument alone, and last of all together. */
} task_findings;

static size_t largest_size(const kb_task_context *context)
{
    size_t largest = SIZE_MAX;
    const kb_size *sizes = context->task->sizes.items;
    for (size_t i = 0; i < context->task->sizes.count; i++) {
        if (kb_device_runs_size(context->facts, context->task, i) &&
            (largest == SIZE_MAX || sizes[i].footprint > sizes[largest].footprint))
            largest = i;
    }
    return largest;
}

static int64_t count_elements(const kb_arg *arg, const kb_size *size)
{
    kb_scope scope = kb_size_scope(size);
    kb_layout layout;
    kb_error unused; /* Each shape was resolved at every size when the task was loaded. */
    return kb_shape_resolve(&layout, &arg->shape, &scope, &unused) == KB_OK ? layout.count : 0;
}

/* The outputs that must not be zero throughout. Flags are left out: outputs of a few elements, and
 * integers beside a larger output, such as a status for each row. */
static uint64_t output_arrays(const kb_task *task, const kb_size *size)
{
    int64_t most = 0;
    KB_EACH (arg, task->args)
        most = kb_arg_is_output(arg) ? KB_MAX(most, count_elements(arg, size)) : most;
    uint64_t arrays = 0;
    for (size_t i = 0; i < task->args.count; i++) {
        const kb_arg *arg = &task->args.items[i];
        int64_t count = kb_arg_is_output(arg) ? count_elements(arg, size) : 0;
        /* A program may well clear an array of marks, as a search of a graph does. */
        if (task->stored.count > 0 && !kb_dtype_is_real(arg->shape.type))
            continue;
        if (count > MOST_NON_ARRAY_ELEMENTS && (kb_dtype_is_real(arg->shape.type) || count == most))
            arrays |= (uint64_t)1 << i;
    }
    return arrays;
}

static int reject_reference(const cJSON *problem, const kb_task *task, size_t size, kb_error *err)
{
    return kb_fail(err, KB_EINPUT, "%s:%d: the reference %s is no good at %s: %s", task->path,
                   (int)kb_json_integer(problem, "line"), task->reference.name,
                   task->sizes.items[size].label, kb_json_string(problem, "text"));
}

static void ask_to_halve(cJSON *request, const task_findings *found, const kb_task *task,
                         size_t size)
{
    cJSON *sets = cJSON_AddArrayToObject(request, "halve");
    bool is_timed = task->sizes.items[size].kind == KB_SIZE_TIME;
    for (size_t i = 0; i <= task->args.count; i++) {
        const halving *known = &found->halvings[i];
        if (known->has_failed || (is_timed && known->scaled >= ENOUGH_HALVED))
            continue;
        cJSON *set = kb_json_append_object(sets);
        kb_json_add_integer(set, "place", (int64_t)i);
        kb_json_add_bits(set, "inputs", i < task->args.count ? (uint64_t)1 << i : KB_ALL_INPUTS);
    }
}

static void note_halved(task_findings *found, const cJSON *findings)
{
    const cJSON *finding;
    cJSON_ArrayForEach (finding, findings) {
        size_t place = (size_t)kb_json_integer(finding, "place");
        halving *known = &found->halvings[KB_MIN(place, KB_MAX_ARGS)];
        known->scaled += kb_json_integer(finding, "scaled");
        known->has_failed |= kb_json_bool(finding, "fails");
    }
}

static uint64_t scale_free_inputs(const task_findings *found, const kb_task *task)
{
    uint64_t inputs = 0;
    for (size_t i = 0; i <= task->args.count; i++) {
        if (!found->halvings[i].has_failed && found->halvings[i].scaled > 1)
            inputs |= i < task->args.count ? (uint64_t)1 << i : KB_ALL_INPUTS;
    }
    return inputs;
}

static int validate_size(task_findings *found, kb_runner *runner, size_t size, bool is_largest,
                         kb_error *err)
{
    cJSON *request = kb_runner_request(runner, "validate", size);
    kb_json_add_integer(request, "trivial_answers", found->trivial_answers);
    kb_json_add_bits(request, "zeroable", found->zeroable);
    cJSON_AddBoolToObject(request, "largest", is_largest);
    ask_to_halve(request, found, runner->context->task, size);
    kb_frame reply;
    int status = kb_runner_run_reference(&reply, runner, request, size, err);
    const cJSON *problem = kb_json_get(reply.head, "problem");
    if (status == KB_OK && problem)
        status = reject_reference(problem, runner->context->task, size, err);
    found->trivial_answers = (unsigned)kb_json_integer(reply.head, "trivial_answers");
    found->zeroable = kb_json_bits(reply.head, "zeroable");
    note_halved(found, kb_json_get(reply.head, "halved"));
    double share = kb_json_number(reply.head, "untouched_share");
    found->most_untouched_share = fmax(found->most_untouched_share, share);
    if (is_largest && !found->untouched) {
        found->untouched = cJSON_DetachItemFromObjectCaseSensitive(reply.head, "untouched");
        found->untouched_share = share;
    }
    kb_frame_free(&reply);
    return status;
}

static int refuse_trivial_answer(const kb_task *task, int line, const char *behaviour,
                                 kb_error *err)
{
    return kb_fail(err, KB_EINPUT,
                   "%s:%d: a kernel that %s would pass at every size; mend %s, tighten the "
                   "tolerance, or choose fills and sizes that make the answer vary",
                   task->path, line, behaviour,
                   task->verify.text ? task->verify.name : task->reference.name);
}

static int first_output_line(const kb_task *task)
{
    KB_EACH (arg, task->args) {
        if (kb_arg_is_output(arg))
            return arg->line;
    }
    return 0;
}

/* The cpu device omits the sizes at which a boundary would be small, so it goes by the trend. */
static bool is_untouched_share_falling(const task_findings *found, const kb_task_context *context)
{
    return kb_device_is_cpu(context->facts) &&
           found->untouched_share < FALLING_SHARE_RATIO * found->most_untouched_share;
}

static int check_findings(const task_findings *found, const kb_task_context *context,
                          size_t largest, kb_error *err)
{
    const kb_task *task = context->task;
    static const char *const behaviours[KB_TRIVIAL_ANSWER_COUNT] = {
        [KB_TRIVIAL_ZEROS] = "writes zeros",
        [KB_TRIVIAL_UNTOUCHED] = "does nothing",
        [KB_TRIVIAL_COPY] = "copies an input",
        [KB_TRIVIAL_STALE] = "gives one answer whatever its inputs",
    };
    if (found->trivial_answers)
        return refuse_trivial_answer(task, first_output_line(task),
                                     behaviours[__builtin_ctz(found->trivial_answers)], err);
    if (found->zeroable) {
        const kb_arg *arg = &task->args.items[__builtin_ctzll(found->zeroable)];
        char *behaviour = kb_format("writes zeros to %s", arg->name);
        int status = refuse_trivial_answer(task, arg->line, behaviour, err);
        free(behaviour);
        return status;
    }
    return found->untouched && !is_untouched_share_falling(found, context)
               ? reject_reference(found->untouched, task, largest, err)
               : KB_OK;
}

static int validate_sizes(task_findings *found, kb_runner *runner, size_t largest, kb_error *err)
{
    const kb_task_context *context = runner->context;
    int status = KB_OK;
    for (size_t size = 0; status == KB_OK && size < context->task->sizes.count; size++) {
        if (kb_device_runs_size(context->facts, context->task, size))
            status = validate_size(found, runner, size, size == largest, err);
    }
    return status;
}

int kb_validate_task(kb_task_context *context, kb_runner *runner, kb_error *err)
{
    const kb_task *task = context->task;
    size_t largest = largest_size(context);
    task_findings found = {
        .trivial_answers = (1U << KB_TRIVIAL_ANSWER_COUNT) - 1,
        .zeroable = output_arrays(task, &task->sizes.items[largest]),
    };
    int status = validate_sizes(&found, runner, largest, err);
    /* Two answers of one number each can lie close together by chance, so new inputs are drawn. */
    for (int draw = 1;
         status == KB_OK && draw < MOST_DRAWS && found.trivial_answers == 1U << KB_TRIVIAL_STALE;
         draw++) {
        kb_runner_reseed(runner);
        status = validate_sizes(&found, runner, largest, err);
    }
    if (status == KB_OK)
        status = check_findings(&found, context, largest, err);
    context->scale_free = scale_free_inputs(&found, task);
    cJSON_Delete(found.untouched);
    return status;
}
