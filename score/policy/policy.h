/* What the policy types share. Private to this folder.
 *
 * A type reads its block into a `tw_policy` and later answers from a tally. A type that must see
 * spans registers a probe while it is read; the tally runs the probes and remembers their results,
 * so answering never touches a span. */
#pragma once

#include "core/trace/regex.h"
#include "score/policy/baselines.h"
#include "score/policy/policies.h"

/* Ordered so that the highest result over all spans is the trace's, in whatever order they came. */
typedef enum { TW_MATCH_NO, TW_MATCH_ERROR, TW_MATCH_YES } tw_match;
/* For an answer that needs the rest of the trace. Like an error, it voids what contains it; but it
 * is given only on a provisional look. */
#define TW_MATCH_TOO_EARLY TW_MATCH_ERROR

static inline tw_match tw_match_of(bool holds)
{
    return holds ? TW_MATCH_YES : TW_MATCH_NO;
}

static inline tw_match tw_match_negate(tw_match match)
{
    return match == TW_MATCH_ERROR ? match : tw_match_of(match == TW_MATCH_NO);
}

static inline tw_match tw_match_regex(const tw_regex *regex, tw_str text)
{
    tw_regex_result result = tw_regex_find(regex, text, 0, NULL);
    return result == TW_REGEX_GAVE_UP ? TW_MATCH_ERROR : tw_match_of(result == TW_REGEX_YES);
}

static inline bool tw_value_is_number(tw_value value)
{
    return value.kind == TW_VALUE_INT || value.kind == TW_VALUE_DOUBLE;
}

/* A long double holds every int64 and every double exactly. */
static inline long double tw_value_number(tw_value value)
{
    return value.kind == TW_VALUE_INT ? (long double)value.integer : value.real;
}

/* A test of one attribute's value or, with `on_span`, of a whole span. */
typedef struct tw_probe {
    const struct tw_probe *next;
    size_t index; /* into a tally's results */
    tw_str key;
    tw_match (*on_value)(const void *settings, tw_value value);
    tw_match (*on_span)(const void *settings, const tw_span *span);
    const void *settings;
} tw_probe;

enum { TW_PROBE_BUCKETS = 64 };

typedef struct {
    size_t count, attribute_count;
    /* By key length, which rules out most attributes without reading their keys. */
    const tw_probe *by_key_length[TW_PROBE_BUCKETS];
    const tw_probe *on_span;
    bool need_run; /* set by a type that answers from the run */
    tw_measure_options measuring;
    tw_baselines *baselines; /* NULL without an outlier policy */
    unsigned baseline_measures;
} tw_probes;

void tw_outliers_observe(const tw_probes *probes, const tw_measures *taken, tw_wall now);

/* Returns the probe's index. */
size_t tw_probes_add(tw_probes *probes, tw_arena *arena, tw_probe probe);

struct tw_tally {
    const tw_probes *probes;
    tw_arena *arena;
    tw_trace_id id;
    const tw_trace *trace;
    tw_occasion occasion;
    tw_value *seen; /* only to explain: for each probe, the value that fitted, or else the first */
    uint64_t spans, bytes, start_ns, end_ns;
    unsigned statuses; /* a bit for each tw_status seen */
    uint32_t flags;    /* of any span */
    size_t attribute_probes_open;
    /* Addresses only, to notice a new group; what they pointed to may be gone. */
    uintptr_t group_start, group_end, last_span;
    uint8_t results[]; /* a tw_match for each probe */
};

tw_tally *tw_tally_new(const tw_probes *probes, tw_arena *arena, tw_trace_id id);

/* What a policy answers from. */
typedef struct {
    const tw_tally *tally;
    const tw_run *run;
    tw_mono now;
    bool is_trial; /* limiters answer without spending */
    tw_buf *saw;   /* only to explain */
} tw_ballot;

/* Says what a policy found, when someone asks. */
#define TW_SAW(ballot, ...) ((ballot)->saw ? tw_buf_format((ballot)->saw, __VA_ARGS__) : (void)0)

/* The block that a type reads: `node` may be NULL, and its keys are already checked. */
typedef struct {
    tw_problems *problems;
    tw_probes *probes;
    const cJSON *node, *policy_node;
    const char *path;
} tw_policy_block;

/* The first three arguments of a tw_setting_* reader, for a key of the block. */
#define TW_BLOCK_KEY(block, key)                        \
    (block)->problems, tw_json_get((block)->node, key), \
        tw_setting_path((block)->problems, (block)->path, key)

/* True when the key is set and is not an empty list; otherwise a problem. */
bool tw_policy_require(const tw_policy_block *block, const char *key);

typedef struct {
    const char *name;
    const char *const *keys;
    size_t settings_size;
    void (*read)(void *settings, const tw_policy_block *block);
    tw_match (*match)(void *settings, const tw_ballot *ballot);
} tw_policy_type;

extern const tw_policy_type tw_policy_always_sample, tw_policy_latency, tw_policy_status_code,
    tw_policy_span_count, tw_policy_trace_flags, tw_policy_probabilistic,
    tw_policy_numeric_attribute, tw_policy_string_attribute, tw_policy_boolean_attribute,
    tw_policy_trace_state, tw_policy_ottl_condition, tw_policy_rate_limiting,
    tw_policy_bytes_limiting, tw_policy_composite, tw_policy_and, tw_policy_not, tw_policy_drop,
    tw_policy_cost, tw_policy_outlier, tw_policy_tool_failure;

typedef struct {
    const char *name;
    const tw_policy_type *type; /* NULL after a problem */
    void *settings;
} tw_policy;

typedef struct {
    tw_policy *items;
    size_t count;
} tw_policy_list;

/* Read the policy, or list of policies, that `block` requires under `key`. */
tw_policy tw_policy_read(const tw_policy_block *block, const char *key);
tw_policy_list tw_policy_read_list(const tw_policy_block *block, const char *key);

/* The policy in `old` that item `index` of `fresh` replaces, or NULL. */
const tw_policy *tw_policy_counterpart(const tw_policy_list *fresh, size_t index,
                                       const tw_policy_list *old);
/* Limiters take over what their counterparts have spent. `fresh` is not yet in use. */
void tw_policy_list_inherit(const tw_policy_list *fresh, const tw_policy_list *old);
void tw_limiter_inherit(const tw_policy *fresh, const tw_policy *old);

static inline tw_match tw_policy_match(const tw_policy *policy, const tw_ballot *ballot)
{
    return policy->type->match(policy->settings, ballot);
}

/* The same for a policy inside another, whose account follows those of the children before it. */
static inline tw_match tw_policy_match_child(const tw_policy_list *children, size_t index,
                                             const tw_ballot *ballot)
{
    if (index) TW_SAW(ballot, "; ");
    return tw_policy_match(&children->items[index], ballot);
}
