#pragma once

#include "engine/card/channel.h"

/* Answers ORDER_PROBE, in a card's process. A failure in the reply says why not CUDA. */
status_t child_probe(const card_setup_t *setup);
