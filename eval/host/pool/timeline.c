#include "eval/host/pool/timeline.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"

static FILE *file;

static void open_file(void)
{
    const char *path = getenv("KBENCH_TIMELINE");
    file = path ? fopen(path, "ae") : NULL;
}

void kb_timeline_add(const char *what, pid_t worker, double began)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_file);
    if (!file)
        return;
    char thread[16] = "";
    pthread_getname_np(pthread_self(), thread, sizeof thread);
    fprintf(file, "%.6f\t%.6f\t%s\t%s\t%d\n", began, kb_clock_now(), thread, what, (int)worker);
}
