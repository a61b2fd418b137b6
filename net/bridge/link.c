#include "net/bridge/link.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "net/bridge/login.h"

/* A server drops what is queued for a stream past a limit, so only so much is sent ahead. */
enum { ANSWER_MS = 5000, MAX_UNANSWERED = 1024 };
enum { MANY = 16, NAP_US = 2000, MAX_NAPS = 10 };
#define PULL_BYTES (16 * TW_MIB)

void tw_link_fail(tw_link *link, tw_error_kind kind, const char *format, ...)
{
    if (!tw_link_ok(link)) return;
    va_list arguments;
    va_start(arguments, format);
    link->failure.kind = kind;
    vsnprintf(link->failure.message, sizeof link->failure.message, format, arguments);
    va_end(arguments);
}

/* A refused permission shows only as the connection's last error, and then as silence. */
static bool check(tw_link *link, natsStatus status)
{
    const char *said = NULL;
    if (!status || !tw_link_ok(link)) return tw_link_ok(link);
    if (link->connection
        && natsConnection_GetLastError(link->connection, &said) == NATS_NOT_PERMITTED)
        tw_link_fail(link, TW_MISCONFIGURED, "%s", said);
    else
        tw_login_explain(link->url, status, &link->failure);
    return false;
}

void tw_link_open(tw_link *link, natsOptions *login, const char *url)
{
    *link = (tw_link){.url = url, .first_ticket = 1};
    uint64_t name[2];
    tw_random_bytes(name, sizeof name);
    snprintf(link->inbox_name, sizeof link->inbox_name, "_INBOX.%s",
             tw_str_hex(&link->arena, name, 12).ptr);
    if (check(link, natsConnection_Connect(&link->connection, login))
        && check(link, natsConnection_SubscribeSync(&link->inbox, link->connection,
                                                    TW_TEXT_ON(link, "%s.*", link->inbox_name)))
        && check(link, natsSubscription_SetPendingLimits(link->inbox, -1, -1)))
        link->max_payload = (size_t)natsConnection_GetMaxPayload(link->connection);
}

static void release_replies(tw_link *link)
{
    for (size_t i = 0; i < link->reply_count; i++) natsMsg_Destroy(link->replies[i]);
    tw_arena_fini(&link->arena);
    link->first_ticket += link->reply_count;
    link->replies = NULL;
    link->reply_count = 0;
}

void tw_link_clear(tw_link *link)
{
    if (tw_link_await(link) && natsConnection_IsClosed(link->connection))
        tw_link_fail(link, TW_UNAVAILABLE, "the connection was closed");
    release_replies(link);
}

void tw_link_close(tw_link *link)
{
    release_replies(link);
    /* Closed first, so that nothing more is written to a server that has stalled. */
    if (link->connection) natsConnection_Close(link->connection);
    natsSubscription_Destroy(link->inbox);
    natsConnection_Destroy(link->connection);
    *link = (tw_link){0};
}

/* A thread that waits on the inbox is woken for each message. While many are due it naps instead,
 * and then takes them all. */
static void nap_for(const tw_link *link, size_t due)
{
    uint64_t queued = 0;
    for (int naps = 0; due >= MANY && naps < MAX_NAPS
                       && !natsSubscription_QueuedMsgs(link->inbox, &queued) && !queued;
         naps++)
        usleep(NAP_US);
}

static natsMsg *receive(tw_link *link, size_t due)
{
    nap_for(link, due);
    natsMsg *message = NULL;
    natsStatus status = natsSubscription_NextMsg(&message, link->inbox, ANSWER_MS);
    if (status == NATS_NO_RESPONDERS || (!status && natsMsg_IsNoResponders(message)))
        tw_link_fail(link, TW_UNAVAILABLE,
                     "JetStream does not answer: it is off, has lost a stream, or is electing a "
                     "leader");
    if (check(link, status)) return message;
    natsMsg_Destroy(message);
    return NULL;
}

/* 0 for a message that is no reply. */
static tw_ticket ticket_of(const tw_link *link, const natsMsg *message)
{
    tw_str subject = tw_str_of(natsMsg_GetSubject(message)), inbox = tw_str_of(link->inbox_name);
    tw_ticket ticket;
    return tw_str_starts(subject, inbox)
                   && tw_str_to_u64(tw_str_skip(subject, inbox.len + 1), &ticket)
               ? ticket
               : 0;
}

static void await_one(tw_link *link)
{
    natsMsg *message = receive(link, link->unanswered);
    if (!message) return;
    tw_ticket ticket = ticket_of(link, message);
    uint64_t place = ticket - link->first_ticket;
    /* A status may trail a pull that got all it asked for. */
    if (ticket <= link->last_pull || place >= link->reply_count || link->replies[place]) {
        natsMsg_Destroy(message);
        return;
    }
    link->replies[place] = message;
    link->unanswered--;
}

bool tw_link_await(tw_link *link)
{
    while (link->unanswered && tw_link_ok(link)) await_one(link);
    return tw_link_ok(link);
}

static tw_ticket send_request(tw_link *link, const char *subject, tw_pairs headers, tw_str body)
{
    tw_ticket ticket = link->first_ticket + link->reply_count;
    *TW_PUSH(&link->arena, link->replies, link->reply_count) = NULL;
    if (!tw_link_ok(link)) return ticket;
    char reply[sizeof link->inbox_name + 24];
    snprintf(reply, sizeof reply, "%s.%" PRIu64, link->inbox_name, ticket);
    if (!headers.count) {
        check(link, natsConnection_PublishRequest(link->connection, subject, reply, body.ptr,
                                                  (int)body.len));
        return ticket;
    }
    natsMsg *message = NULL;
    natsStatus status = natsMsg_Create(&message, subject, reply, body.ptr, (int)body.len);
    for (size_t i = 0; !status && i < headers.count; i++)
        status = natsMsgHeader_Set(message, headers.items[i].key, headers.items[i].value);
    check(link, status ? status : natsConnection_PublishMsg(link->connection, message));
    natsMsg_Destroy(message);
    return ticket;
}

tw_ticket tw_link_ask(tw_link *link, const char *subject, tw_pairs headers, tw_str body)
{
    if (link->unanswered >= MAX_UNANSWERED)
        while (link->unanswered > MAX_UNANSWERED / 2 && tw_link_ok(link)) await_one(link);
    link->unanswered++;
    return send_request(link, subject, headers, body);
}

void tw_link_tell(tw_link *link, const char *subject, const char *text)
{
    if (tw_link_ok(link))
        check(link, natsConnection_PublishString(link->connection, subject, text));
}

natsMsg *tw_link_reply(tw_link *link, tw_ticket ticket)
{
    return tw_link_await(link) ? link->replies[ticket - link->first_ticket] : NULL;
}

/* Deliveries keep their own subjects. A status under the request's ticket ends a short batch. */
tw_deliveries tw_link_pull(tw_link *link, const char *stream, const char *durable, size_t most)
{
    tw_deliveries got = {0};
    tw_link_await(link);
    tw_ticket ticket = link->last_pull = send_request(
        link, TW_TEXT_ON(link, "$JS.API.CONSUMER.MSG.NEXT.%s.%s", stream, durable), (tw_pairs){0},
        tw_str_format(&link->arena, "{\"batch\":%zu,\"no_wait\":true,\"max_bytes\":%zu}", most,
                      PULL_BYTES + link->max_payload));
    for (natsMsg *message; got.count < most && tw_link_ok(link)
                           && (message = receive(link, got.count ? most - got.count : 1));) {
        *TW_PUSH(&link->arena, link->replies, link->reply_count) = message;
        tw_ticket answered = ticket_of(link, message);
        if (answered == ticket) break;
        if (!answered && natsMsg_GetReply(message))
            *TW_PUSH(&link->arena, got.items, got.count) = message;
    }
    return got;
}

tw_str tw_nats_body(const natsMsg *message)
{
    return (tw_str){natsMsg_GetData(message), (size_t)natsMsg_GetDataLength(message)};
}

const char *tw_nats_header(natsMsg *message, const char *name)
{
    const char *value = NULL;
    return message && natsMsgHeader_Get(message, name, &value) == NATS_OK ? value : NULL;
}
