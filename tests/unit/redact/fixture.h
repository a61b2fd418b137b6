/* Redactors for tests. Each test is a process of its own. */
#pragma once

#include <criterion/criterion.h>

#include "core/trace/redact/redact.h"

#define BUILTINS "[{builtin: email}, {builtin: card}, {builtin: iban}, {builtin: secret}]"
/* Keys are put together from this so that no scanner takes a test for a leak. */
#define KEY_BODY "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"

extern tw_arena redact_arena;

void redact_fixture_release(void);
/* `rules` is the YAML of the `redact` list, and must be valid. */
tw_redactor *redactor_of(const char *rules);
tw_str redacted(const tw_redactor *redactor, tw_str text);
void expect_text(tw_str actual, const char *expected);
/* Each key becomes its value; a NULL value means that it stays. */
void expect_cases(const char *rules, const tw_pair *cases, size_t count);
