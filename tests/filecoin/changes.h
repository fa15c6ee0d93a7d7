/* The changes that are tried on one value. */
#pragma once

#include "base/text.h"
#include "filecoin/values.h"

/* Appends `payload` with change `number` made to the value. False past the last change. A change
 * may leave the value as it was. */
bool change_value(text_t *changed, bytes_t payload, const value_t *value, uint32_t number);

/* The same for a number on its own. */
bool change_integer(uint64_t *integer, uint32_t number);
