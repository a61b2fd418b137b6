/* The action checks: what a judge is shown and asked about an agent that acts. Pure.
 *
 * `actions` is a manifest's. Each state is at most `limit` bytes. */
#pragma once

#include "score/judge/manifest.h"
#include "score/judge/page.h"

enum { TW_ACTION_CALLS_CHECKED = 10 };

/* Fills `calls` with the indexes of the run's last action calls, oldest first; returns how many. */
size_t tw_actions_to_check(const tw_run *run, tw_pairs actions,
                           size_t calls[TW_ACTION_CALLS_CHECKED]);

/* action_wrong: does this one call differ from what the user wanted? */
tw_questions tw_action_questions(tw_arena *arena);
tw_state tw_action_state(tw_arena *arena, const tw_run *run, tw_pairs actions, size_t call,
                         size_t limit);
tw_str tw_action_reason(tw_arena *arena, const tw_tool_call *call);

/* unhandled_request: two questions for each action, whether it was requested and then whether it
 * was handled. */
tw_questions tw_request_questions(tw_arena *arena, tw_pairs actions);
tw_state tw_request_state(tw_arena *arena, const tw_run *run, tw_pairs actions, size_t limit);
tw_str tw_request_reason(tw_arena *arena, const tw_pair *action);
