#include <new>
#include <string>
#include <vector>

/* Compiled in, so that the program needs no further shared library. */
#define TOML_HEADER_ONLY 1
#define TOML_ENABLE_FORMATTERS 0
/* Bad syntax can trip the library's own assertions before it reports the error. */
#define TOML_ASSERT(condition) static_assert(true)
#include <toml++/toml.h>

/* Last, because its macro `failure` is also a name in the C++ library. */
#include "cli/toml.h"

namespace {

/* The library bounds the nesting of brackets, but recurses without a bound through dotted names. */
constexpr size_t MOST_DOTS = 4096;

/* The line of the first dot too many, or 0. */
uint32_t line_past_most_dots(std::string_view text) {
    uint32_t line = 1;
    size_t dots = 0;
    for (char character : text) {
        line += character == '\n' ? 1 : 0;
        if (character == '.' && ++dots > MOST_DOTS)
            return line;
    }
    return 0;
}

toml_value_t convert(const toml::node &node) {
    toml_value_t value{};
    value.line = node.source().begin.line;
    if (const auto *string = node.as_string()) {
        value.type = string->get().find('\0') == std::string::npos ? VALUE_STRING : VALUE_OTHER;
        value.string = string->get().c_str();
    } else if (const auto *integer = node.as_integer()) {
        value.type = VALUE_INTEGER;
        value.integer = integer->get();
    } else if (node.is_boolean()) {
        value.type = VALUE_BOOLEAN;
    }
    return value;
}

status_t walk(const toml::node &node, const std::string &key, toml_visit_t visit, void *context) {
    if (const auto *table = node.as_table()) {
        for (const auto &[name, child] : *table)
            TRY(walk(child, key + (key.empty() ? "" : ".") + std::string(name), visit, context));
        return STATUS_OK;
    }
    toml_value_t value = convert(node);
    std::vector<toml_value_t> items;
    if (const auto *list = node.as_array()) {
        for (const toml::node &item : *list)
            items.push_back(convert(item));
        value.type = VALUE_LIST;
        value.items = items.data();
        value.count = items.size();
    }
    return visit(context, key.c_str(), &value);
}

} // namespace

status_t toml_walk(uint32_t *bad_line, const char *text, size_t length, toml_visit_t visit,
                   void *context) {
    *bad_line = line_past_most_dots({text, length});
    if (*bad_line != 0)
        return failure(STATUS_USAGE, "the file has over %zu dots, and each may nest a table",
                       MOST_DOTS);
    try {
        return walk(toml::parse(std::string_view(text, length)), "", visit, context);
    } catch (const toml::parse_error &error) {
        *bad_line = error.source().begin.line;
        return failure(STATUS_USAGE, "%s", error.what());
    } catch (const std::bad_alloc &) {
        return failure(STATUS_NO_MEMORY, "out of host memory for the config file");
    }
}
