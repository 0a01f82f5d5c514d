/* A session is an ordered list of these events, and nothing else. The engine, the screen, resume
 * and show all learn its state by folding them (state.h). Strings are borrowed and short; long
 * texts are stored once, and named by their hash (texts.h). */
#ifndef KB_CORE_SESSION_EVENT_H
#define KB_CORE_SESSION_EVENT_H

#include "spec/device.h"

typedef uint64_t kb_text_id; /* 0 for no text. */

typedef enum {
    KB_STATUS_PENDING,
    KB_STATUS_OK,
    KB_STATUS_INVALID, /* Rejected before it ran, as for an unreadable reply or a bad //@ line. */
    KB_STATUS_COMPILE,
    KB_STATUS_UNSUPPORTED,
    KB_STATUS_WRONG,
    KB_STATUS_CRASH,
    KB_STATUS_TIMEOUT,
    KB_STATUS_COUNT,
} kb_status;

typedef enum {
    KB_ORIGIN_START,
    KB_ORIGIN_MODEL,
    KB_ORIGIN_TUNER,
    KB_ORIGIN_USER,
} kb_origin;

typedef enum {
    KB_STEP_REWRITE, /* Each sample is a model's reply, and becomes a candidate. */
    KB_STEP_TUNE,    /* Each sample is a configuration, and becomes a candidate. */
    KB_STEP_CONSULT, /* The reply is advice: it makes no candidate and spends no budget. */
} kb_step_kind;

typedef enum {
    KB_MEMBER_JOIN,
    KB_MEMBER_LEAVE,
    KB_MEMBER_RESET, /* The candidate becomes the chain's only member. */
} kb_member_change;

typedef enum {
    KB_MARK_PIN,
    KB_MARK_BAN, /* Covers the descendants too. */
} kb_mark;

typedef enum {
    KB_MODE_RUNNING,
    KB_MODE_PAUSED,
    KB_MODE_STOPPED,
} kb_mode;

typedef enum {
    KB_LOG_INFO,
    KB_LOG_WARNING,
    KB_LOG_ERROR,
} kb_log_level;

typedef enum {
    KB_PHASE_SAVED, /* No engine is behind this state. */
    KB_PHASE_STARTING,
    KB_PHASE_QUEUED, /* The device waits for its turn on a cluster. */
    KB_PHASE_RUNNING,
    KB_PHASE_PAUSED,  /* By the user. */
    KB_PHASE_WAITING, /* Only prompts are left that someone must answer. */
    KB_PHASE_BLOCKED, /* The model or the device failed; going on tries again. */
    /* The session cannot be written, or the machine cannot evaluate kernels. The search goes on by
     * itself once that is over. */
    KB_PHASE_STALLED,
    KB_PHASE_FINISHED, /* A budget is spent, or nothing is left to try. */
    KB_PHASE_FAILED,
} kb_phase;

typedef enum {
    KB_ACTIVITY_IDLE,
    KB_ACTIVITY_QUEUED,
    KB_ACTIVITY_ASKING,
    KB_ACTIVITY_WAITING, /* The prompt waits for someone to answer it. */
    KB_ACTIVITY_COMPILING,
    KB_ACTIVITY_CHECKING,
    KB_ACTIVITY_TIMING,
    KB_ACTIVITY_CONFIRMING,
} kb_activity;

/* The names that JSON, SQL and people see. Each list ends with NULL. */
extern const char *const kb_status_names[];
extern const char *const kb_origin_names[];
extern const char *const kb_mode_names[];
extern const char *const kb_log_level_names[];
extern const char *const kb_phase_names[];
extern const char *const kb_activity_names[];

/* One of the task's files. */
typedef struct {
    const char *name;
    kb_text_id content;
} kb_file_event;

typedef struct {
    const char *name;
    const char *value;
} kb_setting_event;

/* A process has opened the session to run it. The task's files and the settings come before the
 * first such event. */
typedef struct {
    const char *task;
    const char *tag; /* Tells this session from others; the same in every run. */
    const char *version;
} kb_run_event;

/* How many samples the whole session may spend. */
#define KB_UNLIMITED INT32_MAX
typedef struct {
    int32_t total;
} kb_budget_event;

/* The session runs on this device from here on. Cards of one name share an id. */
typedef kb_device_facts kb_device_event;

/* A chain asks for some samples from the same parents. */
typedef struct {
    kb_id id;
    kb_id chain;
    kb_step_kind kind;
    const char *role; /* It names the prompt, such as "rewrite". NULL for tuning. */
    int32_t samples;
    kb_ids parents; /* The first is the one that edits and diffs are against. */
    kb_text_id prompt;
} kb_step_event;

typedef struct {
    kb_id step;
    int32_t sample; /* From 0. */
    kb_text_id text;
    kb_text_id reasoning;
    const char *model;
    bool truncated;
    double input_tokens; /* These four are NaN if unknown. */
    double cached_tokens;
    double output_tokens;
    double cost; /* In dollars. */
} kb_reply_event;

/* A step is closed. */
typedef struct {
    kb_id step;
    kb_id winner;
} kb_outcome_event;

/* A kernel enters the search. */
typedef struct {
    kb_id id;
    kb_origin origin;
    kb_id chain;
    kb_id step; /* KB_NONE for the start and for the user's. */
    int32_t sample;
    kb_id parent;
    kb_text_id source; /* 0 if the reply held none. */
} kb_candidate_event;

/* A candidate gets a configuration. */
typedef struct {
    kb_id id;
    kb_id candidate;
    const char *config;
} kb_trial_event;

/* A trial has a result on one device at one size. */
typedef struct {
    kb_id trial;
    kb_id device;
    int32_t size; /* An index into the task's sizes. */
    kb_status status;
    double time_us;  /* NaN for a size that is only checked. */
    double error_us; /* Half the 95% interval. */
    int32_t samples;
} kb_measurement_event;

/* Sums up the measurements just before it. A trial's latest verdict on a device is in force. */
typedef struct {
    kb_id trial;
    kb_id device;
    kb_status status;
    bool confirmed; /* Checked again in a fresh process, and timed in pairs with the best. */
    kb_id copy_of;  /* An earlier trial of the same source and configuration, not run again. */
    double time_us; /* The score. */
    double error_us;
    kb_text_id message;  /* For people. */
    kb_text_id feedback; /* For models: it says nothing of hidden sizes. */
    const char *cause;   /* It is the same text for all failures of one kind. */
    int32_t registers;   /* These three are the most of any launch, or -1 if unknown. */
    int32_t shared_bytes;
    int32_t spill_bytes;
    int32_t launches;
    uint64_t binary;    /* The hash of what ran. */
    kb_text_id details; /* A JSON object with whatever else the evaluator found. */
} kb_verdict_event;

extern const kb_verdict_event kb_no_verdict; /* Pending, with every number unknown. */

/* From here on this trial is the best on the device. With KB_NONE, the device has no best. */
typedef struct {
    kb_id device;
    kb_id trial;
} kb_best_event;

/* Members are the candidates that a chain may build on. The first join creates the chain. */
typedef struct {
    kb_id chain;
    kb_id candidate;
    kb_member_change change;
} kb_member_event;

typedef struct {
    kb_id candidate;
    kb_mark mark;
    bool is_set;
} kb_mark_event;

typedef struct {
    kb_id chain; /* KB_NONE for the whole search. */
    kb_mode mode;
} kb_mode_event;

typedef enum {
    KB_TOPIC_HINT,       /* The text is the user's words for later prompts. */
    KB_TOPIC_REFLECTION, /* The text is a model's lesson about the candidate. */
    KB_TOPIC_INSPECTING, /* An inspection was asked for, on the device that the value names. */
    KB_TOPIC_INSPECTION, /* The value is an inspection's status, and the text its details. */
    KB_TOPIC_RESTART,    /* Every chain started again from the candidate. */
    KB_TOPIC_RUN,        /* The next run of --restarts begins from the candidate. */
    KB_TOPIC_TUNING,     /* A tuning run of the candidate begins. */
    KB_TOPIC_TUNED,      /* The candidate's tuning run ends. */
    KB_TOPIC_REACH,      /* The value is the number of candidates at which a tuner runs out. */
    KB_TOPIC_CONVERGED,  /* A tuner that works alone has stopped improving. */
    KB_TOPIC_CELL,       /* The value is the candidate's cell in the islands' grid. */
    KB_TOPIC_MIGRATION,  /* The islands exchanged members. */
    KB_TOPIC_LOST,       /* The value is a failed request's dollars, input and output tokens. */
    KB_TOPIC_AUTHOR,     /* The value is the name of the coding agent that wrote the candidate. */
    KB_TOPIC_SUBMITTED,  /* The value is the step and the sample whose agent submitted it. */
    KB_TOPIC_CHOSEN,     /* That sample has the candidate as its result. The value is the same. */
    KB_TOPIC_DIRECTION,  /* The text is the user's words for the chain that the value names. */
} kb_topic;

extern const char *const kb_topic_names[];

/* Anything else worth keeping about a candidate, or with KB_NONE about the session. */
typedef struct {
    kb_id candidate;
    kb_topic topic;
    const char *value;
    kb_text_id text;
} kb_note_event;

typedef struct {
    kb_log_level level;
    const char *message;
} kb_log_event;

/* The next two kinds only go to the screen, and are not stored. */

typedef struct {
    kb_phase phase;
    const char *reason;
} kb_phase_event;

/* What is happening to a trial, or else to a sample that has no reply yet. */
typedef struct {
    kb_id trial;
    kb_id step;
    int32_t sample;
    kb_activity activity;
    const char *text; /* More of a reply that is arriving. NULL starts it over. */
} kb_activity_event;

typedef enum {
    KB_EVENT_FILE,
    KB_EVENT_SETTING,
    KB_EVENT_RUN,
    KB_EVENT_BUDGET,
    KB_EVENT_DEVICE,
    KB_EVENT_STEP,
    KB_EVENT_REPLY,
    KB_EVENT_OUTCOME,
    KB_EVENT_CANDIDATE,
    KB_EVENT_TRIAL,
    KB_EVENT_MEASUREMENT,
    KB_EVENT_VERDICT,
    KB_EVENT_BEST,
    KB_EVENT_MEMBER,
    KB_EVENT_MARK,
    KB_EVENT_MODE,
    KB_EVENT_NOTE,
    KB_EVENT_LOG,
    KB_EVENT_PHASE,
    KB_EVENT_ACTIVITY,
    KB_EVENT_COUNT,
} kb_event_kind;

typedef struct {
    union {
        kb_file_event file;
        kb_setting_event setting;
        kb_run_event run;
        kb_budget_event budget;
        kb_device_event device;
        kb_step_event step;
        kb_reply_event reply;
        kb_outcome_event outcome;
        kb_candidate_event candidate;
        kb_trial_event trial;
        kb_measurement_event measurement;
        kb_verdict_event verdict;
        kb_best_event best;
        kb_member_event member;
        kb_mark_event mark;
        kb_mode_event mode;
        kb_note_event note;
        kb_log_event log;
        kb_phase_event phase;
        kb_activity_event activity;
    }; /* First, so that a field's offset is the same in the event as in its part. */
    kb_event_kind kind;
    int64_t seq; /* From 1 without gaps; 0 if the kind is not stored. */
    double at;   /* Seconds since 1970. */
} kb_event;

typedef struct {
    const char *name; /* Also its table's. */
    const kb_field *fields;
    bool stored;
} kb_event_type;

extern const kb_event_type kb_event_types[KB_EVENT_COUNT];

kb_event *kb_event_clone(const kb_event *event); /* Release with free(). */

/* Returning an error stops the events. */
typedef int (*kb_event_visit)(const kb_event *event, void *payload, kb_error *err);

#endif
