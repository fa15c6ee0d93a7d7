/* JSON files as editors and shells save them. */
#pragma once

#include "base/status.h"

/* Removes a byte-order mark in place, and keeps the zero byte after the end. UTF-16 is
 * STATUS_BAD_INPUT. */
status_t saved_text_clean(uint8_t *text, size_t *length);

/* Whether the bytes are such a text. Bincode is not: its counts hold zero bytes. */
bool is_saved_text(const uint8_t *bytes, size_t length);
