/* Connects a kernel that ran with its source, and reads from that what its parameters are. */
#include <math.h>

#include "base/demangle.h"
#include "base/file.h"
#include "project/capture/elf.h"
#include "project/capture/hot.h"
#include "project/capture/source.h"
#include "spec/cpp/tokens.h"
#include "spec/task/fields.h"

#define UNNAMED_NAMESPACE "(anonymous namespace)::"

/* The place of the "<" that the name's last character closes, or else the name's length. */
static size_t find_template_arguments(kb_span name)
{
    int depth = 0;
    for (size_t size = name.size; size > 0 && kb_span_ends(name, ">"); size--) {
        depth += name.data[size - 1] == '>';
        depth -= name.data[size - 1] == '<';
        if (depth == 0)
            return size - 1;
    }
    return name.size;
}

char *kb_plain_kernel_name(const char *demangled)
{
    size_t end = find_template_arguments(kb_span_of(demangled));
    size_t start = end;
    while (start > 0 && kb_is_name_char(demangled[start - 1]))
        start--;
    return kb_memdup(demangled + start, end - start);
}

/* A function is demangled as "&(add(float, float))", which C++ does not accept. Takes the value. */
static char *as_written(char *value)
{
    kb_span rest = kb_span_of(value);
    if (!kb_span_take(&rest, "&(") && !kb_span_take(&rest, "&"))
        return value;
    char *name = kb_memdup(rest.data, strcspn(rest.data, "()"));
    free(value);
    return name;
}

static kb_words template_arguments_of(const char *demangled)
{
    kb_words values = {0};
    kb_span name = kb_span_of(demangled);
    kb_span rest = kb_span_from(name, KB_MIN(find_template_arguments(name) + 1, name.size));
    kb_buffer value = {0};
    for (int depth = 0; rest.size > 0; rest = kb_span_from(rest, 1)) {
        if (kb_span_starts(rest, UNNAMED_NAMESPACE))
            rest = kb_span_from(rest, strlen(UNNAMED_NAMESPACE));
        if (rest.size == 0)
            break;
        char byte = rest.data[0];
        depth += (strchr("<([{", byte) != NULL) - (strchr(">)]}", byte) != NULL);
        if (depth < 0 || (depth == 0 && byte == ','))
            KB_PUSH(values, as_written(kb_buffer_take(&value)));
        else if (value.size > 0 || byte != ' ')
            kb_buffer_putc(&value, byte);
    }
    kb_buffer_free(&value);
    return values;
}

static bool defines_function(kb_span module, const char *symbol)
{
    kb_elf_symbols symbols = kb_elf_read_symbols(module);
    bool is_defined = false;
    KB_EACH (each, symbols)
        is_defined |= each->is_function && strcmp(each->name, symbol) == 0;
    free(symbols.items);
    return is_defined;
}

static void find_module(kb_hot_kernel *hot, const char *work_folder)
{
    kb_words paths = kb_folder_list(work_folder, KB_MODULE_PREFIX);
    for (size_t i = 0; hot->module.size == 0 && i < paths.count; i++) {
        kb_span module;
        kb_error ignored;
        kb_file_map(&module, paths.items[i], &ignored);
        if (defines_function(module, hot->kernel->symbol))
            hot->module = module;
        else
            kb_file_unmap(module);
    }
    kb_words_free(&paths);
}

/* Each of these reaches memory or code through something that a task cannot give it. */
static const struct {
    const char *words;
    const char *reason;
} obstacles[] = {
    {"cudaTextureObject_t CUtexObject tex1Dfetch tex1D tex2D tex3D", "it reads a texture"},
    {"cudaSurfaceObject_t CUsurfObject surf2Dwrite surf2Dread", "it uses a surface"},
    {"CUtensorMap", "it takes a tensor map, which hides the address of its memory"},
};

static int check_obstacles(const char *code, kb_error *err)
{
    kb_tokens tokens = kb_tokens_of(code);
    for (kb_span token; kb_tokens_next(&token, &tokens);) {
        for (size_t i = 0; i < KB_COUNT(obstacles); i++) {
            if (kb_word_is_among(token, obstacles[i].words))
                return kb_fail(err, KB_EINPUT, "%s", obstacles[i].reason);
        }
    }
    return KB_OK;
}

/* init's advice is for someone who writes the task by hand, so it is cut off. */
static int cut_advice(kb_error *err)
{
    char *advice = strstr(err->message, "; add an");
    if (advice)
        *advice = '\0';
    return KB_EINPUT;
}

static int make_draft(kb_hot_kernel *hot, const char *path, kb_error *err)
{
    char *source;
    if (kb_file_read_text(&source, path, err) != KB_OK)
        return KB_EINPUT;
    char *task_path = kb_path_join(hot->folder, KB_TASK_FILE);
    kb_words template_arguments = template_arguments_of(hot->name);
    kb_draft_request request = {
        .source = source,
        .file = kb_path_name(path),
        .copy = "start.cu",
        .entry = hot->function,
        .path = path,
        .origin = "origin.json",
        .task_path = task_path,
        .template_arguments = &template_arguments,
        .has_real_data = true,
    };
    int status = kb_draft_make(&hot->draft, &request, err) == KB_OK ? KB_OK : cut_advice(err);
    if (status == KB_OK && (!hot->draft.copy || !hot->draft.origin))
        status = kb_fail(err, KB_EINPUT, "%s is a task's kernel file already", path);
    kb_words_free(&template_arguments);
    free(task_path);
    free(source);
    return status == KB_OK ? check_obstacles(hot->draft.copy, err) : status;
}

static int parse_draft(kb_hot_kernel *hot, kb_error *err)
{
    kb_files files = {0};
    kb_files_add(&files, KB_TASK_FILE, kb_span_of(hot->draft.task));
    kb_files_add(&files, "start.cu", kb_span_of(hot->draft.copy));
    kb_files_add(&files, "origin.json", kb_span_of(hot->draft.origin));
    int status = kb_task_from_files(&hot->drafted, hot->function, &files, err);
    kb_files_free(&files);
    if (status == KB_OK)
        status = kb_kernel_parse(&hot->start, hot->draft.copy, "start.cu", hot->drafted, err);
    if (status == KB_OK && hot->start->launches.count != 1)
        status = kb_fail(err, KB_EINPUT, "its source has //@ lines of its own");
    return status == KB_OK ? KB_OK : KB_EINPUT;
}

const char *kb_hot_code(const kb_hot_kernel *hot)
{
    const char *launch = strstr(hot->draft.copy, "//@ launch");
    return launch + strcspn(launch, "\n");
}

/* A draft gives a vector's numbers an axis of their own, whose extent is a plain number. */
static int64_t count_lanes(const kb_arg *arg)
{
    int64_t lanes;
    kb_error ignored;
    bool has_lanes =
        arg->shape.rank > 1 &&
        kb_expr_integer(&lanes, arg->shape.extents[arg->shape.rank - 1], NULL, &ignored) == KB_OK;
    return has_lanes ? KB_MAX(lanes, 1) : 1;
}

static kb_hot_slot make_slot(const kb_hot_kernel *hot, const kb_arg *arg, kb_slot_kind kind)
{
    kb_hot_slot slot = {.kind = kind, .arg = arg, .field_count = 1, .lanes = 1};
    if (arg->array) {
        kb_struct_layout layout = kb_struct_layout_of(hot->drafted, arg);
        slot.field_count = layout.field_count;
        slot.item_bytes = layout.bytes;
    } else {
        slot.lanes = count_lanes(arg);
        slot.item_bytes = (size_t)slot.lanes * kb_dtype_size(arg->shape.type);
    }
    return slot;
}

bool kb_is_unused_pointer(const kb_launch_arg *passed)
{
    return passed->buffer == KB_NOT_A_BUFFER && !passed->structure &&
           (!passed->value || strcmp(kb_expr_text(passed->value), "0") == 0);
}

/* Puts a number or a pointer at the next offset that C allows it, and moves past it. */
static bool place(kb_hot_kernel *hot, uint32_t *offset, const kb_launch_arg *passed)
{
    bool is_pointer = passed->buffer != KB_NOT_A_BUFFER;
    int index = passed->buffer;
    if (kb_is_unused_pointer(passed)) {
        *offset = KB_ROUND_UP(*offset, 8) + 8;
        return true;
    }
    if (!is_pointer)
        index = kb_task_find_arg(hot->drafted, kb_expr_text(passed->value));
    if (index < 0 || (size_t)index >= hot->drafted->args.count || hot->slots.count == KB_MAX_ARGS)
        return false;
    const kb_arg *arg = &hot->drafted->args.items[index];
    kb_hot_slot slot = make_slot(hot, arg, is_pointer ? KB_SLOT_POINTER : KB_SLOT_SCALAR);
    uint32_t size = is_pointer ? 8 : (uint32_t)kb_dtype_size(arg->shape.type);
    slot.offset = KB_ROUND_UP(*offset, size);
    *offset = slot.offset + size;
    KB_PUSH(hot->slots, slot);
    return true;
}

/* Only a struct may be larger than what it holds, and by less than its alignment. */
static bool place_parameter(kb_hot_kernel *hot, const kb_launch_arg *passed,
                            kb_parameter_fact parameter)
{
    uint32_t offset = parameter.offset;
    bool is_placed = passed->structure || place(hot, &offset, passed);
    KB_EACH (field, passed->fields)
        is_placed = is_placed && place(hot, &offset, field);
    uint32_t end = parameter.offset + parameter.size;
    return is_placed && offset <= end && end - offset < (passed->structure ? 16 : 1);
}

static int place_parameters(kb_hot_kernel *hot, const char *path, kb_error *err)
{
    const kb_surveyed_launch *first = hot->launches.items[0];
    const kb_launch *launch = &hot->start->launches.items[0];
    if (launch->args.count != first->fact.parameter_count)
        return kb_fail(err, KB_EINPUT,
                       "it has %u parameters in the program and %zu in %s; rebuild the program",
                       first->fact.parameter_count, launch->args.count, path);
    for (size_t i = 0; i < launch->args.count; i++) {
        if (!place_parameter(hot, &launch->args.items[i], first->parameters[i]))
            return kb_fail(err, KB_EINPUT,
                           "its parameter %zu has %u bytes in the program, which is not what %s "
                           "says; a compile_commands.json would give the macros of its build",
                           i + 1, first->parameters[i].size, path);
    }
    return KB_OK;
}

/* A variable that the cubin lacks was never used, so it is left out. */
static void add_variables(kb_hot_kernel *hot)
{
    kb_elf_symbols symbols = kb_elf_read_symbols(hot->module);
    KB_EACH (arg, hot->drafted->args) {
        const kb_elf_symbol *found = NULL;
        for (size_t i = 0; arg->is_symbol && arg->field == 0 && !found && i < symbols.count; i++) {
            const kb_elf_symbol *symbol = &symbols.items[i];
            if (symbol->is_function || !strstr(symbol->name, kb_arg_passed_name(arg)))
                continue;
            char *demangled = kb_demangled_name(symbol->name);
            char *name = kb_plain_kernel_name(demangled);
            found = strcmp(name, kb_arg_passed_name(arg)) == 0 ? symbol : NULL;
            free(name);
            free(demangled);
        }
        if (!found || hot->slots.count == KB_MAX_ARGS)
            continue;
        kb_hot_slot slot = make_slot(hot, arg, KB_SLOT_VARIABLE);
        slot.symbol = kb_strdup(found->name);
        slot.variable_bytes = found->size / slot.item_bytes * slot.item_bytes;
        KB_PUSH(hot->slots, slot);
    }
    free(symbols.items);
}

/* Two modules may each have a kernel of this name, and only launches like the first are kept. */
static int gather_launches(kb_hot_kernel *hot, kb_error *err)
{
    KB_EACH (launch, hot->survey->launches) {
        const kb_surveyed_launch *first = hot->launches.count > 0 ? hot->launches.items[0] : launch;
        if (launch->fact.name == hot->kernel->name && launch->fact.has_parameters &&
            launch->calls > 0 && launch->fact.parameter_bytes == first->fact.parameter_bytes)
            KB_PUSH(hot->launches, launch);
    }
    if (hot->launches.count > 0)
        return KB_OK;
    return kb_fail(err, KB_EINPUT, "%s",
                   hot->survey->problem ? hot->survey->problem
                                        : "no launch of it from the host gave its arguments");
}

int kb_hot_read(kb_hot_kernel *hot, const char *work_folder, const char *program_folder,
                const kb_words *source_folders, kb_error *err)
{
    if (gather_launches(hot, err) != KB_OK)
        return KB_EINPUT;
    hot->function = kb_plain_kernel_name(hot->name);
    find_module(hot, work_folder);
    if (hot->module.size == 0)
        return kb_fail(err, KB_EINPUT, "the driver did not give its compiled code");
    kb_source_search search = {hot->function, hot->module, hot->kernel->caller, program_folder,
                               source_folders};
    char *path = kb_source_find(&search);
    if (!path)
        return kb_fail(err, KB_EINPUT,
                       "its source was not found; name the folder with --source-folder, or build "
                       "the program with -lineinfo");
    int status = make_draft(hot, path, err);
    if (status == KB_OK)
        status = parse_draft(hot, err);
    if (status == KB_OK)
        status = place_parameters(hot, path, err);
    if (status == KB_OK)
        add_variables(hot);
    free(path);
    return status;
}

kb_value kb_slot_value(const kb_hot_slot *slot, const kb_surveyed_launch *launch)
{
    uint64_t bits = 0;
    kb_dtype type = slot->arg->shape.type;
    memcpy(&bits, launch->bytes + slot->offset, kb_dtype_size(type));
    bool is_8_bit_real = kb_dtype_is_real(type) && kb_dtype_size(type) == 1;
    return is_8_bit_real ? kb_value_real(NAN) : kb_dtype_decode(&bits, type);
}

void kb_hot_free(kb_hot_kernel *hot)
{
    KB_EACH (slot, hot->slots) {
        free(slot->symbol);
        kb_expr_free(slot->count);
    }
    for (size_t axis = 0; axis < KB_AXES; axis++)
        free(hot->axes[axis]);
    free(hot->slots.items);
    free(hot->launches.items);
    free(hot->chosen.items);
    kb_kernel_free(hot->start);
    kb_task_free(hot->drafted);
    kb_draft_free(&hot->draft);
    free(hot->function);
    kb_file_unmap(hot->module);
}
