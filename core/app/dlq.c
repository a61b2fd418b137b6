#include <stdio.h>

#include "core/app/commands.h"
#include "core/app/printers.h"

#define CHOICE "[STREAM [SEQUENCE | TRACE_ID]]"

/* Which letters an action is about. */
typedef struct {
    tw_store_client client;
    const char *stream, *sequence, *reason, *exporter, *trace_id;
} letters;

#define FILTERS(self)                                                                       \
    {"stream", (self)->stream}, {"sequence", (self)->sequence}, {"reason", (self)->reason}, \
        {"exporter", (self)->exporter},                                                     \
    {                                                                                       \
        "trace_id", (self)->trace_id                                                        \
    }

/* "traces" and "exports" stand for their dead-letter streams. */
static const char *stream_named(tw_arena *arena, const char *name)
{
    bool is_short = strcasecmp(name, "traces") == 0 || strcasecmp(name, "exports") == 0;
    return is_short ? tw_str_format(arena, "%s_dlq", name).ptr : name;
}

/* After a stream's name, whatever is not a number is a trace id. */
static void choose_letter(letters *self, const char *name)
{
    bool is_number = tw_str_to_i64(tw_str_of(name), &(int64_t){0});
    bool is_trace = !is_number || strlen(name) == 2 * sizeof(tw_trace_id);
    *(is_trace && name[0] ? &self->trace_id : &self->sequence) = name;
}

/* `extra` may be NULL. */
static void parse(letters *self, tw_call *call, const tw_flag *extra)
{
    *self = (letters){.client.call = call};
    const tw_flag flags[] = {
        {"reason", "REASON", "only system_error, overflow, invalid_payload or given_up",
         .text = &self->reason},
        {"exporter", "NAME", "only this exporter's", .text = &self->exporter},
        {"trace", "TRACE_ID", "only this trace's", .text = &self->trace_id},
        extra ? *extra : (tw_flag){0},
    };
    tw_store_client_parse(&self->client, flags, TW_COUNT(flags) - !extra, 0, 2);
    if (call->files.count > 0) self->stream = stream_named(&call->arena, call->files.items[0]);
    if (call->files.count > 1) choose_letter(self, call->files.items[1]);
}

static const cJSON *find(letters *self, const char *limit, tw_error *err)
{
    return tw_store_client_get(&self->client, "/v1/dlq", TW_PAIRS(FILTERS(self), {"limit", limit}),
                               err);
}

static void print_letters(tw_arena *arena, const cJSON *reply)
{
    static const tw_column columns[] = {
        {"STREAM", "stream", TW_CELL_TEXT},  {"SEQUENCE", "sequence", TW_CELL_COUNT},
        {"TRACE", "trace_id", TW_CELL_TEXT}, {"EXPORTER", "exporter", TW_CELL_TEXT},
        {"REASON", "reason", TW_CELL_TEXT},  {"AUTOMATIC", "replays_itself", TW_CELL_TEXT},
        {"ERROR", "error", TW_CELL_PROSE},   {0}};
    const cJSON *rows = tw_json_get(reply, "letters");
    if (!cJSON_GetArraySize(rows)) puts("No dead letters found.");
    tw_table_print(arena, columns, rows);
    tw_remainder_print(reply, rows, "see -limit");
}

static int list(tw_call *call)
{
    const char *limit = NULL;
    letters self;
    tw_error err;
    parse(&self, call, &(tw_flag){"limit", "N", "list at most this many (100)", .text = &limit});
    return tw_store_client_report(&self.client, find(&self, limit, &err), print_letters, &err);
}

static int show(tw_call *call)
{
    tw_arena *arena = &call->arena;
    letters self = {.client.call = call};
    tw_error err;
    tw_store_client_parse(&self.client, NULL, 0, 1, 2);
    if (call->files.count == 1) self.trace_id = call->files.items[0];
    if (call->files.count == 2) self.stream = stream_named(arena, call->files.items[0]);
    if (call->files.count == 2) choose_letter(&self, call->files.items[1]);
    const cJSON *found = find(&self, "1", &err);
    if (!found) return tw_call_fail(&err);
    const cJSON *rows = tw_json_get(found, "letters"), *letter = cJSON_GetArrayItem(rows, 0);
    if (!letter) return tw_call_fail(&(tw_error){TW_NOT_FOUND, "there is no such dead letter"});
    tw_str path = tw_str_format(arena, "/v1/streams/%s/messages/%s",
                                cJSON_GetStringValue(tw_json_get(letter, "stream")),
                                tw_json_print(arena, tw_json_get(letter, "sequence")).ptr);
    const cJSON *reply = tw_store_client_get(&self.client, path.ptr, (tw_pairs){0}, &err);
    int status = tw_store_client_report(&self.client, reply, tw_message_print, &err);
    tw_remainder_print(found, rows, "`tailwise dlq ls -trace TRACE_ID` lists them");
    return status;
}

static void print_count(tw_arena *arena, const cJSON *reply)
{
    printf("Dead letters %s: %s\n", reply->child->string,
           tw_cell_text(arena, reply->child, TW_CELL_COUNT));
}

static int change(letters *self, const char *path)
{
    tw_error err;
    const cJSON *reply = tw_store_client_post(&self->client, path, TW_PAIRS(FILTERS(self)), &err);
    if (reply && self->client.call->files.count > 1 && tw_json_real(reply->child, 0) == 0)
        return tw_call_fail(&(tw_error){TW_NOT_FOUND, "there is no such dead letter"});
    return tw_store_client_report(&self->client, reply, print_count, &err);
}

static int replay(tw_call *call)
{
    letters self;
    parse(&self, call, NULL);
    return change(&self, "/v1/dlq/replay");
}

static bool confirm(letters *self, tw_error *err)
{
    const cJSON *found = find(self, "0", err);
    int64_t count = 0;
    tw_json_int(tw_json_get(found, "total"), &count);
    return found
           && (!count || tw_confirm_purge(count, count == 1 ? "dead letter" : "dead letters", err));
}

static int purge(tw_call *call)
{
    bool yes = false;
    letters self;
    tw_error err;
    parse(&self, call, &(tw_flag){"yes", NULL, "do not ask first", .is_set = &yes});
    return yes || confirm(&self, &err) ? change(&self, "/v1/dlq/purge") : tw_call_fail(&err);
}

int tw_command_dlq(tw_call *call)
{
    static const tw_command actions[] = {
        {"dlq ls", CHOICE, "Lists dead letters. STREAM is traces or exports.", list},
        {"dlq show", "STREAM SEQUENCE | [STREAM] TRACE_ID",
         "Shows one with its headers and payload.", show},
        {"dlq replay", CHOICE, "Puts dead letters back in their queues.", replay},
        {"dlq purge", CHOICE, "Deletes dead letters.", purge},
        {0},
    };
    return tw_call_dispatch(call, actions);
}
