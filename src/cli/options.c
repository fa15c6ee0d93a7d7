#include "cli/options.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "cli/commands.h"

typedef struct {
    char **next, **end;
} words_t;

static size_t count_names(const char *names) {
    size_t count = names ? 1 : 0;
    for (; names && *names; names++)
        count += *names == ' ';
    return count;
}

static void print_option(const option_t *option) {
    char letter[] = {'-', option->letter, ',', '\0'};
    char spelling[64];
    (void)snprintf(spelling, sizeof spelling, "%3s --%s %s", option->letter ? letter : "",
                   option->name, option->values ? option->values : "");
    printf("  %-26s %s\n", spelling, option->help);
}

static void print_help(const usage_t *usage) {
    printf("Usage: czk %s%s%s [OPTIONS]\n\n%s\n\nOptions:\n", usage->command,
           usage->operands ? " " : "", usage->operands ? usage->operands : "", usage->description);
    for (size_t i = 0; i < usage->option_count; i++) {
        if (usage->options[i].help)
            print_option(&usage->options[i]);
    }
    print_option(&(option_t){"help", 'h', NULL, "Show this text", NULL});
    printf("\nExample:\n  %s\n", usage->example);
}

/* Sets `*attached` to the value within `word`, if there is one. */
static const option_t *find_option(const usage_t *usage, const char **attached, const char *word) {
    for (size_t i = 0; i < usage->option_count; i++) {
        const option_t *option = &usage->options[i];
        size_t length = strlen(option->name);
        const char *rest = NULL;
        if (word[1] == option->letter)
            rest = word + 2;
        else if (word[1] == '-' && strcspn(word + 2, "=") == length &&
                 strncmp(word + 2, option->name, length) == 0)
            rest = word + 2 + length;
        if (rest) {
            *attached = *rest ? rest + (*rest == '=') : NULL;
            return option;
        }
    }
    return NULL;
}

static status_t take_option(const usage_t *usage, words_t *words, const char *word) {
    const char *attached = NULL;
    const option_t *option = find_option(usage, &attached, word);
    if (!option)
        return failure(STATUS_USAGE, "unknown option %s", word);
    if (!option->values) {
        *option->given = option->name;
        return attached ? failure(STATUS_USAGE, "--%s takes no value", option->name) : STATUS_OK;
    }
    for (size_t i = 0; i < count_names(option->values); i++, attached = NULL) {
        if (!attached && words->next < words->end && strncmp(*words->next, "--", 2) != 0)
            attached = *words->next++;
        if (!attached || !*attached)
            return failure(STATUS_USAGE, "--%s needs %s", option->name, option->values);
        option->given[i] = attached;
    }
    return STATUS_OK;
}

static status_t take_words(const usage_t *usage, const char **operands, words_t words) {
    bool any_number = usage->operands && strstr(usage->operands, "...]");
    size_t wanted = any_number ? 0 : count_names(usage->operands);
    size_t taken = 0;
    bool options_ended = false;
    while (words.next < words.end) {
        const char *word = *words.next++;
        if (options_ended || word[0] != '-' || word[1] == '\0') {
            if (taken == wanted && !any_number)
                return failure(STATUS_USAGE, "unexpected argument \"%s\"", word);
            operands[taken++] = word;
        } else if (strcmp(word, "--") == 0) {
            options_ended = true;
        } else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
            print_help(usage);
            exit(exit_status_of(STATUS_OK));
        } else {
            TRY(take_option(usage, &words, word));
        }
    }
    if (taken < wanted)
        return failure(STATUS_USAGE, "%s needs %s", usage->command, usage->operands);
    return STATUS_OK;
}

status_t options_parse(const usage_t *usage, const char **operands, int argc, char **argv) {
    if (take_words(usage, operands, (words_t){argv + 1, argv + argc}) == STATUS_OK)
        return STATUS_OK;
    return failure(STATUS_USAGE, "%s; see czk %s --help", status_message(), usage->command);
}

static status_t number_within(uint64_t *number, const char *text, uint64_t least, uint64_t most,
                              const char *what) {
    if (!text)
        return STATUS_OK;
    errno = 0;
    uint64_t value = strtoull(text, NULL, 10);
    if (!*text || text[strspn(text, "0123456789")] || errno != 0 || value < least || value > most)
        return failure(STATUS_USAGE,
                       "%s must be a whole number from %" PRIu64 " to %" PRIu64 ", not \"%s\"",
                       what, least, most, text);
    *number = value;
    return STATUS_OK;
}

status_t option_number(uint64_t *number, const char *text, uint64_t most, const char *what) {
    return number_within(number, text, 0, most, what);
}

status_t option_count(uint64_t *number, const char *text, uint64_t most, const char *what) {
    return number_within(number, text, 1, most, what);
}

int exit_status_of(status_t status) {
    if (status == STATUS_OK && (fflush(stdout) != 0 || ferror(stdout)))
        status = failure_errno(STATUS_IO, "cannot write to standard output");
    if (status == STATUS_OK)
        return EXIT_DONE;
    log_error("%s", status_message());
    return status == STATUS_USAGE ? EXIT_USAGE : EXIT_FAILED;
}
