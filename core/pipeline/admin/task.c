#include "core/pipeline/admin/task.h"

#include <inttypes.h>
#include <time.h>

#define MS_PER_DAY INT64_C(86400000)
enum { MAX_AGE_DAYS = 100000 };

tw_str tw_task_text(const tw_admin_task *task, const char *name)
{
    for (size_t i = 0; i < task->arguments.count; i++)
        if (strcmp(task->arguments.items[i].key, name) == 0)
            return tw_str_of(task->arguments.items[i].value);
    return TW_STR("");
}

bool tw_task_number(const tw_admin_task *task, const char *name, uint64_t least, uint64_t most,
                    uint64_t *value, tw_error *err)
{
    tw_str text = tw_task_text(task, name);
    if (!text.len || (tw_str_to_u64(text, value) && *value >= least && *value <= most)) return true;
    if (most >= INT64_MAX)
        return tw_fail(err, TW_INVALID, "%s must be a whole number from %" PRIu64, name, least);
    return tw_fail(err, TW_INVALID, "%s must be a whole number from %" PRIu64 " to %" PRIu64, name,
                   least, most);
}

bool tw_task_choice(const tw_admin_task *task, const char *name, const char *const *choices,
                    size_t *index, tw_error *err)
{
    tw_str text = tw_task_text(task, name), known = TW_STR("");
    for (size_t i = 0; text.len && choices[i]; i++) {
        if (tw_str_eq_nocase(text, tw_str_of(choices[i]))) {
            *index = i;
            return true;
        }
        known = tw_str_format(task->arena, "%s%s%s", known.ptr, i ? ", " : "", choices[i]);
    }
    return !text.len || tw_fail(err, TW_INVALID, "%s must be one of %s", name, known.ptr);
}

static bool parse_age(tw_str text, int64_t *ms)
{
    uint64_t days;
    if (!tw_str_ends(text, TW_STR("d"))) return tw_duration_parse(text, ms);
    if (!tw_str_to_u64(tw_str_head(text, text.len - 1), &days) || days > MAX_AGE_DAYS) return false;
    *ms = (int64_t)days * MS_PER_DAY;
    return true;
}

/* RFC 3339, or a date alone; UTC unless it says otherwise. */
static bool parse_instant(const char *text, tw_wall *time)
{
    struct tm parts = {0};
    int64_t ms = 0;
    const char *at = strptime(text, "%Y-%m-%d", &parts);
    if (at && *at) at = strchr("Tt ", *at) ? strptime(at + 1, "%H:%M", &parts) : NULL;
    if (at && *at == ':') at = strptime(at, ":%S", &parts);
    if (at && *at == '.')
        for (int64_t unit = 100; *++at >= '0' && *at <= '9'; unit /= 10) ms += (*at - '0') * unit;
    if (at && *at) at = strptime(at, "%z", &parts);
    if (!at || *at) return false;
    int64_t offset_seconds = parts.tm_gmtoff;
    time->unix_ms = (timegm(&parts) - offset_seconds) * 1000 + ms;
    return true;
}

bool tw_task_time(const tw_admin_task *task, const char *name, tw_wall *time, tw_error *err)
{
    tw_str text = tw_task_text(task, name);
    int64_t age_ms;
    if (!text.len || parse_instant(text.ptr, time)) return true;
    if (!parse_age(text, &age_ms))
        return tw_fail(err, TW_INVALID,
                       "%s must be an age such as 90m or 7d, a date, or a time such as "
                       "2026-03-01T09:30:00Z",
                       name);
    time->unix_ms = tw_wall_now().unix_ms - age_ms;
    return true;
}

void tw_task_add_text(tw_admin_task *task, cJSON *parent, const char *key, const char *text)
{
    if (text)
        tw_json_add_text(task->arena, parent, key, tw_str_of(text));
    else
        tw_json_add_null(task->arena, parent, key);
}

void tw_task_add_count(tw_admin_task *task, cJSON *parent, const char *key, uint64_t count)
{
    tw_json_add_int(task->arena, parent, key, (int64_t)count);
}

void tw_task_add_time(tw_admin_task *task, cJSON *parent, const char *key, tw_wall time)
{
    tw_task_add_text(task, parent, key,
                     time.unix_ms ? tw_wall_format(task->arena, time, true).ptr : NULL);
}
