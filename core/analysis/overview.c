#include "core/analysis/overview.h"

#include <math.h>

#define HIGHEST_USEFUL_BOUND 100
#define LEAST_LISTED_SHARE 0.005
#define MOST_LISTED 12

const char *const kb_kernel_stage_names[] = {
    "capturing", "no task",  "queued", "searching", "paused", "waiting",
    "failed",    "searched", "kept",   "not kept",  NULL,
};

kb_overview kb_overview_empty(void)
{
    return (kb_overview){.budget = NAN, .wall_gain = {NAN, NAN, NAN}, .gpu_gain = {NAN, NAN, NAN}};
}

kb_overview kb_overview_copy(const kb_overview *overview)
{
    kb_overview copy = *overview;
    copy.command = kb_strdup(overview->command);
    copy.device = kb_strdup(overview->device);
    copy.kernels = kb_overview_empty().kernels;
    KB_EACH (original, overview->kernels) {
        kb_overview_kernel kernel = *original;
        kernel.name = kb_strdup(kernel.name);
        kernel.task = kb_strdup(kernel.task);
        kernel.note = kb_strdup(kernel.note);
        KB_PUSH(copy.kernels, kernel);
    }
    return copy;
}

void kb_overview_free(kb_overview *overview)
{
    KB_EACH (kernel, overview->kernels) {
        free(kernel->name);
        free(kernel->task);
        free(kernel->note);
    }
    free(overview->kernels.items);
    free(overview->command);
    free(overview->device);
    *overview = kb_overview_empty();
}

kb_overview_kernel *kb_overview_find(const kb_overview *overview, const char *task)
{
    KB_EACH (kernel, overview->kernels) {
        if (kernel->task && strcmp(kernel->task, task) == 0)
            return kernel;
    }
    return NULL;
}

bool kb_overview_is_listed(const kb_overview *overview, const kb_overview_kernel *kernel)
{
    return kernel->task ||
           (kernel - overview->kernels.items < MOST_LISTED && kernel->share >= LEAST_LISTED_SHARE);
}

bool kb_overview_has_gain(const kb_overview *overview)
{
    KB_EACH (kernel, overview->kernels) {
        if (kernel->speedup > 1)
            return true;
    }
    return false;
}

int32_t kb_overview_spent(const kb_overview *overview)
{
    int32_t spent = 0;
    KB_EACH (kernel, overview->kernels)
        spent += kernel->spent;
    return spent;
}

double kb_overview_saving(const kb_overview_kernel *kernel)
{
    bool counts = kernel->speedup > 1 && kernel->stage != KB_KERNEL_NOT_KEPT;
    return counts ? 1 - 1 / kernel->speedup : 0;
}

static double worth_of(const kb_overview_kernel *kernel)
{
    return isnan(kernel->speedup) ? NAN : kernel->wall_share * kb_overview_saving(kernel);
}

kb_label kb_overview_worth(const kb_overview_kernel *kernel)
{
    double worth = worth_of(kernel);
    return isnan(worth) ? (kb_label){"-"} : kb_label_format("%.1f%%", 100 * worth);
}

typedef struct {
    double wall;
    double gpu;
    double bound; /* Of the wall time, if every kernel that has a task took no time at all. */
    bool has_result;
} prediction;

static prediction predict(const kb_overview *overview)
{
    double wall_left = 1;
    double gpu_left = 1;
    double least_left = 1;
    bool has_result = false;
    KB_EACH (kernel, overview->kernels) {
        wall_left -= kernel->wall_share * kb_overview_saving(kernel);
        gpu_left -= kernel->share * kb_overview_saving(kernel);
        least_left -= kernel->stage != KB_KERNEL_NO_TASK ? kernel->wall_share : 0;
        has_result = has_result || !isnan(kernel->speedup);
    }
    return (prediction){1 / wall_left, 1 / gpu_left, 1 / fmax(least_left, 0), has_result};
}

static void add_measured(kb_buffer *out, const kb_measured_gain *gain, const char *where)
{
    kb_buffer_printf(out, "%sx", kb_label_ratio(gain->speedup).text);
    if (!isnan(gain->low))
        kb_buffer_printf(out, " (%s to %s)", kb_label_ratio(gain->low).text,
                         kb_label_ratio(gain->high).text);
    kb_buffer_puts(out, where);
}

static const char *basis_of(const kb_overview *overview)
{
    if (overview->is_sim)
        return " from estimates";
    return overview->is_cpu ? " from CPU times" : "";
}

char *kb_overview_describe(const kb_overview *overview)
{
    kb_buffer text = {0};
    if (overview->wall_s <= 0)
        return kb_buffer_take(&text);
    prediction predicted = predict(overview);
    kb_buffer_printf(&text, "A run takes %s, and %.0f%% of that is on the GPU.",
                     kb_label_time(1e6 * overview->wall_s).text,
                     100 * fmin(overview->gpu_s / overview->wall_s, 1));
    if (predicted.bound < HIGHEST_USEFUL_BOUND)
        kb_buffer_printf(&text, " It can gain at most %sx.", kb_label_ratio(predicted.bound).text);
    if (predicted.has_result)
        kb_buffer_printf(&text, "\nPredicted%s: %sx for the run, and %sx on the GPU.",
                         basis_of(overview), kb_label_ratio(predicted.wall).text,
                         kb_label_ratio(predicted.gpu).text);
    if (!isnan(overview->wall_gain.speedup)) {
        kb_buffer_puts(&text, "\nMeasured: ");
        add_measured(&text, &overview->wall_gain, " for the run");
        if (!isnan(overview->gpu_gain.speedup)) {
            kb_buffer_puts(&text, ", and ");
            add_measured(&text, &overview->gpu_gain, " on the GPU");
        }
        kb_buffer_putc(&text, '.');
    }
    return kb_buffer_take(&text);
}

char *kb_overview_describe_kernel(const kb_overview_kernel *kernel)
{
    kb_buffer text = {0};
    kb_buffer_printf(&text, "It takes %s in %s, which is %.1f%% of the run.",
                     kb_label_time(kernel->time_us).text,
                     kb_label_counted(kernel->calls, "call", "calls").text,
                     100 * kernel->wall_share);
    if (!isnan(kernel->speedup))
        kb_buffer_printf(&text, "\nAfter %s, its best is %sx as fast.",
                         kb_label_counted(kernel->spent, "sample", "samples").text,
                         kb_label_ratio(kernel->speedup).text);
    if (!isnan(kernel->speedup) && isfinite(kernel->limit_share))
        kb_buffer_printf(&text, " That is %.0f%% of the hardware's limit.",
                         100 * kernel->limit_share);
    if (kernel->note)
        kb_buffer_printf(&text, "\n%s: %s", kb_kernel_stage_names[kernel->stage], kernel->note);
    return kb_buffer_take(&text);
}

static void add_kernel(cJSON *item, const kb_overview_kernel *kernel)
{
    kb_json_add_string(item, "name", kernel->name);
    kb_json_add_string(item, "task", kernel->task);
    kb_json_add_string(item, "state", kb_kernel_stage_names[kernel->stage]);
    kb_json_add_string(item, "why_not", kernel->stage == KB_KERNEL_KEPT ? NULL : kernel->note);
    kb_json_add_number(item, "share", kernel->share);
    kb_json_add_integer(item, "calls", kernel->calls);
    kb_json_add_number(item, "time_us", kernel->time_us);
    kb_json_add_integer(item, "spent", kernel->spent);
    kb_json_add_number(item, "speedup", kernel->speedup);
    kb_json_add_number(item, "worth", worth_of(kernel));
}

static void add_gain(cJSON *object, double predicted, const kb_measured_gain *gain)
{
    kb_json_add_number(object, "predicted_speedup", predicted);
    kb_json_add_number(object, "speedup", gain->speedup);
    kb_json_add_number(object, "speedup_low", gain->low);
    kb_json_add_number(object, "speedup_high", gain->high);
}

cJSON *kb_overview_to_json(const kb_overview *overview)
{
    prediction predicted = predict(overview);
    cJSON *object = cJSON_CreateObject();
    kb_json_add_string(object, "command", overview->command);
    kb_json_add_number(object, "wall_s", overview->wall_s);
    kb_json_add_number(object, "gpu_s", overview->gpu_s);
    cJSON_AddBoolToObject(object, "is_proved", overview->is_proved);
    add_gain(object, predicted.wall, &overview->wall_gain);
    add_gain(cJSON_AddObjectToObject(object, "gpu"), predicted.gpu, &overview->gpu_gain);
    cJSON *kernels = cJSON_AddArrayToObject(object, "kernels");
    KB_EACH (kernel, overview->kernels)
        add_kernel(kb_json_append_object(kernels), kernel);
    return object;
}
