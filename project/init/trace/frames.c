/* Keeps the terms and the frames of a tracer. */
#include "project/init/trace/tracer.h"

enum {
    MOST_WORK = 1 << 23 /* In tokens that are looked at. */
};

kb_tracer kb_tracer_of(const kb_outline *outline)
{
    kb_tracer self = {.outline = outline, .work_left = MOST_WORK};
    KB_PUSH(self.terms, (kb_term){0});
    return self;
}

void kb_tracer_free(kb_tracer *self)
{
    KB_EACH (term, self->terms) {
        free(term->definition);
        free(term->ceiling);
        free(term->name);
    }
    KB_EACH (frame, self->frames)
        free(*frame);
    KB_EACH (each, self->structs)
        free(*each);
    free(self->structs.items);
    free(self->terms.items);
    free(self->frames.items);
    kb_map_free(&self->term_by_key);
}

uint64_t kb_tracer_key(const char *text, const void *owner)
{
    /* Short texts collide under seeds that lie close together, so the address is hashed first. */
    return kb_hash_text(text, kb_hash((const void *)&owner, sizeof owner, 0));
}

size_t kb_tracer_add(kb_tracer *self, kb_term term, const void *owner)
{
    uint64_t key = kb_tracer_key(term.definition ? term.definition : term.name, owner);
    size_t number = (size_t)kb_map_get(&self->term_by_key, key);
    if (number > 0) {
        free(term.definition);
        free(term.ceiling);
        free(term.name);
        return number;
    }
    KB_PUSH(self->terms, term);
    kb_map_set(&self->term_by_key, key, (int64_t)self->terms.count - 1);
    return self->terms.count - 1;
}

size_t kb_tracer_define(kb_tracer *self, char *definition, bool is_real)
{
    return kb_tracer_add(self, (kb_term){.definition = definition, .is_real = is_real}, NULL);
}

size_t kb_trace_unknown(kb_tracer *self, const char *name)
{
    return kb_tracer_add(self, (kb_term){.name = kb_strdup(name)}, self);
}

kb_activation *kb_tracer_add_frame(kb_tracer *self, kb_activation frame)
{
    kb_activation *added = kb_memdup(&frame, sizeof frame);
    KB_PUSH(self->frames, added);
    return added;
}

kb_activation *kb_trace_enter(kb_tracer *self, const kb_declaration *function, const kb_site *call)
{
    kb_activation *caller =
        kb_tracer_add_frame(self, (kb_activation){.function = call->caller, .exit = call->name});
    return kb_tracer_add_frame(self,
                               (kb_activation){function, caller, *call, .has_sought_caller = true});
}

kb_activation *kb_trace_caller(kb_tracer *self, kb_activation *frame)
{
    if (!frame->has_sought_caller && self->work_left > 0) {
        self->work_left -= (int64_t)self->outline->code.tokens.count / 8;
        if (kb_site_next(&frame->call, self->outline, frame->function))
            frame->caller =
                kb_tracer_add_frame(self, (kb_activation){.function = frame->call.caller});
    }
    frame->has_sought_caller = true;
    return frame->caller;
}

kb_slice kb_code_before(const kb_activation *frame, const kb_span *place)
{
    kb_slice body = frame->function->body;
    return (kb_slice){body.first, place >= body.first && place < body.end ? place : body.first};
}
