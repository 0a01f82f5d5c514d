/* `capture`: ranks a program's kernels, and writes a checked task for each hot one. */
#ifndef KB_APP_CAPTURE_H
#define KB_APP_CAPTURE_H

#include <stdatomic.h>

#include "project/capture/options.h"
#include "project/capture/ranking.h"

/* One run ranks the kernels and one records them. A third follows only if a kernel turns out to
 * reach more memory than was recorded. */
enum {
    KB_CAPTURE_MOST_RUNS = 3
};

typedef struct {
    const char *folder;          /* It is made if need be. */
    const char *const *argv;     /* It runs in the current folder. */
    const kb_settings *settings; /* The options of project/capture/, and those of the device. */
    const atomic_bool *cancel;   /* Optional. */

    /* Optional, and called on the caller's thread with a sentence of progress. `ranking` is NULL
     * until the first run is over. A kernel with neither a task nor a reason is being captured. */
    void (*report)(const char *line, const kb_kernel_ranking *ranking, void *payload);
    void *payload;
} kb_capture_request;

/* Replaces an earlier capture in the folder, and leaves all else there alone. It succeeds even if
 * no kernel gets a task. If it is cancelled, it gives KB_ECLOSED and writes no index. Release *out
 * even after a failure. */
int kb_capture(kb_kernel_ranking *out, const kb_capture_request *request, kb_error *err);

#endif
