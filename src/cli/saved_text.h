/* Text files as editors and shells save them. */
#pragma once

#include "filecoin/request.h"

/* Makes what file_read gave plain UTF-8, in a block that may be another: no byte-order mark, no
 * UTF-16, and no line that ends with a carriage return alone. A zero byte still follows the end;
 * one before it is STATUS_BAD_INPUT. */
status_t saved_text_clean(uint8_t **text, size_t *length);

/* Reads the file, cleans it, and lends the text to `use`. Messages name the file. */
status_t saved_text_use(const char *path, status_t (*use)(void *context, bytes_t text),
                        void *context);

/* Whether the bytes are such a text. Bincode is not: its counts hold zero bytes. */
bool is_saved_text(const uint8_t *bytes, size_t length);

/* For a syntax error in the line that starts at `line`: if it holds what pasting brings along and
 * the eye misses, the message says so too. */
void saved_text_explain(const char *line);

/* Hex digits in either case, with or without "0x" and white space. Gives the number of bytes, and
 * writes them if they fit; 0 for any other text. `bytes` may be `text`. */
size_t hex_decode(uint8_t *bytes, size_t room, const char *text, size_t length);
