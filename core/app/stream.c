#include <stdio.h>

#include "core/app/commands.h"
#include "core/app/printers.h"

static void print_streams(tw_arena *arena, const cJSON *reply)
{
    static const tw_column columns[] = {{"STREAM", "name", TW_CELL_TEXT},
                                        {"MESSAGES", "messages", TW_CELL_COUNT},
                                        {"SIZE", "bytes", TW_CELL_BYTES},
                                        {"FIRST", "first_sequence", TW_CELL_COUNT},
                                        {"LAST", "last_sequence", TW_CELL_COUNT},
                                        {"OLDEST", "oldest_at", TW_CELL_TIME},
                                        {0}};
    tw_table_print(arena, columns, tw_json_get(reply, "streams"));
}

static int list(tw_call *call)
{
    tw_store_client client = {.call = call};
    tw_error err;
    tw_store_client_parse(&client, NULL, 0, 0, 0);
    const cJSON *reply = tw_store_client_get(&client, "/v1/streams", (tw_pairs){0}, &err);
    return tw_store_client_report(&client, reply, print_streams, &err);
}

static const char *path_of(tw_call *call, const char *rest)
{
    return tw_str_format(&call->arena, "/v1/streams/%s%s", call->files.items[0], rest).ptr;
}

static void print_stream(tw_arena *arena, const cJSON *reply)
{
    static const tw_column fields[] = {{"Stream", "name", TW_CELL_TEXT},
                                       {"Messages", "messages", TW_CELL_COUNT},
                                       {"Size", "bytes", TW_CELL_BYTES},
                                       {"First", "first_sequence", TW_CELL_COUNT},
                                       {"Last", "last_sequence", TW_CELL_COUNT},
                                       {"Oldest", "oldest_at", TW_CELL_TIME},
                                       {0}};
    static const tw_column lanes[] = {
        {"LANE", "name", TW_CELL_TEXT},           {"MESSAGES", "messages", TW_CELL_COUNT},
        {"LIMIT", "max_messages", TW_CELL_COUNT}, {"MAX AGE", "max_age", TW_CELL_TEXT},
        {"SHEDDABLE", "sheddable", TW_CELL_TEXT}, {0}};
    tw_fields_print(arena, fields, reply);
    tw_section_print(arena, lanes, tw_json_get(reply, "lanes"));
}

static int info(tw_call *call)
{
    tw_store_client client = {.call = call};
    tw_error err;
    tw_store_client_parse(&client, NULL, 0, 1, 1);
    const cJSON *reply = tw_store_client_get(&client, path_of(call, ""), (tw_pairs){0}, &err);
    return tw_store_client_report(&client, reply, print_stream, &err);
}

static void print_messages(tw_arena *arena, const cJSON *reply)
{
    static const tw_column columns[] = {
        {"SEQUENCE", "sequence", TW_CELL_COUNT}, {"STORED", "stored_at", TW_CELL_TIME},
        {"SIZE", "bytes", TW_CELL_BYTES},        {"DELIVERIES", "deliveries", TW_CELL_COUNT},
        {"TRACE", "trace_id", TW_CELL_TEXT},     {0}};
    const cJSON *messages = tw_json_get(reply, "messages");
    if (!cJSON_GetArraySize(messages)) puts("No messages.");
    tw_table_print(arena, columns, messages);
    tw_remainder_print(reply, messages, "see -after and -limit");
}

static int get(tw_call *call)
{
    const char *after = NULL, *limit = NULL;
    const tw_flag flags[] = {
        {"after", "SEQUENCE", "list from the message after this one", .text = &after},
        {"limit", "N", "list at most this many (100)", .text = &limit},
    };
    tw_store_client client = {.call = call};
    tw_error err;
    tw_store_client_parse(&client, flags, TW_COUNT(flags), 1, 2);
    bool lists = call->files.count == 1;
    const char *rest =
        lists ? "/messages" : tw_str_format(&call->arena, "/messages/%s", call->files.items[1]).ptr;
    const cJSON *reply = tw_store_client_get(&client, path_of(call, rest),
                                             TW_PAIRS({"after", after}, {"limit", limit}), &err);
    return tw_store_client_report(&client, reply, lists ? print_messages : tw_message_print, &err);
}

static void print_purged(tw_arena *arena, const cJSON *reply)
{
    printf("Messages purged: %s\n",
           tw_cell_text(arena, tw_json_get(reply, "purged"), TW_CELL_COUNT));
}

static bool confirm(tw_store_client *client, const char *sequence, tw_error *err)
{
    tw_call *call = client->call;
    const cJSON *stream = tw_store_client_get(client, path_of(call, ""), (tw_pairs){0}, err);
    int64_t count = 0;
    tw_json_int(tw_json_get(stream, "messages"), &count);
    if (!count) return stream;
    if (sequence) count = 1;
    tw_str what = tw_str_format(&call->arena, "message%s of %s", count == 1 ? "" : "s",
                                cJSON_GetStringValue(tw_json_get(stream, "name")));
    return tw_confirm_purge(count, what.ptr, err);
}

static int purge(tw_call *call)
{
    bool yes = false;
    const tw_flag flags[] = {{"yes", NULL, "do not ask first", .is_set = &yes}};
    tw_store_client client = {.call = call};
    tw_error err;
    tw_store_client_parse(&client, flags, TW_COUNT(flags), 1, 2);
    const char *sequence = call->files.count == 2 ? call->files.items[1] : NULL;
    if (!yes && !confirm(&client, sequence, &err)) return tw_call_fail(&err);
    const cJSON *reply = tw_store_client_post(&client, path_of(call, "/purge"),
                                              TW_PAIRS({"sequence", sequence}), &err);
    return tw_store_client_report(&client, reply, print_purged, &err);
}

int tw_command_stream(tw_call *call)
{
    static const tw_command actions[] = {
        {"stream ls", "", "Lists the streams.", list},
        {"stream info", "STREAM", "Shows a stream's size, lanes and limits.", info},
        {"stream get", "STREAM [SEQUENCE]", "Lists a stream's messages, or shows one in full.",
         get},
        {"stream purge", "STREAM [SEQUENCE]", "Deletes a stream's messages, or one of them.",
         purge},
        {0},
    };
    return tw_call_dispatch(call, actions);
}
