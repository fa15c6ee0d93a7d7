#include "cli/bench/comparison.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <yajl/yajl_parse.h>

#include "base/file.h"
#include "base/log.h"
#include "base/memory.h"
#include "cli/bench/result.h"
#include "cli/saved_text.h"

#define WALL "wall_ms"

/* The chance that anything is flagged when nothing has changed. */
static const double false_alarm_risk = 0.05;
/* Steady runs say nothing of the drift between two sittings, so less than this is never flagged. */
static const double least_share = 0.01, least_milliseconds = 0.1;

/* Freeing a tree recurses, and a result is five levels deep. */
enum { MOST_DEPTH = 1000 };

/* ---- Reading. Each of these takes NULL, and values of the wrong type. ---- */

static size_t member_count(yajl_val object) {
    return YAJL_IS_OBJECT(object) ? object->u.object.len : 0;
}

static yajl_val member(yajl_val object, const char *name) {
    for (size_t i = 0; i < member_count(object); i++) {
        if (strcmp(object->u.object.keys[i], name) == 0)
            return object->u.object.values[i];
    }
    return NULL;
}

static double number_of(yajl_val value) {
    return YAJL_IS_DOUBLE(value) ? value->u.number.d : NAN;
}

static const char *text_of(yajl_val value) {
    if (YAJL_IS_STRING(value))
        return value->u.string;
    if (YAJL_IS_NUMBER(value))
        return value->u.number.r;
    return YAJL_IS_TRUE(value) ? "true" : YAJL_IS_FALSE(value) ? "false" : "";
}

static int go_deeper(void *depth) {
    return ++*(size_t *)depth < MOST_DEPTH;
}

static int come_back(void *depth) {
    --*(size_t *)depth;
    return 1;
}

/* Reads the text as yajl_tree_parse will, which takes comments, and leaves other faults to it. */
static status_t check_depth(const uint8_t *text, size_t length) {
    static const yajl_callbacks callbacks = {.yajl_start_map = go_deeper,
                                             .yajl_end_map = come_back,
                                             .yajl_start_array = go_deeper,
                                             .yajl_end_array = come_back};
    size_t depth = 0;
    yajl_handle parser = yajl_alloc(&callbacks, NULL, &depth);
    if (!parser)
        return failure(STATUS_NO_MEMORY, "out of host memory");
    (void)yajl_config(parser, yajl_allow_comments, 1);
    (void)yajl_parse(parser, text, length);
    yajl_free(parser);
    return depth < MOST_DEPTH ? STATUS_OK
                              : failure(STATUS_BAD_INPUT, "the JSON is nested too deeply");
}

static status_t parse(yajl_val *result, const uint8_t *text, size_t length) {
    char why[256] = "";
    TRY(check_depth(text, length));
    if (!(*result = yajl_tree_parse((const char *)text, why, sizeof why)))
        return failure(STATUS_BAD_INPUT, "it is not JSON (%.*s); save results with --json",
                       (int)strcspn(why, "\n"), why);
    if (number_of(member(*result, "format")) > RESULT_FORMAT)
        return failure(STATUS_BAD_INPUT, "it has format %s, which needs a newer czk",
                       text_of(member(*result, "format")));
    if (member_count(member(*result, "steps")) == 0)
        return failure(STATUS_BAD_INPUT,
                       "it is no result of czk bench single, batch or synth-only");
    return STATUS_OK;
}

static status_t read_result(yajl_val *result, const char *path) {
    uint8_t *text = NULL;
    size_t length = 0;
    TRY(file_read(&text, &length, path));
    status_t status = saved_text_clean(&text, &length);
    if (status == STATUS_OK)
        status = parse(result, text, length);
    free(text);
    return status == STATUS_OK ? status : failure_within(status, "%s", path);
}

static status_t estimate_list(estimate_t *estimate, yajl_val list) {
    double *values = NULL;
    TRY(ALLOCATE(values, list->u.array.len));
    for (size_t i = 0; i < list->u.array.len; i++)
        values[i] = number_of(list->u.array.values[i]);
    *estimate = estimate_of(values, list->u.array.len);
    free(values);
    return isfinite(estimate->mean) ? STATUS_OK
                                    : failure(STATUS_BAD_INPUT, "a sample is not a number");
}

/* The mean is NAN if the step lacks that measure. Without "samples" the step is bench/run.py's,
 * which has the range of the wall time and the means of the stages. */
static status_t estimate_in(estimate_t *estimate, yajl_val step, const char *name) {
    yajl_val list = member(member(step, "samples"), name);
    if (YAJL_IS_ARRAY(list) && list->u.array.len > 0)
        return estimate_list(estimate, list);
    double given_runs = number_of(member(step, "runs"));
    size_t runs = given_runs >= 1 && given_runs < 1e9 ? (size_t)given_runs : 1;
    yajl_val mean = member(member(step, "stages"), name);
    *estimate = (estimate_t){runs, number_of(mean ? mean : member(step, name)), NAN};
    if (strcmp(name, WALL) == 0)
        *estimate =
            estimate_of_range(number_of(member(step, "min_ms")), number_of(member(step, "mean_ms")),
                              number_of(member(step, "max_ms")), runs);
    return STATUS_OK;
}

/* ---- Comparing ---- */

static status_t add_condition(comparison_t *comparison, const char *table, const char *name,
                              bool always) {
    condition_t condition = {.table = table, .name = name};
    for (size_t side = 0; side < 2; side++) {
        yajl_val result = comparison->results[side];
        condition.values[side] = text_of(member(*table ? member(result, table) : result, name));
    }
    if (strcmp(condition.values[0], condition.values[1]) == 0 && !(always && *condition.values[0]))
        return STATUS_OK;
    TRY(RESERVE(comparison->conditions, comparison->condition_capacity,
                comparison->condition_count + 1));
    comparison->conditions[comparison->condition_count++] = condition;
    return STATUS_OK;
}

static status_t add_table(comparison_t *comparison, const char *table) {
    yajl_val a = member(comparison->results[0], table);
    yajl_val b = member(comparison->results[1], table);
    for (size_t i = 0; i < member_count(a); i++)
        TRY(add_condition(comparison, table, a->u.object.keys[i], false));
    for (size_t i = 0; i < member_count(b); i++) {
        if (!member(a, b->u.object.keys[i]))
            TRY(add_condition(comparison, table, b->u.object.keys[i], false));
    }
    return STATUS_OK;
}

static status_t add_conditions(comparison_t *comparison) {
    static const char *const others[] = {"version", "command", "backend", "prepared"};
    TRY(add_condition(comparison, "", "commit", true));
    TRY(add_condition(comparison, "", "card", true));
    for (size_t i = 0; i < COUNT_OF(others); i++)
        TRY(add_condition(comparison, "", others[i], false));
    TRY(add_table(comparison, "options"));
    return add_table(comparison, "config");
}

static status_t add_measure(comparison_t *comparison, const char *step, const char *name) {
    measure_t measure = {.step = step, .name = name};
    for (size_t side = 0; side < 2; side++) {
        yajl_val found = member(member(comparison->results[side], "steps"), step);
        status_t status = estimate_in(&measure.sides[side], found, name);
        if (status != STATUS_OK)
            return failure_within(status, "%s of %s in %c", name, step, "AB"[side]);
    }
    double a = measure.sides[0].mean;
    double b = measure.sides[1].mean;
    if (isnan(a + b) || fmax(a, b) < least_milliseconds / 2)
        return STATUS_OK;
    TRY(RESERVE(comparison->measures, comparison->measure_capacity, comparison->measure_count + 1));
    comparison->measures[comparison->measure_count++] = measure;
    return STATUS_OK;
}

static status_t add_step(comparison_t *comparison, const char *name, yajl_val step) {
    static const char *const leading[] = {WALL, "each_ms", "first_ms"};
    for (size_t i = 0; i < COUNT_OF(leading); i++)
        TRY(add_measure(comparison, name, leading[i]));
    yajl_val stages = member(step, member(step, "samples") ? "samples" : "stages");
    for (size_t i = 0; i < member_count(stages); i++) {
        if (strcmp(stages->u.object.keys[i], WALL) != 0)
            TRY(add_measure(comparison, name, stages->u.object.keys[i]));
    }
    return STATUS_OK;
}

static bool is_wall(const measure_t *measure) {
    return strcmp(measure->name, WALL) == 0;
}

static void judge(measure_t *measure, double risk) {
    double change = measure->sides[1].mean - measure->sides[0].mean;
    double noise = noise_between(measure->sides[0], measure->sides[1], risk);
    double least = fmax(least_share * measure->sides[0].mean, least_milliseconds);
    measure->noise = isnan(noise) ? noise : fmax(noise, least);
    if (isnan(noise))
        measure->verdict = "untested";
    else if (fabs(change) <= measure->noise)
        measure->verdict = "within noise";
    else if (is_time(measure->name))
        measure->verdict = change > 0 ? "slower" : "faster";
    else
        measure->verdict = change > 0 ? "more" : "fewer";
}

/* Twenty tests at 5% each would flag something in most comparisons. So the wall times share half
 * of the risk, and the other measures the rest (Bonferroni's correction, weighted). */
static void judge_all(comparison_t *comparison) {
    double tests[2] = {0};
    for (size_t i = 0; i < comparison->measure_count; i++)
        tests[is_wall(&comparison->measures[i])]++;
    for (size_t i = 0; i < comparison->measure_count; i++) {
        measure_t *measure = &comparison->measures[i];
        judge(measure, false_alarm_risk / 2 / tests[is_wall(measure)]);
    }
}

status_t comparison_make(comparison_t *comparison, const char *const paths[2]) {
    TRY(read_result(&comparison->results[0], paths[0]));
    TRY(read_result(&comparison->results[1], paths[1]));
    TRY(add_conditions(comparison));
    for (size_t side = 0; side < 2; side++) {
        yajl_val steps = member(comparison->results[side], "steps");
        for (size_t i = 0; i < member_count(steps); i++) {
            const char *name = steps->u.object.keys[i];
            if (!member(member(comparison->results[1 - side], "steps"), name))
                log_warn("only %s has %s", paths[side], name);
            else if (side == 0)
                TRY(add_step(comparison, name, steps->u.object.values[i]));
            if (number_of(member(steps->u.object.values[i], "failed")) > 0)
                log_warn("%s leaves out jobs that failed", paths[side]);
        }
    }
    if (comparison->measure_count == 0)
        return failure(STATUS_BAD_INPUT, "%s and %s have no measurement in common", paths[0],
                       paths[1]);
    judge_all(comparison);
    return STATUS_OK;
}

void comparison_free(comparison_t *comparison) {
    yajl_tree_free(comparison->results[0]);
    yajl_tree_free(comparison->results[1]);
    free(comparison->conditions);
    free(comparison->measures);
}
