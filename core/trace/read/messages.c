#include "core/trace/read/messages.h"

static const struct {
    tw_str word;
    tw_item_kind role;
} role_words[] = {
    {TW_STR_INIT("user"), TW_ITEM_USER},       {TW_STR_INIT("assistant"), TW_ITEM_ASSISTANT},
    {TW_STR_INIT("tool"), TW_ITEM_RESULT},     {TW_STR_INIT("system"), TW_ITEM_SYSTEM},
    {TW_STR_INIT("human"), TW_ITEM_USER},      {TW_STR_INIT("ai"), TW_ITEM_ASSISTANT},
    {TW_STR_INIT("model"), TW_ITEM_ASSISTANT}, {TW_STR_INIT("developer"), TW_ITEM_SYSTEM},
    {TW_STR_INIT("function"), TW_ITEM_RESULT},
};

/* Also takes LangChain's class names, such as AIMessageChunk. */
bool tw_role_of_word(tw_str word, tw_item_kind *role)
{
    if (tw_str_ends(word, TW_STR("Chunk"))) word.len -= strlen("Chunk");
    if (tw_str_ends(word, TW_STR("Message"))) word.len -= strlen("Message");
    for (size_t i = 0; i < TW_COUNT(role_words); i++) {
        if (word.len != role_words[i].word.len || !tw_str_eq_nocase(word, role_words[i].word))
            continue;
        *role = role_words[i].role;
        return true;
    }
    return false;
}

static bool role_of(const tw_node *word, tw_item_kind *role)
{
    return tw_node_is(word, TW_JSON_STRING) && tw_role_of_word(word->value.text, role);
}

static const tw_node *content_of(const tw_node *message)
{
    return TW_ANY(message, "content", "parts", "contents");
}

static const tw_node *calls_of(const tw_node *message)
{
    return TW_ANY(message, "tool_calls", "toolCalls");
}

const tw_node *tw_message_open(const tw_node *node, tw_item_kind *role)
{
    if (!tw_node_is(node, TW_JSON_OBJECT)) return NULL;
    const tw_node *word = tw_node_get(node, "role"), *fields = node;
    if (!word && tw_node_get(node, "lc")) {
        TW_EACH (name, tw_node_get(node, "id")) word = name;
        fields = tw_node_get(node, "kwargs");
    } else if (!word) {
        word = tw_node_get(node, "type");
        if (tw_node_get(node, "data")) fields = tw_node_get(node, "data");
    }
    if (word ? !role_of(word, role) : !tw_node_get(node, "toolCalls")) return NULL;
    if (!word) *role = TW_ITEM_ASSISTANT;
    return content_of(fields) || calls_of(fields) ? fields : NULL;
}

bool tw_node_is_message(const tw_node *node)
{
    tw_item_kind role;
    return tw_message_open(node, &role);
}

/* Joins texts with newlines, and copies nothing when there is only one. */
typedef struct {
    tw_str first;
    tw_buf joined;
} joiner;

static void join(joiner *self, tw_str text)
{
    if (!self->first.len) {
        self->first = text;
    } else if (text.len) {
        if (!self->joined.len) tw_buf_add(&self->joined, self->first);
        tw_buf_byte(&self->joined, '\n');
        tw_buf_add(&self->joined, text);
    }
}

static tw_str take_joined(joiner *self, tw_memory *memory)
{
    tw_str text = self->joined.len ? tw_buf_finish(&self->joined, memory->kept) : self->first;
    *self = (joiner){0};
    return text;
}

/* What a content block holds, as in {"text": …}, {"json": …} or {"type": "text", "value": …}. */
static const tw_node *block_payload(const tw_node *block)
{
    if (TW_SAYS(tw_node_get(block, "type"), "text", "json", "error-text", "error-json",
                "input_text", "output_text"))
        return TW_ANY(block, "text", "value", "content");
    return tw_node_only(block) ? TW_ANY(block, "text", "json") : NULL;
}

static bool is_block_list(const tw_node *node)
{
    if (!tw_node_is(node, TW_JSON_ARRAY)) return false;
    TW_EACH (block, node)
        if (!block_payload(block)) return false;
    return node->first;
}

static void read_identity(tw_memory *memory, const tw_node *fields, tw_item *item)
{
    const tw_node *id = TW_ANY(fields, "tool_call_id", "call_id", "callId", "toolCallId",
                               "tool_use_id", "toolUseId", "id");
    const tw_node *name = TW_ANY_STRING(fields, "name", "toolName");
    if (id) item->id = tw_node_text(memory, id);
    if (name) item->name = tw_node_text(memory, name);
    item->failed |= TW_SAYS(tw_node_get(fields, "status"), "error")
                    || TW_SAYS(TW_ANY(fields, "is_error", "isError"), "true");
}

/* What `node` wraps, or NULL if it is the output itself. */
static const tw_node *open_envelope(tw_memory *memory, const tw_node *node, tw_item *result)
{
    tw_item_kind role;
    const tw_node *inner = tw_message_open(node, &role);
    if (inner && role == TW_ITEM_RESULT) {
        read_identity(memory, inner, result);
        return content_of(inner);
    }
    if ((inner = block_payload(node))) {
        result->failed |= TW_SAYS(tw_node_get(node, "type"), "error-text", "error-json");
        return inner;
    }
    if (is_block_list(inner = tw_node_get(node, "content"))) {
        result->failed |= TW_SAYS(TW_ANY(node, "isError", "is_error"), "true");
        return inner;
    }
    if (tw_node_is_message(inner = tw_node_get(node, "output"))) return inner;
    return tw_node_only(node) ? TW_ANY_STRING(node, "result", "output") : NULL;
}

void tw_result_unwrap(tw_memory *memory, const tw_node *output, tw_item *result)
{
    while (tw_node_is(output, TW_JSON_OBJECT)) {
        const tw_node *inner = open_envelope(memory, output, result);
        if (!inner) break;
        output = inner;
    }
    joiner text = {0};
    if (is_block_list(output)) {
        TW_EACH (block, output) join(&text, tw_node_text(memory, block_payload(block)));
    } else {
        join(&text, tw_node_text(memory, output));
    }
    result->text = take_joined(&text, memory);
}

tw_str tw_arguments_of(tw_memory *memory, const tw_node *arguments)
{
    tw_str text = tw_node_text(memory, arguments);
    if (!text.len) return (tw_str){0};
    if (tw_node_is(arguments, TW_JSON_STRING) && !tw_json_valid(text))
        return tw_json_quote(memory, text);
    return tw_json_compact(memory->kept, text);
}

/* Reads one message. */
typedef struct {
    tw_memory *memory;
    tw_transcript *transcript;
    tw_item_kind role;
    tw_str speaker;
    joiner text;
} reader;

static tw_item *add_item(reader *self, tw_item_kind kind)
{
    tw_item *item = TW_PUSH(self->memory->kept, self->transcript->items, self->transcript->count);
    item->kind = kind;
    return item;
}

static void end_text(reader *self)
{
    tw_str text = take_joined(&self->text, self->memory);
    if (!text.len || self->role == TW_ITEM_RESULT) return;
    *add_item(self, self->role) = (tw_item){self->role, .text = text, .name = self->speaker};
}

static void add_call(reader *self, const tw_node *call)
{
    end_text(self);
    if (tw_node_get(call, "tool_call")) call = tw_node_get(call, "tool_call");
    const tw_node *function = tw_node_get(call, "function");
    tw_item *item = add_item(self, TW_ITEM_CALL);
    read_identity(self->memory, call, item);
    if (function) read_identity(self->memory, function, item);
    item->text = tw_arguments_of(self->memory,
                                 TW_ANY(function ? function : call, "arguments", "args", "input"));
}

static void add_result(reader *self, const tw_node *fields)
{
    end_text(self);
    tw_item *item = add_item(self, TW_ITEM_RESULT);
    const tw_node *output = TW_ANY(fields, "response", "result", "output", "content", "parts");
    read_identity(self->memory, fields, item);
    if (tw_node_only(output) && tw_node_get(output, "error")) {
        item->failed = true;
        output = output->first;
    }
    tw_result_unwrap(self->memory, output, item);
}

static bool add_tool_traffic(reader *self, const tw_node *part)
{
    const tw_node *type = tw_node_get(part, "type"), *inner;
    if (TW_SAYS(type, "tool_call", "tool-call", "tool_use", "function_call"))
        add_call(self, part);
    else if (TW_SAYS(type, "tool_call_response", "tool-result", "tool_result",
                     "function_call_output", "function_call_result"))
        add_result(self, part);
    else if ((inner = TW_ANY(part, "functionCall", "function_call", "toolUse")))
        add_call(self, inner);
    else if ((inner = TW_ANY(part, "functionResponse", "function_response", "toolResult")))
        add_result(self, inner);
    else
        return false;
    return true;
}

static void add_content(reader *self, const tw_node *content, bool may_be_encoded);

/* OpenLLMetry writes absent content as `null`, and a list of parts as JSON text. */
static void add_text(reader *self, tw_str text, bool may_be_encoded)
{
    if (self->role == TW_ITEM_ASSISTANT && tw_str_is(text, "null")) return;
    const tw_node *parts = may_be_encoded && tw_str_starts(text, TW_STR("[{\"t"))
                               ? tw_node_of_text(self->memory, text)
                               : NULL;
    if (parts && TW_SAYS(tw_node_get(parts->first, "type"), "text", "tool_use", "tool_result"))
        add_content(self, parts, false);
    else
        join(&self->text, text);
}

static void add_content(reader *self, const tw_node *content, bool may_be_encoded)
{
    if (tw_node_is(content, TW_JSON_STRING)) {
        if (self->role != TW_ITEM_RESULT)
            add_text(self, tw_node_text(self->memory, content), may_be_encoded);
    } else if (tw_node_is(content, TW_JSON_ARRAY)) {
        TW_EACH (part, content) add_content(self, part, may_be_encoded);
    } else if (content && !add_tool_traffic(self, content)) {
        bool is_thought = TW_SAYS(tw_node_get(content, "type"), "reasoning", "thinking")
                          || TW_SAYS(tw_node_get(content, "thought"), "true");
        bool is_media = TW_SAYS(tw_node_get(content, "type"), "blob", "binary");
        if (!is_thought && !is_media)
            add_content(self, TW_ANY(content, "text", "content", "message_content", "parts"),
                        may_be_encoded);
    }
}

void tw_transcript_add_as(tw_memory *memory, tw_transcript *transcript, tw_item_kind role,
                          const tw_node *message)
{
    reader self = {.memory = memory, .transcript = transcript, .role = role};
    size_t before = transcript->count;
    const tw_node *content = content_of(message), *calls = calls_of(message);
    if (role == TW_ITEM_ASSISTANT)
        self.speaker = tw_node_text(memory, tw_node_get(message, "name"));
    add_content(&self, content ? content : message, true);
    /* LangChain lists a call both among the parts and beside them. */
    bool has_calls =
        transcript->count > before && transcript->items[transcript->count - 1].kind == TW_ITEM_CALL;
    TW_EACH (call, has_calls ? NULL : calls) add_call(&self, call);
    end_text(&self);
    if (transcript->count > before) return;
    /* A question with no text, such as a picture, must not let an older one stand in for it. */
    if (role == TW_ITEM_USER) add_item(&self, role);
    if (role != TW_ITEM_RESULT) return;
    if (tw_node_is(message, TW_JSON_OBJECT))
        add_result(&self, message);
    else
        tw_result_unwrap(memory, message, add_item(&self, role));
}

/* Langfuse gives a tool's message the tool's name as its role. */
static bool add_named_result(reader *self, const tw_node *message)
{
    const tw_transcript *transcript = self->transcript;
    const tw_node *role = tw_node_get(message, "role");
    if (!role || !content_of(message) || !transcript->count
        || transcript->items[transcript->count - 1].kind < TW_ITEM_RESULT)
        return false;
    add_result(self, message);
    transcript->items[transcript->count - 1].name = tw_node_text(self->memory, role);
    return true;
}

static void add_wrapped(tw_memory *memory, tw_transcript *transcript, const tw_node *node)
{
    const tw_node *config = tw_node_get(node, "config");
    const tw_node *system = TW_ANY(config ? config : node, "system", "instructions",
                                   "systemInstruction", "system_instruction");
    const tw_node *list = TW_ANY(node, "messages", "contents");
    if (system && (list || TW_ANY(node, "input", "prompt")))
        tw_transcript_add_as(memory, transcript, TW_ITEM_SYSTEM, system);
    size_t before = transcript->count;
    if (list) tw_transcript_add(memory, transcript, list);
    TW_EACH (member, list ? NULL : node) {
        const tw_node name = {.value.text = member->key};
        if (transcript->count == before && member->first
            && TW_SAYS(&name, "message", "new_message", "content", "choices", "candidates",
                       "generations", "input", "inputs", "output", "outputs", "prompt", "response",
                       "update", "args", "kwargs"))
            tw_transcript_add(memory, transcript, member);
    }
}

void tw_transcript_add(tw_memory *memory, tw_transcript *transcript, const tw_node *node)
{
    reader self = {.memory = memory, .transcript = transcript};
    tw_item_kind role;
    const tw_node *fields = tw_message_open(node, &role);
    if (fields) {
        tw_transcript_add_as(memory, transcript, role, fields);
    } else if (tw_node_is(node, TW_JSON_ARRAY)) {
        /* LangChain takes ["user", "text"] for a message. */
        if (role_of(node->first, &role) && node->first->next && !node->first->next->next)
            tw_transcript_add_as(memory, transcript, role, node->first->next);
        else
            TW_EACH (item, node) tw_transcript_add(memory, transcript, item);
    } else if (tw_node_is(node, TW_JSON_OBJECT) && !add_tool_traffic(&self, node)
               && !add_named_result(&self, node)) {
        add_wrapped(memory, transcript, node);
    } else if (tw_node_is(node, TW_JSON_STRING) && transcript->count) {
        /* Mastra keeps the first 50 of a list. */
        transcript->cut |= tw_str_ends(node->value.text, TW_STR(" more items]"));
    }
}

const tw_item *tw_transcript_last(const tw_transcript *transcript, tw_item_kind kind)
{
    for (size_t i = transcript->count; i--;)
        if (transcript->items[i].kind == kind) return &transcript->items[i];
    return NULL;
}
