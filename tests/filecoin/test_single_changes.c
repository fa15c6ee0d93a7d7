/* Any single value of a sealed sector's request is changed. The request must then be refused with a
 * cause, or else still be provable, which only the changes listed here may leave it.
 * tests/conformance/test_changed_requests.py has the reference verify proofs for those.
 *
 * Fields outside the payloads are always tried, and of the rest a sample. FULL=1 tries them all. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "filecoin/changes.h"
#include "filecoin/formats/base64.h"
#include "gadgets/compute.h"
#include "r1cs/check.h"

/* By kind. PoRep's seed only draws two challenges among 63 nodes, which another may draw too.
 * The two versions of WindowPoSt have the same challenges for a first sector. */
static const char *const harmless[KIND_COUNT] = {
    " sector_size registered_proof partition_index SectorNum SectorSize _h seed ",
    " sector_size partition_index sector_number miner_id ",
    " sector_size partition_index sector_number miner_id registered_proof ",
    " sector_size partition_index sector_number miner_id ",
};

typedef struct {
    fixture_t *fixture;
    task_t *task; /* of the request as it was */
    circuit_t *circuit;
    size_t refused, accepted;
} trial_t;

/* Small seals stand in here for the large ones, whose paths are left to the gadgets. */
bool always_defers(sector_size_t size) __asm__("__wrap_defers_poseidon_paths");
bool always_defers(sector_size_t size) {
    (void)size;
    return true;
}

/* As the daemon finds faults: by the check, or by the gadgets where the check is deferred. */
static status_t judge(const trial_t *trial, const task_t *task) {
    TRY(task_precheck(task));
    assert_int_equal(circuit_id_index(task->circuit), circuit_id_index(trial->task->circuit));
    if (memcmp(task->advice, trial->task->advice, task->advice_count * sizeof *task->advice) == 0) {
        assert_ok(task_check(task)); /* or a fault that the gadgets cannot see was deferred */
        return STATUS_OK;
    }
    witness_t witness;
    assert_ok(witness_compute(&witness, trial->circuit, task->advice));
    bool has_fault = *witness.fault != 0;
    if (!has_fault)
        assert_ok(circuit_check(trial->circuit, witness));
    witness_free(&witness, trial->circuit);
    status_t status = task_check(task);
    assert_int_equal(status != STATUS_OK, has_fault); /* or a GPU would be blamed */
    return status;
}

static void try_request(trial_t *trial, const request_t *request, const char *name, size_t offset) {
    status_set_message("%s", "");
    task_t *task = NULL;
    status_t status = task_decode(&task, request);
    if (status == STATUS_OK)
        status = judge(trial, task);
    task_free(task);
    if (status == STATUS_BAD_INPUT && status_message()[0]) {
        trial->refused++;
        return;
    }
    const char *listed = strstr(harmless[trial->fixture->request.kind - KIND_POREP], name);
    if (status != STATUS_OK || !listed || listed[-1] != ' ' || listed[strlen(name)] != ' ')
        fail_msg("a change of %s, at byte %zu, gave status %d: %s", name, offset, status,
                 status_message());
    trial->accepted++;
}

/* Puts a changed payload in its place in a request. `kept` lasts as long as the request. */
typedef void (*install_t)(bytes_t *place, text_t *kept);

static void as_it_is(bytes_t *place, text_t *kept) {
    *place = (bytes_t){(const uint8_t *)kept->bytes, kept->length};
}

static void in_a_wrapper(bytes_t *place, text_t *kept) {
    text_t wrapper = {0};
    text_printf(&wrapper, "{\"SectorNum\":0,\"SectorSize\":0,\"Phase1Out\":\"");
    base64_append(&wrapper, kept->bytes, kept->length);
    text_printf(&wrapper, "\"}");
    text_free(kept);
    *kept = wrapper;
    as_it_is(place, kept);
}

static bool is_full_run(void) {
    const char *full = getenv("FULL");
    return full && *full;
}

/* Whether it is the first of its name and type, or else drawn as one of about `sample`. */
static bool is_tried(const values_t *values, size_t index, size_t sample) {
    if (is_full_run() || random_u64() % values->count < sample)
        return true;
    const value_t *value = &values->items[index];
    for (const value_t *before = value; before-- != values->items;)
        if (before->type == value->type && strcmp(before->name, value->name) == 0)
            return false;
    return true;
}

/* `place` is a part of the fixture's request. Frees the values. */
static void try_values(trial_t *trial, bytes_t *place, bytes_t payload, values_t *values,
                       install_t install) {
    const bytes_t saved = *place;
    for (size_t i = 0; i < values->count; i++) {
        const value_t *value = &values->items[i];
        bool more = is_tried(values, i, 6);
        for (uint32_t number = 0; more; number++) {
            text_t changed = {0};
            more = change_value(&changed, payload, value, number);
            if (more && (changed.length != payload.length ||
                         memcmp(changed.bytes, payload.bytes, payload.length) != 0)) {
                install(place, &changed);
                try_request(trial, &trial->fixture->request, value->name, value->offset);
            }
            text_free(&changed);
        }
    }
    *place = saved;
    free(values->items);
}

static void try_c1(trial_t *trial) {
    bytes_t *place = &trial->fixture->request.vanilla_proof;
    text_t wrapper = {0};
    text_append(&wrapper, place->bytes, place->length);
    values_t values = {0};
    values_in_json(&values, wrapper.bytes);
    assert_string_equal(values.items[1].name, "Phase1Out");
    bytes_t digits = {place->bytes + values.items[1].offset + 1, values.items[1].length - 2};
    uint8_t *inner = NULL;
    size_t length = 0;
    assert_ok(base64_decode(&inner, &length, digits));
    try_values(trial, place, (bytes_t){(uint8_t *)wrapper.bytes, wrapper.length}, &values,
               as_it_is);

    values = (values_t){0};
    values_in_json(&values, (const char *)inner);
    try_values(trial, place, (bytes_t){inner, length}, &values, in_a_wrapper);
    free(inner);
    text_free(&wrapper);
}

static void try_digest_field(trial_t *trial, bytes_t *field, const char *name) {
    if (field->length == 0)
        return;
    values_t values = {.items = calloc(1, sizeof(value_t)), .count = 1};
    assert_non_null(values.items);
    *values.items = (value_t){.type = VALUE_DIGEST, .length = field->length};
    (void)snprintf(values.items->name, sizeof values.items->name, "%s", name);
    try_values(trial, field, *field, &values, as_it_is);
    request_t *request = &trial->fixture->request;
    field->length--;
    try_request(trial, request, name, 0);
    field->length++;
}

#define TRY_INTEGER_FIELD(field, last)                                                             \
    for (uint32_t number = 0; number < (last) + 9; number++) {                                     \
        request_t changed = *request;                                                              \
        uint64_t integer = number <= (last) ? number : request->field;                             \
        (void)change_integer(&integer, number - (last)-1);                                         \
        changed.field = (__typeof__(changed.field))integer;                                        \
        if (changed.field != request->field)                                                       \
            try_request(trial, &changed, #field, 0);                                               \
    }

/* Each integer takes every value up to `last`, and then the usual changes. */
static void try_fields(trial_t *trial) {
    request_t *request = &trial->fixture->request;
    TRY_INTEGER_FIELD(kind, 5U)
    TRY_INTEGER_FIELD(registered_proof, 20U)
    TRY_INTEGER_FIELD(sector_size, 0U)
    TRY_INTEGER_FIELD(sector_number, 0U)
    TRY_INTEGER_FIELD(miner_id, 0U)
    TRY_INTEGER_FIELD(partition_index, 0U)
    try_digest_field(trial, &request->randomness, "randomness");
    try_digest_field(trial, &request->comm_r_old, "comm_r_old");
    try_digest_field(trial, &request->comm_r_new, "comm_r_new");
    try_digest_field(trial, &request->comm_d_new, "comm_d_new");
}

static void every_change_is_refused_or_harmless(void **state) {
    trial_t trial = {.fixture = fixture_load(*state)};
    request_t *request = &trial.fixture->request;
    assert_ok(task_decode(&trial.task, request));
    assert_ok(task_check(trial.task));
    assert_int_equal(trial.task->partitions, 1);
    assert_ok(circuit_build(&trial.circuit, trial.task->circuit));
    try_fields(&trial);
    if (request->kind == KIND_POREP)
        try_c1(&trial);
    for (size_t i = 0; i < request->vanilla_proof_count; i++) {
        values_t values = {0};
        values_in_bincode(&values, trial.fixture->entries[i], request->kind);
        try_values(&trial, &trial.fixture->entries[i], trial.fixture->entries[i], &values,
                   as_it_is);
    }
    print_message("%s: %zu changes refused, %zu harmless\n", (const char *)*state, trial.refused,
                  trial.accepted);
    assert_true(trial.refused > 50 && trial.accepted > 0);
    circuit_free(trial.circuit);
    task_free(trial.task);
    fixture_free(trial.fixture);
}

static void and_in_a_full_run(void **state) {
    if (!is_full_run())
        skip();
    every_change_is_refused_or_harmless(state);
}

#define TEST_OF(test, request)                                                                     \
    { request, test, NULL, NULL, request ".json" }

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST_OF(every_change_is_refused_or_harmless, "wpost-2k-v1"),
        TEST_OF(every_change_is_refused_or_harmless, "wpost-2k-padded"),
        TEST_OF(every_change_is_refused_or_harmless, "winning-2k"),
        TEST_OF(every_change_is_refused_or_harmless, "snap-2k"),
        TEST_OF(every_change_is_refused_or_harmless, "porep-2k"),
        TEST_OF(and_in_a_full_run, "wpost-2k"),
        TEST_OF(and_in_a_full_run, "porep-2k-v1"),
        TEST_OF(and_in_a_full_run, "porep-2k-synthetic"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
