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

typedef struct {
    group_t group;
    uint32_t count;
    uint64_t offset; /* of the first point */
} section_t;

/* Where a key for that circuit has its lists. Gives the length of the file. */
uint64_t params_lay_out(section_t sections[SECTION_COUNT], const circuit_t *circuit);

/* An open .params file. Only its head and its list lengths have been read. */
typedef struct {
    char *path;
    int descriptor;
    struct stat opened_as;
    verifying_key_t verifying_key;
    section_t sections[SECTION_COUNT];
    uint64_t bytes; /* to the end of the last section; whatever follows is ignored */
} params_file_t;

status_t params_open(params_file_t **file, const char *path);
void params_close(params_file_t *file);
/* Whether every list has the length that the circuit needs. */
status_t params_check_fits(const params_file_t *file, const circuit_t *circuit);
/* Whether the path now names another file, or the file has been written to since it was opened. */
bool params_changed(const params_file_t *file);
