/* The log that a changed program writes for apply. */
#include "project/apply/call_log.h"

#include "tests/fuzz/fuzz.h"

void kb_fuzz(kb_span bytes, const char *text)
{
    (void)text;
    kb_call_counts counts = kb_call_log_count(bytes, "k");
    kb_unchecked_calls chosen = {0};
    kb_call_counts_choose(&chosen, &counts, 4);
    kb_fuzz_expect(chosen.count <= counts.unchecked.count);
    kb_unchecked_calls_free(&chosen);
    kb_call_counts_free(&counts);
    free(kb_call_log_steps(bytes).items);
}
