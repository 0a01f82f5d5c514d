/* What a session's events add up to, as small rows that refer to each other by id. Not
 * thread-safe: the engine and the screen each fold the same events into a state of their own, so
 * neither ever waits for the other. Only kb_state_apply() writes; it may move the rows.
 *
 * Every array of rows is indexed by id. Row 0 is a blank that stands for KB_NONE, so a missing
 * row reads as pending, with no time. */
#ifndef KB_CORE_SESSION_STATE_H
#define KB_CORE_SESSION_STATE_H

#include "base/hash.h"
#include "base/memory.h"
#include "base/settings.h"
#include "core/session/event.h"

#define KB_START 1          /* The id of the start candidate. */
#define KB_MAX_SAMPLES 4096 /* The most samples that one step can have. */

typedef struct {
    kb_id id;
    kb_origin origin;
    kb_id chain;
    kb_id step;
    int32_t sample;
    kb_text_id source;
    double elapsed; /* When it was made. */

    kb_id parent;
    kb_id first_child; /* The children are those that have it as their first parent. */
    kb_id last_child;
    kb_id next_sibling;
    int32_t depth;

    kb_id last_trial;
    int32_t trial_count;
    kb_id last_note;
    bool is_tuning; /* More trials are to come, so its time may still fall. */
    bool pinned;
    bool ban_mark;
    bool banned; /* It, or an ancestor, has the mark. */
    bool joined; /* It is, or once was, a member of a chain. */

    const char *author;        /* The coding agent that wrote it, or NULL. */
    bool descends_from_agent;  /* It, or an ancestor, has an author. */
    kb_id submitted_in;        /* The step whose agent submitted it, or KB_NONE. */
    kb_id previous_submission; /* Of that agent. */

    /* These three are for the current device. They come from the candidate's representative trial,
     * which is the best if that is one of its own, or else its fastest, or else its first. */
    kb_id trial;
    kb_status status;
    double time_us; /* NaN unless the status is ok. */
} kb_candidate;

typedef struct {
    kb_id id;
    kb_id candidate;
    kb_id previous; /* Of the same candidate. */
    const char *config;
    kb_id last_verdict; /* On any device. */
    kb_id last_measurement;
    kb_activity activity;
} kb_trial;

typedef struct {
    kb_verdict_event is;
    kb_id previous; /* Of the same trial. */
} kb_verdict;

typedef struct {
    kb_measurement_event is;
    kb_id previous; /* Of the same trial. */
} kb_measurement;

typedef struct {
    kb_note_event is;
    kb_id previous; /* Of the same candidate. */
} kb_note;

typedef struct {
    kb_id candidate;
    kb_activity activity; /* Once the sample has a candidate, that one's trial has the activity. */
    bool answered;
    bool truncated;
    kb_text_id reply;
    kb_text_id reasoning;
    kb_buffer *stream;     /* The reply so far, while it arrives; else NULL. */
    kb_id last_submission; /* Of the sample's agent, if the model is one. */
} kb_sample;

void kb_sample_drop_stream(kb_sample *sample);

typedef struct {
    kb_id id;
    kb_id chain;
    kb_id previous; /* Of the same chain. */
    kb_step_kind kind;
    const char *role;
    kb_text_id prompt;
    kb_text_id direction; /* The user's words that went into that prompt, or 0. */
    kb_ids parents;
    int32_t sample_count;
    kb_sample *samples;
    bool closed;
    kb_id winner;
} kb_step;

typedef KB_ARRAY(kb_id) kb_id_list;

void kb_id_list_remove(kb_id_list *list, kb_id id);

typedef struct {
    kb_id id;
    kb_mode mode;
    kb_id_list members; /* In the order in which they joined. */
    kb_id_list open_steps;
    kb_id last_step;
    int32_t steps_closed; /* These two leave consultations out. */
    int32_t spent;
    kb_text_id direction; /* The user's words for its next step, or 0. */
} kb_chain;

typedef struct {
    kb_device_facts *facts; /* Of the card last used. NULL in row 0. */
    kb_id best_trial;
} kb_device;

/* A moment at which the best changed. */
typedef struct {
    kb_id device;
    kb_id trial;
    double time_us;
    double elapsed;
    int32_t made;
} kb_milestone;

typedef struct {
    kb_log_event is;
    double at;
} kb_log_line;

typedef struct {
    const char *task_name;
    const char *tag;
    kb_settings settings;
    KB_ARRAY(kb_file_event) files;

    KB_ARRAY(kb_candidate) candidates;
    KB_ARRAY(kb_trial) trials;
    KB_ARRAY(kb_verdict) verdicts;
    KB_ARRAY(kb_measurement) measurements;
    KB_ARRAY(kb_note) notes;
    KB_ARRAY(kb_step) steps;
    KB_ARRAY(kb_chain) chains;
    KB_ARRAY(kb_device) devices;

    /* Plain lists, with no blank row. */
    KB_ARRAY(kb_milestone) milestones;
    KB_ARRAY(kb_log_line) log;
    kb_id_list pins;

    kb_id device; /* The current one. */
    kb_id best;   /* The candidate that is confirmed best on it. */
    int32_t status_counts[KB_STATUS_COUNT];
    int32_t budget;
    int32_t reach; /* The most that `made` can reach before a tuner runs out; 0 if unknown. */
    int32_t spent; /* Samples that steps have claimed. */
    int32_t made;  /* Those of them that have become candidates. */
    int32_t replies;
    double input_tokens; /* Sums of what is known; NaN while nothing is. */
    double output_tokens;
    double cost;

    kb_mode mode;
    kb_phase phase;
    char *phase_reason;
    int64_t seq;       /* Of the last stored event. */
    double last_at;    /* When that event happened. */
    double elapsed;    /* The seconds for which some process has had the session running. */
    uint32_t rescores; /* Counts the events that may have changed every score. */

    kb_map string_index; /* Each distinct string is kept once. */
    kb_words strings;
} kb_state;

kb_state *kb_state_new(void);
void kb_state_free(kb_state *state); /* Accepts NULL. */

/* Fails, changing nothing, on an event that does not fit the state: the mark of a damaged file. */
int kb_state_apply(kb_state *state, const kb_event *event, kb_error *err);

/* The id of the newest row, which is also how many there are. */
#define KB_LAST_ID(rows) ((kb_id)(rows).count - 1)

static inline const kb_candidate *kb_state_candidate(const kb_state *state, kb_id id)
{
    return &state->candidates.items[id];
}

static inline const kb_trial *kb_state_trial(const kb_state *state, kb_id id)
{
    return &state->trials.items[id];
}

static inline const kb_candidate *kb_state_candidate_of(const kb_state *state, kb_id trial)
{
    return kb_state_candidate(state, kb_state_trial(state, trial)->candidate);
}

static inline const kb_step *kb_state_step(const kb_state *state, kb_id id)
{
    return &state->steps.items[id];
}

static inline const kb_chain *kb_state_chain(const kb_state *state, kb_id id)
{
    return &state->chains.items[id];
}

const kb_device_facts *kb_state_device(const kb_state *state); /* NULL before there is one. */
kb_id kb_state_find_device(const kb_state *state, const char *name);
kb_id kb_state_best_trial(const kb_state *state);

/* The budget, or less where a tuner will run out of configurations before that. */
int32_t kb_state_reachable_budget(const kb_state *state);

/* The verdict in force, or the blank one. */
const kb_verdict_event *kb_state_verdict(const kb_state *state, kb_id trial, kb_id device);

/* The latest at this size, or the blank one. */
const kb_measurement_event *kb_state_measurement(const kb_state *state, kb_id trial, kb_id device,
                                                 size_t size);

/* The latest on this topic, or NULL. */
const kb_note_event *kb_state_note(const kb_state *state, kb_id candidate, kb_topic topic);

/* The note that asked for the candidate's inspection on the current device, and the note with its
 * result. Each is NULL if there is none. */
const kb_note_event *kb_state_inspection_request(const kb_state *state, kb_id candidate);
const kb_note_event *kb_state_inspection(const kb_state *state, kb_id candidate);

/* The details that hold the candidate's profile on the current device, if it has one: those of its
 * inspection, or else those of its verdict. */
kb_text_id kb_state_profile_details(const kb_state *state, kb_id candidate);

/* The configuration of the candidate's representative trial. */
const char *kb_state_config(const kb_state *state, kb_id candidate);

/* The name by which a model knows a sample's request. The caller frees it. */
char *kb_state_request_name(const kb_state *state, kb_id step, int32_t sample);

/* The oldest first. The caller frees the items. */
kb_id_list kb_state_trials_of(const kb_state *state, kb_id candidate);

kb_ids kb_state_parents(const kb_state *state, kb_id candidate);
double kb_state_speedup(const kb_state *state, kb_id candidate); /* Over the start; may be NaN. */

/* The name of the agent that wrote it, or else that of its origin. */
const char *kb_candidate_maker(const kb_candidate *candidate);

/* Whether a search may build on it: correct here, and not banned. */
bool kb_candidate_is_usable(const kb_candidate *candidate);

/* Whether `a` is usable, and faster than `b` or the only usable one of the two. */
bool kb_state_is_faster(const kb_state *state, kb_id a, kb_id b);
kb_id kb_state_chain_best(const kb_state *state, kb_id chain);

#endif
