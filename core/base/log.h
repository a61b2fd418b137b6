/* The log: one JSON object per line on stdout, with `time`, `level` and `msg`. Any thread.
 *
 *     TW_LOG(TW_LOG_INFO, "store opened", TW_TEXT("path", path), TW_INT("traces", count));
 */
#pragma once

#include <stdatomic.h>
#include <stdio.h>

#include "core/base/clock.h"
#include "core/base/json.h"

typedef enum { TW_LOG_DEBUG, TW_LOG_INFO, TW_LOG_WARN, TW_LOG_ERROR } tw_log_level;

/* A field with no key, or with text that is NULL, is left out. */
typedef struct {
    const char *key;
    tw_str text;
    int64_t number;
    bool is_number;
} tw_log_field;

#define TW_SLICE(name, value) ((tw_log_field){.key = (name), .text = (value)})
#define TW_TEXT(name, value) TW_SLICE(name, tw_str_of(value))
#define TW_INT(name, value) \
    ((tw_log_field){.key = (name), .number = (int64_t)(value), .is_number = true})
#define TW_FIELDS(...) \
    (tw_log_field[]){{0}, __VA_ARGS__}, TW_COUNT(((tw_log_field[]){{0}, __VA_ARGS__}))

#define TW_LOG(level, message, ...) tw_log_write(level, message, TW_FIELDS(__VA_ARGS__))
/* Reports a failed operation with its `kind`, `component` and `error`, and counts it. */
#define TW_REPORT(level, component, operation, err, ...) \
    tw_log_report(level, component, operation, err, TW_FIELDS(__VA_ARGS__))

/* Before any thread starts. */
void tw_log_configure(tw_log_level lowest, FILE *stream);
bool tw_log_level_parse(const char *name, tw_log_level *level);
bool tw_log_enabled(tw_log_level level);

/* Takes whole lines, each ending in a newline, on the thread that logs them. */
typedef void tw_log_writer(void *context, tw_str lines);

/* Where lines go in place of the stream. Errors are the lines from WARN up that have a `kind`. */
typedef struct {
    tw_log_writer *write;      /* NULL leaves the stream in use */
    tw_log_writer *take_error; /* gets every error, whatever the lowest level; may be NULL */
    bool leaves_errors_out;    /* of the log itself */
    void *context;
} tw_log_route;

/* While no other thread logs. A zeroed route is the default. */
void tw_log_set_route(tw_log_route route);

void tw_log_write(tw_log_level level, const char *message, const tw_log_field *fields,
                  size_t count);
void tw_log_report(tw_log_level level, const char *component, const char *operation,
                   const tw_error *err, const tw_log_field *fields, size_t count);

/* For lines with nested fields: start one, add to the object, and print it for tw_log_lines. */
cJSON *tw_log_begin(tw_arena *arena, tw_log_level level, const char *message);
/* Whole lines that were printed earlier, to go out together. */
void tw_log_lines(tw_str lines);

/* Lets a repeating event be logged once a minute. Zeroed is ready. */
typedef struct {
    _Atomic int64_t quiet_until_ms;
    _Atomic uint64_t unlogged;
} tw_log_limit;

/* Counts one event. Returns 0 to stay quiet, else the number of events since the last line. */
uint64_t tw_log_limit_pass(tw_log_limit *limit, tw_mono now);
/* TW_REPORT at WARN for a failure that repeats: each is counted, and one a minute is logged. */
void tw_log_report_seldom(tw_log_limit *limit, const char *component, const char *operation,
                          const tw_error *err);
