#include <stdlib.h>

#include "base/parallel.h"
#include "filecoin/fixture.h"
#include "filecoin/formats/bincode.h"
#include "filecoin/post/post.h"
#include "gadgets/poseidon_constants.h"

typedef struct {
    generated_t *generated;
    post_shape_t shape;
    uint64_t seed, first_sector;
} post_job_t;

static void write_sector(const post_job_t *job, size_t position, merkle_proof_t *proofs) {
    uint64_t sector = job->first_sector + position;
    uint32_t count = job->shape.entry_challenges;
    merkle_proof_t *sorted[WINNING_CHALLENGES];
    for (uint32_t n = 0; n < count; n++) {
        sorted[n] = &proofs[n];
        proofs[n].position = post_challenge(&job->generated->request, sector, position, n);
        proofs[n].leaf = fixture_value(job->seed, FIXTURE_LEAF, sector, proofs[n].position);
    }
    sparse_tree_open(job->shape.tree, sorted, count, job->seed ^ sector << 32);
    const scalar_t roots[] = {fixture_value(job->seed, FIXTURE_COMM_C, sector, 0), proofs[0].root};
    scalar_t comm_r = poseidon_hash(POSEIDON_2, roots);

    text_t *payload = &job->generated->payloads[position];
    bincode_write_u64(payload, sector);
    bincode_write_elements(payload, &comm_r, 1);
    bincode_write_u64(payload, 1);
    bincode_write_u64(payload, count);
    for (uint32_t n = 0; n < count; n++)
        bincode_write_merkle_proof(payload, &proofs[n], job->shape.tree);
    bincode_write_elements(payload, roots, COUNT_OF(roots));
}

static status_t write_sectors(void *context, size_t begin, size_t end) {
    const post_job_t *job = context;
    merkle_proof_t *proofs = NULL;
    TRY(ALLOCATE(proofs, job->shape.entry_challenges));
    for (size_t i = begin; i < end; i++)
        write_sector(job, i, proofs);
    free(proofs);
    return STATUS_OK;
}

status_t post_generate(generated_t *generated, const generate_options_t *options) {
    request_t *request = &generated->request;
    circuit_id_t id = {options->kind, registered_size(options->registered_proof)};
    post_job_t job = {generated, post_shape(id), options->seed, request->sector_number};
    uint32_t sectors = 1;
    if (id.kind == KIND_WINDOW_POST) {
        sectors = options->sectors ? options->sectors : job.shape.slots;
        if (sectors > job.shape.slots)
            return failure(STATUS_USAGE, "too many sectors: a partition of %s takes %u",
                           circuit_id_name(id), job.shape.slots);
        request->partition_index = options->partition;
        job.first_sector += (uint64_t)options->partition * job.shape.slots;
    }
    request->sector_number = 0;
    request->randomness =
        generated_digest(generated, 0, fixture_value(options->seed, FIXTURE_RANDOMNESS, 0, 0));
    TRY(generated_allocate_payloads(generated, sectors));
    return parallel_for(sectors, 1, write_sectors, &job);
}
