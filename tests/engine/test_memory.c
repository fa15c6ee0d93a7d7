/* The budget, and the keys that it holds. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "engine/gpu/channel.h"
#include "engine/rig.h"
#include "filecoin/generate.h"

#define KEY_BYTES (64 * MIB)

static void start(size_t budget, act_t default_act) {
    rig.options.memory_budget = budget;
    rig.script->default_act = default_act;
    write_key(KIND_SNAP, KEY_BYTES);
    write_key(KIND_WINDOW_POST, KEY_BYTES);
    rig_start();
}

static bool is_whole(proof_kind_t kind) {
    key_snapshot_t key = key_of(kind);
    return key.bytes && key.held_bytes == key.bytes && key.tier == KEY_HOT;
}

/* Of the key's first KEY_BYTES, by the kernel's own account. */
static size_t cached_bytes(proof_kind_t kind) {
    static unsigned char resident[KEY_BYTES / 4096];
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    int file = open(params_path(kind), O_RDONLY | O_CLOEXEC);
    void *pages = mmap(NULL, KEY_BYTES, PROT_READ, MAP_SHARED, file, 0);
    assert_int_equal(mincore(pages, KEY_BYTES, resident), 0);
    assert_int_equal(munmap(pages, KEY_BYTES) | close(file), 0);
    size_t bytes = 0;
    for (size_t i = 0; i < KEY_BYTES / page; i++)
        bytes += (resident[i] & 1) * page;
    return bytes;
}

static void a_key_loads_once_and_is_shared(void **state) {
    (void)state;
    start(GIB, ACT_WAIT);
    client_t *first = prove("first", KIND_WINDOW_POST);
    client_t *second = prove("second", KIND_WINDOW_POST, .payload = 1);
    call_number(1);
    eventually(is_whole(KIND_WINDOW_POST));
    assert_int_equal(key_of(KIND_WINDOW_POST).users, 2);
    const key_outcome_t *outcome = ask_about_key(engine_evict, KIND_WINDOW_POST);
    assert_int_equal(outcome->result.status, STATUS_USAGE);
    assert_contains(outcome->message, "in use");
    rig.script->default_act = ACT_PROVE;
    expect_proof(first, KIND_WINDOW_POST, 0);
    expect_proof(second, KIND_WINDOW_POST, 1);
    expect_proof(prove("third", KIND_WINDOW_POST), KIND_WINDOW_POST, 0);
    assert_true(metric("czk_key_loads_total") == 1);
    assert_int_equal(rig.script->adds, 1);
}

static void a_job_waits_for_a_key_that_is_on_disk(void **state) {
    (void)state;
    start(GIB, ACT_WAIT);
    /* A hole is read without the disk, so it would pass for cached. */
    static char filling[1 << 20];
    memset(filling, 1, sizeof filling);
    int file = open(params_path(KIND_WINDOW_POST), O_WRONLY | O_CLOEXEC);
    for (size_t at = MIB; at < KEY_BYTES; at += MIB)
        assert_ok(file_write_at(file, filling, MIB, at));
    assert_int_equal(fdatasync(file) | posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED), 0);
    assert_int_equal(close(file), 0);
    prove("post", KIND_WINDOW_POST);
    eventually(state_of("post") == JOB_PROVING);
    assert_true(is_whole(KIND_WINDOW_POST));
}

static void preloading_fills_and_evicting_frees(void **state) {
    (void)state;
    rig.options.ordinal_count = 2;
    start(GIB, ACT_PROVE);
    assert_true(cached_bytes(KIND_WINDOW_POST) < KEY_BYTES / 2);
    const key_outcome_t *outcome = ask_about_key(engine_preload, KIND_WINDOW_POST);
    assert_ok(outcome->result.status);
    assert_false(outcome->result.was_loaded);
    assert_int_equal(cached_bytes(KIND_WINDOW_POST), KEY_BYTES);
    assert_int_equal(rig.script->warms, 2);
    assert_true(ask_about_key(engine_preload, KIND_WINDOW_POST)->result.was_loaded);

    uint64_t bytes = key_of(KIND_WINDOW_POST).bytes;
    outcome = ask_about_key(engine_evict, KIND_WINDOW_POST);
    assert_true(outcome->result.was_loaded);
    assert_int_equal(outcome->result.freed_bytes, bytes);
    assert_true(cached_bytes(KIND_WINDOW_POST) < KEY_BYTES / 8);
    assert_int_equal(rig.script->drops, 2);
    assert_int_equal(look()->used_bytes, 0);
    assert_int_equal(look()->locked_bytes, 0);
    assert_false(ask_about_key(engine_evict, KIND_WINDOW_POST)->result.was_loaded);
    assert_contains(ask_about_key(engine_preload, KIND_WINNING_POST)->message, "is missing");
}

static void closing_leaves_keys_for_the_next_daemon(void **state) {
    (void)state;
    rig.options.preload[circuit_id_index(circuit_of(KIND_WINDOW_POST))] = true;
    start(GIB, ACT_PROVE);
    eventually(rig.script->warms == 1);
    rig_stop();
    assert_int_equal(cached_bytes(KIND_WINDOW_POST), KEY_BYTES);
}

static void an_idle_key_gives_way_but_a_winning_key_stays(void **state) {
    (void)state;
    write_key(KIND_WINNING_POST, 8 * MIB);
    start(96 * MIB, ACT_PROVE);
    eventually(rig.script->warms == 1);
    expect_proof(prove("seal", KIND_SNAP), KIND_SNAP, 0);
    eventually(is_whole(KIND_SNAP) && key_of(KIND_SNAP).evictable);
    expect_proof(prove("post", KIND_WINDOW_POST), KIND_WINDOW_POST, 0);
    eventually(is_whole(KIND_WINDOW_POST));
    assert_int_equal(key_of(KIND_SNAP).bytes, 0);
    eventually(is_whole(KIND_WINNING_POST) && !key_of(KIND_WINNING_POST).evictable);
    eventually(look()->used_bytes <= 96 * MIB);
}

static void a_budget_below_the_key_still_proves(void **state) {
    (void)state;
    start(16 * MIB, ACT_PROVE);
    expect_proof(prove("post", KIND_WINDOW_POST), KIND_WINDOW_POST, 0);
    assert_int_equal(key_of(KIND_WINDOW_POST).tier, KEY_WARM);
    eventually(key_of(KIND_WINDOW_POST).held_bytes >= 8 * MIB && look()->used_bytes <= 15 * MIB);
}

static void a_post_suspends_seals_and_takes_their_keys_memory(void **state) {
    (void)state;
    start(88 * MIB, ACT_WAIT);
    client_t *seal = prove("seal", KIND_SNAP);
    call_number(0);
    eventually(is_whole(KIND_SNAP));
    client_t *post = prove("post", KIND_WINDOW_POST);
    eventually(metric("czk_memory_used_bytes") > 96 * MIB || is_whole(KIND_WINDOW_POST));
    assert_true(is_whole(KIND_WINDOW_POST));
    assert_int_equal(call_number(1)->priority, PRIORITY_HIGH);
    eventually(state_of("seal") == JOB_READY && key_of(KIND_SNAP).held_bytes == 0);
    eventually(call_number(0)->cancelled && is_whole(KIND_WINDOW_POST));
    assert_true(cached_bytes(KIND_SNAP) < KEY_BYTES / 8);

    rig.script->default_act = ACT_PROVE;
    expect_proof(post, KIND_WINDOW_POST, 0);
    expect_proof(seal, KIND_SNAP, 0);
    eventually(is_whole(KIND_SNAP));
    assert_true(metric("czk_suspensions_total") == 1);
}

static void a_job_that_can_never_fit_is_refused(void **state) {
    (void)state;
    start(65 * MIB, ACT_PROVE);
    prove_refused(REFUSED_TOO_LARGE, "huge", KIND_SNAP, .bytes = 10 * MIB);
    assert_contains(status_message(), "needs 40.1 MiB of host memory, and seal jobs may have 32.0");
}

static void seals_wait_for_memory_and_a_post_does_not(void **state) {
    (void)state;
    start(GIB + MIB, ACT_WAIT);
    /* Seals have 512 MiB. Each of these holds 100 until it is released, and starts with 400. */
    size_t bytes = 100 * MIB;
    client_t *seals[2];
    for (unsigned i = 0; i < 2; i++) {
        seals[i] = prove("seal", KIND_SNAP, .bytes = bytes, .slow_release = true);
        call_number(i);
    }
    prove("waiting", KIND_SNAP, .bytes = bytes);
    prove("waiting", KIND_SNAP, .bytes = bytes);
    prove_refused(REFUSED_FULL, "refused", KIND_SNAP, .bytes = bytes);
    assert_contains(status_message(), "memory.total_budget");
    prove("post", KIND_WINDOW_POST, .bytes = 90 * MIB);
    assert_int_equal(call_number(2)->priority, PRIORITY_HIGH);
    assert_int_equal(look()->kinds[KIND_SNAP - 1].pending, 2);
    seals[0]->holds_release = seals[1]->holds_release = false;
    rig.script->default_act = ACT_PROVE;
    eventually(look()->kinds[KIND_SNAP - 1].completed == 4);
}

static void a_job_holds_no_more_than_it_was_admitted_with(void **state) {
    (void)state;
    static const generate_options_t cases[] = {
        {.kind = KIND_POREP, .registered_proof = 5},
        {.kind = KIND_SNAP, .registered_proof = 0},
        {.kind = KIND_SNAP, .registered_proof = 1},
        {.kind = KIND_WINDOW_POST, .registered_proof = 10},
        {.kind = KIND_WINDOW_POST, .registered_proof = 12, .sectors = 1},
        {.kind = KIND_WINDOW_POST, .registered_proof = 14, .sectors = 1},
        {.kind = KIND_WINNING_POST, .registered_proof = 0},
        {.kind = KIND_WINNING_POST, .registered_proof = 4},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        request_t *request = NULL;
        task_t *task = NULL;
        assert_ok(request_generate(&request, &cases[i]));
        assert_ok(task_decode(&task, request));
        size_t bytes = request->vanilla_proof.length;
        for (size_t j = 0; j < request->vanilla_proof_count; j++)
            bytes += request->vanilla_proofs[j].length;
        assert_in_range(task->held_bytes + advice_bytes(task), 1,
                        budget_working_bytes(request, bytes));
        task_free(task);
        generated_request_free(request);
    }
}

/* Of the domain that a key of KEY_BYTES implies. */
#define VECTOR_BYTES ((KEY_BYTES / 96 + 1) * 32)

static void report_free_bytes(size_t bytes) {
    rig.script->free_bytes = bytes;
    eventually(look()->gpus[0].free_bytes == bytes);
}

bool has_cuda(void) __asm__("__wrap_backend_has_cuda");
status_t choose_cpu(const backend_t **backend,
                    backend_choice_t choice) __asm__("__wrap_backend_choose");

bool has_cuda(void) {
    return true;
}

status_t choose_cpu(const backend_t **backend, backend_choice_t choice) {
    (void)choice;
    *backend = &cpu_backend;
    return STATUS_OK;
}

/* The engine takes its scripted prover for a GPU. */
static void start_on_gpu(size_t budget, size_t free_bytes) {
    rig.options.backend = BACKEND_CUDA;
    rig.options.gpu_memory_cap = 0;
    start(budget, ACT_WAIT);
    report_free_bytes(free_bytes);
}

static void keys_make_way_for_what_a_small_gpu_spills(void **state) {
    (void)state;
    const size_t budget = KEY_BYTES + 8 * MIB;
    start_on_gpu(budget, 8 * GIB);
    assert_ok(ask_about_key(engine_preload, KIND_SNAP)->result.status);
    assert_true(is_whole(KIND_SNAP));

    prove("first", KIND_SNAP, .priority = PRIORITY_LOW);
    call_number(0);
    assert_true(key_of(KIND_SNAP).held_bytes <= budget - VECTOR_BYTES);
    prove("second", KIND_SNAP, .priority = PRIORITY_LOW);
    call_number(1);
    assert_true(key_of(KIND_SNAP).held_bytes > budget - 2 * VECTOR_BYTES);
    prove("urgent", KIND_SNAP);
    call_number(2);
    assert_true(key_of(KIND_SNAP).held_bytes <= budget - 2 * VECTOR_BYTES);
    eventually(look()->used_bytes >= budget - 4 * MIB && look()->used_bytes <= budget);

    report_free_bytes(24 * GIB);
    eventually(is_whole(KIND_SNAP));
}

static void a_vector_that_can_never_fit_fails_its_job(void **state) {
    (void)state;
    start_on_gpu(16 * MIB, 8 * GIB);
    expect_end(prove("post", KIND_WINDOW_POST), JOB_FAILED, "needs 21.3 MiB of host memory");
    assert_int_equal(rig.script->call_count, 0);
}

static void a_key_on_tmpfs_costs_nothing(void **state) {
    (void)state;
    start(16 * MIB, ACT_PROVE);
    uint8_t *bytes = NULL;
    size_t length = 0;
    char path[64];
    int file = memfd_create("key", MFD_CLOEXEC);
    assert_ok(file_read(&bytes, &length, params_path(KIND_WINDOW_POST)));
    assert_ok(file_write_at(file, bytes, length, 0));
    free(bytes);
    (void)snprintf(path, sizeof path, "/proc/%d/fd/%d", getpid(), file);
    assert_int_equal(unlink(params_path(KIND_WINDOW_POST)), 0);
    assert_int_equal(symlink(path, params_path(KIND_WINDOW_POST)), 0);

    expect_proof(prove("post", KIND_WINDOW_POST), KIND_WINDOW_POST, 0);
    assert_int_equal(key_of(KIND_WINDOW_POST).tier, KEY_HOT);
    assert_int_equal(key_of(KIND_WINDOW_POST).held_bytes, 0);
    assert_int_equal(close(file), 0);
}

static void an_idle_gpu_gives_memory_back_despite_winning_posts(void **state) {
    (void)state;
    rig.options.gpu_hang_seconds = 0;
    write_key(KIND_WINNING_POST, MIB);
    start(GIB, ACT_WAIT);
    prove("window", KIND_WINDOW_POST);
    call_number(0);
    prove("winning", KIND_WINNING_POST);
    call_number(1);
    for (int reports = 0; reports < 2; reports++) {
        let_time_pass((int64_t)rig.options.gpu_idle_seconds);
        uint64_t progress = look()->jobs[0].progress;
        eventually(look()->jobs[0].progress != progress);
    }
    assert_int_equal(rig.script->trims, 0);
    call_number(0)->act = ACT_PROVE;
    eventually(state_of("window") == JOB_COMPLETED);
    let_time_pass((int64_t)rig.options.gpu_idle_seconds);
    eventually(rig.script->trims == 1);
    assert_int_equal(state_of("winning"), JOB_PROVING);
}

static void a_host_that_is_short_gets_idle_keys(void **state) {
    (void)state;
    rig.options.memory_margin = SIZE_MAX / 2;
    write_key(KIND_WINNING_POST, MIB);
    start(GIB, ACT_WAIT);
    prove("busy", KIND_SNAP);
    call_number(0);
    client_t *post = prove("post", KIND_WINDOW_POST);
    call_number(1)->act = ACT_PROVE;
    expect_proof(post, KIND_WINDOW_POST, 0);
    eventually(key_of(KIND_WINDOW_POST).bytes == 0);
    eventually(is_whole(KIND_SNAP) && is_whole(KIND_WINNING_POST));
    assert_int_equal(look()->locked_bytes, 0);
}

static void a_margin_that_leaves_nothing_stops_the_start(void **state) {
    (void)state;
    rig.options.memory_budget = 0;
    rig.options.memory_margin = SIZE_MAX / 2;
    assert_fails(engine_open(&rig.engine, &rig.options), STATUS_USAGE, "memory.safety_margin");
}

int main(int argc, char **argv) {
    (void)argv;
    const struct CMUnitTest tests[] = {
        rig_test(a_key_loads_once_and_is_shared),
        rig_test(a_job_waits_for_a_key_that_is_on_disk),
        rig_test(preloading_fills_and_evicting_frees),
        rig_test(closing_leaves_keys_for_the_next_daemon),
        rig_test(an_idle_key_gives_way_but_a_winning_key_stays),
        rig_test(a_budget_below_the_key_still_proves),
        rig_test(a_post_suspends_seals_and_takes_their_keys_memory),
        rig_test(a_job_that_can_never_fit_is_refused),
        rig_test(seals_wait_for_memory_and_a_post_does_not),
        cmocka_unit_test(a_job_holds_no_more_than_it_was_admitted_with),
        rig_test(keys_make_way_for_what_a_small_gpu_spills),
        rig_test(a_vector_that_can_never_fit_fails_its_job),
        rig_test(a_key_on_tmpfs_costs_nothing),
        rig_test(an_idle_gpu_gives_memory_back_despite_winning_posts),
        rig_test(a_host_that_is_short_gets_idle_keys),
        rig_test(a_margin_that_leaves_nothing_stops_the_start),
    };
    return rig_main(tests, argc);
}
