/* Finding streams, and choosing, showing and removing their messages. */
#pragma once

#include "core/pipeline/admin/task.h"

#define TW_HEADER_DEAD_REASON "Tailwise-Dead-Reason"
#define TW_HEADER_DEAD_ERROR "Tailwise-Dead-Error"
#define TW_HEADER_EXPORTER "Tailwise-Exporter"

typedef struct {
    const char *name;
    tw_lanes lanes;
    uint64_t last_sequence;
    bool holds_letters, holds_exports;
} tw_stream;

typedef struct {
    tw_stream *items;
    size_t count;
} tw_streams;

/* By name. */
tw_streams tw_streams_list(tw_admin_task *task);
/* The one that the task's `stream` names, in any case and with or without the prefix. */
TW_MUST_USE bool tw_stream_of_task(tw_admin_task *task, tw_stream *stream, tw_error *err);

/* The name of the exporter that an export stream is for. `index` is set to its place
 * among those configured, or to SIZE_MAX. */
const char *tw_stream_exporter(tw_admin_task *task, const tw_stream *stream, size_t *index);
/* The lane in which the dead letters of `work` wait to be replayed, or NULL. */
const tw_lane_info *tw_lane_of_letters(tw_streams streams, const tw_lane_info *work);

/* Zeroed, it chooses every message. */
typedef struct {
    uint64_t after, sequence;
    tw_str trace_id, reason, exporter;
} tw_choice;

TW_MUST_USE bool tw_choice_of_task(tw_admin_task *task, tw_choice *choice, tw_error *err);
/* Walks the chosen messages that the stream had when it was listed. */
TW_MUST_USE bool tw_messages_each(const tw_stream *stream, const tw_choice *choice,
                                  tw_browsed_fn *each, void *context, tw_error *err);

/* Adds to `write` what is to become of the message. False passes it over. */
typedef bool tw_message_change(void *context, tw_write *write, const tw_message *message);
/* Changes the chosen messages, some thousands to a write, and adds their number to `count`. */
TW_MUST_USE bool tw_messages_change(tw_admin_task *task, const tw_stream *stream, tw_choice choice,
                                    tw_message_change *change, void *context, size_t *count,
                                    tw_error *err);
tw_message_change tw_message_purge;

/* True for a dead letter that will go back to its queue by itself. */
bool tw_message_replays_itself(const tw_stream *stream, const tw_message *message);
void tw_message_add_json(tw_admin_task *task, cJSON *object, const tw_stream *stream,
                         const tw_browsed *browsed);

/* Lists the chosen messages of `streams` under `key`, up to the task's `limit`, and their `total`.
 */
TW_MUST_USE bool tw_messages_list(tw_admin_task *task, tw_streams streams, const char *key,
                                  tw_error *err);
