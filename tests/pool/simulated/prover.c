/* What makes czk-simulated: czk with a prover that only takes time, for tests and benchmarks of
 * pools. The linker puts these functions in the place of the real ones. All else is real.
 *
 * Its keys are those of support/trapdoor.h, from `czk-simulated setup ID INPUTS BYTES FOLDER`. The
 * file that CZK_SIMULATION names says what a proof does, and is read again while it waits:
 *
 *   prove SECONDS   takes so long for each partition
 *   mimic           goes through a GPU's phases, and pauses for more urgent proofs
 *   hold PRIORITY   at that priority or below, works until the file says something else
 *   hang            makes no progress until then
 *   poison PRIORITY at that priority, kills the worker
 *   lie             gives a wrong proof, which the worker's own verifier then passes
 *   misjudge        finds the witness unsatisfied
 *   cramped         has too little memory
 *   crowded         has too little memory for now, since another program has it
 *   miscalculate    gives a wrong proof
 *   fail            gives an error of the device
 *
 * A file of that name with ".PID" appended takes its place in that one process. */
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/cancel_ctx.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/memory.h"
#include "cli/options.h"
#include "filecoin/keys/audit.h"
#include "filecoin/prepare.h"
#include "groth16/prover.h"
#include "groth16/verify.h"
#include "support/trapdoor.h"

#define INSTEAD_OF(name) __asm__("__wrap_" #name)
#define REAL(name) __asm__("__real_" #name)

extern const command_t write_key INSTEAD_OF(command_setup);
status_t build(circuit_t **circuit, circuit_id_t id) INSTEAD_OF(circuit_build);
__typeof__(prover_describe) describe INSTEAD_OF(prover_describe), really_describe
    REAL(prover_describe);
__typeof__(groth16_verify_summed) verify INSTEAD_OF(groth16_verify_summed), really_verify
    REAL(groth16_verify_summed);
__typeof__(prover_add_key) add_key INSTEAD_OF(prover_add_key);
__typeof__(prover_drop_key) drop_key INSTEAD_OF(prover_drop_key);
__typeof__(prover_warm) warm INSTEAD_OF(prover_warm);
__typeof__(audit_content) audit INSTEAD_OF(audit_content);
__typeof__(prover_could_fit) could_fit INSTEAD_OF(prover_could_fit);
__typeof__(prover_prove) prove INSTEAD_OF(prover_prove);
__typeof__(key_prepare) prepare INSTEAD_OF(key_prepare);

enum { SLICE_MS = 20 };

static atomic_size_t slices;
static atomic_int mimicking[PRIORITY_CRITICAL + 1];

typedef struct {
    char verb[32];
    double number;
} act_t;

static act_t read_act(void) {
    act_t act = {"prove", 0};
    const char *path = getenv("CZK_SIMULATION");
    char *text = NULL;
    size_t length = 0;
    char own[PATH_MAX];
    if (path && snprintf(own, sizeof own, "%s.%d", path, getpid()) > 0 && access(own, F_OK) == 0)
        path = own;
    if (path && file_read((uint8_t **)&text, &length, path) == STATUS_OK) {
        size_t verb = strcspn(text, " \n");
        (void)snprintf(act.verb, sizeof act.verb, "%.*s", (int)verb, text);
        act.number = strtod(text + verb, NULL);
    }
    free(text);
    return act;
}

static bool is(act_t act, const char *verb) {
    return strcmp(act.verb, verb) == 0;
}

static status_t write_key_as_told(const flags_t *flags) {
    const char *const *words = flags->operands;
    circuit_id_t circuit;
    uint64_t inputs = 0;
    uint64_t bytes = 0;
    TRY(circuit_id_parse(&circuit, words[0]));
    TRY(parse_number(&inputs, words[1], 1, UINT32_MAX, "INPUTS"));
    TRY(parse_number(&bytes, words[2], 1, INT64_MAX, "BYTES"));
    return trapdoor_write_key(words[3], circuit, (uint32_t)inputs, bytes);
}

const command_t write_key = {.name = "setup",
                             .operands = "ID INPUTS BYTES FOLDER",
                             .description = "Writes a key for the simulated prover.",
                             .example = "czk setup wpost-2k 10 4096 keys",
                             .run = write_key_as_told};

status_t build(circuit_t **circuit, circuit_id_t id) {
    (void)id;
    return ALLOCATE(*circuit, 1);
}

status_t describe(prover_t *prover, prover_info_t *info) {
    TRY(really_describe(prover, info));
    (void)snprintf(info->device.name, sizeof info->device.name, "SIMULATED");
    info->slices += slices;
    return STATUS_OK;
}

status_t verify(const verifying_key_t *key, const uint8_t *proofs, const g1_t *sums, size_t count) {
    return is(read_act(), "lie") ? STATUS_OK : really_verify(key, proofs, sums, count);
}

/* The file stands for the key. */
status_t add_key(prover_t *prover, proving_key_t **key, const circuit_t *circuit,
                 const params_file_t *file, bool resident) {
    (void)prover, (void)circuit, (void)resident;
    *key = (proving_key_t *)file;
    return STATUS_OK;
}

size_t drop_key(prover_t *prover, proving_key_t *key) {
    (void)prover, (void)key;
    return 0;
}

status_t warm(prover_t *prover, proving_key_t *key, uint32_t partitions) {
    (void)prover, (void)key, (void)partitions;
    return STATUS_OK;
}

status_t audit(const char **evidence, const params_file_t *file, circuit_id_t id) {
    (void)file, (void)id;
    *evidence = "is simulated";
    return STATUS_OK;
}

bool could_fit(const prover_t *prover, const proving_key_t *key, uint32_t partitions) {
    (void)prover, (void)key, (void)partitions;
    return is(read_act(), "crowded");
}

static status_t take_time(act_t *act, uint32_t partitions) {
    double start = clock_seconds();
    for (;;) {
        *act = read_act();
        double left = is(*act, "prove") ? start + act->number * partitions - clock_seconds() : 0;
        if (is(*act, "hang") || (is(*act, "hold") && cancel_ctx_priority() <= act->number))
            left = 1;
        if (!is(*act, "hang")) {
            slices++;
            TRY(cancel_ctx_check());
        }
        if (left <= 0)
            return STATUS_OK;
        (void)poll(NULL, 0, (int)min_size((size_t)(left * 1e3) + 1, SLICE_MS));
    }
}

static bool is_outranked(void) {
    for (int priority = (int)cancel_ctx_priority() + 1; priority <= PRIORITY_CRITICAL; priority++) {
        if (mimicking[priority])
            return true;
    }
    return false;
}

static void mimic_phase(const batch_t *batch, phase_t phase, double seconds) {
    while (seconds > 0) {
        double start = clock_seconds();
        bool paused = is_outranked();
        batch->on_phase(batch->context, paused ? PHASE_WAIT : phase, start);
        (void)poll(NULL, 0, 2);
        slices++;
        seconds -= paused ? 0 : clock_seconds() - start;
    }
}

/* For pictures of the live page. */
static void mimic(const batch_t *batch) {
    static const double seconds_of_a_partition[] = {[PRIORITY_LOW] = 0.4,
                                                    [PRIORITY_NORMAL] = 0.4,
                                                    [PRIORITY_HIGH] = 2,
                                                    [PRIORITY_CRITICAL] = 0.03};
    double seconds = seconds_of_a_partition[cancel_ctx_priority()];
    mimicking[cancel_ctx_priority()]++;
    mimic_phase(batch, PHASE_WITNESS, 0.04 * seconds * batch->partitions);
    mimic_phase(batch, PHASE_TAIL_MSM, 0.2 * seconds * batch->partitions);
    for (uint32_t i = 0; i < batch->partitions; i++) {
        mimic_phase(batch, PHASE_NTT, 0.26 * seconds);
        mimic_phase(batch, PHASE_MSM_H, 0.5 * seconds);
    }
    mimicking[cancel_ctx_priority()]--;
}

static status_t act_out(const params_file_t *file, uint8_t *proofs, const batch_t *batch) {
    act_t act;
    TRY(take_time(&act, batch->partitions));
    if (is(act, "mimic"))
        mimic(batch);
    if (is(act, "poison") && cancel_ctx_priority() == act.number) {
        (void)kill(getppid(), SIGKILL);
        (void)raise(SIGKILL);
    }
    if (is(act, "misjudge"))
        return failure(STATUS_UNSATISFIED, "a gadget's check failed");
    if (is(act, "fail"))
        return failure(STATUS_BAD_DEVICE, "an illegal memory access was encountered");
    if (is(act, "cramped") || is(act, "crowded"))
        return failure(STATUS_NO_MEMORY, "this needs 99 GiB of device memory");
    for (uint32_t i = 0; i < batch->partitions; i++)
        TRY(trapdoor_prove(proofs + i * PROOF_BYTES, batch->advice[i], file->verifying_key.inputs,
                           is(act, "lie") || is(act, "miscalculate")));
    return STATUS_OK;
}

/* As on a GPU, calls of one priority take turns. */
status_t prove(prover_t *prover, proving_key_t *key, uint8_t *proofs, timings_t *timings,
               const batch_t *batch) {
    static pthread_mutex_t turns[] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER,
                                      PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
    pthread_mutex_t *turn = &turns[cancel_ctx_priority() - PRIORITY_LOW];
    (void)prover, (void)timings;
    batch->on_phase(batch->context, PHASE_WAIT, clock_seconds());
    pthread_mutex_lock(turn);
    double start = clock_seconds();
    log_info("simulation: began %u partitions at priority %d", batch->partitions,
             cancel_ctx_priority());
    batch->on_phase(batch->context, PHASE_MSM_H, start);
    status_t status = act_out((const params_file_t *)key, proofs, batch);
    if (status == STATUS_CANCELLED)
        log_info("simulation: cancelled");
    pthread_mutex_unlock(turn);
    return status;
}

/* Stays half done until somebody else has made the file. */
status_t prepare(const char *path, const params_file_t *params, const circuit_t *circuit,
                 circuit_id_t id, const prepare_options_t *options) {
    (void)params, (void)circuit, (void)id;
    for (; access(path, F_OK) != 0; (void)poll(NULL, 0, SLICE_MS))
        TRY(options->on_slice(options->context, 0.5));
    return STATUS_OK;
}
