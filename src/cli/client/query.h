/* What the commands that call a daemon share. */
#pragma once

#include "cli/options.h"
#include "rpc/client.h"

/* The deadline of a call that does no work. */
enum { QUERY_SECONDS = 30 };

/* Here and below, a NULL address is the daemon's default. */
status_t query_connect(client_t **client, const char *address);

/* One call on a connection of its own. `reply` is the address of a pointer to the method's type of
 * reply; free that with client_free_reply. */
status_t query_daemon(void *reply, const char *address, const char *method,
                      const ProtobufCMessage *request, double seconds);

status_t query_status(Cuzk__V1__GetStatusResponse **reply, const char *address, bool with_settings);

/* Prints every field under its name in the protocol. Integers are numbers, however large. */
status_t print_message(const ProtobufCMessage *message);

/* Replaces control characters in place, so that a daemon's words cannot steer the terminal. */
const char *printable(char *words);
