#include "score/rules/schema/pattern.h"

#include <unictype.h>

#include "core/base/buf.h"

#define SPACES "\\s\\p{Z}\\x{FEFF}"

typedef struct {
    tw_arena *arena;
    tw_str rest;
    tw_buf out;
    bool in_class;
} translation;

static bool take(translation *self, const char *prefix)
{
    if (!tw_str_starts(self->rest, tw_str_of(prefix))) return false;
    self->rest = tw_str_skip(self->rest, strlen(prefix));
    return true;
}

static bool swap(translation *self, const char *from, const char *to)
{
    if (!take(self, from)) return false;
    tw_buf_add(&self->out, tw_str_of(to));
    return true;
}

/* The UTF-16 unit of a leading \uXXXX, or -1. */
static long leading_unit(tw_str text)
{
    uint8_t bytes[2];
    if (!tw_str_starts(text, TW_STR("\\u"))
        || !tw_str_unhex(tw_str_head(tw_str_skip(text, 2), 4), bytes, sizeof bytes))
        return -1;
    return bytes[0] << 8 | bytes[1];
}

static bool translate_unit(translation *self)
{
    const size_t escape_len = strlen("\\u0000");
    long point = leading_unit(self->rest);
    if (point < 0) return false;
    self->rest = tw_str_skip(self->rest, escape_len);
    long low = leading_unit(self->rest);
    if (point >> 10 == 0xD800 >> 10 && low >> 10 == 0xDC00 >> 10) {
        point = 0x10000 + ((point & 0x3FF) << 10 | (low & 0x3FF));
        self->rest = tw_str_skip(self->rest, escape_len);
    }
    tw_buf_format(&self->out, "\\x{%lX}", point);
    return true;
}

/* PCRE2 knows general categories only by their short names. */
static bool translate_property(translation *self)
{
    if (!swap(self, "\\p{", "\\p{") && !swap(self, "\\P{", "\\P{")) return false;
    if (!take(self, "General_Category=")) take(self, "gc=");
    tw_str name = tw_str_copy(self->arena, tw_str_split(&self->rest, TW_STR("}")));
    const char *category = uc_general_category_name(uc_general_category_byname(name.ptr));
    tw_buf_format(&self->out, "%s}", category ? category : name.ptr);
    return true;
}

static bool starts_with_class_escape(tw_str text)
{
    return text.len > 1 && text.ptr[0] == '\\' && text.ptr[1] && strchr("dDwWsS", text.ptr[1]);
}

static void translate_next(translation *self)
{
    if (translate_unit(self) || translate_property(self) || swap(self, "\\u{", "\\x{")
        || swap(self, "\\s", self->in_class ? SPACES : "[" SPACES "]"))
        return;
    if (!self->in_class
        && (swap(self, "\\S", "[^" SPACES "]") || swap(self, "[^]", "[\\s\\S]")
            || swap(self, "[]", "(?!)")))
        return;
    char first = self->rest.ptr[0];
    if (first == '[' || first == ']') self->in_class = first == '[';
    tw_str token = tw_str_head(self->rest, first == '\\' ? 2 : 1);
    tw_buf_add(&self->out, token);
    self->rest = tw_str_skip(self->rest, token.len);
}

tw_str tw_pattern_from_ecma(tw_arena *arena, tw_str pattern)
{
    translation self = {.arena = arena, .rest = pattern};
    while (self.rest.len) {
        bool is_set = starts_with_class_escape(self.rest);
        translate_next(&self);
        /* A hyphen beside a set, as in [\w-.], is itself and not a range. */
        if (self.in_class && (is_set || starts_with_class_escape(tw_str_skip(self.rest, 1))))
            swap(&self, "-", "\\-");
    }
    return tw_buf_finish(&self.out, arena);
}
