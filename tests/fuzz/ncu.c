/* The pages of Nsight Compute, from which findings are made. */
#include "eval/host/triage/diagnose.h"
#include "tests/fuzz/fuzz.h"

void kb_fuzz(kb_span bytes, const char *text)
{
    (void)bytes;
    kb_counted_launches launches;
    kb_error ignored;
    kb_counters_read_launches(&launches, text, &ignored);
    kb_instructions instructions = kb_counters_read_instructions(text, "kernel.cu");
    kb_profile *profile = KB_NEW(kb_profile);
    KB_EACH (launch, launches)
        kb_diagnose(profile, &(kb_profiled_launch){launch->metrics, &instructions, 1, 1, 132, 2048,
                                                   true, false});
    kb_profile_free(profile);
    free(instructions.items);
    free(launches.items);
}
