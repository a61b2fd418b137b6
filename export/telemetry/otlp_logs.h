/* Lines of our own log as OTLP log records: `msg` is the body, and the fields are attributes. */
#pragma once

#include "core/base/buf.h"

/* Appends an ExportLogsServiceRequest with one record for each of `lines`. */
void tw_log_lines_encode(tw_buf *out, tw_pairs resource_attributes, tw_str lines);
