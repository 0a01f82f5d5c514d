/* A binary's functions and resources, to and from JSON. */
#include "eval/protocol/binary.h"

#include "base/record.h"

static const kb_field function_fields[] = {
    KB_FIELD(kb_function, symbol, STRING),        KB_FIELD(kb_function, registers, INT),
    KB_FIELD(kb_function, shared_bytes, INT),     KB_FIELD(kb_function, spill_bytes, INT),
    KB_FIELD(kb_function, scalar_registers, INT), KB_FIELD(kb_function, image_offset, INT),
    KB_FIELD(kb_function, local_bytes, INT),      {0},
};

static void free_functions(kb_function_list *list)
{
    KB_EACH (function, *list)
        free(function->symbol);
    free(list->items);
}

void kb_binary_free(kb_binary *binary)
{
    free_functions(&binary->functions);
    free_functions(&binary->kernels);
    free(binary->ptx);
    free(binary->compiler_warning);
    kb_buffer_free(&binary->image);
    *binary = (kb_binary){0};
}

static void functions_to_json(cJSON *array, const kb_function_list *list)
{
    KB_EACH (function, *list)
        kb_record_to_json(kb_json_append_object(array), function, function_fields);
}

void kb_binary_to_json(cJSON *object, const kb_binary *binary)
{
    cJSON_AddBoolToObject(object, "is_host", binary->is_host);
    functions_to_json(cJSON_AddArrayToObject(object, "functions"), &binary->functions);
    functions_to_json(cJSON_AddArrayToObject(object, "kernels"), &binary->kernels);
}

static void functions_from_json(kb_function_list *list, const cJSON *array)
{
    const cJSON *item;
    cJSON_ArrayForEach (item, array) {
        kb_function function;
        kb_record_from_json(&function, item, function_fields);
        function.symbol = kb_strdup(function.symbol ? function.symbol : "");
        KB_PUSH(*list, function);
    }
}

void kb_binary_from_json(kb_binary *binary, const cJSON *object)
{
    binary->is_host = kb_json_bool(object, "is_host");
    binary->ptx = kb_json_copy_string(object, "ptx");
    binary->compiler_warning = kb_json_copy_string(object, "remark");
    functions_from_json(&binary->functions, kb_json_get(object, "functions"));
    functions_from_json(&binary->kernels, kb_json_get(object, "kernels"));
}
