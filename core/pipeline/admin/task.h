/* What the operations share. */
#pragma once

#include "core/pipeline/admin/admin.h"
#include "core/pipeline/stages.h"
#include "store/browse.h"

struct tw_admin {
    tw_arena arena;
    /* For a stopped store it has no stages: only options, a store and perhaps a scorer. */
    tw_pipeline *pipeline;
    bool is_running;
    const char *token;
    int announcement_fd;
    pthread_mutex_t teaching; /* keeps marks and the local judge's labels in one order */
};

struct tw_admin_task {
    tw_admin *admin;
    tw_pipeline *pipeline;
    tw_store *store;
    tw_arena *arena;
    tw_pairs arguments; /* from the path, the query and the body */
    tw_str body;
    cJSON *result; /* the reply, unless `lines` is set */
    tw_buf lines;
    bool has_lines;
};

typedef bool tw_admin_fn(tw_admin_task *task, tw_error *err);
tw_admin_fn tw_admin_list_kept, tw_admin_show_kept, tw_admin_export_kept, tw_admin_mark,
    tw_admin_export_marks, tw_admin_learn, tw_admin_status, tw_admin_history, tw_admin_why,
    tw_admin_list_streams, tw_admin_show_stream, tw_admin_list_messages, tw_admin_show_message,
    tw_admin_purge_stream, tw_admin_list_letters, tw_admin_replay_letters, tw_admin_purge_letters;

/* Empty if it was not given. */
tw_str tw_task_text(const tw_admin_task *task, const char *name);
/* These leave the value alone if it was not given. `choices` ends with NULL. */
TW_MUST_USE bool tw_task_number(const tw_admin_task *task, const char *name, uint64_t least,
                                uint64_t most, uint64_t *value, tw_error *err);
TW_MUST_USE bool tw_task_choice(const tw_admin_task *task, const char *name,
                                const char *const *choices, size_t *index, tw_error *err);
TW_MUST_USE bool tw_task_time(const tw_admin_task *task, const char *name, tw_wall *time,
                              tw_error *err);

/* Adding to the reply. NULL text, and a time of 0, are null. */
void tw_task_add_text(tw_admin_task *task, cJSON *parent, const char *key, const char *text);
void tw_task_add_count(tw_admin_task *task, cJSON *parent, const char *key, uint64_t count);
void tw_task_add_time(tw_admin_task *task, cJSON *parent, const char *key, tw_wall time);
