/* The polynomial f with coefficients g^k is a geometric series, so f(x) (1 - g x) = 1 - (g x)^n,
 * and x^n = -1 on the coset. The device evaluates f there, interpolates it again, and then uses the
 * coefficients as scalars for bases whose logarithms are known. */
#include "backend/self_test.h"

#include <stdlib.h>
#include <string.h>

#include "backend/bucket_sums.h"
#include "base/memory.h"
#include "math/encoding.h"
#include "math/generators.h"

enum { HOST_LOG_SIZE = 10, GPU_LOG_SIZE = 18, PERIOD = 256, MAX_TEST_BUCKETS = 1 << 19 };
/* The smallest NTT for which a GPU takes the same method as for a sector's. */
enum { SECTOR_LIKE_LOG_SIZE = 13 };

#define POINT(name) g1_##name
#include "backend/self_test.inc"
#define POINT(name) g2_##name
#include "backend/self_test.inc"

typedef enum { VECTOR, FACTORS, BASES, BUCKETS, SCRATCH, PLACE_COUNT } place_id_t;

typedef struct {
    const backend_t *backend;
    queue_t *queue;
    uint32_t log_size;
    size_t size;
    windows_t windows;
    place_t places[PLACE_COUNT];
    fr_t g, *values;
    uint8_t *stored;
    g2_t *sums;
    double busy_seconds;
} trial_t;

static status_t wrong(const char *what) {
    return failure(STATUS_BAD_DEVICE, "the self-test got a wrong result from %s", what);
}

static status_t upload_values(trial_t *trial, place_id_t to) {
    return trial->backend->upload(trial->queue, trial->places[to], trial->values,
                                  trial->size * sizeof(fr_t));
}

static status_t download_values(trial_t *trial, place_id_t from) {
    TRY(trial->backend->download(trial->queue, trial->values, trial->places[from],
                                 trial->size * sizeof(fr_t)));
    return trial->backend->finish(trial->queue, &trial->busy_seconds);
}

static void write_coefficients(trial_t *trial) {
    trial->values[0] = fr_one();
    for (size_t k = 1; k < trial->size; k++)
        trial->values[k] = fr_mul(trial->values[k - 1], trial->g);
}

static status_t test_evaluation(trial_t *trial) {
    const backend_t *backend = trial->backend;
    place_t vector = trial->places[VECTOR];
    fr_t step = fr_root_of_unity(trial->log_size);
    fr_t gx = fr_mul(trial->g, fr_root_of_unity(trial->log_size + 1));
    for (uint32_t i = 0; i < trial->size; i++, gx = fr_mul(gx, step))
        trial->values[reverse_bits(i, trial->log_size)] = fr_sub(fr_one(), gx);
    TRY(upload_values(trial, FACTORS));
    write_coefficients(trial);
    TRY(upload_values(trial, VECTOR));
    TRY(backend->ntt(trial->queue, vector, trial->log_size, NTT_COSET));
    TRY(backend->multiply(trial->queue, trial->places[FACTORS], vector, trial->size));
    TRY(download_values(trial, FACTORS));
    fr_t expected = fr_add(fr_one(), fr_pow_u64(trial->g, trial->size));
    for (size_t i = 0; i < trial->size; i++) {
        if (!fr_equal(trial->values[i], expected))
            return wrong("a transform or a product");
    }
    return STATUS_OK;
}

/* Leaves the coefficients in the vector, as scalars. Gives the logarithm of their sum of bases. */
static status_t test_interpolation(trial_t *trial, fr_t *log) {
    const backend_t *backend = trial->backend;
    place_t vector = trial->places[VECTOR];
    const fr_t scale = fr_inverse(fr_from_u64(trial->size));
    const fr_t zero = fr_zero();
    TRY(backend->ntt(trial->queue, vector, trial->log_size, NTT_COSET_INVERSE));
    TRY(backend->combine(trial->queue, vector, &scale, trial->places[FACTORS], &zero, trial->size));
    TRY(download_values(trial, VECTOR));
    fr_t power = fr_one();
    *log = zero;
    for (size_t k = 0; k < trial->size; k++, power = fr_mul(power, trial->g)) {
        if (!fr_equal(trial->values[k], fr_from_montgomery(power)))
            return wrong("an inverse transform");
        *log = fr_add(*log, fr_mul(power, fr_from_u64(k % PERIOD + 1)));
    }
    return STATUS_OK;
}

static status_t test_ntts(trial_t *trial, uint32_t log_size, fr_t *log) {
    trial_t sized = *trial;
    sized.log_size = log_size;
    sized.size = (size_t)1 << log_size;
    TRY(test_evaluation(&sized));
    TRY(test_interpolation(&sized, log));
    trial->busy_seconds = sized.busy_seconds;
    return STATUS_OK;
}

static status_t test_sum(trial_t *trial, group_t group, fr_t log) {
    const backend_t *backend = trial->backend;
    queue_t *queue = trial->queue;
    windows_t windows = trial->windows;
    place_t bases = trial->places[BASES];
    const buckets_t buckets = {.group = group,
                               .banks = windows_banks(windows),
                               .bank_bits = windows_bank_bits(windows),
                               .memory = trial->places[BUCKETS],
                               .scratch = trial->places[SCRATCH],
                               .max_terms = trial->size * windows.count};
    size_t bytes = affine_bytes(group);
    (group == GROUP_G1 ? g1_store_multiples : g2_store_multiples)(trial->stored);
    for (size_t at = PERIOD * bytes; at < trial->size * bytes; at += PERIOD * bytes)
        memcpy(trial->stored + at, trial->stored, PERIOD * bytes);
    TRY(backend->upload(queue, bases, trial->stored, trial->size * bytes));
    TRY(backend->decode_points(queue, group, bases, trial->size, true));
    TRY(backend->zero(queue, buckets.memory,
                      windows_buckets(windows) * backend->bucket_bytes(group)));
    TRY(backend->msm_add_dense(queue, &buckets, windows, bases, trial->places[VECTOR],
                               trial->size));
    TRY(backend->msm_reduce(queue, trial->sums, &buckets));
    TRY(backend->finish(queue, &trial->busy_seconds));
    if (group == GROUP_G1)
        return g1_sums_have_log(trial->sums, windows, log) ? STATUS_OK : wrong("a sum in G1");
    return g2_sums_have_log(trial->sums, windows, log) ? STATUS_OK : wrong("a sum in G2");
}

static status_t run(trial_t *trial, device_t *device) {
    const backend_t *backend = trial->backend;
    windows_t windows = trial->windows;
    const size_t bytes[PLACE_COUNT] = {
        [VECTOR] = trial->size * sizeof(fr_t),
        [FACTORS] = trial->size * sizeof(fr_t),
        [BASES] = trial->size * affine_bytes(GROUP_G2),
        [BUCKETS] = windows_buckets(windows) * backend->bucket_bytes(GROUP_G2),
        [SCRATCH] = backend->scratch_bytes(device, trial->size * windows.count)};
    TRY(ALLOCATE(trial->values, trial->size));
    TRY(ALLOCATE(trial->stored, bytes[BASES]));
    TRY(ALLOCATE(trial->sums, windows_banks(windows) * (windows_bank_bits(windows) + 1)));
    for (place_id_t id = 0; id < PLACE_COUNT; id++)
        TRY(backend->allocate(device, &trial->places[id], bytes[id]));
    TRY(backend->open_queue(device, &trial->queue, false));
    fr_t log;
    TRY(test_ntts(trial, (uint32_t)min_size(trial->log_size, SECTOR_LIKE_LOG_SIZE), &log));
    TRY(test_ntts(trial, trial->log_size, &log));
    TRY(test_sum(trial, GROUP_G1, log));
    return test_sum(trial, GROUP_G2, log);
}

status_t backend_self_test(device_t *device, double *busy_seconds) {
    const backend_t *backend = device->backend;
    trial_t trial = {.backend = backend,
                     .log_size = backend->uses_host_memory ? HOST_LOG_SIZE : GPU_LOG_SIZE,
                     .g = fr_inverse(fr_from_u64(7))}; /* of full width and of full order */
    trial.size = (size_t)1 << trial.log_size;
    trial.windows = backend_windows(backend, trial.size, MAX_TEST_BUCKETS);
    status_t status = run(&trial, device);
    if (trial.queue)
        backend->close_queue(trial.queue);
    for (place_id_t id = 0; id < PLACE_COUNT; id++)
        backend->release(device, trial.places[id]);
    free(trial.values);
    free(trial.stored);
    free(trial.sums);
    *busy_seconds += trial.busy_seconds;
    /* The bases were good when they were uploaded. */
    return status == STATUS_BAD_KEY ? wrong("decoding points") : status;
}
