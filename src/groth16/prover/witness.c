#include "groth16/prover/witness.h"

enum { STAGES_PER_SLICE = 32 };

static status_t run_stages(prove_op_t *op, const witnesses_t *witnesses) {
    const circuit_t *circuit = witnesses->circuit;
    for (size_t stage = 0; stage < circuit->stage_count; stage++) {
        if (stage % STAGES_PER_SLICE == STAGES_PER_SLICE - 1)
            TRY(op_end_slice(op));
        TRY(op->backend->run_stage(op->queue, witnesses, circuit->stages[stage]));
    }
    return STATUS_OK;
}

static status_t load_tables(prove_op_t *op, const witnesses_t *witnesses) {
    const circuit_t *circuit = witnesses->circuit;
    const params_file_t *file = op->file;
    TRY(op->backend->upload(op->queue, witnesses->tables, circuit->tables, circuit->header.bytes));
    if (!witnesses->row_offsets.handle)
        return STATUS_OK;
    status_t status = op->backend->read_file(op->queue, witnesses->row_offsets,
                                             file->prepared->descriptor, file->prepared->offsets_at,
                                             circuit->header.rows * sizeof(row_offset_t));
    if (status == STATUS_IO)
        return failure_within(STATUS_BAD_KEY, "%s, list of offsets", file->prepared_path);
    return status;
}

status_t witnesses_make(witnesses_t *witnesses, prove_op_t *op, const batch_t *batch) {
    const backend_t *backend = op->backend;
    const circuit_t *circuit = op->circuit;
    witness_shape_t shape = circuit->header.witness;
    size_t stride = witness_bytes(shape);
    *witnesses = (witnesses_t){.circuit = circuit,
                               .tables = workspace_at(op, 0),
                               .memory = workspace_at(op, op->workspace->plan.witnesses_at),
                               .partitions = batch->partitions};
    if (params_has_row_offsets(op->file))
        witnesses->row_offsets = workspace_at(op, op->workspace->plan.row_offsets_at);
    op_enter(op, PHASE_WITNESS);
    if (!op->workspace->has_tables)
        TRY(load_tables(op, witnesses));
    op->workspace->has_tables = true;
    TRY(backend->zero(op->queue, witnesses->memory, stride * batch->partitions));
    for (uint32_t p = 0; p < batch->partitions && batch->advice[p]; p++) {
        place_t advice = place_plus(witnesses->memory, p * stride + WITNESS_ADVICE_OFFSET);
        TRY(backend->upload(op->queue, advice, batch->advice[p], shape.advice * sizeof(scalar_t)));
    }
    TRY(run_stages(op, witnesses));
    for (uint32_t p = 0; p < batch->partitions && batch->advice[p]; p++) {
        uint32_t fault = 0;
        place_t flag = place_plus(witnesses->memory, p * stride + WITNESS_FAULT_OFFSET);
        TRY(backend->download(op->queue, &fault, flag, sizeof fault));
        if (fault)
            return failure(STATUS_UNSATISFIED, "partition %u does not satisfy the circuit", p);
    }
    return op_end_slice(op);
}

static status_t queue_rows(prove_op_t *op, const witnesses_t *witnesses, rows_t rows) {
    const backend_t *backend = op->backend;
    op_enter(op, PHASE_ROWS);
    if (rows.factors)
        return backend->combine_rows(op->queue, rows.vector, witnesses, rows.partition,
                                     rows.factors);
    if (rows.multiplying)
        return backend->multiply_rows(op->queue, rows.vector, witnesses, rows.partition,
                                      rows.matrix, rows.crossed);
    return backend->evaluate_rows(op->queue, rows.vector, witnesses, rows.partition, rows.matrix);
}

status_t witness_rows(prove_op_t *op, const witnesses_t *witnesses, rows_t rows) {
    uint32_t most_fields = op->workspace->plan.segment_fields;
    if (most_fields == 0)
        return queue_rows(op, witnesses, rows);
    for (size_t cut = 0; cut + 1 < witnesses->circuit->cut_count;) {
        segment_t segment = circuit_next_segment(witnesses->circuit, &cut, most_fields);
        witnesses_t part = *witnesses;
        part.segment = &segment;
        op_enter(op, PHASE_WITNESS);
        TRY(run_stages(op, &part));
        TRY(op_end_slice(op));
        TRY(queue_rows(op, &part, rows));
    }
    return STATUS_OK;
}
