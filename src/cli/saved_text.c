#include "cli/saved_text.h"

#include <ctype.h>
#include <iconv.h>
#include <openssl/crypto.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"

static bool has_utf16_mark(const uint8_t *bytes, size_t length) {
    return length >= 2 && (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0);
}

/* The mark gives the order of the bytes. */
static uint32_t utf16_unit(const uint8_t *text, size_t index) {
    size_t high = text[0] == 0xff;
    return (uint32_t)text[2 * index + high] << 8 | text[2 * index + 1 - high];
}

static status_t replace_utf16(uint8_t **text, size_t *length) {
    size_t room = *length / 2 * 3;
    char *utf8 = NULL;
    TRY(ALLOCATE(utf8, room + 1));
    char *from = (char *)*text;
    char *to = utf8;
    size_t left = *length;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    bool opened = (intptr_t)converter != -1;
    bool converted = opened && iconv(converter, &from, &left, &to, &room) != (size_t)-1;
    if (opened)
        (void)iconv_close(converter);
    if (!converted) {
        free(utf8);
        return failure(STATUS_BAD_INPUT, "it starts as UTF-16 but %s; save it as UTF-8",
                       opened ? "is not" : "this system cannot convert that");
    }
    free(*text);
    *text = (uint8_t *)utf8;
    *length = (size_t)(to - utf8);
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

status_t saved_text_use(const char *path, status_t (*use)(void *context, bytes_t text),
                        void *context) {
    uint8_t *text = NULL;
    size_t length = 0;
    TRY(file_read(&text, &length, path));
    status_t status = saved_text_clean(&text, &length);
    if (status == STATUS_OK)
        status = use(context, (bytes_t){text, length});
    free(text);
    return status == STATUS_OK ? status : failure_within(status, "%s", path);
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
        int value = OPENSSL_hexchar2int(*at);
        bytes[done / 2] = (uint8_t)(done % 2 ? bytes[done / 2] | value : value << 4);
        done++;
    }
    return digits / 2;
}
