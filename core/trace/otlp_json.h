/* OTLP/JSON to protobuf, in one pass and with no tree. */
#pragma once

#include "core/base/json_reader.h"
#include "core/trace/span.h"

/* Appends the protobuf form of the request that `reader` is at. Keys may be lowerCamelCase or
 * snake_case, enums numbers or names, and unknown keys are skipped. Fails with TW_INVALID, naming
 * the field; syntax errors are left for the caller's tw_json_read_end. */
TW_MUST_USE bool tw_otlp_from_json(tw_buf *out, tw_signal signal, tw_json_reader *reader,
                                   tw_error *err);
