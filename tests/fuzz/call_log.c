/* The log that a changed program writes for apply. */
#include "project/apply/call_log.h"

#include "tests/fuzz/fuzz.h"

void kb_fuzz(kb_span bytes, const char *text)
{
    (void)text;
    kb_call_counts counts = kb_call_log_count(bytes, "k");
    size_t checks = 0;
    for (const kb_unchecked_call *call; (call = kb_call_counts_choose(&counts, checks == 0));
         checks++)
        kb_call_counts_settle(&counts, call, checks % 2 == 0);
    kb_fuzz_expect(checks <= counts.unchecked.count);
    kb_call_counts_free(&counts);
    free(kb_call_log_steps(bytes).items);
}
