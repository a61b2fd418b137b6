/* The rows. Each measures, checks what was kept, and reports. */
#pragma once

#include "tests/bench/load.h"

enum { AGENT_TRACES = 25000, SMALL_TRACES = 100000 };

/* rows_cost.c */
void row_agent(int transport);
void row_small(int transport);
void row_judge(int unused);
void row_article(int unused);
void row_slow_sync(int unused);
void row_more_spans(int unused);
void row_more_attributes(int unused);

/* rows_features.c */
void row_redact(int is_agent);
void row_jevtraces(int is_agent);
void row_traffic_metrics(int unused);

/* rows_holding.c */
void row_memory(int unused);
void row_open(int unused);
void row_restart(int unused);
void row_backlog(int unused);
void row_idle(int unused);

/* rows_queue.c */
void row_queue(int message_bytes);
