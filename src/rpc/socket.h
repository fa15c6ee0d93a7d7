/* Listening sockets: made here, or inherited from systemd; and who connects to them. */
#pragma once

#include <sys/types.h>

#include "rpc/address.h"

#define OWN_GROUP ((gid_t)-1)

typedef struct {
    int descriptor;    /* non-blocking, and closed on exec */
    address_t address; /* with the port that the kernel chose, if 0 was asked for */
    ino_t own_file;    /* of a unix socket made here; otherwise 0 */
} socket_t;

/* A unix socket gets its folder, mode 0660 and `group`. One that nobody listens on is replaced;
 * a live one, or any other kind of file, is left alone and is an error. */
status_t socket_listen(socket_t *listening, const address_t *address, gid_t group);
/* Removes its file too, if that was made here and has not been replaced. */
void socket_close(const socket_t *listening);

/* Takes over a listening socket that systemd has passed. */
status_t socket_adopt(socket_t *listening, int descriptor);

/* How many descriptors this process may have open now. */
size_t descriptor_limit(void);
/* The usual soft limit, 1,024, is only there for programs that use select(). */
void descriptor_limit_raise(void);

/* Set `allow`, and zero the rest. */
typedef struct {
    const allow_list_t *allow;
    double quiet_until; /* a client that retries must not flood the log */
    network_t last_refused;
} peer_filter_t;

/* Says who is at the other end of an accepted socket. Logs a refusal, and leaves the closing to the
 * caller. */
bool peer_filter_admits(peer_filter_t *filter, peer_t *peer, int descriptor);

/* After accept has failed. Short of descriptors or memory the socket stays readable, and the loop
 * would spin: this logs that, and says to stop listening for a while. */
bool listener_must_pause(void);
