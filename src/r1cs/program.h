/* A circuit as a backend sees it: flat tables in one block of bytes with no pointers inside, so
 * that a single copy puts them on a card. */
#pragma once

#include "math/fr.h"
#include "r1cs/variables.h"
#include "r1cs/witness.h"

typedef enum { SIDE_A, SIDE_B, SIDE_C, SIDE_COUNT } side_t;

/* Instances of one gadget that depend only on earlier stages, so they can run at once. */
typedef struct {
    uint32_t gadget;
    uint32_t first, count; /* in program_t.order */
} stage_t;

/* Counts, and where each table starts in the block. */
typedef struct {
    witness_shape_t witness;
    uint32_t inputs; /* the constant one included */
    uint32_t rows;   /* without the row that Groth16 adds for each input */
    size_t bytes;
    size_t blocks_at, order_at;
} program_header_t;

/* The tables at one address, on the host or on a card. Small enough to be a kernel's argument. */
typedef struct {
    uint32_t rows;
    variable_index_t variables;
    const uint32_t *order; /* instance numbers, stage by stage */
} program_t;

SHARED program_t program_at(const program_header_t *header, const void *tables) {
    const char *base = (const char *)tables;
    program_t program;
    program.rows = header->rows;
    program.variables.blocks = (const variable_block_t *)(const void *)(base + header->blocks_at);
    program.variables.inputs = header->inputs;
    program.order = (const uint32_t *)(const void *)(base + header->order_at);
    return program;
}
