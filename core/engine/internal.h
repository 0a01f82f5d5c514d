/* The engine's data, and the calls between its files. Each part below is named after the file that
 * owns it. Private to core/engine. */
#ifndef KB_CORE_ENGINE_INTERNAL_H
#define KB_CORE_ENGINE_INTERNAL_H

#include <pthread.h>

#include "core/best.h"
#include "core/search/strategy.h"

/* model_requests.c */

typedef struct {
    uint64_t ticket;
    kb_id step;
    int32_t sample;
    bool parked;         /* Its prompt waits for someone to answer it. */
    double most_cost;    /* In dollars; NaN until it is first needed. */
    int32_t submissions; /* How many kernels its agent has submitted. */
} kb_pending_request;

/* The replies that have held no kernel since the last one that did. */
typedef struct {
    int32_t usable;         /* How many replies have held a kernel since the engine started. */
    uint64_t newest_usable; /* The highest of their tickets. */
    int32_t failures;       /* How many of the requests with a higher ticket have failed. */
    int32_t stopped;        /* How many of those were cut off or refused. */
    char *last_failure;     /* Why the latest of them holds no kernel. */
    int32_t alike;          /* How many in a row have failed with those same words. */
    char *remedy;           /* What the user should do; NULL until the failures are too many. */
} kb_unusable_replies;

typedef struct {
    kb_model *model;
    kb_queue *backlog; /* Of kb_pending_request. */
    KB_ARRAY(kb_pending_request) sent;
    char *parked_location; /* The model's own words on where parked prompts wait. */
    kb_unusable_replies unusable;

    /* The dollars that count against --max-cost since the engine started. A reply or a failed try
     * of unknown cost counts as the most that it could have cost. */
    double spent;
    char *why_too_costly; /* Why the backlog waits, if it is for lack of money; otherwise NULL. */
} kb_model_requests;

void kb_model_requests_requeue_unfinished(kb_engine *engine);
void kb_model_requests_dispatch(kb_engine *engine);
void kb_model_requests_handle(kb_engine *engine, const kb_message *message);
bool kb_model_requests_is_busy(const kb_engine *engine); /* Parked requests do not count. */
kb_pending_request *kb_model_requests_find(const kb_engine *engine, kb_id step, int32_t sample);
void kb_model_requests_free(kb_model_requests *requests);

/* trials.c */

typedef struct {
    uint64_t ticket;
    kb_job_kind kind;
    kb_id trial;
    kb_id rival;            /* In a confirmation, the trial that was best when the job was sent. */
    bool urgent;            /* It goes first, and goes even while the search is paused. */
    bool may_lack_baseline; /* The evaluator need not wait for the baseline's time. */
    kb_id_list duplicates;  /* Trials of the same kernel that wait for this job's result. */
    char *stall;            /* What the evaluator waits for before it can go on, or NULL. */
} kb_queued_job;

typedef struct {
    kb_queue *backlog; /* Both queues hold kb_queued_job. */
    kb_queue *urgent;
    KB_ARRAY(kb_queued_job *) sent;
    kb_map first_trial; /* By the hash of source and configuration. */
} kb_trials;

/* These three fill in the candidate's id. The second and third also give it a first trial, for
 * which a NULL config means the source's defaults. */
kb_id kb_engine_record_candidate(kb_engine *engine, kb_candidate_event candidate);
kb_id kb_trials_add_candidate(kb_engine *engine, kb_candidate_event candidate, const char *source,
                              const char *config);
void kb_trials_add_failure(kb_engine *engine, kb_candidate_event candidate, const char *message);

/* Adds a configuration to a candidate, and queues its quick evaluation. */
kb_id kb_trials_add(kb_engine *engine, kb_id candidate, const char *config, bool urgent);
const kb_queued_job *kb_trials_enqueue(kb_engine *engine, kb_id trial, kb_job_kind kind,
                                       bool urgent);
void kb_trials_record_report(kb_engine *engine, kb_id trial, const kb_report *report,
                             bool confirmed);

/* The candidate's trial that did best wherever it was last measured. */
kb_id kb_trials_most_promising(const kb_state *state, kb_id candidate);

void kb_trials_on_event(kb_engine *engine, const kb_event *event);
void kb_trials_requeue_unfinished(kb_engine *engine);
void kb_trials_requeue_sent(
    kb_engine *engine); /* Puts the jobs that are out back in their queues. */
void kb_trials_dispatch(kb_engine *engine);
void kb_trials_handle(kb_engine *engine, const kb_message *message);
bool kb_trials_are_busy(const kb_engine *engine);   /* With jobs that the search has to wait for. */
bool kb_trials_are_coming(const kb_engine *engine); /* The search's own are being evaluated. */
const char *kb_trials_stall(const kb_engine *engine); /* What any job waits for, or NULL. */
void kb_trials_free(kb_trials *trials);

/* confirmation.c */

typedef struct {
    kb_id_list challengers; /* The trials that wait for a confirmation. */
    kb_id running;          /* The trial that is being confirmed, or KB_NONE. */
    double best_quick_us;   /* The best's time in its quick evaluation; 0 if that tells nothing. */
    bool lacks_baseline;    /* The best was confirmed before the baseline had been timed. */
    bool has_decided;       /* Some confirmation has ended since the engine started. */
    double began_at;        /* Of the one that is running. */
    double paused_until;    /* A tuner's challengers wait until then; 0 before the first of them. */
    double leader_us;       /* The least quick-evaluation time of all these; 0 for none. */

    /* How many challengers have lost narrowly to the current best, and the least of their
     * quick-evaluation times. */
    int near_misses;
    double near_miss_us;

    KB_ARRAY(struct kb_best_history) histories; /* By device. */
} kb_confirmations;

void kb_confirmation_on_event(kb_engine *engine, const kb_event *event);
void kb_confirmation_enqueue(kb_engine *engine, kb_id trial); /* Only if it is a challenger. */

/* Looks at every trial again, after a resume, a ban or a change of device. */
void kb_confirmation_rescan(kb_engine *engine);

/* A trial that is clearly slower than this needs no fine timing. NaN if there is no such time. */
double kb_confirmation_time_to_beat(const kb_engine *engine);

/* Starts the confirmation of the fastest challenger, unless one is running. */
void kb_confirmation_advance(kb_engine *engine);

/* Times the start against the best again, if the device is free and has sped up or slowed down
 * since the start was last timed. */
void kb_confirmation_retime_start(kb_engine *engine);
kb_id kb_confirmation_rival(const kb_engine *engine, kb_id trial); /* KB_NONE if it has none. */
void kb_confirmation_decide(kb_engine *engine, const kb_queued_job *job, const kb_result *result);

/* tuning.c */

typedef struct {
    KB_ARRAY(struct kb_tuner_input) inputs; /* All that a tuner may have to be told, in order. */
    kb_map latest_input;                    /* By source: a position in that list, from 1. */
    KB_ARRAY(struct kb_source_tuner *) live;
    uint32_t rescores; /* The state's count when the live tuners were made. */
    KB_ARRAY(struct kb_tuning_run) runs;
} kb_tuning;

void kb_tuning_on_event(kb_engine *engine, const kb_event *event);
bool kb_tuning_is_on(const kb_settings *settings); /* Whether rewrites are tuned. */
int32_t kb_tuning_trials(const kb_engine *engine); /* How many trials one tuning run gets. */

/* Begins a tuning run if the trial's new verdict is the first of a promising rewrite. */
void kb_tuning_consider(kb_engine *engine, kb_id trial);

/* Begins a tuning run for the user, and gives the candidate that gets the trials. */
kb_id kb_tuning_request(kb_engine *engine, kb_id candidate);

/* Adds the trials that the runs have room for, and ends the runs that are over. */
void kb_tuning_advance(kb_engine *engine);
void kb_tuning_free(kb_tuning *tuning);

/* devices.c */

typedef struct {
    kb_evaluator_open open;
    kb_evaluator *evaluator; /* NULL until the first is open. */
    bool is_down;            /* It has failed, and gets no job until the user goes on. */
    uint64_t ticket;         /* It marks the evaluator's messages that are about no job. */
    char *queued;            /* What it waits for on a cluster, or NULL. */

    bool opening;
    uint64_t opening_ticket;
    pthread_t opener;
    atomic_bool cancel;

    /* These belong to the opener's thread until it is joined. */
    char *spec;
    kb_settings settings;
    kb_evaluator *opened;
    kb_error failure;
} kb_devices;

void kb_devices_start(kb_engine *engine);                    /* Uses `opened` if it is set. */
void kb_devices_switch(kb_engine *engine, const char *spec); /* Gives up one that is opening. */
void kb_devices_handle(kb_engine *engine, const kb_message *message);
void kb_devices_close(kb_engine *engine);

/* submissions.c */

/* The samples whose agents have ended, and whose results are still to be chosen. */
typedef KB_ARRAY(kb_pending_request) kb_ended_agents;

const char *kb_submissions_why_refused(const kb_engine *engine, const kb_command *command);
kb_id kb_submissions_add(kb_engine *engine, const kb_command *command);

/* Whether the candidate has its verdict, is not being tuned, and waits for no confirmation. */
bool kb_submissions_is_settled(const kb_engine *engine, kb_id candidate);

/* Gives each ended agent's sample the best of its submissions, once they are all ranked. */
void kb_submissions_choose(kb_engine *engine);

/* probes.c */

typedef KB_ARRAY(struct kb_probe) kb_probes;

void kb_probes_add(kb_engine *engine, const kb_command *command);
void kb_probes_dispatch(kb_engine *engine);
bool kb_probes_handle(kb_engine *engine,
                      const kb_message *message); /* False if it is not theirs. */
void kb_probes_fail(kb_engine *engine, const char *reason);

/* commands.c */

typedef KB_ARRAY(struct kb_pending_command) kb_pending_commands;

void kb_commands_run(kb_engine *engine, const kb_command *command);
void kb_commands_refuse(const kb_command *command, const char *reason);
void kb_commands_end_job(kb_engine *engine, const kb_queued_job *job); /* The job is back. */

/* Fails the command that waits for a device to open, if there is one. */
void kb_commands_fail_opening(kb_engine *engine, const char *failure);

/* Answers the commands whose work is done. Given a reason, it also fails all the others. */
void kb_commands_answer(kb_engine *engine, const char *why_unfinished);

/* engine.c */

typedef struct {
    kb_map made_at; /* The seq of each step, trial and inspection. */
    kb_id_list inspected;
    bool is_reissued;
} kb_resume_order;

struct kb_engine {
    kb_queue *inbox;
    kb_store *store;
    kb_texts *texts;
    kb_feed *feed;
    kb_journal *journal; /* NULL until the engine is started. */
    pthread_t thread;

    kb_state *state;
    kb_settings settings;
    const kb_task *task;
    const kb_strategy *strategy;
    void *strategy_data;

    kb_model_requests requests;
    kb_trials trials;
    kb_confirmations confirmations;
    kb_tuning tuning;
    kb_devices devices;
    kb_resume_order resume_order;
    kb_pending_commands pending_commands;
    kb_ended_agents ended_agents;
    kb_probes probes;
    uint64_t last_ticket;

    /* What holds the search back, besides the user's pause. */
    kb_error failure; /* It ends the search, unless its code is KB_OK. */
    char *block;      /* It lasts until the user goes on. */
    char *stall;      /* It lasts until the store recovers. */
    double deadline;
    bool out_of_time;
    bool winding_down;
    bool only_serves;

    /* A single step that is taken while the search is paused. */
    bool stepping;
    kb_id stepping_chain; /* KB_NONE if any chain may take it. */
    kb_id stepped_step;   /* KB_NONE until it is open. */
};

/* Applies the event to the state, tells the strategy, and hands the event to the journal. */
void kb_engine_record(kb_engine *engine, kb_event event);
void kb_engine_record_setting(kb_engine *engine, const char *name, const char *value); /* If new. */
kb_text_id kb_engine_keep_text(kb_engine *engine, const char *text); /* NULL gives 0. */
kb_id kb_engine_open_step(kb_engine *engine, kb_step_event step);    /* In search.c. */

/* Has the best profiled, if a model or the user wrote it and nothing else is going on. In search.c.
 */
void kb_engine_diagnose_best(kb_engine *engine);

void kb_engine_block(kb_engine *engine, const char *cause);
void kb_engine_lift_block(kb_engine *engine);
void kb_engine_fail(kb_engine *engine, const kb_error *cause);

/* Whether the search may send out work for this step, or with KB_NONE for any. What the user asks
 * for goes out regardless. */
bool kb_engine_may_work(const kb_engine *engine, kb_id step);

#endif
