/* The latest runs of all agents, by request, so that a run can be set against others that were
 * asked the same. Only hashes are held, and only in memory. One thread at a time. */
#pragma once

#include "score/local/reading.h"

enum { TW_PEER_RUNS = 4096, TW_PEER_BUCKET_BITS = 13 };

/* A ring of runs, each linked to the one before it in its bucket. Runs are numbered from 1.
 * Zeroed is empty. */
typedef struct {
    uint64_t added;
    uint64_t latest[1 << TW_PEER_BUCKET_BITS];
    struct tw_peer {
        tw_outline outline;
        uint64_t earlier;
    } ring[TW_PEER_RUNS];
} tw_peers;

/* Sets the TW_CONTRAST signs of `values`; to NAN where the request is new. Returns whether this
 * very trace is among the runs held. */
bool tw_peers_contrast(const tw_peers *peers, const tw_outline *run, double *values);
void tw_peers_add(tw_peers *peers, const tw_outline *run);
