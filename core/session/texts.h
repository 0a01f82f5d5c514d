/* A session's long texts, by hash: a cache in front of the store that also holds what is not yet
 * written. Thread-safe. */
#ifndef KB_CORE_SESSION_TEXTS_H
#define KB_CORE_SESSION_TEXTS_H

#include "base/json.h"
#include "base/text.h"
#include "core/details.h"
#include "core/ports/store.h"
#include "core/session/state.h"

typedef struct kb_texts kb_texts;

kb_texts *kb_texts_new(kb_store *store); /* Borrows the store. */
void kb_texts_free(kb_texts *texts);     /* Accepts NULL. */

kb_text_id kb_text_id_of(kb_span text); /* 0 for an empty one. */

/* The journal lends a text from the first call to the second, so that it can be read before it is
 * written. */
void kb_texts_hold(kb_texts *texts, const kb_text *text);
void kb_texts_let_go(kb_texts *texts, const kb_text *text);

/* Appends to *out. May read from the disk. */
int kb_texts_read(kb_buffer *out, kb_texts *texts, kb_text_id id, kb_error *err);

/* A verdict's or an inspection's details; empty if they cannot be read. The caller frees them. */
kb_details kb_texts_details(kb_texts *texts, kb_text_id id);

/* The rest give "" for what cannot be read. The caller frees each result. */
char *kb_texts_get(kb_texts *texts, kb_text_id id) KB_NEVER_NULL;

/* The candidate's source, with the values of its representative trial as the defaults. */
char *kb_texts_kernel(kb_texts *texts, const kb_state *state, kb_id candidate) KB_NEVER_NULL;

/* A stored prompt refers to the sources in it, so that each is kept once. A reference is plain
 * text that can stand anywhere, and expands to kb_source_with_config() of its parts. */
char *kb_text_reference(kb_text_id source, const char *config) KB_NEVER_NULL;
char *kb_texts_expand(kb_texts *texts, kb_text_id prompt) KB_NEVER_NULL;
char *kb_texts_expand_text(kb_texts *texts, char *text) KB_NEVER_NULL; /* Takes the text. */

/* The task, from the session's own copy of its files. */
int kb_texts_task(kb_task **out, kb_texts *texts, const kb_state *state, kb_error *err);

#endif
