/* A manifest: the questions a judge is asked, which of them can keep a run, the tools that act, and
 * the agent's own rules. */
#pragma once

#include "core/base/settings.h"
#include "score/rules/rules.h"

#define TW_ACTION_WRONG "action_wrong"
#define TW_UNHANDLED_REQUEST "unhandled_request"

typedef enum { TW_QUESTION_NOUL, TW_QUESTION_CHOICE, TW_QUESTION_SCORE } tw_question_type;

typedef struct {
    const char *id;
    tw_question_type type;
    const cJSON *json; /* as it is sent */
    bool required;     /* a reply without its answer is no reply */
} tw_question;

typedef struct {
    tw_question *items;
    size_t count;
} tw_questions;

/* A question or an action check that keeps a run when it reaches its threshold. */
typedef struct {
    const char *id;
    double threshold;
} tw_decider;

typedef struct {
    tw_questions questions;
    bool has_own_questions;
    const tw_question *reason_question; /* NULL if there is none */
    tw_decider *deciders;               /* in priority order, the decision question first */
    size_t decider_count;
    tw_pairs actions; /* tool and what a user would ask for, by tool name */
    const tw_rules *rules;
} tw_manifest;

typedef struct {
    const char *file;   /* "" for the built-in questions */
    const char *owner;  /* the section of the configuration that names it */
    const cJSON *place; /* and where; may be NULL */
    const char *decision_question, *reason_question;
    double keep_threshold;
    size_t max_options;
    const tw_rules *inherited_rules;
} tw_manifest_source;

/* Lives as long as `problems->arena`, and is fit for use only if no problem was added. */
tw_manifest tw_manifest_load(const tw_manifest_source *source, tw_problems *problems);

/* A yes/no question of our own making, which must be answered. */
tw_question tw_question_noul(tw_arena *arena, const char *id, tw_str instructions);
/* Instructions or a description as plain text: a string itself, anything else as JSON. */
tw_str tw_question_wording(tw_arena *arena, const cJSON *node);
