#include "core/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const struct {
    const char *name;
    bool retryable;
} kinds[] = {
    [TW_OK] = {"ok", false},
    [TW_INTERNAL] = {"internal", false},
    [TW_INVALID] = {"invalid", false},
    [TW_TOO_LARGE] = {"too_large", false},
    [TW_UNSUPPORTED] = {"unsupported", false},
    [TW_UNSCORABLE] = {"unscorable", false},
    [TW_REJECTED] = {"rejected", false},
    [TW_MISCONFIGURED] = {"misconfigured", true},
    [TW_UNAVAILABLE] = {"unavailable", true},
    [TW_TIMEOUT] = {"timeout", true},
    [TW_FULL] = {"full", true},
    [TW_CORRUPT] = {"corrupt", false},
    [TW_NOT_FOUND] = {"not_found", false},
};

void tw_error_set(tw_error *err, tw_error_kind kind, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
    err->kind = kind;
}

void tw_error_prefix(tw_error *err, const char *format, ...)
{
    tw_error cause = *err;
    char context[sizeof err->message];
    va_list args;
    va_start(args, format);
    vsnprintf(context, sizeof context, format, args);
    va_end(args);
    tw_error_set(err, cause.kind, "%s: %s", context, cause.message);
}

const char *tw_error_kind_name(tw_error_kind kind)
{
    return kinds[kind].name;
}

bool tw_error_retryable(const tw_error *err)
{
    return kinds[err->kind].retryable;
}
