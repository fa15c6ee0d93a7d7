#include "gateway.h"

#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static void send_page(int peer, const char *head, const char *body) {
    (void)dprintf(peer, "HTTP/1.1 %s\r\nContent-Length: %zu\r\n\r\n%s", head, strlen(body), body);
}

static void send_file(const gateway_t *gateway, int peer, act_t act, size_t from) {
    from = act == ACT_IGNORE_RANGE ? 0 : from + (act == ACT_WRONG_RANGE);
    if (from >= GATEWAY_BYTES) {
        send_page(peer, "416 Range Not Satisfiable", "");
        return;
    }
    size_t length = act == ACT_SHORT_RANGE ? GATEWAY_PART : GATEWAY_BYTES - from;
    bool is_range = from || act == ACT_AWAIT_ANOTHER || act == ACT_SHORT_RANGE;
    (void)dprintf(peer, "HTTP/1.1 %s\r\n", is_range ? "206 Partial Content" : "200 OK");
    if (is_range)
        (void)dprintf(peer, "Content-Range: bytes %zu-%zu/%d\r\n", from, from + length - 1,
                      GATEWAY_BYTES);
    if (act != ACT_NO_LENGTH)
        (void)dprintf(peer, "Content-Length: %zu\r\n", length);
    uint8_t first = gateway->content[from] ^ (act == ACT_FLIP_BIT);
    length = act == ACT_CUT_OFF ? GATEWAY_PART : act == ACT_STALL ? GATEWAY_FEW : length;
    (void)dprintf(peer, "\r\n%c", first);
    if (act == ACT_AWAIT_ANOTHER)
        (void)poll(&(struct pollfd){.fd = gateway->listener, .events = POLLIN}, 1, 30000);
    (void)send(peer, gateway->content + from + 1, length - 1, 0);
    if (act == ACT_STALL)
        (void)recv(peer, &first, 1, 0);
}

static void answer(gateway_t *gateway, int peer) {
    static const char *const pages[][2] = {
        [ACT_REDIRECT] = {"302 Found\r\nConnection: close\r\nLocation: /moved", "moved"},
        [ACT_REDIRECT_TO_FILE] = {"302 Found\r\nLocation: file:///dev/null", ""},
        [ACT_WEB_PAGE] = {"200 OK\r\nContent-Type: text/html", "<h1>Busy</h1>"},
        [ACT_PLAIN_EXCUSE] = {"200 OK", "try later"},
        [ACT_BAD_GATEWAY] = {"502 Bad Gateway", "no upstream"},
        [ACT_NOT_FOUND] = {"404 Not Found", ""}};
    char request[1024] = "";
    for (size_t at = 0; at < sizeof request - 1 && !strstr(request, "\r\n\r\n"); at++) {
        if (recv(peer, request + at, 1, 0) != 1)
            return;
    }
    const char *range = strstr(request, "bytes=");
    size_t from = range ? strtoull(range + strlen("bytes="), NULL, 10) : 0;
    size_t number = gateway->requests++ % MAX_ACTS;
    act_t act = gateway->script[number];
    gateway->asked_from[number] = from;
    if (act == ACT_LINGER)
        (void)usleep(300000);
    if (pages[act][0])
        send_page(peer, pages[act][0], pages[act][1]);
    else
        send_file(gateway, peer, act, from);
}

static void *serve(void *context) {
    gateway_t *gateway = context;
    for (int peer; (peer = accept(gateway->listener, NULL, NULL)) >= 0; (void)close(peer))
        answer(gateway, peer);
    return NULL;
}

void gateway_start(gateway_t *gateway) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t length = sizeof address;
    (void)signal(SIGPIPE, SIG_IGN);
    assert_int_equal(setenv("no_proxy", "*", 1), 0);
    gateway->listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    assert_int_equal(bind(gateway->listener, (struct sockaddr *)&address, length), 0);
    assert_int_equal(listen(gateway->listener, 4), 0);
    assert_int_equal(getsockname(gateway->listener, (struct sockaddr *)&address, &length), 0);
    (void)snprintf(gateway->url, sizeof gateway->url, "http://127.0.0.1:%u/ipfs/key",
                   ntohs(address.sin_port));
    assert_int_equal(pthread_create(&gateway->thread, NULL, serve, gateway), 0);
}

void gateway_stop(gateway_t *gateway) {
    (void)shutdown(gateway->listener, SHUT_RDWR);
    assert_int_equal(pthread_join(gateway->thread, NULL), 0);
    (void)close(gateway->listener);
}
