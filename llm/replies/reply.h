/* From what a model wrote to the source of a kernel. */
#ifndef KB_LLM_REPLIES_REPLY_H
#define KB_LLM_REPLIES_REPLY_H

#include "base/error.h"
#include "base/span.h"

typedef struct {
    kb_span thinking; /* Often holds drafts of the code. */
    kb_span answer;   /* Empty if the thinking never ends. */
} kb_reply_parts;

kb_reply_parts kb_reply_split(kb_span reply);

/* False for a reply that someone may still be writing. */
bool kb_reply_looks_whole(const char *reply, bool wants_code);

/* Whether the answer is no more than a few words that turn the request down. */
bool kb_reply_declines(const char *answer);

/* Takes a whole file, or applies SEARCH/REPLACE edits to `base`, whose EVOLVE-BLOCK regions hold
 * either way. Fails with a reason that the model can act on. The caller frees *out. */
int kb_reply_read(char **out, const char *reply, bool truncated, const char *base, kb_error *err);

/* `code` is the whole file, or only its regions with their markers. Outside the regions, *out is
 * `base` to the byte; with no regions it is `code`. The caller frees it. */
int kb_reply_splice(char **out, const char *code, const char *base, kb_error *err);

#endif
