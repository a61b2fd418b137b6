#include "score/local/stored.h"

/* Raise it when a sign or a term changes its meaning. */
enum { VERSION = 1 };

#define LARGEST_REAL 1e6F

/* One list of fields serves both directions: it writes with `out`, else reads from `rest`. */
typedef struct {
    tw_buf *out;
    tw_str rest;
    bool bad;
} codec;

static void field(codec *self, void *value, size_t size)
{
    if (self->out) {
        tw_buf_put(self->out, value, size);
    } else if (self->rest.len < size) {
        self->bad = true;
    } else {
        memcpy(value, self->rest.ptr, size);
        self->rest = tw_str_skip(self->rest, size);
    }
}

static void real(codec *self, float *value, float least)
{
    field(self, value, sizeof *value);
    self->bad |= !(*value >= least && *value <= LARGEST_REAL);
}

static void version(codec *self)
{
    uint64_t ours = VERSION;
    for (size_t i = 0; i < TW_SIGN_COUNT; i++)
        ours = tw_str_hash(tw_str_of(tw_signs[i].name), ours);
    uint64_t stored = ours;
    field(self, &stored, sizeof stored);
    self->bad |= stored != ours;
}

static bool habits_fields(codec self, tw_habits *habits)
{
    version(&self);
    field(&self, &habits->agent, sizeof habits->agent);
    field(&self, &habits->last_seen, sizeof habits->last_seen);
    for (size_t i = 0; i < TW_SIGN_COUNT; i++) {
        real(&self, &habits->signs[i].runs, 0);
        real(&self, &habits->signs[i].mean, -LARGEST_REAL);
        real(&self, &habits->signs[i].variance, 0);
    }
    return !self.bad && !self.rest.len;
}

static void terms_fields(codec *self, tw_terms *terms)
{
    field(self, terms->counts, sizeof terms->counts);
    size_t count = 0;
    for (size_t group = 0; group < TW_TERM_GROUPS; group++) count += terms->counts[group];
    self->bad |= count > TW_MAX_TERMS;
    for (size_t i = 0; i < TW_MIN(count, TW_MAX_TERMS); i++) {
        field(self, &terms->slots[i], sizeof terms->slots[i]);
        self->bad |= terms->slots[i] >> TW_TERM_BITS != 0;
    }
}

static bool label_fields(codec self, tw_label *label)
{
    tw_standing *standing = &label->example.standing;
    uint8_t failed = label->example.failed;
    version(&self);
    field(&self, &label->run, sizeof label->run);
    field(&self, &label->number, sizeof label->number);
    field(&self, &failed, sizeof failed);
    field(&self, &standing->evident, sizeof standing->evident);
    for (size_t i = 0; i < TW_SIGN_COUNT; i++) {
        real(&self, &standing->strengths[i], -LARGEST_REAL);
        real(&self, &standing->deviations[i], -LARGEST_REAL);
    }
    terms_fields(&self, &label->example.terms);
    label->example.failed = failed;
    return !self.bad && !self.rest.len && label->number > 0;
}

void tw_stored_put_habits(tw_buf *out, const tw_habits *habits)
{
    tw_habits copy = *habits;
    habits_fields((codec){.out = out}, &copy);
}

bool tw_stored_get_habits(tw_str value, tw_habits *habits)
{
    *habits = (tw_habits){0};
    return habits_fields((codec){.rest = value}, habits);
}

void tw_stored_put_label(tw_buf *out, const tw_label *label)
{
    tw_label copy = *label;
    label_fields((codec){.out = out}, &copy);
}

bool tw_stored_get_label(tw_str value, tw_label *label)
{
    *label = (tw_label){0};
    return label_fields((codec){.rest = value}, label);
}
