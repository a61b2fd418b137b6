#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/base/utf8.h"
#include "score/rules/schema/visit.h"

enum {
    BASE_STEPS = 2000000,
    STEPS_PER_BYTE = 32,
    MAX_REMEMBERED = 1000000,
    MAX_FAULTS = 5,
    FAULT_CHARACTERS = 200,
    QUOTED_CHARACTERS = 60,
};

static tw_str shorten(tw_arena *arena, tw_str text, size_t characters)
{
    tw_str start = tw_utf8_first(text, characters);
    return tw_str_format(arena, "%.*s%s", TW_FMT(start), start.len < text.len ? "…" : "");
}

bool tw_visit_done(const tw_visit *visit)
{
    return visit->validation->gave_up
           || (visit->failed && (visit->quiet || visit->validation->fault_count >= MAX_FAULTS));
}

void tw_visit_spend(const tw_visit *visit, size_t steps)
{
    tw_validation *validation = visit->validation;
    if (steps > validation->steps_left) validation->gave_up = "the schema takes too many steps";
    validation->steps_left -= TW_MIN(steps, validation->steps_left);
}

static bool is_reported(const tw_visit *visit)
{
    return !visit->quiet && visit->validation->fault_count < MAX_FAULTS;
}

const char *tw_visit_quote(const tw_visit *visit, const char *text)
{
    if (!is_reported(visit)) return "";
    tw_arena *arena = &visit->validation->arena;
    return tw_utf8_printable(arena, shorten(arena, tw_str_of(text), QUOTED_CHARACTERS)).ptr;
}

static void write_location(const tw_visit *visit)
{
    if (!visit->outer) return;
    write_location(visit->outer);
    if (visit->outer->value == visit->value) return;
    if (cJSON_IsArray(visit->outer->value))
        tw_buf_format(&visit->validation->faults, "/%zu", visit->index);
    else
        tw_buf_format(&visit->validation->faults, "/%s",
                      tw_visit_quote(visit, visit->value->string));
}

void tw_visit_fail(tw_visit *visit, const char *format, ...)
{
    visit->failed = true;
    if (!is_reported(visit)) return;
    char fault[4 * FAULT_CHARACTERS];
    va_list args;
    va_start(args, format);
    vsnprintf(fault, sizeof fault, format, args);
    va_end(args);
    tw_validation *validation = visit->validation;
    tw_buf_format(&validation->faults, "%sat '", validation->fault_count ? "; " : "");
    write_location(visit);
    tw_buf_format(&validation->faults, "': %s", fault);
    validation->fault_count++;
}

static void run(tw_visit *visit);

bool tw_visit_child(tw_visit *visit, const tw_schema *schema, const cJSON *child, size_t index,
                    bool quiet)
{
    tw_visit inner = {
        visit->validation, visit, schema, child, index, .quiet = quiet || visit->quiet};
    run(&inner);
    visit->failed |= inner.failed && !quiet;
    return !inner.failed;
}

/* Applies `schema`, which may be NULL, to the same value. */
static bool apply(tw_visit *visit, const tw_schema *schema, bool quiet)
{
    if (!schema || tw_visit_done(visit)) return !schema;
    return tw_visit_child(visit, schema, visit->value, visit->index, quiet);
}

/* Alternatives that each recurse, as in an expression tree, would take exponential time if each
 * checked the value's children afresh. */
static void apply_reference(tw_visit *visit, const tw_schema *target)
{
    tw_validation *validation = visit->validation;
    if (!target || tw_visit_done(visit)) return;
    const void *pair[] = {target, visit->value};
    uint64_t id = tw_keyed_hash(pair, sizeof pair);
    size_t matched, lookups_before = validation->dynamic_lookups;
    bool is_reusable = visit->quiet && visit->value->child && !visit->evaluated;
    if (is_reusable && tw_id_map_get(&validation->known, id, &matched)) {
        visit->failed |= !matched;
        return;
    }
    matched = apply(visit, target, false);
    if (is_reusable && validation->dynamic_lookups == lookups_before
        && validation->known.count < MAX_REMEMBERED)
        tw_id_map_add(&validation->known, &validation->arena, id, matched);
}

/* The outermost resource on the way here that has the anchor wins. */
static const tw_schema *dynamic_target(const tw_visit *visit)
{
    const tw_schema_reference *reference = &visit->schema->dynamic_ref;
    const tw_schema *target = reference->target;
    if (!reference->dynamic_anchor) return target;
    visit->validation->dynamic_lookups++;
    tw_visit_spend(visit, (size_t)visit->validation->depth);
    for (; visit; visit = visit->outer) {
        const tw_schema_entry *anchor = tw_schema_entries_find(
            &visit->schema->resource->dynamic_anchors, reference->dynamic_anchor);
        if (anchor) target = anchor->schema;
    }
    return target;
}

static bool admits(const tw_schema *schema, unsigned types)
{
    for (; schema; schema = schema->ref.target)
        if (schema->types && !(schema->types & types)) return false;
    return true;
}

/* When only one alternative takes the value's type, as for an optional field, its faults say more
 * than "none matched". */
static void fail_alternatives(tw_visit *visit, const tw_schema_entries *list, const char *keyword)
{
    const tw_schema *likely = NULL;
    size_t candidates = 0;
    for (size_t i = 0; !visit->quiet && i < list->count; i++) {
        if (!admits(list->items[i].schema, tw_schema_types_of(visit->value))) continue;
        likely = list->items[i].schema;
        candidates++;
    }
    if (candidates == 1)
        apply(visit, likely, false);
    else
        tw_visit_fail(visit, "matches no alternative of %s", keyword);
}

static size_t count_matches(tw_visit *visit, const tw_schema_entries *list, size_t enough)
{
    size_t matches = 0;
    for (size_t i = 0; i < list->count && matches < enough && !tw_visit_done(visit); i++)
        matches += apply(visit, list->items[i].schema, true);
    return matches;
}

static void apply_alternatives(tw_visit *visit)
{
    const tw_schema *schema = visit->schema;
    if (schema->any_of.count
        && !count_matches(visit, &schema->any_of, visit->evaluated ? SIZE_MAX : 1))
        fail_alternatives(visit, &schema->any_of, "anyOf");
    if (!schema->one_of.count) return;
    size_t matches = count_matches(visit, &schema->one_of, 2);
    if (matches == 0) fail_alternatives(visit, &schema->one_of, "oneOf");
    if (matches > 1) tw_visit_fail(visit, "matches more than one alternative of oneOf");
}

static void apply_subschemas(tw_visit *visit)
{
    const tw_schema *schema = visit->schema;
    apply_reference(visit, schema->ref.target);
    apply_reference(visit, dynamic_target(visit));
    for (size_t i = 0; i < schema->all_of.count && !tw_visit_done(visit); i++)
        apply(visit, schema->all_of.items[i].schema, false);
    apply_alternatives(visit);
    if (schema->negated && apply(visit, schema->negated, true))
        tw_visit_fail(visit, "matches the schema under 'not'");
    if (schema->condition)
        apply(visit, apply(visit, schema->condition, true) ? schema->then : schema->otherwise,
              false);
}

static void apply_keywords(tw_visit *visit, bool *outer_evaluated)
{
    const tw_schema *schema = visit->schema;
    unsigned types = tw_schema_types_of(visit->value);
    tw_visit_scalar(visit, types);
    if (tw_visit_done(visit)) return;

    const tw_schema *unevaluated =
        types == TW_TYPE_ARRAY ? schema->unevaluated_items : schema->unevaluated_properties;
    visit->children = (size_t)cJSON_GetArraySize(visit->value);
    tw_visit_spend(visit, visit->children);
    if (visit->children && (unevaluated || outer_evaluated))
        visit->evaluated = tw_alloc(visit->children, sizeof *visit->evaluated);
    if (types == TW_TYPE_ARRAY) tw_visit_array(visit);
    if (types == TW_TYPE_OBJECT) tw_visit_object(visit);
    apply_subschemas(visit);
    if (!visit->evaluated) return;
    if (unevaluated && !visit->failed) tw_visit_unevaluated(visit, unevaluated);
    for (size_t i = 0; outer_evaluated && !visit->failed && i < visit->children; i++)
        outer_evaluated[i] |= visit->evaluated[i];
    free(visit->evaluated);
}

static void run(tw_visit *visit)
{
    tw_validation *validation = visit->validation;
    const tw_visit *outer = visit->outer;
    tw_visit_spend(visit, 1);
    if (++validation->depth > TW_SCHEMA_MAX_DEPTH)
        validation->gave_up = "the schema nests too deep";
    if (!validation->gave_up)
        apply_keywords(visit, outer && outer->value == visit->value ? outer->evaluated : NULL);
    validation->depth--;
}

tw_schema_result tw_schema_validate(const tw_schema *schema, tw_arena *arena, tw_str json,
                                    tw_str *why)
{
    tw_validation validation = {.steps_left = BASE_STEPS + STEPS_PER_BYTE * json.len};
    tw_error err;
    tw_visit visit = {&validation, .schema = schema,
                      .value = tw_json_parse(&validation.arena, json, &err)};
    if (visit.value)
        run(&visit);
    else if (err.kind == TW_TOO_LARGE)
        validation.gave_up = err.message;

    tw_schema_result result = visit.failed ? TW_SCHEMA_INVALID : TW_SCHEMA_VALID;
    if (!visit.value) result = TW_SCHEMA_NOT_JSON;
    if (validation.gave_up) result = TW_SCHEMA_GAVE_UP;
    *why = validation.gave_up ? tw_str_of(validation.gave_up) : tw_buf_str(&validation.faults);
    if (why->len)
        *why = shorten(arena, tw_utf8_repair(arena, *why), FAULT_CHARACTERS);
    else
        *why = TW_STR("");
    tw_buf_fini(&validation.faults);
    tw_arena_fini(&validation.arena);
    return result;
}
