#include "engine/keys/preparer.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "engine/budget.h"
#include "engine/keys/preparer_child.h"
#include "engine/threads.h"
#include "filecoin/prepare.h"

/* The partitions of a deadline, and Curio's tries, follow each other within a second. */
#define REST_SECONDS 1.0
/* A child that is stopped keeps its memory on the GPU, for which a seal may be waiting. */
#define LONGEST_PAUSE_SECONDS 60.0
#define RETRY_SECONDS 3600.0
enum { TICK_MILLISECONDS = 100 };

typedef struct {
    bool wanted, done;
    bool told_of_memory;
    size_t host_bytes;
    double not_before;
    double share;
} preparation_t;

struct preparer {
    const engine_options_t *options;
    const char *folder; /* NULL: it does nothing */
    thread_group_t threads;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool has_thread, closing;
    preparation_t preparations[CIRCUIT_COUNT];
    daemon_load_t load;
    double busy_at;      /* the last moment with a job */
    pid_t child;         /* 0 unless it may be signalled */
    double paused_since; /* 0 while it runs */
    bool killed;
};

status_t preparer_open(preparer_t **preparer, const engine_options_t *options) {
    TRY(ALLOCATE(*preparer, 1));
    **preparer =
        (preparer_t){.options = options,
                     .folder = options->auto_prepare ? key_cache_folder(&options->keys) : NULL,
                     .threads = THREAD_GROUP_INITIALIZER,
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .changed = PTHREAD_COND_INITIALIZER};
    return STATUS_OK;
}

void preparer_close(preparer_t *preparer) {
    if (!preparer)
        return;
    pthread_mutex_lock(&preparer->lock);
    preparer->closing = true;
    pthread_cond_broadcast(&preparer->changed);
    pthread_mutex_unlock(&preparer->lock);
    thread_group_join(&preparer->threads);
    free(preparer);
}

static bool is_at_rest(const preparer_t *preparer) {
    return !preparer->load.has_jobs && !preparer->load.wants_memory &&
           clock_seconds() - preparer->busy_at >= REST_SECONDS;
}

static void steer_locked(preparer_t *preparer) {
    if (!preparer->child || preparer->killed)
        return;
    double paused = preparer->paused_since ? clock_seconds() - preparer->paused_since : 0;
    if (preparer->closing || preparer->load.wants_memory || paused > LONGEST_PAUSE_SECONDS) {
        (void)kill(preparer->child, SIGKILL);
        preparer->killed = true;
    } else if (preparer->load.has_jobs && !preparer->paused_since) {
        (void)kill(preparer->child, SIGSTOP);
        preparer->paused_since = clock_seconds();
    } else if (preparer->paused_since && is_at_rest(preparer)) {
        (void)kill(preparer->child, SIGCONT);
        preparer->paused_since = 0;
    }
}

void preparer_note_load(preparer_t *preparer, daemon_load_t load) {
    pthread_mutex_lock(&preparer->lock);
    if (load.has_jobs || preparer->load.has_jobs)
        preparer->busy_at = clock_seconds();
    preparer->load = load;
    steer_locked(preparer);
    pthread_mutex_unlock(&preparer->lock);
}

static void note_share(preparation_t *preparation, circuit_id_t circuit, double share) {
    if ((int)(share * 10) > (int)(preparation->share * 10) && share < 1)
        log_info("preparing the %s key: %d%%", circuit_id_name(circuit), (int)(share * 100));
    preparation->share = share;
}

/* Gives STATUS_CANCELLED if the child had to make way. */
static status_t follow_locked(preparer_t *preparer, int socket, circuit_id_t circuit) {
    for (;;) {
        steer_locked(preparer);
        if (preparer->killed)
            return STATUS_CANCELLED;
        preparer_report_t report = {0};
        struct pollfd readable = {.fd = socket, .events = POLLIN};
        pthread_mutex_unlock(&preparer->lock);
        bool has_news = poll(&readable, 1, TICK_MILLISECONDS) > 0;
        ssize_t length = has_news ? recv(socket, &report, sizeof report, 0) : 0;
        pthread_mutex_lock(&preparer->lock);
        if (!has_news || preparer->killed)
            continue;
        if (length <= 0)
            return failure(STATUS_NO_MEMORY, "its process ended");
        report.failure.message[sizeof report.failure.message - 1] = '\0';
        if (report.has_ended)
            return failure_raise(&report.failure);
        note_share(&preparer->preparations[circuit_id_index(circuit)], circuit, report.share);
    }
}

/* A child that is stuck in the kernel holds up further preparing, but not the daemon's exit. */
static void end_child_locked(preparer_t *preparer, helper_t child) {
    enum { TICKS_AT_EXIT = 10 };
    preparer->child = 0;
    (void)kill(child.id, SIGKILL);
    (void)close(child.socket);
    for (int late = 0; waitpid(child.id, NULL, WNOHANG) == 0 && late < TICKS_AT_EXIT;) {
        late += preparer->closing;
        thread_wait_for(&preparer->changed, &preparer->lock, TICK_MILLISECONDS / 1e3);
    }
}

static status_t run_child_locked(preparer_t *preparer, circuit_id_t circuit) {
    const engine_options_t *options = preparer->options;
    preparer_request_t request = {.circuit = circuit,
                                  .backend = options->backend,
                                  .device_count = options->ordinal_count,
                                  .post_ordinal = options->post_ordinal,
                                  .post_id = options->post_id};
    memcpy(request.ordinals, options->ordinals, sizeof request.ordinals);
    memcpy(request.device_ids, options->device_ids, sizeof request.device_ids);
    key_source_t source = options->keys;
    source.prepared_folder = preparer->folder;
    source_pack(&request.source, &source);
    helper_t child;
    pthread_mutex_unlock(&preparer->lock);
    status_t status = helper_start(&child, PREPARER_COMMAND);
    pthread_mutex_lock(&preparer->lock);
    TRY(status);
    (void)send(child.socket, &request, sizeof request, MSG_NOSIGNAL | MSG_DONTWAIT);
    log_info("preparing the %s key in %s while no job runs, in process %d",
             circuit_id_name(circuit), preparer->folder, (int)child.id);
    preparer->child = child.id;
    preparer->paused_since = 0;
    preparer->killed = false;
    status = follow_locked(preparer, child.socket, circuit);
    end_child_locked(preparer, child);
    return status;
}

static void prepare_locked(preparer_t *preparer, circuit_id_t circuit) {
    preparation_t *preparation = &preparer->preparations[circuit_id_index(circuit)];
    const char *name = circuit_id_name(circuit);
    if (preparation->host_bytes > preparer->load.spare_bytes) {
        if (!preparation->told_of_memory)
            log_info("the %s key will be prepared when %s of host memory are spare", name,
                     size_text(preparation->host_bytes).text);
        preparation->told_of_memory = true;
        return;
    }
    status_t status = run_child_locked(preparer, circuit);
    preparation->wanted = status == STATUS_CANCELLED;
    preparation->done = status == STATUS_OK;
    preparation->not_before = clock_seconds() + RETRY_SECONDS;
    if (status == STATUS_OK)
        log_info("the %s key is prepared", name);
    else if (status == STATUS_CANCELLED)
        log_info("preparing the %s key makes way for other work, and will go on later", name);
    else
        log_warn("the %s key is not prepared, so its proofs stay slower: %s", name,
                 status_message());
}

static void run(void *argument) {
    preparer_t *preparer = argument;
    pthread_mutex_lock(&preparer->lock);
    while (!preparer->closing) {
        for (size_t i = 0; i < CIRCUIT_COUNT; i++)
            if (preparer->preparations[i].wanted && is_at_rest(preparer) && !preparer->closing)
                prepare_locked(preparer, circuit_id_at(i));
        if (!preparer->closing)
            thread_wait_for(&preparer->changed, &preparer->lock, REST_SECONDS / 2);
    }
    pthread_mutex_unlock(&preparer->lock);
}

void preparer_want(preparer_t *preparer, circuit_id_t circuit, const params_file_t *params) {
    if (!preparer->folder || !key_wants_offsets(circuit) || params_has_row_offsets(params))
        return;
    pthread_mutex_lock(&preparer->lock);
    preparation_t *preparation = &preparer->preparations[circuit_id_index(circuit)];
    if (!preparation->wanted && !preparation->done && clock_seconds() >= preparation->not_before) {
        if (!preparer->has_thread)
            preparer->has_thread =
                thread_group_start(&preparer->threads, run, preparer) == STATUS_OK;
        preparation->wanted = preparer->has_thread;
        preparation->host_bytes = prepare_host_bytes(params);
    }
    pthread_mutex_unlock(&preparer->lock);
}

bool preparer_progress(preparer_t *preparer, double *share, circuit_id_t circuit) {
    pthread_mutex_lock(&preparer->lock);
    const preparation_t *preparation = &preparer->preparations[circuit_id_index(circuit)];
    bool wanted = preparation->wanted;
    *share = wanted ? preparation->share : 0;
    pthread_mutex_unlock(&preparer->lock);
    return wanted;
}
