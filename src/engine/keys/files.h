/* One key's open files. No call here waits for a disk without bound (see disk.h and probe.h). A
 * failure of a file or its disk is STATUS_BAD_KEY, and its culprit says which. */
#pragma once

#include <stdatomic.h>

#include "engine/keys/faults.h"
#include "engine/keys/pages.h"
#include "engine/keys/probe.h"
#include "engine/options.h"

/* The way to the key folders, and what is known of them. */
typedef struct {
    const engine_options_t *options;
    probe_t *probe;
    key_faults_t faults;
    pthread_mutex_t replacing[CIRCUIT_COUNT]; /* held while a circuit's new files are checked */
} key_folders_t;

/* What one reading of the whole key found. Callers take turns, and those who waited share it. */
typedef struct {
    failure_t failure;
    bool differs; /* the copy in memory has been dropped, so opening the key reads it anew */
    const char *evidence; /* as in audit_content */
    double reached_at;    /* 0: never */
} key_finding_t;

/* Its users may read it without a lock, as nothing above `references` changes. */
typedef struct {
    circuit_id_t circuit;
    uint64_t number; /* a file that is opened again gets a new one */
    /* It stays on the GPUs, and the host holds a private copy that nothing done to the file or its
     * disk can reach. That costs WinningPoSt's 184 MiB, and is too much for any other key. */
    bool resident;
    bool development; /* it is not the network's */
    verifying_key_t verifying_key;
    params_file_t *params;
    bool is_remote[2]; /* the .params and the prepared key, as file_is_remote */
    key_pages_t pages;
    bool was_cached;   /* in memory already, so that jobs need not wait for it */
    key_stats_t stats; /* from just before they were opened */
    key_folders_t *folders;

    atomic_int references;
    packed_source_t source; /* a copy, since a thread stuck in the kernel outlives the engine */
    pthread_mutex_t turn;   /* to read the whole key; it guards the findings */
    key_finding_t comparison, audit;
} key_files_t;

typedef struct {
    circuit_id_t circuit;
    key_stats_t stats; /* taken just now, so that no thread enters a folder that is known to hang */
    bool only_heads;   /* to see whether it would open: no copy, and no prepared key */
    bool may_pass; /* set for a failure that is a download in progress, or a disk that is away */
} key_opening_t;

/* A failure is noted among the faults, and its message says what to do. */
status_t key_files_open(key_files_t **files, key_opening_t *opening, key_folders_t *folders);
/* They close on another thread, once no call on them is left. */
void key_files_release(key_files_t *files);
/* The same noting and advice for how a use of their content went. Gives `status`. */
status_t key_files_note(const key_files_t *files, status_t status);

/* As key_pages_read and key_pages_lock. */
status_t key_files_read(key_files_t *files, size_t from, size_t to, size_t ahead);
status_t key_files_lock(key_files_t *files, size_t from, size_t to);

/* Fails if the open .params has been written to. Another file under its name does no harm. */
status_t key_files_check_unchanged(key_files_t *files);

/* Compares the copy in memory with the disk. A resident key's is as quickly dropped unread. */
key_finding_t key_files_compare(key_files_t *files);
key_finding_t key_files_audit(key_files_t *files);
