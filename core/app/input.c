#include "core/app/input.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/app/pieces.h"
#include "core/base/file.h"
#include "core/trace/otlp_json.h"
#include "core/trace/redact/redact.h"

#define MAX_FILE_BYTES (8192 * TW_MIB)
/* An archive's file is often compressed again on its way. */
enum { MAX_COMPRESSIONS = 3 };

typedef struct {
    tw_arena *arena;
    tw_input *input;
    tw_trace_set traces;
    const tw_redactor *redactor;
    size_t metrics_requests;
} gatherer;

/* By content, since standard input has no name. */
static tw_encoding encoding_of(tw_str bytes)
{
    if (tw_str_starts(bytes, TW_STR("\x1F\x8B"))) return TW_ENCODING_GZIP;
    if (tw_str_starts(bytes, TW_STR("\x28\xB5\x2F\xFD"))) return TW_ENCODING_ZSTD;
    return TW_ENCODING_NONE;
}

/* The name of a wrapping that is not read; else NULL. */
static const char *wrapping_of(tw_str bytes)
{
    enum { TAR_MAGIC_AT = 257 };
    if (tw_str_starts(bytes, TW_STR("\3757zXZ"))) return "xz";
    if (tw_str_starts(bytes, TW_STR("BZh"))) return "bzip2";
    if (tw_str_starts(bytes, TW_STR("PK\3\4"))) return "zip";
    /* A tar file starts with a name, where OTLP starts with a newline. JSON holds no NUL. */
    bool is_tar = tw_str_starts(tw_str_skip(bytes, TAR_MAGIC_AT), TW_STR("ustar"))
                  && bytes.ptr[0] != '\n' && memchr(bytes.ptr, 0, TAR_MAGIC_AT);
    return is_tar ? "tar" : NULL;
}

bool tw_input_load(tw_arena *arena, const char *path, tw_str *contents, tw_error *err)
{
    tw_buf file = {0};
    bool ok = tw_file_read(path, &file, err);
    for (size_t i = 0; ok && i < MAX_COMPRESSIONS; i++) {
        tw_encoding encoding = encoding_of(tw_buf_str(&file));
        if (encoding == TW_ENCODING_NONE) break;
        tw_buf plain = {0};
        ok = tw_decompress(&plain, encoding, tw_buf_str(&file), MAX_FILE_BYTES, err)
             || tw_wrap(err, "%s", path);
        tw_buf_fini(&file);
        file = plain;
    }
    tw_arena_own(arena, file.ptr, free);
    *contents = tw_buf_str(&file);
    const char *wrapping = ok ? wrapping_of(*contents) : NULL;
    if (!wrapping) return ok;
    return tw_fail(err, TW_INVALID,
                   "%s is in %s format; unpack it first. Only gzip and zstd are read", path,
                   wrapping);
}

static bool add_body(gatherer *self, tw_signal signal, tw_str protobuf, tw_error *err)
{
    tw_pieces pieces = tw_request_pieces(self->arena, protobuf);
    for (size_t i = 0; i < pieces.count; i++) {
        tw_otlp_body body = {
            signal, .bytes = tw_redact_otlp(self->redactor, self->arena, signal, pieces.items[i])};
        if (!tw_trace_set_add(&self->traces, self->arena, &body, err)) return false;
        *TW_PUSH(self->arena, self->input->bodies, self->input->body_count) = body;
    }
    return true;
}

typedef enum { A_RUN, SPANS, LOGS, METRICS } json_shape;

/* Looks ahead, on a copy of the reader, for the key that makes an object an OTLP request. */
static json_shape shape_of(tw_json_reader reader)
{
    reader.key = (tw_buf){0};
    json_shape shape = A_RUN;
    tw_json_value value = tw_json_read(&reader);
    bool is_object = value.kind == TW_JSON_OBJECT;
    for (tw_str key; is_object && tw_json_read_member(&reader, &key, &value);) {
        if (tw_str_is(key, "resourceSpans") || tw_str_is(key, "resource_spans")) shape = SPANS;
        if (tw_str_is(key, "resourceLogs") || tw_str_is(key, "resource_logs")) shape = LOGS;
        if (tw_str_is(key, "resourceMetrics") || tw_str_is(key, "resource_metrics"))
            shape = METRICS;
        if (shape != A_RUN || tw_str_is(key, "question")) break;
        tw_json_skip(&reader, value);
    }
    tw_buf_fini(&reader.key);
    return shape;
}

static bool add_json_value(gatherer *self, tw_json_reader *reader, tw_error *err)
{
    json_shape shape = shape_of(*reader);
    if (shape == METRICS) {
        tw_json_skip(reader, tw_json_read(reader));
        self->metrics_requests++;
        return true;
    }
    if (shape != A_RUN) {
        tw_signal signal = shape == LOGS ? TW_SIGNAL_LOGS : TW_SIGNAL_SPANS;
        tw_buf protobuf = {0};
        bool ok = tw_otlp_from_json(&protobuf, signal, reader, err);
        tw_str bytes = tw_buf_finish(&protobuf, self->arena);
        return ok && add_body(self, signal, bytes, err);
    }
    const char *start = reader->at;
    tw_run *run = TW_NEW(self->arena, tw_run, 1);
    tw_input_row *row = TW_PUSH(self->arena, self->input->rows, self->input->row_count);
    row->run = run;
    if (!tw_run_read_json(self->arena, reader, run, &row->extras, err)) return false;
    tw_redact_run(self->redactor, self->arena, run);
    row->json = (tw_str){start, (size_t)(reader->at - start)};
    return true;
}

/* Values one after another, or the elements of one array. */
static bool add_json(gatherer *self, tw_str text, tw_error *err)
{
    tw_json_reader reader = tw_json_reader_of(text);
    bool in_array = tw_json_read_more(&reader) && *reader.at == '[', ok = true;
    if (in_array) tw_json_read(&reader);
    const char *start = reader.at;
    while (ok && (!in_array || tw_json_read_next(&reader)) && tw_json_read_more(&reader)) {
        start = reader.at;
        ok = add_json_value(self, &reader, err);
    }
    if (ok) return tw_json_read_end(&reader, err);
    return tw_json_read_close(&reader, err)
           && tw_wrap(err, "line %zu", tw_json_line_of(&reader, start));
}

static bool add_file(gatherer *self, const char *path, tw_error *err)
{
    tw_str contents;
    if (!tw_input_load(self->arena, path, &contents, err)) return false;
    if (!tw_str_trim(contents).len) fprintf(stderr, "tailwise: %s is empty\n", path);
    tw_signal signal = strstr(basename(path), ".logs.") ? TW_SIGNAL_LOGS : TW_SIGNAL_SPANS;
    /* Protobuf requests start with the byte of a newline, as does JSON after a blank line. */
    bool may_be_protobuf = tw_str_starts(contents, TW_STR("\n"));
    if (may_be_protobuf && add_body(self, signal, contents, err)) return true;
    tw_str text = tw_str_trim(contents);
    bool may_be_json = !may_be_protobuf || !text.len || text.ptr[0] == '{' || text.ptr[0] == '[';
    return (may_be_json && add_json(self, contents, err)) || tw_wrap(err, "%s", path);
}

bool tw_input_read(tw_arena *arena, tw_names files, const tw_reader_options *options,
                   tw_input *input, tw_error *err)
{
    gatherer self = {.arena = arena, .input = input, .redactor = options->redactor};
    *input = (tw_input){0};
    for (size_t i = 0; i < files.count; i++)
        if (!add_file(&self, files.items[i], err)) return false;
    if (self.metrics_requests)
        fprintf(stderr, "tailwise: OTLP metrics requests left out: %zu\n", self.metrics_requests);
    for (size_t i = 0; i < self.traces.count; i++) {
        tw_input_row *row = TW_PUSH(arena, input->rows, input->row_count);
        tw_run *run = TW_NEW(arena, tw_run, 1);
        row->trace = &self.traces.traces[i];
        if (tw_run_read(arena, options, row->trace, run, &(tw_error){0})) row->run = run;
    }
    return true;
}
