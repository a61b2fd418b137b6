/* How a command reaches a store: through the engine that has it open, or else directly. */
#pragma once

#include "core/app/command.h"
#include "core/pipeline/admin/admin.h"

/* Set `call` and zero the rest. Whatever it opens is released with the call. */
typedef struct {
    tw_call *call;
    bool creates; /* a store, if there is none */
    bool json;    /* -json */
    const char *dir;

    tw_admin *admin; /* of a stopped store */
    tw_http *http;
    const char *url, *token;
} tw_store_client;

/* tw_call_parse with -store and -json added, then the configuration. It takes `least` to `most`
 * arguments. After a mistake, it says so and exits. */
void tw_store_client_parse(tw_store_client *self, const tw_flag *flags, size_t count, size_t least,
                           size_t most);

/* The reply lives in `arena`. Pairs of the query whose value is NULL are left out. */
TW_MUST_USE bool tw_store_client_call(tw_store_client *self, tw_arena *arena,
                                      const tw_admin_request *request, tw_str *reply,
                                      tw_error *err);
/* The same for JSON, in the call's arena. NULL on failure. A POST's pairs are its body's members.
 */
const cJSON *tw_store_client_get(tw_store_client *self, const char *path, tw_pairs query,
                                 tw_error *err);
const cJSON *tw_store_client_post(tw_store_client *self, const char *path, tw_pairs members,
                                  tw_error *err);
#define TW_PAIRS(...) ((tw_pairs){(tw_pair[]){__VA_ARGS__}, TW_COUNT(((tw_pair[]){__VA_ARGS__}))})

/* Prints the reply as JSON or through `print`, or the error if it is NULL. Gives the exit status.
 */
typedef void tw_reply_printer(tw_arena *arena, const cJSON *reply);
int tw_store_client_report(tw_store_client *self, const cJSON *reply, tw_reply_printer *print,
                           const tw_error *err);

/* Asks on the terminal whether to delete `count` of `what`. Fails if the answer is no, and when
 * there is nobody to ask. */
TW_MUST_USE bool tw_confirm_purge(int64_t count, const char *what, tw_error *err);
