#pragma once

#include <pthread.h>

#include "base/status.h"

/* Starts a detached thread that takes no signals. */
status_t thread_start(void *(*body)(void *), void *argument);

/* pthread_cond_wait, for at most that long. */
void thread_wait_for(pthread_cond_t *condition, pthread_mutex_t *lock, double seconds);
