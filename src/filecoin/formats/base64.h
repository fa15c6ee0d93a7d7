/* Standard base64 with padding. */
#pragma once

#include "base/text.h"
#include "filecoin/request.h"

/* Gives the bytes, followed by a zero byte; free them with free(), also after a failure.
 * Threaded. */
status_t base64_decode(uint8_t **bytes, size_t *length, bytes_t digits);

void base64_append(text_t *text, const void *bytes, size_t length);
