#include "net/bridge/login.h"

#include <nettle/eddsa.h>
#include <stdlib.h>

#include "core/base/file.h"

enum { DIAL_MS = 2000, WRITE_MS = 5000, SEED_CHARS = 58, USER_KEY = 20 << 3 };
static const char base32[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";

static uint16_t crc16(const uint8_t *bytes, size_t len)
{
    unsigned crc = 0;
    for (size_t i = 0; i < len; i++) {
        crc ^= (unsigned)bytes[i] << 8;
        for (int bit = 0; bit < 8; bit++) crc = crc << 1 ^ (crc & 0x8000 ? 0x1021 : 0);
    }
    return (uint16_t)crc;
}

/* A seed is two bytes of kind, the private key and a checksum. */
static bool read_seed(tw_str line, uint8_t seed[static 37])
{
    if (line.len != SEED_CHARS || !tw_str_starts(line, TW_STR("SU"))) return false;
    for (size_t bit = 0; bit < 5 * line.len; bit++) {
        const char *digit = strchr(base32, line.ptr[bit / 5]);
        if (!digit || !*digit) return false;
        seed[bit / 8] = (uint8_t)(seed[bit / 8] << 1 | ((digit - base32) >> (4 - bit % 5) & 1));
    }
    return crc16(seed, 34) == (seed[34] | seed[35] << 8);
}

/* libnats signs with a seed, but wants to be told its public key. */
tw_str tw_nkey_public(tw_arena *arena, tw_str text)
{
    uint8_t seed[37] = {0}, key[35] = {USER_KEY};
    while (!read_seed(tw_str_trim(tw_str_split(&text, TW_STR("\n"))), seed))
        if (!text.len) return (tw_str){0};
    ed25519_sha512_public_key(key + 1, seed + 2);
    explicit_bzero(seed, sizeof seed);
    uint16_t crc = crc16(key, 33);
    memcpy(key + 33, &crc, sizeof crc);
    char digits[8 * sizeof key / 5] = {0};
    for (size_t bit = 0; bit < 8 * sizeof key; bit++)
        digits[bit / 5] = (char)(digits[bit / 5] << 1 | (key[bit / 8] >> (7 - bit % 8) & 1));
    for (size_t i = 0; i < sizeof digits; i++) digits[i] = base32[(size_t)digits[i]];
    return tw_str_copy(arena, (tw_str){digits, sizeof digits});
}

tw_str tw_login_servers(tw_arena *arena, const char *url)
{
    tw_buf shown = {0};
    for (tw_str rest = tw_str_of(url); rest.len;) {
        tw_str server = tw_str_trim(tw_str_split(&rest, TW_STR(",")));
        const char *scheme_end = tw_str_find(server, TW_STR("://"));
        const char *at = server.len ? memrchr(server.ptr, '@', server.len) : NULL;
        if (shown.len) tw_buf_byte(&shown, ',');
        if (at && scheme_end && scheme_end < at)
            tw_buf_put(&shown, server.ptr, (size_t)(scheme_end - server.ptr) + 3);
        tw_buf_add(&shown, tw_str_skip(server, at ? (size_t)(at - server.ptr) + 1 : 0));
    }
    return tw_buf_finish(&shown, arena);
}

void tw_login_explain(const char *url, natsStatus status, tw_error *err)
{
    /* The library's text follows its own file and line, and quotes a URL that it cannot parse. */
    natsStatus last;
    const char *text = nats_GetLastError(&last), *said = text ? strstr(text, "): ") : NULL;
    bool may_quote = strchr(url, '@') && (status == NATS_INVALID_ARG || status == NATS_ERR);
    bool refused = status == NATS_CONNECTION_AUTH_FAILED || status == NATS_SSL_ERROR
                   || status == NATS_SECURE_CONNECTION_WANTED
                   || status == NATS_SECURE_CONNECTION_REQUIRED;
    if (said && strstr(said, "Expected 'PONG', got ''")) {
        tw_error_set(err, TW_UNAVAILABLE,
                     "the server hung up during the login; with TLS, it may want a client "
                     "certificate that it trusts (queue.tls.cert_file)");
        return;
    }
    tw_error_set(err, refused ? TW_MISCONFIGURED : TW_UNAVAILABLE, "%s",
                 said && last == status && !may_quote ? said + 3 : natsStatus_GetText(status));
}

static void stay_quiet(natsConnection *connection, natsSubscription *subscription,
                       natsStatus status, void *context)
{
    (void)connection, (void)subscription, (void)status, (void)context;
}

static natsStatus set_transport(natsOptions *out, const tw_bridge_options *options, tw_arena *arena)
{
    const char **servers = NULL;
    size_t count = 0;
    bool secure = options->ca_file[0] || options->cert_file[0];
    for (tw_str rest = tw_str_of(options->url); rest.len;) {
        tw_str server = tw_str_copy(arena, tw_str_trim(tw_str_split(&rest, TW_STR(","))));
        *TW_PUSH(arena, servers, count) = server.ptr;
        secure |= tw_str_starts(server, TW_STR("tls://"));
    }
    natsStatus status = natsOptions_SetServers(out, servers, (int)count);
    if (!status) status = natsOptions_SetName(out, "tailwise");
    if (!status) status = natsOptions_SetAllowReconnect(out, false);
    if (!status) status = natsOptions_SetTimeout(out, DIAL_MS);
    if (!status) status = natsOptions_SetWriteDeadline(out, WRITE_MS);
    if (!status) status = natsOptions_SetIOBufSize(out, 128 * TW_KIB);
    if (!status) status = natsOptions_SetErrorHandler(out, stay_quiet, NULL);
    if (!status && secure) status = natsOptions_SetSecure(out, true);
    if (!status && options->ca_file[0])
        status = natsOptions_LoadCATrustedCertificates(out, options->ca_file);
    if (!status && options->cert_file[0])
        status = natsOptions_LoadCertificatesChain(out, options->cert_file, options->key_file);
    return status;
}

static natsStatus set_credentials(natsOptions *out, const tw_bridge_options *options,
                                  const char *public_key)
{
    if (options->credentials_file[0])
        return natsOptions_SetUserCredentialsFromFiles(out, options->credentials_file, NULL);
    if (public_key) return natsOptions_SetNKeyFromSeed(out, public_key, options->nkey_seed_file);
    if (options->user[0])
        return natsOptions_SetUserInfo(out, options->user, getenv(options->password_env));
    return options->token_env[0] ? natsOptions_SetToken(out, getenv(options->token_env)) : NATS_OK;
}

static const char *read_public_key(tw_arena *arena, const char *path, tw_error *err)
{
    tw_buf text = {0};
    bool was_read = tw_file_read(path, &text, err);
    const char *key = was_read ? tw_nkey_public(arena, tw_buf_str(&text)).ptr : NULL;
    if (was_read && !key)
        tw_error_set(err, TW_INVALID, "queue.auth.nkey_seed_file: %s holds no user seed (SU...)",
                     path);
    if (text.len) explicit_bzero(text.ptr, text.len);
    tw_buf_fini(&text);
    return key;
}

natsOptions *tw_login_prepare(const tw_bridge_options *options, tw_error *err)
{
    /* Its locks would otherwise spin. A second call changes nothing. */
    nats_Open(0);
    tw_arena arena = {0};
    natsOptions *out = NULL;
    const char *key = NULL;
    if (!options->nkey_seed_file[0]
        || (key = read_public_key(&arena, options->nkey_seed_file, err))) {
        natsStatus status = natsOptions_Create(&out);
        if (!status) status = set_transport(out, options, &arena);
        if (!status) status = set_credentials(out, options, key);
        if (status) {
            tw_login_explain(options->url, status, err);
            tw_error_prefix(err, "cannot use the NATS settings under queue");
            natsOptions_Destroy(out);
            out = NULL;
        }
    }
    tw_arena_fini(&arena);
    return out;
}
