/* Asks systemctl, which knows the units' overrides too. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/doctor/doctor.h"

#define SHOW(unit, properties) "systemctl show " unit " --property=" properties " 2>/dev/null"
#define COPY(field, value) (void)snprintf(field, sizeof(field), "%s", value)

static void take_property(units_t *units, const char *name, const char *value) {
    size_t used = strlen(units->sockets);
    if (strcmp(name, "LoadState") == 0)
        units->installed = strcmp(value, "loaded") == 0;
    else if (strcmp(name, "User") == 0)
        COPY(units->user, *value ? value : "root");
    else if (strcmp(name, "LimitMEMLOCK") == 0)
        units->lock_limit = strcmp(value, "infinity") == 0 ? SIZE_MAX : strtoull(value, NULL, 10);
    else if (strcmp(name, "Listen") == 0 && *value)
        (void)snprintf(units->sockets + used, sizeof units->sockets - used, "%s\n", value);
    else if (strcmp(name, "SocketGroup") == 0)
        COPY(units->socket_group, *value ? value : "root");
    else if (strcmp(name, "UnitFileState") == 0)
        units->cuzk_enabled = strcmp(value, "enabled") == 0;
}

void units_read(units_t *units) {
    static const char *const commands[] = {SHOW("czk.service", "LoadState,User,LimitMEMLOCK"),
                                           SHOW("czk.socket", "Listen,SocketGroup"),
                                           SHOW("cuzk.service", "UnitFileState")};
    *units = (units_t){0};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        FILE *answer = popen(commands[i], "re"); /* NOLINT(cert-env33-c): the command is fixed */
        if (!answer)
            continue;
        for (char line[256]; fgets(line, sizeof line, answer);) {
            line[strcspn(line, "\n")] = '\0';
            char *value = line;
            const char *name = strsep(&value, "=");
            if (value)
                take_property(units, name, value);
        }
        (void)pclose(answer);
    }
}
