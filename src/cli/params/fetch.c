#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "base/file.h"
#include "cli/params/actions.h"
#include "cli/params/download.h"

/* Curio's. */
#define DEFAULT_GATEWAY "https://pub-08ae819c828244bdbe5f615fd8c5e144.r2.dev/ipfs/"

/* The variable means what it does to Curio: the start of a URL that ends with the content id. */
static status_t make_url(char url[PATH_MAX], const char *content_id) {
    const char *gateway = getenv("IPFS_GATEWAY");
    if (!gateway || !*gateway)
        gateway = DEFAULT_GATEWAY;
    const char *slash = strchr("/=", gateway[strlen(gateway) - 1]) ? "" : "/";
    if ((strncasecmp(gateway, "http://", 7) != 0 && strncasecmp(gateway, "https://", 8) != 0) ||
        snprintf(url, PATH_MAX, "%s%s%s", gateway, slash, content_id) >= PATH_MAX)
        return failure(STATUS_USAGE,
                       "IPFS_GATEWAY must be a URL like https://HOST/ipfs/, not \"%s\"", gateway);
    return STATUS_OK;
}

static status_t fetch(const key_source_t *source, circuit_id_t id, key_part_t part) {
    char url[PATH_MAX];
    char path[PATH_MAX];
    char label[32];
    (void)snprintf(label, sizeof label, "%s %s", circuit_id_name(id),
                   part == KEY_VK ? ".vk" : ".params");
    TRY(make_url(url, key_content_id(id, part)));
    if (key_find(path, source, id, part) != STATUS_OK) {
        TRY(file_make_folders(key_folder_for_new(source)));
        TRY(key_path(path, key_folder_for_new(source), id, part));
    }
    TRY(download(&(download_t){.url = url,
                               .digest = key_network_digest(id, part),
                               .path = path,
                               .label = label,
                               /* The largest, WindowPoSt's, have 2.4 MiB and 59 GiB. */
                               .most_bytes = part == KEY_VK ? 16 * MIB : 64 * GIB,
                               .remember_digest = part == KEY_PARAMS,
                               .stall_seconds = 60,
                               .tries = 6,
                               .pause_seconds = 1}));
    printf("%s\n", path);
    (void)fflush(stdout);
    return STATUS_OK;
}

status_t params_fetch(params_call_t *call, int argc, char **argv) {
    const option_t options[] = {
        CONFIG_OPTION(call->flags.file),
        {"params", 0, "DIR", "The folder of key files", &call->flags.params}};
    const usage_t usage = {
        "params fetch",
        "[ID...]",
        "Downloads the network's keys from Curio's gateway, or from IPFS_GATEWAY, and prints "
        "their\npaths. A file that is right stays; any other is replaced once the new one is whole "
        "and has\nthe network's digest. A run that was interrupted goes on.\n" CIRCUIT_ID_HELP,
        "czk params fetch porep-32g wpost-32g winning-32g",
        options,
        COUNT_OF(options)};
    TRY(params_begin(call, &usage, argc, argv));
    if (!call->named)
        return failure(STATUS_USAGE, "params fetch needs an ID, such as porep-32g");
    /* The small files come first, to show a wrong gateway or folder at once. */
    static const key_part_t parts[] = {KEY_VK, KEY_PARAMS};
    for (size_t part = 0; part < COUNT_OF(parts); part++) {
        for (size_t i = 0; i < CIRCUIT_COUNT; i++) {
            if (call->wanted[i])
                TRY(fetch(&call->config.engine.keys, circuit_id_at(i), parts[part]));
        }
    }
    return STATUS_OK;
}
