/* The table of a suite's results, or of a captured program's, for `suite`, `optimize` and `show`.
 */
#include <math.h>

#include "cli/suite.h"

#define LARGE_TITLE "  large"
#define MEAN_TITLE "geometric mean"

enum {
    TIME_WIDTH = 8,
    MOST_NAMED_REQUESTS = 4,
    WIDEST_NAME = 36,
};

typedef enum {
    SPEEDUP,
    SHARE,
    COUNT,
} unit;

/* Columns are narrow, and one that no task has a figure for is left out, so that the table fits on
 * a terminal of 80 characters. */
static const struct {
    const char *title;
    const char *figure;
    unit unit;
    int width;
} columns[] = {
    {"vs start", "over_start", SPEEDUP, 9}, {"score", "score", SPEEDUP, 7},
    {"vs tuned", "over_tuned", SPEEDUP, 9}, {"vs vendor", "over_vendor", SPEEDUP, 10},
    {"limit", "limit_share", SHARE, 6},     {"replies", "replies", COUNT, 8},
};

typedef struct {
    int title_width;
    bool shows[KB_COUNT(columns)];
} layout;

static void print_cell(size_t column, unit as, double value)
{
    kb_label text = kb_label_format("%.0f", value);
    if (as == SPEEDUP)
        text = kb_label_format("%sx", kb_label_ratio(value).text);
    else if (as == SHARE)
        text = kb_label_format("%.0f%%", 100 * value);
    kb_print(stdout, " %*s", columns[column].width - 1, isnan(value) ? "-" : text.text);
}

static void print_figures(const cJSON *row, const char *title, const layout *table)
{
    kb_print(stdout, "%-*s %*s", table->title_width, title, TIME_WIDTH,
             kb_label_time(kb_json_number(row, "time_us")).text);
    for (size_t i = 0; i < KB_COUNT(columns); i++) {
        if (table->shows[i])
            print_cell(i, columns[i].unit, kb_json_number(row, columns[i].figure));
    }
}

/* The word that follows the figures of a task that has not finished. */
static kb_label remark_on(const cJSON *row)
{
    const char *pass_status = kb_json_string(row, "stage");
    if (strcmp(pass_status, kb_pass_status_names[KB_PASS_STATUS_FINISHED]) == 0)
        return (kb_label){0};
    bool is_begun = strcmp(pass_status, kb_pass_status_names[KB_PASS_STATUS_PENDING]) == 0 &&
                    *kb_json_string(row, "session");
    return kb_label_format("  %s", is_begun ? "unfinished" : pass_status);
}

static void print_row(const cJSON *row, const layout *table)
{
    const char *title = kb_json_string(row, "task");
    if ((int)strlen(title) > table->title_width) {
        kb_print(stdout, "%s\n", title);
        title = "";
    }
    print_figures(row, title, table);
    kb_print(stdout, "%s\n", remark_on(row).text);
    const cJSON *sizes = kb_json_get(row, "sizes");
    const cJSON *size;
    cJSON_ArrayForEach (size, sizes) {
        /* A size with no weight is a large size, which gets a row of its own. */
        if (kb_json_number(size, "weight") > 0)
            continue;
        print_figures(size, LARGE_TITLE, table);
        kb_print(stdout, "\n");
    }
}

static void print_summary_line(const cJSON *summary, const char *title, const char *name, unit as,
                               const layout *table)
{
    kb_print(stdout, "%-*s %*s", table->title_width, title, TIME_WIDTH, "");
    for (size_t i = 0; i < KB_COUNT(columns); i++) {
        if (table->shows[i] && columns[i].unit == SPEEDUP)
            print_cell(i, as, kb_json_number(kb_json_get(summary, columns[i].figure), name));
    }
    kb_print(stdout, "\n");
}

static void print_summary(const cJSON *summary, const layout *table)
{
    kb_print(stdout, "\n");
    print_summary_line(summary, "tasks", "tasks", COUNT, table);
    print_summary_line(summary, "above 1x", "above_1x", SHARE, table);
    print_summary_line(summary, "above 2x", "above_2x", SHARE, table);
    print_summary_line(summary, MEAN_TITLE, "geometric_mean", SPEEDUP, table);
    const cJSON *over_start = kb_json_get(summary, "over_start");
    int measured = (int)kb_json_integer(over_start, "measured");
    int missing = (int)kb_json_integer(over_start, "tasks") - measured;
    if (measured > 0 && missing > 0)
        kb_print(stdout, "with no result, so a loss in the shares and left out of the means: %s\n",
                 kb_label_counted(missing, "task", "tasks").text);
}

static bool is_first_on_its_device(const cJSON *row, const cJSON *rows)
{
    const char *device = kb_json_string(row, "device");
    const cJSON *first = rows->child;
    while (strcmp(kb_json_string(first, "device"), device) != 0)
        first = first->next;
    return *device && first == row;
}

static void print_devices(const cJSON *rows)
{
    const cJSON *row;
    cJSON_ArrayForEach (row, rows) {
        if (is_first_on_its_device(row, rows))
            kb_print(stdout, "on %s%s\n", kb_json_string(row, "device"),
                     kb_json_bool(row, "is_estimate") ? ": estimated times"
                     : kb_json_bool(row, "is_cpu")
                         ? ": CPU times, at each task's largest check size"
                         : "");
    }
}

/* A baseline's failure is not reported for the cpu device, which never has a vendor's library. */
static void print_problems(const cJSON *rows)
{
    const cJSON *row;
    cJSON_ArrayForEach (row, rows) {
        const char *task = kb_json_string(row, "task");
        const char *vendor = kb_json_string(row, "vendor_error");
        if (*kb_json_string(row, "error"))
            kb_print(stdout, "%s: %s\n", task, kb_json_string(row, "error"));
        if (*kb_json_string(row, "last_rejection"))
            kb_print(stdout, "%s: %d of its replies failed; the last: %s\n", task,
                     (int)kb_json_integer(row, "rejected_replies"),
                     kb_json_string(row, "last_rejection"));
        if (*vendor && !kb_json_bool(row, "is_cpu"))
            kb_print(stdout, "%s has no vendor's time: %.*s\n", task, (int)strcspn(vendor, "\n"),
                     vendor);
    }
}

static void print_awaited(const cJSON *rows)
{
    int count = 0;
    const cJSON *row;
    cJSON_ArrayForEach (row, rows) {
        const cJSON *names = kb_json_get(row, "awaited");
        const cJSON *name;
        cJSON_ArrayForEach (name, names) {
            if (count++ < MOST_NAMED_REQUESTS)
                kb_print(stdout, "no reply yet, or an empty one: %s\n", name->valuestring);
        }
    }
    if (count > MOST_NAMED_REQUESTS)
        kb_print(stdout, "and %d more\n", count - MOST_NAMED_REQUESTS);
}

static void show_figures_of(layout *table, const cJSON *row)
{
    for (size_t i = 0; i < KB_COUNT(columns); i++)
        table->shows[i] |= kb_json_number(row, columns[i].figure) > 0;
}

/* On a terminal, a title that would wrap its row gets a line of its own instead. */
static void fit_terminal(layout *table, const cJSON *rows)
{
    int terminal_width = kb_print_columns(stdout);
    if (terminal_width == 0)
        return;
    int remark_width = 0;
    const cJSON *row;
    cJSON_ArrayForEach (row, rows)
        remark_width = KB_MAX(remark_width, (int)strlen(remark_on(row).text));
    int room = terminal_width - 1 - TIME_WIDTH - remark_width;
    for (size_t i = 0; i < KB_COUNT(columns); i++)
        room -= table->shows[i] ? columns[i].width : 0;
    table->title_width = KB_MIN(table->title_width, KB_MAX(room, (int)strlen(MEAN_TITLE)));
}

static layout lay_out(const cJSON *rows)
{
    layout table = {.title_width = (int)strlen(MEAN_TITLE), .shows = {true}};
    const cJSON *row;
    cJSON_ArrayForEach (row, rows) {
        table.title_width = KB_MAX(table.title_width, (int)strlen(kb_json_string(row, "task")));
        show_figures_of(&table, row);
        const cJSON *sizes = kb_json_get(row, "sizes");
        const cJSON *size;
        cJSON_ArrayForEach (size, sizes)
            show_figures_of(&table, size);
    }
    fit_terminal(&table, rows);
    return table;
}

static void print_table(const cJSON *results)
{
    const cJSON *rows = kb_json_get(results, "tasks");
    layout table = lay_out(rows);
    print_devices(rows);
    kb_print(stdout, "%-*s %*s", table.title_width, "task", TIME_WIDTH, "best");
    for (size_t i = 0; i < KB_COUNT(columns); i++) {
        if (table.shows[i])
            kb_print(stdout, "%*s", columns[i].width, columns[i].title);
    }
    kb_print(stdout, "\n");
    const cJSON *row;
    cJSON_ArrayForEach (row, rows)
        print_row(row, &table);
    print_summary(kb_json_get(results, "summary"), &table);
}

static kb_label short_name(const kb_overview_kernel *kernel)
{
    if (strlen(kernel->name) <= WIDEST_NAME)
        return kb_label_format("%s", kernel->name);
    return kb_label_format("%.*s...", WIDEST_NAME - (int)strlen("..."), kernel->name);
}

static void print_kernel(const kb_overview_kernel *kernel, int name_width)
{
    kb_label speedup = kb_label_format("%sx", kb_label_ratio(kernel->speedup).text);
    kb_print(stdout, "%-*s %5.1f%%  %-9s %7d %8s %6s\n", name_width, short_name(kernel).text,
             100 * kernel->share, kb_kernel_stage_names[kernel->stage], kernel->spent,
             isnan(kernel->speedup) ? "-" : speedup.text, kb_overview_worth(kernel).text);
}

static void print_kernels(const kb_overview *overview)
{
    int name_width = (int)strlen("kernel");
    KB_EACH (kernel, overview->kernels) {
        if (kb_overview_is_listed(overview, kernel))
            name_width = KB_MAX(name_width, (int)strnlen(kernel->name, WIDEST_NAME));
    }
    kb_print(stdout, "%-*s %6s  %-9s %7s %8s %6s\n", name_width, "kernel", "share", "state",
             "samples", "speed-up", "worth");
    int64_t others = 0;
    double their_share = 0;
    KB_EACH (kernel, overview->kernels) {
        if (kb_overview_is_listed(overview, kernel)) {
            print_kernel(kernel, name_width);
        } else {
            others++;
            their_share += kernel->share;
        }
    }
    if (others > 0)
        kb_print(stdout, "and %s, with %.1f%%\n", kb_label_counted(others, "other", "others").text,
                 100 * their_share);
}

static void print_program(const kb_manifest *manifest)
{
    kb_overview overview = kb_suite_overview(manifest);
    char *description = kb_overview_describe(&overview);
    kb_print(stdout, "%s%s%s\n", overview.command, overview.device ? ", searched on " : "",
             overview.device ? overview.device : "");
    print_kernels(&overview);
    kb_print(stdout, "\n%s\n", description);
    /* The reason for a failed search is printed with the other problems. */
    KB_EACH (kernel, overview.kernels) {
        if (kernel->note && kernel->stage != KB_KERNEL_FAILED &&
            kb_overview_is_listed(&overview, kernel))
            kb_print(stdout, "%s: %s\n", short_name(kernel).text, kernel->note);
    }
    free(description);
    kb_overview_free(&overview);
}

static void print_results(const cJSON *results, const kb_manifest *manifest)
{
    if (manifest->is_captured)
        print_program(manifest);
    else
        print_table(results);
    print_problems(kb_json_get(results, "tasks"));
    if (!manifest->is_captured || kb_manifest_is_waiting(manifest))
        print_awaited(kb_json_get(results, "tasks"));
}

int kb_suite_show(const char *folder, bool as_json, kb_error *err)
{
    kb_manifest manifest;
    int status = kb_manifest_read(&manifest, folder, err);
    cJSON *results = status == KB_OK ? kb_suite_results(&manifest) : NULL;
    if (results && as_json)
        kb_print_json(cJSON_Duplicate(results, true));
    else if (results)
        print_results(results, &manifest);
    cJSON_Delete(results);
    kb_manifest_free(&manifest);
    return status;
}
