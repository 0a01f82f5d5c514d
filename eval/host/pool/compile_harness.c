/* A run with an empty cache can do nothing until it has the harness. So where there are several
 * compilers, each of its kernels is compiled apart, and their images are put one after another. */
#include "eval/host/pool/compile.h"

#include "eval/protocol/harness/passes.h"

enum {
    FEWEST_COMPILERS_TO_SHARE =
        4, /* The kernels take twice the work apart that they do together. */
    IMAGE_ALIGNMENT = 16,
};

typedef struct {
    kb_binary binary;
    int status;
    kb_error err;
} piece;

typedef struct {
    const kb_task_context *context;
    atomic_int next_kernel;
    piece pieces[KB_HARNESS_COUNT];
} shared_work;

static void *compile_pieces(void *payload)
{
    shared_work *work = payload;
    for (int kernel; (kernel = atomic_fetch_add(&work->next_kernel, 1)) < KB_HARNESS_COUNT;) {
        piece *own = &work->pieces[kernel];
        own->status = kb_compile_harness_part(&own->binary, work->context, kernel, &own->err);
    }
    return NULL;
}

static void append_piece(kb_binary *whole, const kb_binary *part)
{
    while (whole->image.size % IMAGE_ALIGNMENT != 0)
        kb_buffer_putc(&whole->image, '\0');
    KB_EACH (function, part->functions) {
        KB_PUSH(whole->functions, (kb_function){.symbol = kb_strdup(function->symbol),
                                                .image_offset = (int32_t)whole->image.size});
    }
    kb_buffer_add(&whole->image, part->image.data, part->image.size);
}

static int compile_in_pieces(kb_binary *out, const kb_task_context *context, kb_error *err)
{
    shared_work *work = KB_NEW(shared_work);
    work->context = context;
    pthread_t threads[KB_HARNESS_COUNT];
    size_t thread_count = KB_MIN(context->pool->compiler_count, KB_COUNT(threads));
    for (size_t i = 0; i < thread_count; i++)
        threads[i] = kb_thread_start("harness", compile_pieces, work);
    for (size_t i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);

    int status = KB_OK;
    for (piece *each = work->pieces; each < work->pieces + KB_HARNESS_COUNT; each++) {
        if (status == KB_OK && each->status != KB_OK)
            status = kb_fail(err, each->status, "%s", each->err.message);
        append_piece(out, &each->binary);
        kb_binary_free(&each->binary);
    }
    free(work);
    return status;
}

/* Only NVRTC starts quickly enough to gain by this. */
int kb_compile_harness(kb_binary *out, const kb_task_context *context, kb_error *err)
{
    const kb_pool *pool = context->pool;
    bool is_shared = pool->compiler_count >= FEWEST_COMPILERS_TO_SHARE &&
                     strcmp(pool->target.backend, "cuda") == 0;
    return is_shared ? compile_in_pieces(out, context, err)
                     : kb_compile_harness_part(out, context, KB_WHOLE_HARNESS, err);
}
