/* A scripted HTTP peer on loopback: a judge, or a trace back end.
 *
 * Each request is recorded, then answered by the test's handler. Handlers and conditions run one
 * at a time, so they may share plain variables; they must not call the functions here that take a
 * tw_mock. Waits give up after TW_MOCK_DEADLINE_SECONDS. */
#pragma once

#include "core/base/str.h"

enum { TW_MOCK_DEADLINE_SECONDS = 30 };

typedef struct tw_mock tw_mock;

/* Lasts until the mock stops. */
typedef struct {
    size_t index; /* in order of arrival, from 0 */
    const char *method, *path;
    tw_pairs headers;
    tw_str body; /* as sent, followed by a NUL */
} tw_mock_request;

typedef struct {
    unsigned status; /* 0 drops the connection without an answer */
    tw_str body;
    const char *content_type; /* NULL for application/json */
    tw_pair header;           /* one more, such as Retry-After */
} tw_mock_reply;

/* What it allocates in `arena` lasts until the mock stops. */
typedef tw_mock_reply tw_mock_handler(void *context, tw_arena *arena,
                                      const tw_mock_request *request);

/* Listens on a free port of 127.0.0.1. A NULL handler answers 200 with no body. */
tw_mock *tw_mock_start(tw_mock_handler *handler, void *context);
/* Answers whatever is held, then stops. */
void tw_mock_stop(tw_mock *mock);
/* Replaces the handler, for the requests not yet answered. */
void tw_mock_script(tw_mock *mock, tw_mock_handler *handler, void *context);
const char *tw_mock_url(tw_mock *mock, const char *path);

/* Requests from number `first` on are recorded, but not answered until the release. */
void tw_mock_hold(tw_mock *mock, size_t first);
void tw_mock_release(tw_mock *mock);

size_t tw_mock_count(tw_mock *mock);
const tw_mock_request *tw_mock_request_at(tw_mock *mock, size_t index);
/* NULL if the request has no such header. */
const char *tw_mock_header(const tw_mock_request *request, const char *name);

/* True once `count` requests have arrived, or once `condition` holds; false at the deadline. The
 * condition is tried again after each arrival and each answer. */
bool tw_mock_await(tw_mock *mock, size_t count);
bool tw_mock_await_that(tw_mock *mock, bool (*condition)(void *context), void *context);
