#include "core/trace/read/reader.h"

cJSON *tw_run_describe(tw_arena *arena, const tw_run *run)
{
    cJSON *json = tw_run_to_json(arena, run);
    tw_json_add_int(arena, json, "input_tokens", run->input_tokens);
    tw_json_add_int(arena, json, "output_tokens", run->output_tokens);
    tw_json_add_int(arena, json, "cached_input_tokens", run->cached_input_tokens);
    tw_json_add_int(arena, json, "model_calls", run->model_calls);
    if (run->model.len) tw_json_add_text(arena, json, "model", run->model);
    if (run->cost_usd > 0) tw_json_add_real(arena, json, "cost_usd", run->cost_usd);
    if (run->unfinished) tw_json_add_bool(arena, json, "unfinished", true);
    if (run->content_missing) tw_json_add_bool(arena, json, "content_missing", true);
    if (run->awaits_tools) tw_json_add_bool(arena, json, "awaits_tools", true);
    return json;
}
