/* What a front makes of workers' words and silences, on a clock that the test drives. */
#include <stdlib.h>

#include "base/bits.h"
#include "base/log.h"
#include "groth16/proof.h"
#include "pool/remote/remote_item.h"
#include "support/testing.h"

enum { LEASE = 5, KEY = 42, WORKERS = 5 };

static struct {
    double now;
    task_t task;
    work_item_t work;
    worker_table_t *workers;
    queue_progress_t queue;
    remote_item_t item;
    bool silent[WORKERS], holds[WORKERS], deaf; /* the front */
    uint64_t report_id;
    item_result_t result; /* the latest */
    size_t faults[FAULT_COUNT];
    bool has_ended;
} pool;

static char *const names[WORKERS] = {"w0", "w1", "w2", "w3", "w4"};

static bytes_t pack(const ProtobufCMessage *message) {
    bytes_t packed;
    assert_ok(pool_pack(&packed, message));
    return packed;
}

static void send_heartbeat(size_t worker) {
    pool_offer_t offer = POOL_INIT(HEARTBEAT__OFFER);
    pool_lease_t lease = POOL_INIT(HEARTBEAT__LEASE);
    pool_heartbeat_t message = POOL_INIT(HEARTBEAT);
    offer.circuit = (char *)circuit_id_name(pool.task.circuit);
    offer.key = KEY;
    message.version = POOL_VERSION;
    message.worker = names[worker];
    message.run = worker + 1;
    message.n_offers = message.gpus = 1;
    message.offers = (pool_offer_t *[]){&offer};
    bytes_t packed = pack(&message.base);
    pool_heartbeat_t *heard = NULL;
    assert_ok(pool_read_heartbeat(&heard, packed));
    free((void *)packed.bytes);
    if (pool.holds[worker])
        (void)remote_item_hear_lease(&pool.item, &lease, message.run, pool.now);
    worker_table_hear(pool.workers, heard, pool.now);
}

static void audit(void) {
    supply_t supply = worker_table_supply(pool.workers, pool.task.circuit, KEY, pool.now);
    for (item_result_t result;
         !pool.has_ended && remote_item_audit(&pool.item, &result, &supply, pool.now);) {
        pool.result = result;
        pool.faults[result.fault]++;
        pool.has_ended = result.is_last;
    }
}

static void pass_seconds(int seconds) {
    for (int i = 0; i < seconds; i++) {
        pool.now++;
        for (size_t worker = 0; worker < WORKERS && !pool.deaf; worker++)
            if (!pool.silent[worker])
                send_heartbeat(worker);
        if (!pool.deaf)
            worker_table_hear_self(pool.workers, pool.now);
        while (worker_table_find_loss(pool.workers)) {
        }
        audit();
    }
}

static void begin(const char *circuit) {
    pool = (__typeof__(pool)){.now = 1000, .task.circuit = pool_circuit(circuit)};
    pool.work =
        (work_item_t){&pool.task, 0, circuit_partitions(pool.task.circuit), .job_id = "job"};
    assert_ok(worker_table_create(&pool.workers, LEASE));
    pool.item = (remote_item_t){&pool.work, pool.workers, &pool.queue, LEASE, .since = pool.now};
    pass_seconds(1);
    remote_item_note_posted(&pool.item, 1, pool.now);
}

static int end(void **state) {
    (void)state;
    remote_item_free(&pool.item);
    worker_table_free(pool.workers);
    return 0;
}

static bool hear(uint64_t id, size_t worker, pool_outcome_t outcome, uint32_t partitions) {
    static uint8_t proofs[MAX_JOB_PARTITIONS * PROOF_BYTES];
    pool_report_t message = POOL_INIT(REPORT);
    message.version = POOL_VERSION;
    message.id = id;
    message.worker = names[worker];
    message.run = worker + 1;
    message.outcome = outcome;
    message.proofs = (ProtobufCBinaryData){(size_t)partitions * PROOF_BYTES, proofs};
    bytes_t packed = pack(&message.base);
    pool_report_t *heard = NULL;
    assert_ok(pool_read_report(&heard, packed));
    free((void *)packed.bytes);
    bool is_news = remote_item_hear_report(&pool.item, heard, pool.now);
    audit();
    return is_news;
}

static void report(size_t worker, pool_outcome_t outcome) {
    pool.holds[worker] = outcome == OUTCOME(TAKEN);
    assert_true(hear(++pool.report_id, worker, outcome, pool.work.count));
}

static void a_winning_post_stalls_within_3_s_and_the_late_proof_counts(void **state) {
    (void)state;
    begin("winning-32g");
    report(0, OUTCOME(TAKEN));
    pass_seconds(20);
    pool.silent[0] = true;
    pass_seconds(2);
    assert_int_equal(pool.faults[FAULT_STALLED], 0);
    pass_seconds(1);
    assert_int_equal(pool.faults[FAULT_STALLED], 1);
    report(0, OUTCOME(PROVED));
    assert_true(pool.has_ended && pool.result.fault == FAULT_NONE && pool.result.count == 1);
}

static void a_worker_that_speaks_of_its_item_keeps_it_however_long_it_proves(void **state) {
    (void)state;
    begin("porep-32g");
    report(0, OUTCOME(TAKEN));
    pass_seconds(100 * LEASE);
    assert_int_equal(pool.item.holder, 1);
    assert_memory_equal(pool.faults, (size_t[FAULT_COUNT]){0}, sizeof pool.faults);
}

static void a_silence_counts_only_while_the_front_listens(void **state) {
    (void)state;
    begin("porep-32g");
    report(0, OUTCOME(TAKEN));
    pool.deaf = pool.silent[0] = true;
    pass_seconds(100);
    pool.deaf = false;
    pass_seconds(1 + LEASE);
    assert_int_equal(pool.item.holder, 1);
    pass_seconds(1);
    assert_int_equal(pool.item.holder, 0);
    assert_false(pool.has_ended); /* JetStream delivers it again */
}

static void a_silent_worker_counts_after_two_leases_unless_it_comes_back(void **state) {
    for (int comes_back = 0; comes_back < 2; comes_back++) {
        begin("porep-32g");
        report(0, OUTCOME(TAKEN));
        pool.silent[0] = true;
        pass_seconds(2 * LEASE - 1);
        report(1, OUTCOME(SPENT));
        pass_seconds(1);
        assert_true(remote_item_is_in_doubt(&pool.item, pool.now));
        assert_false(pool.has_ended);
        pool.silent[0] = !comes_back;
        pass_seconds(1);
        assert_int_equal(pool.faults[FAULT_WORKER_LOST], !comes_back);
        assert_true(pool.has_ended && pool.result.fault == FAULT_UNDELIVERED);
        end(state);
    }
}

static void a_report_that_arrives_twice_counts_once(void **state) {
    (void)state;
    begin("porep-32g");
    report(0, OUTCOME(TAKEN));
    report(0, OUTCOME(RETURNED));
    assert_false(hear(1, 0, OUTCOME(TAKEN), 0));
    assert_int_equal(pool.item.holder, 0);
}

static void no_more_proofs_come_back_than_both_the_item_and_the_report_have(void **state) {
    const uint32_t cases[][2] = {{0, 0}, {4, 4}, {10, 10}, {16, 10}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        begin("porep-32g");
        (void)hear(1, 0, OUTCOME(PROVED), cases[i][0]);
        assert_true(pool.has_ended);
        assert_int_equal(pool.result.count, cases[i][1]);
        assert_int_equal(pool.result.fault, cases[i][1] ? FAULT_NONE : FAULT_WORKER_FAILED);
        end(state);
    }
}

/* Whatever workers do, a proof ends the item at once, and any other report within two leases. */
static void no_history_loses_a_report_or_an_account_of_a_silent_worker(void **state) {
    static const pool_outcome_t outcomes[] = {OUTCOME(PROVED), OUTCOME(MISSING), OUTCOME(FAILED),
                                              OUTCOME(RETURNED), OUTCOME(RETURNED)};
    size_t lost = 0;
    for (int history = 0; history < 500; history++) {
        begin("snap-32g");
        pool_outcome_t last = OUTCOME(TAKEN);
        size_t deaths = 0;
        while (last == OUTCOME(TAKEN) || last == OUTCOME(RETURNED)) {
            size_t worker = 1 + random_u64() % (WORKERS - 1);
            if (pool.silent[worker] || random_u64() % 2) {
                pass_seconds(1);
            } else if (!pool.holds[worker] && !pool.item.holder) {
                report(worker, OUTCOME(TAKEN));
            } else if (pool.holds[worker] && deaths < 3 && random_u64() % 2) {
                pool.silent[worker] = true;
                deaths++;
            } else if (pool.holds[worker]) {
                report(worker, last = outcomes[random_u64() % COUNT_OF(outcomes)]);
            }
        }
        assert_true(pool.has_ended || last != OUTCOME(PROVED));
        pass_seconds(2 * LEASE + 1);
        assert_true(pool.has_ended);
        assert_int_equal(pool.result.fault == FAULT_NONE, last == OUTCOME(PROVED));
        assert_in_range(pool.faults[FAULT_WORKER_LOST], last == OUTCOME(PROVED) ? 0 : deaths,
                        deaths);
        lost += pool.faults[FAULT_WORKER_LOST];
        end(state);
    }
    assert_true(lost > 100);
}

int main(void) {
    log_configure(LOG_LEVEL_ERROR, LOG_STYLE_PLAIN);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_winning_post_stalls_within_3_s_and_the_late_proof_counts, end),
        cmocka_unit_test_teardown(a_worker_that_speaks_of_its_item_keeps_it_however_long_it_proves,
                                  end),
        cmocka_unit_test_teardown(a_silence_counts_only_while_the_front_listens, end),
        cmocka_unit_test(a_silent_worker_counts_after_two_leases_unless_it_comes_back),
        cmocka_unit_test_teardown(a_report_that_arrives_twice_counts_once, end),
        cmocka_unit_test(no_more_proofs_come_back_than_both_the_item_and_the_report_have),
        cmocka_unit_test(no_history_loses_a_report_or_an_account_of_a_silent_worker),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
