/* The keywords that look at a value as a whole: its type, identity, size or text. */
#include <inttypes.h>
#include <time.h>

#include "core/base/utf8.h"
#include "score/rules/fingerprint.h"
#include "score/rules/schema/visit.h"

enum { BYTES_PER_STEP = 8, MATCHES_PER_CLOCK_READ = 64, PATTERN_CPU_SECONDS = 2 };

/* Each match is bounded, but many strings might each come close to that bound, and PCRE2 does not
 * say how much of it a match used. */
static bool patterns_overran(tw_validation *validation)
{
    if (++validation->pattern_matches % MATCHES_PER_CLOCK_READ) return false;
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    double seconds = (double)used.tv_sec + (double)used.tv_nsec / 1e9;
    if (validation->pattern_matches == MATCHES_PER_CLOCK_READ)
        validation->pattern_deadline = seconds + PATTERN_CPU_SECONDS;
    return seconds > validation->pattern_deadline;
}

/* `text` is as a tree holds it. */
bool tw_visit_matches(const tw_visit *visit, tw_schema_pattern pattern, const char *text)
{
    tw_arena scratch = {0};
    tw_str subject = tw_json_key(&scratch, &(cJSON){.string = (char *)text});
    tw_visit_spend(visit, 1 + subject.len / BYTES_PER_STEP);
    tw_regex_result result = tw_regex_find(pattern.regex, subject, 0, NULL);
    tw_arena_fini(&scratch);
    if (result == TW_REGEX_GAVE_UP || patterns_overran(visit->validation))
        visit->validation->gave_up = "a pattern in the schema backtracks too much";
    return result == TW_REGEX_YES;
}

uint64_t tw_visit_fingerprint(const tw_visit *visit, const cJSON *value)
{
    tw_arena scratch = {0};
    size_t cost = 0;
    uint64_t fingerprint = tw_json_fingerprint(&scratch, value, &cost);
    tw_arena_fini(&scratch);
    tw_visit_spend(visit, cost);
    return fingerprint;
}

void tw_visit_count(tw_visit *visit, tw_schema_range range, size_t count, const char *unit)
{
    if ((int64_t)count < range.min)
        tw_visit_fail(visit, "has %zu %s, fewer than %" PRId64, count, unit, range.min);
    if ((int64_t)count > range.max)
        tw_visit_fail(visit, "has %zu %s, more than %" PRId64, count, unit, range.max);
}

static void fail_type(tw_visit *visit, unsigned types)
{
    tw_buf wanted = {0};
    for (unsigned i = 0; !visit->quiet && tw_schema_type_names[i]; i++)
        if (visit->schema->types & 1U << i)
            tw_buf_format(&wanted, "%s%s", wanted.len ? " or " : "", tw_schema_type_names[i]);
    tw_visit_fail(visit, "got %s, want %.*s", tw_schema_type_names[__builtin_ctz(types)],
                  TW_FMT(wanted));
    tw_buf_fini(&wanted);
}

static void check_values(tw_visit *visit, const tw_schema_values *values, unsigned types,
                         const char *relation)
{
    size_t unused;
    if (!values->text
        || ((values->types & types)
            && tw_id_map_get(&values->fingerprints, tw_visit_fingerprint(visit, visit->value),
                             &unused)))
        return;
    tw_visit_fail(visit, "must be %s%s", relation, tw_visit_quote(visit, values->text));
}

/* Rounding keeps order, so the digits matter only when the doubles are equal. */
static int compare(tw_arena *scratch, const cJSON *value, const tw_schema_number *bound)
{
    if (value->valuedouble != bound->real) return value->valuedouble < bound->real ? -1 : 1;
    return tw_decimal_compare(tw_decimal_of(scratch, value), bound->exact);
}

static void check_number(tw_visit *visit)
{
    const tw_schema *schema = visit->schema;
    const cJSON *value = visit->value;
    tw_arena scratch = {0};
    if (schema->minimum.text && compare(&scratch, value, &schema->minimum) < 0)
        tw_visit_fail(visit, "must be at least %s", schema->minimum.text);
    if (schema->maximum.text && compare(&scratch, value, &schema->maximum) > 0)
        tw_visit_fail(visit, "must be at most %s", schema->maximum.text);
    if (schema->above.text && compare(&scratch, value, &schema->above) <= 0)
        tw_visit_fail(visit, "must be above %s", schema->above.text);
    if (schema->below.text && compare(&scratch, value, &schema->below) >= 0)
        tw_visit_fail(visit, "must be below %s", schema->below.text);
    if (schema->multiple_of.text
        && !tw_decimal_is_multiple(tw_decimal_of(&scratch, value), schema->multiple_of.exact))
        tw_visit_fail(visit, "must be a multiple of %s", schema->multiple_of.text);
    tw_arena_fini(&scratch);
}

static void check_string(tw_visit *visit)
{
    const tw_schema *schema = visit->schema;
    if (schema->length.min || schema->length.max < INT64_MAX) {
        tw_arena scratch = {0};
        tw_str text = tw_json_text(&scratch, visit->value);
        tw_visit_spend(visit, text.len / BYTES_PER_STEP);
        tw_visit_count(visit, schema->length, tw_utf8_length(text), "characters");
        tw_arena_fini(&scratch);
    }
    if (schema->pattern.regex
        && !tw_visit_matches(visit, schema->pattern, visit->value->valuestring))
        tw_visit_fail(visit, "does not match `%s`", tw_visit_quote(visit, schema->pattern.source));
}

void tw_visit_scalar(tw_visit *visit, unsigned types)
{
    const tw_schema *schema = visit->schema;
    if (cJSON_IsRaw(visit->value)) tw_visit_spend(visit, strlen(visit->value->valuestring));
    if (schema->rejects_all) tw_visit_fail(visit, "is not allowed");
    if (schema->types && !(schema->types & types)) {
        fail_type(visit, types);
        return;
    }
    check_values(visit, &schema->constant, types, "");
    check_values(visit, &schema->allowed, types, "one of ");
    if (types & TW_TYPE_NUMBER) check_number(visit);
    if (types & TW_TYPE_STRING) check_string(visit);
}
