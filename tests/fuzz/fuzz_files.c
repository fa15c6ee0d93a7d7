/* Files that people save: requests, cuzk-bench's inputs, and the config. */
#include <stdlib.h>
#include <string.h>

#include "cli/config.h"
#include "cli/request_file.h"
#include "cli/saved_text.h"
#include "fuzz/fuzz.h"

static void run_request_file(const uint8_t *bytes, size_t length) {
    job_message_t file = {0};
    const char *path = fuzz_file("request", bytes, length);
    status_t status = request_file_read(&file, path);
    REQUIRE(status == STATUS_OK || strstr(status_message(), path));
    if (fuzz_accepted(status, STATUS_BAD_INPUT))
        REQUIRE(file.request.kind >= KIND_POREP && file.request.kind <= KIND_WINNING_POST &&
                file.priority < PRIORITY_CRITICAL + 1);
    request_file_free(&file);
}

/* As it is, and as Windows PowerShell would save it. */
static void seed_saved(const char *text) {
    fuzz_seed_text(text);
    uint8_t wide[1024] = {0xff, 0xfe};
    REQUIRE(2 + 2 * strlen(text) <= sizeof wide);
    for (size_t i = 0; text[i]; i++)
        wide[2 + 2 * i] = (uint8_t)text[i];
    fuzz_seed(wide, 2 + 2 * strlen(text));
}

static void sow_request_file(void) {
    seed_saved(
        "{\"submit\":{\"requestId\":\"a\\u00e9\",\"proof_kind\":3,\"priority\":\"HIGH\",\r\n"
        "\"sectorSize\":\"2048\",\"registeredProof\":10,\"sector_number\":1e3,\"minerId\":1,"
        "\"partitionIndex\":0,\"commROld\":null,\"commRNew\":\"\",\"commDNew\":\"-_8\","
        "\"randomness\":\"0x00112233445566778899aabbccddeeff00112233445566778899AABBCCDDEE0F\","
        "\"vanillaProof\":\"e30=\",\"vanillaProofs\":[\"AAEC\",\"/w==\"]}}");
}

FUZZ_TARGET(request_file, run_request_file, sow_request_file, 3000)

static void run_bench_files(const uint8_t *bytes, size_t length) {
    job_message_t file = {0};
    const char *path = fuzz_file("input", bytes, length);
    (void)fuzz_accepted(read_c1_file(&file, path), STATUS_BAD_INPUT);
    request_file_free(&file);
    (void)fuzz_accepted(read_vanilla_file(&file, path), STATUS_BAD_INPUT);
    request_file_free(&file);

    char *text = fuzz_string(bytes, length);
    size_t count = hex_decode(NULL, 0, text, length);
    REQUIRE(2 * count <= length && hex_decode((uint8_t *)text, count, text, length) == count);
    free(text);
}

static void sow_bench_files(void) {
    seed_saved("[\"AAEC\",\"/w==\"]");
    seed_saved("{\"vanilla_proofs\":{}}");
    seed_saved("0x12aB\n");
}

FUZZ_TARGET(bench_files, run_bench_files, sow_bench_files, 2000)

/* Gives the settings as `czk serve --print-config` prints them. */
static status_t read_config(text_t *printed, const void *bytes, size_t length) {
    static config_t config;
    TRY(config_read(&config, &(flags_t){.config = fuzz_file("czk.toml", bytes, length)}));
    return config_write(printed, &config);
}

/* What is printed must be a config file with the same settings. */
static void run_config(const uint8_t *bytes, size_t length) {
    text_t first = {0};
    text_t second = {0};
    if (fuzz_accepted(read_config(&first, bytes, length), STATUS_USAGE)) {
        REQUIRE(read_config(&second, first.bytes, first.length) == STATUS_OK);
        REQUIRE(first.bytes && second.bytes && strcmp(first.bytes, second.bytes) == 0);
    }
    text_free(&first);
    text_free(&second);
}

static void sow_config(void) {
    text_t defaults = {0};
    REQUIRE(read_config(&defaults, "", 0) == STATUS_OK);
    fuzz_seed_text(defaults.bytes);
    text_free(&defaults);
    seed_saved(
        "# a\r\ndaemon = {listen = ['[::]:1', '/a'], allow = '10.0.0.0/8', socket_group = 7}\n"
        "[srs]\nparam_cache = \"/\\u00e9\"\npreload = ['snap-8m']\n[gpus]\ndevices = [1, 0]\n"
        "post_device = 1\nidle_release = '1.5ms'\nmemory_cap = '1.5MB'\n[pipeline]\n"
        "enabled = true\n[logging]\nformat = 'json'\n[[other]]\na.b = 1.5\n");
}

FUZZ_TARGET(config, run_config, sow_config, 1500)
