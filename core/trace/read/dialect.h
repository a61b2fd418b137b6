/* Where each instrumentation puts the parts of a run.
 *
 * A dialect is one table in dialects.c: the attribute that tells its spans apart, and the attribute
 * that holds each fact. Spans are read against all the tables at once, since one trace, and even
 * one span, can mix dialects. */
#pragma once

#include "core/base/str.h"

/* When a span claims two kinds, the later one here wins. */
typedef enum {
    TW_STEP_OTHER,
    TW_STEP_CHAIN,
    TW_STEP_AGENT,
    TW_STEP_ASIDE, /* a guardrail or other helper, which may call a model of its own */
    TW_STEP_RETRIEVER,
    TW_STEP_MODEL,
    TW_STEP_TOOL,
    TW_STEP_IGNORED, /* looks like one of the above, but only repeats other spans */
} tw_step_kind;

typedef enum {
    TW_FACT_KIND,
    TW_FACT_APP_ROOT,
    TW_FACT_AGENT,
    TW_FACT_WORKFLOW, /* names the run when no agent does */
    TW_FACT_METADATA, /* a JSON object that may name the agent */
    TW_FACT_INPUT,
    TW_FACT_OUTPUT,
    TW_FACT_TURN_OUTPUT, /* one turn's output, where the agent's own glues all turns together */
    TW_FACT_HISTORY,     /* every message up to the run's end */
    TW_FACT_SYSTEM,
    TW_FACT_FIRST_ROLE, /* of indexed input messages */
    TW_FACT_FINISH,
    TW_FACT_TOOL_NAME,
    TW_FACT_TOOL_ID,
    TW_FACT_TOOL_PARAMETERS,
    TW_FACT_LEVEL,      /* "error" in any case means failure */
    TW_FACT_ERROR_TYPE, /* any value means failure */
    TW_FACT_ERROR_MESSAGE,
    TW_FACT_MODEL,
    TW_FACT_INPUT_TOKENS,
    TW_FACT_OUTPUT_TOKENS,
    TW_FACT_CACHED_TOKENS,
    TW_FACT_USAGE, /* all the counts as one JSON object */
    TW_FACT_COST,
    /* What an agent states for us, taken as it is. */
    TW_FACT_OWN_TRACE_ID,
    TW_FACT_OWN_SYSTEM,
    TW_FACT_OWN_CONVERSATION,
    TW_FACT_OWN_STATUS,
    TW_FACT_OWN_OUTPUT,
    TW_FACT_COUNT,
} tw_fact;

typedef enum {
    TW_FORM_PLAIN,    /* text, or JSON in any of the shapes that messages.h reads */
    TW_FORM_QUOTED,   /* JSON even when it is a single word */
    TW_FORM_KEYED,    /* an object gives way to its first well-known key, whatever else it holds */
    TW_FORM_MESSAGES, /* a message list, on a tool span too */
    TW_FORM_CALL,     /* a function's arguments, as {args, kwargs} */
    TW_FORM_RESPONSE, /* a model's whole response, token counts included */
} tw_form;

typedef struct {
    tw_str word;
    tw_step_kind kind;
} tw_kind_word;

typedef struct {
    tw_str key;
    tw_fact fact;
    tw_form form;
    const tw_kind_word *words; /* for TW_FACT_KIND */
    bool names_agent;          /* for TW_FACT_KIND: the span's name is the agent's */
} tw_key;

/* NULL for a key that no dialect uses. Of two keys for one fact, the lower address wins. */
const tw_key *tw_key_find(tw_str key);
tw_step_kind tw_kind_of_word(const tw_key *key, tw_str word);
/* For spans whose attributes name no kind, and for names that overrule them (TW_STEP_IGNORED). */
tw_step_kind tw_kind_of_name(tw_str span_name);

/* Prefixes of attributes that spell out a list, as in `llm.input_messages.0.message.role`. Each
 * list ends with an empty one. */
extern const tw_str tw_indexed_inputs[], tw_indexed_outputs[], tw_indexed_documents[];

/* OpenLLMetry reports a vector store's matches as events of this name. */
#define TW_QUERY_RESULT_EVENT "db.query.result"

#define TW_APP_ROOT_KEY "langfuse.internal.is_app_root"
/* True for a span name that a framework gives to every agent. */
bool tw_is_stock_agent_name(tw_str name);
