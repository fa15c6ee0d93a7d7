/* Looks at key files from a child process.
 *
 * The daemon looks every second, so when a folder hangs, a look is nearly always the call that is
 * caught in it. Under FUSE, or on a dead local disk, not even SIGKILL frees such a thread, and its
 * process could never exit. A child that hangs is killed, and left to end when it can. */
#pragma once

#include "filecoin/keys/look.h"

enum { PROBE_PATIENCE_SECONDS = 5 };

/* The child is this program, run again with this argument. */
#define PROBE_COMMAND "key-probe"
status_t probe_serve(void);

typedef struct probe probe_t;

status_t probe_open(probe_t **probe, const key_source_t *source);
/* Ends every wait, now and later, with STATUS_CANCELLED. */
void probe_cancel(probe_t *probe);
void probe_close(probe_t *probe);

/* As key_look, from any thread. A folder that does not answer in time gives ETIMEDOUT among the
 * look's errors; a failure means that nothing is known. */
status_t probe_look(probe_t *probe, key_look_t *look, circuit_id_t circuit);
/* The same for the prepared key, which may be on another disk. Zeros if it is not there. Gives
 * whether its folder answered. */
bool probe_look_prepared(probe_t *probe, struct stat *prepared, circuit_id_t circuit);

/* A look at all three of a circuit's files. */
typedef struct {
    key_look_t look;
    struct stat prepared;
    bool prepared_hangs; /* its folder did not answer, so `prepared` is from the look before */
} key_stats_t;

/* Brings `*stats` up to date, or fails and leaves it. The prepared key's part stays unless it is
 * asked for. */
status_t probe_update(probe_t *probe, key_stats_t *stats, circuit_id_t circuit, bool with_prepared);
bool key_stats_equal(const key_stats_t *a, const key_stats_t *b);

/* A key_source_t that can go to a child, or outlive the engine. */
typedef struct {
    char folder[PATH_MAX], prepared_folder[PATH_MAX]; /* empty for NULL */
    bool allow_dev_keys;
} packed_source_t;

void source_pack(packed_source_t *packed, const key_source_t *source);
/* It points into `packed`. */
key_source_t source_unpack(const packed_source_t *packed);
