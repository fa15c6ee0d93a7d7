#pragma once

#include "filecoin/keys.h"

/* Gets one of the network's files from its gateways, unless it is here already, and prints its
 * path. */
status_t fetch_key_file(const key_source_t *source, circuit_id_t id, key_part_t part);
