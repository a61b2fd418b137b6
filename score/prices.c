#include "score/prices.h"

#include <ctype.h>
#include <fnmatch.h>

enum { MAX_MODEL_BYTES = 255 };
#define TOKENS_PER_PRICE 1e6

typedef struct {
    const char *name;
    bool is_pattern;
    double input, output, cached_input;
} price;

struct tw_prices {
    price *items;
    size_t count;
};

static bool read_amount(tw_problems *problems, const cJSON *entry, const char *path,
                        const char *key, double *amount)
{
    const cJSON *node = tw_json_get(entry, key);
    tw_setting_real(problems, node, tw_setting_path(problems, path, key), 0, 1e9, amount);
    return node && !cJSON_IsNull(node);
}

static price read_price(tw_problems *problems, const cJSON *entry)
{
    const char *path = tw_setting_path(problems, "prices", entry->string);
    price one = {entry->string, .is_pattern = strchr(entry->string, '*')};
    if (!tw_setting_map(problems, entry, path, TW_NAMES("input", "output", "cached_input"))
        && !cJSON_IsNull(entry))
        return one;
    bool has_input = read_amount(problems, entry, path, "input", &one.input);
    bool has_output = read_amount(problems, entry, path, "output", &one.output);
    if (!has_input || !has_output)
        tw_problems_add(problems, entry,
                        "%s needs input and output, in US dollars for a million tokens", path);
    one.cached_input = one.input;
    read_amount(problems, entry, path, "cached_input", &one.cached_input);
    return one;
}

const tw_prices *tw_prices_compile(const cJSON *block, tw_problems *problems)
{
    if (!tw_setting_map(problems, block, "prices", NULL) || !block->child) return NULL;
    tw_prices *self = TW_NEW(problems->arena, tw_prices, 1);
    for (const cJSON *entry = block->child; entry; entry = entry->next) {
        price one = read_price(problems, entry);
        *TW_PUSH(problems->arena, self->items, self->count) = one;
    }
    return self;
}

/* In `shape`, 9 stands for any digit. */
static bool ends_like(tw_str text, tw_str shape)
{
    if (text.len <= shape.len) return false;
    const char *end = text.ptr + text.len - shape.len;
    for (size_t i = 0; i < shape.len; i++)
        if (shape.ptr[i] == '9' ? !isdigit((unsigned char)end[i]) : end[i] != shape.ptr[i])
            return false;
    return true;
}

static tw_str without_date(tw_str model)
{
    static const tw_str dates[] = {TW_STR_INIT("-9999-99-99"), TW_STR_INIT("-99999999"),
                                   TW_STR_INIT("@99999999")};
    for (size_t i = 0; i < TW_COUNT(dates); i++)
        if (ends_like(model, dates[i])) return tw_str_head(model, model.len - dates[i].len);
    return model;
}

static const price *find_named(const tw_prices *self, tw_str model)
{
    for (const price *one = self->items; one < self->items + self->count; one++)
        if (tw_str_eq_nocase(tw_str_of(one->name), model)) return one;
    return NULL;
}

static const price *find_longest_pattern(const tw_prices *self, const char *model, const char *bare)
{
    const price *best = NULL;
    for (const price *one = self->items; one < self->items + self->count; one++)
        if (one->is_pattern && (!best || strlen(one->name) > strlen(best->name))
            && (fnmatch(one->name, model, FNM_CASEFOLD) == 0
                || fnmatch(one->name, bare, FNM_CASEFOLD) == 0))
            best = one;
    return best;
}

static const price *find_price(const tw_prices *self, tw_str model)
{
    if (!self) return NULL;
    char full[MAX_MODEL_BYTES + 1] = "";
    if (model.len) memcpy(full, model.ptr, TW_MIN(model.len, MAX_MODEL_BYTES));
    const char *slash = strrchr(full, '/'), *bare = slash ? slash + 1 : full;
    const tw_str names[] = {model, without_date(model), tw_str_of(bare),
                            without_date(tw_str_of(bare))};
    for (size_t i = 0; i < TW_COUNT(names); i++) {
        const price *found = find_named(self, names[i]);
        if (found) return found;
    }
    return find_longest_pattern(self, full, bare);
}

static void add_use(tw_cost *cost, const tw_prices *prices, const tw_run *run, tw_model_use use)
{
    cost->usd += use.cost_usd;
    if (use.cost_usd > 0 || use.input_tokens + use.output_tokens == 0) return;
    const price *rate = find_price(prices, use.model.len ? use.model : run->model);
    cost->is_short |= !rate;
    if (!rate) return;
    /* An input count below the cached one is from a provider that counts the two apart. */
    double cached = use.cached_input_tokens;
    double fresh = use.input_tokens - (use.input_tokens >= cached ? cached : 0);
    cost->usd +=
        (fresh * rate->input + cached * rate->cached_input + use.output_tokens * rate->output)
        / TOKENS_PER_PRICE;
}

tw_cost tw_run_cost(const tw_prices *prices, const tw_run *run)
{
    tw_cost cost = {0};
    bool calls_state_costs = false;
    for (size_t i = 0; i < run->use_count; i++) calls_state_costs |= run->uses[i].cost_usd > 0;
    if (run->cost_usd > 0 && !calls_state_costs) return (tw_cost){.usd = run->cost_usd};
    for (size_t i = 0; i < run->use_count; i++) add_use(&cost, prices, run, run->uses[i]);
    if (!run->use_count)
        add_use(&cost, prices, run,
                (tw_model_use){run->model, (double)run->input_tokens, (double)run->output_tokens,
                               .cached_input_tokens = (double)run->cached_input_tokens});
    return cost;
}
