/* libcurl, loaded at its first use: with all that it needs, it would take longer to load than the
 * rest of the program, at the start of every command. */
#pragma once

#define CURL_DISABLE_DEPRECATION /* Ubuntu 22.04 has libcurl 7.81, which lacks the successors */
#include <curl/curl.h>

#include "base/status.h"

#define LIBCURL_FUNCTIONS(X)                                                                       \
    X(global_init)                                                                                 \
    X(easy_init)                                                                                   \
    X(easy_setopt)                                                                                 \
    X(easy_getinfo)                                                                                \
    X(easy_perform)                                                                                \
    X(easy_cleanup)                                                                                \
    X(easy_strerror)                                                                               \
    X(multi_init)                                                                                  \
    X(multi_setopt)                                                                                \
    X(multi_add_handle)                                                                            \
    X(multi_remove_handle)                                                                         \
    X(multi_poll)                                                                                  \
    X(multi_perform)                                                                               \
    X(multi_info_read)                                                                             \
    X(multi_cleanup)                                                                               \
    X(slist_append)                                                                                \
    X(slist_free_all)

/* libcurl.easy_init is curl_easy_init, and so on. */
#define LIBCURL_MEMBER(name) __typeof__(curl_##name) *(name);
typedef struct {
    LIBCURL_FUNCTIONS(LIBCURL_MEMBER)
} libcurl_t;
extern libcurl_t libcurl;

/* Fills `libcurl`. From any thread, any number of times. A missing library is STATUS_USAGE. */
status_t curl_load(void);
