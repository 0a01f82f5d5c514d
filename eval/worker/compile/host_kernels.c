#include "eval/worker/compile/compilers.h"

#include "base/demangle.h"

void kb_host_kernels_finish(kb_binary *binary, const char *const *functions, size_t count)
{
    KB_EACH (kernel, binary->kernels) {
        char *name = kb_demangled_name(kernel->symbol);
        free(kernel->symbol);
        kernel->symbol = name;
    }
    kb_function function = {.registers = -1, .shared_bytes = -1, .spill_bytes = -1};
    if (binary->kernels.count == 1)
        function = binary->kernels.items[0];
    for (size_t i = 0; i < count; i++) {
        function.symbol = kb_strdup(functions[i]);
        KB_PUSH(binary->functions, function);
    }
}
