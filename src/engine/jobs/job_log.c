#include "engine/jobs/job_log.h"

/* Ids are a client's text, and Curio's have spaces, so all but plain characters become %XX. */
static void print_id(text_t *line, const char *id) {
    for (const unsigned char *at = (const unsigned char *)id; *at; at++) {
        if (*at <= ' ' || *at > '~' || *at == '%' || *at == '=')
            text_printf(line, "%%%02X", *at);
        else
            text_append(line, at, 1);
    }
}

void job_log_end(const job_t *job) {
    const char *circuit = job->partitions ? circuit_id_name(job->circuit) : "unknown";
    text_t line = {0};
    text_printf(&line, "CUZK_TIMING: job=");
    print_id(&line, job->id);
    text_printf(&line, " circuit=%s status=%s", circuit, job_state_name(job->outcome));
    if (job->last_place < MAX_GPUS)
        text_printf(&line, " gpu_tid=%zu batch=%u", job->last_place, job->last_batch);
    else if (job->last_place == CPU_FALLBACK)
        text_printf(&line, " cpu_fallback=1");
    stage_times_print(&job->final_times, &line);
    text_append(&line, "\n", 1);
    if (!line.failed)
        log_line(line.bytes);
    text_free(&line);

    const char *message = job->message ? job->message : "out of host memory";
    if (job->outcome == JOB_COMPLETED)
        log_info("job %s: proved %s in %.3f s", job->id, circuit, job->final_times.total);
    else if (job->outcome == JOB_FAILED)
        log_error("job %s failed: %s", job->id, message);
    else
        log_info("job %s is cancelled: %s", job->id, message);
}
