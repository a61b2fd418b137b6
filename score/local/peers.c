#include "score/local/peers.h"

#include <math.h>

enum { MAX_STEPS = 10 };

static size_t bucket_of(const tw_outline *run)
{
    return run->request >> (64 - TW_PEER_BUCKET_BITS);
}

bool tw_peers_contrast(const tw_peers *peers, const tw_outline *run, double *values)
{
    double count = 0, answers = 0, nearest = 1, tools = 0, fewer = 0;
    bool held = false;
    uint64_t number = run->request ? peers->latest[bucket_of(run)] : 0;
    for (int step = 0; step < MAX_STEPS && number && peers->added - number < TW_PEER_RUNS; step++) {
        const tw_outline *other = &peers->ring[number % TW_PEER_RUNS].outline;
        number = peers->ring[number % TW_PEER_RUNS].earlier;
        if (other->request != run->request) continue;
        if (run->trace && other->trace == run->trace) {
            held = true;
            continue;
        }
        double distance = tw_sketch_distance(&run->answer, &other->answer);
        count++;
        answers += distance;
        nearest = fmin(nearest, distance);
        tools += tw_sketch_distance(&run->tools, &other->tools);
        if (other->calls > run->calls) fewer += 1 - (double)run->calls / (double)other->calls;
    }
    values[TW_SIGN_ANSWER_DIFFERS] = count > 0 ? answers / count : NAN;
    values[TW_SIGN_ANSWER_ALONE] = count > 0 ? nearest : NAN;
    values[TW_SIGN_TOOLS_DIFFER] = count > 0 ? tools / count : NAN;
    values[TW_SIGN_FEWER_CALLS] = count > 0 ? fewer / count : NAN;
    return held;
}

void tw_peers_add(tw_peers *peers, const tw_outline *run)
{
    if (!run->request) return;
    uint64_t *latest = &peers->latest[bucket_of(run)];
    peers->ring[++peers->added % TW_PEER_RUNS] = (struct tw_peer){*run, *latest};
    *latest = peers->added;
}
