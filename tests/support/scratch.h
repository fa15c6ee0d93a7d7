/* A folder for a test program's files, removed when it exits. */
#pragma once

#include <limits.h>

#include "support/testing.h"

typedef struct {
    char text[PATH_MAX];
} path_t;

/* A new, empty folder. */
path_t scratch_folder(void);
path_t path_in(const path_t *folder, const char *name);
size_t files_in(const path_t *folder);
