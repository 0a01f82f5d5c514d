#include "project/capture/survey.h"

/* The numbers in a log mean something only within its process. */
typedef struct {
    kb_program_survey *survey;
    size_t first_launch;
    kb_map call_of_correlation; /* Holds 1 + the index. */
    kb_map calls_of_name;
    kb_map unassigned_ns; /* By shape: the time of the runs whose own launch is unknown. */
} log_reader;

static bool take(void *out, kb_span *rest, size_t size)
{
    if (rest->size < size)
        return false;
    if (size > 0)
        memcpy(out, rest->data, size);
    *rest = kb_span_from(*rest, size);
    return true;
}

/* The result is NULL if too little is left. */
static void *take_array(kb_span *rest, size_t count, size_t size)
{
    if (rest->size / size < count)
        return NULL;
    void *items = kb_alloc(count + 1, size);
    take(items, rest, count * size);
    return items;
}

const kb_surveyed_kernel *kb_survey_find(const kb_program_survey *survey, uint64_t name)
{
    int64_t place = name ? kb_map_get(&survey->kernel_of_name, name) : 0;
    return place > 0 ? &survey->kernels.items[place - 1] : NULL;
}

static kb_surveyed_kernel *kernel_named(const log_reader *self, uint64_t name)
{
    return (kb_surveyed_kernel *)kb_survey_find(self->survey, name);
}

static bool read_name(const log_reader *self, kb_span text)
{
    kb_program_survey *survey = self->survey;
    uint64_t name = kb_fact_hash(text.data, text.size, 0);
    if (!kb_survey_find(survey, name)) {
        KB_PUSH(survey->kernels, (kb_surveyed_kernel){.name = name, .symbol = kb_span_dup(text)});
        kb_map_set(&survey->kernel_of_name, name, (int64_t)survey->kernels.count);
    }
    return true;
}

/* A kernel in a graph is seen twice, and the first caller is the one that chose it. */
static bool read_caller(const log_reader *self, kb_span rest)
{
    uint64_t name;
    kb_surveyed_kernel *kernel = take(&name, &rest, sizeof name) ? kernel_named(self, name) : NULL;
    if (kernel && !kernel->caller)
        kernel->caller = kb_span_dup(rest);
    return kernel != NULL;
}

/* The shared bytes are left out, since CUPTI reports them rounded up. */
static uint64_t shape_key(uint64_t name, const kb_launch_shape *shape)
{
    return kb_hash(shape, offsetof(kb_launch_shape, shared_bytes), name);
}

static uint64_t correlation_key(uint32_t correlation)
{
    return kb_hash(&correlation, sizeof correlation, 0);
}

static bool read_run(log_reader *self, kb_span rest)
{
    kb_run_fact run;
    kb_surveyed_kernel *kernel =
        take(&run, &rest, sizeof run) ? kernel_named(self, run.name) : NULL;
    if (!kernel || run.end_ns < run.start_ns || run.end_ns - run.start_ns > (uint64_t)1 << 50)
        return false;
    uint64_t time_ns = run.end_ns - run.start_ns;
    kernel->runs++;
    kernel->time_us += 1e-3 * (double)time_ns;
    KB_PUSH(self->survey->busy, (kb_busy_time){run.start_ns, run.end_ns});

    int64_t place = kb_map_get(&self->call_of_correlation, correlation_key(run.correlation));
    kb_surveyed_call *call = place > 0 ? &self->survey->calls.items[place - 1] : NULL;
    kb_surveyed_launch *launch = call ? &self->survey->launches.items[call->launch] : NULL;
    uint64_t key = shape_key(run.name, &run.shape);
    if (launch && launch->fact.name == run.name) {
        call->time_us = (float)(1e-3 * (double)time_ns);
        launch->time_us += call->time_us;
    } else {
        kb_map_set(&self->unassigned_ns, key,
                   (int64_t)((uint64_t)kb_map_get(&self->unassigned_ns, key) + time_ns));
    }
    return true;
}

static void free_launch(kb_surveyed_launch *launch)
{
    free(launch->parameters);
    free(launch->pointers);
    free(launch->bytes);
}

static bool is_sound(const kb_surveyed_launch *launch)
{
    if (!launch->parameters || !launch->pointers || !launch->bytes)
        return false;
    for (uint32_t i = 0; i < launch->fact.parameter_count; i++) {
        kb_parameter_fact parameter = launch->parameters[i];
        if ((uint64_t)parameter.offset + parameter.size > launch->fact.parameter_bytes)
            return false;
    }
    for (uint32_t i = 0; i < launch->fact.pointer_count; i++) {
        const kb_pointer_fact *pointer = &launch->pointers[i];
        if (pointer->address < pointer->start || pointer->address >= pointer->end)
            return false;
    }
    return true;
}

static bool read_launch(const log_reader *self, kb_span rest)
{
    kb_surveyed_launch launch = {.process = self->survey->process_count};
    if (!take(&launch.fact, &rest, sizeof launch.fact) || !kernel_named(self, launch.fact.name))
        return false;
    launch.parameters = take_array(&rest, launch.fact.parameter_count, sizeof *launch.parameters);
    launch.pointers = take_array(&rest, launch.fact.pointer_count, sizeof *launch.pointers);
    launch.bytes = take_array(&rest, launch.fact.parameter_bytes, 1);
    if (!is_sound(&launch)) {
        free_launch(&launch);
        return false;
    }
    KB_PUSH(self->survey->launches, launch);
    return true;
}

/* Turns a process's number of a launch into its index in the survey. */
static bool find_launch(uint32_t *number, const log_reader *self)
{
    bool exists = *number < self->survey->launches.count - self->first_launch;
    *number += (uint32_t)self->first_launch;
    return exists;
}

static bool read_call(log_reader *self, kb_span rest)
{
    kb_call_fact call;
    if (!take(&call, &rest, sizeof call) || !find_launch(&call.launch, self))
        return false;
    kb_surveyed_launch *launch = &self->survey->launches.items[call.launch];
    launch->calls++;
    int64_t earlier = kb_map_get(&self->calls_of_name, launch->fact.name);
    kb_map_set(&self->calls_of_name, launch->fact.name, earlier + 1);
    if (!launch->fact.is_in_graph)
        kb_map_set(&self->call_of_correlation, correlation_key(call.correlation),
                   (int64_t)self->survey->calls.count + 1);
    KB_PUSH(self->survey->calls, (kb_surveyed_call){call.launch, (uint32_t)earlier, 0});
    return true;
}

static bool read_recorded(const log_reader *self, kb_span rest)
{
    kb_recorded_fact recorded;
    if (!take(&recorded, &rest, sizeof recorded) || !find_launch(&recorded.launch, self))
        return false;
    recorded.problem[sizeof recorded.problem - 1] = '\0';
    KB_PUSH(self->survey->recorded, recorded);
    return true;
}

static bool read_fact(log_reader *self, uint32_t kind, kb_span body)
{
    switch (kind) {
    case KB_FACT_PROBLEM:
        if (!self->survey->problem)
            self->survey->problem = kb_span_dup(body);
        return true;
    case KB_FACT_NAME:
        return read_name(self, body);
    case KB_FACT_CALLER:
        return read_caller(self, body);
    case KB_FACT_RUN:
        return read_run(self, body);
    case KB_FACT_LAUNCH:
        return read_launch(self, body);
    case KB_FACT_CALL:
        return read_call(self, body);
    case KB_FACT_RECORDED:
        return read_recorded(self, body);
    default:
        return false;
    }
}

/* A run in a graph does not say which node it was, so the nodes of one shape share their time. */
static void assign_graph_times(const log_reader *self)
{
    kb_surveyed_launch *launches = self->survey->launches.items;
    kb_map calls = {0};
    for (size_t i = self->first_launch; i < self->survey->launches.count; i++) {
        uint64_t key = shape_key(launches[i].fact.name, &launches[i].fact.shape);
        if (launches[i].time_us == 0)
            kb_map_set(&calls, key, kb_map_get(&calls, key) + launches[i].calls);
    }
    for (size_t i = self->first_launch; i < self->survey->launches.count; i++) {
        uint64_t key = shape_key(launches[i].fact.name, &launches[i].fact.shape);
        if (launches[i].time_us == 0 && launches[i].calls > 0)
            launches[i].time_us = 1e-3 * (double)kb_map_get(&self->unassigned_ns, key) *
                                  (double)launches[i].calls / (double)kb_map_get(&calls, key);
    }
    kb_map_free(&calls);
}

void kb_survey_add_log(kb_program_survey *survey, kb_span log)
{
    log_reader self = {.survey = survey, .first_launch = survey->launches.count};
    kb_fact_head head;
    while (take(&head, &log, sizeof head) && head.size <= log.size &&
           read_fact(&self, head.kind, (kb_span){log.data, head.size}))
        log = kb_span_from(log, head.size);
    assign_graph_times(&self);
    survey->process_count++;
    kb_map_free(&self.call_of_correlation);
    kb_map_free(&self.calls_of_name);
    kb_map_free(&self.unassigned_ns);
}

void kb_survey_free(kb_program_survey *survey)
{
    KB_EACH (kernel, survey->kernels) {
        free(kernel->symbol);
        free(kernel->caller);
    }
    KB_EACH (launch, survey->launches)
        free_launch(launch);
    free(survey->kernels.items);
    free(survey->launches.items);
    free(survey->calls.items);
    free(survey->recorded.items);
    free(survey->busy.items);
    kb_map_free(&survey->kernel_of_name);
    free(survey->problem);
    *survey = (kb_program_survey){0};
}

const kb_pointer_fact *kb_launch_pointer(const kb_surveyed_launch *launch, uint32_t offset)
{
    for (uint32_t i = 0; i < launch->fact.pointer_count; i++) {
        if (launch->pointers[i].offset == offset)
            return &launch->pointers[i];
    }
    return NULL;
}

static int compare_starts(const void *a, const void *b)
{
    uint64_t left = ((const kb_busy_time *)a)->start_ns;
    uint64_t right = ((const kb_busy_time *)b)->start_ns;
    return (left > right) - (left < right);
}

double kb_survey_busy_seconds(kb_program_survey *survey)
{
    if (survey->busy.count > 0)
        qsort(survey->busy.items, survey->busy.count, sizeof *survey->busy.items, compare_starts);
    uint64_t total_ns = 0;
    uint64_t covered_until = 0;
    KB_EACH (time, survey->busy) {
        if (time->end_ns > covered_until)
            total_ns += time->end_ns - KB_MAX(time->start_ns, covered_until);
        covered_until = KB_MAX(covered_until, time->end_ns);
    }
    return 1e-9 * (double)total_ns;
}
