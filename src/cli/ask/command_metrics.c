#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/json_writer.h"
#include "cli/ask/ask.h"
#include "cli/commands.h"

/* One member for each sample, named as in the text, labels included. */
static status_t print_samples(char *text) {
    text_t json = {0};
    put_raw(&json, NULL, "{");
    while (text) {
        char *line = strsep(&text, "\n");
        char *space = strrchr(line, ' ');
        if (line[0] == '#' || !space)
            continue;
        *space = '\0';
        put_number(&json, line, strtod(space + 1, NULL));
    }
    text_printf(&json, "}");
    return print_json(&json);
}

static status_t run(int argc, char **argv) {
    const usage_t usage = {.command = "metrics",
                           .description = "Prints a daemon's metrics, in Prometheus's text format.",
                           .example = "czk metrics | grep proofs"};
    question_t question;
    TRY(question_parse(&question, usage, argc, argv));
    Cuzk__V1__GetMetricsRequest request = CUZK__V1__GET_METRICS_REQUEST__INIT;
    Cuzk__V1__GetMetricsResponse *reply = NULL;
    TRY(ask(&reply, question.address, "GetMetrics", &request.base, ASK_SECONDS));
    status_t status = STATUS_OK;
    if (question.json)
        status = print_samples(reply->prometheus_text);
    else
        (void)fputs(reply->prometheus_text, stdout);
    client_free_reply(reply);
    return status;
}

int command_metrics(int argc, char **argv) {
    return exit_status_of(run(argc, argv));
}
