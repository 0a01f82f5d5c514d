/* Loads NVML at run time, finds a card by its UUID, and reads it. */
#include "eval/host/pool/device_access.h"

#include <math.h>

#include "base/library.h"
#include "base/text.h"

enum {
    BUSY_PERCENT = 10,
    SM_CLOCK = 1,
    POWER_CAPPED = 0x4,
    SLOWED_BY_HEAT_OR_SUPPLY = 0x8 | 0x20 | 0x40 | 0x80,
};

typedef struct {
    unsigned gpu;
    unsigned memory;
} utilization;

struct kb_monitor {
    int (*init)(void);
    int (*shut_down)(void);
    int (*find)(const char *uuid, void **card);
    int (*utilization)(void *card, utilization *percent);
    int (*clock)(void *card, int which, unsigned *mhz);
    int (*top_clock)(void *card, int which, unsigned *mhz);
    int (*throttle_reasons)(void *card, unsigned long long *reasons);
    int (*card_of_instance)(void *instance, void **card); /* NULL with an old driver. */
    void *card;
    bool is_instance; /* It is a MIG instance, so the card's load is that of other instances. */
};

static const kb_symbol symbols[] = {
    {"nvmlInit_v2", offsetof(kb_monitor, init)},
    {"nvmlShutdown", offsetof(kb_monitor, shut_down)},
    {"nvmlDeviceGetHandleByUUID", offsetof(kb_monitor, find)},
    {"nvmlDeviceGetUtilizationRates", offsetof(kb_monitor, utilization)},
    {"nvmlDeviceGetClockInfo", offsetof(kb_monitor, clock)},
    {"nvmlDeviceGetMaxClockInfo", offsetof(kb_monitor, top_clock)},
    {0},
};

/* NVML 13 deprecates the second name, and drivers before 535 have only that. */
static const kb_symbol reasons_symbols[][2] = {
    {{"nvmlDeviceGetCurrentClocksEventReasons", offsetof(kb_monitor, throttle_reasons)}},
    {{"nvmlDeviceGetCurrentClocksThrottleReasons", offsetof(kb_monitor, throttle_reasons)}},
};

static const kb_symbol mig_symbols[] = {
    {"nvmlDeviceGetDeviceHandleFromMigDeviceHandle", offsetof(kb_monitor, card_of_instance)},
    {0},
};

static bool bind_library(kb_monitor *self)
{
    kb_error ignored = {0};
    void *library = kb_library_open((const char *const[]){"libnvidia-ml.so.1", NULL},
                                    (const char *const[]){NULL}, &ignored);
    if (!library || kb_library_bind(self, library, symbols, &ignored) != KB_OK)
        return false;
    kb_library_bind(self, library, mig_symbols, &ignored);
    return kb_library_bind(self, library, reasons_symbols[0], &ignored) == KB_OK ||
           kb_library_bind(self, library, reasons_symbols[1], &ignored) == KB_OK;
}

/* CUDA gives a MIG instance's UUID as it gives a card's, and NVML knows it as "MIG-…". The clocks
 * are those of the whole card. */
static bool find_instance(kb_monitor *self, const char *uuid)
{
    kb_span digits = kb_span_of(uuid);
    if (!self->card_of_instance || !kb_span_take(&digits, "GPU-"))
        return false;
    void *instance;
    self->is_instance = self->find(kb_label_format("MIG-%s", digits.data).text, &instance) == 0;
    return self->is_instance && self->card_of_instance(instance, &self->card) == 0;
}

kb_monitor *kb_monitor_open(const char *uuid)
{
    kb_monitor *self = KB_NEW(kb_monitor);
    if (!bind_library(self) || self->init() != 0) {
        free(self);
        return NULL;
    }
    if (self->find(uuid, &self->card) == 0 || find_instance(self, uuid))
        return self;
    kb_monitor_close(self);
    return NULL;
}

void kb_monitor_close(kb_monitor *monitor)
{
    if (monitor)
        monitor->shut_down();
    free(monitor);
}

/* A reading that fails leaves its zero, which raises no alarm. */
kb_gpu_reading kb_monitor_read(const kb_monitor *monitor)
{
    if (!monitor)
        return (kb_gpu_reading){.clock_mhz = NAN};
    utilization percent = {0};
    unsigned mhz = 0;
    unsigned top_mhz = 0;
    unsigned long long reasons = 0;
    monitor->utilization(monitor->card, &percent);
    monitor->clock(monitor->card, SM_CLOCK, &mhz);
    monitor->top_clock(monitor->card, SM_CLOCK, &top_mhz);
    monitor->throttle_reasons(monitor->card, &reasons);
    /* Any heavy kernel meets the power cap, so that counts only when it costs much of the clock. */
    bool is_starved = reasons & POWER_CAPPED && 4 * mhz < 3 * top_mhz;
    return (kb_gpu_reading){
        .is_busy = !monitor->is_instance && percent.gpu >= BUSY_PERCENT,
        .is_throttled = is_starved || reasons & SLOWED_BY_HEAT_OR_SUPPLY,
        .is_at_top_clock = top_mhz > 0 && mhz >= top_mhz,
        .clock_mhz = mhz > 0 ? (double)mhz : NAN,
    };
}
