/* The host compiler's assembly, and PTX, from which the sim device makes its table of sites. */
#include "eval/worker/sim/sites.h"
#include "tests/fuzz/fuzz.h"

void kb_fuzz(kb_span bytes, const char *text)
{
    (void)bytes;
    kb_buffer edited = {0};
    kb_sites_add_table(&edited, text, &(kb_site_options){kb_span_of("kernel.cu"), text, false});
    kb_fuzz_expect(strstr(kb_buffer_text(&edited), KB_SITE_TABLE ":") != NULL);
    kb_buffer_free(&edited);
}
