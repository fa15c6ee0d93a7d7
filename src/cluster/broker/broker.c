#include "cluster/broker/broker.h"

#include <math.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "cluster/broker/line.h"
#include "engine/threads.h"

enum { MAX_BULK_SENDERS = 3, LAST_WORDS_MS = 500, HOUR_MS = 3600 * 1000 };

typedef struct {
    broker_t *broker;
    const broker_listener_t *listener;
    natsSubscription *subscription;
} ear_t;

struct broker {
    broker_setup_t setup;
    crew_t dialler;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    line_t line;
    bool connected, broken, closing;
    size_t borrowers, bulk_senders;
    char trouble[POOL_TEXT_BYTES];
};

static status_t check_locked(const broker_t *broker) {
    if (broker->connected)
        return STATUS_OK;
    return failure(STATUS_IO, "cannot reach the pool at %.200s: %s", broker->setup.options->url,
                   broker->trouble);
}

status_t broker_check(broker_t *broker) {
    pthread_mutex_lock(&broker->lock);
    status_t status = check_locked(broker);
    pthread_mutex_unlock(&broker->lock);
    return status;
}

status_t line_borrow(broker_t *broker, const line_t **line) {
    pthread_mutex_lock(&broker->lock);
    status_t status = check_locked(broker);
    broker->borrowers += status == STATUS_OK;
    pthread_mutex_unlock(&broker->lock);
    *line = &broker->line;
    return status;
}

void line_return(broker_t *broker) {
    pthread_mutex_lock(&broker->lock);
    if (--broker->borrowers == 0 && !broker->connected)
        pthread_cond_broadcast(&broker->changed);
    pthread_mutex_unlock(&broker->lock);
}

void line_begin_bulk(broker_t *broker) {
    pthread_mutex_lock(&broker->lock);
    while (broker->bulk_senders == MAX_BULK_SENDERS)
        pthread_cond_wait(&broker->changed, &broker->lock);
    broker->bulk_senders++;
    pthread_mutex_unlock(&broker->lock);
}

void line_end_bulk(broker_t *broker) {
    pthread_mutex_lock(&broker->lock);
    broker->bulk_senders--;
    pthread_cond_broadcast(&broker->changed);
    pthread_mutex_unlock(&broker->lock);
}

static status_t send_bytes(broker_t *broker, const char *subject, bytes_t message) {
    const line_t *line = NULL;
    TRY(line_borrow(broker, &line));
    status_t status = nats_check(
        natsConnection_Publish(line->connection, subject, message.bytes, (int)message.length));
    line_return(broker);
    return status;
}

status_t broker_send_text(broker_t *broker, const char *subject, const char *text) {
    return send_bytes(broker, subject, (bytes_t){(const uint8_t *)text, strlen(text)});
}

status_t broker_send(broker_t *broker, subject_t subject, const ProtobufCMessage *message) {
    bytes_t packed;
    TRY(pool_pack(&packed, message));
    status_t status = send_bytes(broker, subject.text, packed);
    free((void *)packed.bytes);
    return status;
}

static void listen_until_broken(void *argument) {
    const ear_t *ear = argument;
    broker_t *broker = ear->broker;
    natsStatus result = NATS_OK;
    while (result == NATS_OK || result == NATS_TIMEOUT || result == NATS_SLOW_CONSUMER ||
           result == NATS_NO_RESPONDERS) {
        natsMsg *message = NULL;
        result = natsSubscription_NextMsg(&message, ear->subscription, HOUR_MS);
        if (result == NATS_OK)
            ear->listener->on_message(broker->setup.context, nats_bytes(message));
        natsMsg_Destroy(message);
    }
    pthread_mutex_lock(&broker->lock);
    broker->broken = true;
    pthread_cond_broadcast(&broker->changed);
    pthread_mutex_unlock(&broker->lock);
}

static status_t start_listening(broker_t *broker, ear_t *ears, crew_t *crew) {
    const line_t *line = &broker->line;
    for (size_t i = 0; i < MAX_LISTENERS && broker->setup.listeners[i].on_message; i++) {
        ears[i] = (ear_t){broker, &broker->setup.listeners[i], NULL};
        TRY(nats_check(natsConnection_SubscribeSync(&ears[i].subscription, line->connection,
                                                    ears[i].listener->subject.text)));
        TRY(crew_start(crew, listen_until_broken, &ears[i]));
    }
    return nats_check(natsConnection_FlushTimeout(line->connection, line->patience_ms));
}

/* Logs a cause only when it is new. */
static void note_trouble(broker_t *broker, const char *cause) {
    pthread_mutex_lock(&broker->lock);
    bool is_new = strncmp(broker->trouble, cause, sizeof broker->trouble - 1) != 0;
    (void)snprintf(broker->trouble, sizeof broker->trouble, "%.*s", POOL_TEXT_BYTES - 1, cause);
    broker->connected = false;
    if (is_new && !broker->closing && check_locked(broker) != STATUS_OK)
        log_warn("%s; trying again", status_message());
    pthread_mutex_unlock(&broker->lock);
}

static void stay_connected(broker_t *broker) {
    char url[URL_BYTES] = "";
    (void)natsConnection_GetConnectedUrl(broker->line.connection, url, sizeof url);
    log_info("joined the pool at %s as the %s %s", url, broker->setup.role,
             broker->setup.options->name);
    pthread_mutex_lock(&broker->lock);
    broker->connected = true;
    broker->trouble[0] = '\0';
    pthread_mutex_unlock(&broker->lock);
    broker->setup.on_connected(broker->setup.context);

    pthread_mutex_lock(&broker->lock);
    while (!broker->broken && !broker->closing)
        pthread_cond_wait(&broker->changed, &broker->lock);
    pthread_mutex_unlock(&broker->lock);
    (void)natsConnection_FlushTimeout(broker->line.connection, LAST_WORDS_MS);
    note_trouble(broker, "the connection was lost");
}

static void use_one_line(broker_t *broker) {
    ear_t ears[MAX_LISTENERS] = {0};
    crew_t crew = CREW_INITIALIZER;
    if (line_dial(&broker->line, broker->setup.options, broker->setup.role) == STATUS_OK &&
        start_listening(broker, ears, &crew) == STATUS_OK)
        stay_connected(broker);
    else
        note_trouble(broker, status_message());

    natsConnection_Close(broker->line.connection); /* which ends every wait on it */
    crew_join(&crew);
    pthread_mutex_lock(&broker->lock);
    while (broker->borrowers)
        pthread_cond_wait(&broker->changed, &broker->lock);
    broker->broken = false;
    pthread_mutex_unlock(&broker->lock);
    for (size_t i = 0; i < MAX_LISTENERS; i++)
        natsSubscription_Destroy(ears[i].subscription);
    line_free(&broker->line);
}

/* The client's own threads start from this one, and so take no signals either. */
static void keep_dialling(void *argument) {
    broker_t *broker = argument;
    pthread_mutex_lock(&broker->lock);
    while (!broker->closing) {
        pthread_mutex_unlock(&broker->lock);
        use_one_line(broker);
        pthread_mutex_lock(&broker->lock);
        /* At random, so that a thousand workers do not dial at the same moment. */
        double share = (double)(draw_tag() % 1000) / 1000;
        if (!broker->closing)
            thread_wait_for(&broker->changed, &broker->lock,
                            fmin(broker->setup.options->lease / 10, 1) * (0.5 + share));
    }
    pthread_mutex_unlock(&broker->lock);
}

status_t broker_open(broker_t **broker, const broker_setup_t *setup) {
    TRY(ALLOCATE(*broker, 1));
    **broker = (broker_t){.setup = *setup,
                          .dialler = CREW_INITIALIZER,
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .changed = PTHREAD_COND_INITIALIZER,
                          .trouble = "it has not answered yet"};
    return crew_start(&(*broker)->dialler, keep_dialling, *broker);
}

void broker_close(broker_t *broker) {
    if (!broker)
        return;
    pthread_mutex_lock(&broker->lock);
    broker->closing = true;
    pthread_cond_broadcast(&broker->changed);
    pthread_mutex_unlock(&broker->lock);
    crew_join(&broker->dialler);
    free(broker);
    (void)nats_CloseAndWait(LAST_WORDS_MS);
}
