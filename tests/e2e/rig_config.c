/* The rig's configuration file: the test's YAML, with the rig's own settings filled in. */
#include <yaml.h>

#include "tests/e2e/rig.h"

enum { ROOT = 1 };

static tw_str replace(tw_arena *arena, tw_str text, tw_str name, const char *value)
{
    tw_buf out = {0};
    while (tw_str_find(text, name)) {
        tw_buf_add(&out, tw_str_split(&text, name));
        tw_buf_add(&out, tw_str_of(value));
    }
    tw_buf_add(&out, text);
    return tw_buf_finish(&out, arena);
}

static int add_text(yaml_document_t *document, const char *text)
{
    return yaml_document_add_scalar(document, NULL, (const yaml_char_t *)text, -1,
                                    YAML_ANY_SCALAR_STYLE);
}

static int add_mapping(yaml_document_t *document)
{
    return yaml_document_add_mapping(document, NULL, YAML_BLOCK_MAPPING_STYLE);
}

/* 0 if there is none. */
static int find(yaml_document_t *document, int mapping, const char *key)
{
    const yaml_node_t *node = yaml_document_get_node(document, mapping);
    TW_ASSERT(node && node->type == YAML_MAPPING_NODE);
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         pair < node->data.mapping.pairs.top; pair++)
        if (strcmp((char *)yaml_document_get_node(document, pair->key)->data.scalar.value, key)
            == 0)
            return pair->value;
    return 0;
}

/* Returns the value in force. */
static int offer(yaml_document_t *document, int mapping, const char *key, int value)
{
    int given = find(document, mapping, key);
    if (!given)
        yaml_document_append_mapping_pair(document, mapping, add_text(document, key), value);
    return given ? given : value;
}

static void offer_setting(yaml_document_t *document, const char *section, const char *key,
                          const char *value)
{
    int mapping = offer(document, ROOT, section, add_mapping(document));
    offer(document, mapping, key, add_text(document, value));
}

static void fill_in(tw_rig *rig, yaml_document_t *document)
{
    const char *const listeners[][3] = {{"server", "addr", rig->api_addr},
                                        {"otlp", "http_addr", rig->otlp_http_addr},
                                        {"otlp", "grpc_addr", rig->otlp_grpc_addr}};
    for (size_t i = 0; i < TW_COUNT(listeners); i++)
        offer_setting(document, listeners[i][0], listeners[i][1],
                      rig->pid && listeners[i][2] ? listeners[i][2] : "127.0.0.1:0");
    offer_setting(document, "queue", "store_dir", "store");
    offer_setting(document, "policy", "random_floor", "0");
    if (!find(document, ROOT, "tail_sampling"))
        offer_setting(document, "otlp", "idle_timeout", "200ms");
    if (rig->judge) {
        offer_setting(document, "scorer", "kind", "kev");
        offer_setting(document, "scorer", "model", "scripted");
        offer_setting(document, "scorer", "endpoint", tw_mock_url(rig->judge, "/v1/systemone"));
    }
    int exporters = yaml_document_add_sequence(document, NULL, YAML_BLOCK_SEQUENCE_STYLE);
    int exporter = add_mapping(document);
    offer(document, exporter, "name", add_text(document, "test"));
    offer(document, exporter, "endpoint", add_text(document, tw_back_end_url(rig->back_end)));
    yaml_document_append_sequence_item(document, exporters, exporter);
    offer(document, ROOT, "exporters", exporters);
}

static int collect(void *out, unsigned char *bytes, size_t len)
{
    tw_buf_put(out, bytes, len);
    return 1;
}

void tw_rig_configure(tw_rig *rig, const char *yaml)
{
    rig->yaml =
        replace(&rig->arena, tw_str_of(yaml), TW_STR("$BACK_END"), tw_back_end_url(rig->back_end));
    if (rig->judge)
        rig->yaml = replace(&rig->arena, rig->yaml, TW_STR("$JUDGE"),
                            tw_mock_url(rig->judge, "/v1/systemone"));

    yaml_parser_t parser;
    yaml_document_t document;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const yaml_char_t *)rig->yaml.ptr, rig->yaml.len);
    if (!yaml_parser_load(&parser, &document))
        cr_assert_fail("line %zu of the test's YAML: %s", parser.problem_mark.line + 1,
                       parser.problem);
    yaml_parser_delete(&parser);
    if (!yaml_document_get_root_node(&document)) add_mapping(&document);
    fill_in(rig, &document);

    tw_buf text = {0};
    yaml_emitter_t emitter;
    yaml_emitter_initialize(&emitter);
    yaml_emitter_set_output(&emitter, collect, &text);
    TW_ASSERT(yaml_emitter_dump(&emitter, &document) && yaml_emitter_close(&emitter));
    yaml_emitter_delete(&emitter);
    rig->config_path = tw_rig_write(rig, "tailwise.yaml", tw_buf_str(&text));
    tw_buf_fini(&text);
}
