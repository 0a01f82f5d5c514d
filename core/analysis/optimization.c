#include "core/analysis/optimization.h"

kb_optimize_status kb_optimize_status_copy(const kb_optimize_status *status)
{
    kb_optimize_status copy = *status;
    copy.overview = kb_overview_copy(&status->overview);
    copy.news = (kb_words){0};
    KB_EACH (line, status->news)
        KB_PUSH(copy.news, kb_strdup(*line));
    return copy;
}

void kb_optimize_status_free(kb_optimize_status *status)
{
    kb_overview_free(&status->overview);
    kb_words_free(&status->news);
}
