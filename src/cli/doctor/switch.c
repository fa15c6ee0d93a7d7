/* What cuzk.service sets, and would be lost when czk.service takes its place. */
#include <stdio.h>
#include <string.h>

#include "cli/doctor/doctor.h"

/* Once cuzk is off, the difference may be meant. */
static verdict_t gravity(const doctor_t *doctor) {
    return doctor->units.cuzk_enabled ? VERDICT_PROBLEM : VERDICT_WARNING;
}

/* systemctl shows a command as "{ path=... ; argv[]=WORDS ; ignore_errors=... }". */
static void read_command(char words[UNIT_TEXT_BYTES], const char *unit) {
    static const char start[] = "argv[]=";
    const unit_value_t value = unit_property(unit, "ExecStart");
    const char *from = strstr(value.text, start);
    from = from ? from + strlen(start) : "";
    const char *end = strstr(from, " ;");
    (void)snprintf(words, UNIT_TEXT_BYTES, "%.*s", (int)(end ? (size_t)(end - from) : strlen(from)),
                   from);
}

/* The value after the last word that is `first` or `second`, or that starts with one and "=". */
static bool find_value(char value[PATH_MAX], const char *words, const char *first,
                       const char *second) {
    const char *const names[] = {first, second};
    value[0] = '\0';
    for (const char *word = words; *word; word += strspn(word, " \"")) {
        for (size_t i = 0; i < COUNT_OF(names) && names[i]; i++) {
            size_t length = strlen(names[i]);
            bool is_letter = length == 2; /* whose value may follow at once */
            if (strncmp(word, names[i], length) != 0)
                continue;
            const char *rest = word + length;
            bool is_apart = *rest == '=' || *rest == ' ';
            if (is_apart || is_letter)
                (void)snprintf(value, PATH_MAX, "%.*s", (int)strcspn(rest + is_apart, " \""),
                               rest + is_apart);
        }
        word += strcspn(word, " ");
    }
    return value[0];
}

static bool is_served(const doctor_t *doctor, const char *text) {
    const address_list_t *list = &doctor->config.server.endpoints.addresses[ENDPOINT_GRPC];
    address_t wanted;
    if (address_parse(&wanted, text) != STATUS_OK)
        return false;
    for (size_t i = 0; i < list->count; i++)
        if (address_covers(&list->addresses[i], &wanted))
            return true;
    return systemd_holds(&doctor->units, &wanted);
}

static void check_command(doctor_t *doctor) {
    char theirs[UNIT_TEXT_BYTES];
    char ours[UNIT_TEXT_BYTES];
    char value[PATH_MAX];
    char own[PATH_MAX];
    read_command(theirs, doctor->units.cuzk);
    read_command(ours, doctor->units.czk);
    const char *file = find_value(own, ours, "--config", "-c") ? own : DEFAULT_CONFIG_FILE;
    const char *program = strstr(theirs, "cuzk");
    if (program && memchr(theirs, ' ', (size_t)(program - theirs))) {
        int length = (int)strcspn(theirs, " ");
        if (strncmp(theirs, ours, (size_t)length + 1) != 0) {
            report(doctor, VERDICT_WARNING, "switch", "cuzk.service starts cuzk through %.*s",
                   length, theirs);
            advise("if czk needs that too: systemctl edit czk.service, and replace ExecStart");
        }
    }
    const char *flags = program ? program : theirs;
    if (find_value(value, flags, "--config", "-c") && strcmp(value, file) != 0) {
        report(doctor, gravity(doctor), "switch", "cuzk.service reads %s, and czk.service does not",
               value);
        advise("systemctl edit czk.service, and replace ExecStart with one that has --config %s",
               value);
    }
    if (find_value(value, flags, "--listen", "-l") && !is_served(doctor, value) &&
        !(find_value(own, ours, "--listen", "-l") && strcmp(own, value) == 0)) {
        report(doctor, gravity(doctor), "switch", "cuzk.service listens on %s, and czk would not",
               value);
        advise("add to the config, under [daemon]: listen = \"%s\"", value);
    }
    if (find_value(value, flags, "--log-level", NULL) &&
        !find_value(own, ours, "--log-level", NULL)) {
        report(doctor, VERDICT_WARNING, "switch", "cuzk.service has --log-level %s", value);
        advise("add to the config, under [logging]: level = \"%s\"", value);
    }
}

static void check_variables(doctor_t *doctor) {
    /* The first two choose the GPUs. */
    static const char *const names[] = {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER",
                                        "CUZK_GPU_THREADS", "RUST_LOG"};
    const unit_value_t theirs = unit_property(doctor->units.cuzk, "Environment");
    const unit_value_t ours = unit_property(doctor->units.czk, "Environment");
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char value[PATH_MAX];
        char own[PATH_MAX];
        if (!find_value(value, theirs.text, names[i], NULL) ||
            find_value(own, ours.text, names[i], NULL))
            continue;
        report(doctor, i < 2 ? gravity(doctor) : VERDICT_WARNING, "switch",
               "cuzk.service sets %s, and czk.service does not", names[i]);
        advise("systemctl edit czk.service, and add under [Service]: Environment=%s=%s", names[i],
               value);
    }
}

static void check_settings(doctor_t *doctor) {
    static const struct {
        const char *property, *setting, *unset;
    } rows[] = {{"EnvironmentFiles", "EnvironmentFile", ""},
                {"CPUAffinity", "CPUAffinity", ""},
                {"NUMAMask", "NUMAMask", ""},
                {"MemoryMax", "MemoryMax", "infinity"},
                {"Nice", "Nice", "0"}};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const unit_value_t theirs = unit_property(doctor->units.cuzk, rows[i].property);
        if (!theirs.text[0] || strcmp(theirs.text, rows[i].unset) == 0 ||
            strcmp(theirs.text, unit_property(doctor->units.czk, rows[i].property).text) == 0)
            continue;
        report(doctor, VERDICT_WARNING, "switch",
               "cuzk.service has %s=%s, and czk.service does not", rows[i].setting, theirs.text);
        advise("if czk needs that too, copy the line with systemctl edit czk.service");
    }
}

void check_switch(doctor_t *doctor) {
    check_command(doctor);
    check_variables(doctor);
    check_settings(doctor);
}
