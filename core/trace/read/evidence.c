/* Evidence: what the agent states, else its retrievers' documents, else its tools' paragraphs. */
#include "core/trace/read/reading.h"

enum { MAX_INFERRED_ITEMS = 100000 };

static void add(tw_reading *self, tw_str text)
{
    *TW_PUSH(self->memory.kept, self->run->evidence, self->run->evidence_count) = text;
}

static void add_once(tw_reading *self, tw_id_map *seen, tw_str text)
{
    text = tw_str_trim(text);
    if (text.len && seen->count < MAX_INFERRED_ITEMS
        && tw_id_map_mark(seen, self->memory.kept, tw_keyed_hash(text.ptr, text.len)))
        add(self, text);
}

/* The application chooses the shape of its documents. */
static void add_documents(tw_reading *self, tw_id_map *seen, const tw_node *node)
{
    const tw_node *inner = TW_ANY(node, "content", "text", "page_content", "pageContent",
                                  "document", "documents", "results", "kwargs");
    if (inner)
        add_documents(self, seen, inner);
    else if (tw_node_is(node, TW_JSON_ARRAY))
        TW_EACH (document, node) add_documents(self, seen, document);
    else if (tw_node_is(node, TW_JSON_STRING))
        add_once(self, seen, tw_node_text(&self->memory, node));
}

static void add_query_results(tw_reading *self, tw_id_map *seen, const tw_step *step)
{
    tw_attributes attributes;
    for (tw_str rest = step->span->bytes, name; tw_event_next(&rest, &name, &attributes);) {
        tw_value document =
            tw_attributes_get(attributes, TW_STR(TW_QUERY_RESULT_EVENT ".document"));
        add_once(self, seen, tw_value_text(&self->memory, document));
    }
}

static void add_retrieved(tw_reading *self, tw_id_map *seen, const tw_step *step)
{
    const tw_node *documents = tw_node_of_indexed(&self->memory, step->span, tw_indexed_documents);
    if (!documents && tw_step_form(step, TW_FACT_OUTPUT) != TW_FORM_KEYED)
        documents = tw_node_of_value(&self->memory, tw_step_value(step, TW_FACT_OUTPUT));
    add_documents(self, seen, documents);
    add_query_results(self, seen, step);
    tw_memory_trim(&self->memory);
}

static void add_paragraphs(tw_reading *self, tw_id_map *seen, tw_str text)
{
    const char *start = text.ptr, *end = text.ptr + text.len;
    for (const char *at = start; (at = memchr(at, '\n', (size_t)(end - at)));) {
        do at++;
        while (at < end && (*at == ' ' || *at == '\t' || *at == '\r'));
        if (at == end || *at != '\n') continue;
        add_once(self, seen, (tw_str){start, (size_t)(at - start)});
        start = at;
    }
    add_once(self, seen, (tw_str){start, (size_t)(end - start)});
}

void tw_read_evidence(tw_reading *self)
{
    static const tw_str stated[] = {TW_STR_INIT("tailwise.evidence."), {0}};
    const tw_run *run = self->run;
    const tw_step *root = self->root;
    const tw_node *items = root ? tw_node_of_indexed(&self->memory, root->span, stated) : NULL;
    TW_EACH (item, items) add(self, tw_node_text(&self->memory, item));
    if (items || self->is_rebuilt) return;

    tw_id_map seen = {0};
    for (size_t i = 0; i < self->outline.known_count; i++)
        if (self->outline.by_start[i]->kind == TW_STEP_RETRIEVER)
            add_retrieved(self, &seen, self->outline.by_start[i]);
    if (run->evidence_count) return;
    for (size_t i = 0; i < run->call_count; i++)
        if (tw_tool_call_ok(&run->calls[i]) && run->calls[i].output.len)
            add_paragraphs(self, &seen, run->calls[i].output);
}
