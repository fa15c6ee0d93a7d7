#include "filecoin/generate.h"

#include <stdlib.h>

#include "filecoin/fixture.h"
#include "filecoin/kinds.h"

status_t generated_allocate_payloads(generated_t *generated, size_t count) {
    TRY(ALLOCATE(generated->payloads, count));
    generated->payload_count = count;
    return ALLOCATE(generated->entries, count);
}

bytes_t generated_digest(generated_t *generated, size_t slot, scalar_t value) {
    generated->digests[slot] = value;
    return (bytes_t){(const uint8_t *)&generated->digests[slot], sizeof value};
}

static status_t fill(generated_t *generated, const kind_t *kind,
                     const generate_options_t *options) {
    scalar_t identity = fixture_value(options->seed, FIXTURE_IDENTITY, 0, 0);
    request_t *request = &generated->request;
    *request = (request_t){
        .kind = options->kind,
        .sector_size = sector_bytes(registered_size(options->registered_proof)),
        .registered_proof = options->registered_proof,
        .miner_id = 1000 + identity.word[0] % 4000000,
        .sector_number = 1 + identity.word[1] % 1000000,
    };
    TRY(kind->generate(generated, options));
    for (size_t i = 0; i < generated->payload_count; i++) {
        const text_t *payload = &generated->payloads[i];
        TRY(text_status(payload));
        generated->entries[i] = (bytes_t){(const uint8_t *)payload->bytes, payload->length};
    }
    if (options->kind == KIND_POREP) {
        request->vanilla_proof = generated->entries[0];
    } else {
        request->vanilla_proofs = generated->entries;
        request->vanilla_proof_count = generated->payload_count;
    }
    return STATUS_OK;
}

status_t request_generate(request_t **request, const generate_options_t *options) {
    const kind_t *kind = kind_of(options->kind);
    if (!kind)
        return failure(STATUS_USAGE, "there is no proof kind %d", (int)options->kind);
    if (registered_proof_check(options->kind, options->registered_proof) != STATUS_OK)
        return STATUS_USAGE;
    generated_t *generated = NULL;
    TRY(ALLOCATE(generated, 1));
    status_t status = fill(generated, kind, options);
    if (status == STATUS_OK)
        *request = &generated->request;
    else
        generated_request_free(&generated->request);
    return status;
}

void generated_request_free(request_t *request) {
    if (!request)
        return;
    generated_t *generated = (void *)request; /* its first member */
    for (size_t i = 0; i < generated->payload_count; i++)
        text_free(&generated->payloads[i]);
    free(generated->payloads);
    free(generated->entries);
    free(generated);
}
