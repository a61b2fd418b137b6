/* Chooses the rows and runs each in a process of its own. tests/bench/run is the way in. */
#include <curl/curl.h>
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "tests/bench/report.h"
#include "tests/bench/rows.h"

typedef struct {
    const char *name;
    void (*run)(int argument);
    int argument;
    bool has_peer;
} row;

static const row rows[] = {
    {"agent-protobuf", row_agent, VIA_PROTOBUF, true},
    {"agent-gzip", row_agent, VIA_GZIP, true},
    {"agent-json", row_agent, VIA_JSON, true},
    {"agent-grpc", row_agent, VIA_GRPC, true},
    {"small-protobuf", row_small, VIA_PROTOBUF, true},
    {"small-gzip", row_small, VIA_GZIP, true},
    {"small-json", row_small, VIA_JSON, true},
    {"small-grpc", row_small, VIA_GRPC, true},
    {"judge", row_judge, 0, true},
    {"article", row_article, 0, true},
    {"redact-agent", row_redact, true, false},
    {"redact-small", row_redact, false, false},
    {"jevtraces-agent", row_jevtraces, true, false},
    {"jevtraces-small", row_jevtraces, false, false},
    {"traffic-metrics", row_traffic_metrics, 0, false},
    {"memory", row_memory, 0, true},
    {"open", row_open, 0, false},
    {"queue-1k", row_queue, 1000, true},
    {"queue-30k", row_queue, 30000, true},
    {"slow-sync", row_slow_sync, 0, false},
    {"idle", row_idle, 0, true},
    {"restart", row_restart, 0, false},
    {"scale-spans", row_more_spans, 0, false},
    {"scale-attributes", row_more_attributes, 0, false},
    {"scale-backlog", row_backlog, 0, false},
};

static _Noreturn void usage(int status)
{
    FILE *out = status ? stderr : stdout;
    fputs("usage: tests/bench/run [--quick] [--rounds N] [--only tailwise|peer] [ROW...]\n\n"
          "  --quick     one round, on a fifth of each load\n"
          "  --rounds N  report the median of N rounds (default 3, at most 15)\n"
          "  --only WHO  leave the other side out\n"
          "  ROW         every row whose name starts so; default: all\n\n"
          "BENCH_PROFILE, such as 'perf record -g -p', runs with tailwise's process id appended\n"
          "while it is measured. The last configs and logs stay in " BENCH_WORK_DIR ".\n\nRows:",
          out);
    for (size_t i = 0; i < TW_COUNT(rows); i++)
        fprintf(out, "%s%s", i % 4 ? " " : "\n  ", rows[i].name);
    fputc('\n', out);
    exit(status);
}

static void read_options(int argc, char **argv)
{
    static const struct option known[] = {{"quick", no_argument, NULL, 'q'},
                                          {"rounds", required_argument, NULL, 'r'},
                                          {"only", required_argument, NULL, 'o'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    bench = (bench_options){.shrink = 1, .run_tailwise = true, .run_peer = true};
    for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        if (option == 'q') {
            bench.shrink = 5;
        } else if (option == 'r') {
            bench.rounds = strtoul(optarg, NULL, 10);
            if (bench.rounds < 1 || bench.rounds > BENCH_MAX_ROUNDS) usage(2);
        } else if (option == 'o') {
            bench.run_tailwise = strcmp(optarg, "tailwise") == 0;
            bench.run_peer = strcmp(optarg, "peer") == 0;
            if (!bench.run_tailwise && !bench.run_peer) usage(2);
        } else {
            usage(option == 'h' ? 0 : 2);
        }
    }
    if (!bench.rounds) bench.rounds = bench.shrink > 1 ? 1 : 3;
}

static void choose_rows(bool *chosen, const char *start)
{
    bool found = false;
    for (size_t i = 0; i < TW_COUNT(rows); i++)
        if (tw_str_starts(tw_str_of(rows[i].name), tw_str_of(start))) found = chosen[i] = true;
    if (found) return;
    fprintf(stderr, "no row is named %s\n", start);
    usage(2);
}

static bool run_row(const row *one)
{
    fflush(stdout);
    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        report_row(one->name);
        one->run(one->argument);
        _exit(EXIT_SUCCESS);
    }
    int status = 0;
    bool ok = pid > 0 && waitpid(pid, &status, 0) == pid && status == 0;
    if (!ok) printf("| %s | did not finish | | | | | FAILED |\n", one->name);
    return ok;
}

int main(int argc, char **argv)
{
    bool chosen[TW_COUNT(rows)] = {0}, ok = true;
    read_options(argc, argv);
    if (optind == argc) choose_rows(chosen, "");
    for (int i = optind; i < argc; i++) choose_rows(chosen, argv[i]);

    curl_global_init(CURL_GLOBAL_DEFAULT);
    double start = tw_clock_seconds();
    printf("Median (least-most) of %zu rounds on %ld cores, with text from %s.\n\n", bench.rounds,
           sysconf(_SC_NPROCESSORS_ONLN), text_load());
    report_heading();
    for (size_t i = 0; i < TW_COUNT(rows); i++)
        if (chosen[i] && (bench.run_tailwise || rows[i].has_peer)) ok &= run_row(&rows[i]);
    bench_clear_store();
    printf("\n%s, in %.0f s.\n", ok ? "Every check of what was kept passed" : "Some rows FAILED",
           tw_clock_seconds() - start);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
