/* `devices` lists this machine's devices, and says why any of them cannot run kernels. */
#include "base/text.h"
#include "cli/command.h"
#include "eval/host/eval.h"

static void print_json(const kb_device_list *devices)
{
    cJSON *object = cJSON_CreateObject();
    cJSON *list = cJSON_AddArrayToObject(object, "devices");
    KB_EACH (device, *devices) {
        cJSON *item = kb_json_append_object(list);
        if (device->facts)
            kb_record_to_json(item, device->facts, kb_device_fields);
        else
            kb_json_add_string(item, "spec", device->spec);
        cJSON_AddBoolToObject(item, "usable", !device->problem);
        kb_json_add_string(item, "problem", device->problem);
    }
    kb_print_json(object);
}

static void print_device(const kb_device_entry *device)
{
    const kb_device_facts *facts = device->facts;
    kb_print(stdout, "%-8s ", device->spec);
    if (facts && kb_device_is_sim(facts))
        kb_print(stdout, "%s, which estimates times; ", facts->name);
    else if (facts && kb_device_is_cpu(facts))
        kb_print(stdout, "%s; ", facts->name);
    else if (facts)
        kb_print(stdout, "%s, %s, %d %s, %s; ", facts->name, facts->arch, facts->sm_count,
                 kb_device_is_amd(facts) ? "CUs" : "SMs",
                 kb_label_bytes((double)facts->memory_bytes).text);
    if (facts && !device->problem)
        kb_print(stdout, "%s\n", facts->compiler);
    else
        kb_print(stdout, "not usable: %s\n", device->problem);
}

static int list_devices(const kb_invocation *invocation, kb_error *err)
{
    (void)err;
    kb_device_list devices = kb_eval_list_devices();
    if (kb_setting_flag(&invocation->settings, &kb_option_json)) {
        print_json(&devices);
    } else {
        KB_EACH (device, devices)
            print_device(device);
    }
    kb_device_list_free(&devices);
    return KB_OK;
}

const kb_subcommand kb_subcommand_devices = {
    .name = "devices",
    .operands = "",
    .about = "list the devices that can run kernels on this machine",
    .example = "devices",
    .groups = KB_GROUP_OUTPUT,
    .run = list_devices,
};
