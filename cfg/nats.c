#include "cfg/nats.h"

#include "cfg/values.h"

/* The URL is never quoted back, since it may hold a password. */
static bool is_server(tw_str server)
{
    tw_str rest = server, scheme = tw_str_split(&rest, TW_STR("://"));
    if ((!tw_str_is(scheme, "nats") && !tw_str_is(scheme, "tls")) || !rest.len) return false;
    const char *at = memrchr(rest.ptr, '@', rest.len);
    if (at) rest = tw_str_skip(rest, (size_t)(at - rest.ptr) + 1);
    if (tw_str_ends(rest, TW_STR("/"))) rest.len--;
    const char *colon = rest.len ? memrchr(rest.ptr, ':', rest.len) : NULL;
    if (!colon || tw_str_ends(rest, TW_STR("]"))) return rest.len;
    uint64_t port;
    return colon > rest.ptr
           && tw_str_to_u64(tw_str_skip(rest, (size_t)(colon - rest.ptr) + 1), &port) && port
           && port <= UINT16_MAX;
}

static void check_url(const char *url, const cJSON *node, tw_problems *problems)
{
    bool ok = true, is_variable = tw_variable_get("TAILWISE_NATS_URL");
    const char *name = is_variable ? "TAILWISE_NATS_URL" : "queue.url", *file = problems->file;
    if (is_variable) problems->file = NULL;
    if (is_variable) node = NULL;
    for (tw_str rest = tw_str_of(url); rest.len;)
        ok &= is_server(tw_str_trim(tw_str_split(&rest, TW_STR(","))));
    if (!ok)
        tw_problems_add(
            problems, node,
            "%s must be nats://host:port or tls://host:port, or several with commas between them",
            name);
#ifndef TW_NATS
    if (ok)
        tw_problems_add(problems, node,
                        "queue.url is set, but this build has no NATS bridge; install libnats and "
                        "build with -DTAILWISE_NATS=ON");
#endif
    problems->file = file;
}

static void check_variable(const cJSON *auth, const char *key, const char *name,
                           tw_problems *problems)
{
    if (name[0] && !tw_variable_get(name))
        tw_problems_add(problems, tw_json_get(auth, key), "queue.auth.%s: %s is not set", key,
                        name);
}

void tw_config_settle_nats(tw_config *config, const cJSON *root, tw_problems *problems)
{
    const tw_bridge_options *nats = &config->bridge;
    const cJSON *queue = tw_json_get(root, "queue"), *auth = tw_json_get(queue, "auth");
    int methods = !!nats->credentials_file[0] + !!nats->nkey_seed_file[0] + !!nats->user[0]
                  + !!nats->token_env[0];
    if (methods > 1)
        tw_problems_add(problems, auth,
                        "queue.auth takes one of credentials_file, nkey_seed_file, user and "
                        "token_env");
    if (!nats->user[0] != !nats->password_env[0])
        tw_problems_add(problems, auth, "queue.auth.user and queue.auth.password_env go together");
    if (!nats->cert_file[0] != !nats->key_file[0])
        tw_problems_add(problems, tw_json_get(queue, "tls"),
                        "queue.tls.cert_file and queue.tls.key_file go together");
    config->pipeline.store.shared = nats->url[0];
    if (nats->url[0]) {
        check_url(nats->url, tw_json_get(queue, "url"), problems);
        check_variable(auth, "password_env", nats->password_env, problems);
        check_variable(auth, "token_env", nats->token_env, problems);
        return;
    }
    if (nats->replicas > 1)
        tw_problems_add(problems, tw_json_get(queue, "replicas"),
                        "queue.replicas must be 1 without queue.url");
    if (methods || nats->ca_file[0] || nats->cert_file[0])
        tw_problems_note(problems, queue, "queue.auth and queue.tls are ignored without queue.url");
}
