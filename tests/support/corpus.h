/* The public corpora, which live in ../shared beside the checkout. */
#pragma once

#include "core/app/input.h"

enum { TW_LABELLED_RUNS = 3949 };

/* The files of corpus/labelled, with a NULL after the last. Skips the test if they are absent. */
tw_names tw_labelled_files(void);
/* Their rows. */
tw_input tw_labelled_read(tw_arena *arena);
/* Fails the test unless reading `trace` gives `expected`, its trace id aside. */
void tw_assert_reads_as(const tw_trace *trace, const tw_run *expected);
