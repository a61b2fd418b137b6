/* The keywords for arrays and objects. */
#include "score/rules/schema/visit.h"

/* Looking for a name passes this many members, or hashes this many bytes, in one step. */
enum { MEMBERS_PER_STEP = 16, BYTES_PER_STEP = 64 };

static void evaluate(tw_visit *visit, const tw_schema *schema, const cJSON *child, size_t index)
{
    if (!schema) return;
    tw_visit_child(visit, schema, child, index, false);
    if (visit->evaluated) visit->evaluated[index] = true;
}

static void check_unique(tw_visit *visit)
{
    tw_arena scratch = {0};
    tw_id_map seen = {0};
    size_t index = 0;
    for (const cJSON *item = visit->value->child; item; item = item->next, index++) {
        size_t first = tw_id_map_add(&seen, &scratch, tw_visit_fingerprint(visit, item), index);
        if (first == index) continue;
        tw_visit_fail(visit, "items %zu and %zu are equal", first, index);
        break;
    }
    tw_arena_fini(&scratch);
}

void tw_visit_array(tw_visit *visit)
{
    const tw_schema *schema = visit->schema;
    const tw_schema_entries *prefix = &schema->prefix_items;
    tw_visit_count(visit, schema->item_count, visit->children, "items");
    size_t index = 0, contained = 0;
    for (const cJSON *item = visit->value->child; item && !tw_visit_done(visit);
         item = item->next, index++) {
        evaluate(visit, index < prefix->count ? prefix->items[index].schema : schema->items, item,
                 index);
        if (!schema->contains || !tw_visit_child(visit, schema->contains, item, index, true))
            continue;
        contained++;
        if (visit->evaluated) visit->evaluated[index] = true;
    }
    if (schema->contains)
        tw_visit_count(visit, schema->contains_count, contained, "items that match 'contains'");
    if (schema->unique_items && !tw_visit_done(visit)) check_unique(visit);
}

static bool has_property(const tw_visit *visit, const char *name)
{
    tw_visit_spend(visit, 1 + visit->children / MEMBERS_PER_STEP);
    return !tw_visit_done(visit) && tw_json_get(visit->value, name);
}

static void require(tw_visit *visit, tw_names names)
{
    for (size_t i = 0; i < names.count && !tw_visit_done(visit); i++)
        if (!has_property(visit, names.items[i]))
            tw_visit_fail(visit, "missing property '%s'", tw_visit_quote(visit, names.items[i]));
}

static void check_member(tw_visit *visit, const cJSON *member, size_t index)
{
    const tw_schema *schema = visit->schema;
    tw_visit_spend(visit, strlen(member->string) / BYTES_PER_STEP);
    const tw_schema_entry *named = tw_schema_entries_find(&schema->properties, member->string);
    bool is_described = named;
    if (named) evaluate(visit, named->schema, member, index);
    for (size_t i = 0; i < schema->pattern_properties.count && !tw_visit_done(visit); i++) {
        const tw_schema_entry *entry = &schema->pattern_properties.items[i];
        if (!tw_visit_matches(visit, entry->pattern, member->string)) continue;
        is_described = true;
        evaluate(visit, entry->schema, member, index);
    }
    if (!is_described) evaluate(visit, schema->additional_properties, member, index);
    const cJSON name = {.type = cJSON_String, .valuestring = member->string};
    if (schema->property_names && !tw_visit_child(visit, schema->property_names, &name, 0, true))
        tw_visit_fail(visit, "the property name '%s' is not allowed",
                      tw_visit_quote(visit, member->string));
}

void tw_visit_object(tw_visit *visit)
{
    const tw_schema *schema = visit->schema;
    tw_visit_count(visit, schema->property_count, visit->children, "properties");
    require(visit, schema->required);
    for (size_t i = 0; i < schema->dependent_required.count; i++) {
        const tw_schema_entry *entry = &schema->dependent_required.items[i];
        if (has_property(visit, entry->name)) require(visit, entry->names);
    }
    size_t index = 0;
    for (const cJSON *member = visit->value->child; member && !tw_visit_done(visit);
         member = member->next)
        check_member(visit, member, index++);
    for (size_t i = 0; i < schema->dependent_schemas.count; i++) {
        const tw_schema_entry *entry = &schema->dependent_schemas.items[i];
        if (has_property(visit, entry->name))
            tw_visit_child(visit, entry->schema, visit->value, visit->index, false);
    }
}

void tw_visit_unevaluated(tw_visit *visit, const tw_schema *schema)
{
    size_t index = 0;
    for (const cJSON *child = visit->value->child; child && !tw_visit_done(visit);
         child = child->next, index++)
        if (!visit->evaluated[index]) evaluate(visit, schema, child, index);
}
