#include "cli/params/fetch.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/bits.h"
#include "base/file.h"
#include "cli/params/download.h"

/* Curio's, ChainSafe's, and the one in Lotus's older releases. */
#define DEFAULT_GATEWAYS                                                                           \
    "https://pub-08ae819c828244bdbe5f615fd8c5e144.r2.dev/ipfs/ "                                   \
    "https://filecoin-proofs.chainsafe.dev/ipfs/ https://proofs.filecoin.io/ipfs/"

enum { MAX_GATEWAYS = 8 };

typedef struct {
    char texts[MAX_GATEWAYS][PATH_MAX];
    const char *urls[MAX_GATEWAYS];
    size_t count;
} url_list_t;

/* A gateway is what it is to Curio: the start of a URL that ends with the content id. */
static status_t make_urls(url_list_t *list, const char *content_id) {
    static const char separators[] = ", \t\n";
    const char *gateways = getenv("IPFS_GATEWAY");
    if (!gateways || !gateways[strspn(gateways, separators)])
        gateways = DEFAULT_GATEWAYS;
    list->count = 0;
    for (const char *at = gateways; *(at += strspn(at, separators)); list->count++) {
        int length = (int)strcspn(at, separators);
        if (list->count == MAX_GATEWAYS)
            return failure(STATUS_USAGE, "IPFS_GATEWAY may name %d gateways at most", MAX_GATEWAYS);
        const char *slash = strchr("/=", at[length - 1]) ? "" : "/";
        char *url = list->texts[list->count];
        if ((strncasecmp(at, "http://", 7) != 0 && strncasecmp(at, "https://", 8) != 0) ||
            snprintf(url, PATH_MAX, "%.*s%s%s", length, at, slash, content_id) >= PATH_MAX)
            return failure(STATUS_USAGE,
                           "IPFS_GATEWAY must be a URL like https://HOST/ipfs/, or several with "
                           "commas between them, not \"%.*s\"",
                           length, at);
        list->urls[list->count] = url;
        at += length;
    }
    return STATUS_OK;
}

static bool read_start(uint8_t *start, size_t length, const char *path) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool read = descriptor >= 0 && file_read_at(descriptor, start, length, 0) == STATUS_OK;
    if (descriptor >= 0)
        (void)close(descriptor);
    return read;
}

/* It begins as the network's .vk does, or with a part that has not come, and is not a whole key. A
 * key that opens may be in use, and so stays until its replacement is whole. */
static bool is_unfinished(const download_t *wanted) {
    enum { BYTES = INPUT_LIST_OFFSET };
    static const uint8_t zeros[BYTES];
    uint8_t start[BYTES];
    uint8_t expected[BYTES];
    if (!read_start(start, BYTES, wanted->path) || !read_start(expected, BYTES, wanted->context) ||
        (memcmp(start, expected, BYTES) != 0 && memcmp(start, zeros, BYTES) != 0))
        return false;
    params_file_t *file = NULL;
    status_t status = params_open(&file, wanted->path);
    if (status == STATUS_OK)
        status = params_check_finished(file);
    params_close(file);
    return status_culprit(status) == CULPRIT_KEY;
}

status_t fetch_key_file(const key_source_t *source, circuit_id_t id, key_part_t part) {
    url_list_t list;
    char path[PATH_MAX];
    char vk_path[PATH_MAX];
    char label[32];
    (void)snprintf(label, sizeof label, "%s %s", circuit_id_name(id),
                   part == KEY_VK ? ".vk" : ".params");
    TRY(make_urls(&list, key_content_id(id, part)));
    (void)key_locate(vk_path, source, id, KEY_VK);
    if (!key_locate(path, source, id, part)) {
        TRY(file_make_folders(key_folder_for_new(source)));
        TRY(key_path(path, key_folder_for_new(source), id, part));
    }
    TRY(download(&(download_t){.urls = list.urls,
                               .url_count = list.count,
                               .digest = key_network_digest(id, part),
                               .path = path,
                               .label = label,
                               /* The largest, WindowPoSt's, have 2.4 MiB and 59 GiB. */
                               .most_bytes = part == KEY_VK ? 16 * MIB : 64 * GIB,
                               .remember_digest = part == KEY_PARAMS,
                               .connections = 16, /* as Curio has aria2 use */
                               .least_part_bytes = 8 * MIB,
                               .stall_seconds = 60,
                               .tries = 5,
                               .pause_seconds = 1,
                               .is_unfinished = part == KEY_PARAMS ? is_unfinished : NULL,
                               .context = vk_path}));
    printf("%s\n", path);
    (void)fflush(stdout);
    return STATUS_OK;
}
