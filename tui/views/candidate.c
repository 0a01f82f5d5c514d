/* The Candidate view: a summary of the selection, and pages for its texts and its profile. */
#include <math.h>
#include <string.h>

#include "spec/kernel/config.h"
#include "tui/views/diagnosis.h"
#include "tui/views/errors.h"
#include "tui/views/source.h"

enum {
    NEAR_LINES = 2,
    FIELD_WIDTH = 24,
    PAGE_REPLY = 3,
    PAGE_COUNT = 7,
    LABEL_WIDTH = 12,
    MOST_TRIALS = 64,
    TAB_ROWS = 2,
    TAB_PADDING = 2,
};

typedef struct {
    kb_ui *ui;
    const kb_candidate *candidate; /* It is the blank row for a sample that has none yet. */
    const kb_step *step;           /* It is the blank row if no step made the candidate. */
    const kb_sample *sample;       /* NULL if there is no step. */
    int width;
    bool is_incomplete; /* Whether the page lacks a text that is still being loaded. */
} page_subject;

static const char *load_text(page_subject *subject, kb_text_id id)
{
    const char *text = kb_loader_text(subject->ui->loader, id);
    subject->is_incomplete |= !text;
    return text ? text : "";
}

static void write_value(kb_document *out, const cJSON *value, int width)
{
    char *text = cJSON_IsNumber(value) ? kb_format("%.10g", value->valuedouble)
                                       : cJSON_PrintUnformatted(value);
    kb_document_add_prose(out, KB_ROLE_TEXT,
                          kb_span_of(cJSON_IsString(value) ? value->valuestring : text), width);
    free(text);
}

static void write_fields(kb_document *out, const cJSON *object, int width, int indent)
{
    const cJSON *field;
    int index = 0;
    cJSON_ArrayForEach (field, object) {
        kb_label name =
            field->string ? kb_label_format("%s", field->string) : kb_label_format("%d", ++index);
        kb_document_printf(out, KB_ROLE_DIM, "%*s%-*s ", indent, "",
                           KB_MAX(FIELD_WIDTH - indent, 0), name.text);
        if (cJSON_IsObject(field) || cJSON_IsObject(field->child)) {
            kb_document_end_line(out);
            write_fields(out, field, width, indent + 2);
        } else {
            write_value(out, field, width);
        }
    }
}

static size_t distance_to_error(const kb_located_error *errors, size_t count, size_t line)
{
    size_t least = SIZE_MAX;
    for (const kb_located_error *error = errors; error < errors + count; error++)
        least = KB_MIN(least, KB_MAX(error->line, line) - KB_MIN(error->line, line));
    return least;
}

static void write_errors(kb_document *out, const kb_located_error *errors, size_t count,
                         size_t line, int width)
{
    for (const kb_located_error *error = errors; error < errors + count; error++) {
        if (error->line != line)
            continue;
        kb_document_printf(out, KB_ROLE_BAD, "   ▲ ");
        kb_document_add_prose(out, KB_ROLE_BAD, error->text, width);
    }
}

/* Lists the whole source, or only the lines near errors, with each error under its line. */
static void write_annotated_source(kb_document *out, page_subject *subject, bool is_whole)
{
    const kb_state *state = subject->ui->state;
    const kb_candidate *row = subject->candidate;
    kb_text_id message = kb_has_failed(row) ? kb_verdict_of(state, row->id)->message : 0;
    kb_located_error errors[KB_MOST_ERRORS];
    size_t count = kb_errors_find(errors, load_text(subject, message));
    char *kernel =
        kb_source_with_config(load_text(subject, row->source), kb_state_config(state, row->id));
    kb_document listing = {0};
    kb_source_write_numbered(&listing, kb_span_of(kernel));
    for (size_t line = 1; line <= listing.lines.count; line++) {
        size_t distance = distance_to_error(errors, count, line);
        if (!is_whole && distance > NEAR_LINES)
            continue;
        kb_document_copy(out, &listing, line - 1);
        out->open.background = distance == 0 ? KB_ROLE_REMOVED : KB_ROLE_TEXT;
        kb_document_end_line(out);
        write_errors(out, errors, count, line, subject->width);
    }
    kb_document_wrap(out, subject->width, true);
    kb_document_free(&listing);
    free(kernel);
}

static void explain_if_empty(kb_document *out, const page_subject *subject, const char *why)
{
    if (out->lines.count == 0 && !subject->is_incomplete)
        kb_document_add_prose(out, KB_ROLE_DIM, kb_span_of(why), subject->width);
}

static void write_source(kb_document *out, page_subject *subject)
{
    write_annotated_source(out, subject, true);
    explain_if_empty(out, subject, "There is no source.");
}

/* Writes Markdown as prose, with syntax colours for the code between fences. */
static void write_markdown(kb_document *out, kb_span text, int width)
{
    const char *code = NULL;
    for (kb_span line; kb_span_next_line(&line, &text);) {
        bool is_fence = kb_span_starts(kb_span_trim(line), "```");
        if (code && (is_fence || text.size == 0))
            kb_source_write(out,
                            (kb_span){code, (size_t)((is_fence ? line.data : text.data) - code)});
        if (is_fence)
            code = code ? NULL : text.data;
        if (line.size == 0 && !code)
            kb_document_end_line(out);
        else if (is_fence)
            kb_document_add_prose(out, KB_ROLE_DIM, line, width);
        else if (!code)
            kb_document_add_prose(out, line.data[0] == '#' ? KB_ROLE_STRONG : KB_ROLE_TEXT, line,
                                  width);
    }
    kb_document_wrap(out, width, true);
}

static void write_prompt(kb_document *out, page_subject *subject)
{
    const char *prompt = kb_loader_prompt(subject->ui->loader, subject->step->prompt);
    subject->is_incomplete |= !prompt;
    write_markdown(out, kb_span_of(prompt ? prompt : ""), subject->width);
    explain_if_empty(out, subject, "No model was asked for this candidate.");
}

static void write_reply(kb_document *out, page_subject *subject)
{
    const kb_sample *sample = subject->sample ? subject->sample : &(kb_sample){0};
    const char *reasoning = load_text(subject, sample->reasoning);
    const char *reply =
        sample->stream ? kb_buffer_text(sample->stream) : load_text(subject, sample->reply);
    write_markdown(out, kb_span_of(reply), subject->width);
    if (sample->truncated)
        kb_document_printf(out, KB_ROLE_WARNING, "\nThe reply was too long, and was cut off.\n");
    if (*reasoning)
        kb_document_add_heading(out, KB_ROLE_ACCENT, "The model's reasoning");
    kb_document_add_prose(out, KB_ROLE_DIM, kb_span_of(reasoning), subject->width);
    explain_if_empty(out, subject,
                     subject->step->prompt && !sample->answered ? "The reply has not begun."
                                                                : "There is no reply.");
}

static const char *note_text(page_subject *subject, const kb_note_event *note)
{
    return load_text(subject, note ? note->text : 0);
}

static const kb_note_event *inspection_of(const page_subject *subject)
{
    return kb_state_inspection(subject->ui->state, subject->candidate->id);
}

static void write_reflection(kb_document *out, page_subject *subject)
{
    kb_id id = subject->candidate->id;
    const kb_note_event *note =
        id ? kb_state_note(subject->ui->state, id, KB_TOPIC_REFLECTION) : NULL;
    write_markdown(out, kb_span_of(note_text(subject, note)), subject->width);
    explain_if_empty(out, subject, "No model has reflected on this candidate.");
}

static void explain_inspection(kb_document *out, page_subject *subject)
{
    kb_label offer = kb_label_format("Press %s to profile it and to get its assembly.",
                                     kb_ui_key(subject->ui, "profile").text);
    const char *otherwise = subject->ui->session->commands->is_live
                                ? offer.text
                                : "It was not profiled on this device.";
    explain_if_empty(out, subject,
                     inspection_of(subject) ? "This device does not provide it." : otherwise);
}

static void write_listing(kb_document *out, const char *heading, const char *code)
{
    if (!code || !*code)
        return;
    kb_document_add_heading(out, KB_ROLE_ACCENT, heading);
    kb_source_write(out, kb_span_of(code));
}

static void write_assembly(kb_document *out, page_subject *subject)
{
    kb_details details = kb_parse_details(note_text(subject, inspection_of(subject)));
    write_listing(out, "SASS", details.sass);
    write_listing(out, "PTX", details.ptx);
    write_listing(out, "Assembly", details.assembly);
    kb_document_wrap(out, subject->width, true);
    explain_inspection(out, subject);
    kb_details_free(&details);
}

static void write_launch(kb_document *out, const kb_launch_details *launch, int width)
{
    kb_buffer text = {0};
    kb_buffer_printf(&text, "%s", kb_label_time(launch->time_us).text);
    if (launch->count > 0)
        kb_buffer_printf(&text, ", %.0f blocks of %.0f threads",
                         (double)launch->grid[0] * launch->grid[1] * launch->grid[2],
                         (double)launch->block[0] * launch->block[1] * launch->block[2]);
    if (launch->registers >= 0)
        kb_buffer_printf(&text, ", %d registers", (int)launch->registers);
    if (launch->shared_bytes > 0)
        kb_buffer_printf(&text, ", %s shared", kb_label_bytes((double)launch->shared_bytes).text);
    if (launch->count > 0 && launch->occupancy >= 0)
        kb_buffer_printf(&text, ", occupancy up to %.0f%%", 100 * launch->occupancy);
    kb_document_printf(out, KB_ROLE_DIM, "  %-*s ", FIELD_WIDTH - 2, launch->kernel);
    kb_document_add_prose(out, KB_ROLE_TEXT, kb_span_of(text.data), width);
    kb_buffer_free(&text);
}

static void write_metrics(kb_document *out, const kb_profile *profile)
{
    kb_label heading = kb_label_format("Bottleneck: %s", kb_bottleneck_names[profile->bottleneck]);
    kb_document_add_heading(out, KB_ROLE_ACCENT, heading.text);
    KB_EACH (metric, profile->metrics) {
        kb_document_printf(out, KB_ROLE_DIM, "  %-*s ", FIELD_WIDTH - 2, metric->name);
        kb_document_printf(out, KB_ROLE_TEXT, "%.4g\n", metric->value);
    }
}

static void write_profile(kb_document *out, page_subject *subject)
{
    kb_diagnosis diagnosis;
    subject->is_incomplete = !kb_diagnosis_load(&diagnosis, subject->ui, subject->candidate->id);
    if (subject->is_incomplete)
        return;
    kb_diagnosis_write_findings(out, subject->ui, &diagnosis, subject->width, KB_EVERY_FINDING);
    kb_details details = kb_parse_details(diagnosis.details);
    if (details.launches.count > 0 && details.size)
        kb_document_add_heading(out, KB_ROLE_ACCENT,
                                kb_label_format("Launches at %s", details.size).text);
    KB_EACH (launch, details.launches)
        write_launch(out, launch, subject->width);
    if (details.profile && details.profile->metrics.count > 0)
        write_metrics(out, details.profile);
    kb_details_free(&details);
}

static void write_label(kb_document *out, const char *label)
{
    kb_document_printf(out, KB_ROLE_DIM, "  %-*s", LABEL_WIDTH, label);
}

static void write_result(kb_document *out, const page_subject *subject)
{
    const kb_state *state = subject->ui->state;
    const kb_candidate *row = subject->candidate;
    const kb_verdict_event *verdict = kb_verdict_of(state, row->id);
    if (row->status != KB_STATUS_OK)
        return;
    write_label(out, "time");
    kb_document_printf(out, KB_ROLE_STRONG, "%s%s", kb_label_time(row->time_us).text,
                       kb_time_note(state));
    if (isfinite(verdict->error_us))
        kb_document_printf(out, KB_ROLE_DIM, " ±%.1f%%", 100 * verdict->error_us / row->time_us);
    kb_document_printf(out, KB_ROLE_TEXT, ", %s the start's speed, ",
                       kb_label_speedup(kb_state_speedup(state, row->id)).text);
    if (verdict->copy_of != KB_NONE)
        kb_document_printf(out, KB_ROLE_TEXT, "a duplicate of #%d\n",
                           kb_state_trial(state, verdict->copy_of)->candidate);
    else
        kb_document_printf(out, KB_ROLE_TEXT, "%sconfirmed\n", verdict->confirmed ? "" : "not ");
}

static void write_origin(kb_document *out, const page_subject *subject)
{
    const kb_candidate *row = subject->candidate;
    kb_ids parents = kb_state_parents(subject->ui->state, row->id);
    write_label(out, "origin");
    kb_document_printf(out, KB_ROLE_TEXT, "%s", kb_candidate_maker(row));
    if (row->chain != KB_NONE)
        kb_document_printf(out, KB_ROLE_TEXT, ", in chain %d", row->chain);
    for (int32_t i = 0; i < parents.count; i++)
        kb_document_printf(out, KB_ROLE_TEXT, "%s #%d", i == 0 ? ", from" : "", parents.items[i]);
    kb_document_printf(out, KB_ROLE_TEXT, ", after %s", kb_label_duration(row->elapsed).text);
    kb_document_printf(out, KB_ROLE_USER, "%s%s\n", row->pinned ? " pinned" : "",
                       row->banned ? " banned" : "");
}

static void write_resources(kb_document *out, const page_subject *subject)
{
    const char *config = kb_state_config(subject->ui->state, subject->candidate->id);
    const kb_verdict_event *verdict = kb_verdict_of(subject->ui->state, subject->candidate->id);
    if (*config) {
        write_label(out, "tunables");
        kb_document_add_prose(out, KB_ROLE_TEXT, kb_span_of(config), subject->width);
    }
    if (verdict->launches <= 0)
        return;
    write_label(out, "resources");
    if (verdict->registers >= 0)
        kb_document_printf(out, KB_ROLE_TEXT, "%d registers, ", verdict->registers);
    if (verdict->shared_bytes >= 0)
        kb_document_printf(out, KB_ROLE_TEXT, "%s shared, ",
                           kb_label_bytes(verdict->shared_bytes).text);
    if (verdict->spill_bytes >= 0)
        kb_document_printf(out, verdict->spill_bytes > 0 ? KB_ROLE_WARNING : KB_ROLE_TEXT,
                           "%s spilled, ", kb_label_bytes(verdict->spill_bytes).text);
    kb_document_printf(out, KB_ROLE_TEXT, "%s\n",
                       kb_label_counted(verdict->launches, "launch", "launches").text);
}

static void write_message(kb_document *out, page_subject *subject)
{
    const kb_candidate *row = subject->candidate;
    const char *message = load_text(subject, kb_verdict_of(subject->ui->state, row->id)->message);
    if (!*message)
        return;
    kb_document_add_heading(out, KB_ROLE_ACCENT, kb_has_failed(row) ? "Why it failed" : "Remarks");
    size_t before = out->lines.count;
    write_annotated_source(out, subject, false);
    if (out->lines.count > before)
        kb_document_end_line(out);
    kb_document_printf(out, KB_ROLE_TEXT, "  ");
    kb_document_add_prose(out, KB_ROLE_TEXT, kb_span_of(message), subject->width);
}

static void write_status(kb_document *out, kb_status status, double time_us)
{
    kb_role role = status == KB_STATUS_OK ? KB_ROLE_GOOD : KB_ROLE_BAD;
    kb_document_printf(out, status == KB_STATUS_PENDING ? KB_ROLE_DIM : role, "  %-*s", LABEL_WIDTH,
                       status == KB_STATUS_PENDING ? "not run" : kb_status_names[status]);
    kb_document_printf(out, KB_ROLE_TEXT, "%-10s",
                       isfinite(time_us) ? kb_label_time(time_us).text : "");
}

static void write_size(kb_document *out, const kb_size *size, const kb_measurement_event *measured)
{
    static const char *const kinds[] = {"check", "hidden", "time"};
    write_status(out, measured->status, measured->time_us);
    kb_document_printf(out, KB_ROLE_DIM, "%-8s", kinds[size->kind]);
    kb_document_printf(out, KB_ROLE_TEXT, "%s", size->label);
    if (isfinite(size->bytes / measured->time_us))
        kb_document_printf(out, KB_ROLE_DIM, "  %.4g GB/s", size->bytes / measured->time_us / 1e3);
    if (isfinite(size->flops / measured->time_us))
        kb_document_printf(out, KB_ROLE_DIM, "  %.4g GFLOP/s",
                           size->flops / measured->time_us / 1e3);
    kb_document_end_line(out);
}

static void write_sizes(kb_document *out, const page_subject *subject)
{
    const kb_state *state = subject->ui->state;
    const kb_task *task = subject->ui->session->task;
    kb_id trial = subject->candidate->trial;
    if (kb_state_trial(state, trial)->last_measurement == KB_NONE)
        return;
    kb_label heading = kb_label_format("Sizes, with %stimes", kb_time_kind(kb_state_device(state)));
    kb_document_add_heading(out, KB_ROLE_ACCENT, *kb_time_note(state) ? heading.text : "Sizes");
    for (size_t i = 0; i < task->sizes.count; i++)
        write_size(out, &task->sizes.items[i],
                   kb_state_measurement(state, trial, state->device, i));
}

static void write_devices(kb_document *out, const page_subject *subject)
{
    const kb_state *state = subject->ui->state;
    if (KB_LAST_ID(state->devices) < 2)
        return;
    kb_document_add_heading(out, KB_ROLE_ACCENT, "Devices");
    for (kb_id id = 1; id <= KB_LAST_ID(state->devices); id++) {
        const kb_verdict_event *verdict = kb_state_verdict(state, subject->candidate->trial, id);
        const kb_device_facts *device = state->devices.items[id].facts;
        write_status(out, verdict->status, verdict->time_us);
        kb_label note = kb_label_format(" (%stime)", kb_time_kind(device));
        kb_document_printf(out, KB_ROLE_TEXT, "%s%s\n", device->name,
                           *kb_time_kind(device) ? note.text : "");
    }
}

static void write_trials(kb_document *out, const page_subject *subject)
{
    const kb_state *state = subject->ui->state;
    const kb_trial *trial = kb_state_trial(state, subject->candidate->last_trial);
    if (trial->previous == KB_NONE)
        return;
    kb_document_add_heading(out, KB_ROLE_ACCENT, "Configurations tried, the latest first");
    for (int shown = 0; trial->id != KB_NONE && shown < MOST_TRIALS; shown++) {
        const kb_verdict_event *verdict = kb_state_verdict(state, trial->id, state->device);
        write_status(out, verdict->status, verdict->time_us);
        kb_document_printf(out,
                           trial->id == subject->candidate->trial ? KB_ROLE_STRONG : KB_ROLE_TEXT,
                           "%s\n", trial->config);
        trial = kb_state_trial(state, trial->previous);
    }
}

static void write_details(kb_document *out, page_subject *subject)
{
    kb_text_id text = kb_verdict_of(subject->ui->state, subject->candidate->id)->details;
    cJSON *details = cJSON_Parse(load_text(subject, text));
    /* These have a page of their own. */
    cJSON_DeleteItemFromObject(details, "profile");
    cJSON_DeleteItemFromObject(details, "launches");
    if (cJSON_GetArraySize(details) > 0)
        kb_document_add_heading(out, KB_ROLE_ACCENT, "Details");
    write_fields(out, details, subject->width, 2);
    cJSON_Delete(details);
}

static void write_summary(kb_document *out, page_subject *subject)
{
    if (subject->candidate->id == KB_NONE) {
        kb_document_printf(out, KB_ROLE_DIM, "It becomes a candidate once the reply is in.\n");
        return;
    }
    write_result(out, subject);
    write_origin(out, subject);
    write_resources(out, subject);
    write_message(out, subject);
    write_sizes(out, subject);
    write_devices(out, subject);
    write_trials(out, subject);
    write_details(out, subject);
}

static const struct {
    const char *name;
    void (*write)(kb_document *out, page_subject *subject);
} pages[PAGE_COUNT] = {
    {"Summary", write_summary},       {"Source", write_source},
    {"Prompt", write_prompt},         [PAGE_REPLY] = {"Reply", write_reply},
    {"Reflection", write_reflection}, {"Assembly", write_assembly},
    {"Profile", write_profile},
};

typedef struct {
    kb_pager pager;
    size_t page;
    kb_id watched_step;
} candidate_view;

static page_subject subject_of(kb_ui *ui, int width)
{
    bool is_sample = ui->watched_step != KB_NONE;
    const kb_candidate *row = kb_state_candidate(ui->state, is_sample ? KB_NONE : ui->selected);
    const kb_step *step = kb_state_step(ui->state, is_sample ? ui->watched_step : row->step);
    int32_t sample = is_sample ? ui->watched_sample : row->sample;
    return (page_subject){
        .ui = ui,
        .candidate = row,
        .step = step,
        .sample = step->samples ? &step->samples[sample] : NULL,
        .width = width,
    };
}

static const kb_buffer *stream_of(const page_subject *subject)
{
    return subject->sample ? subject->sample->stream : NULL;
}

/* A page can be long, so it is written again only when one of these facts has changed. */
static uint64_t content_hash_of(const page_subject *subject)
{
    const kb_state *state = subject->ui->state;
    const kb_candidate *row = subject->candidate;
    uint64_t facts[] = {
        (uint64_t)subject->width,
        (uint64_t)row->last_note,
        (uint64_t)state->device,
        (uint64_t)state->best,
        (uint64_t)row->pinned << 1 | row->banned,
        subject->sample ? subject->sample->reply : 0,
        stream_of(subject) ? stream_of(subject)->size : 0,
    };
    uint64_t content_hash = kb_hash(facts, sizeof facts, 0);
    for (kb_id id = row->last_trial; id != KB_NONE; id = kb_state_trial(state, id)->previous)
        content_hash =
            kb_hash(&kb_state_trial(state, id)->last_verdict, sizeof(kb_id), content_hash);
    return content_hash;
}

static void update(candidate_view *self, page_subject *subject)
{
    const kb_ui *ui = subject->ui;
    /* A sample and the candidate that it becomes have the same name, so the page keeps its
     * place. */
    int64_t name[] = {(int64_t)self->page, subject->step->id,
                      ui->watched_step ? ui->watched_sample : subject->candidate->sample,
                      subject->step->id ? KB_NONE : subject->candidate->id};
    if (!kb_pager_renew(&self->pager, kb_hash(name, sizeof name, 0), content_hash_of(subject)))
        return;
    pages[self->page].write(&self->pager.document, subject);
    if (subject->is_incomplete)
        self->pager.content_hash = 0;
}

static int tab_width(size_t page)
{
    return kb_text_width(kb_span_of(pages[page].name)) + TAB_PADDING;
}

static void draw_tabs(const candidate_view *self, kb_area area)
{
    kb_pen pen = kb_pen_at(area, 0);
    /* On a narrow screen, scroll the tabs so that the current one shows. */
    for (size_t page = 0; page <= self->page; page++)
        pen.hidden += tab_width(page);
    pen.hidden = KB_MAX(pen.hidden - area.width, 0);
    for (size_t page = 0; page < PAGE_COUNT; page++) {
        pen.background = page == self->page ? KB_ROLE_BADGE : KB_ROLE_TEXT;
        kb_pen_printf(&pen, page == self->page ? KB_ROLE_ACCENT : KB_ROLE_DIM, " %s ",
                      pages[page].name);
    }
}

static void draw_caption(const kb_ui *ui, kb_view_frame *frame, const page_subject *subject)
{
    kb_id id = subject->candidate->id;
    if (id == KB_NONE) {
        kb_label name = kb_label_format("not made yet: chain %d, sample %d", subject->step->chain,
                                        ui->watched_sample + 1);
        kb_view_frame_caption(frame, KB_ROLE_DIM, name.text);
        return;
    }
    kb_badge badge = kb_badge_of(ui->state, id);
    kb_view_frame_caption(frame, KB_ROLE_STRONG, kb_label_format("#%d", id).text);
    kb_view_frame_caption(frame, badge.role,
                          kb_label_format("%s %s", badge.glyph, badge.word).text);
}

static void draw(void *payload, kb_ui *ui, kb_view_frame *frame)
{
    candidate_view *self = payload;
    if (ui->selected == KB_NONE) {
        kb_view_frame_placeholder(frame, "No candidate yet.");
        return;
    }
    if (ui->watched_step != KB_NONE && ui->watched_step != self->watched_step)
        self->page = PAGE_REPLY;
    self->watched_step = ui->watched_step;

    page_subject subject = subject_of(ui, frame->area.width);
    draw_caption(ui, frame, &subject);
    draw_tabs(self, kb_area_take_top(&frame->area, TAB_ROWS));
    update(self, &subject);
    if (self->page == PAGE_REPLY && stream_of(&subject))
        kb_pager_follow_end(&self->pager, frame->area.height);
    kb_pager_draw(&self->pager, frame);
}

static void click_tab(candidate_view *self, int x)
{
    for (size_t page = 0; page < PAGE_COUNT && x >= 0; x -= tab_width(page++))
        self->page = page;
}

static bool handle(void *payload, KB_UNUSED kb_ui *ui, const kb_input *input)
{
    candidate_view *self = payload;
    if (input->kind == KB_INPUT_SIDEWAYS)
        self->page = (self->page + (size_t)(PAGE_COUNT + input->amount)) % PAGE_COUNT;
    else if (input->kind == KB_INPUT_CLICK && input->y == 0)
        click_tab(self, input->x);
    else
        kb_pager_handle(&self->pager, input);
    return true;
}

const kb_view kb_candidate_view = {
    .title = "Candidate",
    .sideways = "page",
    .actions = "edit pin retime profile tune export next",
    .size = sizeof(candidate_view),
    .draw = draw,
    .handle = handle,
    .release = kb_pager_release,
};
