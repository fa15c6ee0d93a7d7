#include "cli/memmon/family.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "base/file.h"
#include "base/memory.h"

/* NULL if the process has gone. */
static char *read_entry(pid_t id, const char *name) {
    char path[64];
    uint8_t *text = NULL;
    size_t length = 0;
    (void)snprintf(path, sizeof path, "/proc/%d/%s", id, name);
    return file_read(&text, &length, path) == STATUS_OK ? (char *)text : NULL;
}

/* Fields of /proc/PID/stat count from 1. The second is a name, which may hold anything. */
static const char *stat_field(const char *stat, int number) {
    const char *at = strrchr(stat, ')');
    for (int i = 2; at && i < number; i++)
        at = strchr(at + 1, ' ');
    return at ? at + 1 : "";
}

static status_t add_process(family_t *family, pid_t id) {
    enum { STATE = 3, PARENT = 4, STARTED = 22 };
    TRY(RESERVE(family->processes, family->capacity, family->count + 1));
    char *stat = read_entry(id, "stat");
    bool lives = stat && !strchr("ZX", *stat_field(stat, STATE));
    if (lives && id == family->head) {
        uint64_t started = strtoull(stat_field(stat, STARTED), NULL, 10);
        family->head_started = family->head_started ? family->head_started : started;
        lives = started == family->head_started;
    }
    if (lives)
        family->processes[family->count++] =
            (relative_t){id, (pid_t)strtol(stat_field(stat, PARENT), NULL, 10)};
    free(stat);
    return STATUS_OK;
}

static status_t list_processes(family_t *family) {
    DIR *folder = opendir("/proc");
    if (!folder)
        return failure_errno(STATUS_IO, "cannot read /proc");
    status_t status = STATUS_OK;
    for (struct dirent *entry = NULL; status == STATUS_OK && (entry = readdir(folder));) {
        pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
        if (id > 0)
            status = add_process(family, id);
    }
    (void)closedir(folder);
    return status;
}

static uint64_t bytes_after(const char *status, const char *label) {
    const char *line = strstr(status, label);
    return line ? KIB * strtoull(line + strlen(label), NULL, 10) : 0;
}

/* The counters of "status" cost nothing. "smaps" would walk the pages of a 45 GiB key. */
static void admit(family_t *family, size_t place) {
    relative_t member = family->processes[place];
    family->processes[place] = family->processes[family->members];
    family->processes[family->members++] = member;
    char *status = read_entry(member.id, "status");
    if (!status)
        return;
    family->anonymous_bytes += bytes_after(status, "\nRssAnon:");
    family->file_bytes += bytes_after(status, "\nRssFile:");
    family->shared_bytes += bytes_after(status, "\nRssShmem:");
    free(status);
}

size_t family_find(const family_t *family, pid_t id) {
    size_t place = 0;
    while (place < family->count && family->processes[place].id != id)
        place++;
    return place;
}

status_t family_look(family_t *family) {
    family->members = family->count = 0;
    family->anonymous_bytes = family->file_bytes = family->shared_bytes = 0;
    TRY(list_processes(family));
    size_t head = family_find(family, family->head);
    if (head < family->count)
        admit(family, head);
    for (size_t parent = 0; parent < family->members; parent++) {
        for (size_t i = family->members; i < family->count; i++) {
            if (family->processes[i].parent == family->processes[parent].id)
                admit(family, i);
        }
    }
    return STATUS_OK;
}
