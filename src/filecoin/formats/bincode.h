/* The fixed-width little-endian form of PoSt and SnapDeals vanilla proofs. Readers take bytes from
 * the front of `rest`. */
#pragma once

#include "base/text.h"
#include "filecoin/merkle_proof.h"

status_t bincode_read_u64(uint64_t *value, bytes_t *rest);
status_t bincode_read_element(scalar_t *element, bytes_t *rest, const char *name);
/* The length of a list of `things`, which must be `expected`. */
status_t bincode_read_count(bytes_t *rest, uint64_t expected, const char *things);
status_t bincode_read_merkle_proof(merkle_proof_t *proof, bytes_t *rest, tree_t tree);

void bincode_write_u64(text_t *text, uint64_t value);
void bincode_write_elements(text_t *text, const scalar_t *elements, size_t count);
void bincode_write_merkle_proof(text_t *text, const merkle_proof_t *proof, tree_t tree);
