/* All that a worker needs of one kind of device. A worker is either a compiler or a runner of one
 * device, and works on one thread, so a backend keeps its state in static variables. */
#ifndef KB_EVAL_WORKER_BACKEND_H
#define KB_EVAL_WORKER_BACKEND_H

#include "eval/protocol/binary.h"
#include "eval/protocol/protocol.h"
#include "spec/kernel/plan.h"

/* CUDA source that is ready to compile: the tunables are defined, and #line keeps the user's file
 * name and line numbers. */
typedef struct {
    const char *text;
    const char *arch;
    const char *const *functions; /* The kernels to launch, in C++: "rms<VEC>". */
    size_t function_count;
    bool is_host; /* The functions are then extern "C" wrappers; see harness/host.cuh. */

    bool is_watched; /* It reports its accesses, which only the cpu and sim devices can do. */

    /* The #include <…> lines that open the source, which a compiler may read ahead of the text and
     * keep for the next unit. May be NULL. */
    const char *includes;

    const kb_files *headers; /* To be included by their names. These three may be NULL. */
    const kb_words *flags;   /* As nvcc takes them; a compiler skips those that are not for it. */
    const kb_words *libs;

    kb_files sources; /* To be compiled apart and linked. Each name's ending gives its language. */
} kb_unit;

typedef struct kb_module kb_module;

enum {
    KB_MAX_MARKS = 512,
    KB_TENSOR_MAP_BYTES = 128,
};

/* What another process on the same device needs in order to map an allocation. */
typedef struct {
    uint64_t words[8];
} kb_memory_handle;

typedef struct {
    const char *name;

    /* For a compiling worker, which needs no device. */

    /* Writes the compiler's name and version, or fails with how to get it. */
    int (*find_compiler)(kb_buffer *out, kb_error *err);

    /* Writes a text that changes whenever a program that builds the host form is replaced. NULL for
     * a device whose find_compiler() already names that program. */
    void (*stamp_host_compiler)(kb_buffer *out);

    /* KB_ECOMPILE or KB_EUNSUPPORTED leave the compiler's messages, or the reason, in *log. Any
     * other failure is not the source's fault. The same unit gives the same image. */
    int (*compile)(kb_binary *out, kb_buffer *log, const kb_unit *unit, kb_error *err);

    /* Appends a listing of the image's machine code. NULL where NVIDIA's programs make that. */
    void (*disassemble)(kb_buffer *out, kb_span image);

    /* For a running worker. KB_ECRASH means that the kernel faulted, and that the process is of no
     * more use; the process may also simply die. */

    int (*count)(int *out, kb_error *err);

    /* Leaves spec, compiler and copy_bandwidth to the caller. The strings last for the process. */
    int (*open)(kb_device_facts *out, int ordinal, kb_error *err);

    int (*allocate)(kb_address *out, size_t bytes, kb_error *err); /* 256-byte aligned. */
    void (*release)(kb_address address);

    int (*load)(kb_module **out, const kb_binary *binary, kb_error *err); /* With fresh globals. */
    void (*unload)(kb_module *module);

    /* A __device__ or __constant__ variable outside every namespace. */
    int (*find_variable)(kb_address *out, kb_module *module, const char *name, kb_error *err);

    /* Writes KB_TENSOR_MAP_BYTES. KB_EINPUT if the device refuses the layout. */
    int (*encode_map)(void *out, const kb_map_layout *layout, kb_address buffer, kb_error *err);

    /* These run in the order of the calls, and may return before they have. A launch has one
     * pointer for each parameter, and fails with KB_EINPUT if the device refuses its geometry.
     * In the host form it calls the function, and the geometry means nothing. */
    int (*set)(kb_address to, uint8_t byte, size_t bytes, kb_error *err);
    int (*copy)(kb_address to, kb_address from, size_t bytes, kb_error *err);
    int (*launch)(kb_module *module, size_t function, const kb_geometry *geometry, void **args,
                  kb_error *err);
    int (*launch_grouped)(kb_module *module, size_t function, const kb_geometry *geometry,
                          const kb_grouping *grouping, void **args, kb_error *err);
    int (*mark)(size_t mark, kb_error *err); /* Notes when the device gets here. */

    /* These wait for all of the above. */
    int (*upload)(kb_address to, const void *from, size_t bytes, kb_error *err);
    int (*download)(void *to, kb_address from, size_t bytes, kb_error *err);
    int (*elapsed)(double *out_us, size_t from_mark, size_t to_mark, kb_error *err);
    int (*synchronize)(kb_error *err); /* Also waits for the streams that host code made. */

    /* A mapping lasts for the process. Both are NULL where processes cannot share memory. */
    int (*share)(kb_memory_handle *out, kb_address allocation, kb_error *err);
    int (*map)(kb_address *out, kb_memory_handle handle, kb_error *err);

    /* Unpins the cache lines that host code has pinned. NULL where host code cannot pin any. */
    void (*reset_cache)(void);

    /* Chooses the order in which a block's threads run. NULL where the hardware chooses. */
    void (*reverse_threads)(bool is_reversed);

    /* While a buffer is confined, any access to the other pages of its allocation faults. NULL
     * where the device cannot do that. */
    void (*set_guards_faulting)(kb_address buffer, size_t bytes, bool is_faulting);
} kb_backend;

extern const kb_backend kb_backend_cuda;
extern const kb_backend kb_backend_hip;
extern const kb_backend kb_backend_cpu;
extern const kb_backend kb_backend_sim;

#endif
