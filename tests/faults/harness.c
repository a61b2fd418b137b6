#include "tests/faults/harness.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "core/base/file.h"

enum { SECTOR_BYTES = 512 };

size_t tw_size(size_t quick, size_t full)
{
    return tw_str_is(tw_str_of(getenv("FAULTS_SIZE")), "full") ? full : quick;
}

tw_test_ledger tw_test_ledger_of(tw_rig *rig)
{
    return (tw_test_ledger){.rig = rig, .seed = tw_str_hash(tw_str_of(getenv("FAULTS_SEED")), 0)};
}

static void unmap_faults(void *faults)
{
    munmap(faults, sizeof(tw_faults));
}

tw_faults *tw_faults_attach(tw_rig *rig)
{
    static const tw_faults none;
    const char *path = tw_rig_write(rig, "faults", (tw_str){(const char *)&none, sizeof none});
    int fd = open(path, O_RDWR | O_CLOEXEC);
    tw_faults *faults = mmap(NULL, sizeof none, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    TW_ASSERT(faults != MAP_FAILED && close(fd) == 0);
    tw_arena_own(&rig->arena, faults, unmap_faults);
    faults->seed = tw_test_ledger_of(rig).seed;
    tw_rig_set_env(rig, TW_FAULTS_FILE, path);
    tw_rig_set_env(rig, TW_FAULTS_JOURNAL, tw_rig_write(rig, "journal", TW_STR("")));
    tw_rig_set_env(rig, "LD_PRELOAD", TW_BINARY_DIR "/libfaults.so");
    return faults;
}

static tw_str read_whole(tw_arena *arena, const char *path)
{
    tw_buf contents = {0};
    tw_error err;
    if (!tw_file_read(path, &contents, &err)) cr_assert_fail("%s", err.message);
    return tw_buf_finish(&contents, arena);
}

const char *tw_store_file(tw_rig *rig)
{
    return tw_str_format(&rig->arena, "%s/store/data.mdb", rig->dir).ptr;
}

tw_str tw_store_contents(tw_rig *rig)
{
    return read_whole(&rig->arena, tw_store_file(rig));
}

typedef struct {
    tw_journal_entry entry;
    const char *replaced;
} unsynced_write;

/* An entry that the kill cut short was for a write that never began. */
static size_t read_journal(tw_rig *rig, tw_arena *arena, unsynced_write **writes)
{
    tw_str rest = read_whole(arena, tw_str_format(arena, "%s/journal", rig->dir).ptr);
    size_t count = 0;
    for (tw_journal_entry entry; rest.len >= sizeof entry;) {
        memcpy(&entry, rest.ptr, sizeof entry);
        size_t len = sizeof entry + (entry.is_synced ? 0 : (size_t)entry.len);
        if (len > rest.len) break;
        *TW_PUSH(arena, *writes, count) = (unsynced_write){entry, rest.ptr + sizeof entry};
        rest = tw_str_skip(rest, len);
    }
    tw_rig_write(rig, "journal", TW_STR(""));
    return count;
}

size_t tw_cut_power(tw_test_ledger *ledger)
{
    tw_rig *rig = ledger->rig;
    tw_arena arena = {0};
    unsynced_write *writes = NULL;
    size_t count = read_journal(rig, &arena, &writes), undone = 0;
    int fd = open(tw_store_file(rig), O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        fd = open(tw_str_format(&arena, "%s/store/draft.mdb", rig->dir).ptr, O_WRONLY | O_CLOEXEC);
    bool loses_all = tw_test_ledger_draw(ledger, 2);
    tw_id_map synced = {0};
    for (size_t i = count; i--;) {
        const tw_journal_entry *entry = &writes[i].entry;
        for (int64_t at = entry->offset, end; at < entry->offset + entry->len; at = end) {
            uint64_t sector = (uint64_t)at / SECTOR_BYTES;
            end = TW_MIN((int64_t)(sector + 1) * SECTOR_BYTES, entry->offset + entry->len);
            if (entry->is_synced) tw_id_map_mark(&synced, &arena, sector);
            if (tw_id_map_get(&synced, sector, &(size_t){0})
                || (!loses_all && tw_test_ledger_draw(ledger, 2)))
                continue;
            const char *replaced = writes[i].replaced + (at - entry->offset);
            TW_ASSERT(pwrite(fd, replaced, (size_t)(end - at), at) == end - at);
            undone++;
        }
    }
    if (count && loses_all) TW_ASSERT(ftruncate(fd, writes[0].entry.file_bytes) == 0);
    close(fd);
    tw_arena_fini(&arena);
    return undone;
}

size_t tw_engine_kib(const tw_rig *rig, const char *name)
{
    tw_arena arena = {0};
    tw_str status = read_whole(&arena, tw_str_format(&arena, "/proc/%d/status", rig->pid).ptr);
    const char *line = strstr(status.ptr, name);
    TW_ASSERT(line);
    size_t kib = strtoul(line + strlen(name) + 1, NULL, 10);
    tw_arena_fini(&arena);
    return kib;
}

size_t tw_engine_descriptors(tw_rig *rig)
{
    glob_t found;
    TW_ASSERT(glob(tw_str_format(&rig->arena, "/proc/%d/fd/*", rig->pid).ptr, 0, NULL, &found)
              == 0);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

double tw_engine_cpu_seconds(const tw_rig *rig)
{
    clockid_t clock;
    struct timespec used;
    TW_ASSERT(clock_getcpuclockid(rig->pid, &clock) == 0 && clock_gettime(clock, &used) == 0);
    return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

size_t tw_count_damage_reports(tw_rig *rig)
{
    return tw_rig_count_lines(rig, TW_NAMES("kind", "corrupt"));
}

void tw_assert_sound(tw_rig *rig)
{
    tw_rig_result result = tw_rig_run(rig, TW_NAMES("verify", "-config", rig->config_path));
    cr_assert_eq(result.status, 0, "%s%s", result.out.ptr, result.err.ptr);
}
