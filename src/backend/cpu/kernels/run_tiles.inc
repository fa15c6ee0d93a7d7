/* The includer defines fr_pack_t, of LANES elements, and its arithmetic. */

/* As a heap: the node k of a level has its twiddle at 2^level + k. z(2n)^2 is z(n). */
static void spread_twiddles(fr_pack_t *twiddles, const tiles_t *tiles) {
    fr_t first = tiles->lowest_twiddle;
    for (uint32_t level = tiles->levels; level-- > 0; first = fr_sqr(first)) {
        size_t nodes = (size_t)1 << level;
        size_t stride = tiles->column_is_a_node ? nodes * sizeof(fr_t) : 0;
        fr_pack_t common;
        fr_pack_load(&common, &first, 0);
        for (size_t k = 0; k < nodes; k++) {
            fr_pack_t *twiddle = &twiddles[nodes + k];
            fr_pack_mul(twiddle, fr_pack_load(twiddle, tiles->small_twiddles + k, stride), &common);
        }
    }
}

/* Depth first, so that the lower levels stay in the first-level cache. */
static void split_node(fr_pack_t *rows, size_t half, const fr_pack_t *twiddles, size_t node) {
    for (fr_pack_t *x = rows; x < rows + half; x++) {
        fr_pack_t product;
        fr_pack_mul(&product, x + half, &twiddles[node]);
        fr_pack_sub(x + half, x, &product);
        fr_pack_add(x, x, &product);
    }
    if (half > 1) {
        split_node(rows, half / 2, twiddles, 2 * node);
        split_node(rows + half, half / 2, twiddles, 2 * node + 1);
    }
}

static void merge_node(fr_pack_t *rows, size_t half, const fr_pack_t *twiddles, size_t node) {
    if (half > 1) {
        merge_node(rows, half / 2, twiddles, 2 * node);
        merge_node(rows + half, half / 2, twiddles, 2 * node + 1);
    }
    for (fr_pack_t *x = rows; x < rows + half; x++) {
        fr_pack_t difference;
        fr_pack_sub(&difference, x, x + half);
        fr_pack_add(x, x, x + half);
        fr_pack_mul(x + half, &difference, &twiddles[node]);
    }
}

/* A tile is copied, because rows that lie a power of two apart would evict each other. */
static void run_tiles(const tiles_t *tiles) {
    fr_pack_t twiddles[1 << MAX_TILE_LEVELS];
    fr_pack_t rows[1 << MAX_TILE_LEVELS];
    size_t height = (size_t)1 << tiles->levels;
    size_t stride = tiles->column_stride * sizeof(fr_t);
    spread_twiddles(twiddles, tiles);
    for (size_t tile = 0; tile < tiles->count; tile++) {
        fr_t *corner = tiles->corner + tile * LANES;
        for (size_t row = 0; row < height; row++)
            fr_pack_load(&rows[row], corner + row * tiles->row_stride, stride);
        (tiles->splitting ? split_node : merge_node)(rows, height / 2, twiddles, 1);
        for (size_t row = 0; row < height; row++)
            fr_pack_store(corner + row * tiles->row_stride, &rows[row], stride);
    }
}
