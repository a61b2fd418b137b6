/* The table of operations, and handing a request to one. */
#include <stdlib.h>

#include "core/pipeline/admin/task.h"

#define LETTER_FILTERS "stream sequence reason exporter trace_id "

const tw_admin_operation tw_admin_operations[] = {
    {"GET", "/v1/kept",
     "agent cause flag policy rule mark since until q trace_id sort limit offset before with ",
     .run = tw_admin_list_kept},
    {"GET", "/v1/kept/{id}", "", .run = tw_admin_show_kept},
    {"GET", "/v1/kept/{id}/run", "", .run = tw_admin_export_kept},
    {"POST", "/v1/kept/{id}/mark", "", .run = tw_admin_mark, "mark "},
    {"GET", "/v1/marks", "", .run = tw_admin_export_marks},
    {"POST", "/v1/labels", "", .run = tw_admin_learn},
    {"GET", "/v1/status", "", .run = tw_admin_status},
    {"GET", "/v1/history", "range ", .run = tw_admin_history},
    {"GET", "/v1/why", "trace_id ", .run = tw_admin_why},
    {"GET", "/v1/streams", "", .run = tw_admin_list_streams},
    {"GET", "/v1/streams/{stream}", "", .run = tw_admin_show_stream},
    {"GET", "/v1/streams/{stream}/messages", "after limit ", .run = tw_admin_list_messages},
    {"GET", "/v1/streams/{stream}/messages/{sequence}", "", .run = tw_admin_show_message},
    {"POST", "/v1/streams/{stream}/purge", "", .run = tw_admin_purge_stream, "sequence "},
    {"GET", "/v1/dlq", LETTER_FILTERS "limit ", .run = tw_admin_list_letters},
    {"POST", "/v1/dlq/replay", "", .run = tw_admin_replay_letters, LETTER_FILTERS},
    {"POST", "/v1/dlq/purge", "", .run = tw_admin_purge_letters, LETTER_FILTERS},
    {0},
};

static void add_argument(tw_admin_task *task, tw_str name, tw_str value)
{
    *TW_PUSH(task->arena, task->arguments.items, task->arguments.count) =
        (tw_pair){tw_str_copy(task->arena, name).ptr, tw_str_copy(task->arena, value).ptr};
}

/* With a `task`, the segments in braces become its arguments. */
static bool match_path(const char *pattern_text, const char *path_text, tw_admin_task *task)
{
    tw_str pattern = tw_str_of(pattern_text), path = tw_str_of(path_text);
    while (pattern.len && path.len) {
        tw_str wanted = tw_str_split(&pattern, TW_STR("/"));
        tw_str given = tw_str_split(&path, TW_STR("/"));
        bool is_variable = tw_str_starts(wanted, TW_STR("{"));
        if (is_variable ? !given.len : !tw_str_eq(wanted, given)) return false;
        if (is_variable && task)
            add_argument(task, (tw_str){wanted.ptr + 1, wanted.len - 2}, given);
    }
    return !pattern.len && !path.len;
}

const tw_admin_operation *tw_admin_find(const char *method, const char *path)
{
    for (const tw_admin_operation *one = tw_admin_operations; one->method; one++)
        if ((!method || strcmp(one->method, method) == 0) && match_path(one->path, path, NULL))
            return one;
    return NULL;
}

/* A misspelt filter must not select everything. */
static bool check_name(tw_str name, const char *names, tw_error *err)
{
    for (tw_str rest = tw_str_of(names); rest.len;)
        if (tw_str_eq(tw_str_split(&rest, TW_STR(" ")), name)) return true;
    return tw_fail(err, TW_INVALID, "unknown parameter \"%.*s\"; this takes %s%.*s",
                   TW_FMT(tw_str_head(name, 60)), names[0] ? "" : "none",
                   TW_FMT(tw_str_trim(tw_str_of(names))));
}

static bool read_query(tw_admin_task *task, tw_pairs query, const char *names, tw_error *err)
{
    for (size_t i = 0; i < query.count; i++) {
        tw_str name = tw_str_of(query.items[i].key);
        if (!check_name(name, names, err)) return false;
        add_argument(task, name, tw_str_of(query.items[i].value));
    }
    return true;
}

static bool read_members(tw_admin_task *task, const char *names, tw_error *err)
{
    if (!names || !task->body.len) return true;
    const cJSON *object = tw_json_parse(task->arena, task->body, err), *member;
    if (!object) return false;
    if (!cJSON_IsObject(object)) return tw_fail(err, TW_INVALID, "the body must be a JSON object");
    cJSON_ArrayForEach (member, object) {
        tw_str name = tw_json_key(task->arena, member);
        tw_str value = tw_json_is_number(member) ? tw_json_print(task->arena, member)
                                                 : tw_json_text(task->arena, member);
        if (!check_name(name, names, err)) return false;
        if (cJSON_IsNull(member)) continue;
        if (!value.len || memchr(value.ptr, 0, value.len))
            return tw_fail(err, TW_INVALID, "%s must be some text or a number", member->string);
        add_argument(task, name, value);
    }
    return true;
}

bool tw_admin_call(tw_admin *admin, tw_arena *arena, const tw_admin_request *request,
                   tw_admin_reply *reply, tw_error *err)
{
    const tw_admin_operation *operation = tw_admin_find(request->method, request->path);
    if (!operation) return tw_fail(err, TW_NOT_FOUND, "there is no such operation");
    tw_admin_task task = {
        admin, admin->pipeline,       admin->pipeline->store,
        arena, .body = request->body, .result = tw_json_add_object(arena, NULL, NULL)};
    bool ok = match_path(operation->path, request->path, &task)
              && read_query(&task, request->query, operation->parameters, err)
              && read_members(&task, operation->members, err) && operation->run(&task, err);
    tw_arena_own(arena, task.lines.ptr, free);
    if (ok && task.has_lines)
        *reply = (tw_admin_reply){"application/x-ndjson", tw_buf_str(&task.lines)};
    else if (ok)
        *reply = (tw_admin_reply){"application/json", tw_json_print(arena, task.result)};
    return ok;
}
