#include "tests/unit/operations/fixture.h"

tw_arena operations_arena;

void operations_release(void)
{
    tw_arena_fini(&operations_arena);
}

tw_str operations_json(const char *single_quoted)
{
    tw_str json = tw_str_copy(&operations_arena, tw_str_of(single_quoted));
    for (char *at = (char *)json.ptr; (at = strchr(at, '\''));) *at = '"';
    return json;
}

const tw_operations_options *operations_options(const char *members)
{
    tw_problems problems = {.arena = &operations_arena};
    tw_str block = tw_str_format(&operations_arena, "{'base_url':'http://127.0.0.1:0'%s%s}",
                                 members[0] ? "," : "", members);
    const tw_operations_options *options = tw_operations_options_read(
        tw_json_parse(&operations_arena, operations_json(block.ptr), NULL), &problems);
    cr_assert(options, "%s: %s", block.ptr, problems.count ? problems.items[0].text : "not JSON");
    return options;
}
