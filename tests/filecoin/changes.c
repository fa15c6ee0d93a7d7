#include "filecoin/changes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Some keep the low bits, which a careless decoder or circuit would look at alone. */
bool change_integer(uint64_t *integer, uint32_t number) {
    const uint64_t old = *integer;
    const uint64_t changes[] = {
        old + 1, old - 1, old ^ 1, old + 8, 0, old + (1ULL << 32), old ^ 1ULL << 63, UINT64_MAX};
    if (number < COUNT_OF(changes))
        *integer = changes[number];
    return number < COUNT_OF(changes);
}

static bool change_digest(uint8_t digest[32], uint32_t number) {
    fr_t limbs;
    memcpy(&limbs, digest, sizeof limbs);
    if (number == 0) /* the same element, by another name */
        limbs_add(limbs.limb, limbs.limb, fr_modulus().limb, FR_LIMBS);
    else if (number == 1)
        limbs = fr_zero();
    else if (number == 2) /* bit 254, which SHA-256 trees drop from each hash */
        limbs.limb[FR_LIMBS - 1] ^= (limb_t)1 << (LIMB_BITS - 2);
    else if (number == 3)
        limbs.limb[random_u64() % FR_LIMBS] ^= (limb_t)1 << random_u64() % (LIMB_BITS - 2);
    memcpy(digest, &limbs, sizeof limbs);
    return number <= 3;
}

static bool change_binary(text_t *changed, const uint8_t *old, const value_t *value,
                          uint32_t number) {
    union {
        uint64_t integer;
        uint8_t digest[32];
    } copy = {0};
    memcpy(&copy, old, value->length);
    bool exists = value->type == VALUE_DIGEST ? change_digest(copy.digest, number)
                                              : change_integer(&copy.integer, number);
    text_append(changed, &copy, value->length);
    return exists;
}

static bool change_json_digest(text_t *changed, const char *old, uint32_t number) {
    uint8_t digest[32];
    for (size_t i = 0; i < sizeof digest; i++)
        digest[i] = (uint8_t)strtoul(old + 1, (char **)&old, 10);
    bool exists = change_digest(digest, number);
    for (size_t i = 0; i < sizeof digest; i++)
        text_printf(changed, "%c%d", i ? ',' : '[', digest[i]);
    text_printf(changed, "]");
    return exists;
}

static bool change_json_other(text_t *changed, uint32_t number) {
    static const char *const others[] = {"null",
                                         "0",
                                         "[]",
                                         "\"\"",
                                         "\"StackedDrg2KiBV1\"",
                                         "\"StackedDrg2KiBV1_1\"",
                                         "\"StackedDrg2KiBV1_1_Feat_SyntheticPoRep\"",
                                         "\"StackedDrg2KiBV1_2_Feat_NonInteractivePoRep\"",
                                         "\"StackedDrg8MiBV1_1\""};
    text_printf(changed, "%s", others[number % COUNT_OF(others)]);
    return number < COUNT_OF(others);
}

static bool append_changed(text_t *changed, const uint8_t *old, const value_t *value,
                           uint32_t number) {
    if (value->type <= VALUE_DIGEST)
        return change_binary(changed, old, value, number);
    if (value->type == VALUE_JSON_DIGEST)
        return change_json_digest(changed, (const char *)old, number);
    if (value->type == VALUE_JSON_OTHER)
        return change_json_other(changed, number);
    uint64_t integer = strtoull((const char *)old, NULL, 10);
    bool exists = number == 0;
    if (value->type == VALUE_JSON_BYTE) /* any bit, or the one above them */
        integer ^= 1U << random_u64() % 9;
    else
        exists = change_integer(&integer, number);
    text_printf(changed, "%" PRIu64, integer);
    return exists;
}

bool change_value(text_t *changed, bytes_t payload, const value_t *value, uint32_t number) {
    size_t end = value->offset + value->length;
    text_append(changed, payload.bytes, value->offset);
    bool exists = append_changed(changed, payload.bytes + value->offset, value, number);
    text_append(changed, payload.bytes + end, payload.length - end);
    return exists;
}
