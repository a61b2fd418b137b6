/* The `redact` rules, applied to what comes in before anything else sees it.
 *
 * A redactor is compiled once and then used from any thread. NULL stands for no rules, and changes
 * nothing. Redaction cannot fail: text that a pattern cannot finish searching is hidden whole. */
#pragma once

#include "core/base/settings.h"
#include "core/trace/otlp_scan.h"
#include "core/trace/run.h"

typedef struct tw_redactor tw_redactor;

/* `rules` may be NULL. `key_variable` names the variable that holds the key of `hash`, or is "".
 * The result lives in `problems->arena`. */
tw_redactor *tw_redactor_compile(const cJSON *rules, const char *key_variable,
                                 tw_problems *problems);

/* Takes the key from the store's directory, if a rule hashes and no variable gave one. With
 * `create`, makes it there if there is none. Until then the key is one for this process alone.
 * Call it before the redactor is shared. */
bool tw_redactor_load_key(tw_redactor *redactor, const char *store_dir, bool create, tw_error *err);

/* An export request, which need not have been checked: what is malformed stays malformed. The
 * result is `protobuf` itself when nothing matched, and else lives in `arena`. */
tw_str tw_redact_otlp(const tw_redactor *redactor, tw_arena *arena, tw_signal signal,
                      tw_str protobuf);
/* Decodes `body` as tw_otlp_decode does, and makes it the redacted protobuf. */
TW_MUST_USE bool tw_redact_body(const tw_redactor *redactor, tw_arena *arena, tw_otlp_body *body,
                                tw_error *err);

/* Changes a run that was read from JSON, in place. It stays one that the API would accept. */
void tw_redact_run(const tw_redactor *redactor, tw_arena *arena, tw_run *run);
