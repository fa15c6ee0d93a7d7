/* Groth16 proving on one device, for any number of threads.
 *
 * Operations take turns by the priority of their thread's cancel_ctx_t, then by arrival. A more
 * urgent operation starts at once, and the others pause at the end of their slice. If it needs
 * their memory they give it up and later resume, having lost at most the step in flight. Cancelling
 * an operation's cancel_ctx_t ends it within a slice.
 *
 * Keys stream from their files, that is from the page cache, under the arithmetic. Device memory
 * that no proof needs caches decoded chunks of them, and workspaces for the next proof. On a GPU
 * that cache leaves headroom for other programs, and shrinks when they take from it. */
#pragma once

#include "backend/backend.h"
#include "groth16/key_file.h"
#include "groth16/proof.h"
#include "groth16/timings.h"

typedef struct prover prover_t;
typedef struct proving_key proving_key_t;

typedef struct {
    const backend_t *backend;
    uint32_t ordinal;
    size_t memory_cap;     /* for workspaces and kept keys together; 0: what the device has */
    size_t memory_left;    /* stays free for other programs, unless a resident key must have it */
    uint32_t chunk_points; /* bases in one chunk of a key; 0: the backend's choice */
    bool one_vector;       /* proves as a GPU must that has no room for two vectors */
} prover_options_t;

typedef struct {
    device_info_t device;
    size_t held_bytes; /* by this prover */
    uint64_t slices;   /* finished so far: while an operation is active, a hung device stops this */
} prover_info_t;

status_t prover_open(prover_t **prover, const prover_options_t *options);
/* After its keys have been dropped. */
void prover_close(prover_t *prover);
status_t prover_describe(prover_t *prover, prover_info_t *info);
/* Gives the device back all memory that is neither in use nor a resident key's. */
void prover_trim(prover_t *prover);
/* Trims, and then runs backend_self_test beside whatever else the device does. */
status_t prover_self_test(prover_t *prover);

/* Cheap: checks that the file fits the circuit, and reads no list. Both must outlive the key.
 * A `resident` key, once used, keeps its bases and a workspace whatever else needs memory. */
status_t prover_add_key(prover_t *prover, proving_key_t **key, const circuit_t *circuit,
                        const params_file_t *file, bool resident);
/* Not while an operation uses the key. Gives the device bytes that were freed. */
size_t prover_drop_key(prover_t *prover, proving_key_t *key);
/* Does what a first proof of that many partitions would: makes its workspace, and keeps as much
 * of the key on the device as fits. */
status_t prover_warm(prover_t *prover, proving_key_t *key, uint32_t partitions);

/* Device memory for proving that many partitions together. */
typedef struct {
    size_t needed; /* by the smallest plan */
    /* If no other program uses the device: its memory less the reserve and what a GPU's context and
     * WinningPoSt take, or the cap. */
    size_t available;
} prover_fit_t;

prover_fit_t prover_fit(const prover_t *prover, const proving_key_t *key, uint32_t partitions);
/* Whether `needed` is within `available`. A proof for which it is not is refused at once. */
bool prover_could_fit(const prover_t *prover, const proving_key_t *key, uint32_t partitions);

/* In a second. */
typedef struct {
    double additions; /* to a bucket of G1 */
    double butterflies;
    double copied_bytes; /* from the host */
} device_rates_t;

/* Takes about 2 GiB of a GPU, for a fraction of a second. */
status_t prover_measure(prover_t *prover, device_rates_t *rates);

/* A proof whose key need not be at hand. */
typedef struct {
    const circuit_t *circuit;
    uint32_t partitions;
    bool resident, prepared;
} planned_proof_t;

/* As prover_fit. */
prover_fit_t prover_fit_planned(const prover_t *prover, const planned_proof_t *proof);
/* The seconds that it should take if it fits, and nothing else uses the device. */
double prover_forecast(const prover_t *prover, const planned_proof_t *proof,
                       const device_rates_t *rates);

enum { MAX_PARTITIONS = 64 };

/* Partitions of one circuit, of one request or of several. They share passes over the key. */
typedef struct {
    uint32_t partitions;
    const scalar_t *advice[MAX_PARTITIONS]; /* as in witness_t */
    const blinding_t *blinding;             /* for every partition; NULL: fresh random values */
    void (*on_progress)(void *context, uint32_t partitions_done); /* may be NULL */
    /* At each change of phase, from that moment of clock_seconds on. It may be NULL, and must not
     * wait: the prover's lock may be held. */
    void (*on_phase)(void *context, phase_t phase, double moment);
    void *context;
} batch_t;

/* Writes PROOF_BYTES for each partition, unverified, and adds to `timings`. A witness that fails
 * a check gives STATUS_UNSATISFIED before any NTT or MSM has started. Work that does not
 * fit, now or ever, gives STATUS_NO_MEMORY without waiting, with the amount needed. */
status_t prover_prove(prover_t *prover, proving_key_t *key, uint8_t *proofs, timings_t *timings,
                      const batch_t *batch);
