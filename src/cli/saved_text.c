#include "cli/saved_text.h"

#include <string.h>

/* A mark and two ASCII characters, since binary data may start like the mark alone. */
static bool is_utf16(const uint8_t *bytes, size_t length) {
    return length >= 6 &&
           ((memcmp(bytes, "\xff\xfe", 2) == 0 && !bytes[3] && bytes[4] && !bytes[5]) ||
            (memcmp(bytes, "\xfe\xff", 2) == 0 && !bytes[2] && !bytes[4] && bytes[5]));
}

status_t saved_text_clean(uint8_t *text, size_t *length) {
    if (is_utf16(text, *length))
        return failure(STATUS_BAD_INPUT, "it is in UTF-16; save it as UTF-8");
    if (*length >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0) {
        *length -= 3;
        memmove(text, text + 3, *length + 1);
    }
    return STATUS_OK;
}

bool is_saved_text(const uint8_t *bytes, size_t length) {
    return is_utf16(bytes, length) || !memchr(bytes, 0, length);
}
