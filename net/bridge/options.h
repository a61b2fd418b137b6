/* The `queue` settings for NATS. Text is never NULL. */
#pragma once

#include <stdint.h>

typedef struct {
    const char *url; /* one or more, with commas between; empty for no bridge. May hold secrets */
    int64_t connect_timeout_ms, replicas;
    const char *credentials_file, *nkey_seed_file, *user, *password_env, *token_env;
    const char *ca_file, *cert_file, *key_file;
} tw_bridge_options;
