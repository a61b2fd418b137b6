/* The captures under tests/fixtures/otlp, and checking runs against a capture's expected.json. */
#pragma once

#include "core/base/json.h"
#include "core/trace/otlp_scan.h"

typedef struct {
    const char *name;
    const cJSON *expected;
    tw_names files; /* the paths of its requests, in order of arrival */
} tw_capture;

/* Every capture, by name. Everything lives in `arena`. */
tw_capture *tw_captures_load(tw_arena *arena, size_t *count);
/* The same seed gives the same order. */
void tw_capture_shuffle(tw_capture *capture, uint64_t seed);
/* The request in one of a capture's files, as it was sent. */
tw_otlp_body tw_capture_body(tw_arena *arena, const char *path);

/* `runs` is an array of what `tailwise inspect` prints, for all of the capture's traces. Returns
 * one line for each difference, or "". */
const char *tw_capture_compare(tw_arena *arena, const tw_capture *capture, const cJSON *runs);
