/* The back end that both programs export to. It counts the spans that arrive of each trace. */
#pragma once

#include "tests/bench/load.h"

typedef struct bench_sink bench_sink;

bench_sink *sink_start(const bench_load *load);
void sink_stop(bench_sink *sink);
const char *sink_url(bench_sink *sink);
/* Waits until every trace that the policies keep has arrived whole; fails if arrivals stop. */
void sink_await_kept(bench_sink *sink, const char *who);
/* Fails if a trace arrived in part or twice, or is one the policies drop and `others_allowed` is
 * false. Returns how many arrived. */
size_t sink_check(bench_sink *sink, const char *who, bool others_allowed);
