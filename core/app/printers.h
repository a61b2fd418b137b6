/* Parts of replies that more than one command prints. */
#pragma once

#include "core/app/store_client.h"
#include "core/app/table.h"

/* The lines of a reply's `decision`. */
void tw_decision_print(tw_arena *arena, const cJSON *reply);
/* The tables of its `policies`, fired rules, `checks` and `deliveries`. */
void tw_grounds_print(tw_arena *arena, const cJSON *reply);
/* A message with its headers and payload. */
tw_reply_printer tw_message_print;
