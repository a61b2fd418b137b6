#include "core/trace/redact/rules.h"

#include <ctype.h>
#include <stdlib.h>

#include "core/base/clock.h"
#include "core/base/metrics.h"
#include "core/base/utf8.h"

enum { MIN_KEY_BYTES = 16, HASH_BYTES = 8 };

/* In the order of tw_secret_kind's bits, and of tw_redact_action. */
static const char *const builtin_names[] = {"secret", "card", "email", "iban", NULL};
static const char *const action_names[] = {"mask", "delete", "hash", "length", NULL};

static void add_rule(tw_problems *problems, tw_redact_rules *rules, tw_redact_rule rule)
{
    rule.mask = rule.glob.len ? TW_REDACTED : tw_str_format(problems->arena, "[%s]", rule.label);
    *TW_PUSH(problems->arena, rules->items, rules->count) = rule;
}

static void add_builtin(tw_redactor *self, tw_problems *problems, const cJSON *node,
                        const char *path, tw_redact_rule rule)
{
    int index;
    if (!tw_setting_choice(problems, node, path, builtin_names, &index)) return;
    rule.builtin = 1U << index;
    rule.label = builtin_names[index];
    if (self->kinds & rule.builtin)
        tw_problems_add(problems, node, "%s: \"%s\" has a rule already", path, rule.label);
    self->kinds |= rule.builtin;
    add_rule(problems, &self->builtins, rule);
}

static void add_written(tw_redactor *self, tw_problems *problems, const cJSON *node,
                        const char *path, tw_redact_rule rule)
{
    const char *text = "";
    tw_error err;
    if (!tw_setting_text(problems, node, path, &text)) return;
    if (!text[0]) {
        tw_problems_add(problems, node, "%s must not be empty", path);
    } else if (strcmp(node->string, "attribute") == 0) {
        rule.glob = tw_str_of(text);
        add_rule(problems, &self->attributes, rule);
    } else if ((rule.pattern = tw_regex_compile(problems->arena, tw_str_of(text), &err))) {
        add_rule(problems, &self->patterns, rule);
    } else {
        tw_problems_add(problems, node, "%s: %s", path, err.message);
    }
}

static void compile_rule(tw_redactor *self, tw_problems *problems, const cJSON *node,
                         const char *path)
{
    const char *const *keys = TW_NAMES("action", "attribute", "pattern", "builtin");
    if (!cJSON_IsNull(node) && !tw_setting_map(problems, node, path, keys)) return;
    int action = TW_REDACT_MASK;
    tw_setting_choice(problems, tw_json_get(node, "action"),
                      tw_setting_path(problems, path, "action"), action_names, &action);
    self->needs_stored_key |= action == TW_REDACT_HASH;

    const cJSON *target = NULL;
    size_t targets = 0;
    while (*++keys) {
        const cJSON *member = tw_json_get(node, *keys);
        if (!member || cJSON_IsNull(member)) continue;
        target = member;
        targets++;
    }
    if (targets != 1) {
        tw_problems_add(problems, node, "%s needs exactly one of attribute, pattern and builtin",
                        path);
        return;
    }
    (strcmp(target->string, "builtin") == 0 ? add_builtin : add_written)(
        self, problems, target, tw_setting_path(problems, path, target->string),
        (tw_redact_rule){(tw_redact_action)action, .label = "redacted"});
}

void tw_redactor_set_key(tw_redactor *redactor, tw_str key)
{
    hmac_sha256_set_key(&redactor->keyed, key.len, (const uint8_t *)key.ptr);
}

static void take_first_key(tw_redactor *self, const char *variable, tw_problems *problems)
{
    char random[SHA256_DIGEST_SIZE];
    tw_random_bytes(random, sizeof random);
    tw_redactor_set_key(self, (tw_str){random, sizeof random});
    if (!variable[0]) return;
    self->needs_stored_key = false;
    tw_str key = tw_str_trim(tw_str_of(getenv(variable)));
    if (key.len >= MIN_KEY_BYTES)
        tw_redactor_set_key(self, key);
    else
        tw_problems_add(problems, NULL,
                        "redact_key_env: %s must be set to a key of at least %d characters",
                        variable, MIN_KEY_BYTES);
}

tw_redactor *tw_redactor_compile(const cJSON *rules, const char *key_variable,
                                 tw_problems *problems)
{
    if (!tw_setting_list(problems, rules, "redact") || !rules->child) return NULL;
    tw_redactor *self = TW_NEW(problems->arena, tw_redactor, 1);
    size_t index = 0;
    for (const cJSON *node = rules->child; node; node = node->next)
        compile_rule(self, problems, node, tw_setting_index(problems, "redact", index++));
    take_first_key(self, key_variable, problems);
    return self;
}

/* Only the latest * is ever gone back to, so the work is at most the product of the lengths. */
static bool glob_matches(tw_str glob, tw_str name)
{
    size_t in_glob = 0, after_star = 0, star_end = 0;
    for (size_t at = 0; at < name.len;) {
        int wanted = in_glob < glob.len ? (uint8_t)glob.ptr[in_glob] : -1;
        if (wanted == '*') {
            after_star = ++in_glob;
            star_end = at;
        } else if (wanted == '?' || tolower(wanted) == tolower((uint8_t)name.ptr[at])) {
            in_glob++;
            at++;
        } else if (after_star) {
            in_glob = after_star;
            at = ++star_end;
        } else {
            return false;
        }
    }
    while (in_glob < glob.len && glob.ptr[in_glob] == '*') in_glob++;
    return in_glob == glob.len;
}

const tw_redact_rule *tw_redactor_rule_for(const tw_redactor *redactor, tw_str name)
{
    for (size_t i = 0; i < redactor->attributes.count; i++)
        if (glob_matches(redactor->attributes.items[i].glob, name))
            return &redactor->attributes.items[i];
    return NULL;
}

static tw_str hash_of(tw_redaction *self, const tw_redact_rule *rule, tw_str value)
{
    struct hmac_sha256_ctx hmac = self->redactor->keyed;
    uint8_t digest[HASH_BYTES];
    if (rule->builtin) value = tw_secret_identity(self->arena, &(tw_secret){rule->builtin, value});
    if (value.len) hmac_sha256_update(&hmac, value.len, (const uint8_t *)value.ptr);
    hmac_sha256_digest(&hmac, sizeof digest, digest);
    return tw_str_hex(self->arena, digest, sizeof digest);
}

tw_str tw_redact_stand_in(tw_redaction *self, const tw_redact_rule *rule, tw_str value)
{
    self->hidden++;
    switch (rule->action) {
    case TW_REDACT_MASK: return rule->mask;
    case TW_REDACT_HASH:
        return tw_str_format(self->arena, "[%s#%s]", rule->label, hash_of(self, rule, value).ptr);
    case TW_REDACT_LENGTH:
        return tw_str_format(self->arena, "[%s, %zu chars]", rule->label, tw_utf8_length(value));
    case TW_REDACT_DELETE: break;
    }
    return TW_STR("");
}

void tw_redaction_end(const tw_redaction *self)
{
    if (self->hidden) TW_METRIC_ADD(TW_METRIC_REDACTIONS, self->hidden, "matched");
    if (self->given_up) TW_METRIC_ADD(TW_METRIC_REDACTIONS, self->given_up, "given_up");
}
