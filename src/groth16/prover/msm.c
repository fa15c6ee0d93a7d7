#include "groth16/prover/msm.h"

#include <stdlib.h>

#include "base/memory.h"
#include "groth16/prover/instance_classes.h"
#include "groth16/prover/quotient.h"
#include "groth16/prover/stream.h"
#include "groth16/prover/witness.h"

static status_t clear_buckets(prove_op_t *op, buckets_t *buckets, section_id_t section, size_t at,
                              uint32_t banks, uint32_t bank_bits) {
    const plan_t *plan = &op->workspace->plan;
    *buckets = (buckets_t){.group = section_group(section),
                           .banks = banks,
                           .bank_bits = bank_bits,
                           .memory = workspace_at(op, at),
                           .scratch = workspace_at(op, plan_area(plan, section)->scratch_at),
                           .max_terms = plan->max_terms};
    size_t bytes = ((size_t)banks << bank_bits) * op->backend->bucket_bytes(buckets->group);
    return op->backend->zero(op->queue, buckets->memory, bytes);
}

static size_t bucket_sums_bytes(const buckets_t *buckets) {
    return point_bytes(buckets->group) * buckets->banks * (buckets->bank_bits + 1);
}

static status_t reduce_buckets(prove_op_t *op, void **reduced, const buckets_t *buckets) {
    free(*reduced); /* from before a displacement */
    *reduced = memory_allocate(bucket_sums_bytes(buckets), 1);
    if (!*reduced)
        return STATUS_NO_MEMORY;
    TRY(op->backend->msm_reduce(op->queue, *reduced, buckets));
    return op_end_slice(op);
}

/* The length of the fewest even runs, of at most `most` each, that make up `count`. */
static size_t even_run(size_t count, size_t most) {
    return count <= most ? most : divide_up(count, divide_up(count, most));
}

/* ---- The queries: one pass serves all partitions ---- */

static witnesses_t one_witness(const witnesses_t *witnesses, uint32_t partition) {
    witnesses_t one = *witnesses;
    one.memory = place_plus(one.memory, partition * witness_bytes(one.circuit->header.witness));
    one.partitions = 1;
    return one;
}

static status_t find_leaders(uint32_t *leaders, prove_op_t *op, witnesses_t witness) {
    place_t table = workspace_at(op, op->workspace->plan.classes_at);
    place_t found = workspace_at(op, op->workspace->plan.class_instances_at);
    TRY(op->backend->zero(op->queue, table, equal_table_words(op->circuit) * sizeof(uint32_t)));
    TRY(op->backend->find_equal(op->queue, found, table, &witness));
    return op->backend->download(op->queue, leaders, found,
                                 op->circuit->header.instances * sizeof *leaders);
}

/* The classes and their instances take the place of the table and the leaders that they came from.
 */
static status_t install_classes(const instance_classes_t *classes, prove_op_t *op,
                                const witnesses_t *witnesses) {
    const instance_class_t *all = classes->classes;
    place_t instances = workspace_at(op, op->workspace->plan.class_instances_at);
    TRY(op->backend->upload(op->queue, workspace_at(op, op->workspace->plan.classes_at), all,
                            (classes->count + 1) * sizeof *all));
    TRY(op->backend->upload(op->queue, instances, classes->instances,
                            all[classes->count].first_instance * sizeof *classes->instances));
    for (uint32_t p = 0; p < witnesses->partitions; p++) {
        witnesses_t witness = one_witness(witnesses, p);
        TRY(op->backend->mark_shared(op->queue, &witness, instances,
                                     all[classes->first_class[p]].first_instance,
                                     all[classes->first_class[p + 1]].first_instance));
    }
    return STATUS_OK;
}

/* Finds each witness's equal instances, and has the MSMs leave their variables to the classes. */
static status_t share_scalars(instance_classes_t *classes, prove_op_t *op,
                              const witnesses_t *witnesses) {
    size_t instances = op->circuit->header.instances;
    uint32_t *leaders = NULL;
    status_t status = STATUS_OK;
    TRY(ALLOCATE(leaders, witnesses->partitions * instances));
    for (uint32_t p = 0; p < witnesses->partitions; p++)
        TRY_OUT(find_leaders(leaders + p * instances, op, one_witness(witnesses, p)));
    TRY_OUT(instance_classes_make(classes, op->circuit, witnesses->partitions, leaders,
                                  op->workspace->plan.sum_bytes));
    if (classes->count > 0)
        status = install_classes(classes, op, witnesses);
out:
    free(leaders);
    return status;
}

typedef struct {
    const witnesses_t *witnesses;
    variable_index_t index;
    query_t query;
    windows_t windows;
    phase_t field_phase;
    buckets_t bits, fields;
    bool has_bits;
    const instance_classes_t *classes;
    shared_sums_t shared; /* of the classes that reach into the latest chunk */
} query_pass_t;

/* The last variable up to `end` with at most `wanted` field members before it. */
static uint32_t after_fields(const query_pass_t *pass, size_t wanted, uint32_t end) {
    uint32_t begin = 0;
    while (begin < end) {
        uint32_t middle = end - (end - begin) / 2;
        if (query_field_rank(pass->index, pass->query, middle) <= wanted)
            begin = middle;
        else
            end = middle - 1;
    }
    return begin;
}

static status_t add_shared_bases(prove_op_t *op, query_pass_t *pass, const members_t *members) {
    const instance_classes_t *classes = pass->classes;
    shared_sums_t *shared = &pass->shared;
    while (shared->end_class < classes->count &&
           classes->extents[shared->end_class].earliest < members->end)
        shared->end_class++;
    while (shared->first_class < shared->end_class &&
           classes->extents[shared->first_class].end <= members->first)
        shared->first_class++;
    if (shared->first_class == shared->end_class)
        return STATUS_OK;
    shared->first_sum = classes->classes[shared->first_class].first_sum[pass->query];
    shared->end_sum = classes->classes[shared->end_class].first_sum[pass->query];
    return op->backend->sum_shared_bases(op->queue, shared, pass->witnesses, members);
}

static status_t add_unshared_fields(prove_op_t *op, const query_pass_t *pass, members_t all) {
    if (pass->classes->count > 0)
        all.end = (uint32_t)min_size(all.end, pass->classes->unshared_end);
    size_t first = query_field_rank(pass->index, pass->query, all.first);
    size_t end = query_field_rank(pass->index, pass->query, all.end);
    size_t most = pass->fields.max_terms / pass->windows.count / pass->witnesses->partitions;
    size_t step = even_run(less_or_zero(end, first), most);
    members_t members = all;
    for (size_t done = first; done < end; done += step, members.first = members.end) {
        if (done > first)
            TRY(op_end_slice(op));
        size_t skipped = query_rank(pass->index, pass->query, members.first) -
                         query_rank(pass->index, pass->query, all.first);
        members.end = after_fields(pass, done + step, all.end);
        members.bases = place_plus(all.bases, skipped * affine_bytes(pass->fields.group));
        TRY(op->backend->msm_add_witness(op->queue, &pass->fields, pass->windows, pass->witnesses,
                                         &members));
    }
    return STATUS_OK;
}

static status_t add_query_bases(prove_op_t *op, void *context, uint32_t first, uint32_t count,
                                place_t bases) {
    query_pass_t *pass = context;
    uint32_t variables = pass->witnesses->circuit->header.witness.variables;
    members_t members = {
        pass->query, query_variable_at(pass->index, pass->query, first, 0, variables),
        query_variable_at(pass->index, pass->query, first + count, 0, variables), bases};
    uint32_t fields = query_field_rank(pass->index, pass->query, members.end) -
                      query_field_rank(pass->index, pass->query, members.first);
    if (fields < count) {
        op_enter(op, PHASE_BIT_MSM);
        pass->has_bits = true;
        TRY(op->backend->msm_add_bits(op->queue, &pass->bits, pass->witnesses, &members));
        if (fields == 0)
            return STATUS_OK;
        TRY(op_end_slice(op));
    }
    op_enter(op, pass->field_phase);
    TRY(add_shared_bases(op, pass, &members));
    return add_unshared_fields(op, pass, members);
}

/* The number of that class's first sum; or, for one past the last, their count. */
static uint32_t first_sum(const query_pass_t *pass, uint32_t number) {
    return pass->classes->count ? pass->classes->classes[number].first_sum[pass->query] : 0;
}

static shared_sums_t sums_of_partition(const query_pass_t *pass, uint32_t partition) {
    shared_sums_t shared = pass->shared;
    shared.first_class = pass->classes->first_class[partition];
    shared.end_class = pass->classes->first_class[partition + 1];
    shared.first_sum = first_sum(pass, shared.first_class);
    shared.end_sum = first_sum(pass, shared.end_class);
    return shared;
}

/* Adds that many of each partition's sums in one operation, since each operation ends in a
 * millisecond or two of retries for crowded buckets. Zero scalars pad a partition that has fewer.
 * The pass is over, so the stream buffers are free to hold bases and scalars. */
static status_t add_some_sums(prove_op_t *op, const query_pass_t *pass, size_t skipped,
                              size_t count) {
    place_t bases = workspace_at(op, op->workspace->plan.queries.stream_at[0]);
    place_t scalars = workspace_at(op, op->workspace->plan.queries.stream_at[1]);
    uint32_t partitions = pass->witnesses->partitions;
    TRY(op->backend->zero(op->queue, scalars, partitions * count * sizeof(scalar_t)));
    for (uint32_t p = 0; p < partitions; p++) {
        witnesses_t witness = one_witness(pass->witnesses, p);
        shared_sums_t shared = sums_of_partition(pass, p);
        shared.first_sum = (uint32_t)min_size(shared.first_sum + skipped, shared.end_sum);
        shared.end_sum = (uint32_t)min_size(shared.first_sum + count, shared.end_sum);
        if (shared.first_sum < shared.end_sum)
            TRY(op->backend->list_shared_terms(
                op->queue, place_plus(bases, p * count * affine_bytes(shared.group)),
                place_plus(scalars, p * count * sizeof(scalar_t)), &shared, &witness));
    }
    TRY(op->backend->msm_add_dense(op->queue, &pass->fields, pass->windows, bases, scalars, count));
    return op_end_slice(op);
}

static status_t add_shared_sums(prove_op_t *op, const query_pass_t *pass) {
    uint32_t partitions = pass->witnesses->partitions;
    size_t most = 0;
    for (uint32_t p = 0; p < partitions; p++) {
        shared_sums_t shared = sums_of_partition(pass, p);
        most = max_size(most, shared.end_sum - shared.first_sum);
    }
    if (most == 0)
        return STATUS_OK;
    size_t room = min_size(op->workspace->plan.stream_bytes / affine_bytes(pass->shared.group),
                           pass->fields.max_terms / pass->windows.count);
    size_t step = even_run(most, room / partitions);
    for (size_t done = 0; done < most; done += step)
        TRY(add_some_sums(op, pass, done, min_size(step, most - done)));
    return STATUS_OK;
}

/* Fewer terms may be worth fewer buckets. */
static windows_t query_windows(const prove_op_t *op, const instance_classes_t *classes,
                               uint32_t partitions, section_id_t section) {
    windows_t planned = op->workspace->plan.windows[section];
    query_t query = section_query(section);
    size_t fields = query_field_rank(circuit_program(op->circuit).variables, query,
                                     op->circuit->header.witness.variables);
    return classes->count == 0
               ? planned
               : backend_windows(op->backend, fields - classes->spared[query] / partitions,
                                 windows_buckets(planned));
}

static status_t msm_query(bucket_sums_t *reduced, prove_op_t *op, const witnesses_t *witnesses,
                          const instance_classes_t *classes, section_id_t section) {
    const plan_t plan = op->workspace->plan;
    uint32_t partitions = witnesses->partitions;
    query_pass_t pass = {.witnesses = witnesses,
                         .index = circuit_program(witnesses->circuit).variables,
                         .query = section_query(section),
                         .windows = query_windows(op, classes, partitions, section),
                         .field_phase = section == SECTION_B_G2 ? PHASE_B_G2_MSM : PHASE_TAIL_MSM,
                         .classes = classes,
                         .shared = {.query = section_query(section),
                                    .group = section_group(section),
                                    .classes = workspace_at(op, plan.classes_at),
                                    .instances = workspace_at(op, plan.class_instances_at),
                                    .memory = workspace_at(op, plan.sums_at)}};
    op_enter(op, pass.field_phase);
    TRY(clear_buckets(op, &pass.bits, section, plan.queries.buckets_at, bit_banks(partitions),
                      bit_bank_bits(partitions) + plan.spare_bit_bank_bits));
    TRY(clear_buckets(op, &pass.fields, section, plan.field_buckets_at,
                      windows_banks(pass.windows) * partitions, windows_bank_bits(pass.windows)));
    if (classes->count > 0)
        TRY(op->backend->zero(op->queue, pass.shared.memory,
                              first_sum(&pass, classes->count) * point_bytes(pass.shared.group)));
    TRY(stream_section(op, section, add_query_bases, &pass));
    if (pass.has_bits) {
        op_enter(op, PHASE_BIT_MSM);
        TRY(reduce_buckets(op, &reduced->bits, &pass.bits));
    }
    op_enter(op, pass.field_phase);
    TRY(add_shared_sums(op, &pass));
    TRY(reduce_buckets(op, &reduced->fields[0], &pass.fields));
    for (uint32_t p = 0; p < partitions; p++) {
        reduced->fields[p] =
            (char *)reduced->fields[0] + bucket_sums_bytes(&pass.fields) / partitions * p;
        reduced->windows[p] = pass.windows;
    }
    reduced->partitions_done = partitions;
    return STATUS_OK;
}

/* ---- The quotient: one partition at a time ---- */

typedef struct {
    windows_t windows;
    buckets_t buckets;
    place_t scalars;
} quotient_pass_t;

static status_t add_quotient_bases(prove_op_t *op, void *context, uint32_t first, uint32_t count,
                                   place_t bases) {
    const quotient_pass_t *pass = context;
    size_t step = even_run(count, pass->buckets.max_terms / pass->windows.count);
    for (size_t done = 0; done < count; done += step)
        TRY(op->backend->msm_add_dense(op->queue, &pass->buckets, pass->windows,
                                       place_plus(bases, done * sizeof(g1_affine_t)),
                                       place_plus(pass->scalars, (first + done) * sizeof(scalar_t)),
                                       min_size(step, count - done)));
    return STATUS_OK;
}

static status_t msm_next_quotient(bucket_sums_t *reduced, prove_op_t *op,
                                  const witnesses_t *witnesses, spill_t *spill) {
    const plan_t plan = op->workspace->plan;
    uint32_t partition = reduced->partitions_done;
    quotient_pass_t pass = {.windows = plan.windows[SECTION_H],
                            .scalars = workspace_at(op, plan.upper_at)};
    TRY(quotient_scalars(op, witnesses, partition, spill));
    op_enter(op, PHASE_MSM_H);
    TRY(clear_buckets(op, &pass.buckets, SECTION_H, plan.quotient.buckets_at,
                      windows_banks(pass.windows), windows_bank_bits(pass.windows)));
    TRY(stream_section(op, SECTION_H, add_quotient_bases, &pass));
    TRY(reduce_buckets(op, &reduced->fields[partition], &pass.buckets));
    reduced->windows[partition] = pass.windows;
    reduced->partitions_done++;
    return STATUS_OK;
}

/* ---- All of them ---- */

typedef struct {
    msm_results_t *results;
    const batch_t *batch;
    witnesses_t witnesses;
    instance_classes_t classes;
    spill_t spill;
} msm_job_t;

static void report_progress(const batch_t *batch, uint32_t partitions_done) {
    if (batch->on_progress)
        batch->on_progress(batch->context, partitions_done);
}

/* Does what is left of one section. */
static status_t msm_section(prove_op_t *op, void *context, section_id_t section) {
    msm_job_t *job = context;
    bucket_sums_t *reduced = &job->results->sections[section];
    while (reduced->partitions_done < job->batch->partitions) {
        if (section != SECTION_H)
            return msm_query(reduced, op, &job->witnesses, &job->classes, section);
        TRY(msm_next_quotient(reduced, op, &job->witnesses, &job->spill));
        if (op->turn) /* a branch may end before the others */
            report_progress(job->batch, reduced->partitions_done);
    }
    return STATUS_OK;
}

static status_t msm_sections(prove_op_t *op, msm_job_t *job, branch_queues_t *queues) {
    if (can_branch(op)) {
        op_enter(op, PHASE_TAIL_MSM);
        TRY(run_branches(op, queues, msm_section, job));
        report_progress(job->batch, job->batch->partitions);
        return STATUS_OK;
    }
    for (section_id_t section = SECTION_L; section < SECTION_COUNT; section++) {
        if (section_is_used(section))
            TRY(msm_section(op, job, section));
    }
    return msm_section(op, job, SECTION_H); /* last, since it may overwrite the witness */
}

status_t msm_advance(msm_results_t *results, prove_op_t *op, const batch_t *batch,
                     branch_queues_t *queues) {
    msm_job_t job = {.results = results, .batch = batch};
    results->h_factor = quotient_factor(op);
    TRY(witnesses_make(&job.witnesses, op, batch));
    status_t status = share_scalars(&job.classes, op, &job.witnesses);
    if (status == STATUS_OK)
        status = msm_sections(op, &job, queues);
    instance_classes_free(&job.classes);
    spill_free(&job.spill);
    return status;
}

void msm_results_free(msm_results_t *results) {
    for (section_id_t section = 0; section < SECTION_COUNT; section++) {
        free(results->sections[section].bits);
        for (size_t p = 0; p < (section == SECTION_H ? MAX_PARTITIONS : 1); p++)
            free(results->sections[section].fields[p]);
    }
}
