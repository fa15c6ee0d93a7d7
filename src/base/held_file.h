/* A file that one process at a time builds, and that outlasts an interrupted run. */
#pragma once

#include <limits.h>

#include "base/status.h"

/* Opens or creates `final_path` plus ".partial", whose name it leaves in `path`, and holds it until
 * the descriptor is closed. Waits for any other holder, and says in `*waited` whether there was
 * one. A holder may rename or remove the file. */
status_t held_file_open(int *descriptor, char path[PATH_MAX], bool *waited, const char *final_path);
