/* Included once for each group. */

#define affine_t POINT(affine_t)
#define point_t POINT(t)
#define terms_t POINT(terms_t)

typedef struct {
    affine_t *bases;
    scalar_t *scalars;
    size_t count;
    point_t buckets[BUCKETS]; /* as the host sums them */
} terms_t;

static terms_t *POINT(terms_make)(size_t room) {
    terms_t *terms = must_allocate(1, sizeof *terms);
    terms->bases = must_allocate(room, sizeof *terms->bases);
    terms->scalars = must_allocate(room, sizeof *terms->scalars);
    return terms;
}

static affine_t POINT(opposite)(affine_t point) {
    return (affine_t){point.x, COORDINATE(neg)(point.y)};
}

/* Half the terms come as the opposite base with a negative digit. */
static void POINT(put)(terms_t *terms, size_t bucket, affine_t point) {
    bool negative = random_u64() % 2;
    terms->bases[terms->count] = negative ? POINT(opposite)(point) : point;
    terms->scalars[terms->count++] = scalar_for(bucket, negative);
    POINT(add_affine)(&terms->buckets[bucket], &point);
}

/* Frees the terms. */
static void POINT(check)(terms_t *terms, size_t longest_chunk) {
    point_t *sums = reduced_terms(GROUP, terms->bases, terms->scalars, terms->count, longest_chunk);
    size_t wrong = 0;
    for (size_t bank = 0; bank < BUCKETS >> BANK_BITS; bank++) {
        for (size_t bit = 0; bit <= BANK_BITS; bit++) {
            point_t expected = POINT(infinity)();
            for (size_t number = 0; number < 1 << BANK_BITS; number++)
                if (bit == BANK_BITS || number >> bit & 1)
                    POINT(add)(&expected, &terms->buckets[(bank << BANK_BITS) + number]);
            const point_t *got = &sums[bank * (BANK_BITS + 1) + bit];
            bool reduced = true;
            for (size_t i = 0; i < sizeof *got / sizeof(fp_t); i++)
                reduced &= fp_is_reduced(((const fp_t *)got)[i]);
            wrong += !reduced || !POINT(equal)(got, &expected);
        }
    }
    size_t count = terms->count;
    free(sums);
    free(terms->scalars);
    free(terms->bases);
    free(terms);
    if (wrong)
        fail_msg("%zu wrong sums, from %zu terms in chunks of %zu", wrong, count, longest_chunk);
}

/* Any x and y lie on the curve of some b, which the formulas never use. */
static affine_t POINT(edge_anywhere)(void) {
    affine_t point = {edge_coordinate(), COORDINATE(zero)()};
    while (COORDINATE(is_zero)(point.y))
        point.y = edge_coordinate();
    return point;
}

/* A bank gets two terms only: one chord or tangent, whose result no order of additions changes.
 * They meet in one bucket, or else in the fold. */
static void POINT(adds_any_two_coordinates)(void **state) {
    (void)state;
    for (int round = 0; round < (tested_is_gpu() ? 400 : 12); round++) {
        terms_t *terms = POINT(terms_make)(2 * WINDOWS);
        for (size_t first = 0; first < BUCKETS; first += 1 << BANK_BITS) {
            affine_t p = POINT(edge_anywhere)();
            affine_t q = POINT(edge_anywhere)();
            if (random_u64() % 4 == 0 || COORDINATE(equal)(p.x, q.x))
                q = random_u64() % 4 ? p : POINT(opposite)(p);
            size_t number = random_u64() % (1 << BANK_BITS);
            POINT(put)(terms, first + number, p);
            POINT(put)(terms, first + (random_u64() % 4 ? number : number ^ 5), q);
        }
        POINT(check)(terms, round % 2 ? 2 * WINDOWS : 7);
    }
}

/* On the real curve, though outside the subgroup: decompression finds y before it objects. */
static affine_t POINT(edge_on_curve)(void) {
    affine_t point = {0};
    while (!POINT(affine_is_on_curve)(&point)) {
        uint8_t bytes[sizeof point.x];
        affine_t wanted = POINT(edge_anywhere)();
        POINT(compress)(bytes, &wanted);
        (void)POINT(decompress)(&point, bytes);
    }
    return point;
}

static affine_t POINT(hard_term)(const point_t *bucket, affine_t other) {
    uint64_t choice = random_u64() % 8;
    if (choice > 3)
        return choice == 4 ? (affine_t){0} : other;
    affine_t sum = POINT(to_affine)(bucket);
    if (choice == 3)
        sum.x = COORDINATE(mul)(sum.x, COORDINATE(beta));
    return choice == 2 ? POINT(opposite)(sum) : sum;
}

/* Low buckets are the crowded ones, so neighbouring lanes run out at different times. */
static terms_t *POINT(hard_terms)(size_t count, size_t buckets) {
    static affine_t pool[48];
    for (size_t i = 0; i < COUNT_OF(pool) && POINT(affine_is_infinity)(&pool[i]); i++)
        pool[i] = POINT(edge_on_curve)();
    terms_t *terms = POINT(terms_make)(count);
    while (terms->count < count) {
        size_t bucket = random_u64() % (1 + random_u64() % buckets);
        affine_t other = pool[random_u64() % COUNT_OF(pool)];
        POINT(put)(terms, bucket, POINT(hard_term)(&terms->buckets[bucket], other));
    }
    return terms;
}

static void POINT(meets_its_own_sums)(void **state) {
    (void)state;
    static const struct {
        size_t count, buckets, longest_chunk;
    } cases[] = {{1, 1, 1},         {33, 1, 33},          {65, 2, 1},
                 {500, 31, 100},    {1500, BUCKETS, 999}, /* and on a GPU: */
                 {4099, 1, 4099},   {9001, 33, 64},       {30011, BUCKETS, 30011},
                 {30011, 100, 5000}};
    for (size_t i = 0; i < (tested_is_gpu() ? COUNT_OF(cases) : 5); i++)
        POINT(check)(POINT(hard_terms)(cases[i].count, cases[i].buckets), cases[i].longest_chunk);
}

/* Short enough for compute-sanitizer's race check, which takes milliseconds for each product. */
static void POINT(meets_its_own_sums_briefly)(void **state) {
    (void)state;
    POINT(check)(POINT(hard_terms)(300, 20), 300);
}

#undef affine_t
#undef point_t
#undef terms_t
#undef GROUP
#undef POINT
#undef COORDINATE
#undef edge_coordinate
