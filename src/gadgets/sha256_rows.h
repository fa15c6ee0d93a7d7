/* The template of one SHA-256 compression. */
#pragma once

#include "gadgets/sha256.h"
#include "r1cs/layout.h"

/* Its pattern is word_form_t[SHA256_INPUT_WORDS]. Its outputs are the words of the new state, each
 * a run of 32 bits, lowest first. */
extern const recipe_t sha256_recipe;
