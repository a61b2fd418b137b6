/* JetStream's API on a link: streams, consumers, confirmed publishing and reading by subject.
 * Whatever goes wrong, other than the refusals named here, is the link's failure. */
#pragma once

#include "core/base/json.h"
#include "net/bridge/link.h"

typedef struct {
    const char *name;
    const char *subjects[2];
    bool is_work_queue, is_bucket;
    bool keeps_latest; /* of each subject */
    int64_t max_messages, max_age_ms;
} tw_js_stream;

/* Both create what is missing, and update what differs. */
void tw_js_ensure_stream(tw_link *link, const tw_js_stream *stream, int64_t replicas);
void tw_js_ensure_consumer(tw_link *link, const char *stream, const char *durable,
                           const char *subject, int64_t ack_wait_ms);
/* The answer to `$JS.API.<verb>.<target>`, which may be an error. NULL if the link failed. */
const cJSON *tw_js_call(tw_link *link, const char *verb, const char *target, const char *request);

/* Where the parts of a message over the server's payload limit go. */
typedef struct {
    const char *stream, *subject;
} tw_js_parts;

/* Splits the body if need be. With `parts` NULL, it must fit. */
tw_ticket tw_js_publish(tw_link *link, const char *subject, tw_pairs headers, tw_str body,
                        const tw_js_parts *parts);
/* A message id that is the same for the same content, whichever engine sends it. */
tw_pair tw_js_content_id(tw_link *link, const char *name, tw_str body);

typedef enum { TW_JS_NO_REFUSAL, TW_JS_FULL, TW_JS_CHANGED } tw_js_refusal;
/* The message's sequence. 0 when it was refused for the `expected` reason, or the link failed. */
uint64_t tw_js_confirmed(tw_link *link, tw_ticket ticket, tw_js_refusal expected);

#define TW_HEADER_PARTS "Tailwise-Parts"
/* The whole body, for as long as the link's arena. False if some part is not there. */
bool tw_js_body(tw_link *link, natsMsg *message, const char *parts_stream, tw_str *body);
/* `parts` is the value of TW_HEADER_PARTS, or NULL. */
void tw_js_remove_parts(tw_link *link, const char *parts_stream, const char *parts);

/* Ask for a subject's last message, or its first from a sequence on. A replica may answer, so what
 * was just written may not be there yet. */
tw_ticket tw_js_get_last(tw_link *link, const char *stream, const char *subject);
tw_ticket tw_js_get_next(tw_link *link, const char *stream, const char *subject, uint64_t from);

/* Times are the server's. */
typedef struct {
    natsMsg *message; /* NULL if there is none */
    uint64_t sequence;
} tw_js_stored;

tw_js_stored tw_js_got(tw_link *link, tw_ticket ticket);
int64_t tw_js_stored_at_ms(natsMsg *message);

typedef struct {
    const char *stream;
    uint64_t sequence, deliveries;
    int64_t at_ms;
} tw_js_origin;

/* What the subject that acknowledges a delivery says of it. */
tw_js_origin tw_js_origin_of(tw_arena *arena, const char *ack_subject);
void tw_js_nak(tw_link *link, const char *ack_subject, int64_t delay_ms);
