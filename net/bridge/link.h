/* One thread's connection to NATS, on which many requests share a round trip.
 *
 * Ask any number of things, then read their replies: the first read waits for all. A link remembers
 * its first failure and ignores what follows, so callers check once, at the end; every reply is
 * then NULL, and the link is good only for closing. */
#pragma once

#include <nats/nats.h>

#include "core/base/error.h"
#include "core/base/str.h"

typedef struct {
    natsConnection *connection;
    natsSubscription *inbox;
    const char *url;
    char inbox_name[48];
    size_t max_payload;
    tw_error failure;

    tw_arena arena; /* until tw_link_clear; the caller may use it too */
    natsMsg **replies;
    size_t reply_count, unanswered;
    uint64_t first_ticket, last_pull;
} tw_link;

/* Tickets are never 0. */
typedef uint64_t tw_ticket;

void tw_link_open(tw_link *link, natsOptions *login, const char *url);
/* Leaves it zeroed. */
void tw_link_close(tw_link *link);
/* Waits for what is unanswered, then releases the replies and the arena. An idle link learns here
 * that it has been closed. */
void tw_link_clear(tw_link *link);

static inline bool tw_link_ok(const tw_link *link)
{
    return !link->failure.kind;
}

void tw_link_fail(tw_link *link, tw_error_kind kind, const char *format, ...) TW_PRINTF(3, 4);
#define TW_TEXT_ON(link, ...) (tw_str_format(&(link)->arena, __VA_ARGS__).ptr)

tw_ticket tw_link_ask(tw_link *link, const char *subject, tw_pairs headers, tw_str body);
/* Sends what needs no answer. */
void tw_link_tell(tw_link *link, const char *subject, const char *text);
/* Returns whether everything was answered. */
bool tw_link_await(tw_link *link);
/* It lasts until tw_link_clear. */
natsMsg *tw_link_reply(tw_link *link, tw_ticket ticket);

typedef struct {
    natsMsg **items;
    size_t count;
} tw_deliveries;

/* What a durable consumer has ready now, until tw_link_clear. */
tw_deliveries tw_link_pull(tw_link *link, const char *stream, const char *durable, size_t most);

/* Both take NULL. */
tw_str tw_nats_body(const natsMsg *message);
const char *tw_nats_header(natsMsg *message, const char *name);
