#include "score/judge/slice.h"

#include "core/base/utf8.h"
#include "score/judge/grounding.h"

enum {
    SYSTEM_PROMPT_CHARACTERS = 8000,
    EVIDENCE_CHARACTERS = 1500,
    EVIDENCE_ITEMS = 3,
    EVIDENCE_ITEMS_TRIED = 1000,
    RESULT_BYTES = 2000,
    LEAST_RESULT_BYTES = 80,
    HEADING_BYTES = 80,
};

typedef struct {
    tw_page page;
    const tw_run *run;
    tw_gap gap;
    tw_str *results; /* what is shown of each call's output */
} slicer;

static bool is_listed(const slicer *self, size_t call)
{
    return call < self->gap.first || call >= self->gap.first + self->gap.count;
}

/* A value's rank is one more than the index of the last call that uses it; the answer comes last.
 */
static tw_needles used_values(tw_arena *arena, const tw_run *run)
{
    tw_needles values = {0};
    tw_values_add_ids(&values, arena, run->final_answer, (uint32_t)run->call_count + 1);
    for (size_t rank = run->call_count; rank > 1; rank--)
        tw_values_add_args(&values, arena, run->calls[rank - 1].args, (uint32_t)rank);
    tw_needles_seal(&values, arena);
    return values;
}

/* Spends the budget on the results that were used later, then on the others, newest first. */
static void choose_results(slicer *self, size_t budget)
{
    tw_arena *arena = self->page.arena, scratch = {0};
    tw_needles values = used_values(&scratch, self->run);
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = self->run->call_count; i-- > 0 && budget >= LEAST_RESULT_BYTES;) {
            tw_str output = tw_str_trim(self->run->calls[i].output);
            tw_used used = {&values, (uint32_t)i + 1};
            if (!is_listed(self, i) || self->results[i].len) continue;
            if (pass == 0 && !tw_used_in(used, output)) continue;
            self->results[i] = tw_shrink(arena, output, used, TW_MIN(budget, RESULT_BYTES));
            budget -= self->results[i].len;
        }
    }
    tw_arena_fini(&scratch);
}

static void add_evidence(slicer *self)
{
    tw_page *page = &self->page;
    tw_buf shown = {0};
    for (size_t i = 0; i < self->run->call_count; i++)
        if (is_listed(self, i)) tw_buf_add(&shown, self->results[i]);
    size_t listed = 0, tried = TW_MIN(self->run->evidence_count, EVIDENCE_ITEMS_TRIED);
    tw_page_section(page, "EVIDENCE:");
    for (size_t i = 0; i < tried && listed < EVIDENCE_ITEMS; i++) {
        tw_str item = tw_utf8_first(self->run->evidence[i], EVIDENCE_CHARACTERS);
        if (tw_str_find(tw_buf_str(&shown), tw_str_trim(item))) continue;
        listed++;
        tw_page_add(page, TW_PIECE_FIXED,
                    tw_str_format(page->arena, "%s[%zu] ", listed > 1 ? "\n" : "", listed));
        tw_page_add(page, TW_PIECE_TEXT, item);
    }
    if (!listed) tw_page_add(page, TW_PIECE_FIXED, TW_STR("(none)"));
    tw_buf_fini(&shown);
}

static void plan_calls(slicer *self, const tw_judge_options *options)
{
    const tw_run *run = self->run;
    const tw_page *page = &self->page;
    size_t limit = page->limit, outputs = 0, calls = 0;
    size_t others = page->bytes + HEADING_BYTES + run->final_answer.len;
    for (size_t i = 0; i < TW_MIN(run->evidence_count, EVIDENCE_ITEMS); i++)
        others += TW_MIN(run->evidence[i].len, EVIDENCE_CHARACTERS);
    for (size_t i = 0; i < run->call_count; i++) {
        outputs += TW_MIN(run->calls[i].output.len, RESULT_BYTES);
        calls += run->calls[i].name.len + run->calls[i].args.len;
    }
    /* In a small window, choosing fewer results beats cutting the middle out of each. */
    size_t room = TW_MAX(limit - TW_MIN(others + calls, limit), limit / 3);
    size_t budget = options->evidence == TW_EVIDENCE_GROUNDED
                        ? TW_MIN((size_t)options->evidence_budget, room)
                        : 0;
    self->gap =
        tw_page_choose_gap(page, run->calls, run->call_count, others + TW_MIN(outputs, budget));
    if (!outputs || !budget) return;
    choose_results(self, budget);
    if (!self->gap.count) return;
    /* Now that the results' indents are known, the gap can be exact. */
    for (size_t i = 0; i < run->call_count; i++)
        others += tw_page_result_bytes(page, self->results[i]);
    self->gap = tw_page_choose_gap(page, run->calls, run->call_count, others);
}

tw_state tw_slice(tw_arena *arena, const tw_run *run, const tw_judge_options *options, size_t limit)
{
    slicer self = {.page = {.arena = arena, .limit = limit},
                   .run = run,
                   .results = TW_NEW(arena, tw_str, run->call_count)};
    tw_page *page = &self.page;
    if (options->system_prompt && run->system_prompt.len) {
        tw_page_section(page, "SYSTEM PROMPT:");
        tw_page_add(page, TW_PIECE_TEXT,
                    tw_utf8_first(run->system_prompt, SYSTEM_PROMPT_CHARACTERS));
    }
    tw_page_section(page, "USER QUESTION:");
    tw_page_add(page, TW_PIECE_TEXT, run->question);
    plan_calls(&self, options);
    tw_page_section(page, "TOOL CALLS:");
    tw_page_add_calls(page, run->calls, run->call_count, self.gap, self.results, true);
    add_evidence(&self);
    tw_page_section(page, "FINAL ANSWER:");
    tw_page_add(page, TW_PIECE_TEXT, run->final_answer);
    return tw_page_finish(page);
}
