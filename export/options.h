/* One entry of `exporters`. Text is never NULL. */
#pragma once

#include "core/base/clock.h"

typedef enum { TW_SEND_KEPT, TW_SEND_ALL } tw_send;

typedef struct {
    const char *name, *endpoint, *ca_file;
    const char *headers_env;
    tw_pairs headers; /* with those of `headers_env` merged in */
    tw_pairs resource_attributes;
    int64_t queue_size, concurrency, max_deliver;
    tw_backoff backoff;
    int send;         /* a tw_send */
    const char *path; /* instead of `endpoint` */
    int64_t rotate_after_ms;
    struct tw_files *files; /* of `path`, while the pipeline is open */
    bool built_in;          /* the default Phoenix, which nobody asked for and may not exist */
} tw_exporter_options;
