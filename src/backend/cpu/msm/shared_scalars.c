/* Equal instances and the sums of their bases. A sum is an affine point. */
#include "backend/shared_scalars.h"

#include <string.h>

#include "backend/cpu/msm/batch_affine.h"
#include "backend/cpu/operations.h"

enum { INSTANCES_PER_TASK = 4096, SUMS_PER_TASK = 1024 };

typedef struct {
    program_t program;
    witness_t witness;
    uint32_t *instances, *table;
    uint32_t table_words;
} instance_job_t;

static status_t find_leaders(void *context, size_t begin, size_t end) {
    const instance_job_t *job = context;
    for (uint32_t i = (uint32_t)begin; i < end; i++)
        job->instances[i] =
            find_leader(&job->program, job->witness, job->table, job->table_words, i);
    return STATUS_OK;
}

status_t cpu_find_equal(queue_t *queue, place_t leaders, place_t table,
                        const witnesses_t *witnesses) {
    uint32_t count = witnesses->circuit->header.instances;
    instance_job_t job = {cpu_program(witnesses), cpu_witness(witnesses, 0), cpu_address(leaders),
                          cpu_address(table), equal_table_words(witnesses->circuit)};
    return cpu_for(queue, count, INSTANCES_PER_TASK, find_leaders, &job);
}

static status_t mark_instances(void *context, size_t begin, size_t end) {
    const instance_job_t *job = context;
    for (size_t i = begin; i < end; i++)
        mark_instance_shared(&job->program, job->witness, job->instances[i]);
    return STATUS_OK;
}

status_t cpu_mark_shared(queue_t *queue, const witnesses_t *witnesses, place_t instances,
                         uint32_t first, uint32_t end) {
    instance_job_t job = {.program = cpu_program(witnesses),
                          .witness = cpu_witness(witnesses, 0),
                          .instances = (uint32_t *)cpu_address(instances) + first};
    return cpu_for(queue, end - first, INSTANCES_PER_TASK, mark_instances, &job);
}

typedef struct {
    program_t program;
    witness_t witness;
    class_view_t view;
    group_t group;
    char *sums, *bases;
    scalar_t *scalars;
    uint32_t first_rank, end_rank;
} sum_job_t;

static sum_job_t sum_job(const shared_sums_t *sums, const witnesses_t *witnesses, place_t bases) {
    return (sum_job_t){
        .program = cpu_program(witnesses),
        .witness = cpu_witness(witnesses, 0),
        .view = class_view_of(sums, cpu_address(sums->classes), cpu_address(sums->instances)),
        .group = sums->group,
        .sums = cpu_address(sums->memory),
        .bases = cpu_address(bases)};
}

/* Whether any instance of that sum's class has bases in the job. Also gives where the class's sums
 * end. */
static bool class_is_among(uint32_t *end_sum, const sum_job_t *job, uint32_t sum) {
    const program_t *program = &job->program;
    query_t query = job->view.query;
    sum_terms_t first = terms_of_sum(&job->view, sum);
    uint32_t class_start = sum - first.offset;
    first.offset = 0;
    uint32_t members =
        query_rank(program->variables, query, instance_first_variable(program, *first.next + 1)) -
        term_rank(program, query, &first, first.next);
    *end_sum = class_start + members;
    sum_terms_t last = {first.next, first.end, members - 1};
    const uint32_t *reaching = first_term_from(program, query, &last, job->first_rank);
    return reaching < first.end && term_rank(program, query, &first, reaching) < job->end_rank;
}

static void add_to_sum(batch_affine_t *adder, const sum_job_t *job, uint32_t sum) {
    size_t bytes = affine_bytes(job->group);
    sum_terms_t terms = terms_among(&job->program, &job->view, sum, job->first_rank, job->end_rank);
    for (; terms.next < terms.end; terms.next++) {
        uint32_t rank = term_rank(&job->program, job->view.query, &terms, terms.next);
        batch_affine_add(adder, job->sums + sum * bytes,
                         job->bases + (rank - job->first_rank) * bytes, false);
    }
}

/* A seal's classes span the whole key, and each of its thousands of chunks meets only a few. */
static status_t add_bases(void *context, size_t begin, size_t end) {
    const sum_job_t *job = context;
    uint32_t end_sum = job->view.first_sum + (uint32_t)end;
    batch_affine_t adder;
    batch_affine_start(&adder, job->group);
    for (uint32_t sum = job->view.first_sum + (uint32_t)begin, next = 0; sum < end_sum;
         sum = next) {
        if (!class_is_among(&next, job, sum))
            continue;
        for (; sum < min_size(next, end_sum); sum++)
            add_to_sum(&adder, job, sum);
    }
    batch_affine_finish(&adder);
    return STATUS_OK;
}

status_t cpu_sum_shared_bases(queue_t *queue, const shared_sums_t *sums,
                              const witnesses_t *witnesses, const members_t *members) {
    sum_job_t job = sum_job(sums, witnesses, members->bases);
    job.first_rank = query_rank(job.program.variables, sums->query, members->first);
    job.end_rank = query_rank(job.program.variables, sums->query, members->end);
    return cpu_for(queue, sums->end_sum - sums->first_sum, SUMS_PER_TASK, add_bases, &job);
}

static status_t list_terms(void *context, size_t begin, size_t end) {
    const sum_job_t *job = context;
    size_t bytes = affine_bytes(job->group);
    uint32_t first = job->view.first_sum;
    memcpy(job->bases + begin * bytes, job->sums + (first + begin) * bytes, (end - begin) * bytes);
    for (uint32_t i = (uint32_t)begin; i < end; i++)
        job->scalars[i] = scalar_of_sum(&job->program, job->witness, &job->view, first + i);
    return STATUS_OK;
}

status_t cpu_list_shared_terms(queue_t *queue, place_t bases, place_t scalars,
                               const shared_sums_t *sums, const witnesses_t *witnesses) {
    sum_job_t job = sum_job(sums, witnesses, bases);
    job.scalars = cpu_address(scalars);
    return cpu_for(queue, sums->end_sum - sums->first_sum, SUMS_PER_TASK, list_terms, &job);
}
