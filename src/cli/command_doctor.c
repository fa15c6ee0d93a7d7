#include "cli/commands.h"
#include "cli/doctor/doctor.h"

static status_t run(const flags_t *flags) {
    doctor_t doctor = {.root = flags->root};
    if (flags->json)
        report_as_json();
    units_read(&doctor.units);
    check_for_cuzk(&doctor);
    check_lotus_miners(&doctor, flags->lotus); /* only root may read their files */
    TRY(become_user(&doctor, flags->user));
    if (check_config(&doctor, flags)) {
        check_switch(&doctor);
        check_sockets(&doctor);
        check_keys(&doctor);
        check_lotus_keys(&doctor);
        check_memory(&doctor);
        check_processor(&doctor);
        check_gpus(&doctor);
    }
    return report_finish(&doctor);
}

const command_t command_doctor = {
    .name = "doctor",
    .summary = "Check this machine, and say what to change",
    .options = "config user params dev-keys prepared-cache backend json lotus root",
    .description =
        "Checks the config, sockets, keys, memory, driver and GPUs as the service's user, looks\n"
        "for a leftover cuzk, tests each GPU's arithmetic, and says what to change. It changes\n"
        "nothing, and may run beside the daemon. A problem gives exit status 1.",
    .example = "czk doctor -c /data/zk/cuzk.toml",
    .run = run};
