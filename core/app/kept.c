#include <stdio.h>

#include "core/app/commands.h"
#include "core/app/printers.h"

static const struct {
    const char *flag, *argument, *help, *parameter;
} filters[] = {
    {"agent", "NAME", "only this agent's", "agent"},
    {"cause", "CAUSE", "only with this cause", "cause"},
    {"flag", "CHECK", "only those that this check flagged", "flag"},
    {"policy", "NAME", "only those that this policy kept", "policy"},
    {"rule", "RULE", "only those decided by this step, such as above_threshold", "rule"},
    {"mark", "MARK", "only those marked failed, fine, any or none", "mark"},
    {"since", "TIME", "from an age such as 2h or 7d, a date, or an RFC 3339 time", "since"},
    {"until", "TIME", "up to such a time", "until"},
    {"q", "WORDS", "only with all these words in the id, reason, question or answer", "q"},
};

/* Gives the query that the filters make. */
static tw_pairs parse(tw_store_client *client, const tw_flag *own, size_t own_count)
{
    tw_arena *arena = &client->call->arena;
    tw_pairs query = {0};
    tw_flag *flags = TW_NEW(arena, tw_flag, TW_COUNT(filters) + own_count);
    for (size_t i = 0; i < TW_COUNT(filters); i++)
        TW_PUSH(arena, query.items, query.count)->key = filters[i].parameter;
    for (size_t i = 0; i < TW_COUNT(filters); i++)
        flags[i] = (tw_flag){filters[i].flag, filters[i].argument, filters[i].help,
                             .text = &query.items[i].value};
    memcpy(flags + TW_COUNT(filters), own, own_count * sizeof *own);
    tw_store_client_parse(client, flags, TW_COUNT(filters) + own_count, 0, 0);
    return query;
}

static void print_runs(tw_arena *arena, const cJSON *reply)
{
    static const tw_column columns[] = {{"ID", "id", TW_CELL_COUNT},
                                        {"SEVERITY", "severity", TW_CELL_SCORE},
                                        {"AGE", "kept_at", TW_CELL_AGE},
                                        {"AGENT", "agent", TW_CELL_TEXT},
                                        {"WHY", "why", TW_CELL_TEXT},
                                        {"MARK", "mark", TW_CELL_TEXT},
                                        {"TRACE", "trace_id", TW_CELL_TEXT},
                                        {"QUESTION", "question", TW_CELL_PROSE},
                                        {0}};
    const cJSON *runs = tw_json_get(reply, "runs"), *run;
    cJSON_ArrayForEach (run, runs) {
        const cJSON *rule = tw_json_get(run, "rule");
        bool says_why =
            tw_json_text_is(rule, "random_floor") || tw_json_text_is(tw_json_get(run, "cause"), "");
        tw_json_add_node(arena, (cJSON *)run, "why",
                         tw_json_text_is(rule, "policy") ? tw_json_get(run, "policies")
                         : says_why                      ? rule
                                                         : tw_json_get(run, "cause"));
    }
    if (!cJSON_GetArraySize(runs))
        puts(tw_json_real(tw_json_get(reply, "stored"), 0) > 0 ? "No kept run matches."
                                                               : "No kept runs.");
    tw_table_print(arena, columns, runs);
    tw_remainder_print(reply, runs, "see -offset and -limit");
}

static int list(tw_call *call)
{
    tw_pair paging[] = {{"sort", NULL}, {"limit", NULL}, {"offset", NULL}};
    const tw_flag flags[] = {
        {"sort", "ORDER", "severity (highest first) or newest", .text = &paging[0].value},
        {"limit", "N", "list at most this many (50)", .text = &paging[1].value},
        {"offset", "N", "pass over this many first", .text = &paging[2].value},
    };
    tw_store_client client = {.call = call};
    tw_error err;
    tw_pairs query = parse(&client, flags, TW_COUNT(flags));
    for (size_t i = 0; i < TW_COUNT(paging); i++)
        *TW_PUSH(&call->arena, query.items, query.count) = paging[i];
    const cJSON *reply = tw_store_client_get(&client, "/v1/kept", query, &err);
    return tw_store_client_report(&client, reply, print_runs, &err);
}

static const char *path_of(tw_arena *arena, const cJSON *row, const char *rest)
{
    return tw_str_format(arena, "/v1/kept/%s%s", tw_json_print(arena, tw_json_get(row, "id")).ptr,
                         rest)
        .ptr;
}

/* The first argument is the id in the list or, failing that, a trace id. NULL on failure. */
static const char *path_of_argument(tw_store_client *client, const char *rest, tw_error *err)
{
    tw_arena *arena = &client->call->arena;
    const char *name = client->call->files.items[0];
    int64_t id;
    tw_str reply;
    if (strlen(name) < 2 * sizeof(tw_trace_id) && tw_str_to_i64(tw_str_of(name), &id) && id > 0) {
        tw_admin_request request = {"GET", .path = tw_str_format(arena, "/v1/kept/%s", name).ptr};
        if (tw_store_client_call(client, arena, &request, &reply, err) || err->kind != TW_NOT_FOUND)
            return tw_str_format(arena, "%s%s", request.path, rest).ptr;
    }
    const cJSON *found = tw_store_client_get(
        client, "/v1/kept", TW_PAIRS({"trace_id", name}, {"sort", "newest"}, {"limit", "1"}), err);
    const cJSON *row = cJSON_GetArrayItem(tw_json_get(found, "runs"), 0);
    if (row && name[0]) return path_of(arena, row, rest);
    if (found) tw_error_set(err, TW_NOT_FOUND, "no kept run has the id or trace id \"%s\"", name);
    return NULL;
}

static void print_spans(tw_arena *arena, const cJSON *spans)
{
    static const tw_column columns[] = {{"START MS", "start_ms", TW_CELL_SCORE},
                                        {"LASTED MS", "duration_ms", TW_CELL_SCORE},
                                        {"STATUS", "status", TW_CELL_TEXT},
                                        {"SPAN", "tree", TW_CELL_TEXT},
                                        {0}};
    const cJSON *span;
    cJSON_ArrayForEach (span, spans)
        tw_json_add_text(
            arena, (cJSON *)span, "tree",
            tw_str_format(arena, "%*s%s", 2 * (int)tw_json_real(tw_json_get(span, "depth"), 0), "",
                          tw_cell_text(arena, tw_json_get(span, "name"), TW_CELL_TEXT)));
    tw_section_print(arena, columns, spans);
}

static void print_run(tw_arena *arena, const cJSON *reply)
{
    static const tw_column fields[] = {{"Kept as", "id", TW_CELL_COUNT},
                                       {"Trace", "trace_id", TW_CELL_TEXT},
                                       {"Kept", "kept_at", TW_CELL_TIME},
                                       {"Mark", "mark", TW_CELL_TEXT},
                                       {0}};
    static const tw_column usage[] = {{"Model", "model", TW_CELL_TEXT},
                                      {"Tokens in", "input_tokens", TW_CELL_COUNT},
                                      {"Tokens out", "output_tokens", TW_CELL_COUNT},
                                      {"Cost (USD)", "cost_usd", TW_CELL_COUNT},
                                      {0}};
    static const tw_column turns[] = {
        {"ROLE", "role", TW_CELL_TEXT}, {"SAID", "content", TW_CELL_PROSE}, {0}};
    static const tw_column calls[] = {{"TOOL", "name", TW_CELL_TEXT},
                                      {"STATUS", "status", TW_CELL_TEXT},
                                      {"ARGUMENTS", "args", TW_CELL_PROSE},
                                      {"OUTPUT", "output", TW_CELL_PROSE},
                                      {0}};
    const cJSON *run = tw_json_get(reply, "run");
    bool has_spans = !cJSON_IsTrue(tw_json_get(reply, "rebuilt"));
    tw_fields_print(arena, fields, reply);
    tw_decision_print(arena, reply);
    if (has_spans) tw_fields_print(arena, usage, run);
    tw_passage_print(arena, "QUESTION", tw_json_get(run, "question"));
    tw_passage_print(arena, "ANSWER", tw_json_get(run, "final_answer"));
    tw_section_print(arena, turns, tw_json_get(run, "conversation"));
    tw_section_print(arena, calls, tw_json_get(run, "tool_calls"));
    if (has_spans) print_spans(arena, tw_json_get(reply, "spans"));
    tw_grounds_print(arena, reply);
}

static int show(tw_call *call)
{
    tw_store_client client = {.call = call};
    tw_error err;
    tw_store_client_parse(&client, NULL, 0, 1, 1);
    const char *path = path_of_argument(&client, "", &err);
    const cJSON *reply = path ? tw_store_client_get(&client, path, (tw_pairs){0}, &err) : NULL;
    return tw_store_client_report(&client, reply, print_run, &err);
}

static void print_mark(tw_arena *arena, const cJSON *reply)
{
    const char *name = cJSON_GetStringValue(tw_json_get(reply, "mark"));
    printf("Run %s is %s%s.\n", tw_cell_text(arena, tw_json_get(reply, "id"), TW_CELL_COUNT),
           name ? "marked " : "not marked", name ? name : "");
}

static int mark(tw_call *call)
{
    tw_store_client client = {.call = call};
    tw_error err;
    tw_store_client_parse(&client, NULL, 0, 2, 2);
    const char *path = path_of_argument(&client, "/mark", &err);
    const cJSON *reply =
        path ? tw_store_client_post(&client, path, TW_PAIRS({"mark", call->files.items[1]}), &err)
             : NULL;
    return tw_store_client_report(&client, reply, print_mark, &err);
}

static bool export_marks(tw_store_client *client, tw_error *err)
{
    tw_str lines;
    bool ok = tw_store_client_call(client, &client->call->arena,
                                   &(tw_admin_request){"GET", .path = "/v1/marks"}, &lines, err);
    if (ok) printf("%.*s", TW_FMT(lines));
    return ok;
}

/* Newest first, and each page from where the last ended, so that new runs do not shift it. */
static bool export_pages(tw_store_client *client, tw_pairs query, size_t *skipped, tw_error *err)
{
    tw_arena *arena = &client->call->arena, page = {0};
    *TW_PUSH(arena, query.items, query.count) = (tw_pair){"sort", "newest"};
    *TW_PUSH(arena, query.items, query.count) = (tw_pair){"limit", "1000"};
    *TW_PUSH(arena, query.items, query.count) = (tw_pair){"with", "export"};
    tw_pair *before = TW_PUSH(arena, query.items, query.count);
    before->key = "before";
    bool ok = true;
    for (bool more = true; ok && more; tw_arena_fini(&page)) {
        tw_str reply = {0};
        ok = tw_store_client_call(
            client, &page, &(tw_admin_request){"GET", "/v1/kept", .query = query}, &reply, err);
        const cJSON *runs = ok ? tw_json_get(tw_json_parse(&page, reply, NULL), "runs") : NULL;
        more = runs && runs->child;
        for (const cJSON *row = more ? runs->child : NULL; row; row = row->next) {
            if (!row->next) before->value = tw_json_print(arena, tw_json_get(row, "id")).ptr;
            const char *line = cJSON_GetStringValue(tw_json_get(row, "export"));
            if (line) puts(line);
            *skipped += !line;
        }
    }
    return ok;
}

static int export(tw_call *call)
{
    bool labelled = false;
    const tw_flag flags[] = {{"labelled", NULL,
                              "every marked run, expired ones too, for `tailwise eval`",
                              .is_set = &labelled}};
    tw_store_client client = {.call = call};
    tw_error err;
    tw_pairs query = parse(&client, flags, TW_COUNT(flags));
    for (size_t i = 0; labelled && i < query.count; i++)
        if (query.items[i].value)
            return tw_call_fail(&(tw_error){
                TW_INVALID, "-labelled takes no filters; use -mark any to combine them"});
    size_t skipped = 0;
    if (labelled ? !export_marks(&client, &err) : !export_pages(&client, query, &skipped, &err))
        return tw_call_fail(&err);
    if (skipped) fprintf(stderr, "Left out, as not agent runs or just expired: %zu\n", skipped);
    return TW_EXIT_OK;
}

int tw_command_kept(tw_call *call)
{
    static const tw_command actions[] = {
        {"kept ls", "", "Lists kept runs, highest severity first.", list},
        {"kept show", "ID | TRACE_ID", "Shows one run and its decision.", show},
        {"kept mark", "ID | TRACE_ID failed|fine|none",
         "Marks a run, which teaches the local judge.", mark},
        {"kept export", "", "Prints kept runs as JSON Lines; a marked one has a label.", export},
        {0},
    };
    return tw_call_dispatch(call, actions);
}
