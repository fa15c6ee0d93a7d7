#include "r1cs/draft.h"

#include <stdlib.h>
#include <string.h>

void draft_start(draft_t *draft) {
    for (int value = -SMALL_LIMIT; value <= SMALL_LIMIT; value++) {
        fr_t size = fr_from_u64((uint64_t)abs(value));
        DRAFT_APPEND(draft, draft->constants, value < 0 ? fr_neg(size) : size);
    }
}

void draft_free(draft_t *draft) {
    free(draft->instances.items);
    free(draft->wires.items);
    free(draft->templates.items);
    free(draft->sums.items);
    free(draft->terms.items);
    free(draft->constants.items);
    free(draft->details.items);
}

void draft_refuse(draft_t *draft, const char *gadget, const char *problem) {
    if (draft->status == STATUS_OK)
        draft->status = failure(STATUS_INTERNAL, "gadget \"%s\" %s", gadget, problem);
}

uint32_t draft_constant(draft_t *draft, fr_t value) {
    if (draft->status != STATUS_OK)
        return CONSTANT_ONE;
    const fr_t *constants = draft->constants.items;
    for (uint32_t i = 0; i < SMALL_CONSTANTS; i++)
        if (constants[i].limb[0] == value.limb[0] && fr_equal(constants[i], value))
            return i;
    uint32_t *recent = &draft->recent[value.limb[1] % RECENT_CONSTANTS];
    if (!fr_equal(constants[*recent], value)) {
        DRAFT_APPEND(draft, draft->constants, value);
        *recent = (uint32_t)draft->constants.count - 1;
    }
    return *recent;
}

fr_t draft_small(const draft_t *draft, int value) {
    return draft->status == STATUS_OK ? draft->constants.items[SMALL_LIMIT + value] : fr_zero();
}

uint32_t draft_detail(draft_t *draft, const void *bytes, size_t length) {
    size_t at = draft->details.count;
    size_t padded = round_up(length, _Alignof(fr_t));
    if (!DRAFT_ROOM(draft, draft->details, padded))
        return 0;
    memcpy(draft->details.items + at, bytes, length);
    memset(draft->details.items + at + length, 0, padded - length);
    draft->details.count += padded;
    return (uint32_t)at;
}
