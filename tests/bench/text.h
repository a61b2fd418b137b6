/* Real text for the loads: the labelled agent runs in ../shared where they are present, otherwise
 * runs cut from this repository's sources. */
#pragma once

#include "tests/bench/bench.h"

typedef struct {
    tw_str name, arguments;
} text_call;

typedef struct {
    tw_str question, answer;
    text_call *calls; /* at least one */
    size_t call_count;
    size_t offset; /* where the run's messages and tool results start in the pool */
} text_run;

/* Returns where the text came from, for the report. */
const char *text_load(void);
const text_run *text_pick_run(uint64_t *random);
/* Up to `len` bytes of the pool, in whole characters; advances `offset`, wrapping at the end. */
tw_str text_take(size_t *offset, size_t len);
