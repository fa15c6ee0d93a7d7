#include "lotus/vanilla.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "engine/threads.h"
#include "filecoin/post/post.h"
#include "lotus/cancel.h"

/* A disk that hangs would cost the time limit for each of its sectors, and so the deadline. After
 * SUSPECT_AFTER failures in a row, a storage path gets a short limit at that URL, in which its
 * sound sectors still answer. Reads that hang together fail together, so only twice as many
 * failures as there are slots show that it has none left. It is then asked no more. */
enum { SUSPECT_AFTER = 8, SUSPECT_SHARE_OF_LIMIT = 20, SECTORS_LOGGED = 20 };
static const double least_suspect_seconds = 2;

typedef struct {
    sector_location_t location;
    size_t failures; /* in a row */
    bool is_suspect;
    sector_state_t last;
} path_health_t;

/* One pass over the sectors that are SECTOR_UNREAD. Each belongs to the thread that claims it. */
typedef struct {
    vanilla_reader_t *reader;
    lotus_job_t *job;
    sector_state_t *states;
    int cancel;
    atomic_size_t next;
    pthread_mutex_t lock; /* of the rest */
    char *trouble;
    size_t troubles;
    char fault[1024]; /* not a sector's. It ends the pass */
    path_health_t *paths;
    size_t path_count, path_capacity;
} read_pass_t;

/* ---- Storage paths that have stalled ---- */

static path_health_t *find_path(read_pass_t *pass, const sector_location_t *location) {
    for (path_health_t *path = pass->paths; path && path != pass->paths + pass->path_count; path++)
        if (strcmp(path->location.storage_id, location->storage_id) == 0 &&
            strcmp(path->location.url, location->url) == 0)
            return path;
    return NULL;
}

static path_health_t health_of(read_pass_t *pass, const sector_location_t *location) {
    pthread_mutex_lock(&pass->lock);
    const path_health_t *path = find_path(pass, location);
    path_health_t health = path ? *path : (path_health_t){0};
    pthread_mutex_unlock(&pass->lock);
    return health;
}

static void note_path(read_pass_t *pass, const sector_location_t *location, sector_state_t state) {
    bool failed = state == SECTOR_SLOW || state == SECTOR_UNREACHABLE;
    pthread_mutex_lock(&pass->lock);
    path_health_t *path = find_path(pass, location);
    if (!path && failed &&
        RESERVE(pass->paths, pass->path_capacity, pass->path_count + 1) == STATUS_OK) {
        path = &pass->paths[pass->path_count++];
        *path = (path_health_t){.location = *location};
    }
    if (path) {
        path->failures = failed ? path->failures + 1 : 0;
        path->is_suspect |= path->failures >= SUSPECT_AFTER;
        path->last = state;
    }
    pthread_mutex_unlock(&pass->lock);
}

/* ---- One sector ---- */

/* SingleVanillaParams, of storage/paths/http_handler.go. */
static status_t write_request(json_writer_t *json, const lotus_job_t *job, size_t index) {
    const challenged_sector_t *sector = &job->sectors[index];
    json_open_object(json, NULL);
    json_put_count(json, "Miner", job->request.miner_id);
    json_put_count(json, "ProofType", job->request.registered_proof);
    json_open_object(json, "Sector");
    json_put_count(json, "SealProof", sector->seal_proof);
    json_put_count(json, "SectorNumber", sector->number);
    json_open_object(json, "SealedCID");
    json_put_string(json, "/", sector->sealed_cid);
    json_close(json);
    json_put_flag(json, "Update", sector->is_update);
    json_open_array(json, "Challenge");
    for (uint32_t n = 0; n < post_shape(job->circuit).entry_challenges; n++)
        json_put_count(json, NULL, post_challenge(&job->request, sector->number, index, n));
    return json_finish(json);
}

/* The daemon takes both from the vanilla proof. It would prove others as well, to no use. */
static bool is_of_sector(const text_t *vanilla, const challenged_sector_t *sector) {
    return vanilla->length >= sizeof sector->number + COMMITMENT_BYTES &&
           memcmp(vanilla->bytes, &sector->number, sizeof sector->number) == 0 &&
           memcmp(vanilla->bytes + sizeof sector->number, sector->comm_r, COMMITMENT_BYTES) == 0;
}

/* Any state but SECTOR_READ sets the status message. */
static sector_state_t ask_host(read_pass_t *pass, http_client_t *http, size_t index,
                               const char *base, const char *request, double seconds) {
    char url[LOTUS_URL_BYTES + 16];
    (void)snprintf(url, sizeof url, "%s/vanilla/single", base);
    http_reply_t reply;
    status_t status = http_request(http, &reply, url, request, seconds);
    sector_state_t state = reply.timed_out       ? SECTOR_SLOW
                           : status == STATUS_IO ? SECTOR_UNREACHABLE
                                                 : SECTOR_UNREAD;
    if (status == STATUS_OK && reply.status != 200) {
        http_client_redact(http, &reply.body);
        state = failure(reply.status == 500 ? SECTOR_MISSING : SECTOR_UNREACHABLE,
                        "HTTP status %ld: %.*s", reply.status,
                        (int)min_size(strcspn(reply.body.bytes, "\n"), 300), reply.body.bytes);
    } else if (status == STATUS_OK && !is_of_sector(&reply.body, &pass->job->sectors[index])) {
        state = failure(SECTOR_MISSING, "the reply is not a vanilla proof of that sector");
    } else if (status == STATUS_OK) {
        pass->job->payloads[index] = (bytes_t){(uint8_t *)reply.body.bytes, reply.body.length};
        return SECTOR_READ;
    }
    text_free(&reply.body);
    return failure_within(state, "%s", base);
}

static sector_state_t ask_path(read_pass_t *pass, http_client_t *http, size_t index,
                               const sector_location_t *location, const char *request) {
    path_health_t health = health_of(pass, location);
    if (health.failures >= SUSPECT_AFTER + 2 * pass->reader->slots)
        return failure(health.last, "storage %s at %s has stalled", location->storage_id,
                       location->url);
    double seconds = pass->reader->seconds;
    if (health.is_suspect)
        seconds = fmin(seconds, fmax(seconds / SUSPECT_SHARE_OF_LIMIT, least_suspect_seconds));
    sector_state_t state = ask_host(pass, http, index, location->url, request, seconds);
    note_path(pass, location, state);
    return state;
}

/* Of its copies' states the sector gets the last in their enum, which is the least sure. */
static sector_state_t read_sector(read_pass_t *pass, miner_client_t *client, size_t index) {
    const challenged_sector_t *sector = &pass->job->sectors[index];
    sector_locations_t locations;
    if (miner_find_sector(client, &locations,
                          (sector_id_t){pass->job->request.miner_id, sector->number},
                          sector->is_update) != STATUS_OK)
        return SECTOR_UNREAD;
    json_writer_t request = {0};
    sector_state_t worst = SECTOR_UNREAD;
    if (write_request(&request, pass->job, index) == STATUS_OK)
        worst = failure(SECTOR_MISSING, "the miner's index has no place for it");
    for (size_t i = 0; i < locations.count && worst > SECTOR_READ; i++) {
        sector_state_t state =
            ask_path(pass, client->http, index, &locations.items[i], request.text.bytes);
        worst = state <= SECTOR_READ || state > worst ? state : worst;
    }
    json_writer_free(&request);
    return worst;
}

static void note_trouble(read_pass_t *pass, sector_state_t state, uint64_t sector) {
    pthread_mutex_lock(&pass->lock);
    if (state == SECTOR_UNREAD) {
        (void)snprintf(pass->fault, sizeof pass->fault, "%s", status_message());
        pass->next = pass->job->payload_count;
    } else {
        (void)snprintf(pass->trouble, SECTOR_TROUBLE_BYTES, "sector %" PRIu64 ": %s", sector,
                       status_message());
        if (pass->troubles++ < SECTORS_LOGGED)
            log_warn("%s: cannot read %s", pass->job->name, pass->trouble);
    }
    pthread_mutex_unlock(&pass->lock);
}

/* ---- All of them ---- */

static void release_slot(vanilla_reader_t *reader) {
    pthread_mutex_lock(&reader->lock);
    reader->busy_slots--;
    pthread_cond_broadcast(&reader->slot_freed);
    pthread_mutex_unlock(&reader->lock);
}

static void read_sectors(void *argument) {
    read_pass_t *pass = argument;
    lotus_metrics_t *metrics = pass->reader->metrics;
    miner_client_t client;
    if (miner_client_open(&client, pass->reader->miner, pass->cancel) != STATUS_OK)
        note_trouble(pass, SECTOR_UNREAD, 0);
    for (size_t i; client.http && (i = pass->next++) < pass->job->payload_count;) {
        if (pass->states[i] != SECTOR_UNREAD)
            continue;
        double began_at = clock_seconds();
        pass->states[i] = read_sector(pass, &client, i);
        metrics->read_microseconds += (uint64_t)(1e6 * (clock_seconds() - began_at));
        metrics->sectors_read++;
        if (pass->states[i] != SECTOR_READ)
            note_trouble(pass, pass->states[i], pass->job->sectors[i].number);
    }
    miner_client_close(&client);
    release_slot(pass->reader);
}

/* Fails once there is nothing left to read. */
static bool take_slot(read_pass_t *pass) {
    vanilla_reader_t *reader = pass->reader;
    bool taken = false;
    pthread_mutex_lock(&reader->lock);
    while (!taken && pass->next < pass->job->payload_count && !is_cancelled(pass->cancel)) {
        taken = reader->busy_slots < reader->slots;
        reader->busy_slots += taken;
        if (!taken)
            thread_wait_for(&reader->slot_freed, &reader->lock, 0.1);
    }
    pthread_mutex_unlock(&reader->lock);
    return taken;
}

/* A thread keeps its slot, and so its connections, until the pass has no sector left. Partitions
 * are thus read much in turn, and the daemon proves one while the next is read. */
static status_t run_pass(read_pass_t pass) {
    thread_group_t threads = THREAD_GROUP_INITIALIZER;
    status_t status = STATUS_OK;
    for (size_t i = 0; status == STATUS_OK && i < pass.job->payload_count && take_slot(&pass);
         i++) {
        status = thread_group_start(&threads, read_sectors, &pass);
        if (status != STATUS_OK)
            release_slot(pass.reader);
    }
    thread_group_join(&threads);
    free(pass.paths);
    if (is_cancelled(pass.cancel))
        return failure(STATUS_CANCELLED, "the call was given up");
    if (pass.fault[0])
        return failure(STATUS_IO, "%s", pass.fault);
    return status;
}

static size_t count_states(const lotus_job_t *job, const sector_state_t *states,
                           sector_state_t state) {
    size_t count = 0;
    for (size_t i = 0; i < job->payload_count; i++)
        count += states[i] == state;
    return count;
}

static status_t check_network(miner_t *miner, unsigned outages_before, int cancel) {
    miner_client_t client;
    status_t status = miner_client_open(&client, miner, cancel);
    if (status == STATUS_OK)
        status = miner_check_storage(&client);
    miner_client_close(&client);
    if (status == STATUS_OK && miner->outages != outages_before)
        return failure(STATUS_IO, "the miner was out of reach while the sectors were read");
    return status;
}

/* A sector is blamed for silence only if the miner could be reached meanwhile, and for a broken
 * connection only the second time. */
status_t vanilla_read(vanilla_reader_t *reader, sector_state_t *states,
                      char trouble[SECTOR_TROUBLE_BYTES], lotus_job_t *job, int cancel) {
    for (bool is_last = false;; is_last = true) {
        unsigned outages = reader->miner->outages;
        status_t status = run_pass((read_pass_t){.reader = reader,
                                                 .job = job,
                                                 .states = states,
                                                 .cancel = cancel,
                                                 .lock = PTHREAD_MUTEX_INITIALIZER,
                                                 .trouble = trouble});
        size_t unreachable = count_states(job, states, SECTOR_UNREACHABLE);
        if (status == STATUS_OK && unreachable + count_states(job, states, SECTOR_SLOW) > 0)
            status = check_network(reader->miner, outages, cancel);
        /* The miner may well reach what this host cannot, and must get the chance to try. */
        if (status == STATUS_OK && is_last && unreachable == job->payload_count)
            return failure(STATUS_IO, "no storage host can be reached: %s", trouble);
        if (is_last || status == STATUS_CANCELLED || (status == STATUS_OK && unreachable == 0))
            return status;
        for (size_t i = 0; i < job->payload_count; i++)
            if (states[i] == SECTOR_UNREACHABLE ||
                (states[i] == SECTOR_SLOW && status != STATUS_OK))
                states[i] = SECTOR_UNREAD;
        (void)cancelled_within(cancel, 1);
    }
}
