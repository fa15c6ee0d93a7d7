#include <poll.h>

#include "engine/script.h"
#include "support/shared_file.h"

script_t *script_map(void) {
    return shared_file_map(SCRIPT_VARIABLE, sizeof(script_t));
}

void script_pause(void) {
    (void)poll(NULL, 0, 1);
}
