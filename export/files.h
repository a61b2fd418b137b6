/* An exporter's directory of OTLP files.
 *
 * Requests are appended to a hidden draft, each as one checksummed zstd frame, and synced. A draft
 * that is large or old enough is renamed to NAME-TIME-ID.otlp.zst, so a file with such a name is
 * always whole. Joined together, its frames are one OTLP traces request. A draft that a crash left
 * is cut back to its last whole frame. For one thread at a time. */
#pragma once

#include "core/base/http_client.h"
#include "export/options.h"

/* Before compression. One span that is larger still gets a file. */
#define TW_FILES_MAX_BYTES (16 * TW_MIB)

typedef struct tw_files tw_files;

/* Makes the directory if need be, and finishes any draft. It is closed with `arena`. NULL when the
 * directory cannot be written to. */
tw_files *tw_files_open(tw_arena *arena, const tw_exporter_options *exporter, tw_error *err);

/* On disk when this returns true; else fails with TW_UNAVAILABLE. A timer on `http` finishes the
 * draft after `rotate_after`, or when it is cancelled. */
TW_MUST_USE bool tw_files_append(tw_files *files, tw_http *http, tw_str request, tw_error *err);
