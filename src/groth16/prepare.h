/* Prepared keys: bases for the quotient with which a proof needs four NTTs, never needs c, and has
 * a zero scalar in each row that equals its offsets. docs/prover.md derives the formulas.
 *
 * With D(v) = NTT(k iNTT(v)), G = iNTT(H) / n, K = iNTT(k H) / n and the offsets a0 and b0, let
 *   Q(a, b) = <a D(b) + b D(a), G>        M(v) = D(v) G + iNTT(k NTT(v G))
 * Then the MSM over H is
 *   Q(a - a0, b - b0) + <a - a0, M(b0)> + <b, M(a0)> - <c, K>
 * All but the first term are linear in the witness, so they move into L and a base for each input.
 */
#pragma once

#include "backend/backend.h"
#include "groth16/key_file.h"

typedef struct {
    const backend_t *backend;
    uint32_t block_bits; /* the device holds 2^block_bits points at a time; 0: the default */
    uint32_t ordinal;    /* of the device */
    /* One for each row of the domain, and zero past the circuit's own rows. NULL: the key gets
     * none, which takes two NTTs over G1 in place of six. */
    const row_offset_t *row_offsets;
    /* Called on the caller's thread after each slice of the device's work, with the share of the
     * whole that is done. It may wait, and its failure ends the run. It may be NULL. */
    status_t (*on_slice)(void *context, double share);
    void *context;
} prepare_options_t;

/* Makes sure that `path` is the prepared key of `params`, and shows progress. A whole file stays,
 * unless it lacks offsets and some are given; any other is replaced. A run that was cut short goes
 * on from its last finished step. The host's loops have the priority of the caller's cancel_ctx_t,
 * and cancelling that ends the run within a slice. */
status_t groth16_prepare(const char *path, const params_file_t *params, const circuit_t *circuit,
                         const prepare_options_t *options);

/* The most host memory that it takes with offsets, those included, beside the page cache. */
size_t prepare_host_bytes(const params_file_t *params);
