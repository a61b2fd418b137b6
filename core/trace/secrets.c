#include "core/trace/secrets.h"

#include <ctype.h>

/* A shape is judged on this much of its start, so that a near miss costs a bounded look. */
enum { LOOK_BYTES = 96, MAX_CARD_DIGITS = 19 };

#define TOKEN_MARKS "-_.~+/="
#define BASE64_MARKS "+/="
#define PASSWORD_MARKS TOKEN_MARKS "!@#$%^*?"

static const struct {
    tw_str prefix;
    size_t min_body;
    const char *marks; /* what the body holds besides letters and digits */
} key_shapes[] = {
#define SHAPE(prefix, min_body, marks)       \
    {                                        \
        TW_STR_INIT(prefix), min_body, marks \
    }
    SHAPE("sk-", 16, "-_"),     SHAPE("sk_live_", 10, ""),  SHAPE("sk_test_", 10, ""),
    SHAPE("rk_live_", 10, ""),  SHAPE("rk_test_", 10, ""),  SHAPE("whsec_", 20, "+/="),
    SHAPE("ghp_", 20, ""),      SHAPE("gho_", 20, ""),      SHAPE("ghu_", 20, ""),
    SHAPE("ghs_", 20, ""),      SHAPE("ghr_", 20, ""),      SHAPE("github_pat_", 20, "_"),
    SHAPE("glpat-", 20, "-_."), SHAPE("xoxb-", 10, "-"),    SHAPE("xoxp-", 10, "-"),
    SHAPE("xoxa-", 10, "-"),    SHAPE("xoxs-", 10, "-"),    SHAPE("xapp-", 10, "-"),
    SHAPE("AKIA", 16, ""),      SHAPE("ASIA", 16, ""),      SHAPE("AIza", 30, "-_"),
    SHAPE("ya29.", 20, "-_."),  SHAPE("GOCSPX-", 20, "-_"), SHAPE("hf_", 30, ""),
    SHAPE("npm_", 30, ""),      SHAPE("pypi-Ag", 30, "-_"), SHAPE("gsk_", 30, ""),
    SHAPE("xai-", 30, ""),      SHAPE("pplx-", 30, ""),     SHAPE("r8_", 30, ""),
    SHAPE("tvly-", 20, "-"),    SHAPE("nvapi-", 30, "-_"),  SHAPE("lsv2_", 30, "_"),
    SHAPE("SG.", 40, "-_."),    SHAPE("dop_v1_", 30, ""),   SHAPE("shpat_", 30, ""),
    SHAPE("hvs.", 24, "-_"),    SHAPE("eyJ", 30, "-_."),
#undef SHAPE
};

/* The ends of names whose value is a credential. */
typedef enum { LABEL_NONE, LABEL_PASSWORD, LABEL_KEY, LABEL_AUTHORIZATION } label;

static const struct {
    tw_str ending;
    label meaning;
} labels[] = {
    {TW_STR_INIT("password"), LABEL_PASSWORD},
    {TW_STR_INIT("passwd"), LABEL_PASSWORD},
    {TW_STR_INIT("passphrase"), LABEL_PASSWORD},
    {TW_STR_INIT("secret"), LABEL_KEY},
    {TW_STR_INIT("token"), LABEL_KEY},
    {TW_STR_INIT("apikey"), LABEL_KEY},
    {TW_STR_INIT("secretkey"), LABEL_KEY},
    {TW_STR_INIT("accesskey"), LABEL_KEY},
    {TW_STR_INIT("privatekey"), LABEL_KEY},
    {TW_STR_INIT("accountkey"), LABEL_KEY},
    {TW_STR_INIT("authorization"), LABEL_AUTHORIZATION},
};

/* Ranges of the first four digits. */
static const struct {
    unsigned low, high;
    size_t min_digits, max_digits;
} issuers[] = {
    {2200, 2720, 16, 16}, {3000, 3059, 14, 14}, {3400, 3499, 15, 15}, {3528, 3589, 16, 16},
    {3600, 3699, 14, 14}, {3700, 3799, 15, 15}, {3800, 3999, 14, 14}, {4000, 4999, 16, 16},
    {4000, 4999, 19, 19}, {5100, 5599, 16, 16}, {6011, 6011, 16, 16}, {6200, 6299, 16, 19},
    {6440, 6599, 16, 16},
};

static bool is_one_of(char byte, const char *set)
{
    return byte && strchr(set, byte);
}

static bool starts_with_one_of(tw_str text, const char *set)
{
    return text.len && is_one_of(text.ptr[0], set);
}

static tw_str skip_any(tw_str text, const char *set)
{
    while (starts_with_one_of(text, set)) text = tw_str_skip(text, 1);
    return text;
}

/* The start of `text` that holds only letters, digits and `marks`. */
static tw_str run_of(tw_str text, const char *marks)
{
    size_t len = 0;
    while (len < text.len && (isalnum((uint8_t)text.ptr[len]) || is_one_of(text.ptr[len], marks)))
        len++;
    return (tw_str){text.ptr, len};
}

/* The same, less the full stop of a sentence that it ends. */
static tw_str token_of(tw_str text, const char *marks)
{
    tw_str token = run_of(text, marks);
    while (tw_str_ends(token, TW_STR("."))) token.len--;
    return token;
}

static size_t count_of(tw_str text, int (*is_kind)(int))
{
    size_t count = 0;
    for (size_t i = 0; i < text.len; i++) count += is_kind((uint8_t)text.ptr[i]) != 0;
    return count;
}

/* Tells a generated value from a word or a variable's name. */
static bool looks_generated(tw_str text)
{
    size_t upper = count_of(text, isupper);
    return count_of(text, isdigit) || (4 * upper > text.len && count_of(text, islower));
}

static tw_str generated_token(tw_str text, size_t min_len, const char *marks)
{
    tw_str look = token_of(tw_str_head(text, LOOK_BYTES), marks);
    return look.len >= min_len && looks_generated(look) ? token_of(text, marks) : (tw_str){0};
}

static tw_str match_key(tw_str text)
{
    for (size_t i = 0; i < TW_COUNT(key_shapes); i++) {
        tw_str prefix = key_shapes[i].prefix;
        if (text.ptr[0] != prefix.ptr[0] || !tw_str_starts(text, prefix)) continue;
        tw_str body = tw_str_skip(text, prefix.len);
        const char *marks = key_shapes[i].marks;
        tw_str look = token_of(tw_str_head(body, LOOK_BYTES), marks);
        /* A body that may hold separators could be a name, such as sk-learn-pipeline-notes. */
        if (look.len >= key_shapes[i].min_body
            && (looks_generated(look) || run_of(look, "").len >= key_shapes[i].min_body))
            return tw_str_head(text, prefix.len + token_of(body, marks).len);
    }
    return (tw_str){0};
}

static tw_str match_bearer(tw_str word, tw_str rest)
{
    if (!tw_str_eq_nocase(word, TW_STR("bearer"))) return (tw_str){0};
    if (tw_str_starts(rest, TW_STR("%20"))) rest = tw_str_skip(rest, 3);
    rest = skip_any(rest, " ");
    tw_str token = generated_token(rest, 8, TOKEN_MARKS);
    if (!token.len && run_of(tw_str_head(rest, LOOK_BYTES), TOKEN_MARKS).len >= 20)
        return token_of(rest, TOKEN_MARKS);
    return token;
}

/* Ignores letter case and separators, so API_KEY, api-key and apiKey are one name. */
static bool name_ends(tw_str name, tw_str ending)
{
    while (name.len && ending.len) {
        char last = name.ptr[--name.len];
        if (last != '_' && last != '-' && tolower((uint8_t)last) != ending.ptr[--ending.len])
            return false;
    }
    return ending.len == 0;
}

static label label_of(tw_str name)
{
    for (size_t i = 0; i < TW_COUNT(labels); i++)
        if (name_ends(name, labels[i].ending)) return labels[i].meaning;
    return LABEL_NONE;
}

/* Whatever stands in quotes, unless it is a placeholder. */
static tw_str quoted_password(tw_str text)
{
    if (starts_with_one_of(text, ",:]})<${%* ")) return (tw_str){0};
    size_t len = 0;
    while (len < TW_MIN(text.len, LOOK_BYTES) && !is_one_of(text.ptr[len], "\"'\\\n")) len++;
    bool closed = len >= 4 && starts_with_one_of(tw_str_skip(text, len), "\"'\\");
    return closed ? tw_str_head(text, len) : (tw_str){0};
}

/* The credential in the value of an Authorization header. */
static tw_str after_scheme(tw_str text)
{
    static const char *const schemes[] = {"basic ", "bearer ", "token ", "apikey ", "key "};
    for (size_t i = 0; i < TW_COUNT(schemes); i++) {
        tw_str scheme = tw_str_of(schemes[i]);
        if (!tw_str_eq_nocase(tw_str_head(text, scheme.len), scheme)) continue;
        tw_str token = token_of(tw_str_skip(text, scheme.len), TOKEN_MARKS);
        if (token.len >= 8) return token;
    }
    return (tw_str){0};
}

/* A call, an index or a member, such as settings.SECRET_KEY. */
static bool is_code(tw_str text, const char *marks)
{
    tw_str look = token_of(tw_str_head(text, LOOK_BYTES), marks);
    return starts_with_one_of(tw_str_skip(text, look.len), "([")
           || (tw_str_find(look, TW_STR(".")) && !count_of(look, isdigit));
}

static tw_str match_assignment(tw_str word, tw_str rest)
{
    rest = skip_any(skip_any(rest, "\\\"'"), " ");
    if (!starts_with_one_of(rest, ":=") || tw_str_starts(rest, TW_STR("=="))) return (tw_str){0};
    label meaning = label_of(word);
    if (meaning == LABEL_NONE) return (tw_str){0};
    rest = skip_any(tw_str_skip(rest, 1), " ");
    if (tw_str_starts(rest, TW_STR("\\\""))) rest = tw_str_skip(rest, 1);
    bool quoted = starts_with_one_of(rest, "\"'");
    rest = tw_str_skip(rest, quoted);

    tw_str value = meaning == LABEL_AUTHORIZATION ? after_scheme(rest) : (tw_str){0};
    if (meaning == LABEL_PASSWORD && quoted) value = quoted_password(rest);
    if (value.len) return value;
    size_t min_len = meaning == LABEL_PASSWORD ? 6 : 12;
    const char *marks = meaning == LABEL_PASSWORD ? PASSWORD_MARKS : TOKEN_MARKS;
    return !quoted && is_code(rest, marks) ? value : generated_token(rest, min_len, marks);
}

/* `rest` follows a URL's scheme. */
static tw_str match_url_password(tw_str rest)
{
    if (tw_str_starts(rest, TW_STR("://")))
        rest = tw_str_skip(rest, 3);
    else if (tw_str_starts(rest, TW_STR(":\\/\\/")))
        rest = tw_str_skip(rest, 5);
    else
        return (tw_str){0};
    tw_str authority = run_of(rest, "-._~%!$&*+=:@#^()");
    const char *at = authority.len ? memrchr(authority.ptr, '@', authority.len) : NULL;
    if (!at) return (tw_str){0};
    tw_str password = tw_str_head(authority, (size_t)(at - authority.ptr));
    tw_str_split(&password, TW_STR(":"));
    return password;
}

/* The length of the escape that `text` starts with, or 0. */
static size_t escape_length(tw_str text)
{
    if (text.len >= 3 && text.ptr[0] == '%' && count_of(tw_str_head(text, 3), isxdigit) == 2)
        return 3;
    if (text.len < 2 || text.ptr[0] != '\\') return 0;
    if (text.ptr[1] == 'u' && count_of(tw_str_head(text, 6), isxdigit) == 4) return 6;
    return is_one_of(text.ptr[1], "nrt") ? 2 : 0;
}

/* How much of `text` is lines of base64. */
static size_t base64_lines_length(tw_str text)
{
    size_t end = 0;
    for (size_t at = 0; at < text.len;) {
        tw_str rest = tw_str_skip(text, at);
        size_t gap = starts_with_one_of(rest, " \t\r\n") ? 1 : escape_length(rest);
        size_t line = gap ? 0 : run_of(rest, BASE64_MARKS).len;
        if (!gap && line < 16) break;
        at += gap + line;
        if (line) end = at;
    }
    return end;
}

static tw_str match_private_key(tw_str text)
{
    const tw_str dashes = TW_STR("-----");
    if (!tw_str_starts(text, TW_STR("-----BEGIN "))) return (tw_str){0};
    tw_str rest = tw_str_skip(text, dashes.len), title = tw_str_split(&rest, dashes);
    if (title.len > LOOK_BYTES || !tw_str_find(title, TW_STR("PRIVATE KEY"))) return (tw_str){0};
    size_t header_len = text.len - rest.len;
    tw_str body = tw_str_split(&rest, dashes), footer = run_of(rest, " ");
    /* Code that only mentions the two lines has calls between them. */
    if (tw_str_starts(footer, TW_STR("END ")) && !tw_str_find(body, TW_STR("("))) {
        rest = skip_any(tw_str_skip(rest, footer.len), "-");
        return tw_str_head(text, text.len - rest.len);
    }
    size_t body_len = base64_lines_length(body);
    return body_len ? tw_str_head(text, header_len + body_len) : (tw_str){0};
}

static bool is_card_number(const char *digits, size_t count)
{
    unsigned prefix = 0, sum = 0;
    for (size_t i = 0; i < count; i++) {
        unsigned digit = (unsigned)(digits[i] - '0');
        if (i < 4) prefix = prefix * 10 + digit;
        sum += (count - i) % 2 ? digit : digit * 2 % 10 + digit / 5;
    }
    for (size_t i = 0; sum % 10 == 0 && i < TW_COUNT(issuers); i++)
        if (prefix >= issuers[i].low && prefix <= issuers[i].high && count >= issuers[i].min_digits
            && count <= issuers[i].max_digits)
            return true;
    return false;
}

static tw_str match_card(tw_str text)
{
    char digits[MAX_CARD_DIGITS];
    size_t count = 0;
    for (tw_str rest = text;; rest = tw_str_skip(rest, 1)) {
        tw_str group = run_of(tw_str_head(rest, MAX_CARD_DIGITS + 1), "");
        if (group.len < 3 || count + group.len > MAX_CARD_DIGITS
            || count_of(group, isdigit) != group.len)
            break;
        memcpy(digits + count, group.ptr, group.len);
        count += group.len;
        rest = tw_str_skip(rest, group.len);
        if (is_card_number(digits, count)) return tw_str_head(text, text.len - rest.len);
        if (group.len > 6 || count < 4 || !starts_with_one_of(rest, " -")) break;
    }
    return (tw_str){0};
}

static tw_str match_credential(tw_str word, tw_str text)
{
    tw_str rest = tw_str_skip(text, word.len), match = match_key(text);
    if (!match.len) match = match_bearer(word, rest);
    if (!match.len) match = match_url_password(rest);
    if (!match.len) match = match_assignment(word, rest);
    return match;
}

/* The digits after a decimal point are no number of their own. */
static bool is_fraction(tw_str text, size_t at)
{
    return at >= 2 && text.ptr[at - 1] == '.' && isdigit((uint8_t)text.ptr[at - 2]);
}

bool tw_secret_find(tw_str text, unsigned kinds, tw_secret *found)
{
    for (size_t at = 0; at < text.len;) {
        tw_str rest = tw_str_skip(text, at);
        tw_str word = isalnum((uint8_t)rest.ptr[0]) ? run_of(rest, "-_") : (tw_str){0};
        *found = (tw_secret){.kind = TW_SECRET_CREDENTIAL};
        if (kinds & TW_SECRET_CREDENTIAL)
            found->text = word.len ? match_credential(word, rest) : match_private_key(rest);
        if (!found->text.len && (kinds & TW_SECRET_CARD) && isdigit((uint8_t)rest.ptr[0])
            && !is_fraction(text, at))
            *found = (tw_secret){TW_SECRET_CARD, match_card(rest)};
        if (found->text.len) return true;
        at += word.len ? word.len : TW_MAX(escape_length(rest), 1);
    }
    return false;
}

tw_str tw_secret_identity(tw_arena *arena, const tw_secret *secret)
{
    tw_str text = secret->text;
    if (secret->kind == TW_SECRET_CREDENTIAL && !tw_str_starts(text, TW_STR("-----"))) return text;
    char *kept = tw_arena_bytes(arena, text.len);
    size_t len = 0;
    while (text.len) {
        if (isalnum((uint8_t)text.ptr[0])) kept[len++] = text.ptr[0];
        text = tw_str_skip(text, TW_MAX(escape_length(text), 1));
    }
    return (tw_str){kept, len};
}
