/* The rig's processes and what they log. */
#include "tests/e2e/rig.h"

#include <fcntl.h>
#include <ftw.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base/file.h"

#define SANITIZER_OPTIONS "exitcode=99:halt_on_error=1:print_stacktrace=1"
enum { SANITIZER_STATUS = 99, EXEC_FAILED = 127 };
enum { DEADLINE_MS = TW_MOCK_DEADLINE_SECONDS * 1000, EXIT_DEADLINE_MS = 600000, NAP_MS = 10 };
enum { SHOWN_LOG_BYTES = 3000 };

static const char *path_of(tw_rig *rig, const char *name)
{
    return tw_str_format(&rig->arena, "%s/%s", rig->dir, name).ptr;
}

static tw_str read_file(tw_rig *rig, const char *name)
{
    tw_buf contents = {0};
    tw_error err;
    if (!tw_file_read(path_of(rig, name), &contents, &err)) cr_assert_fail("%s", err.message);
    return tw_buf_finish(&contents, &rig->arena);
}

static void fail_with_log(tw_rig *rig, const char *problem, const char *detail)
{
    tw_str log = read_file(rig, "engine.log");
    cr_assert_fail("%s %s. %s/engine.log ends:\n%s", problem, detail, rig->dir,
                   tw_str_skip(log, log.len - TW_MIN(log.len, SHOWN_LOG_BYTES)).ptr);
}

const char *tw_rig_write(tw_rig *rig, const char *name, tw_str contents)
{
    const char *path = path_of(rig, name);
    FILE *file = fopen(path, "we");
    TW_ASSERT(file);
    TW_ASSERT(!contents.len || fwrite(contents.ptr, contents.len, 1, file) == 1);
    TW_ASSERT(fclose(file) == 0);
    return path;
}

void tw_rig_set_env(tw_rig *rig, const char *name, const char *value)
{
    *TW_PUSH(&rig->arena, rig->environment.items, rig->environment.count) =
        tw_str_format(&rig->arena, "%s=%s", name, value).ptr;
}

tw_rig *tw_rig_open(const char *yaml, tw_rig_judge judge)
{
    tw_rig *rig = tw_alloc(1, sizeof *rig);
    const char *temporary = getenv("TMPDIR");
    tw_str pattern =
        tw_str_format(&rig->arena, "%s/tailwise-test-XXXXXX", temporary ? temporary : "/tmp");
    rig->dir = mkdtemp((char *)pattern.ptr);
    TW_ASSERT(rig->dir);
    rig->http = tw_http_open();
    rig->back_end = tw_back_end_start();
    if (judge == TW_RIG_SCRIPTED_JUDGE) rig->judge = tw_mock_start(tw_rig_judge_answer, NULL);
    tw_rig_set_env(rig, "HOME", rig->dir);
    tw_rig_set_env(rig, "TMPDIR", rig->dir);
    tw_rig_set_env(rig, "ASAN_OPTIONS", SANITIZER_OPTIONS);
    tw_rig_set_env(rig, "UBSAN_OPTIONS", SANITIZER_OPTIONS);
    tw_rig_set_env(rig, "TSAN_OPTIONS", SANITIZER_OPTIONS);
    tw_rig_write(rig, "engine.log", TW_STR(""));
    tw_rig_configure(rig, yaml);
    return rig;
}

static bool redirect(int descriptor, const char *path, int flags)
{
    return dup2(open(path, flags), descriptor) == descriptor;
}

/* Output is appended to the files named, which must exist. */
static pid_t spawn(tw_rig *rig, const char *const *arguments, const char *out, const char *err)
{
    tw_names argv = {0};
    const char *binary = getenv("TAILWISE_TEST_BINARY");
    *TW_PUSH(&rig->arena, argv.items, argv.count) = binary ? binary : TW_BINARY_DIR "/tailwise";
    do *TW_PUSH(&rig->arena, argv.items, argv.count) = *arguments;
    while (*arguments++);
    const char **envp = TW_NEW(&rig->arena, const char *, rig->environment.count + 1);
    /* The first entry of a name wins, and so must the latest setting. */
    for (size_t i = 0; i < rig->environment.count; i++)
        envp[rig->environment.count - 1 - i] = rig->environment.items[i];

    pid_t pid = fork();
    TW_ASSERT(pid >= 0);
    if (pid) return pid;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGPIPE, SIG_DFL);
    for (int resource = 0; resource < RLIM_NLIMITS; resource++)
        if (rig->limits[resource])
            setrlimit(resource, &(struct rlimit){rig->limits[resource], rig->limits[resource]});
    if (chdir(rig->dir) == 0 && redirect(STDIN_FILENO, "/dev/null", O_RDONLY)
        && redirect(STDOUT_FILENO, out, O_WRONLY | O_APPEND)
        && redirect(STDERR_FILENO, err, O_WRONLY | O_APPEND)) {
        closefrom(STDERR_FILENO + 1);
        execve(argv.items[0], (char **)argv.items, (char **)envp);
    }
    _exit(EXEC_FAILED);
}

static bool has_ended(pid_t pid)
{
    siginfo_t ending = {0};
    waitid(P_PID, (id_t)pid, &ending, WEXITED | WNOHANG | WNOWAIT);
    return ending.si_pid != 0;
}

/* The exit status, or minus the signal. A process that hangs is killed. */
static int reap(pid_t pid, int deadline_ms)
{
    for (int waited_ms = 0; !has_ended(pid); waited_ms += NAP_MS) {
        if (waited_ms >= deadline_ms) kill(pid, SIGKILL);
        poll(NULL, 0, NAP_MS);
    }
    int status;
    TW_ASSERT(waitpid(pid, &status, 0) == pid);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

static void reap_engine(tw_rig *rig, int expected)
{
    TW_ASSERT(rig->pid > 0);
    int status = reap(rig->pid, 2 * DEADLINE_MS);
    rig->pid = 0;
    if (status != expected)
        fail_with_log(rig, "the engine ended with", tw_str_format(&rig->arena, "%d", status).ptr);
}

#define STARTED TW_NAMES("msg", "tailwise starting")

static bool has_started_or_ended(tw_rig *rig, void *launches)
{
    return has_ended(rig->pid) || tw_rig_count_lines(rig, STARTED) > *(size_t *)launches;
}

bool tw_rig_try_launch(tw_rig *rig)
{
    TW_ASSERT(!rig->pid);
    size_t launches = tw_rig_count_lines(rig, STARTED);
    /* A kill may have cut the last line short. */
    FILE *log = fopen(path_of(rig, "engine.log"), "ae");
    TW_ASSERT(log && fputc('\n', log) != EOF && fclose(log) == 0);

    tw_rig_configure(rig, rig->yaml.ptr);
    rig->pid = spawn(rig, TW_NAMES("-config", rig->config_path, "-log-level", "debug"),
                     "engine.log", "engine.log");
    tw_rig_await(rig, "the engine to start", has_started_or_ended, &launches);
    if (has_ended(rig->pid)) {
        reap_engine(rig, -SIGKILL);
        return false;
    }
    const cJSON *line = tw_rig_await_lines(rig, STARTED, launches + 1);
    rig->api_addr = tw_json_text(&rig->arena, tw_json_get(line, "addr")).ptr;
    rig->otlp_http_addr = tw_json_text(&rig->arena, tw_json_get(line, "otlp_http_addr")).ptr;
    rig->otlp_grpc_addr = tw_json_text(&rig->arena, tw_json_get(line, "otlp_grpc_addr")).ptr;
    tw_rig_configure(rig, rig->yaml.ptr);
    return true;
}

void tw_rig_launch(tw_rig *rig)
{
    if (!tw_rig_try_launch(rig)) fail_with_log(rig, "the engine was killed before", "it started");
}

tw_rig *tw_rig_start(const char *yaml, tw_rig_judge judge)
{
    tw_rig *rig = tw_rig_open(yaml, judge);
    tw_rig_launch(rig);
    return rig;
}

void tw_rig_kill(tw_rig *rig)
{
    TW_ASSERT(rig->pid > 0 && kill(rig->pid, SIGKILL) == 0);
    reap_engine(rig, -SIGKILL);
}

void tw_rig_await_exit(tw_rig *rig)
{
    reap_engine(rig, 0);
}

void tw_rig_shut_down(tw_rig *rig)
{
    TW_ASSERT(rig->pid > 0 && kill(rig->pid, SIGTERM) == 0);
    tw_rig_await_exit(rig);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

void tw_rig_stop(tw_rig *rig)
{
    if (rig->judge) tw_mock_release(rig->judge);
    tw_mock_release(tw_back_end_mock(rig->back_end));
    tw_http_close(rig->http);
    if (rig->pid) tw_rig_shut_down(rig);
    tw_mock_stop(rig->judge);
    tw_back_end_stop(rig->back_end);
    nftw(rig->dir, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    tw_arena_fini(&rig->arena);
    free(rig);
}

tw_rig_result tw_rig_run(tw_rig *rig, const char *const *arguments)
{
    pid_t pid = spawn(rig, arguments, tw_rig_write(rig, "command.out", TW_STR("")),
                      tw_rig_write(rig, "command.err", TW_STR("")));
    tw_rig_result result = {.status = reap(pid, EXIT_DEADLINE_MS)};
    result.out = read_file(rig, "command.out");
    result.err = read_file(rig, "command.err");
    cr_assert(result.status >= 0 && result.status < SANITIZER_STATUS,
              "the command ended with %d:\n%.4000s", result.status, result.err.ptr);
    return result;
}

static void read_log(tw_rig *rig)
{
    FILE *log = fopen(path_of(rig, "engine.log"), "re");
    TW_ASSERT(log && fseek(log, (long)rig->log_offset, SEEK_SET) == 0);
    char *text = NULL;
    size_t capacity = 0;
    for (ssize_t len; (len = getline(&text, &capacity, log)) > 0 && text[len - 1] == '\n';) {
        rig->log_offset += (size_t)len;
        tw_str copy = tw_str_copy(&rig->arena, (tw_str){text, (size_t)len});
        const cJSON *line = tw_json_parse(&rig->arena, copy, NULL);
        if (line) *TW_PUSH(&rig->arena, rig->lines, rig->line_count) = line;
    }
    free(text);
    fclose(log);
}

typedef struct {
    const char *const *filter;
    size_t wanted, passed, next_line;
} search;

/* True when a further line has passed. */
static bool advance(tw_rig *rig, void *context)
{
    search *self = context;
    size_t before = self->passed;
    read_log(rig);
    for (; self->passed < self->wanted && self->next_line < rig->line_count; self->next_line++) {
        const cJSON *line = rig->lines[self->next_line];
        const char *const *pair = self->filter;
        while (*pair && tw_json_text_is(tw_json_get(line, pair[0]), pair[1])) pair += 2;
        self->passed += !*pair;
    }
    return self->passed > before;
}

size_t tw_rig_count_lines(tw_rig *rig, const char *const *filter)
{
    search all = {filter, .wanted = SIZE_MAX};
    advance(rig, &all);
    return all.passed;
}

const cJSON *tw_rig_await_lines(tw_rig *rig, const char *const *filter, size_t count)
{
    search some = {filter, .wanted = count};
    while (some.passed < count) {
        tw_buf what = {0};
        tw_buf_format(&what, "line %zu of %zu with", some.passed + 1, count);
        for (const char *const *pair = filter; *pair; pair += 2)
            tw_buf_format(&what, " %s=\"%s\"", pair[0], pair[1]);
        tw_rig_await(rig, tw_buf_finish(&what, &rig->arena).ptr, advance, &some);
    }
    return rig->lines[some.next_line - 1];
}

const cJSON *tw_rig_await_decision(tw_rig *rig, const char *trace_id)
{
    return tw_rig_await_lines(rig, TW_NAMES("msg", "decision", "trace_id", trace_id), 1);
}

void tw_rig_await(tw_rig *rig, const char *what, bool (*condition)(tw_rig *, void *), void *context)
{
    for (tw_mono start = tw_mono_now();; poll(NULL, 0, NAP_MS)) {
        bool ended = rig->pid && has_ended(rig->pid);
        if (condition(rig, context)) return;
        if (ended) fail_with_log(rig, "the engine ended before", what);
        if (tw_mono_now().ms - start.ms > DEADLINE_MS)
            fail_with_log(rig, "gave up waiting for", what);
    }
}
