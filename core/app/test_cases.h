/* The file that `tailwise test` reads: traces, each with what is expected of its decision. */
#pragma once

#include "core/app/input.h"
#include "core/base/settings.h"

typedef struct {
    const char *name, *parent;
    int64_t start_ms, duration_ms;
    int status; /* a tw_status */
    const cJSON *attributes;
} tw_case_span;

typedef enum { TW_EXPECT_ANY, TW_EXPECT_KEEP, TW_EXPECT_DROP } tw_expected_verdict;

/* What is "", or has NULL items, is not checked. */
typedef struct {
    int verdict; /* a tw_expected_verdict */
    const char *rule;
    tw_names policies, rules;
} tw_expectation;

typedef struct {
    const char *name, *trace_id, *file;
    const cJSON *run, *resource;
    tw_case_span *spans;
    size_t span_count;
    int64_t repeat;
    tw_expectation expect;
} tw_test_case;

typedef struct {
    const char *config_path; /* "" if the file names none */
    tw_test_case *cases;
    size_t count;
    const cJSON *tree;
} tw_test_cases;

/* Everything lives in `problems->arena`. */
tw_test_cases tw_test_cases_read(const char *path, tw_problems *problems);
/* One row for each case; of no use after a problem. */
tw_input_row *tw_test_cases_build(const tw_test_cases *file, const tw_reader_options *options,
                                  tw_problems *problems);
