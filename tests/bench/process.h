/* Programs that the benchmark starts, and what the kernel says they use. Main thread only. */
#pragma once

#include <sys/types.h>

#include "tests/bench/bench.h"

typedef struct {
    const char *name, *log; /* the log takes both of its outputs */
    pid_t pid;
} bench_process;

/* `setting` is NULL or NAME=VALUE, its whole environment: no key or endpoint is inherited. */
bench_process process_start(const char *name, const char *const *argv, const char *setting);
/* Fails, naming the log, once the process has ended or `deadline_seconds` has passed. */
void process_expect_alive(const bench_process *process, double deadline_seconds);
void process_await_port(const bench_process *process, int port);
/* Sends `signal` unless it is 0, and returns the wait status once the process has ended. */
int process_end(const bench_process *process, int signal);

/* User plus system, of all threads. */
double process_cpu_seconds(const bench_process *process);
/* Returns once the process has all but stopped using the CPU. */
void process_await_rest(const bench_process *process);
/* A line of /proc/PID/status, such as "RssAnon", in megabytes. */
double process_megabytes(const bench_process *process, const char *field);
/* How often its threads have gone to sleep. */
double process_sleeps(const bench_process *process);

/* Bracket what is measured. If BENCH_PROFILE is set, it runs meanwhile, with `pid` as its last
 * argument, and is ended by SIGINT. */
void process_profile_begin(pid_t pid);
void process_profile_end(void);
