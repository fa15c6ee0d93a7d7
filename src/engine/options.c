#include "engine/options.h"

#include "base/bits.h"

engine_options_t engine_default_options(void) {
    return (engine_options_t){.backend = BACKEND_AUTO,
                              .post_ordinal = NO_POST_CARD,
                              .card_memory_left = GIB,
                              .card_idle_seconds = 30,
                              .card_hang_seconds = 60,
                              .card_memory_wait_seconds = 600,
                              .card_retest_seconds = 60,
                              .card_start_seconds = 60,
                              .card_report_seconds = 1,
                              .memory_margin = 5 * GIB,
                              .key_idle_seconds = 300,
                              .max_queue = 256,
                              .max_results = 1024,
                              .max_batch_size = 1,
                              .lookahead = 1,
                              .log_level = LOG_LEVEL_INFO,
                              .log_style = LOG_STYLE_TEXT};
}
