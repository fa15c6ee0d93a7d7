#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

static bool make_room(text_t *text, size_t more) {
    if (!text->failed && RESERVE(text->bytes, text->capacity, text->length + more + 1) != STATUS_OK)
        text->failed = true;
    return !text->failed;
}

void text_append(text_t *text, const void *bytes, size_t length) {
    if (!make_room(text, length))
        return;
    if (length)
        memcpy(text->bytes + text->length, bytes, length);
    text->length += length;
    text->bytes[text->length] = '\0';
}

void text_printf(text_t *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (length < 0 || !make_room(text, (size_t)length))
        return;
    va_start(arguments, format);
    (void)vsnprintf(text->bytes + text->length, (size_t)length + 1, format, arguments);
    va_end(arguments);
    text->length += (size_t)length;
}

static size_t decode_utf8(uint32_t *character, const char *string) {
    static const uint32_t least_of_length[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)string;
    *character = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;
    size_t length = 2 + (size_t)(bytes[0] >= 0xe0) + (size_t)(bytes[0] >= 0xf0);
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    *character = code;
    bool surrogate = code >= 0xd800 && code < 0xe000;
    return code < least_of_length[length] || code > 0x10ffff || surrogate ? 0 : length;
}

size_t utf8_character_bytes(const char *string) {
    uint32_t character = 0;
    return decode_utf8(&character, string);
}

/* Both sets of controls, the line and paragraph separators, and what reverses a line's text. */
static bool is_control(uint32_t character) {
    return character < ' ' || (character >= 0x7f && character < 0xa0) ||
           (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

size_t printable_character_bytes(const char *string) {
    uint32_t character = 0;
    size_t length = decode_utf8(&character, string);
    return is_control(character) ? 0 : length;
}

void text_json_string(text_t *text, const char *string) {
    text_append(text, "\"", 1);
    while (*string) {
        uint32_t character = 0;
        size_t length = decode_utf8(&character, string);
        if (length == 0)
            text_printf(text, "\\ufffd");
        else if (*string == '"' || *string == '\\')
            text_printf(text, "\\%c", *string);
        else if (is_control(character))
            text_printf(text, "\\u%04x", character);
        else
            text_append(text, string, length);
        string += length ? length : 1;
    }
    text_append(text, "\"", 1);
}

status_t text_status(const text_t *text) {
    return text->failed ? failure(STATUS_NO_MEMORY, "out of host memory for text") : STATUS_OK;
}

void text_free(text_t *text) {
    free(text->bytes);
    *text = (text_t){0};
}
