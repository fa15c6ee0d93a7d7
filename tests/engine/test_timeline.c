/* Records of jobs, their bounds, and what the engine puts in them. */
#include <math.h>
#include <signal.h>

#include "engine/rig.h"
#include "engine/timeline/history.h"

static record_t *open_record(double start) {
    record_t *record = NULL;
    assert_ok(record_open(&record, 1, "job", KIND_POREP, PRIORITY_NORMAL, start));
    return record;
}

static void a_wait_within_a_proof_is_a_pause(void **state) {
    (void)state;
    record_t *record = open_record(0);
    record_begin_attempt(record, STAGE_LAYOUT, 3, 1);
    record_enter(record, stage_of_phase(PHASE_WAIT), 2);
    record_enter(record, stage_of_phase(PHASE_NTT), 3);
    record_enter(record, stage_of_phase(PHASE_KEY_LOAD), 3.5); /* too short to keep */
    record_enter(record, stage_of_phase(PHASE_NTT), 3.50001);
    record_enter(record, stage_of_phase(PHASE_WAIT), 4);
    record_enter(record, stage_of_phase(PHASE_WAIT), 4.5);
    record_enter(record, stage_of_phase(PHASE_NTT), 5);
    record_begin_attempt(record, STAGE_LAYOUT, 1, 6);
    record_enter(record, stage_of_phase(PHASE_WAIT), 7);
    const char *const names[] = {"queue",  "layout", "device_wait", "ntt",
                                 "paused", "ntt",    "layout",      "device_wait"};
    assert_int_equal(record->span_count, COUNT_OF(names));
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_string_equal(span_name(&record->spans[i]), names[i]);
        assert_true(record->spans[i].start == (double)i);
        assert_int_equal(record->spans[i].gpu, i < 6 ? 3 : 1);
    }
    record_release(record);
}

/* 20 s of phases that last a millisecond each, but for a pause from 7 s to 8 s. */
static record_t *open_busy_record(void) {
    record_t *record = open_record(0);
    for (int ms = 1; ms < 20000; ms++) {
        phase_t work = ms % 2 ? PHASE_NTT : PHASE_ROWS;
        record_enter(record, stage_of_phase(ms / 1000 == 7 ? PHASE_WAIT : work), ms * 1e-3);
        assert_in_range(record->span_count, 1, MAX_SPANS);
    }
    record_finish(record, JOB_COMPLETED, "", 20);
    return record;
}

static void too_many_spans_grow_coarser_and_stay_in_place(void **state) {
    (void)state;
    record_t *record = open_busy_record();
    assert_true(record->grain < 4 * 20.0 / MAX_SPANS);
    size_t pauses = 0;
    for (size_t i = 0; i < record->span_count; i++) {
        double end = record_span_end(record, i);
        assert_true(record->spans[i].start < end);
        if (record->spans[i].stage == STAGE_PAUSED) {
            pauses++;
            assert_true(fabs(record->spans[i].start - 7) <= record->grain);
            assert_true(fabs(end - 8) <= record->grain);
        }
    }
    assert_int_equal(pauses, 1);
    const double *phases = record->times.seconds + STAGE_FIRST_PHASE;
    assert_true(fabs(phases[PHASE_NTT] - 9.5) + fabs(phases[PHASE_ROWS] - 9.499) < 1e-6);
    assert_true(fabs(phases[PHASE_WAIT] - 1) + fabs(record->times.total - 20) < 1e-6);
    record_release(record);
}

static void the_sums_follow_a_lost_attempt_and_a_worker_s_figures(void **state) {
    (void)state;
    record_t *record = open_record(0);
    record_begin_attempt(record, STAGE_LAYOUT, 0, 1);
    record_enter(record, stage_of_phase(PHASE_NTT), 2);
    record_lose_attempt(record, 4);
    record_begin_attempt(record, STAGE_SHARE, NO_GPU, 5);
    assert_true(record_times(record, 7).seconds[STAGE_SHARE] == 2);
    record_settle_attempt(record, (double[STAGE_COUNT]){[STAGE_SHARE] = 1, [STAGE_VERIFY] = 2}, 10);
    record_finish(record, JOB_COMPLETED, "", 10);
    const double expected[STAGE_COUNT] = {[STAGE_QUEUE] = 1,
                                          [STAGE_LOST] = 4,
                                          [STAGE_SHARE] = 1,
                                          [STAGE_VERIFY] = 2,
                                          [STAGE_GPU_WAIT] = 2};
    for (job_stage_t stage = 0; stage < STAGE_COUNT; stage++)
        assert_true(record->times.seconds[stage] == expected[stage]);
    assert_true(stage_times_figure(&record->times, FIGURE_QUEUE) == 3);
    assert_string_equal(span_name(&record->spans[2]), "ntt");
    record_release(record);
}

static void the_history_is_bounded(void **state) {
    (void)state;
    static history_t history;
    for (int i = 1; i <= HISTORY_JOBS + 10; i++) {
        record_t *record = open_record(0);
        record_finish(record, JOB_FAILED, "why", i);
        history_add_job(&history, record);
        record_release(record);
    }
    assert_int_equal(history.count, HISTORY_JOBS);
    assert_true(history.whole_since == 10);
    record_t *busy = open_busy_record();
    for (size_t i = 0; i < HISTORY_JOBS; i++)
        history_add_job(&history, busy);
    assert_int_equal(history.count, HISTORY_SPANS / MAX_SPANS);
    history_clear(&history);
    assert_int_equal(busy->holders, 1);
    record_release(busy);
}

/* Valid until the next call; a negative `since` only frees. */
static const timeline_t *timeline_since(double since) {
    static timeline_t *timeline;
    timeline_free(timeline);
    timeline = NULL;
    if (since >= 0)
        assert_ok(engine_timeline(rig.engine, &timeline, since));
    return timeline;
}

static bool first_job_is_in(job_stage_t stage) {
    const record_t *job = timeline_since(0)->jobs[0];
    return job->spans[job->span_count - 1].stage == stage;
}

static void a_job_shows_while_it_runs_and_on_each_gpu_that_had_it(void **state) {
    (void)state;
    rig.options.ordinal_count = 2;
    write_key(KIND_WINDOW_POST, MIB);
    rig_start();
    client_t *client = prove("job", KIND_WINDOW_POST);
    int first_gpu = (int)gpu_of(call_number(0));
    eventually(first_job_is_in(stage_of_phase(PHASE_MSM_H)));
    assert_int_equal(timeline_since(1e9)->jobs[0]->state, JOB_PROVING);

    double crashed_after = clock_seconds();
    call_number(0)->act = ACT_CRASH;
    call_number(1)->act = ACT_PROVE;
    expect_proof(client, KIND_WINDOW_POST, 0);
    assert_int_equal(timeline_since(1e9)->job_count, 0);
    const timeline_t *timeline = timeline_since(0);
    rig_stop();
    const record_t *job = timeline->jobs[0];
    assert_int_equal(job->state, JOB_COMPLETED);
    for (size_t i = 0; i < job->span_count; i++)
        if (job->spans[i].start < crashed_after)
            assert_int_equal(job->spans[i].gpu, first_gpu);
    assert_int_equal(job->spans[job->span_count - 1].gpu, 1 - first_gpu);
    assert_int_equal(timeline->incident_count, 1);
    assert_int_equal(timeline->incidents[0].gpu, first_gpu);
    assert_contains(timeline->incidents[0].cause, "signal 9");
    timeline_since(-1);
}

static void a_cancelled_post_is_an_incident_and_a_gpu_that_stays_down_only_one(void **state) {
    (void)state;
    write_key(KIND_SNAP, MIB);
    write_key(KIND_WINDOW_POST, MIB);
    rig_start();
    client_t *clients[] = {prove("post", KIND_WINDOW_POST), prove("seal", KIND_SNAP)};
    call_number(1);
    for (size_t i = 0; i < COUNT_OF(clients); i++)
        engine_abandon(rig.engine, clients[i]->ticket);
    assert_int_equal(timeline_since(0)->incident_count, 1);
    assert_contains(timeline_since(0)->incidents[0].job->message, "deadline");
    assert_string_equal(timeline_since(0)->incidents[0].job->id, "post");

    rig.script->refuse_to_open = true;
    assert_int_equal(kill(call_number(0)->process, SIGKILL), 0);
    eventually(look()->gpus[0].restarts >= 3);
    assert_int_equal(timeline_since(0)->incident_count, 3);
    assert_contains(timeline_since(0)->incidents[0].cause, "fallen off the bus");
    timeline_since(-1);
}

int main(int argc, char **argv) {
    (void)argv;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wait_within_a_proof_is_a_pause),
        cmocka_unit_test(too_many_spans_grow_coarser_and_stay_in_place),
        cmocka_unit_test(the_sums_follow_a_lost_attempt_and_a_worker_s_figures),
        cmocka_unit_test(the_history_is_bounded),
        rig_test(a_job_shows_while_it_runs_and_on_each_gpu_that_had_it),
        rig_test(a_cancelled_post_is_an_incident_and_a_gpu_that_stays_down_only_one),
    };
    return rig_main(tests, argc);
}
