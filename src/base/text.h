/* A growing string. A failed append is remembered, so that callers check once, at the end. */
#pragma once

#include "base/status.h"

/* Starts as {0}. After any append that did not fail, `bytes` ends with a zero byte. */
typedef struct {
    char *bytes;
    size_t length, capacity;
    bool failed;
} text_t;

void text_append(text_t *text, const void *bytes, size_t length);
void text_printf(text_t *text, const char *format, ...) PRINTF_LIKE(2);
/* Appends `string` in quotes. Bytes that are not UTF-8 become U+FFFD. */
void text_json_string(text_t *text, const char *string);
status_t text_status(const text_t *text);
void text_free(text_t *text);

/* The length of the UTF-8 character at the start of a zero-ended string; 0 if it is malformed. */
size_t utf8_character_bytes(const char *string);
/* The same, but also 0 for a character that could end a line or steer a terminal. */
size_t printable_character_bytes(const char *string);
