#pragma once

#include "groth16/prover/state.h"

/* Reads and decodes a piece on the host, without the prover's device. */
status_t piece_recheck(const params_file_t *file, const piece_t *piece);
