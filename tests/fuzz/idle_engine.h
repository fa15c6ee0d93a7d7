/* Takes the engine's place in czk-fuzz. It proves nothing, and answers when it is told to. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { IDLE_LANE_BYTES = 400 * 1024 };

void idle_engine_answer_all(void);
/* Its bytes of uploads, as the sessions last said. */
size_t idle_engine_fullest_lane(void);
