/* The inside of a redactor. */
#pragma once

#include <nettle/hmac.h>

#include "core/trace/redact/redact.h"
#include "core/trace/regex.h"
#include "core/trace/secrets.h"

typedef enum {
    TW_REDACT_MASK,
    TW_REDACT_DELETE,
    TW_REDACT_HASH,
    TW_REDACT_LENGTH
} tw_redact_action;

/* OpenInference's own marker, which tells the reader that content was withheld. */
#define TW_REDACTED TW_STR("__REDACTED__")

/* Exactly one of `glob`, `pattern` and `builtin` is set. */
typedef struct {
    tw_redact_action action;
    const char *label; /* in its stand-ins */
    tw_str mask;
    tw_str glob;
    const tw_regex *pattern;
    tw_secret_kind builtin;
} tw_redact_rule;

typedef struct {
    tw_redact_rule *items;
    size_t count;
} tw_redact_rules;

struct tw_redactor {
    tw_redact_rules attributes, patterns, builtins;
    unsigned kinds; /* of the built-ins */
    bool needs_stored_key;
    struct hmac_sha256_ctx keyed;
};

/* The work on one request. */
typedef struct {
    const tw_redactor *redactor;
    tw_arena *arena; /* holds the results */
    size_t hidden, given_up;
} tw_redaction;

/* Adds what it counted to the metrics. */
void tw_redaction_end(const tw_redaction *redaction);

void tw_redactor_set_key(tw_redactor *redactor, tw_str key);
/* NULL when no `attribute` rule matches the name. */
const tw_redact_rule *tw_redactor_rule_for(const tw_redactor *redactor, tw_str name);
/* What takes the place of `value`. It needs no escaping in JSON. */
tw_str tw_redact_stand_in(tw_redaction *redaction, const tw_redact_rule *rule, tw_str value);

bool tw_redact_search(tw_redaction *redaction, tw_str name, tw_str source, tw_str *text);

/* Applies the patterns and built-ins to `text`, and returns whether it changed. `name` is that of
 * the field that holds it, if that is one for credentials, and else empty. */
static inline bool tw_redact_text(tw_redaction *redaction, tw_str name, tw_str *text)
{
    bool any_length = name.len || redaction->redactor->patterns.count;
    return text->len >= (any_length ? 1 : TW_SECRET_MIN_BYTES)
           && tw_redact_search(redaction, name, *text, text);
}
