#pragma once

#include <stddef.h>

/* Maps the file that the environment variable names, and makes it if need be; or aborts. */
void *shared_file_map(const char *variable, size_t bytes);
