/* `eval` on labelled operations: how well the jevtraces model agrees with them. */
#pragma once

#include "core/app/command.h"

/* True when `path` is a regular file whose first row is an operation. It leaves a pipe unread. */
bool tw_eval_file_has_operations(const char *path);

/* Asks about each operation in the call's files once, prints the report, and returns the exit
 * status. A disagreement is no failure; a request that fails is. */
int tw_eval_operations(tw_call *call, bool json);
