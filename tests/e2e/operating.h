/* Running the commands that operate a rig's store. */
#pragma once

#include "core/base/json.h"
#include "tests/e2e/scenario.h"

/* Adds the rig's -config. */
tw_rig_result tw_operate(tw_rig *rig, const char *const *arguments);
/* The same with -json, asserting success. */
const cJSON *tw_operate_json(tw_rig *rig, const char *const *arguments);
/* Asserts that it fails and says `why`. */
void tw_operate_refused(tw_rig *rig, const char *why, const char *const *arguments);

/* `path` is keys and indexes with dots between them: "runs.0.trace_id". */
const cJSON *tw_at(const cJSON *json, const char *path);
/* Compares a string's content, or the JSON of anything else. */
void tw_expect_at(tw_rig *rig, const cJSON *json, const char *path, const char *expected);
/* Repeats a command until tw_expect_at would pass. */
const cJSON *tw_await_at(tw_rig *rig, const char *const *arguments, const char *path,
                         const char *expected);
