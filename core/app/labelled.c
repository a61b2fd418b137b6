#include "core/app/labelled.h"

#include "score/quality.h"

static bool add_row(tw_call *call, const tw_input_row *row, tw_labelled_input *labelled,
                    tw_error *err)
{
    if (!row->run || !row->extras.label.len)
        return tw_fail(err, TW_INVALID, "it has no \"label\", such as \"failed\" or \"succeeded\"");
    size_t count = labelled->count;
    *TW_PUSH(&call->arena, labelled->rows, labelled->count) = *row;
    return tw_label_parse(row->extras.label, TW_PUSH(&call->arena, labelled->failed, count), err);
}

bool tw_labelled_read_any(tw_call *call, tw_names files, tw_labelled_input *labelled, tw_error *err)
{
    *labelled = (tw_labelled_input){0};
    for (const char **file = files.items; file < files.items + files.count; file++) {
        tw_input input;
        if (!tw_input_read(&call->arena, (tw_names){file, 1}, &call->config.pipeline.reader, &input,
                           err))
            return false;
        for (size_t i = 0; i < input.row_count; i++)
            if (!add_row(call, &input.rows[i], labelled, err))
                return tw_wrap(err, "%s: run %zu", *file, i + 1);
    }
    return true;
}

bool tw_labelled_read(tw_call *call, tw_names files, tw_labelled_input *labelled, tw_error *err)
{
    if (!tw_labelled_read_any(call, files, labelled, err)) return false;
    size_t failed = 0;
    for (size_t i = 0; i < labelled->count; i++) failed += labelled->failed[i];
    if (failed > 0 && failed < labelled->count) return true;
    tw_error_set(err, TW_INVALID, "runs of both labels are needed; found %zu failed, %zu succeeded",
                 failed, labelled->count - failed);
    if (files.count == 1) tw_error_prefix(err, "%s", files.items[0]);
    return false;
}
