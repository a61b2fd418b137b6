#include "tests/bench/process.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "core/base/clock.h"

enum { PATIENCE_SECONDS = 60, CANNOT_RUN = 127 };

static pid_t spawn(const char *const *argv, const char *const *environment, int output)
{
    pid_t pid = fork();
    if (pid < 0) bench_fail("cannot start %s: %m", argv[0]);
    if (pid > 0) return pid;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    execve(argv[0], (char *const *)argv, (char *const *)environment);
    _exit(CANNOT_RUN);
}

bench_process process_start(const char *name, const char *const *argv, const char *setting)
{
    bench_process process = {name, BENCH_FORMAT(BENCH_WORK_DIR "/%s.log", name), 0};
    if (access(argv[0], X_OK) != 0) bench_fail("cannot run %s: %m", argv[0]);
    int log = open(process.log, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (log < 0) bench_fail("cannot write %s: %m", process.log);
    process.pid = spawn(argv, (const char *[]){setting, NULL}, log);
    close(log);
    return process;
}

void process_expect_alive(const bench_process *process, double deadline_seconds)
{
    if (waitpid(process->pid, NULL, WNOHANG) != 0)
        bench_fail("%s ended early; see %s", process->name, process->log);
    if (tw_clock_seconds() > deadline_seconds)
        bench_fail("gave up waiting for %s; see %s", process->name, process->log);
}

void process_await_port(const bench_process *process, int port)
{
    double deadline = tw_clock_seconds() + PATIENCE_SECONDS;
    int fd;
    while ((fd = bench_connect(port)) < 0) {
        process_expect_alive(process, deadline);
        bench_pause_ms(10);
    }
    close(fd);
}

int process_end(const bench_process *process, int signal)
{
    int status = 0;
    if (signal) kill(process->pid, signal);
    waitpid(process->pid, &status, 0);
    return status;
}

double process_cpu_seconds(const bench_process *process)
{
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid(process->pid, &clock) != 0 || clock_gettime(clock, &used) != 0)
        bench_fail("cannot read the CPU time of %s; see %s", process->name, process->log);
    return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

void process_await_rest(const bench_process *process)
{
    enum { WINDOW_MS = 250, RESTING_PERCENT = 3 };
    double deadline = tw_clock_seconds() + PATIENCE_SECONDS, used;
    do {
        double before = process_cpu_seconds(process);
        bench_pause_ms(WINDOW_MS);
        process_expect_alive(process, deadline);
        used = process_cpu_seconds(process) - before;
    } while (used * 1000 / WINDOW_MS * 100 > RESTING_PERCENT);
}

static double status_number(const char *path, const char *field)
{
    const char *label = BENCH_FORMAT("\n%s:", field);
    const char *line = strstr(bench_read_file(path).ptr, label);
    if (!line) bench_fail("%s has no %s", path, field);
    return strtod(line + strlen(label), NULL);
}

double process_megabytes(const bench_process *process, const char *field)
{
    return status_number(BENCH_FORMAT("/proc/%d/status", process->pid), field) * 1024 / 1e6;
}

double process_sleeps(const bench_process *process)
{
    glob_t threads;
    double sleeps = 0;
    if (glob(BENCH_FORMAT("/proc/%d/task/*/status", process->pid), 0, NULL, &threads) != 0)
        bench_fail("cannot list the threads of %s", process->name);
    for (size_t i = 0; i < threads.gl_pathc; i++)
        sleeps += status_number(threads.gl_pathv[i], "voluntary_ctxt_switches");
    globfree(&threads);
    return sleeps;
}

static bench_process profiler;

void process_profile_begin(pid_t pid)
{
    enum { ATTACH_MS = 1000 };
    const char *command = getenv("BENCH_PROFILE");
    if (!command || !command[0]) return;
    const char *argv[] = {"/bin/sh", "-c", BENCH_FORMAT("exec %s %d", command, pid), NULL};
    profiler.pid = spawn(argv, (const char *const *)environ, STDERR_FILENO);
    bench_pause_ms(ATTACH_MS);
}

void process_profile_end(void)
{
    if (profiler.pid) process_end(&profiler, SIGINT);
    profiler.pid = 0;
}
