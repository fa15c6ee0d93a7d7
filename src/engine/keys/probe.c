#include "engine/keys/probe.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/cancel_ctx.h"
#include "base/memory.h"
#include "engine/keys/helper.h"

/* Patience is counted in ticks, so that time in which the daemon was frozen is not. */
enum { TICK_MILLISECONDS = 50, PATIENCE_TICKS = PROBE_PATIENCE_SECONDS * 1000 / TICK_MILLISECONDS };
/* With this many children that cannot be killed, no more are sent after them. */
enum { MAX_DYING = 16 };

typedef struct {
    circuit_id_t circuit;
    bool of_prepared;
    packed_source_t source;
} probe_request_t;

status_t probe_serve(void) {
    (void)prctl(PR_SET_NAME, "czk-key-probe");
    /* One that is stopped would never notice that its socket has closed. */
    (void)prctl(PR_SET_PDEATHSIG, SIGKILL);
    probe_request_t request;
    while (recv(STDIN_FILENO, &request, sizeof request, 0) == sizeof request) {
        key_source_t source = source_unpack(&request.source);
        key_look_t look = {0};
        if (request.of_prepared)
            look.files[KEY_PARAMS] = key_look_prepared(&source, request.circuit);
        else
            look = key_look(&source, request.circuit);
        (void)send(STDIN_FILENO, &look, sizeof look, MSG_NOSIGNAL);
    }
    return STATUS_OK;
}

struct probe {
    const key_source_t *source;
    atomic_bool cancelled;
    pthread_mutex_t lock;
    helper_t idle;
    pid_t dying[2 * MAX_DYING];
    size_t dying_count;
};

status_t probe_open(probe_t **probe, const key_source_t *source) {
    TRY(ALLOCATE(*probe, 1));
    **probe = (probe_t){.source = source, .lock = PTHREAD_MUTEX_INITIALIZER};
    return STATUS_OK;
}

void probe_cancel(probe_t *probe) {
    probe->cancelled = true;
}

static void reap_locked(probe_t *probe) {
    for (size_t i = probe->dying_count; i-- > 0;)
        if (waitpid(probe->dying[i], NULL, WNOHANG) != 0)
            probe->dying[i] = probe->dying[--probe->dying_count];
}

static void kill_locked(probe_t *probe, helper_t child) {
    (void)close(child.socket);
    (void)kill(child.id, SIGKILL);
    if (probe->dying_count < COUNT_OF(probe->dying))
        probe->dying[probe->dying_count++] = child.id;
}

void probe_close(probe_t *probe) {
    enum { PAUSE_MILLISECONDS = 2, PAUSES = 100 };
    if (!probe)
        return;
    if (probe->idle.id)
        kill_locked(probe, probe->idle);
    for (int i = 0; i < PAUSES && probe->dying_count; i++) {
        (void)poll(NULL, 0, PAUSE_MILLISECONDS);
        reap_locked(probe);
    }
    free(probe);
}

static key_look_t unanswered(void) {
    return (key_look_t){.errors = {ETIMEDOUT, ETIMEDOUT}};
}

/* `*answered` stays false if the child hangs. */
static status_t exchange(probe_t *probe, key_look_t *look, bool *answered, int socket,
                         const probe_request_t *request) {
    struct pollfd readable = {.fd = socket, .events = POLLIN};
    (void)send(socket, request, sizeof *request, MSG_NOSIGNAL | MSG_DONTWAIT);
    for (int ticks = 0; poll(&readable, 1, TICK_MILLISECONDS) <= 0; ticks++) {
        if (probe->cancelled)
            return failure(STATUS_CANCELLED, "the daemon is shutting down");
        TRY(cancel_ctx_check());
        if (ticks >= PATIENCE_TICKS)
            return STATUS_OK;
    }
    *answered = recv(socket, look, sizeof *look, MSG_DONTWAIT) == sizeof *look;
    return *answered ? STATUS_OK
                     : failure(STATUS_NO_MEMORY, "the process that looks at keys has ended");
}

/* Callers never wait for each other: one that finds the child busy starts another. */
static status_t ask(probe_t *probe, key_look_t *look, circuit_id_t circuit, bool of_prepared) {
    probe_request_t request = {.circuit = circuit, .of_prepared = of_prepared};
    source_pack(&request.source, probe->source);
    *look = unanswered();
    pthread_mutex_lock(&probe->lock);
    reap_locked(probe);
    helper_t child = probe->idle;
    probe->idle.id = 0;
    bool too_many = probe->dying_count >= MAX_DYING;
    pthread_mutex_unlock(&probe->lock);
    if (!child.id && too_many)
        return STATUS_OK;
    if (!child.id)
        TRY(helper_start(&child, PROBE_COMMAND));

    bool answered = false;
    status_t status = exchange(probe, look, &answered, child.socket, &request);
    pthread_mutex_lock(&probe->lock);
    if (answered && !probe->idle.id)
        probe->idle = child;
    else
        kill_locked(probe, child);
    pthread_mutex_unlock(&probe->lock);
    return status;
}

status_t probe_look(probe_t *probe, key_look_t *look, circuit_id_t circuit) {
    return ask(probe, look, circuit, false);
}

bool probe_look_prepared(probe_t *probe, struct stat *prepared, circuit_id_t circuit) {
    key_look_t look;
    status_t status = ask(probe, &look, circuit, true);
    *prepared = look.files[KEY_PARAMS];
    return status != STATUS_OK || look.errors[KEY_PARAMS] != ETIMEDOUT;
}
