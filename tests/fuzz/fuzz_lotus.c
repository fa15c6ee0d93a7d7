/* All that the Lotus worker parses: from the miner, from strangers, and from its files. */
#include <stdlib.h>
#include <string.h>

#include "fuzz/fuzz.h"
#include "lotus/journal.h"
#include "lotus/miner_reply.h"
#include "lotus/request_head.h"

#define CALL(method, params)                                                                       \
    "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"Filecoin." method "\",\"params\":[" params "]}"
#define SECTOR_REF "{\"ID\":{\"Miner\":1000,\"Number\":1},\"ProofType\":5}"
#define SEALED "{\"/\":\"bagboea4b5abcaaabaibqibiga4eascqlbqgq4dyqcejbgfavcylrqgi2dmob2hq7\"}"
#define UNSEALED "{\"/\":\"baga6ea4seaqaaaicamcakbqhbaequcymbuha6earcijrifiwc4mbsgq3dqor4hy\"}"
#define CHALLENGED                                                                                 \
    "[{\"SealProof\":5,\"SectorNumber\":1,\"SealedCID\":" SEALED                                   \
    ",\"Challenge\":[23,6,60,28,53,28,61,55,8,46],\"Update\":false}]"
#define RANDOMNESS "\"AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=\""
#define UUID "\"0123abcd-0000-4000-8000-000000000000\""

static void run_call(const uint8_t *bytes, size_t length) {
    lotus_call_t call;
    lotus_job_t *job = NULL;
    if (fuzz_accepted(lotus_call_parse(&call, (bytes_t){bytes, length}), STATUS_BAD_INPUT) &&
        call.method == LOTUS_PROVE &&
        fuzz_accepted(lotus_job_read(&job, &call), STATUS_BAD_INPUT)) {
        REQUIRE(job->payload_count > 0 && job->name[0] && job->circuit.kind == call.kind);
        /* It goes into JSON unescaped. */
        for (size_t i = 0; job->sectors && i < job->payload_count; i++)
            REQUIRE(token_span(job->sectors[i].sealed_cid) == CID_TEXT_BYTES - 1);
    }
    lotus_job_free(job);
    lotus_call_free(&call);
}

static void sow_call(void) {
    fuzz_seed_text(CALL("Session", ""));
    fuzz_seed_text(CALL("SealCommit2", SECTOR_REF ",\"e30=\""));
    fuzz_seed_text(
        CALL("ProveReplicaUpdate2", SECTOR_REF "," SEALED "," SEALED "," UNSEALED ",[\"cDA=\"]"));
    fuzz_seed_text(CALL("GenerateWindowPoSt", "10,1000," CHALLENGED ",0," RANDOMNESS));
    fuzz_seed_text(CALL("GenerateWinningPoSt", "0,1000," CHALLENGED "," RANDOMNESS));
}

FUZZ_TARGET(lotus_call, run_call, sow_call, 8000)

static void run_reply(const uint8_t *bytes, size_t length) {
    json_document_t document = {0};
    const json_t *result = NULL;
    bool flag = false;
    if (fuzz_accepted(
            miner_reply_parse(&document, &result, &(miner_error_t){0}, (bytes_t){bytes, length}),
            STATUS_BAD_INPUT)) {
        static sector_locations_t locations;
        char id[STORAGE_ID_BYTES];
        uint64_t miner = 0;
        sector_size_t size = SECTOR_2K;
        lotus_uuid_t uuid;
        (void)fuzz_accepted(miner_read_version(result), STATUS_BAD_INPUT);
        (void)fuzz_accepted(miner_read_auth_verify(&flag, result), STATUS_BAD_INPUT);
        REQUIRE(!flag || result->type == JSON_ARRAY);
        (void)fuzz_accepted(miner_read_actor_address(&miner, id, result), STATUS_BAD_INPUT);
        if (fuzz_accepted(miner_read_actor_sector_size(&size, result), STATUS_BAD_INPUT))
            REQUIRE(sector_bytes(size) == result->integer);
        (void)fuzz_accepted(miner_read_storage_find_sector(&locations, result), STATUS_BAD_INPUT);
        (void)fuzz_accepted(miner_read_storage_info(&locations, result), STATUS_BAD_INPUT);
        (void)fuzz_accepted(miner_read_storage_local(id, result), STATUS_BAD_INPUT);
        (void)fuzz_accepted(lotus_uuid_read(&uuid, result), STATUS_BAD_INPUT);
    }
    json_free(&document);
}

static void sow_reply(void) {
#define REPLY(member) fuzz_seed_text("{\"id\":1,\"jsonrpc\":\"2.0\"," member "}")
    REPLY("\"error\":{\"code\":1,\"message\":\"no\"}");
    REPLY("\"result\":" UUID);
    REPLY("\"result\":\"f01000\"");
    REPLY("\"result\":2048");
    REPLY("\"result\":[\"read\",\"admin\"]");
    REPLY("\"result\":{\"APIVersion\":66816,\"ID\":\"a\",\"URLs\":[\"http://a\"]}");
    REPLY("\"result\":[{\"ID\":\"a\",\"BaseURLs\":[\"http://a\",\"b\"]},{\"BaseURLs\":null}]");
}

FUZZ_TARGET(lotus_reply, run_reply, sow_reply, 8000)

static void run_head(const uint8_t *bytes, size_t length) {
    request_head_t head;
    request_head_t again;
    if (request_head_parse(&head, (const char *)bytes, length) != 0 || head.head_bytes == 0)
        return;
    REQUIRE(head.head_bytes <= length && head.token[token_span(head.token)] == '\0');
    /* How the bytes arrive makes no difference. */
    REQUIRE(request_head_parse(&again, (const char *)bytes, head.head_bytes - 1) == 0);
    REQUIRE(again.head_bytes == 0);
    REQUIRE(request_head_parse(&again, (const char *)bytes, head.head_bytes) == 0);
    REQUIRE(again.body_bytes == head.body_bytes && strcmp(again.token, head.token) == 0);
}

static void sow_head(void) {
    fuzz_seed_text("POST /seal/rpc/v0 HTTP/1.1\r\nAuthorization: Bearer a.b\r\n"
                   "Content-Length: 2\r\n\r\n{}");
    fuzz_seed_text("GET /metrics HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n");
}

FUZZ_TARGET(lotus_head, run_head, sow_head, 10000)

static void run_files(const uint8_t *bytes, size_t length) {
    char *text = fuzz_string(bytes, length);
    api_info_t info;
    journal_entry_t entry;
    if (fuzz_accepted(api_info_parse(&info, text), STATUS_USAGE))
        REQUIRE(info.token[0] && strncmp(info.url, "http", 4) == 0 && !strpbrk(info.url, "@?\n"));
    status_t status = journal_entry_parse(&entry, (bytes_t){bytes, length});
    if (fuzz_accepted(status, status == STATUS_USAGE ? status : STATUS_BAD_INPUT))
        REQUIRE(lotus_is_seal(entry.kind) && !strpbrk(entry.id.uuid.text, "/.")); /* names a file */
    free(text);
}

static void sow_files(void) {
    fuzz_seed_text("a.b:/ip4/10.0.0.1/tcp/2345/http");
    fuzz_seed_text("# a\nexport MINER_API_INFO='a:wss://[::1]:1/b/'\n");
    fuzz_seed_text("{\"version\":1,\"method\":\"SealCommit2\",\"call\":{\"Sector\":{\"Miner\":1,"
                   "\"Number\":1},\"ID\":" UUID "},\"proof\":\"\"}");
}

FUZZ_TARGET(lotus_files, run_files, sow_files, 10000)
