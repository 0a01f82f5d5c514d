#include <atomic>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// `kbench-tui apply` asks for this file when it runs the program, to learn which code ran.
static inline FILE *kb_call_log()
{
    static FILE *const file =
        getenv("KBENCH_CALL_LOG") ? fopen(getenv("KBENCH_CALL_LOG"), "a") : nullptr;
    return file;
}

static inline double kb_seconds()
{
    timespec now;
    timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static inline void kb_log(const char *key, long long calls, const char *outcome, const char *text)
{
    long long microseconds = (long long)(1e6 * kb_seconds());
    fprintf(kb_call_log(), "%s\t%lld\t%lld\t%s\t%s\n", key, calls, microseconds, outcome, text);
    fflush(kb_call_log());
}

// Decides whether a call runs the faster code. With KBENCH_ORIGINAL=all, none does.
static inline bool kb_choose(const char *name, const char *key, const char *objection,
                             const char *format, ...)
{
    static const char *const originals = getenv("KBENCH_ORIGINAL");
    static const bool is_off = originals && (strstr(originals, key) || !strcmp(originals, "all"));
    if (objection && !is_off) {
        static const int warned = fprintf(
            stderr, "%s: a call runs the original, not the faster code: %s\n", name, objection);
        (void)warned;
    }
    // Later lines stand for more and more calls, so that the log stays small.
    static std::atomic<long long> calls(0);
    long long call = kb_call_log() ? calls++ : 0;
    long long step = call / 4096 + 1;
    if (kb_call_log() && call % step == 0) {
        char text[2048];
        va_list values;
        va_start(values, format);
        vsnprintf(text, sizeof text, format, values);
        va_end(values);
        kb_log(key, step, is_off ? "original" : objection ? objection : "faster", text);
    }
    return !objection && !is_off;
}
