/* Environment variables in a block pasted from the OpenTelemetry Collector's configuration. */
#pragma once

#include "core/base/settings.h"

/* Rewrites every string under `node`: ${env:NAME}, ${NAME} and ${env:NAME:-default} expand, once,
 * and $$ is $. An unset variable with no default is a problem. */
void tw_expand_variables(tw_problems *problems, cJSON *node, const char *path);
/* Notes each ${...} under `node`, where nothing expands. */
void tw_note_unexpanded(tw_problems *problems, const cJSON *node, const char *path);
