/* HTTP headers from the configuration. A later one replaces an earlier one of the same name, in any
 * letter case. No problem quotes a value, or a name that is malformed and so may hold one. */
#pragma once

#include "core/base/settings.h"

/* From a mapping of names to values. */
void tw_headers_read(tw_problems *problems, const cJSON *node, const char *path, tw_pairs *headers);
/* From `variable`, in OpenTelemetry's form: name=value,name=value with percent-encoding. `at` and
 * `path` are the setting that names the variable. */
void tw_headers_read_variable(tw_problems *problems, const cJSON *at, const char *path,
                              const char *variable, tw_pairs *headers);
