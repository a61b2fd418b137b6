/* Where the engine's log goes: stdout, and `observability.error_sinks` for its errors.
 *
 * Each sink that could hold the engine up has a spool. A sink's own failure is a plain warning on
 * stdout and never an error, so it cannot feed itself. */
#pragma once

#include "core/base/error.h"
#include "export/telemetry/options.h"

typedef struct tw_sinks tw_sinks;

/* Takes the log over. Both calls are made while no other thread logs. Returns NULL with `err` set
 * when a file cannot be written. */
tw_sinks *tw_sinks_open(const tw_telemetry_options *options, tw_error *err);
/* Gives each sink a last chance, then gives the log back. */
void tw_sinks_close(tw_sinks *sinks);
