#include "project/export/html.h"

#include <string.h>

#include "base/assets.h"
#include "base/version.h"

static void add_escaped(kb_buffer *out, const char *text)
{
    char *printable = kb_text_printable(text);
    for (const char *byte = printable; *byte; byte++) {
        if (strchr("<>&\"'", *byte))
            kb_buffer_printf(out, "&#%d;", *byte);
        else
            kb_buffer_putc(out, *byte);
    }
    free(printable);
}

void kb_html_element(kb_buffer *out, const char *tag, const char *format, ...)
{
    kb_buffer text = {0};
    va_list values;
    va_start(values, format);
    kb_buffer_vprintf(&text, format, values);
    va_end(values);

    kb_buffer_printf(out, "<%s>", tag);
    add_escaped(out, kb_buffer_text(&text));
    kb_buffer_printf(out, "</%.*s>", (int)strcspn(tag, " "), tag);
    kb_buffer_free(&text);
}

static const char page_head[] =
    "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n"
    "<meta name=viewport content='width=device-width, initial-scale=1'>\n"
    "<meta http-equiv=Content-Security-Policy"
    " content=\"default-src 'none'; style-src 'unsafe-inline'\">\n";

void kb_html_begin(kb_buffer *out, const char *title)
{
    kb_buffer_puts(out, page_head);
    kb_html_element(out, "title", "%s", title);
    kb_buffer_printf(out, "\n<style>\n%s</style>\n<main>\n",
                     kb_asset_find("project/export/report.css")->data);
    kb_html_element(out, "h1", "%s", title);
}

void kb_html_end(kb_buffer *out)
{
    kb_buffer_puts(out, "<footer>Written by kbench-tui " KB_VERSION ".</footer>\n</main>\n");
}
