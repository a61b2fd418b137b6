/* Reading and administering a store: one table of operations, which the API serves behind the admin
 * token and the commands call, through the API or on a stopped store.
 *
 * Operations may block on the disk. Safe from any thread. */
#pragma once

#include "core/pipeline/pipeline.h"

typedef struct tw_admin tw_admin;

/* For a running pipeline, which must outlive it. Makes the store's token if it has none. */
tw_admin *tw_admin_attach(tw_pipeline *pipeline, tw_error *err);
/* Tells the commands where the API listens, until tw_admin_close. */
TW_MUST_USE bool tw_admin_announce(tw_admin *admin, const char *api_addr, tw_error *err);
/* A secret: never log it. */
const char *tw_admin_token(const tw_admin *admin);

/* What a command needs to reach the engine that has a store open. */
typedef struct {
    const char *api_addr, *token;
} tw_admin_contact;

/* Fails with TW_NOT_FOUND when no engine is listening for the store in `dir`. */
TW_MUST_USE bool tw_admin_locate(tw_arena *arena, const char *dir, tw_admin_contact *contact,
                                 tw_error *err);

/* For a stopped store, in which nothing is then decided, delivered, expired or shed. `scorer` may
 * be NULL. Fails with TW_NOT_FOUND when there is no store, and with TW_TIMEOUT while it is in use.
 */
tw_admin *tw_admin_open(const tw_pipeline_options *options, tw_scorer *scorer, tw_error *err);
void tw_admin_close(tw_admin *admin);

typedef struct {
    const char *method, *path; /* the path is percent-decoded */
    tw_pairs query;            /* decoded too */
    tw_str body;
} tw_admin_request;

typedef struct {
    const char *content_type;
    tw_str body;
} tw_admin_reply;

typedef struct tw_admin_task tw_admin_task;

typedef struct {
    const char *method, *path; /* a segment in braces stands for any one segment */
    const char *parameters;    /* those that its query may have, with a space after each */
    bool (*run)(tw_admin_task *task, tw_error *err);
    const char *members; /* the same for its body; NULL if that is not a JSON object */
} tw_admin_operation;

/* A NULL method ends the table. */
extern const tw_admin_operation tw_admin_operations[];

/* NULL if there is none. A NULL `method` matches any. */
const tw_admin_operation *tw_admin_find(const char *method, const char *path);

/* The reply lives in `arena`. TW_INVALID and TW_TOO_LARGE blame the request, TW_NOT_FOUND its path,
 * and TW_UNSCORABLE a trace that is not an agent run; anything else blames the store. */
TW_MUST_USE bool tw_admin_call(tw_admin *admin, tw_arena *arena, const tw_admin_request *request,
                               tw_admin_reply *reply, tw_error *err);
