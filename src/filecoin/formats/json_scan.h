/* Quick ways through the bulk of a PoRep's JSON, which spare the parser from reading it. */
#pragma once

#include "filecoin/formats/json.h"

/* From after a '[' to the ']' after 32 bytes that are written with no space or leading zero. NULL
 * for anything else, or if `end` is near. */
const uint8_t *json_scan_digest(uint8_t digest[JSON_DIGEST_BYTES], const uint8_t *at,
                                const uint8_t *end);

/* The first bracket from `at` on that is outside a string, or else at least the text's length. This
 * and the next may read on to a zero byte, which must follow the text. */
size_t json_next_bracket(bytes_t text, size_t at, bool only_braces);

enum { SHORTCUT_BYTES = 8192 };

/* From the first '{' in so many bytes of text to their last brace. That '{' may be in a string, so
 * this holds only for a reader that comes to it as a brace. */
typedef struct {
    size_t from, to;
    size_t opens, closes; /* before `to`: braces that stay open, and that close earlier ones */
} shortcut_t;

/* One for each SHORTCUT_BYTES; free them with free(), also after a failure. Threaded, since one
 * thread takes 11 ms to find a PoRep's braces. */
status_t json_find_shortcuts(shortcut_t **shortcuts, bytes_t text);
