/* The report of a whole program: a bar for each kernel, and below them each kernel's search. */
#include <math.h>

#include "base/file.h"
#include "project/export/html.h"

static void add_lines(kb_buffer *out, const char *tag, char *text)
{
    kb_span rest = kb_span_of(text);
    for (kb_span line; kb_span_next_line(&line, &rest);)
        kb_html_element(out, tag, "%.*s", KB_SPAN_ARGS(line));
    free(text);
}

static void add_bar(kb_buffer *out, const kb_overview_kernel *kernel, double largest_share)
{
    double percent = 100 * fmin(kernel->share / largest_share, 1);
    double saved = percent * kb_overview_saving(kernel);
    kb_buffer_printf(out,
                     "<td class=share><i class=%s style='width:%.1f%%'></i>"
                     "<i class=saved style='width:%.1f%%'></i></td>",
                     kernel->task ? "left" : "fixed", percent - saved, saved);
}

static void add_kernel(kb_buffer *out, const kb_overview *overview, size_t index)
{
    const kb_overview_kernel *kernel = &overview->kernels.items[index];
    kb_buffer_puts(out, "<tr><td>");
    kb_label link = kb_label_format("a href=#kernel-%zu", index);
    kb_html_element(out, isnan(kernel->speedup) ? "span" : link.text, "%s", kernel->name);
    if (kernel->note)
        kb_html_element(out, "small", "%s", kernel->note);
    kb_buffer_puts(out, "</td>");
    add_bar(out, kernel, overview->kernels.items[0].share);
    kb_html_element(out, "td", "%.1f%%", 100 * kernel->share);
    kb_html_element(out, "td", "%s", kb_kernel_stage_names[kernel->stage]);
    kb_label speedup = kb_label_format("%s×", kb_label_ratio(kernel->speedup).text);
    kb_html_element(out, "td", "%s", isnan(kernel->speedup) ? "-" : speedup.text);
    kb_html_element(out, "td", "%s", kb_overview_worth(kernel).text);
    kb_buffer_putc(out, '\n');
}

static void add_kernels(kb_buffer *out, const kb_overview *overview)
{
    kb_buffer_puts(out, "<h2>Kernels</h2>\n<table class=kernels><tr><th>kernel"
                        "<th colspan=2>share of the GPU's time<th>state<th>speed-up<th>worth\n");
    int64_t left_out = 0;
    for (size_t i = 0; i < overview->kernels.count; i++) {
        if (kb_overview_is_listed(overview, &overview->kernels.items[i]))
            add_kernel(out, overview, i);
        else
            left_out++;
    }
    kb_buffer_puts(out, "</table>\n");
    if (left_out > 0)
        kb_html_element(out, "p class=about", "The table leaves out %s.",
                        kb_label_counted(left_out, "shorter kernel", "shorter kernels").text);
    kb_html_element(out, "p class=about",
                    "The green part of a bar is the time that the kernel's result saves. Its worth "
                    "is that time as a share of the whole run.");
}

int kb_export_program_report(kb_buffer *out, const char *program, const kb_overview *overview,
                             const kb_export *searches, kb_error *err)
{
    char *title = kb_format("%s%s%s", kb_path_name(program), overview->device ? " on " : "",
                            overview->device ? overview->device : "");
    kb_html_begin(out, title);
    free(title);
    add_lines(out, "p", kb_overview_describe(overview));
    add_kernels(out, overview);
    int status = KB_OK;
    for (size_t i = 0; status == KB_OK && i < overview->kernels.count; i++) {
        if (!searches[i].state)
            continue;
        kb_buffer_printf(out, "<article id=kernel-%zu>", i);
        kb_html_element(out, "h1", "%s", overview->kernels.items[i].name);
        status = kb_html_search(out, &searches[i], err);
        kb_buffer_puts(out, "</article>\n");
    }
    kb_html_end(out);
    return status;
}
