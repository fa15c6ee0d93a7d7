#include "engine/options.h"

#include "base/bits.h"
#include "base/clock.h"

engine_options_t engine_default_options(void) {
    return (engine_options_t){.backend = BACKEND_AUTO,
                              .post_ordinal = NO_POST_GPU,
                              .gpu_memory_left = GIB,
                              .gpu_idle_seconds = 30,
                              .gpu_hang_seconds = 60,
                              .gpu_memory_wait_seconds = 600,
                              .gpu_retest_seconds = 60,
                              .gpu_start_seconds = 60,
                              .gpu_report_seconds = 0.25,
                              .gpu_silence_seconds = 1,
                              .gpu_frozen_after = 2,
                              .gpu_clock = clock_seconds,
                              .cpu_fallback = true,
                              .hold_seconds = 1800,
                              .memory_margin = 5 * GIB,
                              .key_idle_seconds = 300,
                              .auto_prepare = true,
                              .max_queue = 256,
                              .max_results = 1024,
                              .max_batch_size = 1,
                              .lookahead = 1,
                              .log_level = LOG_LEVEL_INFO,
                              .log_style = LOG_STYLE_TEXT};
}
