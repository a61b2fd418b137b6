#include "core/trace/regex.h"

#include <pcre2.h>
#include <time.h>

#include "core/base/clock.h"

enum { BASE_STEPS = 1000000, STEPS_PER_BYTE = 32, HEAP_LIMIT_KIB = 32 * 1024 };
/* PCRE2 counts steps afresh at each starting place, so a clock is read after this many places. */
enum { WINDOW_BYTES = 1024 };
#define BASE_SECONDS 0.02
#define SECONDS_PER_BYTE 1e-6

static void free_code(void *code)
{
    pcre2_code_free(code);
}

const tw_regex *tw_regex_compile(tw_arena *arena, tw_str pattern, tw_error *err)
{
    int problem;
    PCRE2_SIZE offset;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)(pattern.len ? pattern.ptr : ""), pattern.len,
                                     PCRE2_UTF | PCRE2_MATCH_INVALID_UTF | PCRE2_DOLLAR_ENDONLY
                                         | PCRE2_USE_OFFSET_LIMIT,
                                     &problem, &offset, NULL);
    if (!code) {
        PCRE2_UCHAR message[160];
        pcre2_get_error_message(problem, message, sizeof message);
        tw_error_set(err, TW_INVALID, "bad regular expression at offset %zu: %s", offset, message);
        return NULL;
    }
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
    tw_arena_own(arena, code, free_code);
    return (const tw_regex *)code;
}

static tw_regex_result find(const tw_regex *regex, tw_str text, size_t from, size_t last_start,
                            tw_str *match)
{
    const pcre2_code *code = (const pcre2_code *)regex;
    PCRE2_SPTR subject = (PCRE2_SPTR)(text.len ? text.ptr : "");
    pcre2_match_data *data = pcre2_match_data_create(1, NULL);
    pcre2_match_context *limits = pcre2_match_context_create(NULL);
    TW_ASSERT(data && limits);
    pcre2_set_match_limit(limits,
                          (uint32_t)TW_MIN(BASE_STEPS + STEPS_PER_BYTE * text.len, UINT32_MAX));
    pcre2_set_offset_limit(limits, last_start);
    pcre2_set_heap_limit(limits, HEAP_LIMIT_KIB);
    int result = pcre2_match(code, subject, text.len, from, 0, data, limits);
    /* Compiled code has a small fixed stack; the interpreter's is on the heap. */
    if (result == PCRE2_ERROR_JIT_STACKLIMIT)
        result = pcre2_match(code, subject, text.len, from, PCRE2_NO_JIT, data, limits);
    if (result >= 0 && match) {
        const PCRE2_SIZE *ends = pcre2_get_ovector_pointer(data);
        *match = tw_str_skip(tw_str_head(text, ends[1]), ends[0]);
    }
    pcre2_match_context_free(limits);
    pcre2_match_data_free(data);
    if (result >= 0) return TW_REGEX_YES;
    return result == PCRE2_ERROR_NOMATCH ? TW_REGEX_NO : TW_REGEX_GAVE_UP;
}

tw_regex_result tw_regex_find(const tw_regex *regex, tw_str text, size_t from, tw_str *match)
{
    return find(regex, text, from, PCRE2_UNSET, match);
}

/* The thread's CPU clock is costly to read, so it starts only once the wall clock has run out. */
typedef struct {
    double allowed, wall_end, cpu_end;
} allowance;

static bool is_spent(allowance *self)
{
    double wall = tw_clock_seconds();
    if (self->wall_end == 0) self->wall_end = wall + self->allowed;
    if (wall < self->wall_end) return false;
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    double cpu = (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
    if (self->cpu_end == 0) self->cpu_end = cpu + self->allowed;
    return cpu > self->cpu_end;
}

bool tw_regex_each(const tw_regex *regex, tw_str text, tw_regex_match_fn *each, void *context)
{
    allowance time = {.allowed = BASE_SECONDS + SECONDS_PER_BYTE * (double)text.len};
    for (size_t from = 0; from < text.len;) {
        if (from && is_spent(&time)) return false;
        tw_str match = {0};
        tw_regex_result result = find(regex, text, from, from + WINDOW_BYTES, &match);
        if (result == TW_REGEX_GAVE_UP) return false;
        if (match.len && !each(context, match)) return true;
        from = result == TW_REGEX_NO ? from + WINDOW_BYTES
                                     : (size_t)(match.ptr - text.ptr) + TW_MAX(match.len, 1);
        while (from < text.len && (text.ptr[from] & 0xC0) == 0x80) from++;
    }
    return true;
}
