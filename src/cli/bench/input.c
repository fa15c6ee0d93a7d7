#include "cli/bench/input.h"

#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "cli/commands.h"
#include "cli/saved_text.h"
#include "filecoin/generate.h"
#include "filecoin/parameters.h"
#include "filecoin/task.h"

static status_t generate(request_t **request, proof_kind_t kind, uint64_t registered_proof,
                         const flags_t *given) {
    if ((given->sectors.text || given->partition_index.value) && kind != KIND_WINDOW_POST)
        return failure(STATUS_USAGE, "--sectors and --partition are only for wpost");
    if (given->deals && kind != KIND_POREP)
        return failure(STATUS_USAGE, "--deals is only for porep");
    return request_generate(
        request, &(generate_options_t){.kind = kind,
                                       .registered_proof = registered_proof,
                                       .seed = given->seed.value,
                                       .sectors = (uint32_t)given->sectors.value,
                                       .partition = (uint32_t)given->partition_index.value,
                                       .deals = given->deals != NULL});
}

static status_t print_generated(const flags_t *flags) {
    proof_kind_t kind = KIND_POREP;
    uint64_t registered_proof = 0;
    request_t *request = NULL;
    TRY(proof_kind_parse(&kind, flags->operands[0]));
    TRY(parse_number(&registered_proof, flags->operands[1], 0, UINT32_MAX, "REGISTERED_PROOF"));
    TRY(generate(&request, kind, registered_proof, flags));
    request_print(request);
    generated_request_free(request);
    return STATUS_OK;
}

const command_t command_gen = {
    .name = "gen",
    .summary = "Print a valid request of any size, with nothing sealed",
    .operands = "KIND REGISTERED_PROOF",
    .options = "seed sectors partition deals",
    .description =
        "Prints a valid request, with nothing sealed: only what its challenges open is computed.\n"
        "KIND is porep, snap, wpost or winning. REGISTERED_PROOF is the network's number, which\n"
        "counts up through 2 KiB, 8 MiB, 512 MiB, 32 GiB and 64 GiB:\n"
        "  porep    0-4 (V1), 5-9 (V1_1)\n  wpost    5-9 (V1), 10-14 (V1_1)\n"
        "  snap     0-4\n  winning  0-4",
    .example = "czk gen porep 8 > porep-32g.json",
    .run = print_generated};

/* A kind alone means 32 GiB. */
static status_t parse_type(circuit_id_t *circuit, bool *has_size, const char *word) {
    static const char *const names[KIND_COUNT][3] = {{"porep", "porep-c2", "seal-commit"},
                                                     {"snap", "snap-deals", "update"},
                                                     {"wpost", "window-post", "windowpost"},
                                                     {"winning", "winning-post", "winningpost"}};
    for (int kind = 0; kind < KIND_COUNT; kind++) {
        *circuit = (circuit_id_t){(proof_kind_t)(KIND_POREP + kind), SECTOR_32G};
        for (size_t i = 0; i < COUNT_OF(names[0]); i++)
            if (strcasecmp(word, names[kind][i]) == 0)
                return STATUS_OK;
    }
    *has_size = true;
    if (circuit_id_parse(circuit, word) == STATUS_OK)
        return STATUS_OK;
    return failure(STATUS_USAGE,
                   "unknown type \"%s\": expected porep, snap, wpost or winning, alone or with "
                   "-2k, -8m, -512m, -32g or -64g",
                   word);
}

/* The version that the network uses today. */
static uint64_t usual_registered_proof(circuit_id_t circuit) {
    uint64_t version = circuit.kind == KIND_WINDOW_POST ? 2 : circuit.kind == KIND_POREP ? 1 : 0;
    return version * SECTOR_SIZE_COUNT + circuit.size;
}

static status_t parse_digest(bytes_t *digest, const char *text, const char *flag) {
    enum { BYTES = 32 };
    if (!text)
        return STATUS_OK;
    if (hex_decode(NULL, 0, text, strlen(text)) != BYTES)
        return failure(STATUS_USAGE, "%s must be 64 hex digits, not \"%s\"", flag, text);
    uint8_t *bytes = NULL;
    TRY(ALLOCATE(bytes, BYTES));
    *digest = (bytes_t){bytes, hex_decode(bytes, BYTES, text, strlen(text))};
    return STATUS_OK;
}

static status_t parse_identity(request_t *request, const flags_t *given) {
    if (given->sector_number.text)
        request->sector_number = given->sector_number.value;
    bool is_good = !given->miner_id ||
                   read_miner(&request->miner_id, "--miner-id", given->miner_id) == STATUS_OK;
    return is_good ? STATUS_OK : STATUS_USAGE;
}

static status_t assemble(job_message_t *job, const flags_t *given) {
    request_t *request = &job->request;
    static const char zeros[] = "0000000000000000000000000000000000000000000000000000000000000000";
    if (request->kind == KIND_POREP ? given->vanilla : given->c1)
        return failure(STATUS_USAGE, "a PoRep takes --c1, and the other types take --vanilla");
    TRY(parse_identity(request, given));
    TRY(parse_digest(&request->randomness, given->randomness ? given->randomness : zeros,
                     "--randomness"));
    TRY(parse_digest(&request->comm_r_old, given->comm_r_old, "--comm-r-old"));
    TRY(parse_digest(&request->comm_r_new, given->comm_r_new, "--comm-r-new"));
    TRY(parse_digest(&request->comm_d_new, given->comm_d_new, "--comm-d-new"));
    if (!given->c1)
        return read_vanilla_file(job, given->vanilla);
    TRY(read_c1_file(job, given->c1));
    return parse_identity(request, given); /* flags outrank what the file says */
}

/* An option that would have no effect is refused, lest the wrong thing be measured. */
static status_t check_sources(const flags_t *given) {
    bool has_payload = given->c1 || given->vanilla;
    if (given->request &&
        (has_payload || given->type || given->registered_proof.text || given->partition_index.text))
        return failure(STATUS_USAGE, "--request is a whole request, and takes no --type, --c1, "
                                     "--vanilla, --registered-proof or --partition");
    if (!has_payload && (given->sector_number.text || given->miner_id || given->randomness ||
                         given->comm_r_old || given->comm_r_new || given->comm_d_new))
        return failure(
            STATUS_USAGE,
            "--sector-num, --miner-id, --randomness and the commitments need --c1 or --vanilla");
    if ((has_payload || given->request) &&
        (given->seed.text || given->sectors.text || given->deals))
        return failure(STATUS_USAGE,
                       "--seed, --sectors and --deals are for generated input, not for a file");
    if (!given->request && !given->type && !given->c1)
        return failure(STATUS_USAGE,
                       "say what to prove, as in --type wpost-2k, or give --request FILE");
    return STATUS_OK;
}

static status_t from_flags(input_t *input, const flags_t *given) {
    request_t *request = &input->job.request;
    circuit_id_t circuit;
    bool has_size = false;
    bool has_file = given->c1 || given->vanilla;
    TRY(parse_type(&circuit, &has_size, given->type ? given->type : "porep"));
    /* With a file and no size, cuzk-bench sends 0. */
    uint64_t number = given->registered_proof.text || (has_file && !has_size)
                          ? given->registered_proof.value
                          : usual_registered_proof(circuit);
    if (has_size && registered_size(number) != circuit.size)
        return failure(STATUS_USAGE, "--registered-proof %s is for another sector size than %s",
                       given->registered_proof.text, given->type);
    *request = (request_t){.kind = circuit.kind,
                           .sector_size = sector_bytes(circuit.size),
                           .registered_proof = number,
                           .sector_number = 1,
                           .miner_id = 1000,
                           .partition_index = (uint32_t)given->partition_index.value};
    if (has_file)
        return assemble(&input->job, given);
    log_info("generating a %s request",
             circuit_id_name((circuit_id_t){circuit.kind, registered_size(number)}));
    TRY(generate(&input->generated, circuit.kind, number, given));
    *request = *input->generated;
    return STATUS_OK;
}

status_t input_make(input_t *input, const flags_t *flags) {
    *input = (input_t){.name = "unknown"};
    TRY(check_sources(flags));
    TRY(flags->request ? request_file_read(&input->job, flags->request) : from_flags(input, flags));
    /* A bad request is sent all the same: how the daemon takes it may be what is asked. */
    task_t *task = NULL;
    if (task_decode(&task, &input->job.request) == STATUS_OK)
        input->name = circuit_id_name(task->circuit);
    task_free(task);
    return STATUS_OK;
}

void input_free(input_t *input) {
    if (input->generated)
        generated_request_free(input->generated);
    else
        request_file_free(&input->job);
}
