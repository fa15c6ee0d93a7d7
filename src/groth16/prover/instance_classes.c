#include "groth16/prover/instance_classes.h"

#include <stdlib.h>

#include "base/memory.h"

/* A GPU's worker adds its sum's bases in a chunk one after another, and a GPU wants several times
 * as many workers as a sector has variables. So a large set is dealt out to classes whose instances
 * lie about five sectors apart, or one where memory is short. Each still spares most of its terms.
 */
enum { WIDE_SPACING = 1 << 18, CLOSE_SPACING = 1 << 16, LEAST_DEALT_INSTANCES = 8 };
#define ROOM_FOR_WIDE_SPACING (160 * MIB)

/* All instances that equal one leader. */
typedef struct {
    uint32_t partition, size, first, last;
    uint32_t members[QUERY_COUNT]; /* of each query, in one instance */
    uint32_t classes, first_class, dealt;
    bool chosen;
} equal_set_t;

typedef struct {
    program_t program;
    uint32_t instances, partitions;
    const uint32_t *leaders;
    uint32_t *set_of; /* by partition and leader: its set's number plus one */
    equal_set_t *sets;
    size_t count, capacity;
} class_sorter_t;

static uint32_t end_variable(const program_t *program, uint32_t instance) {
    return instance_first_variable(program, instance + 1);
}

static status_t gather_sets(class_sorter_t *sorter, uint32_t partition) {
    const instance_t *instances = sorter->program.instances;
    const uint32_t *leaders = sorter->leaders + (size_t)partition * sorter->instances;
    uint32_t *set_of = sorter->set_of + (size_t)partition * sorter->instances;
    for (uint32_t i = 0; i < sorter->instances; i++) {
        uint32_t leader = leaders[i];
        if (leader == NO_LEADER || leader == i)
            continue;
        if (leader >= sorter->instances || leaders[leader] != leader ||
            instances[leader].template_number != instances[i].template_number)
            return failure(STATUS_BAD_DEVICE, "it takes unlike instances of a gadget for equal");
        if (set_of[leader] == 0) {
            TRY(RESERVE(sorter->sets, sorter->capacity, sorter->count + 1));
            sorter->sets[sorter->count++] = (equal_set_t){.partition = partition,
                                                          .size = 1,
                                                          .first = (uint32_t)min_size(leader, i),
                                                          .last = leader};
            set_of[leader] = (uint32_t)sorter->count;
        }
        equal_set_t *set = &sorter->sets[set_of[leader] - 1];
        set->size++;
        set->last = (uint32_t)max_size(set->last, i);
    }
    return STATUS_OK;
}

static void measure_set(equal_set_t *set, const program_t *program, size_t spacing) {
    uint32_t first = instance_first_variable(program, set->first);
    for (query_t query = 0; query < QUERY_COUNT; query++)
        set->members[query] =
            query_rank(program->variables, query, end_variable(program, set->first)) -
            query_rank(program->variables, query, first);
    size_t span = end_variable(program, set->last) - first;
    size_t wanted = (size_t)set->size * spacing / span;
    set->classes = (uint32_t)max_size(min_size(wanted, set->size / LEAST_DEALT_INSTANCES), 1);
}

/* Larger sets spare more terms for the same memory, so they come first, by powers of two. */
static void choose_sets(class_sorter_t *sorter, size_t room) {
    size_t largest = 0;
    for (size_t i = 0; i < sorter->count; i++) {
        measure_set(&sorter->sets[i], &sorter->program,
                    room < ROOM_FOR_WIDE_SPACING ? CLOSE_SPACING : WIDE_SPACING);
        largest = max_size(largest, sorter->sets[i].size);
    }
    for (size_t least = largest; least > 0; least /= 2) {
        for (equal_set_t *set = sorter->sets; set < sorter->sets + sorter->count; set++) {
            size_t bytes = set->classes * max_size(set->members[QUERY_L] * sizeof(g1_t),
                                                   set->members[QUERY_B] * sizeof(g2_t));
            if (!set->chosen && set->size >= least && bytes <= room) {
                set->chosen = true;
                room -= bytes;
            }
        }
    }
}

static status_t lay_out_classes(instance_classes_t *made, const class_sorter_t *sorter) {
    for (const equal_set_t *set = sorter->sets; set < sorter->sets + sorter->count; set++)
        made->first_class[set->partition + 1] += set->chosen ? set->classes : 0;
    for (uint32_t p = 0; p < sorter->partitions; p++)
        made->first_class[p + 1] += made->first_class[p];
    made->count = made->first_class[sorter->partitions];
    TRY(ALLOCATE(made->classes, made->count + 1));
    TRY(ALLOCATE(made->extents, made->count + 1));
    uint32_t number = 0;
    for (size_t i = 0; i < sorter->count; i++) {
        equal_set_t *set = &sorter->sets[i];
        set->first_class = number;
        for (uint32_t k = 0; set->chosen && k < set->classes; k++, number++) {
            uint32_t size = (uint32_t)divide_up(set->size - k, set->classes);
            instance_class_t next = made->classes[number];
            next.first_instance += size;
            for (query_t query = 0; query < QUERY_COUNT; query++) {
                next.first_sum[query] += set->members[query];
                made->spared[query] += (size_t)(size - 1) * set->members[query];
            }
            made->classes[number + 1] = next;
            made->extents[number] =
                (class_extent_t){instance_first_variable(&sorter->program, set->first),
                                 end_variable(&sorter->program, set->last)};
        }
    }
    for (; number > 1; number--)
        made->extents[number - 2].earliest = (uint32_t)min_size(made->extents[number - 2].earliest,
                                                                made->extents[number - 1].earliest);
    return ALLOCATE(made->instances, made->classes[made->count].first_instance + 1);
}

static void deal_instances(instance_classes_t *made, const class_sorter_t *sorter,
                           uint32_t partition) {
    const uint32_t *leaders = sorter->leaders + (size_t)partition * sorter->instances;
    const uint32_t *set_of = sorter->set_of + (size_t)partition * sorter->instances;
    uint32_t last_unshared = 0;
    for (uint32_t i = 0; i < sorter->instances; i++) {
        if (leaders[i] == NO_LEADER)
            continue;
        uint32_t number = set_of[leaders[i]];
        equal_set_t *set = number ? &sorter->sets[number - 1] : NULL;
        if (!set || !set->chosen) {
            last_unshared = i;
            continue;
        }
        const instance_class_t *to = &made->classes[set->first_class + set->dealt % set->classes];
        made->instances[to->first_instance + set->dealt / set->classes] = i;
        set->dealt++;
    }
    made->unshared_end =
        (uint32_t)max_size(made->unshared_end, end_variable(&sorter->program, last_unshared));
}

status_t instance_classes_make(instance_classes_t *made, const circuit_t *circuit,
                               uint32_t partitions, const uint32_t *leaders, size_t sum_bytes) {
    class_sorter_t sorter = {.program = circuit_program(circuit),
                             .instances = circuit->header.instances,
                             .partitions = partitions,
                             .leaders = leaders};
    status_t status = STATUS_OK;
    *made = (instance_classes_t){0};
    TRY(ALLOCATE(sorter.set_of, (size_t)partitions * sorter.instances));
    TRY_OUT(RESERVE(sorter.sets, sorter.capacity, 1));
    for (uint32_t p = 0; p < partitions; p++)
        TRY_OUT(gather_sets(&sorter, p));
    choose_sets(&sorter, sum_bytes);
    TRY_OUT(lay_out_classes(made, &sorter));
    for (uint32_t p = 0; p < partitions; p++)
        deal_instances(made, &sorter, p);
out:
    free(sorter.set_of);
    free(sorter.sets);
    return status;
}

void instance_classes_free(instance_classes_t *classes) {
    free(classes->classes);
    free(classes->extents);
    free(classes->instances);
    *classes = (instance_classes_t){0};
}
