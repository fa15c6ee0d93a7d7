/* A program's tables while they grow. The first failure is remembered and later appends do
 * nothing, so that the code that describes a circuit checks once, at the end. */
#pragma once

#include "base/memory.h"
#include "r1cs/program.h"

#define GROWING(type)                                                                              \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count, capacity;                                                                    \
    }

/* Whether the GROWING array now has room for `more` items. */
#define DRAFT_ROOM(draft, array, more)                                                             \
    ((draft)->status == STATUS_OK &&                                                               \
     ((array).count + (more) <= (array).capacity ||                                                \
      ((draft)->status = RESERVE((array).items, (array).capacity, (array).count + (more))) ==      \
          STATUS_OK))

#define DRAFT_APPEND(draft, array, item)                                                           \
    do {                                                                                           \
        if (DRAFT_ROOM(draft, array, 1))                                                           \
            (array).items[(array).count++] = (item);                                               \
    } while (0)

enum { RECENT_CONSTANTS = 1 << 12 };

typedef struct {
    status_t status;
    GROWING(instance_t) instances;
    GROWING(uint32_t) wires;
    GROWING(template_t) templates;
    GROWING(sum_t) sums;
    GROWING(term_t) terms;
    GROWING(fr_t) constants;
    GROWING(char) details;
    uint32_t recent[RECENT_CONSTANTS]; /* a lossy index of `constants`, to spare most repeats */
} draft_t;

/* Takes a zeroed draft. */
void draft_start(draft_t *draft);
void draft_free(draft_t *draft);

/* Records a mistake in the code that describes the circuit. */
void draft_refuse(draft_t *draft, const char *gadget, const char *problem);

/* The position of `value` in the table of constants. A small integer has only its fixed one. */
uint32_t draft_constant(draft_t *draft, fr_t value);

/* `value` is at most SMALL_LIMIT in size. */
fr_t draft_small(const draft_t *draft, int value);

/* Copies a gadget's data, and gives its position. */
uint32_t draft_detail(draft_t *draft, const void *bytes, size_t length);
