/* Asks systemctl, which knows the units' overrides too. */
#include <string.h>

#include "cli/doctor/doctor.h"

#define SHOW(unit, properties) "systemctl show " unit " --property=" properties " 2>/dev/null"
#define CARRIED ",ExecStart,Environment,EnvironmentFiles,CPUAffinity,NUMAMask,MemoryMax,Nice"

static void ask(char text[UNIT_TEXT_BYTES], const char *command) {
    FILE *answer = popen(command, "re"); /* NOLINT(cert-env33-c): the command is fixed */
    if (!answer)
        return;
    for (char line[UNIT_TEXT_BYTES]; fgets(line, sizeof line, answer);)
        if (strlen(text) + strlen(line) < UNIT_TEXT_BYTES)
            memcpy(strchr(text, 0), line, strlen(line) + 1);
    (void)pclose(answer);
}

void units_read(units_t *units) {
    ask(units->czk, SHOW("czk.service", "LoadState,User,LimitMEMLOCK" CARRIED));
    ask(units->socket, SHOW("czk.socket", "Listen,SocketGroup"));
    ask(units->cuzk, SHOW("cuzk.service", "UnitFileState" CARRIED));
    units->installed = strcmp(unit_property(units->czk, "LoadState").text, "loaded") == 0;
    units->cuzk_enabled = strcmp(unit_property(units->cuzk, "UnitFileState").text, "enabled") == 0;
}

unit_value_t unit_property(const char *unit, const char *name) {
    size_t skipped = strlen(name) + 1;
    unit_value_t value = {0};
    for (const char *line = unit; *line; line += *line == '\n') {
        size_t length = strcspn(line, "\n");
        if (strncmp(line, name, skipped - 1) == 0 && line[skipped - 1] == '=')
            (void)snprintf(value.text, sizeof value.text, "%.*s", (int)(length - skipped),
                           line + skipped);
        line += length;
    }
    return value;
}

/* Each socket has a line "Listen=ADDRESS (Stream)". */
bool systemd_holds(const units_t *units, const address_t *wanted) {
    for (const char *at = units->socket; (at = strstr(at, "Listen="));) {
        char text[ADDRESS_TEXT_BYTES];
        address_t held;
        at += strlen("Listen=");
        (void)snprintf(text, sizeof text, "%.*s", (int)strcspn(at, " \n"), at);
        if (address_parse(&held, text) == STATUS_OK && address_covers(&held, wanted))
            return true;
    }
    return false;
}
