#include "groth16/setup.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "groth16/setup/lists.h"

static status_t write_params(new_file_t *params, const backend_t *backend,
                             const circuit_t *circuit) {
    device_t *device = NULL;
    TRY(backend->open(&device, 0));
    trapdoor_t trapdoor;
    verifying_key_t key;
    uint8_t head[INPUT_LIST_OFFSET];
    status_t status = STATUS_OK;
    TRY_OUT(trapdoor_draw(&trapdoor, circuit));
    trapdoor_head(&trapdoor, &key);
    verifying_key_store_head(head, &key);
    TRY_OUT(new_file_write(params, head, sizeof head, 0));
    TRY_OUT(lists_write(params, device, &trapdoor));
out:
    trapdoor_free(&trapdoor);
    backend->close(device);
    return status;
}

/* The .vk is the start of the .params. Decoding it also shows that the device's points are sane. */
static status_t copy_verifying_key(new_file_t *vk, const new_file_t *params) {
    uint8_t *bytes = NULL;
    TRY(ALLOCATE(bytes, vk->bytes));
    verifying_key_t key;
    status_t status = STATUS_OK;
    TRY_OUT(file_read_at(params->descriptor, bytes, vk->bytes, 0));
    TRY_OUT(verifying_key_decode(&key, bytes, vk->bytes));
    verifying_key_free(&key);
    TRY_OUT(new_file_write(vk, bytes, vk->bytes, 0));
out:
    free(bytes);
    if (status == STATUS_BAD_KEY)
        return failure_within(STATUS_BAD_DEVICE, "the new key is wrong");
    return status;
}

status_t groth16_setup(const backend_t *backend, const circuit_t *circuit, const char *params_path,
                       const char *vk_path) {
    section_t sections[SECTION_COUNT];
    new_file_t params = {0};
    new_file_t vk = {0};
    status_t status = STATUS_OK;
    TRY_OUT(new_file_open(&vk, vk_path, verifying_key_bytes(circuit->header.inputs)));
    TRY_OUT(new_file_open(&params, params_path, params_lay_out(sections, circuit)));
    TRY_OUT(write_params(&params, backend, circuit));
    TRY_OUT(copy_verifying_key(&vk, &params));
    TRY_OUT(new_file_publish(&params));
    status = new_file_publish(&vk);
    if (status != STATUS_OK)
        (void)unlink(params_path);
out:
    new_file_close(&params);
    new_file_close(&vk);
    return status;
}
