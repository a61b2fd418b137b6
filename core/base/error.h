/* The one error type: a kind for code and a message for people.
 *
 * The adapter that sees a failure picks the kind. Callers add context, and whoever handles the
 * error logs it, once. */
#pragma once

#include <stdbool.h>

#include "core/base/check.h"

typedef enum {
    TW_OK,
    TW_INTERNAL,      /* our own fault */
    TW_INVALID,       /* malformed input or configuration */
    TW_TOO_LARGE,     /* past a stated limit, ours or a peer's */
    TW_UNSUPPORTED,   /* a content type or encoding we do not take */
    TW_UNSCORABLE,    /* well-formed, but not an agent run */
    TW_REJECTED,      /* a peer refused this one item; sending it again will not help */
    TW_MISCONFIGURED, /* a peer refused our key, model or URL; every item would fail */
    TW_UNAVAILABLE,   /* a peer or the disk is down or overloaded */
    TW_TIMEOUT,
    TW_FULL,
    TW_CORRUPT, /* stored bytes failed their checksum */
    TW_NOT_FOUND,
} tw_error_kind;

typedef struct {
    tw_error_kind kind;
    char message[400];
} tw_error;

void tw_error_set(tw_error *err, tw_error_kind kind, const char *format, ...) TW_PRINTF(3, 4);
/* Puts "context: " in front of the message. */
void tw_error_prefix(tw_error *err, const char *format, ...) TW_PRINTF(2, 3);

/* Both are false, so that a function can `return tw_fail(...)`. */
#define tw_fail(...) (tw_error_set(__VA_ARGS__), false)
#define tw_wrap(...) (tw_error_prefix(__VA_ARGS__), false)

/* The `kind` in logs and the `error.type` label in metrics. */
const char *tw_error_kind_name(tw_error_kind kind);

/* True when the item is blameless, so the same attempt may succeed later. */
bool tw_error_retryable(const tw_error *err);
