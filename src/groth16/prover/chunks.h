/* A key's sections, cut into the stretches that a device reads, checks and caches as one. */
#pragma once

#include "groth16/prover/plan.h"

typedef enum { CHUNK_EMPTY, CHUNK_STORED, CHUNK_DECODED } chunk_state_t;

typedef struct {
    section_id_t section;
    uint32_t first, count;
    place_t kept; /* no handle: it streams through a workspace */
    chunk_state_t state;
    bool on_curve; /* known, from an earlier read */
} chunk_t;

/* In the order of the file: H, which every partition reads, comes first. */
typedef struct {
    chunk_t *all;
    size_t first[SECTION_COUNT + 1];
} key_chunks_t;

/* Free `all` afterwards. */
status_t chunks_cut(key_chunks_t *chunks, const params_file_t *file, uint32_t chunk_points);

static inline size_t chunk_count(const key_chunks_t *chunks) {
    return chunks->first[SECTION_COUNT];
}

static inline size_t chunk_bytes(const chunk_t *chunk) {
    return chunk->count * affine_bytes(section_group(chunk->section));
}

/* Copies the chunk's stored points to `to`, as the backend's read_file does. */
status_t chunk_read(queue_t *queue, place_t to, const params_file_t *file, const chunk_t *chunk);
/* Reads and decodes a chunk on the host, without the prover's device. */
status_t chunk_recheck(const params_file_t *file, const chunk_t *chunk);
