#include <semaphore.h>
#include <signal.h>
#include <unistd.h>

#include "base/memory.h"
#include "engine/threads.h"
#include "support/testing.h"

static sem_t may_end;

static void wait_to_end(void *id) {
    *(pid_t *)id = gettid();
    assert_int_equal(sem_wait(&may_end), 0);
}

typedef struct {
    pid_t thread_id;
    thread_group_t group;
} owner_t;

/* Nothing else points at the owner once its thread has gone, so a sanitizer's build fails at its
 * exit unless the group is still known. */
static void an_abandoned_group_is_no_leak(void **state) {
    (void)state;
    owner_t *owner = NULL;
    assert_ok(ALLOCATE(owner, 1));
    owner->group = (thread_group_t)THREAD_GROUP_INITIALIZER;
    assert_int_equal(sem_init(&may_end, 0, 0), 0);
    assert_ok(thread_group_start(&owner->group, wait_to_end, &owner->thread_id));
    assert_false(thread_group_join_within(&owner->group, 0));
    assert_int_equal(sem_post(&may_end), 0);
    thread_group_join(&owner->group);
    while (tgkill(getpid(), owner->thread_id, 0) == 0)
        usleep(1000);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(an_abandoned_group_is_no_leak)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
