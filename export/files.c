#include "export/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "core/base/compress.h"
#include "core/base/file.h"
#include "core/base/log.h"

struct tw_files {
    const tw_exporter_options *exporter;
    const char *draft_path;
    ZSTD_CCtx *zstd;
    int draft; /* locked; -1 while there is none */
    size_t stored_bytes, plain_bytes;
    bool has_timer;
};

static bool fail_on(const char *path, tw_error *err)
{
    return tw_fail(err, TW_UNAVAILABLE, "cannot write to %s: %s", path, strerror(errno));
}

static bool sync_directory(const char *path, tw_error *err)
{
    int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool ok = (directory >= 0 && fsync(directory) == 0) || fail_on(path, err);
    if (directory >= 0) close(directory);
    return ok;
}

/* Its parent is not made: that may be a disk that is not mounted. */
static bool make_directory(const char *path, tw_error *err)
{
    if (mkdir(path, 0700) != 0) return errno == EEXIST || fail_on(path, err);
    tw_arena arena = {0};
    bool ok = sync_directory(tw_str_format(&arena, "%s/..", path).ptr, err);
    tw_arena_fini(&arena);
    return ok;
}

static void close_draft(tw_files *self)
{
    if (self->draft >= 0) close(self->draft);
    self->draft = -1;
    self->stored_bytes = self->plain_bytes = 0;
}

/* False once someone has moved or removed the draft, or its directory. */
static bool is_in_place(const tw_files *self)
{
    struct stat opened, named;
    return fstat(self->draft, &opened) == 0 && stat(self->draft_path, &named) == 0
           && opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

static bool cut_to_whole_frames(tw_files *self, tw_error *err)
{
    tw_buf file = {0}, plain = {0};
    bool ok = tw_file_read(self->draft_path, &file, err);
    if (!ok) err->kind = TW_UNAVAILABLE;
    for (tw_str rest = tw_buf_str(&file); ok && rest.len; plain.len = 0) {
        size_t frame = ZSTD_findFrameCompressedSize(rest.ptr, rest.len);
        if (ZSTD_isError(frame)
            || !tw_decompress(&plain, TW_ENCODING_ZSTD, tw_str_head(rest, frame),
                              8 * TW_FILES_MAX_BYTES, &(tw_error){0}))
            break;
        self->stored_bytes += frame;
        self->plain_bytes += plain.len;
        rest = tw_str_skip(rest, frame);
    }
    if (ok && file.len)
        ok = (ftruncate(self->draft, (off_t)self->stored_bytes) == 0 && fsync(self->draft) == 0)
             || fail_on(self->draft_path, err);
    tw_buf_fini(&file);
    tw_buf_fini(&plain);
    return ok;
}

static bool open_draft(tw_files *self, tw_error *err)
{
    const char *directory = self->exporter->path;
    if (self->draft >= 0 && is_in_place(self)) return true;
    close_draft(self);
    if (!make_directory(directory, err)) return false;
    self->draft =
        open(self->draft_path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
    bool ok =
        (self->draft >= 0 || fail_on(directory, err))
        && ((flock(self->draft, LOCK_EX | LOCK_NB) == 0 && is_in_place(self))
            || tw_fail(err, TW_UNAVAILABLE, "another engine writes to %s under the name \"%s\"",
                       directory, self->exporter->name))
        && cut_to_whole_frames(self, err) && sync_directory(directory, err);
    if (!ok) close_draft(self);
    return ok;
}

/* Names sort by time, and suit any file system. */
static const char *final_path(const tw_files *self, tw_arena *arena)
{
    tw_buf path = {0};
    tw_buf_format(&path, "%s/%s-", self->exporter->path, self->exporter->name);
    for (const char *at = tw_wall_format(arena, tw_wall_now(), true).ptr; *at; at++)
        if (!strchr("-:.", *at)) tw_buf_byte(&path, *at);
    uint32_t id;
    tw_random_bytes(&id, sizeof id);
    tw_buf_format(&path, "-%08x.otlp.zst", id);
    return tw_buf_finish(&path, arena).ptr;
}

static bool finish_draft(tw_files *self, tw_error *err)
{
    if (!open_draft(self, err)) return false;
    tw_arena arena = {0};
    int result = self->stored_bytes ? rename(self->draft_path, final_path(self, &arena))
                                    : unlink(self->draft_path);
    bool ok = (result == 0 || fail_on(self->exporter->path, err))
              && sync_directory(self->exporter->path, err);
    close_draft(self);
    tw_arena_fini(&arena);
    return ok;
}

/* A draft that cannot be finished now is taken up by the next append, or the next start. */
static void on_timer(void *context, bool cancelled)
{
    (void)cancelled;
    tw_files *self = context;
    tw_error err;
    self->has_timer = false;
    if (!finish_draft(self, &err))
        TW_REPORT(TW_LOG_WARN, "export", "finish file", &err,
                  TW_TEXT("exporter", self->exporter->name));
}

static bool write_frame(tw_files *self, tw_str request, tw_error *err)
{
    size_t room = ZSTD_compressBound(request.len), written = 0;
    char *frame = tw_realloc(NULL, room, 1);
    size_t len = ZSTD_compress2(self->zstd, frame, room, request.ptr, request.len);
    TW_ASSERT(!ZSTD_isError(len));
    for (ssize_t count;
         written < len && (count = write(self->draft, frame + written, len - written)) > 0;)
        written += (size_t)count;
    bool ok = (written == len && fdatasync(self->draft) == 0 && is_in_place(self))
              || fail_on(self->draft_path, err);
    free(frame);
    if (ok) {
        self->stored_bytes += len;
        self->plain_bytes += request.len;
    } else if (ftruncate(self->draft, (off_t)self->stored_bytes) != 0) {
        close_draft(self);
    }
    return ok;
}

bool tw_files_append(tw_files *self, tw_http *http, tw_str request, tw_error *err)
{
    if (!open_draft(self, err)) return false;
    if (!self->has_timer) tw_http_after(http, self->exporter->rotate_after_ms, on_timer, self);
    self->has_timer = true;
    bool fits = !self->plain_bytes || self->plain_bytes + request.len <= TW_FILES_MAX_BYTES;
    return (fits || (finish_draft(self, err) && open_draft(self, err)))
           && write_frame(self, request, err);
}

static void close_files(void *files)
{
    tw_files *self = files;
    close_draft(self);
    ZSTD_freeCCtx(self->zstd);
    free(self);
}

tw_files *tw_files_open(tw_arena *arena, const tw_exporter_options *exporter, tw_error *err)
{
    tw_files *self = tw_alloc(1, sizeof *self);
    *self = (tw_files){exporter,
                       tw_str_format(arena, "%s/.%s.part", exporter->path, exporter->name).ptr,
                       ZSTD_createCCtx(), .draft = -1};
    tw_arena_own(arena, self, close_files);
    TW_ASSERT(self->zstd);
    ZSTD_CCtx_setParameter(self->zstd, ZSTD_c_checksumFlag, 1);
    if (finish_draft(self, err)) return self;
    tw_error_prefix(err, "exporter \"%s\"", exporter->name);
    return NULL;
}
