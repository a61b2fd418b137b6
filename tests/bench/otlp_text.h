#pragma once

#include "core/base/buf.h"

/* Appends the OTLP/JSON form of a traces request whose repeated fields are each contiguous. */
void otlp_text_put(tw_buf *out, tw_str protobuf);
