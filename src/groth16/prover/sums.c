#include "groth16/prover/sums.h"

#include <stdlib.h>

#include "base/memory.h"
#include "groth16/prover/quotient.h"
#include "groth16/prover/stream.h"
#include "groth16/prover/turns.h"

enum { STAGES_PER_SLICE = 32 };

static status_t make_witnesses(call_t *call, const witnesses_t *witnesses, const batch_t *batch) {
    const backend_t *backend = backend_of(call);
    const circuit_t *circuit = witnesses->circuit;
    witness_shape_t shape = circuit->header.witness;
    size_t stride = witness_bytes(shape);
    call_enter(call, PHASE_WITNESS);
    if (!call->workspace.has_tables)
        TRY(backend->upload(call->queue, witnesses->tables, circuit->tables,
                            circuit->header.bytes));
    call->workspace.has_tables = true;
    TRY(backend->zero(call->queue, witnesses->memory, stride * batch->partitions));
    for (uint32_t p = 0; p < batch->partitions && batch->advice[p]; p++) {
        place_t advice = place_plus(witnesses->memory, p * stride + WITNESS_ADVICE_OFFSET);
        TRY(backend->upload(call->queue, advice, batch->advice[p],
                            shape.advice * sizeof(scalar_t)));
    }
    for (size_t stage = 0; stage < circuit->stage_count; stage++) {
        if (stage % STAGES_PER_SLICE == STAGES_PER_SLICE - 1)
            TRY(call_end_slice(call));
        TRY(backend->run_stage(call->queue, witnesses, circuit->stages[stage]));
    }
    for (uint32_t p = 0; p < batch->partitions && batch->advice[p]; p++) {
        uint32_t fault = 0;
        place_t flag = place_plus(witnesses->memory, p * stride + WITNESS_FAULT_OFFSET);
        TRY(backend->download(call->queue, &fault, flag, sizeof fault));
        if (fault)
            return failure(STATUS_UNSATISFIED, "partition %u does not satisfy the circuit", p);
    }
    return call_end_slice(call);
}

static status_t clear_buckets(call_t *call, buckets_t *buckets, section_id_t section, size_t at,
                              uint32_t banks, uint32_t bank_bits) {
    const plan_t *plan = &call->workspace.plan;
    *buckets = (buckets_t){.group = section_group(section),
                           .banks = banks,
                           .bank_bits = bank_bits,
                           .memory = workspace_at(call, at),
                           .scratch = workspace_at(call, plan->scratch_at),
                           .max_terms = plan->max_terms};
    size_t bytes = ((size_t)banks << bank_bits) * backend_of(call)->bucket_bytes(buckets->group);
    return backend_of(call)->zero(call->queue, buckets->memory, bytes);
}

static size_t folded_bytes(const buckets_t *buckets) {
    return point_bytes(buckets->group) * buckets->banks * (buckets->bank_bits + 1);
}

static status_t fold(call_t *call, void **folded, const buckets_t *buckets) {
    free(*folded); /* from before a displacement */
    *folded = memory_allocate(folded_bytes(buckets), 1);
    if (!*folded)
        return STATUS_NO_MEMORY;
    TRY(backend_of(call)->fold(call->queue, *folded, buckets));
    return call_end_slice(call);
}

/* ---- The lists: one pass serves all partitions ---- */

typedef struct {
    const witnesses_t *witnesses;
    variable_index_t index;
    list_t list;
    windows_t windows;
    phase_t field_phase;
    buckets_t bits, fields;
    bool has_bits;
} list_pass_t;

typedef uint32_t (*rank_t)(variable_index_t index, list_t list, uint32_t variable);

static uint32_t rank_of_all(variable_index_t index, list_t list, uint32_t variable) {
    return list_rank(index, list, variable);
}

static uint32_t rank_of_fields(variable_index_t index, list_t list, uint32_t variable) {
    return list_field_rank(index, list, variable);
}

/* The last variable up to `end` with at most `wanted` members before it. */
static uint32_t last_with_rank(const list_pass_t *pass, rank_t rank, size_t wanted, uint32_t end) {
    uint32_t begin = 0;
    while (begin < end) {
        uint32_t middle = end - (end - begin) / 2;
        if (rank(pass->index, pass->list, middle) <= wanted)
            begin = middle;
        else
            end = middle - 1;
    }
    return begin;
}

static status_t add_list_piece(call_t *call, void *context, const piece_t *piece, place_t bases) {
    list_pass_t *pass = context;
    uint32_t variables = pass->witnesses->circuit->header.witness.variables;
    uint32_t first = last_with_rank(pass, rank_of_all, piece->first, variables);
    uint32_t end = last_with_rank(pass, rank_of_all, piece->first + piece->count, variables);
    uint32_t field = rank_of_fields(pass->index, pass->list, first);
    uint32_t end_field = rank_of_fields(pass->index, pass->list, end);
    members_t members = {pass->list, first, end, bases};
    bool queued = end_field - field < piece->count;
    if (queued) {
        call_enter(call, PHASE_BIT_SUMS);
        pass->has_bits = true;
        TRY(backend_of(call)->add_bits(call->queue, &pass->bits, pass->witnesses, &members));
    }
    size_t step = pass->fields.max_terms / pass->windows.count / pass->witnesses->partitions;
    for (size_t done = field; done < end_field; done += step, queued = true) {
        if (queued)
            TRY(call_end_slice(call));
        call_enter(call, pass->field_phase);
        size_t skipped = rank_of_all(pass->index, pass->list, members.first) - piece->first;
        members.end = last_with_rank(pass, rank_of_fields, done + step, end);
        members.bases = place_plus(bases, skipped * affine_bytes(pass->fields.group));
        TRY(backend_of(call)->add_fields(call->queue, &pass->fields, pass->windows, pass->witnesses,
                                         &members));
        members.first = members.end;
    }
    return STATUS_OK;
}

static status_t sum_list(folded_t *folded, call_t *call, const witnesses_t *witnesses,
                         section_id_t section) {
    const plan_t plan = call->workspace.plan;
    uint32_t partitions = witnesses->partitions;
    list_pass_t pass = {.witnesses = witnesses,
                        .index = circuit_program(witnesses->circuit).variables,
                        .list = section_list(section),
                        .windows = plan.windows[section],
                        .field_phase = section == SECTION_B_G2 ? PHASE_B_G2_MSM : PHASE_TAIL_MSM};
    call_enter(call, pass.field_phase);
    TRY(clear_buckets(call, &pass.bits, section, plan.buckets_at, bit_banks(partitions),
                      bit_bank_bits(partitions)));
    TRY(clear_buckets(call, &pass.fields, section, plan.field_buckets_at,
                      windows_banks(pass.windows) * partitions, windows_bank_bits(pass.windows)));
    TRY(stream_section(call, section, add_list_piece, &pass));
    if (pass.has_bits) {
        call_enter(call, PHASE_BIT_SUMS);
        TRY(fold(call, &folded->bits, &pass.bits));
    }
    call_enter(call, pass.field_phase);
    TRY(fold(call, &folded->fields[0], &pass.fields));
    for (uint32_t p = 0; p < partitions; p++) {
        folded->fields[p] = (char *)folded->fields[0] + folded_bytes(&pass.fields) / partitions * p;
        folded->windows[p] = pass.windows;
    }
    folded->partitions_done = partitions;
    return STATUS_OK;
}

/* ---- The quotient: one partition at a time ---- */

typedef struct {
    windows_t windows;
    buckets_t buckets;
    place_t scalars;
} quotient_pass_t;

static status_t add_quotient_piece(call_t *call, void *context, const piece_t *piece,
                                   place_t bases) {
    const quotient_pass_t *pass = context;
    place_t scalars = place_plus(pass->scalars, piece->first * sizeof(scalar_t));
    return backend_of(call)->add_scalars(call->queue, &pass->buckets, pass->windows, bases, scalars,
                                         piece->count);
}

static status_t sum_next_quotient(folded_t *folded, call_t *call, const witnesses_t *witnesses) {
    const plan_t plan = call->workspace.plan;
    uint32_t partition = folded->partitions_done;
    quotient_pass_t pass = {.windows = plan.windows[SECTION_H],
                            .scalars = workspace_at(call, plan.quotient_at)};
    TRY(quotient_scalars(call, witnesses, partition));
    call_enter(call, PHASE_MSM_H);
    TRY(clear_buckets(call, &pass.buckets, SECTION_H, plan.buckets_at, windows_banks(pass.windows),
                      windows_bank_bits(pass.windows)));
    TRY(stream_section(call, SECTION_H, add_quotient_piece, &pass));
    TRY(fold(call, &folded->fields[partition], &pass.buckets));
    folded->windows[partition] = pass.windows;
    folded->partitions_done++;
    return STATUS_OK;
}

status_t sums_advance(sums_t *sums, call_t *call, const batch_t *batch) {
    witnesses_t witnesses = {call->key->circuit, workspace_at(call, 0),
                             workspace_at(call, call->workspace.plan.witnesses_at),
                             batch->partitions};
    TRY(make_witnesses(call, &witnesses, batch));
    for (section_id_t section = SECTION_L; section < SECTION_COUNT; section++) {
        if (sums->sections[section].partitions_done == 0)
            TRY(sum_list(&sums->sections[section], call, &witnesses, section));
    }
    folded_t *quotients = &sums->sections[SECTION_H];
    while (quotients->partitions_done < batch->partitions) {
        TRY(sum_next_quotient(quotients, call, &witnesses));
        if (batch->on_progress)
            batch->on_progress(batch->context, quotients->partitions_done);
    }
    return STATUS_OK;
}

void sums_free(sums_t *sums) {
    for (section_id_t section = 0; section < SECTION_COUNT; section++) {
        free(sums->sections[section].bits);
        for (size_t p = 0; p < (section == SECTION_H ? MAX_PARTITIONS : 1); p++)
            free(sums->sections[section].fields[p]);
    }
}
