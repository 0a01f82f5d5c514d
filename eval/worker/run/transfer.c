#include "eval/worker/run/transfer.h"

#include "base/text.h"

static kb_address buffer;

static int cannot_share(kb_error *err)
{
    return kb_fail(err, KB_EUNSUPPORTED, "the processes on this device share no memory");
}

static kb_label word_name(size_t index)
{
    return kb_label_format("%zu", index);
}

int kb_transfer_share(cJSON *reply, kb_harness *harness, kb_error *err)
{
    if (!harness->backend->share)
        return cannot_share(err);
    kb_memory_handle handle;
    int status = kb_harness_reserve(&buffer, harness, KB_TRANSFER_BUFFER_BYTES, err);
    if (status == KB_OK)
        status = harness->backend->share(&handle, buffer, err);
    if (status != KB_OK) {
        kb_harness_release(harness, &buffer);
        return status;
    }
    cJSON *words = cJSON_AddObjectToObject(reply, "handle");
    for (size_t i = 0; i < KB_COUNT(handle.words); i++)
        kb_json_add_bits(words, word_name(i).text, handle.words[i]);
    return KB_OK;
}

int kb_transfer_map(const cJSON *request, kb_harness *harness, kb_error *err)
{
    if (!harness->backend->map)
        return cannot_share(err);
    kb_memory_handle handle;
    for (size_t i = 0; i < KB_COUNT(handle.words); i++)
        handle.words[i] = kb_json_bits(kb_json_get(request, "handle"), word_name(i).text);
    return harness->backend->map(&buffer, handle, err);
}

static int copy(kb_harness *harness, kb_address to, kb_address from, size_t bytes, kb_error *err)
{
    if (!buffer || bytes > KB_TRANSFER_BUFFER_BYTES)
        return cannot_share(err);
    return harness->backend->copy(to, from, bytes, err);
}

int kb_transfer_write(kb_harness *harness, kb_address from, size_t bytes, kb_error *err)
{
    int status = copy(harness, buffer, from, bytes, err);
    return status == KB_OK ? harness->backend->synchronize(err) : status;
}

/* The buffer is cleared, so that no later kernel finds an earlier one's answer in it. */
int kb_transfer_read(kb_harness *harness, kb_address to, size_t bytes, kb_error *err)
{
    int status = copy(harness, to, buffer, bytes, err);
    if (status == KB_OK)
        status = harness->backend->set(buffer, 0xFF, bytes, err);
    return status == KB_OK ? harness->backend->synchronize(err) : status;
}
