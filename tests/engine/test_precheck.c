/* A large seal is checked on the host while a GPU proves it. Small ones stand in for it here. */
#include "engine/rig.h"
#include "filecoin/task.h"

static atomic_bool holds_precheck;

bool always_defers(sector_size_t size) __asm__("__wrap_defers_poseidon_paths");
bool always_defers(sector_size_t size) {
    (void)size;
    return true;
}

status_t real_precheck(const task_t *task) __asm__("__real_task_precheck");
status_t held_precheck(const task_t *task) __asm__("__wrap_task_precheck");
status_t held_precheck(const task_t *task) {
    for (double end = clock_seconds() + 60; holds_precheck && clock_seconds() < end;)
        script_pause();
    return real_precheck(task);
}

static void start(void) {
    write_key(KIND_SNAP, MIB);
    rig_start();
}

static void a_proof_waits_for_the_check_and_the_gpu_does_not(void **state) {
    (void)state;
    start();
    rig.script->default_act = ACT_PROVE;
    expect_proof(prove("opens the key", KIND_SNAP), KIND_SNAP, 0);
    holds_precheck = true;
    client_t *sound = prove("sound", KIND_SNAP);
    client_t *bad = prove("bad", KIND_SNAP, .damaged = true);
    eventually(state_of("sound") == JOB_VERIFYING && state_of("bad") == JOB_VERIFYING);
    assert_int_equal(sound->answers + bad->answers, 0);
    holds_precheck = false;
    expect_proof(sound, KIND_SNAP, 0);
    expect_end(bad, JOB_FAILED, "is bad");
}

static void a_bad_seal_leaves_the_gpu_at_once(void **state) {
    (void)state;
    start();
    client_t *sound = prove("sound", KIND_SNAP);
    call_number(0);
    expect_end(prove("bad", KIND_SNAP, .damaged = true), JOB_FAILED, "is bad");
    eventually(call_number(1)->cancelled);
    call_number(0)->act = ACT_PROVE;
    expect_proof(sound, KIND_SNAP, 0);
}

static void a_bad_seal_does_not_wait_for_a_gpu(void **state) {
    (void)state;
    start();
    client_t *sound[] = {prove("0", KIND_SNAP), prove("1", KIND_SNAP)};
    call_number(1);
    expect_end(prove("bad", KIND_SNAP, .damaged = true), JOB_FAILED, "is bad");
    assert_int_equal(rig.script->call_count, 2);
    rig.script->default_act = ACT_PROVE;
    for (size_t i = 0; i < COUNT_OF(sound); i++)
        expect_proof(sound[i], KIND_SNAP, 0);
}

static void a_bad_seal_is_named_before_a_missing_key(void **state) {
    (void)state;
    rig_start();
    expect_end(prove("bad", KIND_SNAP, .damaged = true), JOB_FAILED, "is bad");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        rig_test(a_proof_waits_for_the_check_and_the_gpu_does_not),
        rig_test(a_bad_seal_leaves_the_gpu_at_once),
        rig_test(a_bad_seal_does_not_wait_for_a_gpu),
        rig_test(a_bad_seal_is_named_before_a_missing_key),
    };
    return rig_main(tests, argc);
}
