/* What the tools say about the whole session: the task, and the lineage. */
#include <math.h>

#include "app/tools/answers.h"
#include "base/assets.h"
#include "core/options.h"
#include "core/session/cause.h"
#include "llm/prompts.h"
#include "spec/kernel/source.h"

enum {
    MOST_RECENT = 40,
    LONGEST_REMARK = 160,
    LONGEST_LESSON = 400,
};

const char *kb_answer_instructions(void)
{
    return kb_asset_find("llm/prompts/tools/instructions.md")->data;
}

int kb_answer_task(char **out, const kb_saved *saved, kb_error *err)
{
    *out = NULL;
    const kb_state *state = saved->state;
    if (!kb_state_device(state))
        return kb_fail(err, KB_EINPUT, "the session has not opened a device yet");
    /* Only an open device knows how many trials a tuning run gets. */
    cJSON *facts = cJSON_CreateObject();
    const char *trials = kb_settings_find(&state->settings, kb_option_tune_trials.name);
    kb_json_add_string(facts, "tuning_trials", trials ? trials : "64");
    kb_prompt_request request = {
        .role = "tools/task",
        .parents = {1, {state->best != KB_NONE ? state->best : KB_START}},
        .facts = facts,
        .state = state,
        .task = saved->task,
        .texts = saved->texts,
        .tells_bottleneck = true,
        .rewrites_are_tuned = kb_setting_real(&state->settings, &kb_option_tune_trials) != 0,
    };
    kb_prompts prompts;
    int status = kb_prompts_load(&prompts, &(kb_settings){0}, err);
    if (status == KB_OK)
        status = kb_prompts_compose(out, &prompts, &request, err);
    if (status == KB_OK)
        *out = kb_texts_expand_text(saved->texts, *out);
    kb_prompts_free(&prompts);
    cJSON_Delete(facts);
    return status;
}

static void add_as_one_line(kb_buffer *out, const char *before, kb_span text, size_t longest)
{
    if (text.size == 0)
        return;
    kb_buffer_puts(out, before);
    size_t start = out->size;
    kb_text_add_printable(out, (kb_span){text.data, KB_MIN(text.size, longest)});
    for (char *end; (end = strchr(out->data + start, '\n'));)
        *end = ' ';
    kb_buffer_puts(out, text.size > longest ? "..." : "");
}

static void add_idea(kb_buffer *out, const kb_saved *saved, const kb_candidate *candidate)
{
    if (candidate->origin == KB_ORIGIN_TUNER) {
        add_as_one_line(out, " | ", kb_span_of(kb_state_config(saved->state, candidate->id)),
                        LONGEST_REMARK);
        return;
    }
    char *source = kb_texts_get(saved->texts, candidate->source);
    add_as_one_line(out, " | ", kb_source_opening_comment(source), LONGEST_REMARK);
    free(source);
}

static void add_lesson(kb_buffer *out, const kb_saved *saved, kb_id id, size_t longest)
{
    const kb_note_event *note = kb_state_note(saved->state, id, KB_TOPIC_REFLECTION);
    char *lesson = kb_texts_get(saved->texts, note ? note->text : 0);
    add_as_one_line(out, "    learnt: ", kb_span_of(lesson), longest);
    kb_buffer_puts(out, *lesson ? "\n" : "");
    free(lesson);
}

static void add_row(kb_buffer *out, const kb_saved *saved, const kb_candidate *candidate)
{
    const kb_state *state = saved->state;
    kb_buffer_printf(out, "#%d", candidate->id);
    if (candidate->parent != KB_NONE)
        kb_buffer_printf(out, " from #%d", candidate->parent);
    kb_buffer_printf(out, " (%s%s): ", candidate->author ? "by " : "",
                     kb_candidate_maker(candidate));
    if (candidate->status == KB_STATUS_OK)
        kb_buffer_printf(out, "%s%s, %sx", kb_label_time(candidate->time_us).text,
                         kb_device_is_sim(kb_state_device(state)) ? " estimated" : "",
                         kb_label_ratio(kb_state_speedup(state, candidate->id)).text);
    else
        kb_buffer_puts(out, kb_status_names[candidate->status]);
    kb_buffer_puts(out, candidate->id == state->best ? ", the best" : "");
    kb_buffer_puts(out, candidate->banned ? ", banned by the user" : "");
    add_idea(out, saved, candidate);
    if (candidate->status > KB_STATUS_OK) {
        char *failure = kb_answer_failure(saved, candidate->trial);
        add_as_one_line(out, "\n    why: ", kb_main_error_line(failure), LONGEST_LESSON);
        free(failure);
    }
    kb_buffer_putc(out, '\n');
    add_lesson(out, saved, candidate->id, LONGEST_LESSON);
}

/* The list has the best's ancestors, the latest kernels, and the parents of those. A tuner's
 * candidates bring no new idea, so they are not counted as kernels. The caller frees the flags. */
static bool *choose_rows(const kb_state *state)
{
    bool *is_shown = kb_alloc(state->candidates.count, sizeof(bool));
    is_shown[KB_START] = true;
    for (kb_id id = state->best; id != KB_NONE; id = kb_state_candidate(state, id)->parent)
        is_shown[id] = true;
    int recent = 0;
    for (kb_id id = KB_LAST_ID(state->candidates); id > KB_START && recent < MOST_RECENT; id--) {
        const kb_candidate *candidate = kb_state_candidate(state, id);
        if (candidate->origin == KB_ORIGIN_TUNER)
            continue;
        is_shown[id] = true;
        is_shown[candidate->parent] = true;
        recent++;
    }
    return is_shown;
}

static void add_lineage(kb_buffer *out, const kb_saved *saved)
{
    const kb_state *state = saved->state;
    const kb_device_facts *device = kb_state_device(state);
    kb_buffer_printf(out, "%s on %s. Each line has a candidate's time and its speed-up over #1.\n",
                     saved->task->name, device ? device->name : "no device yet");
    bool *is_shown = choose_rows(state);
    int left_out = 0;
    for (kb_id id = KB_START; id <= KB_LAST_ID(state->candidates); id++) {
        if (is_shown[id])
            add_row(out, saved, kb_state_candidate(state, id));
        left_out += !is_shown[id];
    }
    free(is_shown);
    if (left_out > 0)
        kb_buffer_printf(out, "%d older candidates and other configurations are left out.\n",
                         left_out);
    kb_buffer_puts(out, "Give a candidate's number for its verdict and its source.\n");
}

static void add_candidate(kb_buffer *out, const kb_saved *saved, kb_id id)
{
    char *verdict = kb_answer_verdict(saved, id);
    kb_buffer_puts(out, verdict);
    add_lesson(out, saved, id, SIZE_MAX);
    char *source = kb_texts_kernel(saved->texts, saved->state, id);
    kb_span lines = kb_span_of(source);
    lines.size -= lines.size > 0 && source[lines.size - 1] == '\n';
    if (lines.size > 0)
        kb_buffer_printf(out, "\n```%s\n%.*s\n```\n",
                         kb_source_is_python(source) ? "python" : "cuda", KB_SPAN_ARGS(lines));
    free(source);
    free(verdict);
}

char *kb_answer_history(const kb_saved *saved, kb_id candidate)
{
    kb_buffer out = {0};
    if (candidate == KB_NONE)
        add_lineage(&out, saved);
    else
        add_candidate(&out, saved, candidate);
    return kb_buffer_take(&out);
}
