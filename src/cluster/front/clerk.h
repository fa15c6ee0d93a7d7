/* Each job of the ledger has a clerk: a thread that saves its request, and later its result. These
 * take the front's lock themselves. */
#pragma once

#include "cluster/front/state.h"

/* The delegate's `submit`. */
admission_t clerk_submit(void *front, const submission_t *submission, receipt_callback_t on_receipt,
                         void *caller);
/* For a job that an earlier run has saved under submission->tag. */
admission_t clerk_resume(front_t *front, const submission_t *submission);

/* Gives the engine the jobs and results of earlier runs. After a failure, call it again. */
status_t restore_jobs(front_t *front);
