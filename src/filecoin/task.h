/* A decoded request: all that the prover and the verifier need. It does not refer to the request.
 * Bad data is STATUS_BAD_INPUT, with a message that says where and what. */
#pragma once

#include "filecoin/request.h"
#include "math/fr.h"
#include "r1cs/circuit.h"

typedef struct {
    circuit_id_t circuit;
    uint32_t partitions;
    /* Partition p's advice (see witness_t) starts at advice[p * advice_count]. Its first
     * `inputs` values are the public inputs, derived from the request as the network derives
     * them, so the same array serves the verifier. */
    uint32_t advice_count, inputs;
    scalar_t *advice;
    size_t held_bytes;
    void *vanilla; /* what task_check reads */
    bool defers_check;
} task_t;

/* Parses the payload, derives the challenges and lays out the advice. Hashes no Poseidon path,
 * unless a PoSt entry is malformed: its error names the other bad sectors too. */
status_t task_decode(task_t **task, const request_t *request);
void task_free(task_t *task);

/* Recomputes every path and label on the host. If it passes, every row of the circuit holds. For
 * a PoSt the message names every bad sector. */
status_t task_check(const task_t *task);

typedef struct {
    const uint64_t *numbers; /* ascending */
    size_t count;
} sector_list_t;

/* The sectors that this thread's last task_decode or task_check found bad in a PoSt; valid until
 * its next. Without them the rest can be proved, so a fault of the whole request lists none. */
sector_list_t task_bad_sectors(void);

/* Whether to leave the Poseidon paths to the backend's witness pass, and call task_check only if
 * that gives STATUS_UNSATISFIED. True for a PoSt and for a seal of 32 GiB or more, whose paths
 * cost as much to check as to compute, unless decoding has shown a fault already. */
bool task_defers_check(const task_t *task);

/* All of task_check that is not deferred, with the same failures. No proof may be given out until
 * it has passed, since the circuit does not see all that a vanilla proof states. */
status_t task_precheck(const task_t *task);

/* Builds a circuit's templates and layout; free it with circuit_free. */
status_t circuit_build(circuit_t **circuit, circuit_id_t id);
