#include "cli/params/transfer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>

#include "base/clock.h"
#include "base/curl.h"
#include "base/file.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/progress.h"
#include "engine/budget.h"

enum { MAX_CONNECTIONS = 16, WORD_BYTES = 16, SCAN_BYTES = 4 << 20 };

/* The end of the last gap, which only the server knows. */
#define OPEN_END UINT64_MAX

typedef struct {
    uint64_t position, end;
} gap_t;

typedef struct filling filling_t;

/* It owns one gap at a time. A request runs to the file's end, since the gap may be halved
 * meanwhile, and is cut off when the gap is full. */
typedef struct {
    filling_t *filling;
    gap_t gap;
    uint32_t fruitless; /* tries in a row */
    double not_before;
    bool gave_up;
    struct range_request {
        CURL *handle; /* NULL between requests */
        uint64_t from;
        uint64_t offset;         /* in the file, of the next byte from the server */
        uint64_t total;          /* the file's length by this answer; 0 if it does not say */
        bool has_head, hopeless; /* another try would fail in the same way */
        failure_t failure;
        char error[CURL_ERROR_SIZE];
    } request;
} download_connection_t;

struct filling {
    transfer_t *transfer;
    CURLM *curl;
    gap_t *gaps; /* that no connection has, in the order in which they are taken */
    size_t gap_count, gap_capacity;
    uint64_t present;
    uint64_t file_bytes; /* 0 until the server has shown that it serves ranges */
    download_connection_t connections[MAX_CONNECTIONS];
    progress_t progress;
    failure_t failure; /* of the last connection that gave up */
};

/* ---- Gaps ---- */

/* Joins it to the last gap if it follows closely, since each gap costs a request. */
static status_t add_gap(filling_t *filling, gap_t gap) {
    enum { NEAR_BYTES = 16 << 10 };
    if (filling->gap_count > 0 &&
        gap.position <= filling->gaps[filling->gap_count - 1].end + NEAR_BYTES)
        gap.position = filling->gaps[--filling->gap_count].position;
    TRY(RESERVE(filling->gaps, filling->gap_capacity, filling->gap_count + 1 + MAX_CONNECTIONS));
    filling->gaps[filling->gap_count++] = gap;
    return STATUS_OK;
}

/* A run may begin and end within the words beside those that are all zero. */
static status_t find_gaps(filling_t *filling) {
    static const char zeros[WORD_BYTES];
    const transfer_t *transfer = filling->transfer;
    struct stat about;
    char activity[96];
    char *buffer = NULL;
    progress_t progress;
    status_t status = STATUS_OK;
    if (fstat(transfer->descriptor, &about) != 0)
        return failure_errno(STATUS_IO, "cannot read %s", transfer->partial);
    uint64_t size = filling->present = (uint64_t)about.st_size;
    TRY(ALLOCATE(buffer, SCAN_BYTES));
    (void)snprintf(activity, sizeof activity, "reading what has come of %s",
                   transfer->wanted->label);
    progress_begin(&progress, activity, size);
    for (uint64_t at = 0; at < size; at += SCAN_BYTES) {
        size_t length = min_size(SCAN_BYTES, size - at);
        TRY_OUT(file_read_at(transfer->descriptor, buffer, length, at));
        for (size_t i = 0; i + WORD_BYTES <= length; i += WORD_BYTES)
            if (memcmp(buffer + i, zeros, WORD_BYTES) == 0)
                TRY_OUT(add_gap(filling, (gap_t){max_size(at + i, WORD_BYTES) - WORD_BYTES,
                                                 min_size(at + i + 2 * WORD_BYTES, size)}));
        progress_advance(&progress, length);
    }
    TRY_OUT(add_gap(filling, (gap_t){size, OPEN_END}));
    for (size_t i = 0; i < filling->gap_count; i++)
        filling->present -= min_size(filling->gaps[i].end, size) - filling->gaps[i].position;
out:
    progress_end(&progress);
    free(buffer);
    return status;
}

static bool is_full(gap_t gap) {
    return gap.position == gap.end;
}

static uint64_t known_length(const filling_t *filling, gap_t gap) {
    return min_size(gap.end, filling->file_bytes) - min_size(gap.position, filling->file_bytes);
}

/* One that nobody has, or else the second half of the largest, if that is worth a request. */
static gap_t take_gap(filling_t *filling) {
    if (filling->gap_count > 0) {
        gap_t first = filling->gaps[0];
        memmove(filling->gaps, filling->gaps + 1, --filling->gap_count * sizeof first);
        return first;
    }
    gap_t *largest = &filling->connections[0].gap;
    for (size_t i = 1; i < MAX_CONNECTIONS; i++)
        if (known_length(filling, filling->connections[i].gap) > known_length(filling, *largest))
            largest = &filling->connections[i].gap;
    uint64_t half = known_length(filling, *largest) / 2;
    if (half < max_size(filling->transfer->wanted->least_part_bytes, 1))
        return (gap_t){0};
    gap_t second = {largest->position + half, largest->end};
    largest->end = second.position;
    return second;
}

/* The server says that the file ends at the gap's position. That fills the gap, if it can be so. */
static void close_gap(download_connection_t *connection) {
    if (connection->gap.end == OPEN_END &&
        connection->gap.position >= connection->filling->file_bytes)
        connection->gap.end = connection->gap.position;
}

/* ---- One request ---- */

static status_t check_room(download_connection_t *connection, uint64_t total) {
    transfer_t *transfer = connection->filling->transfer;
    connection->request.hopeless = total > transfer->wanted->most_bytes;
    if (connection->request.hopeless)
        return failure(STATUS_IO, "the server's file is too long to be the key");
    struct statvfs system;
    struct stat file;
    if (fstat(transfer->descriptor, &file) != 0 || fstatvfs(transfer->descriptor, &system) != 0 ||
        system.f_blocks == 0)
        return STATUS_OK;
    /* aria2 allots the whole file before it fills it. */
    uint64_t has = max_size(connection->filling->present, (uint64_t)file.st_blocks * 512);
    if (total <= has + system.f_bavail * system.f_frsize)
        return STATUS_OK;
    transfer->disk_failed = true;
    return failure(STATUS_IO, "%s needs %s more, but its file system has %s free",
                   transfer->partial, size_text(total - has).text,
                   size_text(system.f_bavail * system.f_frsize).text);
}

static status_t take_head(download_connection_t *connection) {
    struct range_request *request = &connection->request;
    filling_t *filling = connection->filling;
    const download_t *wanted = filling->transfer->wanted;
    long code = 0;
    const char *type = NULL;
    curl_off_t length = 0;
    request->has_head = true;
    (void)libcurl.easy_getinfo(request->handle, CURLINFO_RESPONSE_CODE, &code);
    (void)libcurl.easy_getinfo(request->handle, CURLINFO_CONTENT_TYPE, &type);
    (void)libcurl.easy_getinfo(request->handle, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
    if (code == 416 && request->from > 0)
        close_gap(connection);
    if (code != 200 && code != 206) {
        request->hopeless = code < 500 && code != 408 && code != 429;
        return failure(STATUS_IO, "the server answers with HTTP status %ld", code);
    }
    if (type && strcasestr(type, "html"))
        return failure(STATUS_IO, "the server sends a web page, not the key");
    request->offset = code == 206 ? request->offset : 0;
    if (request->offset > request->from)
        return failure(STATUS_IO, "the server sends another part than was asked for");
    uint64_t total = request->offset + (length > 0 ? (uint64_t)length : 0);
    request->total = total = max_size(total, code == 206 ? request->total : 0);
    TRY(check_room(connection, total));
    if (total > filling->present && !filling->progress.total)
        progress_begin(&filling->progress, wanted->label, total - filling->present);
    if (code == 206 && !filling->file_bytes &&
        total >= filling->present + 2 * wanted->least_part_bytes)
        filling->file_bytes = total;
    return STATUS_OK;
}

/* What a server sends again is passed over, so that a short answer cannot undo hours of work. */
static status_t take_body(download_connection_t *connection, const char *bytes, size_t length) {
    filling_t *filling = connection->filling;
    transfer_t *transfer = filling->transfer;
    gap_t *gap = &connection->gap;
    if (!connection->request.has_head)
        TRY(take_head(connection));
    size_t known = min_size(gap->position - connection->request.offset, length);
    size_t fresh = min_size(length - known, gap->end - gap->position);
    connection->request.offset += length;
    if (connection->request.offset > transfer->wanted->most_bytes)
        return check_room(connection, connection->request.offset);
    if (file_write_at(transfer->descriptor, bytes + known, fresh, gap->position) != STATUS_OK) {
        transfer->disk_failed = true;
        return failure_within(STATUS_IO, "%s", transfer->partial);
    }
    gap->position += fresh;
    filling->present += fresh;
    if (filling->progress.total)
        progress_advance(&filling->progress, fresh);
    return STATUS_OK;
}

static size_t on_header(const char *line, size_t one, size_t length, void *context) {
    static const char label[] = "content-range: bytes ";
    struct range_request *request = context;
    char text[96] = "";
    memcpy(text, line, min_size(length, sizeof text - 1));
    if (!request->has_head && strncasecmp(text, label, strlen(label)) == 0) {
        const char *slash = strchr(text, '/');
        request->offset = strtoull(text + strlen(label), NULL, 10);
        request->total = slash ? strtoull(slash + 1, NULL, 10) : 0;
    }
    return one * length;
}

static size_t on_body(const char *bytes, size_t one, size_t length, void *context) {
    download_connection_t *connection = context;
    failure_keep(&connection->request.failure, take_body(connection, bytes, length));
    return connection->request.failure.status || is_full(connection->gap) ? 0 : one * length;
}

#define SET(option, value)                                                                         \
    (libcurl.easy_setopt(request->handle, CURLOPT_##option, value) == CURLE_OK)

static status_t begin_request(download_connection_t *connection) {
    const long protocols = CURLPROTO_HTTP | CURLPROTO_HTTPS;
    const transfer_t *transfer = connection->filling->transfer;
    long stall = transfer->wanted->stall_seconds;
    struct range_request *request = &connection->request;
    char range[32];
    *request =
        (struct range_request){.handle = libcurl.easy_init(), .from = connection->gap.position};
    (void)snprintf(range, sizeof range, "%" PRIu64 "-", request->from);
    if (request->handle && SET(URL, transfer->url) && SET(PROTOCOLS, protocols) &&
        SET(REDIR_PROTOCOLS, protocols) && SET(FOLLOWLOCATION, 1L) && SET(MAXREDIRS, 10L) &&
        SET(RANGE, range) && SET(FORBID_REUSE, 1L) && SET(USERAGENT, "czk/" CZK_VERSION) &&
        SET(CONNECTTIMEOUT, stall) && SET(LOW_SPEED_LIMIT, 1024L) && SET(LOW_SPEED_TIME, stall) &&
        SET(BUFFERSIZE, 512L * 1024) && SET(ERRORBUFFER, request->error) &&
        SET(PRIVATE, connection) && SET(HEADERFUNCTION, on_header) && SET(HEADERDATA, request) &&
        SET(WRITEFUNCTION, on_body) && SET(WRITEDATA, connection) &&
        libcurl.multi_add_handle(connection->filling->curl, request->handle) == CURLM_OK)
        return STATUS_OK;
    return failure(STATUS_USAGE, "cannot set up libcurl");
}

static void drop_request(download_connection_t *connection) {
    if (connection->request.handle)
        (void)libcurl.multi_remove_handle(connection->filling->curl, connection->request.handle);
    libcurl.easy_cleanup(connection->request.handle);
    connection->request.handle = NULL;
}

/* Of no account if the gap is full afterwards. */
static status_t explain_end(download_connection_t *connection, CURLcode code) {
    const struct range_request *request = &connection->request;
    bool lasts = code == CURLE_URL_MALFORMAT || code == CURLE_UNSUPPORTED_PROTOCOL;
    if (request->failure.status)
        return failure_raise(&request->failure);
    if (code != CURLE_OK)
        return failure(lasts ? STATUS_USAGE : STATUS_IO, "%s",
                       *request->error ? request->error : libcurl.easy_strerror(code));
    if (!request->has_head) /* the body was empty */
        TRY(take_head(connection));
    if (request->offset >= max_size(connection->gap.position, request->total))
        close_gap(connection);
    return failure(STATUS_IO, "the server sends less than %s has already",
                   connection->filling->transfer->partial);
}

/* A connection that gives up leaves its gap to the others, as when a server allows only a few. */
static void end_request(download_connection_t *connection, CURLcode code) {
    filling_t *filling = connection->filling;
    const download_t *wanted = filling->transfer->wanted;
    status_t status = explain_end(connection, code);
    drop_request(connection);
    bool gained = connection->gap.position > connection->request.from;
    connection->fruitless = gained || is_full(connection->gap) ? 0 : connection->fruitless + 1;
    if (is_full(connection->gap))
        return;
    filling->transfer->resumed |= gained;
    if (gained && code == CURLE_OK) /* a server may send a shorter range than was asked for */
        return;
    connection->gave_up = status != STATUS_IO || filling->transfer->disk_failed ||
                          connection->request.hopeless || connection->fruitless >= wanted->tries;
    if (connection->gave_up) {
        if (connection->request.failure.status || !filling->transfer->disk_failed)
            failure_keep(&filling->failure, status);
        filling->gaps[filling->gap_count++] = connection->gap; /* add_gap has left room */
        connection->gap = (gap_t){0};
    } else {
        log_warn("%s: %s; trying again from %s", wanted->label, status_message(),
                 size_text(connection->gap.position).text);
        connection->not_before =
            clock_seconds() + wanted->pause_seconds / 2 * (1U << connection->fruitless);
    }
}

/* ---- All connections ---- */

static size_t usable_connections(const filling_t *filling) {
    return filling->file_bytes
               ? min_size(max_size(filling->transfer->wanted->connections, 1), MAX_CONNECTIONS)
               : 1;
}

/* Until each has given up or finds no gap. */
static status_t run_connections(filling_t *filling) {
    while (!filling->transfer->disk_failed) {
        bool is_busy = false;
        for (size_t i = 0; i < usable_connections(filling); i++) {
            download_connection_t *connection = &filling->connections[i];
            bool is_free = !connection->gave_up && !connection->request.handle;
            if (is_free && is_full(connection->gap))
                connection->gap = take_gap(filling);
            if (is_free && !is_full(connection->gap) && clock_seconds() >= connection->not_before)
                TRY(begin_request(connection));
            is_busy |= connection->request.handle || !is_full(connection->gap);
        }
        if (!is_busy)
            return STATUS_OK;
        if (libcurl.multi_poll(filling->curl, NULL, 0, 100, NULL) != CURLM_OK ||
            libcurl.multi_perform(filling->curl, &(int){0}) != CURLM_OK)
            return failure(STATUS_NO_MEMORY, "out of host memory in libcurl");
        for (const CURLMsg *ended = NULL;
             (ended = libcurl.multi_info_read(filling->curl, &(int){0}));) {
            void *connection = NULL;
            (void)libcurl.easy_getinfo(ended->easy_handle, CURLINFO_PRIVATE, &connection);
            end_request(connection, ended->data.result);
        }
    }
    return failure_raise(&filling->failure);
}

status_t transfer_run(transfer_t *transfer) {
    filling_t filling = {.transfer = transfer};
    status_t status = find_gaps(&filling);
    transfer->disk_failed = status != STATUS_OK;
    transfer->resumed = filling.present > 0;
    TRY_OUT(status == STATUS_OK ? curl_load() : status);
    if (transfer->resumed)
        log_info("%s: going on from %s", transfer->wanted->label, size_text(filling.present).text);
    /* HTTP/2 would put all requests on one connection, and a gateway limits each one's speed. */
    filling.curl = libcurl.multi_init();
    if (libcurl.multi_setopt(filling.curl, CURLMOPT_PIPELINING, CURLPIPE_NOTHING) != CURLM_OK)
        TRY_OUT(failure(STATUS_USAGE, "cannot set up libcurl"));
    while (status == STATUS_OK && filling.gap_count > 0) {
        uint64_t before = filling.present;
        for (size_t i = 0; i < MAX_CONNECTIONS; i++)
            filling.connections[i] = (download_connection_t){.filling = &filling};
        status = run_connections(&filling);
        if (status == STATUS_OK && filling.gap_count > 0 &&
            (usable_connections(&filling) == 1 || filling.present == before))
            status = failure_raise(&filling.failure);
    }
    for (size_t i = 0; i < MAX_CONNECTIONS; i++)
        drop_request(&filling.connections[i]);
    (void)libcurl.multi_cleanup(filling.curl);
    if (filling.progress.total)
        progress_end(&filling.progress);
out:
    free(filling.gaps);
    return status;
}
