/* Finds the launch that a task follows, and reads it step by step. */
#include "project/init/call/reader.h"

static kb_kernel_call read_launch(const kb_outline *outline, const kb_declaration *kernel,
                                  const kb_site *launch)
{
    kb_kernel_call call = {.launch = launch->name};
    kb_call_reader self = {.call = &call, .kernel = kernel, .tracer = kb_tracer_of(outline)};
    self.frame = kb_trace_enter(&self.tracer, kernel, launch);
    kb_call_read_templates(&self);
    kb_call_trace_fields(&self);
    kb_call_trace_geometry(&self);
    kb_call_trace_arguments(&self);
    kb_call_trace_conditions(&self);
    kb_call_settle_machine_values(&self);
    kb_call_choose_dimensions(&self);
    kb_words texts = kb_terms_write(&self);
    kb_call_write_geometry(&self, &texts);
    kb_call_write_arguments(&self, &texts);
    kb_call_write_conditions(&self, &texts);
    kb_words_free(&texts);
    free(self.passed.items);
    free(self.equal.items);
    free(self.integers.items);
    free(self.names.items);
    kb_tracer_free(&self.tracer);
    return call;
}

/* A project that has a launch for each width often begins with a width of 1. */
static int weigh(const kb_kernel_call *call)
{
    KB_EACH (argument, call->template_arguments) {
        if (call->geometry && kb_word_is_among(kb_span_of(argument->value), "1 2 4 8"))
            return 1;
    }
    return call->geometry ? 2 : 0;
}

kb_kernel_call kb_call_find(const kb_outline *outline, const kb_declaration *kernel)
{
    enum {
        MOST_LAUNCHES_TRIED = 8
    };
    kb_kernel_call best = {0};
    kb_site launch = {0};
    for (int tried = 0;
         weigh(&best) < 2 && tried < MOST_LAUNCHES_TRIED && kb_site_next(&launch, outline, kernel);
         tried++) {
        kb_kernel_call call = read_launch(outline, kernel, &launch);
        bool is_better = tried == 0 || weigh(&call) > weigh(&best);
        kb_found_call_free(is_better ? &best : &call);
        best = is_better ? call : best;
    }
    return best;
}

const kb_passed *kb_call_passed(const kb_kernel_call *call, const char *name)
{
    static const kb_passed nothing;
    KB_EACH (passed, call->args) {
        if (strcmp(passed->name, name) == 0)
            return passed;
    }
    return &nothing;
}

const char *kb_call_template_argument(const kb_kernel_call *call, kb_span name)
{
    KB_EACH (given, call->template_arguments) {
        if (given->name && kb_span_is(name, given->name))
            return given->value;
    }
    return NULL;
}

void kb_found_call_free(kb_kernel_call *call)
{
    KB_EACH (dimension, call->dimensions) {
        free(dimension->name);
        free(dimension->rule);
    }
    KB_EACH (passed, call->args) {
        free(passed->name);
        free(passed->value);
        free(passed->bytes);
    }
    KB_EACH (argument, call->template_arguments) {
        free(argument->name);
        free(argument->value);
    }
    free(call->geometry);
    free(call->thread_count);
    free(call->dimensions.items);
    free(call->args.items);
    free(call->template_arguments.items);
}
