/* The commands that a person or a program can give to a search, and their answers.
 *
 * A sender hands a command to a kb_commands port and gets a ticket. Later, exactly one answer with
 * that ticket appears among the port's answers. app/commands.c has the table of who does the work.
 */
#ifndef KB_CORE_PORTS_COMMAND_H
#define KB_CORE_PORTS_COMMAND_H

#include "core/session/event.h"

typedef enum {
    KB_COMMAND_SET_MODE,  /* Of `chain`, or of the whole search. Running also lifts a block. */
    KB_COMMAND_STEP,      /* Pauses, once one more step is done: of `chain`, or of any. */
    KB_COMMAND_EXTEND,    /* By `amount` samples; also lifts a time budget that has run out. */
    KB_COMMAND_SUBMIT,    /* `text` is a source, and `candidate` its parent or KB_NONE. */
    KB_COMMAND_PIN,       /* Pins `candidate` if `is_set`, and else takes the pin away. */
    KB_COMMAND_BAN,       /* Bans `candidate` if `is_set`, and else lifts the ban. */
    KB_COMMAND_HINT,      /* `text` goes into later prompts, or into `chain`'s next one. */
    KB_COMMAND_RESTART,   /* Every chain starts again from `candidate`. */
    KB_COMMAND_DEVICE,    /* Moves to the device that `text` names. */
    KB_COMMAND_RETIME,    /* Times `candidate` again, in alternation with the best. */
    KB_COMMAND_INSPECT,   /* Profiles `candidate`, which leaves a KB_TOPIC_INSPECTION note. */
    KB_COMMAND_TUNE,      /* Tunes `candidate`. */
    KB_COMMAND_WIND_DOWN, /* Sends nothing more, and finishes once what is in flight is back. */
    KB_COMMAND_EXPORT,    /* Writes `candidate` to the file `text`, replacing it if `is_set`. */
    KB_COMMAND_APPLY,     /* Puts `candidate` into the user's files, or undoes that if `is_set`. */
    KB_COMMAND_AWAIT,     /* Waits until `candidate` is evaluated, tuned and confirmed. */
    KB_COMMAND_PROBE,     /* Runs the program `text` on the device, and answers with its output. */
    KB_COMMAND_TASK,      /* Answers with what an agent needs to know of the task. */
    KB_COMMAND_HISTORY,   /* Answers with the lineage, or with all about `candidate`. */
} kb_command_kind;

/* The answers that wait for one sender. Any thread may add to them, and one takes them. */
typedef struct kb_answers kb_answers;

typedef struct {
    kb_command_kind kind;
    kb_id candidate;
    kb_id chain;
    kb_mode mode;
    bool is_set;
    int32_t amount;
    const char *text;

    /* A coding agent's submission has an author. It is answered as soon as it is a candidate. If
     * the search itself started that agent, it did so for this sample of this step. */
    kb_label author;
    kb_id step;
    int32_t sample;

    /* The port sets these two. A command without `answers` gets no answer. */
    uint64_t ticket;
    kb_answers *answers;
} kb_command;

/* An answer comes when the work is done, not when it is taken on: a submitted kernel has its
 * verdict by then, and a new device is open. The results themselves are in the state. */
typedef struct {
    uint64_t ticket;
    kb_command_kind kind;
    bool has_failed; /* The command was refused, or could not be carried out. */
    kb_id candidate; /* The one that the command made, or else the one that it named. */
    int64_t seq;     /* A state with this many events shows all that the command did. */
    char *text;      /* Why it failed, or else what the user should know. It may be empty. */
} kb_answer;

kb_answers *kb_answers_new(void);
void kb_answers_free(kb_answers *answers); /* Accepts NULL. */

/* For poll(). It is readable from an answer's arrival until the next kb_answers_take(). */
int kb_answers_descriptor(const kb_answers *answers);

/* Gives the oldest answer whose events are all in a state that has reached `seq`, so that nothing
 * is shown before it is saved. Call it until it gives NULL, and again whenever the state has moved
 * on. The caller frees an answer with kb_answer_free(). */
kb_answer *kb_answers_take(kb_answers *answers, int64_t seq);
void kb_answer_free(kb_answer *answer);

/* Answers the command, if anyone waits for that. It fills in the ticket and the kind, and copies
 * the text, which may be NULL. */
void kb_command_answer(const kb_command *command, kb_answer answer);

/* One sender's way to a session. Use it from one thread. */
typedef struct kb_commands kb_commands;
struct kb_commands {
    /* Copies the command and returns its ticket, which is never 0. */
    uint64_t (*send)(kb_commands *self, const kb_command *command);
    kb_answers *answers;
    bool is_live; /* Whether a search runs. Without one, none of the engine's commands work. */
};

#endif
