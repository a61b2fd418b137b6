#include "score/local/reading.h"

#include <math.h>

#include "core/base/id_map.h"
#include "score/local/claims.h"

enum {
    RESULT_HEAD_BYTES = 100, /* where a tool says that it failed or found nothing */
    MIN_TELLING_OUTPUT_BYTES = 20,
    MIN_REQUEST_BYTES = 12, /* "yes" and "hello" are not one request */
    LOOP_CALLS = 3,
    MAX_EMPTY_RESULT_BYTES = 400,
    MAX_SIZE_EMPHASIS = 6,

};

static void note(tw_reading *reading, tw_sign sign, double value, tw_str subject)
{
    reading->values[sign] = value;
    reading->subjects[sign] = subject;
}

/* Groups must be filled in their order. */
static void add_term(tw_terms *terms, tw_term_group group, uint64_t hash)
{
    static const uint8_t limits[TW_TERM_GROUPS] = {1, 47, 16, TW_MAX_TERMS - 64};
    if (terms->counts[group] == limits[group]) return;
    uint16_t slot = (uint16_t)(tw_hash_join(hash, group) >> (64 - TW_TERM_BITS));
    uint16_t *members = terms->slots;
    for (size_t i = 0; i < group; i++) members += terms->counts[i];
    for (size_t i = 0; i < terms->counts[group]; i++)
        if (members[i] == slot) return;
    members[terms->counts[group]++] = slot;
}

static bool status_is_good(const tw_tool_call *call)
{
    static const char *const others[] = {"success", "succeeded", "completed", "done", "200"};
    bool good = tw_tool_call_ok(call);
    for (size_t i = 0; !good && i < TW_COUNT(others); i++)
        good = tw_str_eq_nocase(call->status, tw_str_of(others[i]));
    return good;
}

/* Many tools report an error as an ordinary result: "Error: ..." or {"error": "..."}. */
static bool call_failed(const tw_tool_call *call)
{
    if (!status_is_good(call)) return true;
    tw_str rest = tw_str_head(call->output, RESULT_HEAD_BYTES);
    tw_word word;
    if (!tw_word_next(&rest, &word)
        || !(tw_phrase_read(&(tw_phrase_reader){0}, &word) & TW_PHRASE_ERROR))
        return false;
    if (tw_str_starts(rest, TW_STR(":")) || tw_str_starts(rest, TW_STR(" ("))) return true;
    if (!tw_str_starts(rest, TW_STR("\":"))) return false;
    rest = tw_str_trim(tw_str_skip(rest, 2));
    return rest.len > 1 && strchr("\"{", rest.ptr[0]) && !strchr("\"}", rest.ptr[1]);
}

static bool found_nothing(tw_str output)
{
    output = tw_str_trim(output);
    if (output.len > MAX_EMPTY_RESULT_BYTES) return false;
    bool only_an_empty_list = tw_str_ends(output, TW_STR("[]}"))
                              && !tw_str_find(output, TW_STR(","))
                              && !tw_str_find(output, TW_STR("errors"));
    return only_an_empty_list || tw_str_is(output, "[]")
           || tw_phrases_in(tw_str_head(output, RESULT_HEAD_BYTES)) & TW_PHRASE_FINDS_NOTHING;
}

static void read_failures(tw_reading *reading, tw_arena *scratch, const tw_run *run)
{
    const tw_tool_call *last = &run->calls[run->call_count - 1];
    bool failed = call_failed(last);
    note(reading, TW_SIGN_LAST_CALL_FAILED, failed, last->name);
    note(reading, TW_SIGN_LAST_CALL_EMPTY, !failed && found_nothing(last->output), last->name);

    tw_id_map tools = {0};
    for (const tw_tool_call *call = last + 1; call-- > run->calls;) {
        bool is_final_use = tw_id_map_mark(&tools, scratch, tw_str_hash(call->name, 0));
        if (!is_final_use || !call_failed(call)) continue;
        note(reading, TW_SIGN_UNRECOVERED, 1, call->name);
        return;
    }
}

static void read_repetition(tw_reading *reading, tw_arena *scratch, const tw_run *run)
{
    tw_id_map outputs = {0}, exchanges = {0};
    size_t *times = TW_NEW(scratch, size_t, run->call_count), known = 0, identical = 0;
    tw_str repeating = {0}, looping = {0};
    for (size_t i = 0; i < run->call_count; i++) {
        const tw_tool_call *call = &run->calls[i];
        if (run->content_missing && !call->args.len) continue;
        uint64_t output = tw_str_hash(call->output, 0);
        if (call->output.len > MIN_TELLING_OUTPUT_BYTES
            && !tw_id_map_mark(&outputs, scratch, output)) {
            known++;
            repeating = call->name;
        }
        uint64_t exchange = tw_str_hash(call->args, tw_str_hash(call->name, output));
        size_t count = ++times[tw_id_map_add(&exchanges, scratch, exchange, i)];
        identical += count > 1;
        if (count >= LOOP_CALLS) looping = call->name;
    }
    note(reading, TW_SIGN_REPEATS, (double)known / (double)run->call_count, repeating);
    /* A long run may well run one check a few times. */
    note(reading, TW_SIGN_LOOP, looping.len && 3 * identical > run->call_count, looping);
}

static void read_steps(tw_reading *reading, const tw_run *run)
{
    uint64_t previous = 0;
    for (size_t i = 0; i < run->call_count; i++) {
        uint64_t tool = tw_str_hash(run->calls[i].name, 0);
        tw_sketch_add(&reading->outline.tools, tool);
        add_term(&reading->terms, TW_TERMS_STEPS, tool);
        add_term(&reading->terms, TW_TERMS_STEPS, tw_hash_join(previous, tool));
        previous = tool;
    }
    add_term(&reading->terms, TW_TERMS_STEPS, tw_hash_join(previous, 0));
    if (!run->call_count) return;
    tw_str result = tw_str_head(run->calls[run->call_count - 1].output, RESULT_HEAD_BYTES);
    for (tw_word word; tw_word_next(&result, &word);)
        add_term(&reading->terms, TW_TERMS_RESULT, word.hash);
}

/* The answer up to its first block of code. A patch has no prose. */
static tw_str prose_of(tw_str answer)
{
    if (tw_str_starts(answer, TW_STR("diff ")) || tw_str_starts(answer, TW_STR("--- ")))
        return (tw_str){0};
    return tw_str_split(&answer, TW_STR("```"));
}

static void read_answer(tw_reading *reading, const tw_run *run, tw_str answer, bool in_conversation)
{
    static const struct {
        tw_phrase phrase;
        tw_sign sign;
        double in_conversation; /* where declining and asking are ordinary */
    } events[] = {{TW_PHRASE_GIVES_UP, TW_SIGN_GIVES_UP, 0.3},
                  {TW_PHRASE_ASKS, TW_SIGN_ASKS, 0.3},
                  {TW_PHRASE_PROMISES, TW_SIGN_PROMISES, 1}};
    tw_str prose = prose_of(answer), rest = prose.len ? prose : answer;
    tw_phrase_reader phrases = {0};
    for (tw_word word; tw_word_next(&rest, &word);) {
        tw_sketch_add(&reading->outline.answer, word.hash);
        add_term(&reading->terms, TW_TERMS_ANSWER, word.hash);
        unsigned kinds = prose.len ? tw_phrase_read(&phrases, &word) : 0;
        for (size_t i = 0; kinds && i < TW_COUNT(events); i++)
            if ((kinds & events[i].phrase) && !reading->subjects[events[i].sign].len)
                note(reading, events[i].sign, in_conversation ? events[i].in_conversation : 1,
                     (tw_str){phrases.phrase, (size_t)(rest.ptr - phrases.phrase)});
    }
    if (run->content_missing) return;
    tw_claims claims = tw_claims_check(run, prose);
    note(reading, TW_SIGN_UNSUPPORTED, claims.unsupported, claims.example);
}

static size_t count_doubts(tw_str text)
{
    tw_phrase_reader phrases = {0};
    size_t count = 0;
    for (tw_word word; tw_word_next(&text, &word);)
        count += (tw_phrase_read(&phrases, &word) & TW_PHRASE_DOUBTS) != 0;
    return count;
}

typedef struct {
    size_t user_turns, agent_turns, agent_bytes, doubts;
    tw_str opening; /* the user's first turn */
    bool complaint;
} conversation;

static void add_agent_turn(conversation *talk, tw_str text)
{
    talk->agent_turns++;
    talk->agent_bytes += text.len;
    talk->doubts += count_doubts(text);
}

static conversation read_conversation(const tw_run *run, tw_str answer)
{
    conversation talk = {0};
    for (size_t i = 0; i < run->turn_count; i++) {
        tw_str text = run->turns[i].content;
        if (run->turns[i].role == TW_ROLE_ASSISTANT)
            add_agent_turn(&talk, text);
        else if (talk.user_turns++ == 0)
            talk.opening = text;
        else if (tw_phrases_in(tw_str_head(text, RESULT_HEAD_BYTES)) & TW_PHRASE_COMPLAINS)
            talk.complaint = true;
    }
    if (!talk.agent_turns) add_agent_turn(&talk, answer);
    return talk;
}

static void read_sizes(tw_reading *reading, const tw_run *run, const conversation *talk)
{
    size_t amounts[TW_SIGN_COUNT] = {
        [TW_SIGN_ANSWER_BYTES] = run->final_answer.len,
        [TW_SIGN_AGENT_BYTES] = talk->agent_bytes,
        [TW_SIGN_TURN_BYTES] = talk->agent_bytes / talk->agent_turns,
        [TW_SIGN_QUESTION_BYTES] = run->question.len,
        [TW_SIGN_USER_TURNS] = TW_MAX(talk->user_turns, !run->content_missing),
        [TW_SIGN_DOUBTS] = talk->doubts,
        [TW_SIGN_CALLS] = run->call_count,
        /* Stands in for the text. */
        [TW_SIGN_TOKENS] = run->content_missing ? (size_t)TW_MAX(run->output_tokens, 0) : 0,
    };
    for (size_t i = 0; i < run->call_count; i++) {
        amounts[TW_SIGN_ARGUMENT_BYTES] += run->calls[i].args.len;
        amounts[TW_SIGN_OUTPUT_BYTES] += run->calls[i].output.len;
    }
    double sizes = 0, known = 0;
    for (tw_sign sign = 0; sign < TW_SIGN_COUNT; sign++) {
        if (tw_signs[sign].kind != TW_SIZE) continue;
        bool zero_tells = sign == TW_SIGN_CALLS || (sign == TW_SIGN_DOUBTS && talk->agent_bytes);
        reading->values[sign] = amounts[sign] || zero_tells ? log1p((double)amounts[sign]) : NAN;
        sizes++;
        known += !isnan(reading->values[sign]);
    }
    reading->size_emphasis = run->content_missing ? fmin(sizes / known, MAX_SIZE_EMPHASIS) : 1;
}

void tw_reading_take(tw_reading *reading, tw_arena *scratch, const tw_run *run)
{
    *reading = (tw_reading){.agent = tw_str_hash(run->agent, 0), .outline.calls = run->call_count};
    tw_str answer = tw_str_trim(run->final_answer), question = tw_str_trim(run->question);
    conversation talk = read_conversation(run, answer);
    bool answer_unknown = !answer.len && (run->content_missing || run->awaits_tools);

    add_term(&reading->terms, TW_TERMS_AGENT, reading->agent);
    read_steps(reading, run);
    read_answer(reading, run, answer, talk.user_turns > 1);
    read_sizes(reading, run, &talk);
    if (run->call_count) {
        read_failures(reading, scratch, run);
        read_repetition(reading, scratch, run);
    }
    reading->values[TW_SIGN_NO_ANSWER] = answer_unknown ? NAN : (double)!answer.len;
    reading->values[TW_SIGN_ENDED_IN_ERROR] =
        run->ended_in_error || run->content_missing ? (double)run->ended_in_error : NAN;
    reading->values[TW_SIGN_NO_CALLS] =
        run->awaits_tools ? NAN : (double)(!run->call_count && !run->evidence_count);
    reading->values[TW_SIGN_USER_COMPLAINS] = talk.complaint;

    if (run->trace_id.len) reading->outline.trace = tw_str_hash(run->trace_id, 0);
    if (question.len >= MIN_REQUEST_BYTES && !answer_unknown)
        reading->outline.request = tw_str_hash(question, tw_str_hash(talk.opening, 0));
}
