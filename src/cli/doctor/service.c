/* The service's user, and what it needs to read and write: config, sockets and keys. */
#include <errno.h>
#include <grp.h>
#include <libgen.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/doctor/doctor.h"
#include "engine/budget.h"
#include "engine/keys/probe.h"
#include "filecoin/keys/survey.h"

status_t become_user(doctor_t *doctor, const char *name) {
    const unit_value_t of_unit = unit_property(doctor->units.czk, "User");
    const char *wanted = name || !doctor->units.installed ? name
                         : *of_unit.text                  ? of_unit.text
                                                          : "root";
    const struct passwd *user = wanted ? getpwnam(wanted) : getpwuid(geteuid());
    if (!user && name)
        return failure(STATUS_USAGE, "--user: there is no user \"%s\"", name);
    if (!user && wanted) {
        report(doctor, VERDICT_PROBLEM, "user", "czk.service runs as %s, who does not exist",
               wanted);
        advise("systemd-sysusers makes the user czk; systemctl edit czk.service names another");
    } else if (user && user->pw_uid != geteuid() &&
               (initgroups(user->pw_name, user->pw_gid) != 0 || setgid(user->pw_gid) != 0 ||
                setuid(user->pw_uid) != 0)) {
        report(doctor, VERDICT_WARNING, "user", "these checks run as you, not as %s", wanted);
        advise("run czk doctor as root, to see what %s can reach", wanted);
    } else {
        report(doctor, VERDICT_OK, "user", "checking as %s%s", user ? user->pw_name : "you",
               wanted ? "" : ", since systemd has no czk.service");
    }
    return STATUS_OK;
}

bool check_config(doctor_t *doctor, const flags_t *flags) {
    const config_t *config = &doctor->config;
    if (config_read(&doctor->config, flags) != STATUS_OK) {
        report(doctor, VERDICT_PROBLEM, "config", "%s", status_message());
        advise("mend it and run czk doctor again: the other checks depend on it");
        return false;
    }
    if (config->ignored_values) {
        report(doctor, VERDICT_WARNING, "config", "%s has unknown keys or bad values",
               config->file);
        advise("correct or remove those named above");
    } else {
        report(doctor, VERDICT_OK, "config", "%s",
               config->file ? config->file : "there is no file, so the defaults apply");
    }
    return true;
}

/* ---- Sockets ---- */

static void check_held_socket(doctor_t *doctor, const address_t *address, const char *text) {
    const unit_value_t group = unit_property(doctor->units.socket, "SocketGroup");
    if (address->any.sa_family == AF_UNIX)
        report(doctor, VERDICT_OK, "socket", "systemd holds %s, for root and the group %s", text,
               *group.text ? group.text : "root");
    else
        report(doctor, VERDICT_OK, "socket", "systemd holds %s", text);
}

static void check_own_socket(doctor_t *doctor, const address_t *address, const char *text) {
    if (address->any.sa_family == AF_UNIX) {
        address_t copy = *address;
        char *folder = dirname(copy.local.sun_path);
        while (access(folder, F_OK) != 0 && errno == ENOENT && strlen(folder) > 1)
            folder = dirname(folder); /* the daemon makes those that are missing */
        if (access(folder, W_OK | X_OK) != 0) {
            report(doctor, VERDICT_PROBLEM, "socket", "cannot make %s: %s: %s", text, folder,
                   strerror(errno));
            advise("give this user that folder, or choose another address");
            return;
        }
    }
    report(doctor, VERDICT_OK, "socket", "the daemon will listen on %s", text);
}

void check_sockets(doctor_t *doctor) {
    for (endpoint_role_t role = 0; role < ENDPOINT_ROLES; role++) {
        const address_list_t *list = &doctor->config.server.endpoints.addresses[role];
        for (const address_t *address = list->addresses; address < list->addresses + list->count;
             address++) {
            char text[ADDRESS_TEXT_BYTES];
            address_format(text, address);
            if (systemd_holds(&doctor->units, address))
                check_held_socket(doctor, address, text);
            else if (list->is_default && unit_property(doctor->units.socket, "Listen").text[0])
                report(doctor, VERDICT_OK, "socket", "czk.socket takes the place of %s", text);
            else
                check_own_socket(doctor, address, text);
        }
    }
}

/* ---- Keys ---- */

static void check_key(doctor_t *doctor, const key_survey_t *survey, circuit_id_t id) {
    const char *name = circuit_id_name(id);
    if (survey_verdict(survey, &doctor->config.engine.keys, id) != STATUS_OK) {
        report(doctor, VERDICT_PROBLEM, "keys", "%s", status_message());
        return;
    }
    doctor->usable[circuit_id_index(id)] = true;
    doctor->key_bytes[circuit_id_index(id)] = survey->read_bytes;
    found_t found = survey->params.found;
    report(doctor, found == FOUND_FOREIGN ? VERDICT_WARNING : VERDICT_OK, "keys", "%s, %s%s: %s",
           name, size_text(survey->params.bytes).text,
           survey->prepared.found == FOUND_UNCHECKED ? ", prepared" : "",
           found == FOUND_FOREIGN   ? "a development key, whose proofs the network refuses"
           : found == FOUND_NETWORK ? "the network's"
                                    : "its head is the network's; czk params check reads the rest");
    if (survey->prepared.found == FOUND_BAD) {
        report(doctor, VERDICT_WARNING, "keys", "%s", survey->prepared.trouble);
        advise("delete it, and run czk params prepare %s", name);
    }
}

/* As the daemon does, so that a folder that hangs is reported, and does not hang the command. */
static bool keys_answer(doctor_t *doctor) {
    const key_source_t *source = &doctor->config.engine.keys;
    probe_t *probe = NULL;
    status_t status = STATUS_OK;
    if (probe_open(&probe, source) != STATUS_OK)
        return true;
    for (size_t i = 0; i < CIRCUIT_COUNT && status == STATUS_OK; i++) {
        key_look_t look;
        struct stat prepared;
        circuit_id_t id = circuit_id_at(i);
        if (probe_look(probe, &look, id) != STATUS_OK)
            break;
        if (look.errors[KEY_PARAMS] == ETIMEDOUT || look.errors[KEY_PARAMS] == EIO)
            status = key_check_in_reach(&look, source, id);
        else if (!probe_look_prepared(probe, &prepared, id))
            status =
                failure(STATUS_IO, "the folder of prepared keys does not answer. The disk is at "
                                   "fault: check that it is mounted, and look in dmesg");
    }
    if (status != STATUS_OK)
        report(doctor, VERDICT_PROBLEM, "keys", "%s", status_message());
    probe_close(probe);
    return status == STATUS_OK;
}

void check_keys(doctor_t *doctor) {
    const engine_options_t *engine = &doctor->config.engine;
    const char *variable = getenv("FIL_PROOFS_PARAMETER_CACHE");
    if (doctor->units.installed && !engine->keys.folder && variable && *variable) {
        report(doctor, VERDICT_WARNING, "keys",
               "the folder comes from FIL_PROOFS_PARAMETER_CACHE, which czk.service may not have");
        advise("add to the config, under [srs]: param_cache = \"%s\"", variable);
    }
    if (!keys_answer(doctor))
        return;
    bool any = false;
    for (size_t i = 0; i < CIRCUIT_COUNT; i++) {
        key_survey_t survey;
        key_survey(&survey, &engine->keys, circuit_id_at(i), SURVEY_HEADS);
        if (survey.params.found == FOUND_NOTHING && !engine->preload[i])
            continue;
        any = true;
        if (survey.params.found == FOUND_BAD && access(survey.params.path, F_OK) != 0 &&
            errno == EACCES) {
            report(doctor, VERDICT_PROBLEM, "keys", "cannot enter %s: %s",
                   dirname(survey.params.path), strerror(errno));
            advise("let this user enter it and the folders above it, as with chmod o+x");
            return;
        }
        check_key(doctor, &survey, circuit_id_at(i));
    }
    if (!any && key_report_none(&engine->keys) != STATUS_OK)
        report(doctor, VERDICT_PROBLEM, "keys", "%s", status_message());
}
