#include "cli/saved_text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

static bool has_utf16_mark(const uint8_t *bytes, size_t length) {
    return length >= 2 && (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0);
}

/* The mark gives the order of the bytes. */
static uint32_t utf16_unit(const uint8_t *text, size_t index) {
    size_t high = text[0] == 0xff;
    return (uint32_t)text[2 * index + high] << 8 | text[2 * index + 1 - high];
}

static uint8_t *put_utf8(uint8_t *to, uint32_t code) {
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *to++ = (uint8_t)(more ? 0xff80U >> more | code >> 6 * more : code);
    while (more-- > 0)
        *to++ = (uint8_t)(0x80 | (code >> 6 * more & 0x3f));
    return to;
}

static bool convert_utf16(uint8_t **end, const uint8_t *text, size_t units) {
    for (size_t i = 1; i < units; i++) {
        uint32_t code = utf16_unit(text, i);
        if (code >> 10 == 0xd800 >> 10 && i + 1 < units &&
            utf16_unit(text, i + 1) >> 10 == 0xdc00 >> 10)
            code = 0x10000 + ((code & 0x3ff) << 10 | (utf16_unit(text, ++i) & 0x3ff));
        else if (code >> 11 == 0xd800 >> 11)
            return false;
        *end = put_utf8(*end, code);
    }
    return true;
}

static status_t replace_utf16(uint8_t **text, size_t *length) {
    uint8_t *utf8 = NULL;
    TRY(ALLOCATE(utf8, *length / 2 * 3 + 1));
    uint8_t *end = utf8;
    if (*length % 2 != 0 || !convert_utf16(&end, *text, *length / 2)) {
        free(utf8);
        return failure(STATUS_BAD_INPUT, "it starts as UTF-16 but is not; save it as UTF-8");
    }
    free(*text);
    *text = utf8;
    *length = (size_t)(end - utf8);
    return STATUS_OK;
}

status_t saved_text_clean(uint8_t **text, size_t *length) {
    if (has_utf16_mark(*text, *length))
        TRY(replace_utf16(text, length));
    uint8_t *bytes = *text;
    if (memchr(bytes, 0, *length))
        return failure(STATUS_BAD_INPUT, "it has zero bytes, as UTF-16 does; save it as UTF-8");
    if (*length >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0) {
        *length -= 3;
        memmove(bytes, bytes + 3, *length + 1);
    }
    for (char *at = (char *)bytes; (at = strchr(at, '\r')); at++)
        *at = at[1] == '\n' ? '\r' : '\n';
    return STATUS_OK;
}

/* UTF-16 counts only with two ASCII characters, since binary data may start like the mark. */
bool is_saved_text(const uint8_t *bytes, size_t length) {
    if (length >= 6 && has_utf16_mark(bytes, length) && utf16_unit(bytes, 1) < 0x80 &&
        utf16_unit(bytes, 2) < 0x80 && utf16_unit(bytes, 2) > 0)
        return true;
    return !memchr(bytes, 0, length);
}

void saved_text_explain(const char *line) {
    static const struct {
        const char *bytes, *advice;
    } oddities[] = {{"\u00a0", "a no-break space; type a plain one"},
                    {"\u200b", "a zero-width space; type the line again"},
                    {"\ufeff", "a byte-order mark, as where two files were joined"},
                    {"\u201c", "curly quotes; type straight ones"},
                    {"\u201d", "curly quotes; type straight ones"},
                    {"\u2019", "curly quotes; type straight ones"},
                    {"```", "a Markdown fence; remove it"}};
    size_t length = strcspn(line, "\n");
    for (size_t i = 0; i < COUNT_OF(oddities); i++) {
        if (memmem(line, length, oddities[i].bytes, strlen(oddities[i].bytes))) {
            status_set_message("%s (the line has %s)", status_message(), oddities[i].advice);
            return;
        }
    }
}

size_t hex_decode(uint8_t *bytes, size_t room, const char *text, size_t length) {
    const unsigned char *at = (const unsigned char *)text;
    const unsigned char *end = at + length;
    while (at < end && isspace(*at))
        at++;
    if (end - at >= 2 && at[0] == '0' && tolower(at[1]) == 'x')
        at += 2;
    size_t digits = 0;
    for (const unsigned char *next = at; next < end; next++) {
        if (!isxdigit(*next) && !isspace(*next))
            return 0;
        digits += isxdigit(*next) != 0;
    }
    if (digits % 2 != 0)
        return 0;
    for (size_t done = 0; done < digits && digits / 2 <= room; at++) {
        if (isspace(*at))
            continue;
        int value = isdigit(*at) ? *at - '0' : tolower(*at) - 'a' + 10;
        bytes[done / 2] = (uint8_t)(done % 2 ? bytes[done / 2] | value : value << 4);
        done++;
    }
    return digits / 2;
}
