#include "export/telemetry/sinks.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/log.h"
#include "export/telemetry/otlp_logs.h"
#include "export/telemetry/peer.h"
#include "export/telemetry/spool.h"

#define SPOOL_BYTES TW_MIB
#define REQUEST_BYTES (256 * TW_KIB)
enum { STDOUT_PATIENCE_MS = 1000, CLOSING_MS = 2000 };

typedef struct {
    const tw_sink_options *options;
    tw_pairs resource_attributes;
    tw_spool *spool; /* NULL for stdout */
    tw_http *http;
    tw_log_limit failure_lines;
} sink;

struct tw_sinks {
    tw_spool *output; /* NULL when stdout is a file, which has no reader to wait for */
    size_t count;
    sink items[];
};

/* As many whole lines as fit, and at least one. */
static tw_str first_lines(tw_str lines, size_t max_bytes)
{
    const char *end = memrchr(lines.ptr, '\n', TW_MIN(lines.len, max_bytes));
    if (!end) end = memchr(lines.ptr, '\n', lines.len);
    return end ? tw_str_head(lines, (size_t)(end - lines.ptr) + 1) : lines;
}

/* Small writes show a slow reader's progress, and stay whole in a pipe that others share. */
static size_t write_stdout(void *context, tw_str lines)
{
    (void)context;
    lines = first_lines(lines, PIPE_BUF);
    ssize_t written;
    while ((written = write(STDOUT_FILENO, lines.ptr, lines.len)) < 0
           && (errno == EAGAIN || errno == EINTR))
        poll(&(struct pollfd){STDOUT_FILENO, POLLOUT, 0}, 1, -1);
    if (written > 0) return (size_t)written;
    tw_count_dropped_lines("stdout", lines);
    return lines.len;
}

static void warn(sink *self, const char *name, const tw_error *err)
{
    uint64_t failures = tw_log_limit_pass(&self->failure_lines, tw_mono_now());
    if (failures)
        TW_LOG(TW_LOG_WARN, "error sink failed", TW_TEXT("component", "telemetry"),
               TW_TEXT("sink", name), TW_TEXT("error", err->message), TW_INT("failures", failures));
}

/* The file is opened each time, so that it can be rotated. Returns -1 with `err` set. */
static ssize_t append(const char *path, tw_str lines, tw_error *err)
{
    int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0600);
    ssize_t written = fd < 0 ? -1 : lines.len ? write(fd, lines.ptr, lines.len) : 0;
    if (written < 0) tw_error_set(err, TW_UNAVAILABLE, "write %s: %s", path, strerror(errno));
    if (fd >= 0) close(fd);
    return written;
}

static size_t write_file(void *context, tw_str lines)
{
    sink *self = context;
    tw_error err;
    ssize_t written = append(self->options->path, lines, &err);
    if (written < 0) warn(self, "file", &err);
    return (size_t)TW_MAX(written, 0);
}

static size_t send_records(void *context, tw_str lines)
{
    sink *self = context;
    tw_arena arena = {0};
    tw_buf body = {0};
    tw_error err;
    lines = first_lines(lines, REQUEST_BYTES);
    tw_log_lines_encode(&body, self->resource_attributes, lines);
    tw_http_request request = tw_peer_request(&self->options->peer, tw_buf_str(&body));
    tw_http_reply reply = tw_http_call(self->http, &arena, &request);
    bool accepted = tw_peer_reply_ok(&reply, "logs", &err);
    tw_buf_fini(&body);
    tw_arena_fini(&arena);
    if (accepted) return lines.len;
    warn(self, "otlp", &err);
    if (tw_error_retryable(&err)) return 0;
    tw_count_dropped_lines("otlp", lines);
    return lines.len;
}

static void write_lines(void *sinks, tw_str lines)
{
    tw_spool_add(((tw_sinks *)sinks)->output, lines);
}

static void take_error(void *sinks, tw_str line)
{
    const tw_sinks *self = sinks;
    for (size_t i = 0; i < self->count; i++)
        if (self->items[i].spool) tw_spool_add(self->items[i].spool, line);
}

static void open_sink(sink *self)
{
    tw_spool_options spool = {"file", write_file, self, SPOOL_BYTES, .closing_ms = CLOSING_MS};
    if (self->options->kind == TW_SINK_OTLP) {
        self->http = tw_http_open();
        spool.name = "otlp";
        spool.drain = send_records;
        spool.closing_ms += TW_TELEMETRY_TIMEOUT_MS;
    }
    if (self->options->kind != TW_SINK_STDOUT) self->spool = tw_spool_open(&spool);
}

static bool stdout_has_reader(void)
{
    struct stat status;
    return fstat(STDOUT_FILENO, &status) == 0
           && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) || isatty(STDOUT_FILENO));
}

tw_sinks *tw_sinks_open(const tw_telemetry_options *options, tw_error *err)
{
    for (size_t i = 0; i < options->sink_count; i++) {
        const tw_sink_options *one = &options->sinks[i];
        if (one->kind != TW_SINK_FILE || append(one->path, (tw_str){0}, err) == 0) continue;
        tw_error_prefix(err, "observability.error_sinks[%zu]", i);
        return NULL;
    }
    tw_sinks *self = tw_alloc(1, sizeof *self + options->sink_count * sizeof(sink));
    tw_log_route route = {.take_error = take_error, .leaves_errors_out = true, .context = self};
    for (; self->count < options->sink_count; self->count++) {
        sink *one = &self->items[self->count];
        one->options = &options->sinks[self->count];
        one->resource_attributes = options->resource_attributes;
        open_sink(one);
        route.leaves_errors_out &= one->options->kind != TW_SINK_STDOUT;
    }
    if (stdout_has_reader()) {
        self->output = tw_spool_open(&(tw_spool_options){"stdout", write_stdout, NULL, SPOOL_BYTES,
                                                         STDOUT_PATIENCE_MS, CLOSING_MS});
        route.write = write_lines;
    }
    tw_log_set_route(route);
    return self;
}

void tw_sinks_close(tw_sinks *sinks)
{
    bool any_stuck = false;
    for (sink *one = sinks->items; one < sinks->items + sinks->count; one++) {
        if (one->spool && !tw_spool_close(one->spool))
            any_stuck = true;
        else if (one->http)
            tw_http_close(one->http);
    }
    tw_log_set_route((tw_log_route){0});
    if (sinks->output) tw_spool_close(sinks->output);
    if (!any_stuck) free(sinks);
}
