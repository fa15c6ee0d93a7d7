/* Keys whose trapdoor is known: alpha, beta, gamma and delta are 1, and input i has the base
 * (i + 1) G. So a valid proof costs two multiplications, and still holds for its inputs alone. */
#pragma once

#include "filecoin/keys.h"
#include "math/fr.h"

/* Both files. List H is a hole that fills about `bytes`, and the other lists are empty. */
status_t trapdoor_write_key(const char *folder, circuit_id_t circuit, uint32_t inputs,
                            size_t bytes);

/* A `wrong` proof has sound points, and does not verify. */
status_t trapdoor_prove(uint8_t *proof, const scalar_t *inputs, uint32_t count, bool wrong);
