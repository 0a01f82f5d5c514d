#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "core/session/texts.h"
#include "core/util/assets.h"
#include "core/util/file.h"
#include "sessions/transcript.h"

#define BUNDLED_FOLDER "recordings/"
#define MAX_BYTES ((size_t)1 << 30)

struct kb_transcript {
    KB_ARRAY(kb_event *) events;
    KB_ARRAY(kb_buffer) texts;
    kb_map places; /* From a text's id to its place among them, from 1. */
};

static const kb_asset *find_bundled(const char *name)
{
    char *path = kb_format(BUNDLED_FOLDER "%s" KB_TRANSCRIPT_ENDING, name);
    const kb_asset *asset = kb_path_exists(name) ? NULL : kb_asset_find(path);
    free(path);
    return asset;
}

bool kb_transcript_exists(const char *path)
{
    return find_bundled(path) || (kb_path_exists(path) && !kb_path_is_folder(path));
}

kb_words kb_transcript_list_bundled(void)
{
    kb_words names = {0};
    for (const kb_asset *asset = NULL; (asset = kb_asset_next(asset, BUNDLED_FOLDER));) {
        const char *file = kb_path_name(asset->path);
        KB_PUSH(names, kb_memdup(file, strlen(file) - strlen(KB_TRANSCRIPT_ENDING)));
    }
    return names;
}

static void add_bytes(kb_buffer *out, const char *hex)
{
    for (; isxdigit((unsigned char)hex[0]) && isxdigit((unsigned char)hex[1]); hex += 2)
        kb_buffer_putc(out, (char)strtol((char[]){hex[0], hex[1], '\0'}, NULL, 16));
}

static int add_text(kb_transcript *self, const cJSON *object, kb_error *err)
{
    kb_buffer text = {0};
    kb_buffer_puts(&text, kb_json_string(object, "content"));
    add_bytes(&text, kb_json_string(object, "hex"));
    KB_PUSH(self->texts, text);
    kb_text_id id = kb_json_bits(object, "text");
    if (id == 0 || id != kb_text_id_of((kb_span){text.data, text.size}))
        return kb_fail(err, KB_EINPUT, "this text is not the one that was recorded");
    kb_map_set(&self->places, id, (int64_t)self->texts.count);
    return KB_OK;
}

static bool find_kind(kb_event_kind *out, const char *name)
{
    for (*out = 0; *out < KB_EVENT_COUNT; (*out)++) {
        if (kb_event_types[*out].stored && strcmp(kb_event_types[*out].name, name) == 0)
            return true;
    }
    return false;
}

static int add_event(kb_transcript *self, const cJSON *object, kb_error *err)
{
    const char *name = kb_json_string(object, "event");
    kb_event event = {.seq = (int64_t)self->events.count + 1, .at = kb_json_number(object, "at")};
    if (!find_kind(&event.kind, name))
        return kb_fail(err, KB_EINPUT, "unknown event '%s'", name);
    const kb_field *fields = kb_event_types[event.kind].fields;
    if (!kb_record_from_json(&event, object, fields) || !isfinite(event.at))
        return kb_fail(err, KB_EINPUT, "this %s has no time, or an unknown word in a field", name);
    for (const kb_field *field = fields; field->name; field++) {
        kb_text_id id = field->type == KB_FIELD_TEXT ? KB_FIELD_OF(kb_text_id, &event, field) : 0;
        if (id != 0 && !kb_map_get(&self->places, id))
            return kb_fail(err, KB_EINPUT, "no earlier line has the %s of this %s", field->name,
                           name);
    }
    KB_PUSH(self->events, kb_event_clone(&event));
    return KB_OK;
}

static int add_line(kb_transcript *self, kb_span line, kb_error *err)
{
    cJSON *object = cJSON_ParseWithLength(line.data, line.size);
    int status;
    if (!cJSON_IsObject(object))
        status = kb_fail(err, KB_EINPUT, "this line is cut short, or is no JSON object");
    else if (kb_json_get(object, "event"))
        status = add_event(self, object, err);
    else
        status = add_text(self, object, err);
    cJSON_Delete(object);
    return status;
}

static int check_heading(const char *text, const char *path, kb_error *err)
{
    cJSON *heading = cJSON_Parse(text);
    bool is_ours = strcmp(kb_json_string(heading, "recording"), "kbench-tui") == 0;
    int64_t format = kb_json_integer(heading, "format");
    cJSON_Delete(heading);
    if (!is_ours)
        return kb_fail(err, KB_EINPUT,
                       "%s is not a session: expected a folder with " KB_SESSION_DATABASE
                       " in it, or a file from 'kbench-tui export --recording'",
                       path);
    if (format > KB_SESSION_FORMAT)
        return kb_fail(err, KB_EINPUT, "%s is from a newer version; update kbench-tui", path);
    return KB_OK;
}

static int add_lines(kb_transcript *self, const char *text, const char *path, kb_error *err)
{
    if (check_heading(text, path, err) != KB_OK)
        return KB_EINPUT;
    kb_span rest = kb_span_of(text);
    bool is_heading = true;
    kb_span line;
    for (int number = 1; kb_span_next_line(&line, &rest); number++) {
        if (kb_span_trim(line).size == 0)
            continue;
        if (!is_heading && add_line(self, line, err) != KB_OK)
            return kb_fail_at(err, KB_EINPUT, path, number);
        is_heading = false;
    }
    return KB_OK;
}

int kb_transcript_open(kb_transcript **out, const char *path, kb_error *err)
{
    const kb_asset *bundled = find_bundled(path);
    kb_buffer bytes = {0};
    if (bundled)
        kb_buffer_add(&bytes, bundled->data, bundled->size);
    int status = bundled ? KB_OK : kb_file_read(&bytes, path, MAX_BYTES, err);
    char *text = NULL;
    kb_transcript *self = KB_NEW(kb_transcript);
    if (status == KB_OK) {
        /* What is no text has no heading either, which is the better thing to say. */
        bool is_text =
            kb_text_decode(&text, (kb_span){kb_buffer_text(&bytes), bytes.size}, err) == KB_OK;
        status = add_lines(self, is_text ? text : "", path, err);
    }
    free(text);
    kb_buffer_free(&bytes);
    if (status != KB_OK)
        kb_transcript_close(self);
    *out = status == KB_OK ? self : NULL;
    return status;
}

void kb_transcript_close(kb_transcript *transcript)
{
    if (!transcript)
        return;
    KB_EACH (event, transcript->events)
        free(*event);
    KB_EACH (text, transcript->texts)
        kb_buffer_free(text);
    free(transcript->events.items);
    free(transcript->texts.items);
    kb_map_free(&transcript->places);
    free(transcript);
}

int kb_transcript_replay(const kb_transcript *transcript, int64_t after, kb_event_visit visit,
                         void *payload, kb_error *err)
{
    int status = KB_OK;
    for (size_t i = (size_t)after; status == KB_OK && i < transcript->events.count; i++)
        status = visit(transcript->events.items[i], payload, err);
    return status;
}

int kb_transcript_read_text(kb_buffer *out, const kb_transcript *transcript, kb_text_id id,
                            kb_error *err)
{
    int64_t place = kb_map_get(&transcript->places, id);
    if (place == 0)
        return kb_fail(err, KB_EINPUT, "the recording lacks the text %016" PRIx64, id);
    const kb_buffer *text = &transcript->texts.items[place - 1];
    kb_buffer_add(out, text->data, text->size);
    return KB_OK;
}
