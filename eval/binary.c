#include "eval/binary.h"

#include "core/util/record.h"

static const kb_field function_fields[] = {
    KB_FIELD(kb_function, symbol, STRING),        KB_FIELD(kb_function, registers, INT),
    KB_FIELD(kb_function, shared_bytes, INT),     KB_FIELD(kb_function, spill_bytes, INT),
    KB_FIELD(kb_function, scalar_registers, INT), {0},
};

void kb_binary_free(kb_binary *binary)
{
    KB_EACH (function, binary->functions)
        free(function->symbol);
    free(binary->functions.items);
    free(binary->ptx);
    free(binary->remark);
    kb_buffer_free(&binary->image);
    *binary = (kb_binary){0};
}

void kb_binary_to_json(cJSON *object, const kb_binary *binary)
{
    cJSON_AddBoolToObject(object, "is_host", binary->is_host);
    cJSON *functions = cJSON_AddArrayToObject(object, "functions");
    KB_EACH (function, binary->functions)
        kb_record_to_json(kb_json_append_object(functions), function, function_fields);
}

void kb_binary_from_json(kb_binary *binary, const cJSON *object)
{
    binary->is_host = kb_json_bool(object, "is_host");
    binary->ptx = kb_strdup(cJSON_GetStringValue(kb_json_get(object, "ptx")));
    binary->remark = kb_strdup(cJSON_GetStringValue(kb_json_get(object, "remark")));
    const cJSON *functions = kb_json_get(object, "functions");
    const cJSON *item;
    cJSON_ArrayForEach (item, functions) {
        kb_function function;
        kb_record_from_json(&function, item, function_fields);
        function.symbol = kb_strdup(function.symbol ? function.symbol : "");
        KB_PUSH(binary->functions, function);
    }
}
