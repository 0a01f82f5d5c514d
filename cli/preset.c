#include "cli/preset.h"

#include <string.h>

#include "core/options.h"

typedef struct {
    const char *name;
    const char *value;
} entry;

/* Defaults are spelt out too, so that config.ini cannot change the method. Each list ends with a
 * NULL name. */

/* clang-format off */
static const entry simpletes[] = {
    {"strategy", "chains"},
    {"chains", "32"},
    {"samples", "8"},
    {"steps", "200"},
    {"restarts", "1"},
    {"selector", "rpucg"},
    {"inspirations", "3"},
    {"exploration", "1"},
    {"discount", "0.8"},
    {"reflect", "true"},
    {"failure-patterns", "10"},
    {"reset-every", "50"},
    {"backpressure", "0"},
    {"temperature", "1"},
    {"cheap-temperature", "0.7"},
    {"cheap-max-tokens", "2048"},
    {"parallel", "256"},
    {"edits", "false"},
    {"bottleneck", "false"},
    {0},
};

static const entry geak[] = {
    {"strategy", "islands"},
    {"chains", "5"},
    {"samples", "1"},
    {"population", "1000"},
    {"judge", "true"},
    {"bins", "10"},
    {"cells", "1000000"},
    {"migrate-every", "5"},
    {"inspirations", "2"},
    {"exemplars", "5"},
    {"temperature", "0.7"},
    {"edits", "true"},
    {"timeout", "300"},
    {"bottleneck", "false"},
    {0},
};

static const entry cudamaster[] = {
    {"strategy", "agents"},
    {"chains", "1"},
    {"rounds", "3"},
    {"debug-rounds", "3"},
    {"plan-history", "0"},
    {"edits", "false"},
    {"bottleneck", "true"},
    {0},
};

/* What none of the published searches does. */
static const entry no_additions[] = {
    {"dedup", "false"},
    {"mend", "false"},
    {"tune-trials", "0"},
    {0},
};
/* clang-format on */

static const struct {
    const char *name;
    const entry *entries;
} presets[] = {
    {"simpletes", simpletes},
    {"geak", geak},
    {"cudamaster", cudamaster},
};

static void apply(kb_settings *settings, const entry *entries)
{
    for (; entries->name; entries++)
        kb_settings_set(settings, entries->name, entries->value);
}

kb_settings kb_preset_apply(const kb_invocation *invocation)
{
    const char *name = kb_setting_string(&invocation->settings, &kb_option_preset);
    kb_settings settings = {0};
    kb_settings_merge(&settings, &invocation->settings);
    for (size_t i = 0; i < KB_COUNT(presets); i++) {
        if (strcasecmp(presets[i].name, name) != 0)
            continue;
        apply(&settings, presets[i].entries);
        apply(&settings, no_additions);
        kb_settings_merge(&settings, &invocation->given);
    }
    return settings;
}
