/* What is known to be wrong with each circuit's files, and which of that is a problem: any fault
 * but the absence of a key that the daemon is not expected to have. Any thread may call. */
#pragma once

#include <pthread.h>

#include "engine/problems.h"
#include "filecoin/keys.h"

typedef enum {
    FAULT_ON_OPENING, /* it passes when the files open */
    FAULT_IN_CONTENT, /* it passes when that .params gives a valid proof, or another one opens */
} fault_depth_t;

typedef struct {
    bool looked_for, expected; /* srs.preload names it, or it is a PoSt's and has been seen */
    int loaded;                /* open keys, with which jobs go on whatever befalls the files */
    failure_t failure;
    fault_depth_t depth;
    struct stat params; /* that the failure concerns */
    bool shown;         /* as a problem */
    /* A prepared key is excluded as soon as work with it fails, and blamed only once the same work
     * has succeeded without it. Zeros if there is none. */
    struct stat excluded;
    bool excluded_is_blamed;
} key_fault_t;

typedef struct {
    problems_t *problems;
    pthread_mutex_t lock;
    key_fault_t circuits[CIRCUIT_COUNT];
} key_faults_t;

key_fault_t key_faults_get(key_faults_t *faults, circuit_id_t circuit);
void key_faults_expect(key_faults_t *faults, circuit_id_t circuit, bool expected);
void key_faults_count_loaded(key_faults_t *faults, circuit_id_t circuit, int change);

/* Records how that .params came out of a test of that depth, and gives `status`. A failure that is
 * not STATUS_BAD_KEY says nothing about the key. */
status_t key_faults_note(key_faults_t *faults, circuit_id_t circuit, status_t status,
                         fault_depth_t depth, const struct stat *params);

void key_faults_exclude(key_faults_t *faults, circuit_id_t circuit, const struct stat *prepared);
/* Blames the excluded prepared key, or else lets it back in. False if that was decided before. */
bool key_faults_judge_excluded(key_faults_t *faults, circuit_id_t circuit, bool is_to_blame);
