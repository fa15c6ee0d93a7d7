/* Lost processes, wrong results, and who gets the blame. */
#include <signal.h>
#include <unistd.h>

#include "engine/rig.h"

static client_t *start_and_prove(act_t default_act) {
    write_key(KIND_WINDOW_POST, MIB);
    rig.script->default_act = default_act;
    rig_start();
    return prove("job", KIND_WINDOW_POST);
}

static void expect_next_job_to_succeed(void) {
    rig.script->default_act = ACT_PROVE;
    expect_proof(prove("next", KIND_WINDOW_POST, .payload = 1), KIND_WINDOW_POST, 1);
    eventually(!look()->degraded[0]);
}

static void survive(act_t fault) {
    write_key(KIND_WINNING_POST, MIB);
    client_t *first = start_and_prove(ACT_WAIT);
    client_t *second = prove("waiting", KIND_WINDOW_POST, .payload = 1);
    eventually(rig.script->warms == 1);
    call_number(1)->act = fault;
    call_number(0)->act = fault;
    if (fault == ACT_HANG)
        outlast_process(0);
    assert_int_not_equal(call_number(2)->process, call_number(0)->process);
    rig.script->default_act = ACT_PROVE;
    expect_proof(first, KIND_WINDOW_POST, 0);
    expect_proof(second, KIND_WINDOW_POST, 1);
    assert_int_equal(look()->gpus[0].restarts, 1);
    assert_int_equal(kill(call_number(0)->process, 0), -1);
    eventually(rig.script->warms == 2);
    assert_true(metric("czk_key_loads_total") == 2);
}

static void jobs_and_keys_outlive_a_crash(void **state) {
    (void)state;
    survive(ACT_CRASH);
}

static void jobs_and_keys_outlive_a_sticky_error(void **state) {
    (void)state;
    survive(ACT_STICKY_ERROR);
}

static void jobs_and_keys_outlive_a_hang(void **state) {
    (void)state;
    survive(ACT_HANG);
}

static void long_work_is_no_hang(void **state) {
    (void)state;
    start_and_prove(ACT_WAIT);
    call_number(0);
    for (int i = 0; i < 8; i++) {
        let_time_pass((int64_t)rig.options.gpu_hang_seconds / 4);
        uint64_t progress = look()->jobs[0].progress;
        eventually(look()->jobs[0].progress != progress);
    }
    assert_int_equal(look()->gpus[0].restarts, 0);
}

/* As in a paused container. The daemon wakes first, and looks before its GPU has said anything. */
static void a_frozen_daemon_blames_no_gpu(void **state) {
    (void)state;
    enum { DAY = 86400 };
    rig.options.gpu_frozen_after = engine_default_options().gpu_frozen_after;
    rig.options.gpu_hang_seconds = DAY;
    client_t *client = start_and_prove(ACT_WAIT);
    assert_int_equal(kill(call_number(0)->process, SIGSTOP), 0);
    for (int freeze = 0; freeze < 5; freeze++) {
        let_time_pass((int64_t)2 * DAY);
        await_clock_read();
        assert_true(look()->gpus[0].usable);
    }
    assert_int_equal(kill(call_number(0)->process, SIGCONT), 0);
    call_number(0)->act = ACT_PROVE;
    expect_proof(client, KIND_WINDOW_POST, 0);
    assert_int_equal(look()->gpus[0].restarts, 0);
}

static void a_job_that_keeps_killing_its_gpu_fails(void **state) {
    (void)state;
    expect_end(start_and_prove(ACT_STICKY_ERROR), JOB_FAILED, "an illegal memory access");
    assert_int_equal(rig.script->call_count, 3);
    expect_next_job_to_succeed();
}

static void the_jobs_beside_it_do_not(void **state) {
    (void)state;
    write_key(KIND_SNAP, MIB);
    client_t *killer = start_and_prove(ACT_WAIT);
    call_number(0);
    client_t *paused = prove("paused", KIND_SNAP, PRIORITY_LOW, .payload = 2);
    call_number(1);
    client_t *behind = prove("behind", KIND_WINDOW_POST, .payload = 1);
    call_number(2);
    call_number(0)->act = ACT_CRASH;
    for (size_t first = 3; first < 7; first += 2) {
        bool swapped = call_number(first)->priority == PRIORITY_LOW;
        call_number(first + 1);
        assert_int_equal(state_of("behind"), JOB_READY);
        call_number(first + swapped)->act = ACT_CRASH;
    }
    expect_end(killer, JOB_FAILED, "has lost 3 processes");
    rig.script->default_act = ACT_PROVE;
    expect_proof(behind, KIND_WINDOW_POST, 1);
    expect_proof(paused, KIND_SNAP, 2);
}

static void a_gpu_that_does_not_start_degrades_the_daemon(void **state) {
    (void)state;
    rig.script->refuse_to_open = true;
    expect_end(start_and_prove(ACT_PROVE), JOB_FAILED, "fallen off the bus");
    assert_contains(look()->degraded, "GPU 0 is unusable: device 0 has fallen off the bus");
    assert_true(metric("czk_degraded") == 1);
    rig.script->refuse_to_open = false;
    eventually(look()->gpus[0].usable);
    expect_next_job_to_succeed();
    assert_true(metric("czk_degraded") == 0);
}

static void bad_data_is_blamed_on_the_request(void **state) {
    (void)state;
    write_key(KIND_SNAP, MIB);
    write_key(KIND_WINDOW_POST, MIB);
    rig.script->default_act = ACT_UNSATISFIED;
    rig_start();
    expect_end(prove("seal", KIND_SNAP, .damaged = true), JOB_FAILED, "partition");
    assert_int_equal(rig.script->call_count, 0);
    /* The GPU's witness pass is a PoSt's check, and the host then names the sector. */
    expect_end(prove("post", KIND_WINDOW_POST, .damaged = true), JOB_FAILED, "sector");
    assert_in_range(rig.script->call_count, 0, 1);
    assert_true(gpu_metric("czk_card_wrong_results_total", 0) == 0);
    expect_next_job_to_succeed();
}

static void a_wrong_proof_is_made_again_on_another_gpu(void **state) {
    (void)state;
    rig.options.ordinal_count = 2;
    client_t *client = start_and_prove(ACT_WAIT);
    call_number(0)->act = ACT_WRONG_PROOF;
    assert_int_not_equal(call_number(1)->process, call_number(0)->process);
    call_number(1)->act = ACT_PROVE;
    expect_proof(client, KIND_WINDOW_POST, 0);
    assert_true(gpu_metric("czk_card_wrong_results_total", 0) == 1);
    eventually(rig.script->drops == 1);
    assert_int_equal(rig.script->checks, 0);
}

static void a_damaged_key_is_blamed_before_the_gpu(void **state) {
    (void)state;
    rig.script->key_is_damaged = true;
    client_t *client = start_and_prove(ACT_WRONG_PROOF);
    expect_end(client, JOB_FAILED, "the key is damaged");
    assert_contains(client->message, params_path(KIND_WINDOW_POST));
    assert_int_equal(rig.script->call_count, 2);
    assert_int_equal(look()->gpus[0].restarts, 0);
    assert_true(gpu_metric("czk_card_wrong_results_total", 0) == 0);
    expect_next_job_to_succeed();
}

static void blame_gpu_for(act_t fault) {
    expect_end(start_and_prove(fault), JOB_FAILED, "GPU 0 (scripted) is to blame");
    assert_int_equal(rig.script->call_count, 2);
    assert_int_equal(rig.script->checks, 1);
    eventually(look()->gpus[0].restarts == 1 && look()->gpus[0].usable);
    assert_contains(look()->degraded, "wrong results");
    expect_next_job_to_succeed();
}

static void two_wrong_proofs_blame_the_gpu(void **state) {
    (void)state;
    blame_gpu_for(ACT_WRONG_PROOF);
}

static void two_false_alarms_blame_the_gpu(void **state) {
    (void)state;
    blame_gpu_for(ACT_UNSATISFIED);
}

static void two_gpus_that_fail_one_job_are_both_named(void **state) {
    (void)state;
    rig.options.ordinal_count = 2;
    rig.options.ordinals[1] = 1;
    expect_end(start_and_prove(ACT_WRONG_PROOF), JOB_FAILED, "GPUs 0 and 1, or this host");
    for (size_t gpu = 0; gpu < 2; gpu++)
        assert_true(gpu_metric("czk_card_wrong_results_total", gpu) == 1);
}

static void a_key_written_to_under_a_job_is_opened_again(void **state) {
    (void)state;
    client_t *client = start_and_prove(ACT_WAIT);
    call_number(0);
    assert_int_equal(truncate(params_path(KIND_WINDOW_POST), 2 * MIB), 0);
    write_key(KIND_WINDOW_POST, 2 * MIB);
    call_number(0)->act = ACT_WRONG_PROOF;
    call_number(1)->act = ACT_PROVE;
    expect_proof(client, KIND_WINDOW_POST, 0);
    assert_true(gpu_metric("czk_card_wrong_results_total", 0) == 0);
    assert_true(key_of(KIND_WINDOW_POST).bytes > 2 * MIB);
    eventually(look()->degraded[0] == '\0');
}

static void a_mended_key_needs_no_restart(void **state) {
    (void)state;
    rig_start();
    expect_end(prove("missing", KIND_WINDOW_POST), JOB_FAILED, "is missing");
    write_key(KIND_WINDOW_POST, MIB);
    expect_next_job_to_succeed();
    eventually(key_of(KIND_WINDOW_POST).tier == KEY_HOT);
    assert_int_equal(truncate(params_path(KIND_WINDOW_POST), 5000), 0);
    assert_ok(ask_about_key(engine_evict, KIND_WINDOW_POST)->result.status);
    expect_end(prove("cut", KIND_WINDOW_POST), JOB_FAILED, "cut short");
    write_key(KIND_WINDOW_POST, MIB);
    expect_next_job_to_succeed();
}

int main(int argc, char **argv) {
    (void)argv;
    const struct CMUnitTest tests[] = {
        rig_test(jobs_and_keys_outlive_a_crash),
        rig_test(jobs_and_keys_outlive_a_sticky_error),
        rig_test(jobs_and_keys_outlive_a_hang),
        rig_test(long_work_is_no_hang),
        rig_test(a_frozen_daemon_blames_no_gpu),
        rig_test(a_job_that_keeps_killing_its_gpu_fails),
        rig_test(the_jobs_beside_it_do_not),
        rig_test(a_gpu_that_does_not_start_degrades_the_daemon),
        rig_test(bad_data_is_blamed_on_the_request),
        rig_test(a_wrong_proof_is_made_again_on_another_gpu),
        rig_test(a_damaged_key_is_blamed_before_the_gpu),
        rig_test(two_wrong_proofs_blame_the_gpu),
        rig_test(two_false_alarms_blame_the_gpu),
        rig_test(two_gpus_that_fail_one_job_are_both_named),
        rig_test(a_key_written_to_under_a_job_is_opened_again),
        rig_test(a_mended_key_needs_no_restart),
    };
    return rig_main(tests, argc);
}
