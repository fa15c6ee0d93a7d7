#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/parallel.h"
#include "filecoin/formats/bincode.h"
#include "filecoin/post/post.h"
#include "gadgets/poseidon_constants.h"

enum { REASON_BYTES = 160, REASONS_SHOWN = 20 };

typedef struct {
    uint64_t number;
    scalar_t comm_r, comm_c, comm_r_last;
    uint32_t challenges[WINNING_CHALLENGES];
    merkle_proof_t *proofs;
    bool is_malformed;
    bool is_misfit; /* it is malformed only for this circuit: see `fits` */
    circuit_id_t fits;
    char reason[REASON_BYTES]; /* why it is malformed */
    bool claims_hold;
} post_sector_t;

/* The Merkle proofs follow the sectors in the same block. */
typedef struct {
    post_shape_t shape;
    size_t count;
    post_sector_t sectors[];
} post_t;

static status_t in_sector_challenge(status_t status, uint32_t n) {
    return status == STATUS_OK ? status : failure_within(status, "challenge %u", n);
}

static status_t read_sector(post_sector_t *sector, bytes_t rest, post_shape_t shape) {
    TRY(bincode_read_u64(&sector->number, &rest));
    TRY(bincode_read_element(&sector->comm_r, &rest, "comm_r"));
    TRY(bincode_read_count(&rest, 1, "sector proofs"));
    TRY(bincode_read_count(&rest, shape.entry_challenges, "paths"));
    for (uint32_t n = 0; n < shape.entry_challenges; n++)
        TRY(in_sector_challenge(bincode_read_merkle_proof(&sector->proofs[n], &rest, shape.tree),
                                n));
    TRY(bincode_read_element(&sector->comm_c, &rest, "comm_c"));
    return bincode_read_element(&sector->comm_r_last, &rest, "comm_r_last");
}

/* The challenges, or else the nodes that the paths themselves claim to open. */
static status_t check_paths(const post_sector_t *sector, post_shape_t shape, bool as_claimed) {
    if (!same_scalar(poseidon_hash_pair(POSEIDON_2, sector->comm_c, sector->comm_r_last),
                     sector->comm_r))
        return failure(STATUS_BAD_INPUT, "comm_r is not the hash of comm_c and comm_r_last");
    for (uint32_t n = 0; n < shape.entry_challenges; n++) {
        uint64_t node = as_claimed ? sector->proofs[n].position : sector->challenges[n];
        TRY(in_sector_challenge(merkle_proof_check(&sector->proofs[n], shape.tree, node,
                                                   sector->comm_r_last, "comm_r_last"),
                                n));
    }
    return STATUS_OK;
}

static bool claims_hold(const post_sector_t *sector, post_shape_t shape) {
    for (uint32_t n = 0; n < shape.entry_challenges; n++)
        if (sector->proofs[n].position != sector->challenges[n] ||
            !same_scalar(sector->proofs[n].root, sector->comm_r_last))
            return false;
    return true;
}

/* Whether a malformed entry is a whole vanilla proof of another kind of PoSt or size of sector. */
static bool find_fitting_circuit(circuit_id_t *id, bytes_t entry) {
    merkle_proof_t proofs[WINNING_CHALLENGES];
    post_sector_t sector = {.proofs = proofs};
    for (size_t i = 0; i < CIRCUIT_COUNT; i++) {
        *id = circuit_id_at(i);
        if ((id->kind == KIND_WINDOW_POST || id->kind == KIND_WINNING_POST) &&
            read_sector(&sector, entry, post_shape(*id)) == STATUS_OK)
            return true;
    }
    return false;
}

static void keep_reason(char reason[REASON_BYTES]) {
    (void)snprintf(reason, REASON_BYTES, "%s", status_message());
}

typedef struct {
    task_t *task;
    const request_t *request;
} post_decode_job_t;

static status_t decode_sectors(void *context, size_t begin, size_t end) {
    const post_decode_job_t *job = context;
    post_t *post = job->task->vanilla;
    for (size_t i = begin; i < end; i++) {
        post_sector_t *sector = &post->sectors[i];
        for (uint32_t n = 0; n < post->shape.entry_challenges; n++)
            sector->challenges[n] = (uint32_t)post_challenge(job->request, sector->number, i, n);
        sector->is_malformed =
            read_sector(sector, job->request->vanilla_proofs[i], post->shape) != STATUS_OK;
        if (sector->is_malformed) {
            keep_reason(sector->reason);
            sector->is_misfit =
                find_fitting_circuit(&sector->fits, job->request->vanilla_proofs[i]);
        } else {
            sector->claims_hold = claims_hold(sector, post->shape);
        }
    }
    return STATUS_OK;
}

static uint32_t slot_advice(post_shape_t shape) {
    return 3 + shape.slot_challenges * (1 + tree_siblings(shape.tree));
}

/* Slots past the last sector repeat it. */
static status_t put_slots(void *context, size_t begin, size_t end) {
    const task_t *task = context;
    const post_t *post = task->vanilla;
    post_shape_t shape = post->shape;
    for (size_t slot = begin; slot < end; slot++) {
        const post_sector_t *sector = &post->sectors[min_size(slot, post->count - 1)];
        size_t first = slot * shape.slot_challenges % shape.entry_challenges;
        scalar_t *inputs = task->advice + 1 + slot * (1 + shape.slot_challenges);
        scalar_t *advice = task->advice + task->inputs + slot * slot_advice(shape);
        *advice++ = sector->comm_r_last;
        *advice++ = sector->comm_c;
        *advice++ = *inputs++ = sector->comm_r;
        for (size_t n = first; n < first + shape.slot_challenges; n++) {
            *inputs++ = scalar_from_u64(sector->challenges[n]);
            *advice++ = sector->proofs[n].leaf;
            advice = merkle_proof_put_siblings(advice, &sector->proofs[n], shape.tree);
        }
    }
    return STATUS_OK;
}

static status_t check_count(circuit_id_t id, size_t count) {
    uint32_t most = id.kind == KIND_WINNING_POST ? 1 : post_shape(id).slots;
    if (count == 0)
        return failure(STATUS_BAD_INPUT, "the request has no sectors");
    if (count > most)
        return failure(STATUS_BAD_INPUT, "too many sectors: the request has %zu, and %s takes %u",
                       count, circuit_id_name(id), most);
    return STATUS_OK;
}

static status_t read_numbers(post_t *post, const request_t *request) {
    for (size_t i = 0; i < post->count; i++) {
        bytes_t rest = request->vanilla_proofs[i];
        if (bincode_read_u64(&post->sectors[i].number, &rest) != STATUS_OK)
            return failure(STATUS_BAD_INPUT,
                           "vanilla proof %zu has %zu bytes, too few to name its sector", i,
                           rest.length);
        uint64_t number = post->sectors[i].number;
        if (i == 0 || post->sectors[i - 1].number < number)
            continue;
        for (size_t j = 0; j < i; j++)
            if (post->sectors[j].number == number)
                return failure(STATUS_BAD_INPUT,
                               "sector %" PRIu64 " is repeated, in vanilla proofs %zu and %zu",
                               number, j, i);
        return failure(STATUS_BAD_INPUT,
                       "the sectors are not in ascending order: sector %" PRIu64
                       " follows sector %" PRIu64 ", and the network would reject the proof",
                       number, post->sectors[i - 1].number);
    }
    return STATUS_OK;
}

/* How many paths a reader can begin before the entry ends: a short one must not cost as much
 * memory as a whole one. */
static size_t paths_begun(bytes_t entry, post_shape_t shape) {
    size_t least_path_bytes = tree_siblings(shape.tree) * sizeof(scalar_t);
    return min_size(shape.entry_challenges, entry.length / least_path_bytes + 1);
}

static status_t allocate_post(task_t *task, post_shape_t shape, const request_t *request) {
    size_t count = request->vanilla_proof_count;
    size_t paths = 0;
    for (size_t i = 0; i < count; i++)
        paths += paths_begun(request->vanilla_proofs[i], shape);
    TRY(task_allocate_vanilla(task, sizeof(post_t) + count * sizeof(post_sector_t) +
                                        paths * sizeof(merkle_proof_t)));
    post_t *post = task->vanilla;
    post->shape = shape;
    post->count = count;
    merkle_proof_t *proofs = (void *)&post->sectors[count];
    for (size_t i = 0; i < count; proofs += paths_begun(request->vanilla_proofs[i++], shape))
        post->sectors[i].proofs = proofs;
    return STATUS_OK;
}

status_t post_decode(task_t *task, const request_t *request) {
    TRY(registered_proof_check(request->kind, request->registered_proof));
    circuit_id_t id = {request->kind, registered_size(request->registered_proof)};
    post_shape_t shape = post_shape(id);
    scalar_t randomness;
    TRY(element_from_bytes(&randomness, request->randomness, "the randomness"));
    TRY(check_count(id, request->vanilla_proof_count));
    TRY(allocate_post(task, shape, request));
    post_t *post = task->vanilla;
    TRY(read_numbers(post, request));
    TRY(parallel_for(post->count, 32, decode_sectors, &(post_decode_job_t){task, request}));

    task->defers_check = true;
    for (size_t i = 0; i < post->count; i++) {
        if (post->sectors[i].is_malformed)
            return post_check(task);
        task->defers_check &= post->sectors[i].claims_hold;
    }
    TRY(task_allocate_advice(task, id, post_inputs(shape), shape.slots * slot_advice(shape)));
    return parallel_for(shape.slots, 128, put_slots, task);
}

typedef enum {
    SECTOR_SOUND,
    SECTOR_BAD,
    SECTOR_OTHER_CHALLENGES, /* its paths hash to its root, but open other nodes */
    SECTOR_OTHER_CIRCUIT,
    VERDICT_COUNT
} sector_verdict_t;

typedef struct {
    sector_verdict_t verdict;
    char reason[REASON_BYTES];
} sector_finding_t;

typedef struct {
    const post_t *post;
    sector_finding_t *findings;
} post_check_job_t;

static sector_verdict_t judge(char reason[REASON_BYTES], const post_sector_t *sector,
                              post_shape_t shape) {
    if (sector->is_malformed) {
        memcpy(reason, sector->reason, REASON_BYTES);
        return sector->is_misfit ? SECTOR_OTHER_CIRCUIT : SECTOR_BAD;
    }
    if (check_paths(sector, shape, false) == STATUS_OK)
        return SECTOR_SOUND;
    keep_reason(reason);
    return !sector->claims_hold && check_paths(sector, shape, true) == STATUS_OK
               ? SECTOR_OTHER_CHALLENGES
               : SECTOR_BAD;
}

static status_t check_sectors(void *context, size_t begin, size_t end) {
    const post_check_job_t *job = context;
    for (size_t i = begin; i < end; i++)
        job->findings[i].verdict =
            judge(job->findings[i].reason, &job->post->sectors[i], job->post->shape);
    return STATUS_OK;
}

/* The numbers come first, because even a full partition's fit in a message. */
static status_t blame_sectors(const post_check_job_t *job) {
    text_t numbers = {0};
    text_t reasons = {0};
    size_t bad = 0;
    for (size_t i = 0; i < job->post->count; i++) {
        if (job->findings[i].verdict != SECTOR_BAD)
            continue;
        uint64_t number = job->post->sectors[i].number;
        task_add_bad_sector(number);
        text_printf(&numbers, "%s%" PRIu64, bad ? ", " : "", number);
        if (bad++ < REASONS_SHOWN)
            text_printf(&reasons, "; sector %" PRIu64 ": %s", number, job->findings[i].reason);
    }
    status_t status = numbers.failed ? text_status(&numbers) : text_status(&reasons);
    if (status == STATUS_OK)
        status = failure(STATUS_BAD_INPUT,
                         "%zu bad sector%s of %zu: %s%s%s. The data is at fault: repair what is "
                         "listed, or prove the partition without it",
                         bad, bad == 1 ? "" : "s", job->post->count, numbers.bytes, reasons.bytes,
                         bad > REASONS_SHOWN ? "; and so on" : "");
    text_free(&numbers);
    text_free(&reasons);
    return status;
}

/* A fault of the request comes first and names no bad sector: to declare sound ones faulty would
 * cost their owner fees, and mend nothing. */
static status_t report(const post_check_job_t *job) {
    const post_t *post = job->post;
    size_t counts[VERDICT_COUNT] = {0};
    size_t first[VERDICT_COUNT] = {0};
    for (size_t i = post->count; i-- > 0;) {
        counts[job->findings[i].verdict]++;
        first[job->findings[i].verdict] = i;
    }
    if (counts[SECTOR_OTHER_CIRCUIT])
        return failure_of(CULPRIT_REQUEST, STATUS_BAD_INPUT,
                          "the request is at fault: %zu of its %zu vanilla proofs are for another "
                          "circuit, the first for %s. Check its proof_kind and registered_proof",
                          counts[SECTOR_OTHER_CIRCUIT], post->count,
                          circuit_id_name(post->sectors[first[SECTOR_OTHER_CIRCUIT]].fits));
    size_t at = first[SECTOR_OTHER_CHALLENGES];
    if (counts[SECTOR_OTHER_CHALLENGES])
        return failure_of(
            CULPRIT_REQUEST, STATUS_BAD_INPUT,
            "the request is at fault: %zu of its %zu vanilla proofs are sound, but "
            "answer other challenges (sector %" PRIu64 ": %s). Check that its "
            "randomness, registered_proof and partition_index are those that they were "
            "made for",
            counts[SECTOR_OTHER_CHALLENGES], post->count, post->sectors[at].number,
            job->findings[at].reason);
    return counts[SECTOR_BAD] ? blame_sectors(job) : STATUS_OK;
}

status_t post_check(const task_t *task) {
    post_check_job_t job = {.post = task->vanilla};
    TRY(ALLOCATE(job.findings, job.post->count));
    status_t status = parallel_for(job.post->count, 1, check_sectors, &job);
    if (status == STATUS_OK)
        status = report(&job);
    free(job.findings);
    return status;
}
