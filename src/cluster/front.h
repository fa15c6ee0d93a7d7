/* The daemon as the front of a pool: a delegate that has workers prove, through JetStream. */
#pragma once

#include "cluster/options.h"
#include "engine/options.h"

typedef struct front front_t;

/* Sets engine->delegate. The front works while that engine is open, and must outlive it. */
status_t front_create(front_t **front, engine_options_t *engine, const cluster_options_t *options);
void front_free(front_t *front);
