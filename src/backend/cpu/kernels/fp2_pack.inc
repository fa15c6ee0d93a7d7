/* Fp2 over the includer's fp_pack_t, by the formulas of fp2.h. */

SHARED void fp2_pack_sub(fp2_pack_t *out, const fp2_pack_t *a, const fp2_pack_t *b) {
    fp_pack_sub(&out->c0, &a->c0, &b->c0);
    fp_pack_sub(&out->c1, &a->c1, &b->c1);
}

static void fp2_pack_mul(fp2_pack_t *out, const fp2_pack_t *a, const fp2_pack_t *b) {
    static const fp_pack_t zero;
    fp_pack_t real;
    fp_pack_sub(&real, &zero, &a->c1);
    fp_pack_mul_add(&real, &a->c0, &b->c0, &real, &b->c1);
    fp_pack_mul_add(&out->c1, &a->c0, &b->c1, &a->c1, &b->c0);
    fp_pack_copy(&out->c0, &real);
}

static void fp2_pack_sqr(fp2_pack_t *out, const fp2_pack_t *a) {
    fp_pack_t sum;
    fp_pack_t difference;
    fp_pack_add(&sum, &a->c0, &a->c1);
    fp_pack_sub(&difference, &a->c0, &a->c1);
    fp_pack_mul(&out->c1, &a->c0, &a->c1);
    fp_pack_mul(&out->c0, &sum, &difference);
    fp_pack_add(&out->c1, &out->c1, &out->c1);
}

/* By the norm. */
static void fp2_pack_invert(fp2_pack_t *a) {
    static const fp_pack_t zero;
    fp_pack_t scale;
    fp_pack_mul_add(&scale, &a->c0, &a->c0, &a->c1, &a->c1);
    fp_pack_invert(&scale);
    fp_pack_mul(&a->c0, &a->c0, &scale);
    fp_pack_sub(&scale, &zero, &scale);
    fp_pack_mul(&a->c1, &a->c1, &scale);
}

SHARED void fp2_pack_one(fp2_pack_t *out) {
    fp_pack_one(&out->c0);
    fp_pack_sub(&out->c1, &out->c0, &out->c0);
}

SHARED void fp2_pack_store(fp2_t *first, const fp2_pack_t *pack, size_t stride) {
    fp_pack_store(&first->c0, &pack->c0, stride);
    fp_pack_store(&first->c1, &pack->c1, stride);
}
