/* The FILE arguments of a command: JSON or JSON Lines in the API's shape, or OTLP bodies; plain,
 * .gz or .zst; "-" is standard input. */
#pragma once

#include "core/trace/read/reader.h"

/* A run in the API's shape, or a trace gathered from all the OTLP files. */
typedef struct {
    const tw_run *run;     /* NULL for a trace that is not an agent run */
    tw_run_extras extras;  /* of a JSON row */
    tw_str json;           /* a JSON row as written */
    const tw_trace *trace; /* NULL for a JSON row */
} tw_input_row;

typedef struct {
    tw_input_row *rows; /* JSON rows in file order, then traces in order of first appearance */
    size_t row_count;
    tw_otlp_body *bodies; /* the OTLP requests, in file order, as plain protobuf */
    size_t body_count;
} tw_input;

/* Everything lives in `arena`. The error names the file, and the line of a bad row. */
TW_MUST_USE bool tw_input_read(tw_arena *arena, tw_names files, const tw_reader_options *options,
                               tw_input *input, tw_error *err);
/* One file's contents, decompressed. */
TW_MUST_USE bool tw_input_load(tw_arena *arena, const char *path, tw_str *contents, tw_error *err);
