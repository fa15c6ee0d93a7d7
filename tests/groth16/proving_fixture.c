#include "groth16/proving_fixture.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/cancel_ctx.h"
#include "groth16/setup.h"
#include "groth16/verify.h"
#include "support/guarded.h"

struct spy spy;

keyed_circuit_t keyed_circuit_make(uint32_t sha_levels, uint32_t poseidon_levels,
                                   uint32_t partitions) {
    return keyed_circuit_of(
        small_circuit_make(sha_levels, poseidon_levels, partitions, random_u64()));
}

keyed_circuit_t keyed_circuit_of(small_circuit_t small) {
    keyed_circuit_t keyed = {.small = small, .folder = "/tmp/czk-prover-XXXXXX"};
    assert_non_null(mkdtemp(keyed.folder));
    (void)snprintf(keyed.params_path, sizeof keyed.params_path, "%s/key.params", keyed.folder);
    (void)snprintf(keyed.vk_path, sizeof keyed.vk_path, "%s/key.vk", keyed.folder);
    assert_ok(groth16_setup(&cpu_backend, keyed.small.circuit, keyed.params_path, keyed.vk_path));
    assert_ok(params_open(&keyed.file, keyed.params_path));
    return keyed;
}

void keyed_circuit_free(keyed_circuit_t *keyed) {
    params_close(keyed->file);
    (void)unlink(keyed->params_path);
    (void)unlink(keyed->vk_path);
    (void)rmdir(keyed->folder);
    small_circuit_free(&keyed->small);
}

#define COUNT(counter) __atomic_add_fetch(&spy.counter, 1, __ATOMIC_SEQ_CST)

static status_t spy_transform(queue_t *queue, place_t vector, uint32_t log_size, ntt_kind_t kind) {
    size_t number = COUNT(ntts);
    if (spy.before_transform)
        spy.before_transform(number);
    return tested.backend->ntt(queue, vector, log_size, kind);
}

static status_t spy_add_dense(queue_t *queue, const buckets_t *buckets, windows_t windows,
                              place_t bases, place_t scalars, size_t count) {
    if (spy.counts_zeros) {
        scalar_t *got = must_allocate(count, sizeof *got);
        assert_ok(tested.backend->download(queue, got, scalars, count * sizeof *got));
        for (size_t i = 0; i < count; i++)
            spy.zero_scalars += fr_is_zero(scalar_as_limbs(got[i]));
        free(got);
    }
    return tested.backend->msm_add_dense(queue, buckets, windows, bases, scalars, count);
}

static status_t spy_read_file(queue_t *queue, place_t to, int descriptor, uint64_t offset,
                              size_t bytes) {
    COUNT(reads);
    return tested.backend->read_file(queue, to, descriptor, offset, bytes);
}

/* The prover allocates and releases under its lock. */
static struct {
    void *handle;
    size_t bytes;
} blocks[4096];

/* Puts a block in the place of another; NULL stands for none. */
static void exchange_block(const void *old, void *handle, size_t bytes) {
    size_t i = 0;
    while (blocks[i].handle != old)
        assert_true(++i < COUNT_OF(blocks));
    spy.held_bytes += bytes - blocks[i].bytes;
    blocks[i].handle = handle;
    blocks[i].bytes = bytes;
}

size_t pretended_free_bytes(void) {
    size_t used = spy.held_bytes + spy.taken_bytes;
    return spy.gpu_bytes - min_size(used, spy.gpu_bytes);
}

static status_t spy_allocate(device_t *device, place_t *place, size_t bytes) {
    if (COUNT(allocations) == spy.failing_allocation ||
        (spy.largest_allocation && bytes > spy.largest_allocation) ||
        (spy.gpu_bytes && bytes > pretended_free_bytes()))
        return failure(STATUS_NO_MEMORY, "the test refuses this allocation");
    TRY(tested.backend->allocate(device, place, bytes));
    if (spy.gpu_bytes)
        exchange_block(NULL, place->handle, bytes);
    return STATUS_OK;
}

static void spy_release(device_t *device, place_t place) {
    if (spy.gpu_bytes && place.handle)
        exchange_block(place.handle, NULL, 0);
    tested.backend->release(device, place);
}

/* The thread that watches a GPU's headroom asks too, outside any work. */
static status_t spy_describe(device_t *device, device_info_t *info) {
    if (cancel_ctx_current())
        COUNT(describes);
    TRY(tested.backend->describe(device, info));
    if (spy.gpu_bytes) {
        info->total_bytes = spy.gpu_bytes;
        info->free_bytes = pretended_free_bytes();
    }
    return STATUS_OK;
}

static status_t spy_evaluate_rows(queue_t *queue, place_t vector, const witnesses_t *witnesses,
                                  uint32_t partition, matrix_id_t matrix) {
    if (witnesses->segment)
        COUNT(segment_rows);
    return tested.backend->evaluate_rows(queue, vector, witnesses, partition, matrix);
}

static status_t spy_mark_shared(queue_t *queue, const witnesses_t *witnesses, place_t instances,
                                uint32_t first, uint32_t end) {
    __atomic_add_fetch(&spy.shared_instances, end - first, __ATOMIC_SEQ_CST);
    return tested.backend->mark_shared(queue, witnesses, instances, first, end);
}

static status_t spy_download(queue_t *queue, void *to, place_t from, size_t bytes) {
    __atomic_add_fetch(&spy.downloaded_bytes, bytes, __ATOMIC_SEQ_CST);
    return tested.backend->download(queue, to, from, bytes);
}

static status_t spy_open_queue(device_t *device, queue_t **queue, bool urgent) {
    COUNT(queues);
    return tested.backend->open_queue(device, queue, urgent);
}

static backend_t spied;

static status_t spy_open(device_t **device, uint32_t ordinal) {
    TRY(tested.backend->open(device, ordinal));
    (*device)->backend = &spied;
    return STATUS_OK;
}

prover_t *open_spied_prover(prover_options_t options) {
    return open_pretended_gpu(options, 0);
}

prover_t *open_pretended_gpu(prover_options_t options, size_t gpu_bytes) {
    spy = (struct spy){.gpu_bytes = gpu_bytes};
    spied = *tested.backend;
    spied.uses_host_memory &= gpu_bytes == 0;
    spied.open = spy_open;
    spied.open_queue = spy_open_queue;
    spied.release = spy_release;
    spied.evaluate_rows = spy_evaluate_rows;
    spied.mark_shared = spy_mark_shared;
    spied.download = spy_download;
    spied.ntt = spy_transform;
    spied.read_file = spy_read_file;
    spied.msm_add_dense = spy_add_dense;
    spied.allocate = spy_allocate;
    spied.describe = spy_describe;
    options.backend = &spied;
    prover_t *prover = NULL;
    assert_ok(prover_open(&prover, &options));
    return prover;
}

proving_key_t *add_key(prover_t *prover, const keyed_circuit_t *keyed, bool resident) {
    proving_key_t *key = NULL;
    assert_ok(prover_add_key(prover, &key, keyed->small.circuit, keyed->file, resident));
    return key;
}

batch_t fixed_batch(const keyed_circuit_t *keyed, uint32_t partitions) {
    static const blinding_t blinding = {{{0x1234567, 89}}, {{0x7654321, 98}}};
    batch_t batch = {.partitions = partitions, .blinding = &blinding};
    for (size_t p = 0; p < partitions; p++)
        batch.advice[p] = keyed->small.advice + p * keyed->small.circuit->header.witness.advice;
    return batch;
}

status_t prove_and_verify(proofs_t *proofs, prover_t *prover, proving_key_t *key,
                          const keyed_circuit_t *keyed, const batch_t *batch) {
    *proofs = (proofs_t){0};
    TRY(prover_prove(prover, key, proofs->bytes, &proofs->timings, batch));
    return groth16_verify(&keyed->file->verifying_key, proofs->bytes, batch->partitions,
                          batch->advice[0], keyed->small.circuit->header.witness.advice);
}

size_t spilled_vectors(const keyed_circuit_t *keyed) {
    return spy.downloaded_bytes / sizeof(fr_t) >> circuit_log_domain(keyed->small.circuit);
}

size_t held_bytes(prover_t *prover) {
    prover_info_t info;
    assert_ok(prover_describe(prover, &info));
    return info.held_bytes;
}
