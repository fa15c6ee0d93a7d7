/* A web server on a loopback port that serves one file, and misbehaves as its script says. */
#pragma once

#include <pthread.h>

#include "support/testing.h"

/* Each answers one request. After the script's end, every request is served. */
typedef enum {
    ACT_SERVE,
    ACT_CUT_OFF,       /* after GATEWAY_PART bytes */
    ACT_STALL,         /* after a few bytes, until the client leaves */
    ACT_LINGER,        /* serves, after a pause */
    ACT_AWAIT_ANOTHER, /* sends its first byte as a range, and the rest once another client waits */
    ACT_REDIRECT,
    ACT_REDIRECT_TO_FILE,
    ACT_IGNORE_RANGE,
    ACT_WRONG_RANGE,
    ACT_SHORT_RANGE, /* of GATEWAY_PART bytes, and says so */
    ACT_FLIP_BIT,
    ACT_NO_LENGTH,
    ACT_WEB_PAGE,     /* with status 200 */
    ACT_PLAIN_EXCUSE, /* likewise */
    ACT_BAD_GATEWAY,
    ACT_NOT_FOUND,
} act_t;

enum { GATEWAY_BYTES = 300000, GATEWAY_PART = 70001, GATEWAY_FEW = 100, MAX_ACTS = 12 };

typedef struct {
    act_t script[MAX_ACTS];
    uint8_t content[GATEWAY_BYTES];
    char url[64];
    /* To be read after gateway_stop. */
    size_t requests, asked_from[MAX_ACTS];
    int listener;
    pthread_t thread;
} gateway_t;

/* With `script` and `content` set. */
void gateway_start(gateway_t *gateway);
void gateway_stop(gateway_t *gateway);
