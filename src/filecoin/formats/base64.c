#include "filecoin/formats/base64.h"

#include <openssl/evp.h>
#include <string.h>

#include "base/bits.h"
#include "base/memory.h"
#include "base/parallel.h"

typedef struct {
    bytes_t digits;
    size_t padding;
    uint8_t *bytes;
} base64_job_t;

/* Groups are of four digits. OpenSSL would take '=' anywhere, and skip white space at the ends. */
static status_t decode_groups(void *context, size_t begin, size_t end) {
    const base64_job_t *job = context;
    const uint8_t *digits = job->digits.bytes + 4 * begin;
    size_t unpadded = min_size(4 * end, job->digits.length - job->padding) - 4 * begin;
    int groups = (int)(end - begin);
    if (memchr(digits, '=', unpadded) ||
        EVP_DecodeBlock(job->bytes + 3 * begin, digits, 4 * groups) != 3 * groups)
        return failure(STATUS_BAD_INPUT, "it is not base64");
    return STATUS_OK;
}

status_t base64_decode(uint8_t **bytes, size_t *length, bytes_t digits) {
    if (digits.length % 4 != 0)
        return failure(STATUS_BAD_INPUT, "it is not padded base64: it has %zu digits",
                       digits.length);
    size_t groups = digits.length / 4;
    TRY(ALLOCATE(*bytes, 3 * groups + 1));
    memory_prefer_huge_pages(*bytes, 3 * groups);
    base64_job_t job = {.digits = digits, .bytes = *bytes};
    while (groups > 0 && job.padding < 2 && digits.bytes[digits.length - 1 - job.padding] == '=')
        job.padding++;
    TRY(parallel_for(groups, 256 * KIB, decode_groups, &job));
    *length = 3 * groups - job.padding;
    job.bytes[*length] = 0;
    return STATUS_OK;
}

void base64_append(text_t *text, const void *bytes, size_t length) {
    enum { GROUPS = 1024 };
    for (size_t done = 0; done < length; done += 3 * GROUPS) {
        uint8_t digits[4 * GROUPS + 1];
        int count = EVP_EncodeBlock(digits, (const uint8_t *)bytes + done,
                                    (int)min_size(length - done, 3 * GROUPS));
        text_append(text, digits, (size_t)count);
    }
}
