/* The report, which is one HTML page: its figures, two charts in inline SVG, and the changes that
 * led from the start to the candidate. */
#include <math.h>
#include <string.h>

#include "project/export/diff.h"
#include "project/export/html.h"

enum {
    WIDTH = 520,
    HEIGHT = 300,
    LEFT = 64,
    RIGHT = WIDTH - 24,
    TOP = 22,
    BOTTOM = HEIGHT - 44,
    DOT_SPACING = 4, /* Dots nearer than this are drawn once, which bounds the page's size. */
    MOST_TICKS = 5,
    BINS = 36,
};

typedef struct {
    double low;
    double high;
    bool is_logarithmic;
    bool is_vertical;
} axis;

typedef KB_ARRAY(double) tick_list;

static double share_of(const axis *scale, double value)
{
    double share = scale->is_logarithmic ? log(value / scale->low) / log(scale->high / scale->low)
                                         : (value - scale->low) / (scale->high - scale->low);
    return fmin(fmax(share, 0), 1);
}

static double place(const axis *scale, double value)
{
    double share = share_of(scale, value);
    return scale->is_vertical ? BOTTOM - share * (BOTTOM - TOP) : LEFT + share * (RIGHT - LEFT);
}

static axis time_axis(const kb_state *state, bool is_vertical)
{
    const double margin = 1.06;
    double low = INFINITY;
    double high = 0;
    KB_EACH (candidate, state->candidates) {
        low = fmin(low, candidate->time_us);
        high = fmax(high, candidate->time_us);
    }
    KB_EACH (milestone, state->milestones) {
        if (milestone->device == state->device)
            low = fmin(low, milestone->time_us);
    }
    low = fmin(fmax(low, 1e-6), 1e12);
    return (axis){low / margin, fmin(fmax(high, low), 1e12) * margin, true, is_vertical};
}

/* The least of 1, 2 and 5 times a power of ten that is no less than `value`. */
static double round_up(double value)
{
    double power = pow(10, floor(log10(value)));
    double digit = value / power;
    return power * (digit <= 1 ? 1 : digit <= 2 ? 2 : digit <= 5 ? 5 : 10);
}

static tick_list ticks_of(const axis *scale)
{
    tick_list ticks = {0};
    double ratio = scale->is_logarithmic ? scale->high / scale->low : 1;
    if (ratio > MOST_TICKS) {
        double tick = ratio > 100 ? pow(10, ceil(log10(scale->low))) : round_up(scale->low);
        while (tick <= scale->high) {
            KB_PUSH(ticks, tick);
            tick = ratio > 100 ? tick * 10 : round_up(tick * 1.5);
        }
        return ticks;
    }
    double step = round_up((scale->high - scale->low) / MOST_TICKS);
    step = scale->is_logarithmic ? step : fmax(step, 1);
    for (int64_t i = (int64_t)ceil(scale->low / step); (double)i * step <= scale->high; i++)
        KB_PUSH(ticks, (double)i * step);
    return ticks;
}

static void add_axis(kb_buffer *out, const axis *scale)
{
    tick_list ticks = ticks_of(scale);
    KB_EACH (tick, ticks) {
        double at = place(scale, *tick);
        if (scale->is_vertical)
            kb_buffer_printf(out, "<path class=grid d='M%d %.1fH%d'/><text class=end x=%d y=%.1f>",
                             LEFT, at, RIGHT, LEFT - 6, at + 4);
        else
            kb_buffer_printf(out, "<path class=grid d='M%.1f %dv5'/><text x=%.1f y=%d>", at, BOTTOM,
                             at, BOTTOM + 18);
        if (scale->is_logarithmic)
            kb_buffer_printf(out, "%s</text>\n", kb_label_time(*tick).text);
        else
            kb_buffer_printf(out, "%.0f</text>\n", *tick);
    }
    free(ticks.items);
}

static void open_chart(kb_buffer *out, const char *title, const axis *x, const char *x_title,
                       const axis *y)
{
    kb_buffer_printf(out, "<figure><figcaption>%s</figcaption>\n", title);
    kb_buffer_printf(out, "<svg viewBox='0 0 %d %d' role=img aria-label='%s'>\n", WIDTH, HEIGHT,
                     title);
    add_axis(out, x);
    add_axis(out, y);
    kb_buffer_printf(out, "<path class=grid d='M%d %dH%d'/><text x=%d y=%d>%s</text>\n", LEFT,
                     BOTTOM, RIGHT, (LEFT + RIGHT) / 2, HEIGHT - 6, x_title);
}

static void add_dots(kb_buffer *out, const kb_state *state, const axis *x, const axis *y)
{
    kb_map drawn = {0};
    int32_t made = 0;
    kb_buffer_puts(out, "<path class=dots d='");
    KB_EACH (candidate, state->candidates) {
        made += candidate->step != KB_NONE;
        if (!kb_candidate_is_usable(candidate))
            continue;
        double across = place(x, made);
        double down = place(y, candidate->time_us);
        uint64_t cell = (uint64_t)(across / DOT_SPACING) * HEIGHT + (uint64_t)(down / DOT_SPACING);
        if (!kb_map_get(&drawn, cell))
            kb_buffer_printf(out, "M%.1f %.1fh0", across, down);
        kb_map_set(&drawn, cell, 1);
    }
    kb_buffer_puts(out, "'/>\n");
    kb_map_free(&drawn);
}

static void add_best_curve(kb_buffer *out, const kb_state *state, const axis *x, const axis *y)
{
    double start_us = kb_state_candidate(state, KB_START)->time_us;
    kb_buffer_printf(out, "<path class=curve d='M%d %.1f", LEFT,
                     place(y, isnan(start_us) ? y->high : start_us));
    KB_EACH (milestone, state->milestones) {
        if (milestone->device == state->device)
            kb_buffer_printf(out, "H%.1fV%.1f", place(x, milestone->made),
                             place(y, milestone->time_us));
    }
    kb_buffer_printf(out, "H%d'/>\n", RIGHT);
}

/* Inline SVG, of the candidates that are correct on the session's device. */
static void add_progress_chart(kb_buffer *out, const kb_state *state)
{
    axis x = {.high = KB_MAX(state->made, 1)};
    axis y = time_axis(state, true);
    open_chart(out, "The confirmed best, and each correct candidate", &x, "candidates made", &y);
    add_dots(out, state, &x, &y);
    add_best_curve(out, state, &x, &y);
    kb_buffer_puts(out, "</svg></figure>\n");
}

static void add_marker(kb_buffer *out, const axis *x, double time_us, const char *name)
{
    if (isnan(time_us))
        return;
    double at = place(x, time_us);
    kb_buffer_printf(out, "<path class=marker d='M%.1f %dV%d'/><text x=%.1f y=%d>%s</text>\n", at,
                     TOP - 6, BOTTOM, at, TOP - 9, name);
}

static void add_histogram(kb_buffer *out, const kb_state *state)
{
    axis x = time_axis(state, false);
    axis y = {.high = 1, .is_vertical = true};
    int32_t counts[BINS] = {0};
    KB_EACH (candidate, state->candidates) {
        if (kb_candidate_is_usable(candidate)) {
            int bin = KB_MIN((int)(share_of(&x, candidate->time_us) * BINS), BINS - 1);
            y.high = fmax(y.high, ++counts[bin]);
        }
    }
    open_chart(out, "Correct candidates by time", &x, "time", &y);
    double width = (double)(RIGHT - LEFT) / BINS;
    for (int bin = 0; bin < BINS; bin++) {
        if (counts[bin] > 0)
            kb_buffer_printf(
                out, "<path class=bar d='M%.1f %dV%.1fh%.1fV%dz'><title>%d</title></path>\n",
                LEFT + bin * width, BOTTOM, fmin(place(&y, counts[bin]), BOTTOM - 1), width - 1,
                BOTTOM, counts[bin]);
    }
    if (state->best != KB_START)
        add_marker(out, &x, kb_state_candidate(state, KB_START)->time_us, "start");
    add_marker(out, &x, kb_state_candidate(state, state->best)->time_us, "best");
    kb_buffer_puts(out, "</svg></figure>\n");
}

enum {
    LONGEST_REMARK_BYTES = 1200,
    OPEN_STEPS = 24, /* A longer list of steps starts folded. */
};

static void add_gain(kb_buffer *out, double before_us, double after_us)
{
    double gain = before_us / after_us;
    if (isnan(gain))
        kb_html_element(out, "span", "%s", "");
    else if (gain >= 1)
        kb_html_element(out, "span class=gain", "%.2f× faster", gain);
    else
        kb_html_element(out, "span class=loss", "%.2f× slower", 1 / gain);
}

static void add_heading(kb_buffer *out, const kb_state *state, const kb_candidate *candidate)
{
    const char *time = kb_status_names[candidate->status];
    kb_label label = kb_label_time(candidate->time_us);
    kb_buffer_puts(out, "<summary>");
    kb_html_element(out, "b", "#%d", candidate->id);
    kb_html_element(out, "span", "%s", kb_origin_names[candidate->origin]);
    kb_html_element(out, "span", "%s", isnan(candidate->time_us) ? time : label.text);
    add_gain(out, kb_state_candidate(state, candidate->parent)->time_us, candidate->time_us);
    kb_html_element(out, "code", "%s", kb_state_config(state, candidate->id));
    kb_buffer_puts(out, "</summary>\n");
}

/* Quotes what the model said before its code. */
static void add_remark(kb_buffer *out, const kb_export *what, const kb_candidate *candidate)
{
    static const char *const code_marks[] = {"```", "~~~", "<<<<<<<", "//@"};
    if (candidate->step == KB_NONE)
        return;
    const kb_step *step = kb_state_step(what->state, candidate->step);
    char *reply = kb_texts_get(what->texts, step->samples[candidate->sample].reply);
    kb_span remark = kb_span_of(reply);
    for (size_t i = 0; i < KB_COUNT(code_marks); i++) {
        const char *code = kb_span_find(remark, code_marks[i]);
        remark.size = code ? (size_t)(code - reply) : remark.size;
    }
    remark = kb_span_trim(remark);
    if (remark.size > 0)
        kb_html_element(out, "blockquote", "%.*s%s", (int)KB_MIN(remark.size, LONGEST_REMARK_BYTES),
                        remark.data, remark.size > LONGEST_REMARK_BYTES ? "…" : "");
    free(reply);
}

static const char *tag_of(kb_span line)
{
    if (kb_span_starts(line, "+"))
        return "ins";
    if (kb_span_starts(line, "-"))
        return "del";
    return kb_span_starts(line, " ") ? "span" : "i";
}

static int add_diff(kb_buffer *out, const char *before, const char *after, kb_error *err)
{
    kb_buffer hunks = {0};
    int status = kb_diff_hunks(&hunks, kb_span_of(before), kb_span_of(after), err);
    kb_span rest = {kb_buffer_text(&hunks), hunks.size};
    kb_buffer_puts(out, "<pre class=diff>");
    if (rest.size == 0)
        kb_html_element(out, "i", "The same as its parent.");
    for (kb_span line; kb_span_next_line(&line, &rest);)
        kb_html_element(out, tag_of(line), "%.*s\n", KB_SPAN_ARGS(line));
    kb_buffer_puts(out, "</pre>");
    kb_buffer_free(&hunks);
    return status;
}

static int add_step(kb_buffer *out, const kb_export *what, kb_id id, bool is_open, kb_error *err)
{
    const kb_candidate *candidate = kb_state_candidate(what->state, id);
    char *before = NULL;
    char *after = NULL;
    int status = kb_export_kernel(&before, what, candidate->parent, err);
    if (status == KB_OK)
        status = kb_export_kernel(&after, what, id, err);
    if (status == KB_OK) {
        kb_buffer_puts(out, is_open ? "<details class=step open>" : "<details class=step>");
        add_heading(out, what->state, candidate);
        add_remark(out, what, candidate);
        if (candidate->parent != KB_NONE)
            status = add_diff(out, before, after, err);
        else
            kb_html_element(out, "pre", "%s", after);
        kb_buffer_puts(out, "</details>\n");
    }
    free(after);
    free(before);
    return status;
}

/* Each step from the start to the candidate, with its gain and its diff. */
static int add_steps(kb_buffer *out, const kb_export *what, kb_error *err)
{
    kb_id_list line = {0};
    for (kb_id id = what->candidate; id; id = kb_state_candidate(what->state, id)->parent)
        KB_PUSH(line, id);
    int status = KB_OK;
    for (size_t i = line.count; status == KB_OK && i > 0; i--) {
        bool is_open = i < line.count && line.count <= OPEN_STEPS;
        status = add_step(out, what, line.items[i - 1], is_open, err);
    }
    free(line.items);
    return status;
}

static void add_figure(kb_buffer *out, char *value, const char *caption)
{
    kb_buffer_puts(out, "<li>");
    kb_html_element(out, "b", "%s", value);
    kb_html_element(out, "span", "%s", caption);
    kb_buffer_puts(out, "</li>\n");
    free(value);
}

static void add_figures(kb_buffer *out, const kb_export *what)
{
    const kb_state *state = what->state;
    double time_us = kb_state_candidate(state, what->candidate)->time_us;
    double speedup = kb_state_speedup(state, what->candidate);
    double limit_us = kb_device_limit_us(kb_state_device(state), what->task);
    char *times = kb_format("from %s at the start",
                            kb_label_time(kb_state_candidate(state, KB_START)->time_us).text);
    char *counts =
        kb_format("%s, %d correct", KB_LAST_ID(state->candidates) == 1 ? "candidate" : "candidates",
                  state->status_counts[KB_STATUS_OK]);

    kb_buffer_puts(out, "<ul class=figures>\n");
    if (!isnan(speedup))
        add_figure(out, kb_format("%s×", kb_label_ratio(speedup).text), "as fast as the start");
    add_figure(out, kb_strdup(kb_label_time(time_us).text), times);
    if (!isnan(limit_us))
        add_figure(out, kb_format("%.0f%%", 100 * limit_us / time_us), "of the hardware's limit");
    add_figure(out, kb_format("%d", KB_LAST_ID(state->candidates)), counts);
    add_figure(out, kb_strdup(kb_label_duration(state->elapsed).text), "of search");
    if (!isnan(state->cost))
        add_figure(out, kb_format("$%.2f", state->cost), "for the model");
    kb_buffer_puts(out, "</ul>\n");
    free(counts);
    free(times);
}

static void add_top(kb_buffer *out, const kb_export *what)
{
    kb_html_element(out, "p class=about", "%s", what->task->about ? what->task->about : "");
    if (kb_device_is_sim(kb_state_device(what->state)))
        kb_html_element(out, "p class=warning",
                        "These times are estimates from a model. No GPU has measured them.");
    else if (kb_device_is_cpu(kb_state_device(what->state)))
        kb_html_element(out, "p class=warning",
                        "These are CPU times. They say little about how the kernels do on a GPU.");
    add_figures(out, what);
}

static void add_result(kb_buffer *out, const kb_measurement_event *result)
{
    if (isnan(result->time_us))
        kb_html_element(out, "td", "%s", kb_status_names[result->status]);
    else if (!(result->error_us > 0))
        kb_html_element(out, "td", "%s", kb_label_time(result->time_us).text);
    else
        kb_html_element(out, "td", "%s ± %.1f%%", kb_label_time(result->time_us).text,
                        100 * result->error_us / result->time_us);
}

static void add_sizes(kb_buffer *out, const kb_export *what)
{
    const kb_state *state = what->state;
    kb_id start = kb_state_candidate(state, KB_START)->trial;
    kb_id chosen = kb_state_candidate(state, what->candidate)->trial;
    kb_buffer_printf(out, "<h2>Sizes</h2>\n<table><tr><th>size<th>start<th>#%d\n", what->candidate);
    for (size_t i = 0; i < what->task->sizes.count; i++) {
        const kb_measurement_event *result = kb_state_measurement(state, chosen, state->device, i);
        if (result->status == KB_STATUS_PENDING)
            continue;
        kb_buffer_puts(out, "<tr>");
        kb_html_element(out, "td", "%s", what->task->sizes.items[i].label);
        add_result(out, kb_state_measurement(state, start, state->device, i));
        add_result(out, result);
    }
    kb_buffer_puts(out, "</table>\n");
}

/* Frees the value. A row whose value is NULL is left out. */
static void add_row(kb_buffer *out, const char *name, char *value)
{
    if (value) {
        kb_buffer_puts(out, "<tr>");
        kb_html_element(out, "th", "%s", name);
        kb_html_element(out, "td", "%s", value);
    }
    free(value);
}

static void add_hardware(kb_buffer *out, const kb_device_facts *device)
{
    kb_buffer_puts(out, "<section><h2>Hardware</h2>\n<table>");
    add_row(out, "device", kb_strdup(device->name));
    add_row(out, "target", kb_strdup(device->arch));
    add_row(out, "driver", kb_strdup(device->driver));
    add_row(out, "compiler", kb_strdup(device->compiler));
    if (device->sm_count > 0 && !kb_device_is_cpu(device))
        add_row(out, "multiprocessors", kb_format("%d", device->sm_count));
    if (device->memory_bytes > 0)
        add_row(out, "memory", kb_strdup(kb_label_bytes((double)device->memory_bytes).text));
    if (device->l2_bytes > 0)
        add_row(out, "L2 cache", kb_strdup(kb_label_bytes((double)device->l2_bytes).text));
    if (device->copy_bandwidth > 0)
        add_row(out, "copy bandwidth", kb_format("%.0f GB/s", device->copy_bandwidth / 1e9));
    kb_buffer_puts(out, "</table></section>\n");
}

/* A command may hold a key, and so may any part of a URL but its host. Those are left out. */
static void add_without_secrets(kb_buffer *out, kb_span value)
{
    const char *scheme_end = kb_span_find(value, "://");
    const char *command = kb_span_find(value, "exec:");
    if (command) {
        kb_buffer_printf(out, "%.*sexec:…", (int)(command - value.data), value.data);
    } else if (scheme_end) {
        const char *end = value.data + value.size;
        const char *at = memrchr(scheme_end, '@', (size_t)(end - scheme_end));
        const char *host = at ? at + 1 : scheme_end + strlen("://");
        int length = (int)strcspn(host, "/?#\n");
        kb_buffer_printf(out, "%.*s://%.*s%s", (int)(scheme_end - value.data), value.data, length,
                         host, host + length < end ? "/…" : "");
    } else {
        kb_buffer_add(out, value.data, value.size);
    }
}

static void add_settings(kb_buffer *out, const kb_state *state)
{
    kb_buffer_puts(out, "<section><h2>Settings</h2>\n<table>");
    KB_EACH (setting, state->settings) {
        kb_buffer shown = {0};
        kb_span rest = kb_span_of(setting->value);
        for (kb_span line; kb_span_next_line(&line, &rest);) {
            kb_buffer_puts(&shown, shown.size > 0 ? ", " : "");
            add_without_secrets(&shown, line);
        }
        add_row(out, setting->name, shown.data);
    }
    kb_buffer_puts(out, "</table></section>\n");
}

static void add_outcomes(kb_buffer *out, const kb_state *state)
{
    kb_buffer_puts(out, "<section><h2>Candidates</h2>\n<table>");
    for (kb_status status = 0; status < KB_STATUS_COUNT; status++) {
        if (state->status_counts[status] > 0)
            add_row(out, kb_status_names[status], kb_format("%d", state->status_counts[status]));
    }
    kb_buffer_puts(out, "</table></section>\n");
}

int kb_html_search(kb_buffer *out, const kb_export *what, kb_error *err)
{
    add_top(out, what);
    kb_buffer_puts(out, "<div class=charts>\n");
    add_progress_chart(out, what->state);
    add_histogram(out, what->state);
    kb_buffer_printf(out, "</div>\n<h2>From the start to #%d</h2>\n", what->candidate);
    int status = add_steps(out, what, err);

    char *kernel = kb_texts_kernel(what->texts, what->state, what->candidate);
    kb_html_element(out, "h2", "Kernel #%d", what->candidate);
    kb_html_element(out, "pre class=kernel", "%s", kernel);
    free(kernel);
    add_sizes(out, what);
    kb_buffer_puts(out, "<div class=facts>\n");
    add_hardware(out, kb_state_device(what->state));
    add_settings(out, what->state);
    add_outcomes(out, what->state);
    kb_buffer_puts(out, "</div>\n");
    return status;
}

int kb_export_report(kb_buffer *out, const kb_export *what, kb_error *err)
{
    char *title = kb_format("%s on %s", what->task->name, kb_state_device(what->state)->name);
    kb_html_begin(out, title);
    free(title);
    int status = kb_html_search(out, what, err);
    kb_html_end(out);
    return status;
}
