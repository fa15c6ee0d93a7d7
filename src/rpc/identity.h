#pragma once

/* What GetStatus says of the daemon itself, so that a measurement can record what it measured. */
typedef struct {
    const char *commit;
    const char *settings; /* as a config file */
} identity_t;
