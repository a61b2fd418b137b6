/* A code agent acts by writing a program. Each of its steps is a chain that holds the model call
 * which wrote the code, and whose output is what the code printed. */
#include "core/trace/read/reading.h"

enum { MAX_WRITER_DEPTH = 4 }; /* below its step */

/* The model is often stopped at the closing mark, so the last block may lack it. */
static tw_str last_code_block(tw_str text)
{
    tw_str code = {0};
    for (size_t at = 0; at < text.len; at++) {
        if (text.ptr[at] != '`' && text.ptr[at] != '<') continue;
        tw_str rest = tw_str_skip(text, at), closer = TW_STR("```");
        if (tw_str_starts(rest, closer)) {
            tw_str_split(&rest, TW_STR("\n"));
        } else if (tw_str_starts(rest, TW_STR("<code>"))) {
            rest = tw_str_skip(rest, strlen("<code>"));
            closer = TW_STR("</code>");
        } else {
            continue;
        }
        tw_str block = tw_str_trim(tw_str_split(&rest, closer));
        if (block.len) code = block;
        at = text.len - rest.len - 1;
    }
    return code;
}

/* When a smolagents run throws, its agent span is never sent. */
static bool may_be_code_step(const tw_reading *self, const tw_step *step)
{
    if (step->kind != TW_STEP_CHAIN || step->holds_tool) return false;
    if (!step->parent)
        return step->span->parent_id && tw_str_starts(step->span->name, TW_STR("Step "));
    return step->parent == self->head && self->head->kind == TW_STEP_AGENT
           && tw_step_form(self->head, TW_FACT_INPUT) == TW_FORM_KEYED;
}

const tw_step **tw_code_writers(tw_reading *self)
{
    const tw_outline *outline = &self->outline;
    const tw_step **writers = NULL;
    for (size_t i = 0; i < outline->known_count; i++) {
        const tw_step *model = outline->by_start[i];
        if (model->kind != TW_STEP_MODEL) continue;
        for (const tw_step *chain = model->parent;
             chain && model->depth - chain->depth <= MAX_WRITER_DEPTH; chain = chain->parent) {
            if (!may_be_code_step(self, chain)) continue;
            if (!writers) writers = TW_NEW(self->memory.kept, const tw_step *, outline->step_count);
            /* A deeper call belongs to an agent that the code ran. */
            const tw_step **writer = &writers[chain - outline->steps];
            if (!*writer || model->depth <= (*writer)->depth) *writer = model;
            break;
        }
    }
    return writers;
}

tw_str tw_code_arguments(tw_reading *self, const tw_step *writer)
{
    tw_str code = last_code_block(tw_content_out(&self->memory, writer).text);
    if (!code.len) return code;
    return tw_str_format(self->memory.kept, "{\"code\":%s}",
                         tw_json_quote(&self->memory, code).ptr);
}
