/* When the process that prepares a key runs, pauses and dies. The clock is the test's. */
#include "engine/keys/preparer.h"
#include "engine/rig.h"

#define CHILD_BYTES (16 * GIB)
enum { TICKS_PER_SECOND = 8, HOUR = 3600 };

static load_history_t history;
static daemon_load_t load;
static double now;

/* The seconds that the child spends so, while this load lasts that long. */
static double seconds_in(preparer_action_t action, int seconds) {
    double sum = 0;
    for (int tick = 0; tick < seconds * TICKS_PER_SECOND; tick++) {
        now += 1.0 / TICKS_PER_SECOND;
        load_history_add(&history, &load, now);
        sum += preparer_decide(&history, (preparer_claim_t){CHILD_BYTES, 0}, now) == action;
    }
    return sum / TICKS_PER_SECOND;
}

static int start_idle(void **state) {
    (void)state;
    history = (load_history_t){0};
    load = (daemon_load_t){.gpu.exists = true, .spare_in_budget = CHILD_BYTES};
    now = 1000;
    return seconds_in(PREPARER_RUN, 60) == 60 ? 0 : -1;
}

static void it_has_a_tenth_of_the_time_under_seals(void **state) {
    (void)state;
    load.has_jobs[LANE_SEAL] = true;
    assert_true(seconds_in(PREPARER_PAUSE, 9) == 9);
    assert_true(seconds_in(PREPARER_RUN, HOUR) == HOUR / 10.0);
    load.has_jobs[LANE_SEAL] = false;
    assert_true(seconds_in(PREPARER_RUN, 61) >= 60);
}

static void it_pauses_for_as_long_as_any_post_lasts(void **state) {
    (void)state;
    load.has_jobs[LANE_SEAL] = true;
    for (lane_t lane = LANE_WINDOW; lane < LANE_COUNT; lane++) {
        load.has_jobs[lane] = true;
        assert_true(seconds_in(PREPARER_PAUSE, HOUR) == HOUR);
        load.has_jobs[lane] = false;
        assert_true(seconds_in(PREPARER_PAUSE, 1) == 1);
        assert_true(seconds_in(PREPARER_RUN, 100) == 10);
    }
}

static void it_dies_when_the_host_or_the_budget_wants_its_memory(void **state) {
    (void)state;
    load.spare_on_host = -1;
    assert_true(seconds_in(PREPARER_KILL, 1) == 1);
    load.spare_on_host = 0;
    load.spare_in_budget--;
    assert_true(seconds_in(PREPARER_KILL, 1) == 1);
}

static void it_dies_when_its_gpu_is_out_of_service(void **state) {
    (void)state;
    load.gpu.ordinal = 1;
    assert_true(seconds_in(PREPARER_KILL, 1) == 1);
    load.gpu = (preparer_gpu_t){0};
    assert_true(seconds_in(PREPARER_KILL, 1) == 1);
}

static void a_tight_gpu_is_not_shared(void **state) {
    (void)state;
    load.gpu.is_tight = true;
    assert_true(seconds_in(PREPARER_RUN, 60) == 60);
    load.has_jobs[LANE_WINDOW] = true;
    assert_true(seconds_in(PREPARER_KILL, 1) == 1);
    load.has_jobs[LANE_WINDOW] = false;
    load.has_jobs[LANE_SEAL] = true;
    assert_true(seconds_in(PREPARER_PAUSE, 59) == 59);
    assert_true(seconds_in(PREPARER_KILL, HOUR) >= HOUR - 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(it_has_a_tenth_of_the_time_under_seals, start_idle),
        cmocka_unit_test_setup(it_pauses_for_as_long_as_any_post_lasts, start_idle),
        cmocka_unit_test_setup(it_dies_when_the_host_or_the_budget_wants_its_memory, start_idle),
        cmocka_unit_test_setup(it_dies_when_its_gpu_is_out_of_service, start_idle),
        cmocka_unit_test_setup(a_tight_gpu_is_not_shared, start_idle),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
