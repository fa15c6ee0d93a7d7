#include "rpc/tally.h"

#include <string.h>

#include "rpc/call.h"

static size_t backlog_of(const call_t *call, bool has_job) {
    size_t bytes = evbuffer_get_length(call->outbox);
    if (call->status_text)
        bytes += 2 * strlen(call->status_text); /* nghttp2 has a copy */
    if (!has_job && !call->arrival.charged)
        bytes += CALL_BYTES + call->inbox.message.length;
    return bytes;
}

static tally_t share_of(const call_t *call) {
    tally_t share = {.key_calls = call->suspended && call->method->acts_on_key};
    if (!call->link)
        return share;
    bool has_job = call->suspended && !call->finished && call->kind;
    share.calls = 1;
    share.seal_calls = !call->finished && call_is_seal(call);
    share.waits = !call->finished && call->method && method_waits(call->method);
    share.seal_jobs = has_job && call_is_seal(call);
    share.post_jobs = has_job && call_is_post(call);
    share.backlog = backlog_of(call, has_job);
    return share;
}

static void replace(tally_t *sum, const tally_t *old, const tally_t *share) {
    sum->calls += share->calls - old->calls;
    sum->seal_calls += share->seal_calls - old->seal_calls;
    sum->waits += share->waits - old->waits;
    sum->seal_jobs += share->seal_jobs - old->seal_jobs;
    sum->post_jobs += share->post_jobs - old->post_jobs;
    sum->key_calls += share->key_calls - old->key_calls;
    sum->backlog += share->backlog - old->backlog;
}

static void set_share(call_t *call, tally_t share) {
    if (call->link)
        replace(call->link->tally, &call->share, &share);
    replace(&call->commons->tally, &call->share, &share);
    call->share = share;
}

void tally_update(call_t *call) {
    set_share(call, share_of(call));
}

void tally_withdraw(call_t *call) {
    set_share(call, (tally_t){0});
}
