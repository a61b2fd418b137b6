/* From the settings to a connection: servers, credentials and TLS. */
#pragma once

#include <nats/nats.h>

#include "core/base/error.h"
#include "core/base/str.h"
#include "net/bridge/options.h"

/* Connections made from the result never reconnect, so nothing is ever sent late. NULL on
 * failure. */
natsOptions *tw_login_prepare(const tw_bridge_options *options, tw_error *err);
/* Says why the thread's last call of libnats gave `status`, with nothing secret of `url`. */
void tw_login_explain(const char *url, natsStatus status, tw_error *err);
/* The servers without their credentials. */
tw_str tw_login_servers(tw_arena *arena, const char *url);
/* The public key of the user seed in `text`. `.ptr` is NULL if there is no such seed. */
tw_str tw_nkey_public(tw_arena *arena, tw_str text);
