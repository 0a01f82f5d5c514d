/* What capture reads from a program: a log, a cubin, and the index of a captured folder. */
#include "project/capture/elf.h"
#include "project/capture/ranking.h"
#include "project/capture/survey.h"
#include "tests/fuzz/fuzz.h"

void kb_fuzz(kb_span bytes, const char *text)
{
    (void)text;
    kb_program_survey survey = {0};
    kb_survey_add_log(&survey, bytes);
    kb_survey_add_log(&survey, bytes);
    KB_EACH (call, survey.calls)
        kb_fuzz_expect(call->launch < survey.launches.count);
    kb_fuzz_expect(kb_survey_busy_seconds(&survey) >= 0);
    kb_survey_free(&survey);

    kb_elf_symbols symbols = kb_elf_read_symbols(bytes);
    KB_EACH (symbol, symbols)
        kb_fuzz_expect(strlen(symbol->name) <= bytes.size);
    free(symbols.items);
    kb_words sources = kb_elf_read_sources(bytes);
    kb_words_free(&sources);

    kb_kernel_ranking ranking;
    kb_error err;
    if (kb_kernel_ranking_parse(&ranking, bytes, &err) == KB_OK)
        cJSON_Delete(kb_kernel_ranking_to_json(&ranking, "hot"));
    kb_kernel_ranking_free(&ranking);
}
