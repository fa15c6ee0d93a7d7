/* What the engine and a GPU's process say to each other, one packet for each message. Both ends
 * are the same program, so structs travel as they are, less their unused tails. */
#pragma once

#include "backend/identity.h"
#include "base/cancel_ctx.h"
#include "engine/options.h"
#include "filecoin/task.h"
#include "groth16/prover.h"

typedef enum {
    GPU_OP_OPEN, /* the device; reports follow from then on */
    GPU_OP_TRIM,
    GPU_OP_CANCEL,
    /* Each of these ends with one GPU_REPLY_RESULT, and all but the first name a key. */
    GPU_OP_SELF_TEST,
    GPU_OP_PROVE,
    GPU_OP_WARM,
    GPU_OP_DROP_KEY, /* once the calls that use it have ended */
} gpu_op_t;

typedef struct {
    backend_choice_t backend;
    uint32_t ordinal;
    device_id_t id; /* unless it is empty, in place of the ordinal */
    size_t memory_cap, memory_left, threads;
    double report_seconds;
    log_level_t log_level;
    log_style_t log_style;
} gpu_setup_t;

/* Consecutive partitions of one job. */
typedef struct {
    int advice;          /* a descriptor of the whole job's */
    uint32_t partitions; /* of the whole job */
    uint32_t first, count;
} gpu_item_t;

typedef struct {
    gpu_op_t op;
    gpu_setup_t setup; /* to open */
    uint64_t call;
    priority_t priority;
    uint64_t key; /* a file that is opened again gets a new number */
    circuit_id_t circuit;
    bool resident;
    gpu_item_t items[MAX_PARTITIONS]; /* to prove together */
    uint32_t item_count;
    /* The sender keeps its own. The receiver's are closed when the call ends. */
    int key_files[2];
    uint32_t key_file_count;
    bool is_remote[2];            /* as in key_files_t; to ask the disk would wait for it */
    struct stat opened_as;        /* the .params, as the engine found it */
    char prepared_path[PATH_MAX]; /* empty: the .params alone */
    char path[PATH_MAX];
} gpu_request_t;

typedef enum {
    GPU_REPLY_DEVICES, /* how many the driver counts, before one is opened */
    GPU_REPLY_REPORT,
    GPU_REPLY_NEWS, /* of a proof: its changes of phase, and its partitions that are done */
    GPU_REPLY_RESULT
} gpu_reply_kind_t;

enum { MAX_PHASE_CHANGES = 2048 };

typedef struct {
    double moment; /* by clock_seconds */
    phase_t phase;
} phase_change_t;

typedef struct {
    gpu_reply_kind_t kind;
    failure_t failure;

    uint32_t devices; /* that CUDA counts */

    prover_info_t info;     /* in reports and results; its name is empty if the device gave none */
    size_t circuit_bytes;   /* of host memory, for the layouts of the open keys */
    uint64_t dropped_lines; /* of its log, since the last report */

    uint64_t call;
    uint32_t partitions_done;
    uint8_t never_fits;    /* with STATUS_NO_MEMORY: no wait would help */
    double device_seconds; /* this and the next as in timings_t */
    uint64_t allocations;
    uint32_t change_count;
    union {
        uint8_t proofs[MAX_PARTITIONS * PROOF_BYTES]; /* of a result */
        phase_change_t changes[MAX_PHASE_CHANGES];    /* since the call's last GPU_REPLY_NEWS */
    };
} gpu_reply_t;

static inline size_t advice_bytes(const task_t *task) {
    return (size_t)task->partitions * task->advice_count * sizeof(scalar_t);
}

/* Puts a job's advice in memory that processes share, where it outlives any GPU's process. The
 * caller closes `*descriptor`, also after a failure unless it is negative. */
status_t advice_share(int *descriptor, const task_t *task);

/* Never waits: it fails if the socket is full. */
status_t gpu_request_send(int socket, const gpu_request_t *request);
/* STATUS_CANCELLED once the engine has closed its end. */
status_t gpu_request_receive(gpu_request_t *request);
/* With descriptors of its own. Close it also after a failure. */
status_t gpu_request_copy(gpu_request_t *copy, const gpu_request_t *request);
/* Closes the descriptors of one that was received or copied. */
void gpu_request_close(gpu_request_t *request);

/* If the engine has closed its end, the next gpu_request_receive says so. */
void gpu_reply_send(const gpu_reply_t *reply);
/* STATUS_CANCELLED if nothing came in time, and STATUS_IO if nothing will. STATUS_BAD_DEVICE unless
 * every count, length, time and text in the reply is within its bounds. */
status_t gpu_reply_receive(int socket, gpu_reply_t *reply, double seconds);
