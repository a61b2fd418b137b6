/* Telling a trace that crashes the process from the bystanders.
 *
 * A thread names the trace that it is working on. If that very thread then dies of a fault, the
 * name goes into a file beside the store. A kill, a shutdown or another thread's fault blames
 * nobody. */
#pragma once

#include "core/base/error.h"
#include "core/base/str.h"

enum { TW_CRASHES_TO_CONDEMN = 3 };

/* Reads the earlier crashes and starts to record new ones. One store at a time. */
TW_MUST_USE bool tw_crashes_open(const char *dir, tw_error *err);
/* After a clean stop, so that a trace replayed on a later version gets its chance. */
void tw_crashes_forget(void);
void tw_crashes_close(void);

/* Blames `name` for this thread's faults until the next call. Fails, blaming nobody, when the trace
 * has crashed the process too often to be tried again. */
TW_MUST_USE bool tw_crashes_watch(tw_str name, tw_error *err);
void tw_crashes_unwatch(void);
