#include "engine/script.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "filecoin/task.h"
#include "groth16/prover.h"
#include "support/trapdoor.h"

struct prover {
    script_t *script;
    atomic_size_t slices;
};

struct proving_key {
    uint32_t inputs;
    const params_file_t *file;
};

/* Linked in circuit_build's place: a sanitizer takes seconds over a real layout. */
status_t build_empty_circuit(circuit_t **circuit, circuit_id_t id) __asm__("__wrap_circuit_build");

status_t build_empty_circuit(circuit_t **circuit, circuit_id_t id) {
    (void)id;
    return ALLOCATE(*circuit, 1);
}

/* In audit_content's place, since the script's keys hold no points. */
status_t audit_by_script(const char **evidence, const params_file_t *file,
                         circuit_id_t id) __asm__("__wrap_audit_content");

status_t audit_by_script(const char **evidence, const params_file_t *file, circuit_id_t id) {
    (void)id;
    script_t *script = script_map();
    script->checks++;
    *evidence = "is sound";
    return script->key_is_damaged
               ? failure(STATUS_BAD_KEY, "%s: a point is off the curve", file->path)
               : STATUS_OK;
}

status_t prover_open(prover_t **prover, const prover_options_t *options) {
    script_t *script = script_map();
    if (script->refuse_to_open)
        return failure(STATUS_BAD_DEVICE, "device %u has fallen off the bus", options->ordinal);
    if (script->no_memory_to_open)
        return failure(STATUS_NO_MEMORY, "no memory for a context");
    TRY(ALLOCATE(*prover, 1));
    (*prover)->script = script;
    return STATUS_OK;
}

void prover_close(prover_t *prover) {
    free(prover);
}

status_t prover_describe(prover_t *prover, prover_info_t *info) {
    *info =
        (prover_info_t){.device = {.name = "scripted", .free_bytes = prover->script->free_bytes},
                        .slices = prover->slices};
    return STATUS_OK;
}

void prover_trim(prover_t *prover) {
    prover->script->trims++;
}

status_t prover_self_test(prover_t *prover) {
    bool fails = prover->script->fails_self_test;
    prover->script->self_tests++;
    return fails ? failure(STATUS_BAD_DEVICE, "two and two made five") : STATUS_OK;
}

static _Thread_local bool was_too_large;

bool prover_could_fit(const prover_t *prover, const proving_key_t *key, uint32_t partitions) {
    (void)prover;
    (void)key;
    (void)partitions;
    return !was_too_large;
}

status_t prover_add_key(prover_t *prover, proving_key_t **key, const circuit_t *circuit,
                        const params_file_t *file, bool resident) {
    (void)circuit;
    (void)resident;
    TRY(ALLOCATE(*key, 1));
    **key = (proving_key_t){file->verifying_key.inputs, file};
    prover->script->adds++;
    return STATUS_OK;
}

size_t prover_drop_key(prover_t *prover, proving_key_t *key) {
    free(key);
    prover->script->drops++;
    return 0;
}

status_t prover_warm(prover_t *prover, proving_key_t *key, uint32_t partitions) {
    (void)key;
    (void)partitions;
    prover->script->warms++;
    if (prover->script->refuse_to_warm)
        return failure(STATUS_NO_MEMORY, "another program has the GPU's memory");
    return STATUS_OK;
}

static act_t await_act(prover_t *prover, scripted_call_t *call) {
    for (;; script_pause()) {
        act_t act = call->act ? call->act : prover->script->default_act;
        if (act == ACT_HANG)
            continue;
        prover->slices++;
        call->cancelled = cancel_ctx_check() != STATUS_OK;
        if (call->cancelled)
            return ACT_WAIT;
        if (act != ACT_WAIT)
            return act;
    }
}

status_t prover_prove(prover_t *prover, proving_key_t *key, uint8_t *proofs, timings_t *timings,
                      const batch_t *batch) {
    (void)timings;
    scripted_call_t *call = &prover->script->calls[prover->script->call_count++];
    call->process = getpid();
    call->priority = cancel_ctx_priority();
    call->partitions = batch->partitions;
    batch->on_phase(batch->context, PHASE_MSM_H, clock_seconds());
    call->began = true;
    act_t act = await_act(prover, call);
    if (act == ACT_CRASH)
        (void)raise(SIGKILL);
    TRY(cancel_ctx_check());
    if (act == ACT_UNSATISFIED)
        return failure(STATUS_UNSATISFIED, "a gadget's check failed");
    was_too_large = act == ACT_TOO_LARGE;
    if (was_too_large || act == ACT_NO_MEMORY)
        return failure(STATUS_NO_MEMORY, "this needs 99 GiB of device memory");
    if (act == ACT_STICKY_ERROR)
        return failure(STATUS_BAD_DEVICE, "an illegal memory access");
    for (uint32_t i = 0; i < batch->partitions; i++) {
        TRY(trapdoor_prove(proofs + i * PROOF_BYTES, batch->advice[i], key->inputs,
                           act == ACT_WRONG_PROOF));
        batch->on_progress(batch->context, i + 1);
    }
    return STATUS_OK;
}
