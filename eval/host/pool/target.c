/* Finds this machine's devices and learns their facts, or assumes those of an absent GPU. */
#include "eval/host/pool/target.h"

#include <math.h>
#include <string.h>

#include "base/file.h"
#include "base/span.h"
#include "eval/host/eval.h"
#include "eval/protocol/sim_gpus.h"

enum {
    LONGEST_TARGET = 40,
};

static void describe_nvidia(kb_device_facts *out, long generation)
{
    /* The target gets the newest card that is not newer than itself. */
    static const struct {
        long generation;
        int32_t sm_count;
        int32_t threads_per_sm;
        int32_t shared_kib;
    } cards[] = {
        {0, 56, 2048, 48},  {70, 80, 2048, 96},   {75, 40, 1024, 64},    {80, 108, 2048, 163},
        {86, 84, 1536, 99}, {90, 132, 2048, 227}, {100, 148, 2048, 227}, {120, 170, 1536, 99},
    };
    size_t row = KB_COUNT(cards) - 1;
    while (cards[row].generation > generation)
        row--;
    out->kind = "cuda";
    out->sm_count = cards[row].sm_count;
    out->warp_size = 32;
    out->max_threads_per_sm = cards[row].threads_per_sm;
    out->registers_per_sm = 65536;
    out->max_shared_bytes = 1024 * cards[row].shared_kib;
}

static void describe_amd(kb_device_facts *out, const kb_amd_chip *chip)
{
    out->kind = "hip";
    out->sm_count = chip->compute_units;
    out->warp_size = chip->wavefront_size;
    out->max_threads_per_sm = KB_SIMDS_PER_CU * chip->most_wavefronts * chip->wavefront_size;
    out->max_shared_bytes = chip->lds_bytes;
}

/* The check is strict, since the target becomes a word of a compiler's command line. */
static bool is_target(const char *arch, const char *prefix)
{
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyz0123456789:+-";
    if (!kb_span_starts(kb_span_of(arch), prefix) || strlen(arch) > LONGEST_TARGET)
        return false;
    const char *rest = arch + strlen(prefix);
    return strspn(rest, "0123456789") >= 2 && rest[strspn(rest, allowed)] == '\0';
}

int kb_architecture_facts(kb_device_facts *out, const char *arch, kb_error *err)
{
    *out = (kb_device_facts){.name = arch, .arch = arch, .copy_bandwidth = NAN, .peak_flops = NAN};
    if (is_target(arch, "sm_"))
        describe_nvidia(out, strtol(arch + strlen("sm_"), NULL, 10));
    else if (is_target(arch, "gfx"))
        describe_amd(out, kb_amd_chip_of(arch));
    else
        return kb_fail(err, KB_EINPUT, "'%s' is not a GPU's target; write it like sm_90a or gfx942",
                       arch);
    return KB_OK;
}

/* "auto" tries the kinds in this order. */
static const char *const kinds[] = {"cuda", "hip", "sim", "cpu", "auto"};
enum {
    KIND_SIM = KB_COUNT(kinds) - 3,
    KIND_CPU,
    KIND_AUTO,
};

/* The worker has yet to be started, and serves this one question. */
static int count_devices(int *out, const char *backend, kb_worker worker, kb_error *err)
{
    if (kb_worker_start(&worker, err) != KB_OK)
        return KB_EVENDOR;
    cJSON *request = kb_request_new("count");
    kb_json_add_string(request, "backend", backend);
    kb_frame reply;
    int status = kb_worker_call(&reply, &worker, request, KB_NO_BLOB, KB_HOUSEKEEPING_SECONDS, err);
    *out = (int)kb_json_integer(reply.head, "count");
    kb_frame_free(&reply);
    kb_worker_stop(&worker);
    if (status == KB_OK && *out == 0)
        return kb_fail(err, KB_ENOTFOUND, "the driver sees no GPU");
    return status;
}

/* A GPU that is there but broken is an error: timing on the CPU instead would mislead. */
static int choose_automatically(kb_target *out, kb_worker counter, kb_error *err)
{
    for (int kind = 0; kind < KIND_SIM; kind++) {
        int count;
        int status = count_devices(&count, kinds[kind], counter, err);
        *out = (kb_target){.backend = kinds[kind]};
        if (status == KB_OK)
            return KB_OK;
        if (status != KB_ENOTFOUND)
            return kb_fail(err, status, "%s (--device sim runs without a GPU)", err->message);
    }
    *out = (kb_target){.backend = kinds[KIND_SIM]};
    return KB_OK;
}

/* After a boot, the driver's first user makes its device files through a setuid helper, which no
 * sandboxed worker may run. A worker that only counts GPUs is not sandboxed, so one goes first. */
static void make_driver_files(const char *backend, kb_worker counter)
{
    int count;
    kb_error ignored;
    if (strcmp(backend, "cuda") == 0 && !kb_path_exists("/dev/nvidia-uvm"))
        count_devices(&count, backend, counter, &ignored);
}

int kb_target_resolve(kb_target *out, const char *spec, const kb_worker_config *config,
                      const kb_client *client, kb_error *err)
{
    size_t name_size = strcspn(spec, ":");
    int kind;
    if (kb_name_choose(&kind, (kb_span){spec, name_size}, kinds, KB_COUNT(kinds), "device", err))
        return KB_EINPUT;
    if (kind == KIND_SIM) {
        *out = (kb_target){.backend = kinds[kind]};
        return spec[name_size] ? kb_sim_gpu_find(&out->ordinal, spec + name_size + 1, err) : KB_OK;
    }
    const char *digits = spec[name_size] ? spec + name_size + 1 : "0";
    size_t digit_count = strspn(digits, "0123456789");
    if (digit_count == 0 || digit_count > 4 || digits[digit_count] ||
        (kind >= KIND_CPU && spec[name_size]))
        return kb_fail(err, KB_EINPUT,
                       "'%s' is not a device; write it like cuda:0, hip:0, sim or cpu", spec);
    kb_worker counter = {.config = config, .client = client};
    if (kind == KIND_AUTO)
        return choose_automatically(out, counter, err);
    *out = (kb_target){.backend = kinds[kind], .ordinal = (int)strtol(digits, NULL, 10)};
    make_driver_files(out->backend, counter);
    return KB_OK;
}

static bool is_sim(kb_target target)
{
    return strcmp(target.backend, kinds[KIND_SIM]) == 0;
}

kb_label kb_target_spec(kb_target target)
{
    if (is_sim(target))
        return kb_label_format("sim:%s", kb_sim_gpus[target.ordinal].model);
    if (strcmp(target.backend, kinds[KIND_CPU]) == 0)
        return (kb_label){"cpu"};
    return kb_label_format("%s:%d", target.backend, target.ordinal);
}

int kb_target_assume(kb_target *out, const char *spec, const char *arch, kb_error *err)
{
    kb_device_facts facts;
    if (kb_architecture_facts(&facts, arch, err) != KB_OK)
        return KB_EINPUT;
    /* A machine without a GPU is often set to --device cpu, and --arch is made for it. */
    bool names_gpu = strcmp(spec, "auto") != 0 && strcmp(spec, "cpu") != 0 &&
                     !kb_span_starts(kb_span_of(spec), "sim");
    if (names_gpu && !kb_span_is((kb_span){spec, strcspn(spec, ":")}, facts.kind))
        return kb_fail(err, KB_EINPUT, "--arch %s goes with --device %s, not %s", arch, facts.kind,
                       spec);
    *out = (kb_target){.backend = facts.kind, .assumed_arch = arch};
    return KB_OK;
}

int kb_target_learn_facts(kb_device_facts **out, kb_worker_config *config, kb_target target,
                          kb_worker *runner, kb_worker *compiler, kb_error *err)
{
    kb_device_facts facts;
    kb_frame device = {0};
    int status = target.assumed_arch ? kb_architecture_facts(&facts, target.assumed_arch, err)
                                     : kb_worker_handshake(&device, runner, "run", target.backend,
                                                           target.ordinal, err);
    if (status != KB_OK) {
        kb_frame_free(&device);
        return status;
    }
    if (!target.assumed_arch)
        kb_record_from_json(&facts, device.head, kb_device_fields);
    kb_label sim_name = {0};
    if (is_sim(target)) {
        sim_name = kb_label_format("sim (%s)", kb_sim_gpus[target.ordinal].title);
        facts = kb_sim_gpu_facts(&kb_sim_gpus[target.ordinal]);
        facts.name = sim_name.text;
    }
    config->arch = kb_label_format("%s", facts.arch ? facts.arch : "");
    config->driver = kb_label_format("%s", facts.driver ? facts.driver : "");

    kb_frame compiling;
    status = kb_worker_handshake(&compiling, compiler, "compile", target.backend, 0, err);
    kb_label spec = kb_target_spec(target);
    facts.spec = spec.text;
    facts.compiler = status == KB_OK ? kb_json_string(compiling.head, "compiler") : NULL;
    *out = kb_device_clone(&facts);
    free(config->host_stamp);
    config->host_stamp = kb_strdup(kb_json_string(compiling.head, "host_stamp"));
    kb_frame_free(&compiling);
    kb_frame_free(&device);
    return status;
}

static cJSON *ask_for_protections(kb_worker *worker)
{
    kb_frame reply = {0};
    kb_error ignored;
    if (kb_worker_is_running(worker))
        kb_worker_call(&reply, worker, kb_request_new("protections"), KB_NO_BLOB,
                       KB_HOUSEKEEPING_SECONDS, &ignored);
    kb_buffer_free(&reply.blob);
    return reply.head;
}

static kb_device_entry describe(kb_target target, kb_worker_config *config)
{
    kb_device_entry entry = {.spec = kb_strdup(kb_target_spec(target).text)};
    kb_worker runner = {.config = config};
    kb_worker compiler = {.config = config};
    kb_error err;
    int status = kb_target_learn_facts(&entry.facts, config, target, &runner, &compiler, &err);
    entry.problem = status == KB_OK ? NULL : kb_strdup(err.message);
    entry.protections = ask_for_protections(&runner);
    kb_worker_stop(&compiler);
    kb_worker_stop(&runner);
    return entry;
}

kb_device_list kb_eval_list_devices(void)
{
    kb_device_list list = {0};
    kb_worker_config config = {0};
    kb_error err;
    kb_worker counter = {.config = &config};
    bool has_config = kb_worker_config_init(&config, &(kb_settings){0}, &err) == KB_OK;
    for (int kind = 0; kind <= KIND_CPU; kind++) {
        int count = 0;
        if (!has_config || count_devices(&count, kinds[kind], counter, &err) != KB_OK)
            KB_PUSH(list, (kb_device_entry){.spec = kb_strdup(kinds[kind]),
                                            .problem = kb_strdup(err.message)});
        for (int ordinal = 0; ordinal < count; ordinal++)
            KB_PUSH(list, describe((kb_target){kinds[kind], ordinal, NULL}, &config));
    }
    kb_worker_config_release(&config);
    return list;
}

void kb_device_list_free(kb_device_list *list)
{
    KB_EACH (entry, *list) {
        free(entry->spec);
        free(entry->facts);
        free(entry->problem);
        cJSON_Delete(entry->protections);
    }
    free(list->items);
}
