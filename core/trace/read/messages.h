/* The one message reader. It goes by shape, not by dialect: every instrumentation passes on the
 * message formats of whichever provider or framework the agent uses. */
#pragma once

#include "core/trace/read/node.h"

/* The first four are also the roles of messages; a tool's role is TW_ITEM_RESULT. */
typedef enum {
    TW_ITEM_SYSTEM,
    TW_ITEM_USER,
    TW_ITEM_ASSISTANT,
    TW_ITEM_RESULT,
    TW_ITEM_CALL,
} tw_item_kind;

typedef struct {
    tw_item_kind kind;
    bool failed; /* of a result */
    tw_str text; /* what was said, a call's arguments as compact JSON, or a tool's output */
    tw_str id, name;
} tw_item;

/* Messages, flattened. Neighbouring text parts of one message are one item. Zeroed is empty. */
typedef struct {
    tw_item *items;
    size_t count;
    bool cut; /* some were dropped to fit a limit */
} tw_transcript;

/* Appends the messages in `node`: one, a list, or a request, response or state that holds them. */
void tw_transcript_add(tw_memory *memory, tw_transcript *transcript, const tw_node *node);
/* Appends one message whose role is known: an object with its fields, or only its content. */
void tw_transcript_add_as(tw_memory *memory, tw_transcript *transcript, tw_item_kind role,
                          const tw_node *message);
/* The object that holds a message's fields, or NULL if `node` is not a message. */
const tw_node *tw_message_open(const tw_node *node, tw_item_kind *role);
bool tw_node_is_message(const tw_node *node);
bool tw_role_of_word(tw_str word, tw_item_kind *role);

/* The last item of that kind, or NULL. */
const tw_item *tw_transcript_last(const tw_transcript *transcript, tw_item_kind kind);

/* A tool's output, out of whatever envelopes hold it. Those may also give its id and name, and say
 * that it failed. */
void tw_result_unwrap(tw_memory *memory, const tw_node *output, tw_item *result);
/* Arguments, whether an object or JSON text, as compact JSON; other text becomes a JSON string. */
tw_str tw_arguments_of(tw_memory *memory, const tw_node *arguments);
