#include "support/small_circuit.h"

#include <stdlib.h>

#include "gadgets/merkle.h"
#include "gadgets/message.h"
#include "support/testing.h"

enum { TREES = 2 };

static scalar_t next_value(uint64_t counter[2]) {
    counter[1]++;
    return sha254(counter, 2 * sizeof *counter);
}

/* Each tree has two inputs, its root and a position; then the root again, a leaf and siblings. */
static void fill_advice(scalar_t *advice, const tree_t *trees, size_t count, uint64_t counter[2]) {
    advice[0] = scalar_from_u64(1);
    scalar_t *inputs = advice + 1;
    scalar_t *rest = inputs + 2 * count;
    for (size_t i = 0; i < count; i++) {
        uint64_t position =
            next_value(counter).word[0] % ((uint64_t)1 << tree_log_leaves(trees[i]));
        for (uint32_t j = 1; j < 2 + tree_siblings(trees[i]); j++)
            rest[j] = next_value(counter);
        *inputs++ = rest[0] = tree_root(trees[i], rest[1], position, rest + 2);
        *inputs++ = scalar_from_u64(position);
        rest += 2 + tree_siblings(trees[i]);
    }
}

small_circuit_t small_circuit_make(uint32_t sha_levels, uint32_t poseidon_levels,
                                   uint32_t partitions, uint64_t seed) {
    const tree_t trees[TREES] = {{TREE_POSEIDON, poseidon_levels, 0}, {TREE_SHA256, 0, sha_levels}};
    uint32_t count = sha_levels > 0 ? TREES : 1;
    layout_t layout;
    place_inputs(&layout, 1 + 2 * count);
    for (size_t i = 0; i < count; i++) {
        wire_t root = place_public_advice(&layout);
        require_public_path(&layout, trees[i], place_advice(&layout, 1), root);
    }
    small_circuit_t small = {0};
    assert_ok(layout_finish(&layout, &small.circuit));

    size_t advice = small.circuit->header.witness.advice;
    assert_ok(ALLOCATE(small.advice, partitions * advice));
    uint64_t counter[2] = {seed, 0};
    for (size_t i = 0; i < partitions; i++)
        fill_advice(small.advice + i * advice, trees, count, counter);
    return small;
}

void small_circuit_free(small_circuit_t *small) {
    circuit_free(small->circuit);
    free(small->advice);
    *small = (small_circuit_t){0};
}
