#include "groth16/prover/stream.h"

#include "base/clock.h"
#include "groth16/prover/holdings.h"
#include "groth16/prover/recheck.h"
#include "groth16/prover/turns.h"

typedef struct {
    call_t *call;
    size_t end;
    bool only_kept;
    const piece_t *streamed[2]; /* what each of the workspace's buffers holds, not yet decoded */
} pass_t;

static status_t blame_piece(call_t *call, const piece_t *piece) {
    static const char *const names[SECTION_COUNT] = {"h", "l", "a", "b_g1", "b_g2"};
    return failure_within(STATUS_BAD_KEY, "%s, list %s, points %u to %u",
                          params_list(call->key->file, piece->section).path, names[piece->section],
                          piece->first, piece->first + piece->count - 1);
}

/* A faulty device finds bad points in a sound key, so the host has the last word. */
static status_t blame_piece_or_device(call_t *call, const piece_t *piece) {
    status_t status = piece_recheck(call->key->file, piece);
    if (status == STATUS_OK)
        return failure(STATUS_BAD_DEVICE, "it found a bad point in %s, where the host finds none",
                       params_list(call->key->file, piece->section).path);
    return status == STATUS_BAD_KEY || status == STATUS_IO ? blame_piece(call, piece) : status;
}

static place_t place_of(const pass_t *pass, size_t index) {
    const call_t *call = pass->call;
    place_t kept = call->key->pieces[index].kept;
    return kept.handle ? kept : workspace_at(call, call->workspace.plan.stream_at[index % 2]);
}

/* Brings a piece's bytes to the device, unless they are there. Adds the time to `*seconds`. */
static status_t fetch(pass_t *pass, size_t index, double *seconds) {
    call_t *call = pass->call;
    piece_t *piece = &call->key->pieces[index];
    if (piece->kept.handle ? piece->state != PIECE_EMPTY : pass->streamed[index % 2] == piece)
        return STATUS_OK;
    list_source_t list = params_list(call->key->file, piece->section);
    double start = clock_seconds();
    status_t status =
        backend_of(call)->read_file(call->queue, place_of(pass, index), list.descriptor,
                                    piece_offset(&list, piece), piece_bytes(piece));
    *seconds += clock_seconds() - start;
    if (status != STATUS_OK)
        return status == STATUS_IO ? blame_piece(call, piece) : status;
    if (piece->kept.handle)
        piece->state = PIECE_STORED;
    else
        pass->streamed[index % 2] = piece;
    return STATUS_OK;
}

static status_t decode(pass_t *pass, size_t index) {
    call_t *call = pass->call;
    piece_t *piece = &call->key->pieces[index];
    phase_t phase = call_enter(call, PHASE_KEY_LOAD);
    double seconds = 0;
    TRY(fetch(pass, index, &seconds));
    /* A decoding that fails or is cancelled leaves bytes of neither form. */
    piece->state = PIECE_EMPTY;
    pass->streamed[index % 2] = NULL;
    status_t status =
        backend_of(call)->decode_points(call->queue, section_group(piece->section),
                                        place_of(pass, index), piece->count, !piece->on_curve);
    if (status == STATUS_OK)
        status = call_finish(call, 0);
    if (status != STATUS_OK)
        return status == STATUS_BAD_KEY ? blame_piece_or_device(call, piece) : status;
    piece->on_curve = true;
    if (piece->kept.handle)
        piece->state = PIECE_DECODED;
    call_enter(call, phase);
    return STATUS_OK;
}

static void set_in_use(call_t *call, const piece_t *piece) {
    pthread_mutex_lock(&call->prover->lock);
    call->in_use = piece;
    pthread_mutex_unlock(&call->prover->lock);
}

static bool is_wanted(const pass_t *pass, size_t index) {
    return index < pass->end && (!pass->only_kept || pass->call->key->pieces[index].kept.handle);
}

static status_t run_pass(pass_t *pass, size_t first, piece_user_t use, void *context) {
    call_t *call = pass->call;
    for (size_t index = first; index < pass->end; index++) {
        const piece_t *piece = &call->key->pieces[index];
        if (!is_wanted(pass, index))
            continue;
        if (piece->state != PIECE_DECODED)
            TRY(decode(pass, index));
        if (use) {
            set_in_use(call, piece);
            TRY(use(call, context, piece, place_of(pass, index)));
        }
        double read_seconds = 0;
        if (is_wanted(pass, index + 1))
            TRY(fetch(pass, index + 1, &read_seconds));
        TRY(call_finish(call, read_seconds));
        set_in_use(call, NULL);
        TRY(call_yield(call));
    }
    return STATUS_OK;
}

/* The file may be mended in place, so nothing that was read from a bad one is kept. */
static status_t run_or_forget(pass_t *pass, size_t first, piece_user_t use, void *context) {
    status_t status = run_pass(pass, first, use, context);
    if (status == STATUS_BAD_KEY)
        call_forget_pieces(pass->call);
    return status;
}

status_t stream_section(call_t *call, section_id_t section, piece_user_t use, void *context) {
    pass_t pass = {.call = call, .end = call->key->first_piece[section + 1]};
    return run_or_forget(&pass, call->key->first_piece[section], use, context);
}

status_t stream_key(call_t *call, bool only_kept) {
    pass_t pass = {
        .call = call, .end = call->key->first_piece[SECTION_COUNT], .only_kept = only_kept};
    call_enter(call, PHASE_KEY_LOAD);
    return run_or_forget(&pass, 0, NULL, NULL);
}
