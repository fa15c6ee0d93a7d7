/* What happens after each failure, in one table. It does no I/O, and is given the time. */
#pragma once

#include "engine/options.h"
#include "engine/pool_snapshot.h"

/* Where partitions are proved: a GPU's position, CPU_FALLBACK, or the pool. */
enum { PLACE_POOL = CPU_FALLBACK + 1, PLACE_COUNT };
typedef uint64_t places_t;

static inline places_t place_bit(size_t place) {
    return (places_t)1 << place;
}

#define ALL_GPUS (place_bit(MAX_GPUS) - 1)

/* A job leaves the pool when it has cost so many workers, and no more of them try one item. */
enum { MAX_WORKERS_TRIED = 3 };

typedef struct {
    uint64_t run; /* drawn when the worker starts */
    char name[POOL_NAME_BYTES];
} worker_id_t;

typedef enum {
    FAULT_NONE,
    FAULT_INTERRUPTED, /* by more urgent work, or by a loss of the process that such work caused */
    FAULT_IN_BATCH,    /* that any of several jobs may have caused */
    FAULT_BATCH_MEMORY,
    FAULT_NO_MEMORY_NOW,
    FAULT_NO_MEMORY_EVER,
    FAULT_PROCESS_LOST,
    FAULT_WRONG_RESULT,
    FAULT_KEY,
    FAULT_STALLED,     /* a PoSt's worker has fallen silent, and may yet answer */
    FAULT_UNDELIVERED, /* the item got to no worker that could begin it */
    FAULT_WORKER_LOST,
    FAULT_WORKER_FAILED, /* with a wrong result, or an error */
    FAULT_OF_PLACE,      /* any other that says nothing of the request */
    FAULT_FINAL,
    FAULT_COUNT,
} fault_t;

typedef enum {
    /* After these the scheduler goes on, by what is noted in the job's tries. */
    RECOVER_RETRY,
    RECOVER_ALONE,
    RECOVER_HALVE_BATCH,
    RECOVER_WAIT_FOR_MEMORY,
    RECOVER_ELSEWHERE, /* alone, and on another GPU if there is one */
    RECOVER_NEVER_HERE,
    RECOVER_NEVER_ALIKE, /* on no GPU, if this was one */
    /* These need the job's runner. */
    RECOVER_CHECK_DATA,  /* and if that is sound, as RECOVER_ELSEWHERE */
    RECOVER_SUSPECT_KEY, /* open it anew if that may help; otherwise as RECOVER_NEVER_ALIKE */
    RECOVER_REOPEN_KEY,  /* likewise; otherwise only the pool is left */
    RECOVER_FAIL,
} recovery_t;

/* One job's failures, and what follows from them. Starts as {0}. */
typedef struct {
    uint8_t counts[FAULT_COUNT];
    bool has_setback;
    places_t excluded, avoided;
    places_t full;               /* had no memory, and are not asked again before `retry_at` */
    double full_since, retry_at; /* 0 unless the last failure was such a refusal */
    double lost_at;              /* when the last loss of a process was counted */
    bool alone;                  /* it joins no batch */
    size_t batch_limit;          /* 0: none */
    size_t wrong_at[2];          /* the places of its first wrong results with this key */
    places_t wrong_places;       /* and of all */
    failure_t exclusions;        /* why places are excluded */
    uint64_t workers[MAX_WORKERS_TRIED]; /* runs that it has cost; the only one may repeat */
    uint8_t worker_count;
    char worker_faults[1024];
} tries_t;

typedef struct {
    fault_t fault;
    size_t place;
    const char *place_name;
    size_t batch; /* jobs that failed together */
    const failure_t *failure;
    double sent_at;
    uint32_t partitions;   /* of the job */
    uint64_t worker;       /* a run; 0 on this machine */
    bool has_other_worker; /* that takes the circuit, and is not shunned */
} setback_t;

/* How a prover's failure is classed, for one of `batch` jobs. */
fault_t recovery_classify(status_t status, size_t batch, bool never_fits, bool bystander);

/* Notes the setback in `tries`, and says what follows. */
recovery_t recovery_decide(tries_t *tries, const setback_t *setback, double memory_wait_seconds,
                           double now);

/* For a runner whose own remedy did not help. The cause is this thread's last failure. */
void recovery_exclude(tries_t *tries, places_t places, status_t status);
/* The old key explains whatever wrong results there were, so every prover gets another try. */
void recovery_note_new_key(tries_t *tries);

static inline places_t places_alike(size_t place) {
    return place < MAX_GPUS ? ALL_GPUS : place_bit(place);
}
