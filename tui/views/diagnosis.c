/* Loads a candidate's profile and reply, and words them for the views. */
#include "tui/views/diagnosis.h"

#include "core/session/cause.h"
#include "spec/kernel/source.h"
#include "tui/views/errors.h"

#define LARGE_SHARE 0.25
#define NOTABLE_SHARE 0.05

enum {
    LONGEST_REASON = 600
};

bool kb_diagnosis_load(kb_diagnosis *out, kb_ui *ui, kb_id candidate)
{
    const kb_state *state = ui->state;
    const kb_candidate *row = kb_state_candidate(state, candidate);
    const kb_sample *samples = kb_state_step(state, row->step)->samples;
    uint64_t facts[] = {
        row->source,
        samples ? samples[row->sample].reply : 0,
        kb_verdict_of(state, candidate)->message,
        kb_state_profile_details(state, candidate),
        (uint64_t)kb_state_trial(state, row->trial)->last_verdict,
        (uint64_t)candidate,
    };
    *out = (kb_diagnosis){
        .candidate = candidate,
        .source = kb_loader_text(ui->loader, facts[0]),
        .reply = kb_loader_text(ui->loader, facts[1]),
        .message = kb_loader_text(ui->loader, facts[2]),
        .details = kb_loader_text(ui->loader, facts[3]),
        .hash = kb_hash(facts, sizeof facts, 0),
    };
    return out->source && out->reply && out->message && out->details;
}

/* Models are asked to say what they change, and why, before they give any code. */
static void add_prose_before_code(kb_buffer *out, const char *reply)
{
    kb_span rest = kb_span_of(reply);
    for (kb_span line; kb_span_next_line(&line, &rest);) {
        line = kb_span_trim(line);
        if (kb_span_starts(line, "```") || kb_span_starts(line, "<<<<<<<"))
            return;
        if (line.size > 0 && out->size < LONGEST_REASON)
            kb_buffer_printf(out, "%s%.*s", out->size > 0 ? " " : "", KB_SPAN_ARGS(line));
    }
    kb_buffer_truncate(out, 0); /* The reply may be bare code. */
}

/* Copies at most `rows` lines, and ends the last with an ellipsis if there are more. */
static void copy_rows(kb_document *out, const kb_document *from, int rows)
{
    size_t count = KB_MIN(from->lines.count, (size_t)KB_MAX(rows, 0));
    for (size_t line = 0; line < count; line++) {
        kb_document_copy(out, from, line);
        if (line + 1 == count && count < from->lines.count)
            kb_document_printf(out, KB_ROLE_DIM, "…");
        kb_document_end_line(out);
    }
}

void kb_diagnosis_write_reason(kb_document *out, const kb_diagnosis *parent,
                               const kb_diagnosis *child, int width, int rows)
{
    kb_buffer reason = {0};
    add_prose_before_code(&reason, child->reply);
    kb_span comment = kb_source_opening_comment(child->source);
    bool is_new =
        parent->candidate && !kb_span_equal(comment, kb_source_opening_comment(parent->source));
    if (reason.size == 0 && is_new)
        kb_buffer_add(&reason, comment.data, comment.size);
    kb_document whole = {0};
    if (reason.size > 0) {
        kb_document_printf(&whole, KB_ROLE_ACCENT, "Why: ");
        kb_document_add_prose(&whole, KB_ROLE_TEXT, kb_span_of(reason.data), width - 1);
    }
    copy_rows(out, &whole, rows);
    kb_document_free(&whole);
    kb_buffer_free(&reason);
}

void kb_diagnosis_write_change(kb_document *out, const kb_diagnosis *before,
                               const kb_diagnosis *after, int width)
{
    kb_details old = kb_parse_details(before->details);
    kb_details new = kb_parse_details(after->details);
    if (kb_profile_has_diagnosis(old.profile) && kb_profile_has_diagnosis(new.profile)) {
        kb_buffer text = {0};
        kb_findings_describe_change(&text, &old.profile->findings, &new.profile->findings);
        kb_document_printf(out, KB_ROLE_ACCENT, "Findings: ");
        kb_document_add_prose(out, KB_ROLE_TEXT, kb_span_of(text.data), width);
        kb_buffer_free(&text);
    }
    kb_details_free(&old);
    kb_details_free(&new);
}

kb_role kb_role_of_share(double share)
{
    if (share >= LARGE_SHARE)
        return KB_ROLE_BAD;
    return share >= NOTABLE_SHARE ? KB_ROLE_WARNING : KB_ROLE_DIM;
}

static void write_indented(kb_document *out, kb_role role, const char *text, int width)
{
    kb_document_printf(out, role, "  ");
    kb_document_add_prose(out, role, kb_span_of(text), width);
}

static void write_finding(kb_document *out, const kb_findings *findings, int index, int width,
                          bool is_opened)
{
    const kb_finding *finding = &findings->items[index];
    kb_document_printf(out, kb_role_of_share(finding->share), "%d ", index + 1);
    kb_document_add_prose(out, KB_ROLE_STRONG, kb_span_of(kb_finding_heading(finding).text), width);
    if (!is_opened)
        return;
    char *measured = kb_format("Measured: %s.", finding->text);
    write_indented(out, KB_ROLE_TEXT, measured, width);
    write_indented(out, KB_ROLE_GOOD, kb_finding_advice(finding->kind), width);
    free(measured);
}

static void explain_absence(kb_buffer *out, const kb_ui *ui)
{
    if (ui->session->commands->is_live)
        kb_buffer_printf(out, "Press %s to profile it.", kb_ui_key(ui, "profile").text);
    else
        kb_buffer_puts(out, "It was not profiled on this device.");
}

static void explain_source(kb_buffer *out, const kb_profile *profile)
{
    if (kb_profile_has_diagnosis(profile) && profile->findings.count == 0)
        kb_buffer_puts(out, "No line has a fault that costs much. ");
    if (!kb_profile_has_diagnosis(profile))
        kb_buffer_printf(out, "This profile names no lines. Its bottleneck is: %s. ",
                         kb_bottleneck_names[profile->bottleneck]);
    kb_profile_describe_source(out, profile);
}

void kb_diagnosis_write_findings(kb_document *out, const kb_ui *ui, const kb_diagnosis *diagnosis,
                                 int width, int opened)
{
    const kb_candidate *row = kb_state_candidate(ui->state, diagnosis->candidate);
    if (kb_has_failed(row)) {
        kb_document_printf(out, KB_ROLE_BAD, "× %s: ", kb_status_names[row->status]);
        kb_document_add_prose(out, KB_ROLE_TEXT, kb_main_error_line(diagnosis->message), width);
        return;
    }
    kb_details details = kb_parse_details(diagnosis->details);
    const kb_profile *profile = details.profile;
    for (int i = 0; profile && i < (int)profile->findings.count; i++) {
        write_finding(out, &profile->findings, i, width, opened == i || opened == KB_EVERY_FINDING);
        if (opened == KB_EVERY_FINDING)
            kb_document_end_line(out);
    }
    kb_buffer remark = {0};
    if (profile)
        explain_source(&remark, profile);
    else
        explain_absence(&remark, ui);
    kb_document_add_prose(out, KB_ROLE_DIM, kb_span_of(remark.data), width);
    kb_buffer_free(&remark);
    kb_details_free(&details);
}

int kb_diagnosis_first_line(const kb_ui *ui, kb_id candidate)
{
    kb_texts *texts = ui->session->texts;
    char *message = kb_texts_get(texts, kb_verdict_of(ui->state, candidate)->message);
    kb_details details = kb_texts_details(texts, kb_state_profile_details(ui->state, candidate));
    int line = 0;
    if (kb_has_failed(kb_state_candidate(ui->state, candidate)))
        line = kb_errors_first_line(message);
    for (size_t i = 0; line == 0 && details.profile && i < details.profile->findings.count; i++)
        line = details.profile->findings.items[i].line;
    kb_details_free(&details);
    free(message);
    return line;
}
