#include "r1cs/circuit.h"

#include <stdlib.h>

#include "base/memory.h"
#include "r1cs/matrices.h"

void circuit_free(circuit_t *circuit) {
    if (!circuit)
        return;
    for (size_t i = 0; i < circuit->matrix_count; i++)
        matrices_free(&circuit->matrices[i]);
    free(circuit->matrices);
    free(circuit->stages);
    memory_unmap(circuit->tables, circuit->header.bytes);
    free(circuit);
}
