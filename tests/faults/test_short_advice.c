/* A worker is given advice that another machine laid out, perhaps for another circuit. */
#include "faults/trial.h"

static void too_little_advice_costs_only_its_job(void **state) {
    (void)state;
    install_key(KIND_WINDOW_POST, false);
    rig_start();
    expect_end(prove("short", KIND_WINDOW_POST, .only_inputs = true), JOB_FAILED,
               "values of advice, and wpost-2k needs");
    expect_valid_proof(prove("whole", KIND_WINDOW_POST));
    assert_int_equal(restarts(), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {trial_test(too_little_advice_costs_only_its_job)};
    return trial_main(tests, false);
}
