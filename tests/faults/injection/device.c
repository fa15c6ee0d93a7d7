/* The calls that open a device and manage its memory and queues. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/cancel_ctx.h"
#include "faults/injection/backend.h"

enum { MAX_BLOCKS = 4096 };

static const backend_t *wrapper;
static struct {
    pthread_mutex_t lock;
    struct {
        void *handle;
        size_t bytes;
    } blocks[MAX_BLOCKS];
    _Atomic int64_t bytes;
} held = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Puts a block in the place of another; NULL stands for none. */
static void exchange_block(const void *old, void *handle, size_t bytes) {
    pthread_mutex_lock(&held.lock);
    size_t i = 0;
    while (held.blocks[i].handle != old)
        if (++i == MAX_BLOCKS)
            abort();
    fault_plan->held_bytes = held.bytes += (int64_t)bytes - (int64_t)held.blocks[i].bytes;
    held.blocks[i].handle = handle;
    held.blocks[i].bytes = bytes;
    pthread_mutex_unlock(&held.lock);
}

int64_t pretended_free_bytes(void) {
    int64_t bytes = fault_plan->gpu_bytes - fault_plan->taken_bytes - held.bytes;
    return bytes > 0 ? bytes : 0;
}

static status_t count_devices(uint32_t *count) {
    TRY(enter_call(SITE_count_devices, NULL, NULL));
    *count = (uint32_t)fault_plan->gpus;
    return is_pretending ? STATUS_OK : wrapped->count_devices(count);
}

static status_t identify(device_identity_t *identity, uint32_t ordinal) {
    TRY(wrapped->identify(identity, ordinal));
    if (is_pretending) {
        (void)snprintf(identity->pci_address, sizeof identity->pci_address, "0000:a%x:00.0",
                       ordinal % 16);
        (void)snprintf(identity->uuid, sizeof identity->uuid,
                       "GPU-%08x-0000-0000-0000-000000000000", ordinal);
    }
    return STATUS_OK;
}

static status_t open_device(device_t **device, uint32_t ordinal) {
    TRY(enter_call(SITE_open, NULL, NULL));
    if (is_pretending && fault_plan->broken_gpus >> ordinal & 1)
        return failure(STATUS_BAD_DEVICE, "GPU %u is broken", ordinal);
    if (is_pretending && pretended_free_bytes() == 0)
        return failure(STATUS_NO_MEMORY, "GPU %u has no memory for a context", ordinal);
    TRY(wrapped->open(device, ordinal));
    (*device)->backend = wrapper;
    fault_plan->held_bytes = 0;
    return STATUS_OK;
}

static void close_device(device_t *device) {
    (void)fault_at(SITE_close);
    wrapped->close(device);
}

static status_t describe(device_t *device, device_info_t *info) {
    TRY(enter_call(cancel_ctx_current() ? SITE_describe : SITE_report, NULL, NULL));
    TRY(wrapped->describe(device, info));
    if (is_pretending) {
        info->total_bytes = (size_t)fault_plan->gpu_bytes;
        info->free_bytes = (size_t)pretended_free_bytes();
        TRY(identify(&info->identity, info->identity.ordinal));
    }
    return STATUS_OK;
}

static status_t allocate(device_t *device, place_t *place, size_t bytes) {
    TRY(enter_call(SITE_allocate, NULL, NULL));
    if (is_pretending && bytes > (size_t)pretended_free_bytes())
        return failure(STATUS_NO_MEMORY, "the GPU is out of memory");
    TRY(wrapped->allocate(device, place, bytes));
    exchange_block(NULL, place->handle, bytes);
    return STATUS_OK;
}

static void release(device_t *device, place_t place) {
    (void)fault_at(SITE_release);
    if (place.handle)
        exchange_block(place.handle, NULL, 0);
    wrapped->release(device, place);
}

static status_t open_queue(device_t *device, queue_t **queue, bool urgent) {
    TRY(enter_call(SITE_open_queue, NULL, NULL));
    return wrapped->open_queue(device, queue, urgent);
}

static void close_queue(queue_t *queue) {
    (void)fault_at(SITE_close_queue);
    wrapped->close_queue(queue);
}

void wrap_device_calls(backend_t *table) {
    wrapper = table;
    table->count_devices = count_devices;
    table->identify = identify;
    table->open = open_device;
    table->close = close_device;
    table->describe = describe;
    table->allocate = allocate;
    table->release = release;
    table->open_queue = open_queue;
    table->close_queue = close_queue;
}
