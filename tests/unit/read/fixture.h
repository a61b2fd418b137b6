/* Hand-written traces for the reader's tests. In every text here, ' stands for ". */
#pragma once

#include <criterion/criterion.h>

#include "core/trace/read/reader.h"
#include "tests/support/span_builder.h"

#define ATTRIBUTES(...) .attributes = ((const char *const[]){__VA_ARGS__, NULL})
#define SPAN(...) read_add_span((tw_test_span){__VA_ARGS__})

extern tw_arena read_arena;
extern tw_reader_options read_options;

/* A span with no start time starts after those added before it. */
void read_add_span(tw_test_span span);
/* One ResourceSpans or ResourceLogs in OTLP/JSON, of trace 0. $TRACE stands for the trace's id. */
void read_add_json(tw_signal signal, const char *resource);
/* Forgets the spans added so far, and returns them as a trace. */
const tw_trace *read_take_trace(void);
/* Both take the trace. `members` are some of what `tailwise inspect` prints; null means absent. */
void read_expect(const char *members);
void read_expect_no_run(void);
/* The suites' `fini`. */
void read_clean_up(void);
