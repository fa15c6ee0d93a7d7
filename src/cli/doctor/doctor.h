/* The checks of `czk doctor`. Each prints its findings, and none connects to the daemon: that would
 * start a service that systemd holds the socket of. */
#pragma once

#include "cli/config.h"

enum { UNIT_TEXT_BYTES = 8192 };

/* What systemd says of czk's units and cuzk's, in lines "NAME=VALUE". Empty without systemd. */
typedef struct {
    char czk[UNIT_TEXT_BYTES], socket[UNIT_TEXT_BYTES], cuzk[UNIT_TEXT_BYTES];
    bool installed, cuzk_enabled;
} units_t;

typedef struct {
    char text[UNIT_TEXT_BYTES];
} unit_value_t;

typedef struct {
    const char *root; /* as in engine/host.h */
    units_t units;
    config_t config;
    bool usable[CIRCUIT_COUNT]; /* the daemon would accept the key */
    size_t key_bytes[CIRCUIT_COUNT];
    bool lotus_sizes[SECTOR_SIZE_COUNT]; /* a Lotus miner has sectors of that size */
    size_t warnings, problems;
} doctor_t;

/* A problem stops proofs; a warning may slow or endanger them. */
typedef enum { VERDICT_OK, VERDICT_WARNING, VERDICT_PROBLEM } verdict_t;

void report(doctor_t *doctor, verdict_t verdict, const char *topic, const char *format, ...)
    PRINTF_LIKE(4);
/* What to change, under the last report. */
void advise(const char *format, ...) PRINTF_LIKE(1);

/* From now on the findings are collected, and report_finish prints them as JSON. */
void report_as_json(void);
status_t report_finish(const doctor_t *doctor);

/* Fills zeroed units. */
void units_read(units_t *units);
/* The value in the last line with that name; empty if there is none. */
unit_value_t unit_property(const char *unit, const char *name);
/* Whether a socket of czk.socket gets the clients of that address. */
bool systemd_holds(const units_t *units, const address_t *wanted);

/* In the order of their use. */
void check_for_cuzk(doctor_t *doctor);
/* The miner of that file; if NULL, those of the service, or else that of the variable. */
void check_lotus_miners(doctor_t *doctor, const char *file);
/* Makes this process that user for good, if it may, so that later checks meet what the service
 * will. NULL: the user of czk.service, if that is installed. An unknown `name` is STATUS_USAGE. */
status_t become_user(doctor_t *doctor, const char *name);
/* Whether the config can be used. */
bool check_config(doctor_t *doctor, const flags_t *flags);
/* What cuzk.service sets and czk.service would not. */
void check_switch(doctor_t *doctor);
void check_sockets(doctor_t *doctor);
void check_keys(doctor_t *doctor);
void check_lotus_keys(doctor_t *doctor);
void check_processor(doctor_t *doctor);
void check_memory(doctor_t *doctor);
void check_gpus(doctor_t *doctor);
