/* Turns a trapdoor's logarithms into the lists of a .params file. */
#pragma once

#include "backend/backend.h"
#include "base/new_file.h"
#include "groth16/prepared/format.h"
#include "groth16/setup/trapdoor.h"

/* Writes the inputs' bases and the five sections, each after its length. */
status_t lists_write(new_file_t *file, device_t *device, const trapdoor_t *trapdoor);

/* The three lists of a prepared key, after trapdoor_prepare. */
status_t lists_write_prepared(new_file_t *file, const prepared_layout_t *layout, device_t *device,
                              const trapdoor_t *trapdoor);
