/* The key of `hash`, kept beside the store. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/file.h"
#include "core/trace/redact/rules.h"

enum { KEY_BYTES = 32 };

/* It gets its name only once it is whole and on disk. */
static bool make_key(tw_arena *arena, const char *dir, const char *path, tw_error *err)
{
    uint8_t random[KEY_BYTES];
    tw_random_bytes(random, sizeof random);
    const char *draft = tw_str_format(arena, "%s.new", path).ptr;
    int folder = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int file = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    bool ok = (folder >= 0 && file >= 0
               && dprintf(file, "%s\n", tw_str_hex(arena, random, sizeof random).ptr) > 0
               && fsync(file) == 0 && rename(draft, path) == 0 && fsync(folder) == 0)
              || tw_fail(err, TW_UNAVAILABLE, "cannot write %s: %s", path, strerror(errno));
    if (file >= 0) close(file);
    if (folder >= 0) close(folder);
    return ok;
}

static bool read_key(tw_redactor *redactor, const char *path, tw_error *err)
{
    tw_buf file = {0};
    bool ok = tw_file_read(path, &file, err);
    tw_str key = tw_str_trim(tw_buf_str(&file));
    if (ok && key.len < KEY_BYTES)
        ok = tw_fail(err, TW_INVALID, "%s holds no key; restore it, or remove it to get a new one",
                     path);
    if (ok) tw_redactor_set_key(redactor, key);
    tw_buf_fini(&file);
    return ok;
}

bool tw_redactor_load_key(tw_redactor *redactor, const char *store_dir, bool create, tw_error *err)
{
    if (!redactor || !redactor->needs_stored_key) return true;
    tw_arena arena = {0};
    const char *path = tw_str_format(&arena, "%s/redact.key", store_dir).ptr;
    bool is_missing = access(path, F_OK) != 0 && errno == ENOENT;
    bool ok = (!create || !is_missing || make_key(&arena, store_dir, path, err))
              && read_key(redactor, path, err);
    tw_arena_fini(&arena);
    return ok;
}
