/* Usage: czk-fuzz --list
 *        czk-fuzz TARGET_FLAG --sow=FOLDER
 *        czk-fuzz TARGET_FLAG [libFuzzer's options, folders or files]
 * TARGET_FLAG is --target=NAME. libFuzzer passes over flags with two dashes. */
#include <ftw.h>
#include <limits.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/parallel.h"
#include "fuzz/fuzz.h"

static fuzz_target_t *targets;
static const fuzz_target_t *chosen;
static const char *seed_folder;
static char scratch_folder[PATH_MAX];

void fuzz_register(fuzz_target_t *target) {
    target->next = targets;
    targets = target;
}

void fuzz_fail(const char *condition, const char *file, int line) {
    (void)fprintf(stderr, "%s:%d: %s does not hold; the last message is \"%s\"\n", file, line,
                  condition, status_message());
    abort();
}

bool fuzz_accepted(status_t status, status_t refusal) {
    REQUIRE(status == STATUS_OK || (status == refusal && status_message()[0] != '\0'));
    status_set_message("%s", "");
    return status == STATUS_OK;
}

char *fuzz_string(const uint8_t *bytes, size_t length) {
    char *string = calloc(length + 1, 1);
    REQUIRE(string);
    return memcpy(string, bytes, length);
}

/* ---- Files ---- */

static int remove_entry(const char *path, const struct stat *about, int type, struct FTW *place) {
    (void)about, (void)type, (void)place;
    return remove(path);
}

static void remove_scratch_folder(void) {
    (void)nftw(scratch_folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

const char *fuzz_path(const char *name) {
    static char path[2 * PATH_MAX];
    if (!scratch_folder[0]) {
        const char *parent = getenv("TMPDIR");
        (void)snprintf(scratch_folder, PATH_MAX, "%s/czk-fuzz-XXXXXX", parent ? parent : "/tmp");
        REQUIRE(mkdtemp(scratch_folder) && atexit(remove_scratch_folder) == 0);
    }
    (void)snprintf(path, sizeof path, "%s/%s", scratch_folder, name);
    return path;
}

const char *fuzz_file(const char *name, const void *bytes, size_t length) {
    const char *path = fuzz_path(name);
    (void)unlink(path); /* some file systems flush a file that is truncated and written again */
    REQUIRE(file_write(path, bytes, length) == STATUS_OK);
    return path;
}

/* ---- Seeds ---- */

void fuzz_seed(const void *bytes, size_t length) {
    static int count;
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/seed-%d", seed_folder, count++);
    REQUIRE(file_write(path, bytes, length) == STATUS_OK);
}

void fuzz_seed_text(const char *text) {
    fuzz_seed(text, strlen(text));
}

void fuzz_seed_file(const char *path) {
    uint8_t *bytes = NULL;
    size_t length = 0;
    REQUIRE(file_read(&bytes, &length, path) == STATUS_OK);
    fuzz_seed(bytes, length);
    free(bytes);
}

/* ---- What the linker and libFuzzer call ---- */

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
int __real_getaddrinfo(const char *host, const char *service, const struct addrinfo *hints,
                       struct addrinfo **found);
int __wrap_getaddrinfo(const char *host, const char *service, const struct addrinfo *hints,
                       struct addrinfo **found);
int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

/* No made-up host name may reach a name server. */
int __wrap_getaddrinfo(const char *host, const char *service, const struct addrinfo *hints,
                       struct addrinfo **found) {
    struct addrinfo numeric = hints ? *hints : (struct addrinfo){0};
    numeric.ai_flags |= AI_NUMERICHOST;
    return __real_getaddrinfo(host, service, &numeric, found);
}

static const char *flag(int argc, char **argv, const char *prefix) {
    for (int i = 1; i < argc; i++)
        if (strncmp(argv[i], prefix, strlen(prefix)) == 0)
            return argv[i] + strlen(prefix);
    return NULL;
}

int LLVMFuzzerInitialize(const int *argc, char ***argv) {
    const char *name = flag(*argc, *argv, "--target=");
    for (const fuzz_target_t *target = targets; target && name; target = target->next)
        if (strcmp(target->name, name) == 0)
            chosen = target;
    if (!chosen) {
        bool asked = flag(*argc, *argv, "--list");
        if (!asked)
            (void)fprintf(stderr, "czk-fuzz needs --target= with one of these names:\n");
        for (const fuzz_target_t *target = targets; target; target = target->next)
            printf("%s %u\n", target->name, target->short_runs);
        exit(asked ? 0 : 2);
    }
    parallel_configure(1); /* so that an input always takes the same path */
    log_configure(LOG_LEVEL_ERROR, LOG_STYLE_PLAIN);
    seed_folder = flag(*argc, *argv, "--sow=");
    if (seed_folder) {
        chosen->sow();
        exit(0);
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    chosen->run(bytes, length);
    return 0;
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
