/* Getting at a store: the token, the running engine's address, and opening one that is stopped.
 *
 * An engine keeps its address file locked. One that was left by a crash is therefore known to be
 * stale, and the token never goes to whatever has that port now. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/file.h"
#include "core/pipeline/admin/task.h"
#include "store/maintenance.h"

#define TOKEN_FILE "admin.token"
#define ADDRESS_FILE "api.addr"
enum { TOKEN_BYTES = 32, SHORTEST_TOKEN = 16 };

static const char *path_in(tw_arena *arena, const char *dir, const char *name)
{
    return tw_str_format(arena, "%s/%s", dir, name).ptr;
}

static bool read_line(tw_arena *arena, const char *path, const char **line, tw_error *err)
{
    tw_buf text = {0};
    bool ok = tw_file_read(path, &text, err);
    *line = tw_str_copy(arena, tw_str_trim(tw_buf_str(&text))).ptr;
    tw_buf_fini(&text);
    return ok;
}

/* Replaces the file whole. Returns a descriptor that holds a lock on it, or -1. */
static int write_line(tw_arena *arena, const char *path, const char *line, tw_error *err)
{
    const char *draft = tw_str_format(arena, "%s.new", path).ptr;
    unlink(draft);
    int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0 && flock(fd, LOCK_EX) == 0 && dprintf(fd, "%s\n", line) > 0
        && rename(draft, path) == 0)
        return fd;
    tw_error_set(err, TW_UNAVAILABLE, "cannot write %s: %s", path, strerror(errno));
    if (fd >= 0) close(fd);
    return -1;
}

static bool read_token(tw_arena *arena, const char *path, const char **token, tw_error *err)
{
    if (!read_line(arena, path, token, err)) return false;
    size_t len =
        strspn(*token, "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-._~");
    return (len >= SHORTEST_TOKEN && !(*token)[len])
           || tw_fail(err, TW_INVALID,
                      "%s must hold %d or more letters and digits; delete it to have a new token "
                      "made at the next start",
                      path, SHORTEST_TOKEN);
}

static bool load_token(tw_admin *admin, tw_error *err)
{
    const char *path = path_in(&admin->arena, admin->pipeline->options->store.dir, TOKEN_FILE);
    struct stat file;
    /* A power cut just after the first start may have left it empty. */
    if (stat(path, &file) == 0 ? file.st_size > 0 : errno != ENOENT)
        return read_token(&admin->arena, path, &admin->token, err);
    uint8_t secret[TOKEN_BYTES];
    tw_random_bytes(secret, sizeof secret);
    admin->token = tw_str_hex(&admin->arena, secret, sizeof secret).ptr;
    int fd = write_line(&admin->arena, path, admin->token, err);
    return fd >= 0 && close(fd) == 0;
}

static tw_admin *new_admin(void)
{
    tw_admin *admin = tw_alloc(1, sizeof *admin);
    *admin = (tw_admin){.announcement_fd = -1, .teaching = PTHREAD_MUTEX_INITIALIZER};
    return admin;
}

tw_admin *tw_admin_attach(tw_pipeline *pipeline, tw_error *err)
{
    tw_admin *admin = new_admin();
    admin->pipeline = pipeline;
    admin->is_running = true;
    if (load_token(admin, err)) return admin;
    tw_admin_close(admin);
    return NULL;
}

const char *tw_admin_token(const tw_admin *admin)
{
    return admin->token;
}

static const char *address_path(tw_admin *admin)
{
    return path_in(&admin->arena, admin->pipeline->options->store.dir, ADDRESS_FILE);
}

bool tw_admin_announce(tw_admin *admin, const char *api_addr, tw_error *err)
{
    admin->announcement_fd = write_line(&admin->arena, address_path(admin), api_addr, err);
    return admin->announcement_fd >= 0;
}

static bool is_locked(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool locked = fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (fd >= 0) close(fd);
    return locked;
}

bool tw_admin_locate(tw_arena *arena, const char *dir, tw_admin_contact *contact, tw_error *err)
{
    const char *path = path_in(arena, dir, ADDRESS_FILE);
    if (!is_locked(path))
        return tw_fail(err, TW_NOT_FOUND, "no engine is running on the store in %s", dir);
    return read_line(arena, path, &contact->api_addr, err)
           && read_token(arena, path_in(arena, dir, TOKEN_FILE), &contact->token, err);
}

/* So that streams which were never written to are listed, as a running engine lists them. */
static void open_streams(tw_pipeline *pipeline)
{
    const tw_pipeline_options *options = pipeline->options;
    const tw_queue_options fixed[] = {
        {tw_stream_name(pipeline, "traces"), .max_messages = options->max_messages},
        {tw_stream_name(pipeline, "traces_dlq"), .max_age_ms = options->dlq_max_age_ms},
        {tw_stream_name(pipeline, "exports_dlq"), .max_age_ms = options->dlq_max_age_ms},
    };
    for (size_t i = 0; i < TW_COUNT(fixed); i++) tw_queue_open(pipeline->store, &fixed[i]);
}

tw_admin *tw_admin_open(const tw_pipeline_options *options, tw_scorer *scorer, tw_error *err)
{
    tw_store_options preserving = options->store;
    preserving.preserves = true;
    if (!tw_store_exists(preserving.dir, err)) return NULL;
    tw_store *store = tw_store_open(&preserving, &options->timing, tw_mono_now, err);
    if (!store && is_locked(preserving.dir))
        tw_error_set(err, TW_TIMEOUT,
                     "the store in %s is in use by another command, or by an engine that is "
                     "starting or stopping",
                     preserving.dir);
    if (!store) return NULL;
    tw_admin *admin = new_admin();
    admin->pipeline = TW_NEW(&admin->arena, tw_pipeline, 1);
    *admin->pipeline = (tw_pipeline){.options = options, .scorer = scorer, .store = store};
    open_streams(admin->pipeline);
    return admin;
}

void tw_admin_close(tw_admin *admin)
{
    if (!admin) return;
    if (admin->announcement_fd >= 0) {
        unlink(address_path(admin));
        close(admin->announcement_fd);
    }
    if (!admin->is_running) {
        tw_store_close(admin->pipeline->store);
        tw_arena_fini(&admin->pipeline->arena);
    }
    tw_arena_fini(&admin->arena);
    free(admin);
}
