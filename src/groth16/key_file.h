/* bellperson's .params files: a verifying key, then five lists of bases. Every failure but a lack
 * of memory is STATUS_BAD_KEY, and names the file. */
#pragma once

#include <sys/stat.h>

#include "groth16/verifying_key.h"
#include "r1cs/circuit.h"

/* In the order of the file. */
typedef enum {
    SECTION_H,
    SECTION_L,
    SECTION_A,
    SECTION_B_G1,
    SECTION_B_G2,
    SECTION_COUNT
} section_id_t;

/* B in G1 only serves a blinding value that czk's proofs do without, so no prover reads it. */
static inline bool section_is_used(section_id_t id) {
    return id != SECTION_B_G1;
}

typedef struct {
    group_t group;
    uint32_t count;
    uint64_t offset; /* of the first point */
} section_t;

/* Where a key for that circuit has its lists. Gives the length of the file. */
uint64_t params_lay_out(section_t sections[SECTION_COUNT], const circuit_t *circuit);

/* An open prepared key (see prepare.h). Its lists stand in for H and L. */
typedef struct {
    int descriptor;
    section_t sections[SECTION_L + 1];
    g1_affine_t *input_bases; /* their sum by the inputs joins L's */
    uint64_t offsets_at;      /* where its row offsets lie; 0: it has none */
    uint64_t bytes;
} prepared_file_t;

/* An open .params file. Only its head and its list lengths have been read. */
typedef struct {
    char *path;
    int descriptor;
    struct stat opened_as;
    verifying_key_t verifying_key;
    section_t sections[SECTION_COUNT];
    uint64_t bytes; /* to the end of the last section; whatever follows is ignored */

    /* Set by prepared_attach. */
    char *prepared_path;
    prepared_file_t *prepared; /* NULL: the proving key's lists serve */
} params_file_t;

static inline bool params_has_row_offsets(const params_file_t *file) {
    return file->prepared && file->prepared->offsets_at != 0;
}

/* Where a prover finds a list. */
typedef struct {
    const char *path;
    int descriptor;
    section_t section;
} query_source_t;

query_source_t params_query(const params_file_t *file, section_id_t id);
/* A stretch of one file. */
typedef struct {
    const char *path;
    int descriptor;
    uint64_t offset, bytes;
} file_range_t;

enum { MAX_KEY_RANGES = 3, KEY_RANGE_ALIGNMENT = 64 << 10 };

/* All that a prover reads, in ranges that are not empty, share no page, and start at multiples of
 * KEY_RANGE_ALIGNMENT. Gives their number. */
size_t params_ranges(const params_file_t *file, file_range_t ranges[MAX_KEY_RANGES]);

/* Goes back to the proving key's lists. Not while a prover has the file. */
void params_detach(params_file_t *file);

status_t params_open(params_file_t **file, const char *path);
/* The same for a file that another process has opened. It takes the descriptor, and only reads, so
 * that a key in the page cache opens even while its disk is away. */
status_t params_adopt(params_file_t **file, int descriptor, const char *path,
                      const struct stat *opened_as);
void params_close(params_file_t *file);
/* Whether every list has the length that the circuit needs. */
status_t params_check_fits(const params_file_t *file, const circuit_t *circuit);
/* Some downloaders give a file its full length first, and fill it in any order. This looks for what
 * they have left: at the file's first hole, and in a sample, which is larger beside aria2's control
 * file. */
status_t params_check_finished(const params_file_t *file);
