/* `bench compare`: what two results of `czk bench` or bench/run.py have in common, and what
 * differs. Side 0 is A. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <yajl/yajl_parse.h>
#include <yajl/yajl_tree.h>

#include "base/bits.h"
#include "base/log.h"
#include "base/memory.h"
#include "cli/bench/samples.h"
#include "cli/bench/statistics.h"
#include "cli/client/query.h"
#include "cli/commands.h"
#include "cli/saved_text.h"

#define WALL "wall_ms"

/* The chance that anything is flagged when nothing has changed. */
static const double false_alarm_risk = 0.05;
/* Steady runs say nothing of the drift between two sittings, so less than this is never flagged. */
static const double least_share = 0.01, least_milliseconds = 0.1;

/* Freeing a tree recurses, and a result is five levels deep. */
enum { MOST_DEPTH = 1000 };

typedef struct {
    const char *step, *name;
    estimate_t sides[2];
    double noise;        /* NAN if unknown */
    const char *verdict; /* "slower", "faster", "more", "fewer", "within noise" or "untested" */
} measure_t;

typedef struct {
    yajl_val results[2];
    measure_t *measures; /* by step, without those that are zero on both sides */
    size_t measure_count, measure_capacity;
} comparison_t;

/* ---- Reading. Each of these takes NULL, and values of the wrong type. ---- */

static size_t member_count(yajl_val object) {
    return YAJL_IS_OBJECT(object) ? object->u.object.len : 0;
}

static yajl_val member(yajl_val object, const char *name) {
    return yajl_tree_get(object, (const char *[]){name, NULL}, yajl_t_any);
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

static status_t parse(void *context, bytes_t text) {
    yajl_val *result = context;
    char why[256] = "";
    TRY(check_depth(text.bytes, text.length));
    if (!(*result = yajl_tree_parse((const char *)text.bytes, why, sizeof why)))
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

static status_t compare(comparison_t *comparison, const char *const paths[2]) {
    TRY(saved_text_use(paths[0], parse, (void *)&comparison->results[0]));
    TRY(saved_text_use(paths[1], parse, (void *)&comparison->results[1]));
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

/* ---- Printing. A NULL `json` asks for text. ---- */

/* One that is the same in both shows only if `always`. `table` is "options", "config", or "". */
static void show_condition(json_writer_t *json, const yajl_val results[2], const char *table,
                           const char *key, bool always) {
    char name[160];
    char values[2][1024];
    const char *texts[2];
    (void)snprintf(name, sizeof name, "%s%s%s", table, *table ? "." : "", key);
    for (size_t side = 0; side < 2; side++) {
        texts[side] = text_of(member(*table ? member(results[side], table) : results[side], key));
        (void)snprintf(values[side], sizeof values[side], "%s",
                       *texts[side] ? texts[side] : "(none)");
    }
    bool same = strcmp(texts[0], texts[1]) == 0;
    if (same && !(always && *texts[0]))
        return;
    if (!json) {
        printf("%s: %s%s%s\n", printable(name), printable(values[0]), same ? " in both" : " -> ",
               same ? "" : printable(values[1]));
        return;
    }
    json_open_array(json, name);
    json_put_string(json, NULL, texts[0]);
    json_put_string(json, NULL, texts[1]);
    json_close(json);
}

static void show_conditions(json_writer_t *json, const yajl_val results[2]) {
    static const char *const keys[] = {"commit",  "card",    "version",
                                       "command", "backend", "prepared"};
    static const char *const tables[] = {"options", "config"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        show_condition(json, results, "", keys[i], i < 2);
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        yajl_val a = member(results[0], tables[i]);
        yajl_val b = member(results[1], tables[i]);
        for (size_t j = 0; j < member_count(a); j++)
            show_condition(json, results, tables[i], a->u.object.keys[j], false);
        for (size_t j = 0; j < member_count(b); j++)
            if (!member(a, b->u.object.keys[j]))
                show_condition(json, results, tables[i], b->u.object.keys[j], false);
    }
}

static void print_measure(const measure_t *measure) {
    int digits = is_time(measure->name) ? 1 : 0;
    double a = measure->sides[0].mean;
    double b = measure->sides[1].mean;
    char share[32] = "";
    char noise[32] = "?";
    if (a > b / 100) /* beyond that, a percentage says nothing */
        (void)snprintf(share, sizeof share, "%+.1f%%", 100 * (b - a) / a);
    if (!isnan(measure->noise))
        (void)snprintf(noise, sizeof noise, "%.*f", digits, measure->noise);
    printf("  %-16s %12.*f %12.*f %+12.*f %8s %12s  %s\n", measure->name, digits, a, digits, b,
           digits, b - a, share, noise, measure->verdict);
}

static void print_table(const comparison_t *comparison) {
    enum { FEW_RUNS = 5 };
    bool has_untested = false;
    size_t fewest_runs = SIZE_MAX;
    show_conditions(NULL, comparison->results);
    for (size_t i = 0; i < comparison->measure_count; i++) {
        const measure_t *measure = &comparison->measures[i];
        if (i == 0 || measure->step != measure[-1].step)
            printf("\n%s, runs: %zu and %zu\n  %-16s %12s %12s %12s %8s %12s\n", measure->step,
                   measure->sides[0].count, measure->sides[1].count, "", "mean A", "mean B",
                   "change", "", "noise");
        print_measure(measure);
        has_untested = has_untested || isnan(measure->noise);
        for (size_t side = 0; side < 2; side++)
            fewest_runs = min_size(fewest_runs, measure->sides[side].count);
    }
    if (has_untested)
        printf("\nUntested: the noise is known only where both results list two runs or more.\n");
    else if (fewest_runs < FEW_RUNS)
        printf("\nWith so few runs only a large change exceeds the noise. Ten tell much more.\n");
}

static void put_measure(json_writer_t *json, const measure_t *measure) {
    json_open_object(json, NULL);
    json_put_string(json, "step", measure->step);
    json_put_string(json, "name", measure->name);
    json_put_count(json, "runs_a", measure->sides[0].count);
    json_put_count(json, "runs_b", measure->sides[1].count);
    json_put_number(json, "mean_a", measure->sides[0].mean);
    json_put_number(json, "mean_b", measure->sides[1].mean);
    json_put_number(json, "noise", measure->noise);
    json_put_string(json, "verdict", measure->verdict);
    json_close(json);
}

static status_t print_as_json(const comparison_t *comparison) {
    json_writer_t json = {0};
    json_open_object(&json, NULL);
    json_open_object(&json, "conditions");
    show_conditions(&json, comparison->results);
    json_close(&json);
    json_open_array(&json, "measures");
    for (size_t i = 0; i < comparison->measure_count; i++)
        put_measure(&json, &comparison->measures[i]);
    return json_print(&json);
}

static status_t run(const flags_t *flags) {
    comparison_t comparison = {0};
    status_t status = compare(&comparison, flags->operands);
    if (status == STATUS_OK && flags->json)
        status = print_as_json(&comparison);
    else if (status == STATUS_OK)
        print_table(&comparison);
    yajl_tree_free(comparison.results[0]);
    yajl_tree_free(comparison.results[1]);
    free(comparison.measures);
    return status;
}

const command_t bench_compare = {
    .name = "bench compare",
    .summary = "What changed between two results, and whether beyond the noise",
    .operands = "A B",
    .options = "json",
    .description =
        "Shows stage by stage what changed from A to B, and whether it exceeds the noise. A and B\n"
        "are files from --json of single, batch or synth-only, or results.json of bench/run.py.",
    .example = "czk bench compare before.json after.json",
    .run = run};
