#include "cfg/processors.h"

static void adopt_block(cJSON *tree, cJSON *block, const char *type, tw_problems *problems)
{
    if (tw_json_get(tree, type))
        tw_problems_add(problems, block, "processors.%s is a second %s block; give only one",
                        block->string, type);
    else
        tw_json_add_node(problems->arena, tree, type, block);
}

/* Its key is its type, then perhaps a slash and a name. */
static void adopt_processor(cJSON *tree, cJSON *block, tw_problems *problems)
{
    tw_str name = tw_str_of(block->string);
    tw_str type = tw_str_copy(problems->arena, tw_str_split(&name, TW_STR("/")));
    if (tw_str_is(type, "tail_sampling") || tw_str_is(type, "jevtraces"))
        adopt_block(tree, block, type.ptr, problems);
    else if (tw_str_is(type, "batch") || tw_str_is(type, "memory_limiter"))
        tw_problems_note(problems, block,
                         "processors.%s is ignored: exports are batched and memory is bounded "
                         "without it",
                         block->string);
    else
        tw_problems_add(problems, block,
                        "processors.%s is not supported: only tail_sampling and jevtraces are. "
                        "To hide values, use redact",
                        block->string);
}

static cJSON *take(cJSON *tree, const char *key)
{
    return cJSON_DetachItemFromObjectCaseSensitive(tree, key);
}

void tw_adopt_processors(cJSON *tree, tw_problems *problems)
{
    if (!cJSON_IsObject(tree)) return;
    cJSON *processors = take(tree, "processors"), *block;
    if (tw_setting_map(problems, processors, "processors", NULL))
        cJSON_ArrayForEach (block, processors) adopt_processor(tree, block, problems);

    const cJSON *service = processors ? take(tree, "service") : NULL;
    if (service)
        tw_problems_note(problems, service,
                         "service is ignored: there is one pipeline, and every block applies");
    const cJSON *receivers = take(tree, "receivers");
    if (receivers)
        tw_problems_add(problems, receivers,
                        "receivers is the Collector's; set otlp.grpc_addr and otlp.http_addr");
}
