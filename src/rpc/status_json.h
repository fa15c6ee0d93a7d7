#pragma once

#include "base/text.h"
#include "engine/snapshot.h"

/* Appends the body of /status: every key of cuzk's, and a few more. */
status_t status_json(text_t *json, const engine_snapshot_t *snapshot);
