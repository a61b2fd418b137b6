#include "core/base/log.h"

#include "core/base/metrics.h"

enum { REPEAT_INTERVAL_MS = 60000 };

static const char *const level_names[] = {"DEBUG", "INFO", "WARN", "ERROR"};
static tw_log_level lowest_level = TW_LOG_INFO;
static FILE *log_stream;
static tw_log_route route;

void tw_log_configure(tw_log_level lowest, FILE *stream)
{
    lowest_level = lowest;
    log_stream = stream;
}

bool tw_log_level_parse(const char *name, tw_log_level *level)
{
    for (*level = TW_LOG_DEBUG; *level <= TW_LOG_ERROR; ++*level)
        if (strcasecmp(name, level_names[*level]) == 0) return true;
    return false;
}

bool tw_log_enabled(tw_log_level level)
{
    return level >= lowest_level;
}

cJSON *tw_log_begin(tw_arena *arena, tw_log_level level, const char *message)
{
    cJSON *line = tw_json_add_object(arena, NULL, NULL);
    tw_json_add_text(arena, line, "time", tw_wall_format(arena, tw_wall_now(), true));
    tw_json_add_text(arena, line, "level", tw_str_of(level_names[level]));
    tw_json_add_text(arena, line, "msg", tw_str_of(message));
    return line;
}

void tw_log_set_route(tw_log_route new_route)
{
    route = new_route;
}

static tw_str print_line(tw_arena *arena, const cJSON *line)
{
    return tw_str_format(arena, "%s\n", tw_json_print(arena, line).ptr);
}

void tw_log_lines(tw_str lines)
{
    FILE *stream = log_stream ? log_stream : stdout;
    if (!lines.len) return;
    if (route.write)
        route.write(route.context, lines);
    else if (fwrite(lines.ptr, 1, lines.len, stream))
        fflush(stream);
}

static void end_line(tw_arena *arena, tw_log_level level, const cJSON *line)
{
    bool is_error = level >= TW_LOG_WARN && tw_json_get(line, "kind");
    tw_str text = print_line(arena, line);
    if (is_error && route.take_error) route.take_error(route.context, text);
    if (tw_log_enabled(level) && !(is_error && route.leaves_errors_out)) tw_log_lines(text);
    tw_arena_fini(arena);
}

static void add_fields(tw_arena *arena, cJSON *line, const tw_log_field *fields, size_t count)
{
    for (const tw_log_field *field = fields; field < fields + count; field++) {
        if (field->is_number) tw_json_add_int(arena, line, field->key, field->number);
        if (field->text.ptr) tw_json_add_text(arena, line, field->key, field->text);
    }
}

void tw_log_write(tw_log_level level, const char *message, const tw_log_field *fields, size_t count)
{
    if (!tw_log_enabled(level) && level < TW_LOG_WARN) return;
    tw_arena arena = {0};
    cJSON *line = tw_log_begin(&arena, level, message);
    add_fields(&arena, line, fields, count);
    end_line(&arena, level, line);
}

void tw_log_report(tw_log_level level, const char *component, const char *operation,
                   const tw_error *err, const tw_log_field *fields, size_t count)
{
    const char *kind = tw_error_kind_name(err->kind);
    TW_METRIC_ADD(TW_METRIC_ERRORS, 1, component, kind);
    tw_arena arena = {0};
    cJSON *line = tw_log_begin(&arena, level, operation);
    add_fields(&arena, line,
               TW_FIELDS(TW_TEXT("kind", kind), TW_TEXT("component", component),
                         TW_TEXT("error", err->message)));
    add_fields(&arena, line, fields, count);
    end_line(&arena, level, line);
}

uint64_t tw_log_limit_pass(tw_log_limit *limit, tw_mono now)
{
    limit->unlogged++;
    int64_t until = limit->quiet_until_ms;
    if (now.ms < until
        || !atomic_compare_exchange_strong(&limit->quiet_until_ms, &until,
                                           now.ms + REPEAT_INTERVAL_MS))
        return 0;
    return atomic_exchange(&limit->unlogged, 0);
}

void tw_log_report_seldom(tw_log_limit *limit, const char *component, const char *operation,
                          const tw_error *err)
{
    uint64_t failures = tw_log_limit_pass(limit, tw_mono_now());
    if (failures)
        TW_REPORT(TW_LOG_WARN, component, operation, err, TW_INT("failures", failures));
    else
        TW_METRIC_ADD(TW_METRIC_ERRORS, 1, component, tw_error_kind_name(err->kind));
}
