#include <inttypes.h>
#include <openssl/evp.h>
#include <stdio.h>

#include "base/bits.h"
#include "cli/request_file.h"

static void print_base64(bytes_t value) {
    enum { GROUPS = 4096 };
    unsigned char text[4 * GROUPS + 1];
    putchar('"');
    for (size_t done = 0; done < value.length; done += 3 * GROUPS) {
        int length = (int)min_size(3 * GROUPS, value.length - done);
        (void)fwrite(text, 1, (size_t)EVP_EncodeBlock(text, value.bytes + done, length), stdout);
    }
    putchar('"');
}

static void print_value(const request_t *request, field_type_t type, const void *member) {
    if (type == FIELD_KIND) {
        printf("\"%s\"", kind_names[request->kind]);
    } else if (type == FIELD_U32) {
        printf("%" PRIu32, *(const uint32_t *)member);
    } else if (type == FIELD_U64) {
        printf("\"%" PRIu64 "\"", *(const uint64_t *)member);
    } else if (type == FIELD_BYTES) {
        print_base64(*(const bytes_t *)member);
    } else {
        putchar('[');
        for (size_t i = 0; i < request->vanilla_proof_count; i++) {
            printf("%s\n      ", i ? "," : "");
            print_base64(request->vanilla_proofs[i]);
        }
        printf("%s]", request->vanilla_proof_count ? "\n    " : "");
    }
}

void request_print(const request_t *request) {
    const request_file_t file = {.request = *request};
    const char *before = "{\n  \"submit\": {";
    for (size_t i = 0; i < REQUEST_FIELD_COUNT; i++) {
        const request_field_t *field = &request_fields[i];
        if (field->type == FIELD_TEXT || field->type == FIELD_PRIORITY)
            continue;
        printf("%s\n    \"%s\": ", before, field->name);
        print_value(request, field->type, (const char *)&file + field->member);
        before = ",";
    }
    printf("\n  }\n}\n");
}
