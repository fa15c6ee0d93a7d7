/* The twenty circuits: four kinds of proof at five sector sizes. */
#pragma once

#include "base/status.h"

/* The values are those of the protocol. */
typedef enum { KIND_POREP = 1, KIND_SNAP, KIND_WINDOW_POST, KIND_WINNING_POST } proof_kind_t;
typedef enum { SECTOR_2K, SECTOR_8M, SECTOR_512M, SECTOR_32G, SECTOR_64G } sector_size_t;
enum { KIND_COUNT = 4, SECTOR_SIZE_COUNT = 5, CIRCUIT_COUNT = KIND_COUNT * SECTOR_SIZE_COUNT };

typedef struct {
    proof_kind_t kind;
    sector_size_t size;
} circuit_id_t;

/* "porep", "snap", "wpost" or "winning". These two fail with STATUS_USAGE. */
status_t proof_kind_parse(proof_kind_t *kind, const char *name);
/* "porep-32g" and the like; also "porep-32GiB", in any case. */
status_t circuit_id_parse(circuit_id_t *id, const char *name);
const char *circuit_id_name(circuit_id_t id);

/* Between ids and 0 to CIRCUIT_COUNT - 1. */
size_t circuit_id_index(circuit_id_t id);
circuit_id_t circuit_id_at(size_t index);

uint64_t sector_bytes(sector_size_t size);
/* The partitions in the proof of one request. */
uint32_t circuit_partitions(circuit_id_t id);
