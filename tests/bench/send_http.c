#include <curl/curl.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/bench/send.h"

typedef struct {
    CURL *curl;
    struct curl_slist *headers;
    tw_buf reply;
} connection;

static size_t collect(char *bytes, size_t size, size_t count, void *reply)
{
    tw_buf_put(reply, bytes, size * count);
    return size * count;
}

static void *open_http(int port, load_transport transport)
{
    connection *self = tw_alloc(1, sizeof *self);
    char url[64];
    snprintf(url, sizeof url, "http://127.0.0.1:%d/v1/traces", port);
    self->headers = curl_slist_append(NULL, "Expect:");
    curl_slist_append(self->headers, transport == VIA_JSON
                                         ? "Content-Type: application/json"
                                         : "Content-Type: application/x-protobuf");
    if (transport == VIA_GZIP) curl_slist_append(self->headers, "Content-Encoding: gzip");
    self->curl = curl_easy_init();
    curl_easy_setopt(self->curl, CURLOPT_URL, url);
    curl_easy_setopt(self->curl, CURLOPT_PROXY, "");
    curl_easy_setopt(self->curl, CURLOPT_HTTPHEADER, self->headers);
    curl_easy_setopt(self->curl, CURLOPT_UPLOAD_BUFFERSIZE, (long)(512 * TW_KIB));
    curl_easy_setopt(self->curl, CURLOPT_TIMEOUT, 60L);
    curl_easy_setopt(self->curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(self->curl, CURLOPT_WRITEFUNCTION, collect);
    curl_easy_setopt(self->curl, CURLOPT_WRITEDATA, &self->reply);
    return self;
}

static bool call_http(void *context, tw_str body)
{
    connection *self = context;
    long status = 0;
    self->reply.len = 0;
    curl_easy_setopt(self->curl, CURLOPT_POSTFIELDSIZE, (long)body.len);
    curl_easy_setopt(self->curl, CURLOPT_POSTFIELDS, body.ptr);
    CURLcode result = curl_easy_perform(self->curl);
    if (result != CURLE_OK) bench_fail("an export failed: %s", curl_easy_strerror(result));
    curl_easy_getinfo(self->curl, CURLINFO_RESPONSE_CODE, &status);
    if (status != 200 && status != 429 && status != 503)
        bench_fail("an export was answered %ld: %.*s", status, TW_FMT(tw_buf_str(&self->reply)));
    return status == 200;
}

static void close_http(void *context)
{
    connection *self = context;
    curl_easy_cleanup(self->curl);
    curl_slist_free_all(self->headers);
    tw_buf_fini(&self->reply);
    free(self);
}

const send_client send_http = {open_http, call_http, close_http};
