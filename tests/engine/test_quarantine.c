/* A GPU that keeps failing: what it still gets, and how it returns. */
#include <signal.h>

#include "engine/gpu/health.h"
#include "engine/rig.h"

enum { BACKOFF_SECONDS = 1000 };

static void start(size_t gpus) {
    write_key(KIND_WINDOW_POST, MIB);
    write_key(KIND_SNAP, MIB);
    rig.options.ordinal_count = gpus;
    rig.options.ordinals[1] = 1;
    rig.options.gpu_retest_seconds = BACKOFF_SECONDS;
    rig.options.gpu_hang_seconds = 0;
    rig.script->default_act = ACT_PROVE;
    rig_start();
}

static void crash_process(size_t gpu, int times) {
    for (int i = 0; i < times; i++) {
        uint64_t restarts = look()->gpus[gpu].restarts;
        assert_int_equal(kill(look()->gpus[gpu].process, SIGUSR1), 0);
        eventually(look()->gpus[gpu].restarts > restarts && look()->gpus[gpu].usable);
    }
}

static bool is_quarantined(size_t gpu) {
    return look()->gpus[gpu].quarantine[0] != '\0';
}

/* A GPU's thread looks for a test that is due after each report. */
static void await_two_reports(size_t gpu) {
    for (int i = 0; i < 2; i++) {
        size_t mark = ++rig.script->free_bytes;
        eventually(look()->gpus[gpu].free_bytes == mark);
    }
}

static size_t gpu_that_proves(proof_kind_t kind) {
    size_t number = rig.script->call_count;
    expect_proof(prove("job", kind), kind, 0);
    return gpu_of(call_number(number));
}

static void three_wrong_results_quarantine_a_gpu_and_name_it(void **state) {
    (void)state;
    start(2);
    for (size_t round = 0; round < FAULTS_TO_QUARANTINE; round++) {
        assert_false(is_quarantined(0));
        rig.script->calls[2 * round].act = ACT_WRONG_PROOF;
        assert_int_equal(gpu_that_proves(KIND_WINDOW_POST), 0);
    }
    assert_contains(look()->gpus[0].quarantine, "it gave a wrong result");
    assert_contains(look()->degraded, "GPU 0 is in quarantine");
    assert_true(gpu_metric("czk_card_set_aside", 0) == 1);
    assert_true(gpu_metric("czk_card_set_aside", 1) == 0);
    assert_true(metric("czk_degraded") == 1);
}

static void it_gets_no_job_while_another_gpu_serves_and_returns_after_a_test(void **state) {
    (void)state;
    start(2);
    crash_process(0, FAULTS_TO_QUARANTINE);
    rig.script->default_act = ACT_WAIT;
    client_t *first = prove("first", KIND_WINDOW_POST);
    client_t *second = prove("second", KIND_WINDOW_POST);
    assert_int_equal(gpu_of(call_number(0)), 1);
    assert_int_equal(gpu_of(call_number(1)), 1);
    rig.script->default_act = ACT_PROVE;
    expect_proof(first, KIND_WINDOW_POST, 0);
    expect_proof(second, KIND_WINDOW_POST, 0);
    assert_int_equal(gpu_that_proves(KIND_SNAP), 1);
    assert_int_equal(rig.script->self_tests, 0);

    let_time_pass(BACKOFF_SECONDS);
    eventually(!is_quarantined(0));
    assert_int_equal(rig.script->self_tests, 1);
    assert_string_equal(look()->degraded, "");
    assert_true(gpu_metric("czk_card_set_aside", 0) == 0);
    assert_int_equal(gpu_that_proves(KIND_SNAP), 0);
}

static void each_backoff_is_twice_as_long(void **state) {
    (void)state;
    start(2);
    crash_process(0, FAULTS_TO_QUARANTINE);
    let_time_pass(BACKOFF_SECONDS);
    eventually(!is_quarantined(0));
    crash_process(0, FAULTS_TO_QUARANTINE);
    let_time_pass(BACKOFF_SECONDS);
    await_two_reports(0);
    assert_int_equal(rig.script->self_tests, 1);
    let_time_pass(BACKOFF_SECONDS);
    eventually(!is_quarantined(0));
}

static void old_faults_are_forgotten(void **state) {
    (void)state;
    start(1);
    crash_process(0, 2);
    let_time_pass(3601);
    crash_process(0, 2);
    assert_false(is_quarantined(0));
    crash_process(0, 1);
    assert_true(is_quarantined(0));
}

static void the_last_gpu_proves_post_while_seals_wait(void **state) {
    (void)state;
    write_key(KIND_WINNING_POST, MIB);
    start(1);
    crash_process(0, FAULTS_TO_QUARANTINE);
    assert_int_equal(engine_would_admit(rig.engine, KIND_SNAP, 0, 1), REFUSED_NOT_READY);
    assert_contains(status_message(), "GPU 0 is in quarantine");
    assert_int_equal(engine_would_admit(rig.engine, KIND_WINDOW_POST, 0, 1), ADMITTED);
    client_t *seal = prove("seal", KIND_SNAP);
    eventually(state_of("seal") == JOB_READY && key_of(KIND_SNAP).tier == KEY_HOT);
    assert_int_equal(gpu_that_proves(KIND_WINDOW_POST), 0);
    assert_int_equal(gpu_that_proves(KIND_WINNING_POST), 0);
    assert_int_equal(state_of("seal"), JOB_READY);
    let_time_pass(BACKOFF_SECONDS);
    expect_proof(seal, KIND_SNAP, 0);
}

static void a_failed_test_sends_seals_away_and_still_not_post(void **state) {
    (void)state;
    start(1);
    rig.script->fails_self_test = true;
    crash_process(0, FAULTS_TO_QUARANTINE);
    client_t *seal = prove("seal", KIND_SNAP);
    let_time_pass(BACKOFF_SECONDS);
    expect_end(seal, JOB_FAILED, "GPU 0 is in quarantine: it failed its self-test: two and two");
    assert_int_equal(gpu_that_proves(KIND_WINDOW_POST), 0);
    assert_true(is_quarantined(0));

    rig.script->fails_self_test = false;
    let_time_pass(BACKOFF_SECONDS);
    eventually(!is_quarantined(0));
    assert_int_equal(gpu_that_proves(KIND_SNAP), 0);
}

static void post_is_proved_when_every_gpu_is_quarantined(void **state) {
    (void)state;
    start(2);
    crash_process(0, FAULTS_TO_QUARANTINE);
    crash_process(1, FAULTS_TO_QUARANTINE);
    assert_contains(look()->degraded, "GPU 0 is in quarantine");
    assert_contains(look()->degraded, "GPU 1 is in quarantine");
    expect_proof(prove("post", KIND_WINDOW_POST), KIND_WINDOW_POST, 0);
}

int main(int argc, char **argv) {
    (void)argv;
    const struct CMUnitTest tests[] = {
        rig_test(three_wrong_results_quarantine_a_gpu_and_name_it),
        rig_test(it_gets_no_job_while_another_gpu_serves_and_returns_after_a_test),
        rig_test(each_backoff_is_twice_as_long),
        rig_test(old_faults_are_forgotten),
        rig_test(the_last_gpu_proves_post_while_seals_wait),
        rig_test(a_failed_test_sends_seals_away_and_still_not_post),
        rig_test(post_is_proved_when_every_gpu_is_quarantined),
    };
    return rig_main(tests, argc);
}
