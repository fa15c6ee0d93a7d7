/* Telling systemd how the daemon is, by the datagram protocol of sd_notify(3). */
#pragma once

/* Sends "READY=1" or the like to NOTIFY_SOCKET, if that is set. A failure is only logged. */
void notify_systemd(const char *state);
