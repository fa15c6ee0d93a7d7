#include "filecoin/circuit_id.h"

#include <string.h>
#include <strings.h>

static const char *const kind_names[KIND_COUNT] = {"porep", "snap", "wpost", "winning"};

#define AT_EACH_SIZE(kind) kind "-2k", kind "-8m", kind "-512m", kind "-32g", kind "-64g"
static const char *const circuit_names[CIRCUIT_COUNT] = {
    AT_EACH_SIZE("porep"), AT_EACH_SIZE("snap"), AT_EACH_SIZE("wpost"), AT_EACH_SIZE("winning")};

status_t proof_kind_parse(proof_kind_t *kind, const char *name) {
    for (int i = 0; i < KIND_COUNT; i++) {
        if (strcasecmp(name, kind_names[i]) == 0) {
            *kind = (proof_kind_t)(KIND_POREP + i);
            return STATUS_OK;
        }
    }
    return failure(STATUS_USAGE,
                   "unknown kind of proof \"%s\": expected porep, snap, wpost or winning", name);
}

status_t circuit_id_parse(circuit_id_t *id, const char *name) {
    for (size_t i = 0; i < CIRCUIT_COUNT; i++) {
        size_t length = strlen(circuit_names[i]);
        if (strncasecmp(name, circuit_names[i], length) == 0 &&
            (name[length] == '\0' || strcasecmp(name + length, "iB") == 0)) {
            *id = circuit_id_at(i);
            return STATUS_OK;
        }
    }
    return failure(STATUS_USAGE,
                   "unknown circuit \"%s\": expected porep, snap, wpost or winning, then -2k, -8m, "
                   "-512m, -32g or -64g",
                   name);
}

const char *circuit_id_name(circuit_id_t id) {
    return circuit_names[circuit_id_index(id)];
}

size_t circuit_id_index(circuit_id_t id) {
    return (size_t)(id.kind - KIND_POREP) * SECTOR_SIZE_COUNT + id.size;
}

circuit_id_t circuit_id_at(size_t index) {
    return (circuit_id_t){(proof_kind_t)(KIND_POREP + index / SECTOR_SIZE_COUNT),
                          (sector_size_t)(index % SECTOR_SIZE_COUNT)};
}

uint64_t sector_bytes(sector_size_t size) {
    static const uint8_t log_bytes[SECTOR_SIZE_COUNT] = {11, 23, 29, 35, 36};
    return (uint64_t)1 << log_bytes[size];
}

uint32_t circuit_partitions(circuit_id_t id) {
    static const uint8_t porep[SECTOR_SIZE_COUNT] = {1, 1, 1, 10, 10};
    static const uint8_t snap[SECTOR_SIZE_COUNT] = {1, 4, 16, 16, 16};
    return id.kind == KIND_POREP ? porep[id.size] : id.kind == KIND_SNAP ? snap[id.size] : 1;
}
