/* Deciding input rows without an engine: no store, no queue, no export. */
#pragma once

#include "core/app/command.h"
#include "core/app/input.h"

/* `decision` lasts for the call. */
typedef void tw_offline_fn(void *context, size_t row, const tw_decision *decision);

/* Decides each row as `:score` would, with the call's scorer and policies, and hands the decisions
 * to `each` in the rows' order. Up to server.workers rows are with a remote judge at once. Stops at
 * a wrong key, model or URL; a judge that is only down gives `fallback` decisions. */
TW_MUST_USE bool tw_offline_decide(tw_call *call, const tw_input_row *rows, size_t count,
                                   tw_offline_fn *each, void *context, tw_error *err);

/* Teaches the call's local judge the labelled rows of `file`; rows without a label are passed over.
 * Fails on a label it does not know, and when there is none at all. */
TW_MUST_USE bool tw_offline_train(tw_call *call, const char *file, tw_error *err);
