/* What the fault tests share: their sizes, and an engine with the shim preloaded. */
#pragma once

#include <stdio.h>

#include "tests/e2e/ledger.h"
#include "tests/faults/shim/faults.h"

/* Short retries, so that recovering from a fault takes no longer than the fault. */
#define TW_QUICK_RETRIES                                                  \
    "otlp: {idle_timeout: 20ms}\n"                                        \
    "exporters: [{name: test, endpoint: '$BACK_END', backoff: [50ms]}]\n" \
    "queue: {redelivery_backoff: [50ms]}\n"

/* The second under `tests/run faults full`. */
size_t tw_size(size_t quick, size_t full);
/* Prints what a test measured. */
#define tw_figure(format, ...) \
    fprintf(stderr, "%s: " format "\n", criterion_current_test->name, __VA_ARGS__)

/* Seeded from FAULTS_SEED. */
tw_test_ledger tw_test_ledger_of(tw_rig *rig);
/* Preloads the shim into the processes started afterwards. */
tw_faults *tw_faults_attach(tw_rig *rig);

const char *tw_store_file(tw_rig *rig);
tw_str tw_store_contents(tw_rig *rig);

/* After a kill, takes back what was not synced: all of it, or some sectors. Returns how many. */
size_t tw_cut_power(tw_test_ledger *ledger);

/* A figure from /proc/PID/status, such as "RssAnon". */
size_t tw_engine_kib(const tw_rig *rig, const char *name);
size_t tw_engine_descriptors(tw_rig *rig);
double tw_engine_cpu_seconds(const tw_rig *rig);

size_t tw_count_damage_reports(tw_rig *rig);
/* Asserts that `tailwise verify` finds nothing wrong. */
void tw_assert_sound(tw_rig *rig);
