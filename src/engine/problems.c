#include "engine/problems.h"

#include <math.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

struct problems {
    pthread_mutex_t lock;
    problem_t entries[MAX_PROBLEMS];
    double ends_at[MAX_PROBLEMS]; /* an entry whose end has passed is free */
};

const char *problem_name(problem_kind_t kind) {
    static const char *const names[PROBLEM_KIND_COUNT] = {[PROBLEM_POST_KEY] = "post_key",
                                                          [PROBLEM_GPU] = "gpu",
                                                          [PROBLEM_POOL] = "pool",
                                                          [PROBLEM_POST_TIMEOUT] = "post_timeout",
                                                          [PROBLEM_CPU_FALLBACK] = "cpu_fallback",
                                                          [PROBLEM_SEAL_KEY] = "seal_key",
                                                          [PROBLEM_JOBS_REFUSED] = "jobs_refused",
                                                          [PROBLEM_LISTEN] = "listen",
                                                          [PROBLEM_LOG_DROPPED] = "log_dropped",
                                                          [PROBLEM_DEV_KEY] = "dev_key"};
    return names[kind];
}

status_t problems_open(problems_t **problems) {
    TRY(ALLOCATE(*problems, 1));
    pthread_mutex_init(&(*problems)->lock, NULL);
    return STATUS_OK;
}

void problems_close(problems_t *problems) {
    free(problems);
}

static bool is_about(const problem_t *entry, problem_kind_t kind, const char *subject) {
    return entry->kind == kind && strncmp(entry->subject, subject, PROBLEM_SUBJECT_BYTES - 1) == 0;
}

/* Its own entry, or else the one that ends first. */
static size_t place_for(const problems_t *problems, problem_kind_t kind, const char *subject) {
    size_t place = 0;
    for (size_t i = 0; i < MAX_PROBLEMS; i++) {
        if (is_about(&problems->entries[i], kind, subject))
            return i;
        if (problems->ends_at[i] < problems->ends_at[place])
            place = i;
    }
    return place;
}

/* The texts go into protobuf strings, and a path or a cut can leave bytes that are not UTF-8. */
static void replace_bad_bytes(char *text) {
    for (size_t length = 0; *text; text += length) {
        length = utf8_character_bytes(text);
        if (length == 0)
            *text = '?';
    }
}

__attribute__((format(printf, 5, 0))) static void put(problems_t *problems, problem_t entry,
                                                      const char *subject, double ends_at,
                                                      const char *format, va_list arguments) {
    entry.name = problem_name(entry.kind);
    entry.degrades = entry.kind != PROBLEM_DEV_KEY;
    (void)snprintf(entry.subject, sizeof entry.subject, "%s", subject);
    (void)vsnprintf(entry.text, sizeof entry.text, format, arguments);
    replace_bad_bytes(entry.text);
    pthread_mutex_lock(&problems->lock);
    size_t place = place_for(problems, entry.kind, subject);
    problems->entries[place] = entry;
    problems->ends_at[place] = ends_at;
    pthread_mutex_unlock(&problems->lock);
}

void problem_set(problems_t *problems, problem_kind_t kind, const char *subject, bool blocks_post,
                 const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    put(problems, (problem_t){.kind = kind, .blocks_post = blocks_post}, subject, INFINITY, format,
        arguments);
    va_end(arguments);
}

void problem_note(problems_t *problems, problem_kind_t kind, const char *subject,
                  const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    put(problems, (problem_t){.kind = kind}, subject, clock_seconds() + PROBLEM_EVENT_SECONDS,
        format, arguments);
    va_end(arguments);
}

void problem_clear(problems_t *problems, problem_kind_t kind, const char *subject) {
    pthread_mutex_lock(&problems->lock);
    for (size_t i = 0; i < MAX_PROBLEMS; i++)
        if (is_about(&problems->entries[i], kind, subject))
            problems->ends_at[i] = 0;
    pthread_mutex_unlock(&problems->lock);
}

static int compare(const void *left, const void *right) {
    const problem_t *a = left;
    const problem_t *b = right;
    return a->kind != b->kind ? (int)a->kind - (int)b->kind : strverscmp(a->subject, b->subject);
}

size_t problems_list(problems_t *problems, problem_t list[MAX_PROBLEMS], double now) {
    size_t count = 0;
    pthread_mutex_lock(&problems->lock);
    for (size_t i = 0; i < MAX_PROBLEMS; i++)
        if (problems->ends_at[i] > now)
            list[count++] = problems->entries[i];
    pthread_mutex_unlock(&problems->lock);
    qsort(list, count, sizeof *list, compare);
    return count;
}
