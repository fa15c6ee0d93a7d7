#pragma once

#include "base/text.h"
#include "engine/pool_snapshot.h"

/* The member "pool" of /status. It is null on a single machine. */
void put_pool(text_t *json, const pool_snapshot_t *pool);
