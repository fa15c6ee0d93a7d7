/* Carry chains in portable C. */
#pragma once

SHARED limb_t limbs_add(limb_t *sum, const limb_t *a, const limb_t *b, int n) {
    limb_t carry = 0;
    UNROLLED
    for (int i = 0; i < n; i++) {
        limb_t partial = a[i] + carry;
        limb_t total = partial + b[i];
        carry = (limb_t)(partial < carry) | (limb_t)(total < partial);
        sum[i] = total;
    }
    return carry;
}

/* All ones for a borrow, else zero. */
SHARED limb_t limbs_sub_mask(limb_t *difference, const limb_t *a, const limb_t *b, int n) {
    limb_t borrow = 0;
    UNROLLED
    for (int i = 0; i < n; i++) {
        limb_t partial = a[i] - b[i];
        limb_t total = partial - borrow;
        borrow = (limb_t)(a[i] < b[i]) | (limb_t)(partial < borrow);
        difference[i] = total;
    }
    return 0 - borrow;
}

SHARED limb_t limb_select(limb_t mask, limb_t if_set, limb_t if_clear) {
    return (if_set & mask) | (if_clear & ~mask);
}
