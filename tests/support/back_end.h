/* A scripted OTLP/HTTP back end on loopback, which files the spans it accepts under their traces.
 * For the test's own thread. */
#pragma once

#include "core/trace/trace.h"
#include "tests/support/mock_server.h"

typedef struct tw_back_end tw_back_end;

/* It accepts everything until told otherwise. */
tw_back_end *tw_back_end_start(void);
void tw_back_end_stop(tw_back_end *back_end);
const char *tw_back_end_url(tw_back_end *back_end);
/* For the raw requests, and to hold answers. Script it only through the two calls below. */
tw_mock *tw_back_end_mock(tw_back_end *back_end);

/* A request's spans count as accepted when its answer is a 2xx. */
void tw_back_end_script(tw_back_end *back_end, tw_mock_handler *handler, void *context);
void tw_back_end_answer(tw_back_end *back_end, unsigned status);

/* What has been accepted so far. Traces move at the next call of these four. */
const tw_trace_set *tw_back_end_traces(tw_back_end *back_end);
/* How many accepted spans were copies of earlier ones. */
size_t tw_back_end_repeats(tw_back_end *back_end);
/* The trace, once it has at least `span_count` spans. Fails the test at the deadline. */
const tw_trace *tw_back_end_await(tw_back_end *back_end, tw_trace_id id, size_t span_count);
/* NULL if no span of it has been accepted. */
const tw_trace *tw_back_end_find(tw_back_end *back_end, tw_trace_id id);

/* Waits for `count` different traces. Fails the test when nothing arrives for the deadline. */
const tw_trace_set *tw_back_end_await_traces(tw_back_end *back_end, size_t count);

/* The span that has `eval.decision`; NULL if none does. Fails the test if several do. */
const tw_span *tw_marked_span(const tw_trace *trace);
