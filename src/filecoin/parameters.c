#include "filecoin/parameters.h"

#include <inttypes.h>

const sector_parameters_t *sector_parameters(sector_size_t size) {
    static const sector_parameters_t sectors[SECTOR_SIZE_COUNT] = {
        {"2KiB", {TREE_POSEIDON, 2, 0}, {TREE_SHA256, 0, 6}, 2, 2, 10, 3, 2},
        {"8MiB", {TREE_POSEIDON, 6, 0}, {TREE_SHA256, 0, 18}, 2, 2, 10, 7, 2},
        {"512MiB", {TREE_POSEIDON, 8, 0}, {TREE_SHA256, 0, 24}, 2, 2, 86, 7, 2},
        {"32GiB", {TREE_POSEIDON, 10, 0}, {TREE_SHA256, 0, 30}, 11, 18, 86, 7, 2349},
        {"64GiB", {TREE_POSEIDON, 10, 1}, {TREE_SHA256, 0, 31}, 11, 18, 86, 7, 2300},
    };
    return &sectors[size];
}

status_t registered_proof_check(proof_kind_t kind, uint64_t registered_proof) {
    static const struct {
        const char *name;
        uint32_t first, last;
    } kinds[KIND_COUNT] = {
        {"PoRep", 0, 19}, {"SnapDeals", 0, 4}, {"WindowPoSt", 5, 14}, {"WinningPoSt", 0, 4}};
    size_t i = kind - KIND_POREP;
    if (registered_proof >= kinds[i].first && registered_proof <= kinds[i].last)
        return STATUS_OK;
    return failure(STATUS_BAD_INPUT,
                   "registered proof %" PRIu64 " is not a %s proof: those are %u to %u",
                   registered_proof, kinds[i].name, kinds[i].first, kinds[i].last);
}
