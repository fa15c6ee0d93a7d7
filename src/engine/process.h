/* Child processes: this program, run again with a command of its own, and with a socket of packets
 * to its parent. A child takes no signal that asks the daemon to drain, and dies with the daemon.
 *
 * A new process must close its copies of its parent's descriptors, and closing a key on a FUSE
 * mount waits for that disk. So children come from one thread, the spawner, whose table of
 * descriptors is its own and holds no key. It lasts as long as the daemon. */
#pragma once

#include <sys/types.h>

#include "base/status.h"

typedef struct {
    pid_t id; /* 0: there is none */
    int socket;
} process_t;

/* Call it before any key is open. Later calls do nothing. */
status_t process_start_spawner(void);
/* A child that may hang in a disk is silent: it must not hold a log's pipe open. */
status_t process_start(process_t *process, const char *command, bool is_silent);

/* For the child, which finds its socket at this number. */
enum { PARENT_SOCKET = 3 };
void process_enter(const char *name);

/* Waits so long for it to end. Gives STATUS_CANCELLED if it has not; otherwise clears `*process`,
 * and gives STATUS_BAD_DEVICE, with how it ended and who is to blame. */
status_t process_await(process_t *process, double seconds);
/* One that dies with a key open on a FUSE mount that hangs neither ends nor closes its socket. */
bool process_is_exiting(pid_t id);
/* Kills it, if there is one, and clears `*process`. If it is still in the kernel after that
 * long, it is counted as stuck, and reaped by the first count after its end. */
void process_end(process_t *process, double seconds);
size_t process_count_stuck(void);

enum { MAX_PACKET_DESCRIPTORS = 128 };

typedef struct {
    void *bytes;
    size_t length; /* to receive: first the room, and then what came */
    size_t descriptor_count;
    int descriptors[MAX_PACKET_DESCRIPTORS];
} packet_t;

/* On false see errno, which is ECONNRESET if the other end has closed. Sending never waits. */
bool packet_send(int socket, const packet_t *packet);
bool packet_receive(int socket, packet_t *packet);
/* For one without descriptors. `*length` is as in packet_t, but exceeds the room if the packet did.
 * STATUS_CANCELLED if nothing came in time, and STATUS_IO if nothing will. */
status_t packet_await(int socket, void *bytes, size_t *length, double seconds);
