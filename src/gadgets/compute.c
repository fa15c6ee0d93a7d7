#include "gadgets/compute.h"

#include <string.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "gadgets/run.h"

typedef struct {
    program_t program;
    witness_t witness;
    stage_t stage;
} stage_run_t;

static status_t run_instances(void *context, size_t begin, size_t end) {
    const stage_run_t *run = context;
    for (size_t i = begin; i < end; i++)
        gadget_run(&run->program, run->witness, (gadget_t)run->stage.gadget,
                   run->program.order[run->stage.first + i]);
    return STATUS_OK;
}

status_t witness_compute(witness_t *witness, const circuit_t *circuit, const scalar_t *advice) {
    witness_shape_t shape = circuit->header.witness;
    char *memory = memory_map(witness_bytes(shape));
    if (!memory)
        return STATUS_NO_MEMORY;
    memcpy(memory + WITNESS_ADVICE_OFFSET, advice, shape.advice * sizeof *advice);
    *witness = witness_at(memory, shape, 0);

    stage_run_t run = {.program = circuit_program(circuit), .witness = *witness};
    status_t status = STATUS_OK;
    for (size_t i = 0; i < circuit->stage_count && status == STATUS_OK; i++) {
        run.stage = circuit->stages[i];
        bool hashes = run.stage.gadget == GADGET_SHA256 || run.stage.gadget == GADGET_POSEIDON;
        status = parallel_for(run.stage.count, hashes ? 8 : 256, run_instances, &run);
    }
    if (status != STATUS_OK)
        witness_free(witness, circuit);
    return status;
}

void witness_free(witness_t *witness, const circuit_t *circuit) {
    if (witness->fault)
        memory_unmap(witness->fault, witness_bytes(circuit->header.witness));
    *witness = (witness_t){0};
}
