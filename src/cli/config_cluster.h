/* The types of the keys under [cluster] that no other table has. "" leaves each unset. */
#pragma once

#include "cli/config_values.h"

extern const config_type_t url_type;  /* char[URL_BYTES]; a list is joined with commas */
extern const config_type_t name_type; /* char[POOL_NAME_BYTES] */
extern const config_type_t user_type; /* char[POOL_NAME_BYTES] */

/* For a URL from a file or a flag. */
status_t config_set_url(char *field, const char *url);
