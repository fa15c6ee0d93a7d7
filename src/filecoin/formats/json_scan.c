#include "filecoin/formats/json_scan.h"

#include <string.h>

#include "base/bits.h"
#include "base/memory.h"
#include "base/parallel.h"

const uint8_t *json_scan_digest(uint8_t digest[JSON_DIGEST_BYTES], const uint8_t *at,
                                const uint8_t *end) {
    if (end - at < 4 * JSON_DIGEST_BYTES)
        return NULL;
    for (size_t i = 0; i < JSON_DIGEST_BYTES; i++) {
        /* Lengths are random, so nothing branches on them. */
        uint32_t word = 0;
        memcpy(&word, at, sizeof word);
        word ^= 0x30303030; /* digits become their values, and a comma or bracket has bit 4 or 5 */
        uint32_t length = (uint32_t)__builtin_ctz((word & 0x30303030) | 1U << 28) / 8;
        uint32_t digits = (uint32_t)((uint64_t)word << (32 - 8 * length));
        uint32_t number = (digits >> 8 & 15) * 100 + (digits >> 16 & 15) * 10 + (digits >> 24);
        static const uint32_t least[] = {UINT32_MAX, 0, 10, 100};
        if (((digits | (digits + 0x06060606)) & 0xf0f0f0f0) || number < least[length] ||
            number > UINT8_MAX || at[length] != (i + 1 < JSON_DIGEST_BYTES ? ',' : ']'))
            return NULL;
        digest[i] = (uint8_t)number;
        at += length + 1;
    }
    return at - 1;
}

size_t json_next_bracket(bytes_t text, size_t at, bool only_braces) {
    const char *bytes = (const char *)text.bytes;
    for (; at < text.length; at++) {
        at += strcspn(bytes + at, only_braces ? "{}\"" : "[]{}\"");
        if (bytes[at] == '"') {
            for (at++; at < text.length && bytes[at] != '"'; at++)
                at += bytes[at] == '\\';
        } else if (bytes[at] != '\0') {
            return at;
        }
    }
    return text.length;
}

typedef struct {
    bytes_t text;
    shortcut_t *shortcuts;
} shortcut_job_t;

static status_t find_shortcuts(void *context, size_t begin, size_t end) {
    const shortcut_job_t *job = context;
    for (size_t block = begin; block < end; block++) {
        size_t start = block * SHORTCUT_BYTES;
        bytes_t text = {job->text.bytes, min_size(start + SHORTCUT_BYTES, job->text.length)};
        const uint8_t *first = memchr(text.bytes + start, '{', text.length - start);
        if (!first)
            continue;
        shortcut_t *way = &job->shortcuts[block];
        way->from = way->to = (size_t)(first - text.bytes);
        for (size_t at = 0; (at = json_next_bracket(text, way->to + 1, true)) < text.length;
             way->to = at) {
            if (text.bytes[way->to] == '{')
                way->opens++;
            else if (way->opens > 0)
                way->opens--;
            else
                way->closes++;
        }
    }
    return STATUS_OK;
}

status_t json_find_shortcuts(shortcut_t **shortcuts, bytes_t text) {
    size_t blocks = divide_up(text.length, SHORTCUT_BYTES);
    TRY(ALLOCATE(*shortcuts, blocks));
    return parallel_for(blocks, 64, find_shortcuts, &(shortcut_job_t){text, *shortcuts});
}
