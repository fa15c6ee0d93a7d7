#include "cli/api_info_file.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/saved_text.h"

const char *api_info_variable(void) {
    const char *value = getenv("MINER_API_INFO");
    return value ? value : getenv("STORAGE_API_INFO");
}

static status_t parse(void *info, bytes_t text) {
    return api_info_parse(info, (const char *)text.bytes);
}

status_t api_info_load(api_info_t *info, const char *file) {
    if (file && strchr(file, ':') && access(file, F_OK) != 0) /* a message would show the token */
        return failure(STATUS_USAGE, "there is no such file; the text itself goes in the variable "
                                     "MINER_API_INFO, since other users can see a command line");
    if (file)
        return saved_text_use(file, parse, info) == STATUS_OK ? STATUS_OK : STATUS_USAGE;
    if (!api_info_variable())
        return failure(STATUS_USAGE, "set MINER_API_INFO to what `lotus-miner auth api-info --perm "
                                     "admin` prints, or name a file of that with --api-info");
    status_t status = api_info_parse(info, api_info_variable());
    return status == STATUS_OK ? status : failure_within(status, "MINER_API_INFO");
}
