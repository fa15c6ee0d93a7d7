/* Memory that processes share through a descriptor. */
#pragma once

#include "base/status.h"

/* Copies the bytes into a new file of memfd_create, in huge pages where it can. Threaded. */
status_t shared_memory_fill(int descriptor, const void *bytes, size_t length);

/* Maps all of such a file for reading. Release it with memory_unmap. */
status_t shared_memory_map(void **pages, int descriptor, size_t length);
