#include "filecoin/porep/graph.h"

#include <openssl/evp.h>

#include "base/memory.h"
#include "filecoin/porep/chacha.h"
#include "gadgets/message.h"

/* `domain` is shorter than 32 bytes. */
static scalar_t graph_seed(const char *domain, uint32_t registered_proof) {
    char preimage[2 * sizeof(scalar_t)];
    scalar_t id = porep_id(registered_proof);
    char *end = mempcpy(stpcpy(preimage, domain), &id, sizeof id);
    return sha256_digest(preimage, (size_t)(end - preimage));
}

static uint64_t word_pair(const uint32_t *words, size_t pair) {
    return (uint64_t)words[2 * pair + 1] << 32 | words[2 * pair];
}

/* Bucket sampling: one parent is the node before, and the others lie at distances whose logarithms
 * are uniform, in a graph SAMPLES times as long. */
static void sample_drg_parents(uint32_t *parents, uint32_t registered_proof, uint32_t node) {
    enum { SAMPLES = DRG_PARENTS - 1 };
    if (node < 2) {
        memset(parents, 0, DRG_PARENTS * sizeof *parents);
        return;
    }
    chacha_t chacha = {.key = graph_seed("Filecoin_DRSample", registered_proof), .rounds = 8};
    chacha.key.word[7] = node;
    uint32_t random[4 * SAMPLES];
    chacha_words(random, &chacha, 0, COUNT_OF(random));

    bool previous_is_last = seal_version(registered_proof) == SEAL_V1;
    parents[previous_is_last ? SAMPLES : 0] = node - 1;
    uint32_t *sampled = previous_is_last ? parents : parents + 1;
    uint64_t stretched = (uint64_t)node * SAMPLES;
    uint64_t buckets = 1 + log2_up(divide_up(stretched, 2));
    for (size_t i = 0; i < SAMPLES; i++) {
        uint64_t bucket = 1 + word_pair(random, 2 * i) % buckets;
        uint64_t farthest = min_size(stretched, (uint64_t)1 << bucket);
        uint64_t nearest = max_size(2, farthest / 2);
        uint64_t distance = nearest + word_pair(random, 2 * i + 1) % (farthest - nearest + 1);
        sampled[i] = (uint32_t)((stretched - distance) / SAMPLES);
    }
}

/* Three Feistel rounds on twice `half_bits` bits. */
static bool permute(EVP_MD_CTX *blake2b, uint64_t *value, const scalar_t *keys,
                    uint32_t half_bits) {
    uint64_t mask = ((uint64_t)1 << half_bits) - 1;
    uint64_t left = *value >> half_bits;
    uint64_t right = *value & mask;
    for (size_t round = 0; round < 3; round++) {
        const uint64_t preimage[] = {__builtin_bswap64(right),
                                     __builtin_bswap64(word_pair(keys->word, round))};
        uint64_t digest[8];
        if (!EVP_DigestInit_ex2(blake2b, NULL, NULL) ||
            !EVP_DigestUpdate(blake2b, preimage, sizeof preimage) ||
            !EVP_DigestFinal_ex(blake2b, (uint8_t *)digest, NULL))
            return false;
        uint64_t mixed = left ^ (__builtin_bswap64(digest[0]) & mask);
        left = right;
        right = mixed;
    }
    *value = left << half_bits | right;
    return true;
}

status_t porep_parents(uint32_t parents[PARENTS], uint32_t registered_proof, uint32_t node) {
    sample_drg_parents(parents, registered_proof, node);
    scalar_t keys = graph_seed("Filecoin_Feistel", registered_proof);
    uint64_t edges =
        EXPANDER_PARENTS * sector_nodes(sector_parameters(registered_size(registered_proof)));
    /* To look the hash up takes a lock that all threads share, so that is done once. */
    EVP_MD_CTX *blake2b = EVP_MD_CTX_new();
    bool works = blake2b && EVP_DigestInit_ex2(blake2b, EVP_blake2b512(), NULL);
    for (uint32_t i = 0; works && i < EXPANDER_PARENTS; i++) {
        uint64_t edge = (uint64_t)node * EXPANDER_PARENTS + i;
        do
            works = permute(blake2b, &edge, &keys, (log2_up(edges) + 1) / 2);
        while (works && edge >= edges);
        /* V1 cuts the edge's number to 32 bits, which shows from 32 GiB on. */
        if (seal_version(registered_proof) == SEAL_V1)
            edge &= UINT32_MAX;
        parents[DRG_PARENTS + i] = (uint32_t)(edge / EXPANDER_PARENTS);
    }
    EVP_MD_CTX_free(blake2b);
    return works ? STATUS_OK
                 : failure(STATUS_NO_MEMORY, "out of host memory: OpenSSL cannot set up BLAKE2b%s",
                           memory_limit_hint());
}
