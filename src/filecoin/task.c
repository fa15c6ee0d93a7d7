#include "filecoin/task.h"

#include <stdlib.h>

#include "filecoin/kinds.h"
#include "filecoin/porep/porep.h"
#include "filecoin/post/post.h"
#include "filecoin/snap/snap.h"

const kind_t *kind_of(proof_kind_t kind) {
    static const kind_t porep = {porep_lay_out, porep_decode, porep_check, porep_precheck,
                                 porep_generate};
    static const kind_t snap = {snap_lay_out, snap_decode, snap_check, snap_precheck,
                                snap_generate};
    static const kind_t post = {post_lay_out, post_decode, post_check, NULL, post_generate};
    static const kind_t *const kinds[KIND_COUNT] = {&porep, &snap, &post, &post};
    return kind >= KIND_POREP && kind <= KIND_WINNING_POST ? kinds[kind - KIND_POREP] : NULL;
}

status_t task_allocate_vanilla(task_t *task, size_t bytes) {
    task->vanilla = memory_allocate(1, bytes);
    if (!task->vanilla)
        return STATUS_NO_MEMORY;
    memory_prefer_huge_pages(task->vanilla, bytes);
    task->held_bytes += bytes;
    return STATUS_OK;
}

status_t task_allocate_advice(task_t *task, circuit_id_t id, uint32_t inputs,
                              uint32_t private_advice) {
    task->circuit = id;
    task->partitions = circuit_partitions(id);
    task->inputs = inputs;
    task->advice_count = inputs + private_advice;
    size_t count = (size_t)task->partitions * task->advice_count;
    TRY(ALLOCATE(task->advice, count));
    memory_prefer_huge_pages(task->advice, count * sizeof *task->advice);
    task->held_bytes += count * sizeof *task->advice;
    for (size_t i = 0; i < count; i += task->advice_count)
        task->advice[i] = scalar_from_u64(1);
    return STATUS_OK;
}

status_t in_challenge(status_t status, size_t partition, size_t challenge) {
    if (status != STATUS_BAD_INPUT)
        return status;
    return failure_within(status, "partition %zu, challenge %zu", partition, challenge);
}

status_t in_part(status_t status, const char *name) {
    return status == STATUS_BAD_INPUT ? failure_within(status, "%s", name) : status;
}

static _Thread_local struct {
    uint64_t numbers[MAX_WINDOW_SECTORS];
    size_t count;
} bad_sectors;

void task_add_bad_sector(uint64_t number) {
    bad_sectors.numbers[bad_sectors.count++] = number;
}

sector_list_t task_bad_sectors(void) {
    return (sector_list_t){bad_sectors.numbers, bad_sectors.count};
}

status_t task_decode(task_t **task, const request_t *request) {
    bad_sectors.count = 0;
    const kind_t *kind = kind_of(request->kind);
    if (!kind)
        return failure(STATUS_BAD_INPUT, "there is no proof kind %d", (int)request->kind);
    task_t *made = NULL;
    TRY(ALLOCATE(made, 1));
    status_t status = kind->decode(made, request);
    if (status == STATUS_OK) {
        *task = made;
        return STATUS_OK;
    }
    task_free(made);
    /* A PoSt's check has said whose fault it is. */
    if (status != STATUS_BAD_INPUT || bad_sectors.count ||
        status_culprit(status) == CULPRIT_REQUEST)
        return status;
    return failure_of(
        CULPRIT_REQUEST, status,
        "%s. The request is malformed: check the client, and make the vanilla proof again",
        status_message());
}

void task_free(task_t *task) {
    if (!task)
        return;
    free(task->advice);
    free(task->vanilla);
    free(task);
}

status_t task_check(const task_t *task) {
    bad_sectors.count = 0;
    return kind_of(task->circuit.kind)->check(task);
}

bool task_defers_check(const task_t *task) {
    return task->defers_check;
}

status_t task_precheck(const task_t *task) {
    const kind_t *kind = kind_of(task->circuit.kind);
    if (task->defers_check && (!kind->precheck || kind->precheck(task) == STATUS_OK))
        return STATUS_OK;
    return task_check(task);
}

status_t circuit_build(circuit_t **circuit, circuit_id_t id) {
    layout_t layout;
    kind_of(id.kind)->lay_out(&layout, id);
    return layout_finish(&layout, circuit);
}
