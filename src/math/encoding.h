/* Single points in the Zcash format, checked: big-endian, with flags in the first byte. Neither a
 * proof nor a key holds infinity, so decoding refuses it. A failure is STATUS_BAD_INPUT. */
#pragma once

#include "base/status.h"
#include "math/curve.h"

enum { G1_COMPRESSED_BYTES = 48, G2_COMPRESSED_BYTES = 96 };

void g1_compress(uint8_t *bytes, const g1_affine_t *point);
void g2_compress(uint8_t *bytes, const g2_affine_t *point);
/* Both also check that the point is in its subgroup. */
status_t g1_decompress(g1_affine_t *point, const uint8_t *bytes);
status_t g2_decompress(g2_affine_t *point, const uint8_t *bytes);

/* The uncompressed form, of affine_bytes(). Whole lists go through math/stored_point.h. */
void g1_store(uint8_t *bytes, const g1_affine_t *point);
void g2_store(uint8_t *bytes, const g2_affine_t *point);
/* Both check the curve, but not the subgroup, which costs 200 times as much. */
status_t g1_load(g1_affine_t *point, const uint8_t *bytes);
status_t g2_load(g2_affine_t *point, const uint8_t *bytes);

/* `point` must be on the curve. */
status_t g1_check_subgroup(const g1_affine_t *point);
status_t g2_check_subgroup(const g2_affine_t *point);
