/* The cache of long texts, and the references by which a prompt includes sources. */
#include "core/session/texts.h"

#include <inttypes.h>
#include <pthread.h>
#include <string.h>

#include "spec/kernel/config.h"

/* Everything else that goes into a prompt is made printable, so it cannot hold these two bytes. */
#define REFERENCE_START "\x02"
#define REFERENCE_END "\x03"

enum {
    CACHE_SLOTS = 2048,
    LARGEST_CACHED_BYTES = 32768,
};

struct kb_texts {
    kb_store *store;
    pthread_mutex_t mutex;
    kb_map held_index; /* Id to position in `held`, from 1. */
    KB_ARRAY(kb_text) held;
    size_t held_count;
    kb_text cache[CACHE_SLOTS]; /* A text has one possible slot, and displaces what is there. */
};

kb_texts *kb_texts_new(kb_store *store)
{
    kb_texts *texts = KB_NEW(kb_texts);
    texts->store = store;
    pthread_mutex_init(&texts->mutex, NULL);
    return texts;
}

void kb_texts_free(kb_texts *texts)
{
    if (!texts)
        return;
    for (size_t i = 0; i < CACHE_SLOTS; i++)
        free(texts->cache[i].data);
    kb_map_free(&texts->held_index);
    free(texts->held.items);
    pthread_mutex_destroy(&texts->mutex);
    free(texts);
}

kb_text_id kb_text_id_of(kb_span text)
{
    return text.size > 0 ? kb_hash(text.data, text.size, 0) : 0;
}

static void remember(kb_texts *texts, kb_text_id id, const char *data, size_t size)
{
    kb_text *slot = &texts->cache[id % CACHE_SLOTS];
    if (slot->id == id || size > LARGEST_CACHED_BYTES)
        return;
    free(slot->data);
    *slot = (kb_text){id, kb_memdup(data, size), size};
}

void kb_texts_hold(kb_texts *texts, const kb_text *text)
{
    pthread_mutex_lock(&texts->mutex);
    KB_PUSH(texts->held, *text);
    kb_map_set(&texts->held_index, text->id, (int64_t)texts->held.count);
    texts->held_count++;
    pthread_mutex_unlock(&texts->mutex);
}

void kb_texts_let_go(kb_texts *texts, const kb_text *text)
{
    pthread_mutex_lock(&texts->mutex);
    kb_map_set(&texts->held_index, text->id, 0);
    remember(texts, text->id, text->data, text->size);
    if (--texts->held_count == 0) {
        kb_map_free(&texts->held_index);
        texts->held.count = 0;
    }
    pthread_mutex_unlock(&texts->mutex);
}

static bool read_from_memory(kb_buffer *out, kb_texts *texts, kb_text_id id)
{
    pthread_mutex_lock(&texts->mutex);
    int64_t position = kb_map_get(&texts->held_index, id);
    const kb_text *text =
        position ? &texts->held.items[position - 1] : &texts->cache[id % CACHE_SLOTS];
    bool found = text->id == id;
    if (found)
        kb_buffer_add(out, text->data, text->size);
    pthread_mutex_unlock(&texts->mutex);
    return found;
}

int kb_texts_read(kb_buffer *out, kb_texts *texts, kb_text_id id, kb_error *err)
{
    if (id == 0 || read_from_memory(out, texts, id))
        return KB_OK;
    size_t start = out->size;
    int status = texts->store->read_text(out, texts->store, id, err);
    if (status != KB_OK)
        return status;
    pthread_mutex_lock(&texts->mutex);
    remember(texts, id, kb_buffer_text(out) + start, out->size - start);
    pthread_mutex_unlock(&texts->mutex);
    return KB_OK;
}

char *kb_texts_get(kb_texts *texts, kb_text_id id)
{
    kb_buffer text = {0};
    kb_error ignored;
    if (kb_texts_read(&text, texts, id, &ignored) != KB_OK)
        kb_buffer_free(&text);
    return kb_buffer_take(&text);
}

kb_details kb_texts_details(kb_texts *texts, kb_text_id id)
{
    char *text = kb_texts_get(texts, id);
    cJSON *json = cJSON_Parse(text);
    kb_details details = kb_details_from_json(json);
    cJSON_Delete(json);
    free(text);
    return details;
}

static char *configured(kb_texts *texts, kb_text_id source, const char *config)
{
    char *plain = kb_texts_get(texts, source);
    char *text = kb_source_with_config(plain, config);
    free(plain);
    return text;
}

char *kb_texts_kernel(kb_texts *texts, const kb_state *state, kb_id candidate)
{
    kb_text_id source = kb_state_candidate(state, candidate)->source;
    return configured(texts, source, kb_state_config(state, candidate));
}

char *kb_text_reference(kb_text_id source, const char *config)
{
    return kb_format(REFERENCE_START "%016" PRIx64 " %s" REFERENCE_END, source, config);
}

char *kb_texts_expand(kb_texts *texts, kb_text_id prompt)
{
    return kb_texts_expand_text(texts, kb_texts_get(texts, prompt));
}

char *kb_texts_expand_text(kb_texts *texts, char *text)
{
    kb_buffer out = {0};
    char *rest = text;
    for (char *start; (start = strstr(rest, REFERENCE_START));) {
        char *end = strstr(start, REFERENCE_END);
        if (!end)
            break;
        kb_buffer_add(&out, rest, (size_t)(start - rest));
        *end = '\0';
        char *config;
        kb_text_id source = strtoull(start + 1, &config, 16);
        char *kernel = configured(texts, source, config);
        size_t size = strlen(kernel);
        /* The kernel loses its last line end, since the template has one after it. */
        kb_buffer_add(&out, kernel, size - (size > 0 && kernel[size - 1] == '\n'));
        free(kernel);
        rest = end + 1;
    }
    kb_buffer_puts(&out, rest);
    free(text);
    return kb_buffer_take(&out);
}

int kb_texts_task(kb_task **out, kb_texts *texts, const kb_state *state, kb_error *err)
{
    *out = NULL;
    kb_files files = {0};
    int status = KB_OK;
    for (size_t i = 0; status == KB_OK && i < state->files.count; i++) {
        kb_buffer content = {0};
        status = kb_texts_read(&content, texts, state->files.items[i].content, err);
        kb_files_add(&files, state->files.items[i].name, (kb_span){content.data, content.size});
        kb_buffer_free(&content);
    }
    if (status == KB_OK)
        status = kb_task_from_files(out, state->task_name, &files, err);
    kb_files_free(&files);
    return status;
}
