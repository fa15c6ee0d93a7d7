/* The engine trusts nothing that a GPU's process sends, and bears with one that does not read. */
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "engine/gpu/gpus.h"
#include "engine/rig.h"

static gpu_reply_t sent;
static const size_t head = offsetof(gpu_reply_t, proofs);

static status_t pass_through(size_t bytes) {
    int sockets[2];
    gpu_reply_t received;
    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets), 0);
    assert_int_equal(send(sockets[0], &sent, bytes, 0), bytes);
    status_t status = gpu_reply_receive(sockets[1], &received, 30);
    assert_int_equal(close(sockets[0]) | close(sockets[1]), 0);
    return status;
}

#define expect_refusal(model, damage, bytes)                                                       \
    do {                                                                                           \
        sent = (model);                                                                            \
        damage;                                                                                    \
        assert_fails(pass_through(bytes), STATUS_BAD_DEVICE, "malformed");                         \
    } while (0)

static void a_result_is_checked(void **state) {
    (void)state;
    static const gpu_reply_t sound = {.kind = GPU_REPLY_RESULT, .partitions_done = 2};
    size_t bytes = head + 2 * (size_t)PROOF_BYTES;
    sent = sound;
    assert_ok(pass_through(bytes));
    expect_refusal(sound, (void)0, 1);
    expect_refusal(sound, (void)0, bytes - 1);
    expect_refusal(sound, (void)0, bytes + 1);
    expect_refusal(sound, sent.partitions_done = 1U << 26 | 2, bytes);
    expect_refusal(sound, sent.change_count = 1, bytes + sizeof(phase_change_t));
    expect_refusal(sound, sent.kind = GPU_REPLY_RESULT + 1, head);
    expect_refusal(sound, sent.failure.status = STATUS_INTERNAL + 1, bytes);
    expect_refusal(sound, sent.failure.culprit = CULPRIT_COUNT, bytes);
    expect_refusal(sound, memset(sent.failure.message, 'x', FAILURE_MESSAGE_BYTES), bytes);
    expect_refusal(sound, memset(sent.info.device.name, 'x', sizeof sent.info.device.name), bytes);
    expect_refusal(sound, sent.device_seconds = NAN, bytes);
    expect_refusal(sound, sent.device_seconds = -1, bytes);
    expect_refusal(sound, sent.circuit_bytes = SIZE_MAX, bytes);
}

static void phases_are_checked(void **state) {
    (void)state;
    static const gpu_reply_t sound = {.kind = GPU_REPLY_NEWS, .change_count = 2};
    size_t bytes = head + 2 * sizeof(phase_change_t);
    sent = sound;
    assert_ok(pass_through(bytes));
    expect_refusal(sound, sent.change_count = MAX_PHASE_CHANGES + 1, bytes);
    expect_refusal(sound, sent.changes[1].phase = PHASE_COUNT, bytes);
    expect_refusal(sound, sent.changes[1].moment = INFINITY, bytes);
}

static void a_full_socket_costs_no_request_and_no_restart(void **state) {
    (void)state;
    enum { REQUESTS = 300 }; /* of over 5 KiB each */
    monitor_t monitor = MONITOR_INITIALIZER;
    thread_group_t threads = THREAD_GROUP_INITIALIZER;
    budget_t budget = {.total = GIB, .provers = MIB};
    gpus_t *gpus = NULL;
    assert_ok(gpus_open(&gpus, &(gpus_setup_t){.options = &rig.options,
                                               .backend = BACKEND_CPU,
                                               .budget = &budget,
                                               .monitor = &monitor,
                                               .threads = &threads}));
    const gpu_state_t *gpu = gpus_state(gpus, 0);
    monitor_lock(&monitor);
    assert_ok(gpus_start(gpus));
    while (!gpu->usable)
        monitor_wait(&monitor);
    assert_int_equal(kill(gpu->process, SIGSTOP), 0);
    for (int i = 0; i < REQUESTS; i++)
        gpus_post(gpus, 0, &(gpu_request_t){GPU_OP_SELF_TEST, .priority = PRIORITY_LOW});
    assert_int_equal(kill(gpu->process, SIGCONT), 0);
    while (gpu->calls)
        monitor_wait(&monitor);
    bool survived = gpu->usable;
    gpus_stop(gpus);
    monitor_unlock(&monitor);
    thread_group_join(&threads);
    gpus_free(gpus);
    assert_true(survived);
    assert_int_equal(rig.script->self_tests, REQUESTS);
}

int main(int argc, char **argv) {
    (void)argv;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_result_is_checked),
        cmocka_unit_test(phases_are_checked),
        rig_test(a_full_socket_costs_no_request_and_no_restart),
    };
    return rig_main(tests, argc);
}
