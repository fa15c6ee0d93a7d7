/* Writes JSON to a text that holds nothing else, with the commas. `name` is the key, or NULL in a
 * list and at the top. No comma is put at the start of a line. */
#pragma once

#include "base/text.h"

/* The caller then appends the value. */
void put_name(text_t *json, const char *name);
/* "{" and "[" open an object and a list, and the caller appends their ends. */
void put_raw(text_t *json, const char *name, const char *value);
/* NULL gives null. */
void put_string(text_t *json, const char *name, const char *value);
void put_count(text_t *json, const char *name, uint64_t value);
/* Null unless it is known. */
void put_count_if(text_t *json, const char *name, bool known, uint64_t value);
void put_decimal(text_t *json, const char *name, double value, int places);
/* With up to 15 digits. What is not finite gives null. */
void put_number(text_t *json, const char *name, double value);
void put_flag(text_t *json, const char *name, bool value);

/* Prints it as a line of standard output, and frees it. */
status_t print_json(text_t *json);
