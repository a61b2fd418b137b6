#include "score/judge/actions.h"

#include "core/base/utf8.h"
#include "score/judge/grounding.h"

enum {
    LOOKUPS_SHOWN = 3,
    LOOKUP_BYTES = 2500,
    AGENT_TURN_CHARACTERS = 600,
    CONVERSATION_BYTES = 24000,
    TURN_PUNCTUATION_BYTES = 16,
    FAILED_OUTPUT_CHARACTERS = 200,
    REASON_CALL_CHARACTERS = 300,
};

static bool is_action(const tw_tool_call *call, tw_pairs actions)
{
    for (size_t i = 0; i < actions.count; i++)
        if (tw_str_is(call->name, actions.items[i].key)) return true;
    return false;
}

size_t tw_actions_to_check(const tw_run *run, tw_pairs actions,
                           size_t calls[TW_ACTION_CALLS_CHECKED])
{
    size_t count = 0;
    for (size_t i = run->call_count; i-- > 0 && count < TW_ACTION_CALLS_CHECKED;) {
        if (!is_action(&run->calls[i], actions)) continue;
        memmove(calls + 1, calls, count++ * sizeof *calls);
        calls[0] = i;
    }
    return count;
}

/* Lists the action calls from number `first` on. As a whole run's record, the list is numbered and
 * says why a call failed. */
static void add_actions(tw_page *page, const tw_run *run, tw_pairs actions, size_t first,
                        bool as_record, size_t later_bytes)
{
    tw_tool_call *calls = NULL;
    size_t count = 0;
    for (size_t i = first; i < run->call_count; i++)
        if (is_action(&run->calls[i], actions)) *TW_PUSH(page->arena, calls, count) = run->calls[i];
    tw_str *results = TW_NEW(page->arena, tw_str, count);
    for (size_t i = 0; as_record && i < count; i++)
        if (!tw_tool_call_ok(&calls[i]))
            results[i] = tw_utf8_first(tw_str_trim(calls[i].output), FAILED_OUTPUT_CHARACTERS);
    tw_gap gap = tw_page_choose_gap(page, calls, count, page->bytes + later_bytes);
    tw_page_add_calls(page, calls, count, gap, results, as_record);
}

tw_questions tw_action_questions(tw_arena *arena)
{
    tw_questions questions = {0};
    *TW_PUSH(arena, questions.items, questions.count) = tw_question_noul(
        arena, TW_ACTION_WRONG,
        TW_STR("Look only at the call under ACTION; the later actions may take care of the user's "
               "other requests. Is any of its arguments, such as the item, option, order, account, "
               "recipient, amount, date, address or means of payment, different from what the user "
               "wanted?"));
    return questions;
}

static void add_lookups(tw_page *page, const tw_run *run, tw_pairs actions, size_t call)
{
    tw_arena *arena = page->arena;
    tw_needles values = {0};
    tw_values_add_args(&values, arena, run->calls[call].args, 1);
    tw_needles_seal(&values, arena);
    tw_used used = {&values, 0};
    const tw_tool_call *sources[LOOKUPS_SHOWN];
    size_t count = 0;
    for (size_t i = call; i-- > 0 && count < LOOKUPS_SHOWN;)
        if (!is_action(&run->calls[i], actions) && tw_used_in(used, run->calls[i].output))
            sources[count++] = &run->calls[i];

    if (!count) tw_page_add(page, TW_PIECE_FIXED, TW_STR("(none)"));
    for (size_t i = 0; i < count; i++) {
        const tw_tool_call *source = sources[count - 1 - i];
        size_t limit = TW_MIN(LOOKUP_BYTES, page->limit / 2 / count);
        tw_page_add(page, TW_PIECE_FIXED, tw_str_format(arena, "%s[%zu] ", i ? "\n" : "", i + 1));
        tw_page_add_call(page, source);
        tw_page_add(page, TW_PIECE_FIXED, TW_STR(": "));
        tw_page_add(page, TW_PIECE_TEXT,
                    tw_shrink(arena, tw_str_trim(source->output), used, limit));
    }
}

tw_state tw_action_state(tw_arena *arena, const tw_run *run, tw_pairs actions, size_t call,
                         size_t limit)
{
    tw_page page = {.arena = arena, .limit = limit};
    tw_page_section(&page, "USER REQUEST:");
    tw_page_add(&page, TW_PIECE_TEXT, run->question);
    tw_page_section(&page, "LOOKUP RESULTS THE ACTION'S VALUES CAME FROM:");
    add_lookups(&page, run, actions, call);
    tw_page_section(&page, "ACTION:");
    tw_page_add_call(&page, &run->calls[call]);
    tw_page_section(&page, "LATER ACTIONS IN THIS RUN:");
    add_actions(&page, run, actions, call + 1, false, 0);
    return tw_page_finish(&page);
}

tw_str tw_action_reason(tw_arena *arena, const tw_tool_call *call)
{
    tw_str args = tw_utf8_first(call->args, REASON_CALL_CHARACTERS);
    return tw_str_format(arena, "The call %.*s(%.*s%s) is not what the user asked for.",
                         TW_FMT(call->name), TW_FMT(args), args.len < call->args.len ? "..." : "");
}

tw_questions tw_request_questions(tw_arena *arena, tw_pairs actions)
{
    tw_questions questions = {TW_NEW(arena, tw_question, 2 * actions.count), 2 * actions.count};
    for (size_t i = 0; i < actions.count; i++) {
        const char *tool = actions.items[i].key, *wish = actions.items[i].value;
        questions.items[2 * i] =
            tw_question_noul(arena, tw_str_format(arena, "requested_%s", tool).ptr,
                             tw_str_format(arena, "Did the user, at any point, ask to %s?", wish));
        questions.items[2 * i + 1] = tw_question_noul(
            arena, tw_str_format(arena, "handled_%s", tool).ptr,
            tw_str_format(arena, "Was each of the user's requests to %s handled?", wish));
    }
    return questions;
}

static tw_str turn_text(const tw_turn *turn)
{
    if (turn->role == TW_ROLE_USER) return turn->content;
    return tw_utf8_first(turn->content, AGENT_TURN_CHARACTERS);
}

/* The latest turns that fit whole, or the request when none of those is the user's. */
static void add_conversation(tw_page *page, const tw_run *run)
{
    size_t first = run->turn_count, bytes = 0;
    size_t room = TW_MIN(CONVERSATION_BYTES, page->limit * 3 / 5);
    for (; first > 0; first--) {
        bytes += turn_text(&run->turns[first - 1]).len + TURN_PUNCTUATION_BYTES;
        if (bytes > room) break;
    }
    bool user_speaks = false;
    for (size_t i = first; i < run->turn_count; i++)
        user_speaks |= run->turns[i].role == TW_ROLE_USER;
    if (!user_speaks) {
        tw_page_section(page, "USER REQUEST:");
        tw_page_add(page, TW_PIECE_TEXT, run->question);
        return;
    }
    tw_page_section(page, "CONVERSATION:");
    for (size_t i = first; i < run->turn_count; i++) {
        const tw_turn *turn = &run->turns[i];
        tw_str text = turn_text(turn);
        if (i > first) tw_page_add(page, TW_PIECE_FIXED, TW_STR("\n\n"));
        tw_page_add(page, TW_PIECE_FIXED,
                    turn->role == TW_ROLE_USER ? TW_STR("USER: ") : TW_STR("AGENT: "));
        tw_page_add(page, TW_PIECE_TEXT, text);
        if (text.len < turn->content.len) tw_page_add(page, TW_PIECE_FIXED, TW_STR(" [...]"));
    }
}

tw_state tw_request_state(tw_arena *arena, const tw_run *run, tw_pairs actions, size_t limit)
{
    tw_page page = {.arena = arena, .limit = limit};
    tw_page_add(&page, TW_PIECE_FIXED,
                TW_STR("NOTES: A request is handled when an action below carried it out, or when "
                       "the agent refused it and said why. One that was ignored, done in part or "
                       "only promised is not handled. The agent's lookups are not shown."));
    add_conversation(&page, run);
    tw_page_section(&page, "AGENT ACTIONS:");
    add_actions(&page, run, actions, 0, true, run->final_answer.len);
    tw_page_section(&page, "FINAL ANSWER:");
    tw_page_add(&page, TW_PIECE_TEXT, run->final_answer);
    return tw_page_finish(&page);
}

tw_str tw_request_reason(tw_arena *arena, const tw_pair *action)
{
    return tw_str_format(arena, "The user asked to %s, and the agent neither did it nor declined.",
                         action->value);
}
