/* Who gets the pool's threads. Grains wait at a gate, so that the test decides what overlaps. */
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "base/cancel_ctx.h"
#include "base/parallel.h"
#include "support/testing.h"

enum { GRAINS = 8 };

typedef struct {
    cancel_ctx_t work;
    pthread_t caller;
    sem_t began, gate;
    atomic_size_t grains;
    status_t status;
} gated_loop_t;

static status_t wait_at_gate(void *context, size_t begin, size_t end) {
    gated_loop_t *loop = context;
    loop->grains += end - begin;
    sem_post(&loop->began);
    sem_wait(&loop->gate);
    return STATUS_OK;
}

static void *call_loop(void *argument) {
    gated_loop_t *loop = argument;
    cancel_ctx_adopt(&loop->work);
    loop->status = parallel_for(GRAINS, 1, wait_at_gate, loop);
    cancel_ctx_adopt(NULL);
    return NULL;
}

/* The limit only turns a hang into a failure. */
static void expect_grains(gated_loop_t *loop, size_t count) {
    struct timespec limit = {.tv_sec = time(NULL) + 30};
    for (size_t i = 0; i < count; i++)
        assert_int_equal(sem_timedwait(&loop->began, &limit), 0);
}

static void let_through(gated_loop_t *loop, size_t count) {
    for (size_t i = 0; i < count; i++)
        sem_post(&loop->gate);
}

static void begin_loop(gated_loop_t *loop, priority_t priority) {
    loop->work.priority = priority;
    assert_int_equal(sem_init(&loop->began, 0, 0) | sem_init(&loop->gate, 0, 0), 0);
    assert_int_equal(pthread_create(&loop->caller, NULL, call_loop, loop), 0);
}

static void end_loop(gated_loop_t *loop) {
    let_through(loop, GRAINS);
    assert_int_equal(pthread_join(loop->caller, NULL), 0);
    assert_ok(loop->status);
    assert_int_equal(loop->grains, GRAINS);
}

static void an_urgent_loop_takes_the_threads_between_grains(void **state) {
    (void)state;
    static gated_loop_t slow;
    static gated_loop_t urgent;
    begin_loop(&slow, PRIORITY_NORMAL);
    expect_grains(&slow, 2); /* its caller's, and the pool's */
    begin_loop(&urgent, PRIORITY_HIGH);
    expect_grains(&urgent, 1);

    /* The pool's thread changes sides, and the slow loop's caller stands back. */
    let_through(&slow, 2);
    expect_grains(&urgent, 1);
    for (size_t begun = 2; begun < GRAINS - 1; begun++) {
        let_through(&urgent, 1);
        expect_grains(&urgent, 1);
    }
    assert_int_equal(slow.grains, 2);
    end_loop(&urgent);
    end_loop(&slow);
}

static void the_pool_stays_with_the_older_of_two_equals(void **state) {
    (void)state;
    static gated_loop_t older;
    static gated_loop_t newer;
    begin_loop(&older, PRIORITY_NORMAL);
    expect_grains(&older, 2);
    begin_loop(&newer, PRIORITY_NORMAL);
    expect_grains(&newer, 1);
    let_through(&older, 2);
    expect_grains(&older, 2);
    assert_int_equal(newer.grains, 1);
    end_loop(&older);
    end_loop(&newer);
}

int main(void) {
    parallel_configure(2);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_urgent_loop_takes_the_threads_between_grains),
        cmocka_unit_test(the_pool_stays_with_the_older_of_two_equals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
