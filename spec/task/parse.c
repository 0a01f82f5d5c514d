/* Reads task.ini, and gives the keys of its [task] section their meaning. */
#include "spec/task/parse.h"
#include "base/file.h"
#include "base/text.h"
#include "spec/cpp/tokens.h"
#include "spec/data/data.h"
#include "spec/data/stored.h"
#include "spec/task/variant.h"
#include <ctype.h>
#include <math.h>
#include <string.h>

/* Splits at blanks and at the separator, as a shell would but with no expansion. */
static int split(kb_words *out, const char *text, char separator, kb_error *err)
{
    kb_buffer word = {0};
    char quote = 0;
    for (const char *byte = text;; byte++) {
        if (!*byte || (!quote && (isspace((unsigned char)*byte) || *byte == separator))) {
            if (word.size > 0)
                KB_PUSH(*out, kb_buffer_take(&word));
            if (!*byte)
                break;
        } else if (quote && *byte == quote) {
            quote = 0;
        } else if (!quote && (*byte == '"' || *byte == '\'')) {
            quote = *byte;
        } else {
            kb_buffer_putc(&word, *byte);
        }
    }
    return quote ? kb_fail(err, KB_EINPUT, "a %c is never closed", quote) : KB_OK;
}

static int add_flags(kb_task *task, const char *text, kb_error *err)
{
    return split(&task->flags, text, ' ', err);
}

static int add_libs(kb_task *task, const char *text, kb_error *err)
{
    size_t first = task->libs.count;
    int status = split(&task->libs, text, strstr(text, "-Wl,") ? ' ' : ',', err);
    for (size_t i = first; i < task->libs.count; i++) {
        char *word = task->libs.items[i];
        if (word[0] != '-' && !strpbrk(word, "/.")) {
            task->libs.items[i] = kb_format("-l%s", word);
            free(word);
        }
    }
    return status;
}

/* This key takes only names of libraries. A name cannot make the linker run a program, so the
 * key needs no approval. */
static int add_baseline_libs(kb_task *task, const char *text, kb_error *err)
{
    kb_span rest = kb_unquote(kb_span_of(text));
    for (kb_span item; kb_span_next_item(&item, &rest, ',');) {
        kb_span after = item;
        if (kb_span_take_name(&after).size == 0 || after.size > 0)
            return kb_fail(err, KB_EINPUT,
                           "baseline_libs takes names such as 'cublas, cudnn', not '%.*s'; a path "
                           "or a flag belongs in libs",
                           KB_SPAN_ARGS(item));
        KB_PUSH(task->baseline_libs, kb_format("-l%.*s", KB_SPAN_ARGS(item)));
    }
    return KB_OK;
}

bool kb_task_is_baseline(const kb_task *task, const char *source)
{
    return task->baseline.text && strcmp(task->baseline.text, source) == 0;
}

static int add_include(kb_task *task, const char *text, kb_error *err)
{
    kb_span rest = kb_span_of(text);
    for (kb_span item; kb_span_next_item(&item, &rest, ',');) {
        if (item.size == 0)
            continue;
        KB_PUSH(task->include, kb_span_dup(kb_unquote(item)));
        if (!task->folder)
            continue;
        char *path = kb_path_join(task->folder, task->include.items[task->include.count - 1]);
        bool found = kb_path_is_folder(path);
        if (!found)
            kb_error_set(err, KB_EINPUT, "%s is not a folder; separate several with commas", path);
        free(path);
        if (!found)
            return KB_EINPUT;
    }
    return KB_OK;
}

static int read_named_file(kb_task_source *out, kb_task *task, const char *name, kb_error *err)
{
    if (!task->folder && !task->asset_folder && !kb_files_find(&task->files, name))
        return kb_fail(err, KB_EINPUT, "the task's copy of '%s' is missing", name);
    return kb_task_read_source(out, task, name, err);
}

static int add_source(kb_task *task, const char *name, kb_error *err)
{
    const char *ending = strrchr(name, '.');
    if (!ending || !kb_word_is_among(kb_span_of(ending), ".cu .hip .cpp .cc .cxx .c"))
        return kb_fail(err, KB_EINPUT,
                       "sources takes .cu, .hip, .cpp, .cc, .cxx and .c files, not '%s'; a header "
                       "needs only an #include, and a library belongs in libs",
                       name);
    KB_EACH (known, task->sources) {
        if (strcmp(*known, name) == 0)
            return kb_fail(err, KB_EINPUT, "sources names '%s' twice", name);
    }
    KB_PUSH(task->sources, kb_strdup(name));
    return KB_OK;
}

static int add_sources(kb_task *task, const char *text, kb_error *err)
{
    int status = KB_OK;
    kb_span rest = kb_span_of(text);
    for (kb_span item; status == KB_OK && kb_span_next_item(&item, &rest, ',');) {
        char *name = kb_span_dup(kb_unquote(item));
        status = *name ? add_source(task, name, err) : KB_OK;
        free(name);
    }
    return status;
}

static void add_words(kb_buffer *out, const char *key, const kb_words *words)
{
    if (words->count > 0)
        kb_buffer_printf(out, "%s%s =", out->size > 0 ? "; " : "", key);
    KB_EACH (word, *words) {
        bool is_plain = !strpbrk(*word, " \t;'\"\\");
        kb_buffer_puts(out, is_plain ? " " : " \"");
        for (const char *byte = *word; *byte; byte++)
            kb_buffer_printf(out, "%s%c", strchr("\"\\", *byte) ? "\\" : "", *byte);
        kb_buffer_puts(out, is_plain ? "" : "\"");
    }
}

char *kb_task_describe_flags(const kb_task *task)
{
    kb_buffer out = {0};
    add_words(&out, "flags", &task->flags);
    add_words(&out, "libs", &task->libs);
    return out.size > 0 ? kb_buffer_take(&out) : NULL;
}

enum {
    KEY_ABOUT,
    KEY_REFERENCE,
    KEY_START,
    KEY_BYTES,
    KEY_FLOPS,
    KEY_WEIGHT,
    KEY_RTOL,
    KEY_ATOL,
    KEY_FORMAT,
    KEY_BASELINE,
    KEY_VERIFY,
    KEY_ENTRY,
    KEY_PRECISION,
    KEY_ACCURACY,
    KEY_MODE,
    KEY_TYPES,
    KEY_GROUP,
    KEY_BENCHMARK,
    KEY_ALIAS,
    KEY_ORIGIN,
    KEY_INPUTS,
    KEY_TIMING,
    KEY_DATA,
    KEY_COMPILED,
    KEY_ASSUME, /* From here on, a key may stand on several lines. */
    KEY_INCLUDE,
    KEY_FLAGS,
    KEY_LIBS,
    KEY_BASELINE_LIBS,
    KEY_SOURCES,
    KEY_COUNT,
};

static const char *const key_names[KEY_COUNT] = {
    "about",  "reference", "start",  "bytes",  "flops",         "weight",   "rtol", "atol",
    "format", "baseline",  "verify", "entry",  "precision",     "accuracy", "mode", "types",
    "group",  "benchmark", "alias",  "origin", "inputs",        "timing",   "data", "compiled",
    "assume", "include",   "flags",  "libs",   "baseline_libs", "sources",
};

typedef struct {
    kb_task *task;
    struct {
        char *value;
        int line;
    } keys[KEY_COUNT];
} loader;

static int set_precision(kb_task *task, kb_span value, kb_error *err)
{
    static const char *const names[] = {"f64", "f32", "tf32", "f16", "bf16", "f8e4m3", "f8e5m2"};
    /* TF32 has the fraction of f16. */
    static const kb_dtype likes[] = {KB_F64, KB_F32, KB_F16, KB_F16, KB_BF16, KB_F8E4M3, KB_F8E5M2};
    int index;
    if (kb_name_choose(&index, value, names, KB_COUNT(names), "precision", err) != KB_OK)
        return KB_EINPUT;
    task->precision = names[index];
    task->precision_rtol = kb_dtype_default_rtol(likes[index]);
    return KB_OK;
}

/* For a key with two possible values. *out tells whether it has the second. */
static int set_choice(bool *out, int key, const char *first, const char *second, kb_span value,
                      kb_error *err)
{
    const char *const names[] = {first, second};
    int index;
    if (kb_name_choose(&index, value, names, KB_COUNT(names), key_names[key], err) != KB_OK)
        return KB_EINPUT;
    *out = index == 1;
    return KB_OK;
}

static int set_entry(kb_task *task, kb_span value, kb_error *err)
{
    task->entry = kb_span_dup(value);
    if (kb_span_take_name(&value).size == 0 || value.size > 0)
        return kb_fail(err, KB_EINPUT, "entry needs a function's name, not '%s'", task->entry);
    return KB_OK;
}

static int add_assumption(kb_task *task, kb_span value, int line, kb_error *err)
{
    kb_assumption assumption = {.line = line};
    if (kb_expr_parse(&assumption.condition, value, err) != KB_OK)
        return KB_EINPUT;
    KB_PUSH(task->assumptions, assumption);
    return KB_OK;
}

/* Applies the keys whose meaning depends on nothing else in the file. */
static int apply_key(kb_task *task, int key, const kb_ini_entry *entry, kb_error *err)
{
    kb_span value = kb_unquote(kb_span_of(entry->value));
    switch (key) {
    case KEY_FORMAT:
        /* The format is checked at once, so that a newer file is reported as newer, and not as
         * having unknown keys. */
        if (!kb_span_is(value, "1"))
            return kb_fail(err, KB_EINPUT,
                           "this version reads format 1, not '%s'; update kbench-tui",
                           entry->value);
        return KB_OK;
    case KEY_RTOL:
        return kb_expr_parse(&task->tolerance.rtol, value, err);
    case KEY_ATOL:
        return kb_expr_parse(&task->tolerance.atol, value, err);
    case KEY_ENTRY:
        return set_entry(task, value, err);
    case KEY_PRECISION:
        return set_precision(task, value, err);
    case KEY_ACCURACY:
        return set_choice(&task->is_compared_in_norm, key, "element", "norm", value, err);
    case KEY_MODE:
        return set_choice(&task->is_in_eval_mode, key, "train", "eval", value, err);
    case KEY_TIMING:
        return set_choice(&task->is_timed_warm, key, "cold", "warm", value, err);
    case KEY_ASSUME:
        return add_assumption(task, value, entry->line, err);
    case KEY_INCLUDE:
        return add_include(task, entry->value, err);
    case KEY_FLAGS:
        return add_flags(task, entry->value, err);
    case KEY_LIBS:
        return add_libs(task, entry->value, err);
    case KEY_BASELINE_LIBS:
        return add_baseline_libs(task, entry->value, err);
    case KEY_SOURCES:
        return add_sources(task, entry->value, err);
    default:
        return KB_OK;
    }
}

static int add_key(loader *self, const kb_ini_entry *entry, kb_error *err)
{
    int key;
    if (kb_name_choose(&key, kb_span_of(entry->key), key_names, KEY_COUNT, "key", err) != KB_OK)
        return KB_EINPUT;
    if (self->keys[key].value)
        return kb_fail(err, KB_EINPUT, "'%s' is already set on line %d", key_names[key],
                       self->keys[key].line);
    if (key < KEY_ASSUME) {
        self->keys[key].value = kb_span_dup(kb_unquote(kb_span_of(entry->value)));
        self->keys[key].line = entry->line;
    }
    return apply_key(self->task, key, entry, err);
}

static int add_to_section(loader *self, const kb_ini_entry *entry, kb_error *err)
{
    enum {
        SECTION_TASK,
        SECTION_ARGS,
        SECTION_SIZES
    };
    static const char *const sections[] = {"task", "args", "sizes"};

    if (!*entry->section)
        return kb_fail(err, KB_EINPUT, "'%s' stands before any section; put [task] above it",
                       entry->key);
    int section;
    if (kb_name_choose(&section, kb_span_of(entry->section), sections, KB_COUNT(sections),
                       "section", err) != KB_OK)
        return KB_EINPUT;
    if (section == SECTION_ARGS)
        return kb_task_add_arg(self->task, entry, err);
    if (section == SECTION_SIZES)
        return kb_task_add_size(self->task, entry, err);
    return add_key(self, entry, err);
}

static int add_entry(const kb_ini_entry *entry, void *payload, kb_error *err)
{
    loader *self = payload;
    char *value = kb_variant_expand(self->task, kb_span_of(entry->value));
    kb_ini_entry expanded = *entry;
    if (!kb_span_is_nocase(kb_span_of(entry->key), key_names[KEY_ABOUT]))
        expanded.value = value;
    int status = add_to_section(self, &expanded, err);
    free(value);
    return status;
}

static int set_inputs(kb_task *task, kb_span value, kb_error *err)
{
    if (!kb_span_ends(value, ".py"))
        return kb_fail(err, KB_EINPUT,
                       "inputs needs a Python file, not '%.*s'; a data file is a buffer's fill, "
                       "as in file(x.npy)",
                       KB_SPAN_ARGS(value));
    char *name = kb_span_dup(value);
    kb_task_source source;
    int status = read_named_file(&source, task, name, err);
    if (status == KB_OK)
        task->inputs = kb_data_of_function(task, source.name);
    free(name);
    return status;
}

/* Two keys are read ahead of the rest: any line may use T, and `inputs` is the default fill. */
static int read_ahead(const kb_ini_entry *entry, void *payload, kb_error *err)
{
    kb_task *task = payload;
    kb_span key = kb_span_of(entry->key);
    kb_span value = kb_unquote(kb_span_of(entry->value));
    if (!kb_span_is_nocase(kb_span_of(entry->section), "task"))
        return KB_OK;
    if (kb_span_is_nocase(key, key_names[KEY_TYPES]))
        return kb_types_parse(&task->types, value, err);
    return kb_span_is_nocase(key, key_names[KEY_INPUTS]) ? set_inputs(task, value, err) : KB_OK;
}

static int fail_at_key(const loader *self, int key, kb_error *err)
{
    return kb_fail_at(err, KB_EINPUT, self->task->path, self->keys[key].line);
}

static int load_source(kb_task_source *out, const loader *self, int key, kb_error *err)
{
    const char *name = self->keys[key].value;
    if (name && read_named_file(out, self->task, name, err) != KB_OK)
        return fail_at_key(self, key, err);
    return KB_OK;
}

static int load_sources(const loader *self, kb_error *err)
{
    kb_task *task = self->task;
    size_t first = task->files.count;
    int start_key = self->keys[KEY_START].value ? KEY_START : KEY_REFERENCE;
    if (load_source(&task->reference, self, KEY_REFERENCE, err) != KB_OK ||
        load_source(&task->start, self, start_key, err) != KB_OK ||
        load_source(&task->baseline, self, KEY_BASELINE, err) != KB_OK ||
        load_source(&task->verify, self, KEY_VERIFY, err) != KB_OK)
        return KB_EINPUT;
    KB_EACH (name, task->sources) {
        if (strcmp(*name, task->reference.name) == 0 || strcmp(*name, task->start.name) == 0)
            return kb_fail(err, KB_EINPUT,
                           "%s: sources are linked with every kernel, so leave the kernel %s out",
                           task->path, *name);
        kb_task_source unused;
        if (read_named_file(&unused, task, *name, err) != KB_OK)
            return kb_fail_at(err, KB_EINPUT, task->path, 0);
    }
    if (kb_task_read_headers(task, first, err) != KB_OK)
        return KB_EINPUT;
    /* The origin is read last, since the code that it quotes must not bring in headers. */
    return load_source(&task->origin, self, KEY_ORIGIN, err);
}

/* The value is the file, and after the last space the function. */
static int load_compiled(const loader *self, kb_error *err)
{
    const char *value = self->keys[KEY_COMPILED].value;
    if (!value)
        return KB_OK;
    const char *space = strrchr(value, ' ');
    if (!space)
        return kb_fail(err, KB_EINPUT, "write this as 'compiled = FILE.cubin SYMBOL'");
    char *name = kb_span_dup(kb_span_trim(kb_span_between(value, space)));
    const kb_file *file;
    int status = kb_task_read_binary(&file, self->task, name, err);
    if (status == KB_OK)
        self->task->compiled = (kb_span){file->data, file->size};
    self->task->compiled_function = kb_strdup(space + 1);
    free(name);
    return status;
}

static void locate_stored_data(const loader *self)
{
    if (!self->task->folder)
        return;
    const char *name = self->keys[KEY_DATA].value;
    char *folder = kb_path_join(self->task->folder, name ? name : KB_DATA_FOLDER);
    kb_stored_locate(self->task, folder);
    kb_stored_locate_anywhere(self->task);
    free(folder);
}

/* Leaves *out alone if the key is not set. */
static int read_amount(double *out, const loader *self, int key, const kb_scope *scope,
                       kb_error *err)
{
    if (!self->keys[key].value)
        return KB_OK;
    kb_value value;
    if (kb_expr_evaluate_text(&value, kb_span_of(self->keys[key].value), scope, err) != KB_OK)
        return fail_at_key(self, key, err);
    if (value.real < 0 || (key == KEY_WEIGHT && value.real == 0)) {
        kb_error_set(err, KB_EINPUT, "%s cannot be %g", key_names[key], value.real);
        return fail_at_key(self, key, err);
    }
    *out = value.real;
    return KB_OK;
}

static int complete_size(kb_size *size, const loader *self, kb_error *err)
{
    if (kb_size_complete(size, self->task, err) != KB_OK)
        return KB_EINPUT;
    kb_scope scope = kb_size_scope(size);
    size->bytes = NAN;
    size->flops = NAN;
    size->weight = 1;
    double bound;
    if (read_amount(&bound, self, KEY_RTOL, &scope, err) != KB_OK ||
        read_amount(&bound, self, KEY_ATOL, &scope, err) != KB_OK ||
        read_amount(&size->bytes, self, KEY_BYTES, &scope, err) != KB_OK ||
        read_amount(&size->flops, self, KEY_FLOPS, &scope, err) != KB_OK)
        return KB_EINPUT;
    if (size->is_large && !self->task->variant.is_large) {
        size->weight = 0;
        return KB_OK;
    }
    return read_amount(&size->weight, self, KEY_WEIGHT, &scope, err);
}

static const char *what_is_missing(const loader *self)
{
    bool has_output = false;
    bool uses_inputs = false;
    KB_EACH (arg, self->task->args) {
        has_output |= kb_arg_is_output(arg);
        uses_inputs |= arg->fill.data == self->task->inputs;
    }
    bool has_visible_size = false;
    bool has_large_size = false;
    bool has_time_size = false;
    KB_EACH (size, self->task->sizes) {
        has_visible_size |= size->kind != KB_SIZE_HIDDEN;
        has_large_size |= size->is_large;
        has_time_size |= size->kind == KB_SIZE_TIME && !size->is_large;
    }

    if (!self->keys[KEY_REFERENCE].value)
        return "[task] needs 'reference = FILE', the kernel that defines the right answer";
    if (!has_output)
        return "[args] needs an out, inout or zeroed buffer, as in 'y = out f32[N]'";
    if (self->task->inputs && !uses_inputs)
        return "'inputs' makes the buffers that have no fill, so take the fill off their lines";
    if (self->task->variant.is_large && !has_large_size)
        return "[sizes] has no large line, so leave ':large' out of the name";
    if (!self->task->variant.is_large && has_large_size && !has_time_size)
        return "[sizes] has a large line but no time line; make it a time line";
    if (!has_visible_size)
        return "[sizes] needs a check or time line, as in 'check = N=1000'";
    return NULL;
}

static int complete(loader *self, kb_error *err)
{
    kb_task *task = self->task;
    const char *missing = what_is_missing(self);
    if (missing)
        return kb_fail(err, KB_EINPUT, "%s: %s", task->path, missing);

    task->about = kb_strdup(self->keys[KEY_ABOUT].value ? self->keys[KEY_ABOUT].value : "");
    task->group = kb_strdup(self->keys[KEY_GROUP].value ? self->keys[KEY_GROUP].value : "");
    if (load_sources(self, err) != KB_OK)
        return KB_EINPUT;
    if (load_compiled(self, err) != KB_OK)
        return fail_at_key(self, KEY_COMPILED, err);
    locate_stored_data(self);
    KB_EACH (size, task->sizes) {
        if (complete_size(size, self, err) != KB_OK)
            return KB_EINPUT;
    }
    return KB_OK;
}

int kb_task_parse(kb_task *task, kb_error *err)
{
    const kb_file *file = kb_files_find(&task->files, KB_TASK_FILE);
    if (!file)
        return kb_fail(err, KB_EINPUT, "%s is missing", task->path);

    loader self = {.task = task};
    int status = kb_ini_parse(file->data, task->path, read_ahead, task, err);
    if (status == KB_OK)
        status = kb_task_choose_variant(task, err);
    if (status == KB_OK)
        status = kb_ini_parse(file->data, task->path, add_entry, &self, err);
    if (status == KB_OK)
        status = complete(&self, err);
    for (size_t key = 0; key < KEY_COUNT; key++)
        free(self.keys[key].value);
    return status;
}
