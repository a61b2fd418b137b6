#include "core/trace/redact/shapes.h"
#include "core/trace/secrets.h"

/* A shape is judged on this much of its start, so that a near miss costs a bounded look. */
enum { LOOK_BYTES = 96, MAX_PASSWORD_BYTES = 256, MAX_QUOTE_BYTES = 16, MIN_KEY_BYTES = 12 };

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

static tw_str skip_any(tw_str text, const char *set)
{
    while (tw_starts_with_one_of(text, set)) text = tw_str_skip(text, 1);
    return text;
}

/* A run of letters, digits and `marks`, less the full stop of a sentence that it ends. */
static tw_str token_of(tw_str text, const char *marks)
{
    tw_str token = tw_run_of(text, marks);
    while (tw_str_ends(token, TW_STR("."))) token.len--;
    return token;
}

/* Tells a generated value from a word or a variable's name. */
static bool looks_generated(tw_str text)
{
    size_t upper = tw_count_of(text, isupper);
    return tw_count_of(text, isdigit) || (4 * upper > text.len && tw_count_of(text, islower));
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
            && (looks_generated(look) || tw_run_of(look, "").len >= key_shapes[i].min_body))
            return tw_str_head(text, prefix.len + token_of(body, marks).len);
    }
    return (tw_str){0};
}

static tw_str match_bearer(tw_str rest)
{
    if (tw_str_starts(rest, TW_STR("%20"))) rest = tw_str_skip(rest, 3);
    rest = skip_any(rest, " ");
    tw_str token = generated_token(rest, 8, TOKEN_MARKS);
    if (!token.len && tw_run_of(tw_str_head(rest, LOOK_BYTES), TOKEN_MARKS).len >= 20)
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
    if (!name.len || !tw_is_one_of((char)(name.ptr[name.len - 1] | 0x20), "detny"))
        return LABEL_NONE;
    for (size_t i = 0; i < TW_COUNT(labels); i++)
        if (name_ends(name, labels[i].ending)) return labels[i].meaning;
    return LABEL_NONE;
}

/* A variable or a stand-in, where a password would be. */
static bool is_placeholder(tw_str text)
{
    return tw_starts_with_one_of(text, ",:]})<${%* ") || tw_str_starts(text, TW_STR("[secret"));
}

/* Whatever stands between two of `quote`, which may itself be escaped. */
static tw_str quoted_password(tw_str text, tw_str quote)
{
    if (is_placeholder(text)) return (tw_str){0};
    for (size_t len = 0; len < TW_MIN(text.len, MAX_PASSWORD_BYTES) && text.ptr[len] != '\n';
         len++) {
        if (tw_str_starts(tw_str_skip(text, len), quote))
            return tw_str_head(text, len >= 4 ? len : 0);
        len += text.ptr[len] == '\\';
    }
    return (tw_str){0};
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
    return tw_starts_with_one_of(tw_str_skip(text, look.len), "([")
           || (tw_str_find(look, TW_STR(".")) && !tw_count_of(look, isdigit));
}

static tw_str match_assignment(tw_str name, tw_str rest)
{
    rest = skip_any(skip_any(rest, "\\\"'"), " ");
    if (!tw_starts_with_one_of(rest, ":=") || tw_str_starts(rest, TW_STR("=="))) return (tw_str){0};
    label meaning = label_of(name);
    if (meaning == LABEL_NONE) return (tw_str){0};
    rest = skip_any(tw_str_skip(rest, 1), " ");
    tw_str unescaped = skip_any(tw_str_head(rest, MAX_QUOTE_BYTES), "\\"), quote = {0};
    if (tw_starts_with_one_of(unescaped, "\"'"))
        quote = tw_str_head(rest, (size_t)(unescaped.ptr - rest.ptr) + 1);
    rest = tw_str_skip(rest, quote.len);

    tw_str value = meaning == LABEL_AUTHORIZATION ? after_scheme(rest) : (tw_str){0};
    if (meaning == LABEL_PASSWORD && quote.len) value = quoted_password(rest, quote);
    if (value.len) return value;
    size_t min_len = meaning == LABEL_PASSWORD ? 6 : MIN_KEY_BYTES;
    const char *marks = meaning == LABEL_PASSWORD ? PASSWORD_MARKS : TOKEN_MARKS;
    return !quote.len && is_code(rest, marks) ? value : generated_token(rest, min_len, marks);
}

bool tw_secret_is_named(tw_str name)
{
    return label_of(name) != LABEL_NONE;
}

tw_str tw_secret_under(tw_str name, tw_str value)
{
    label meaning = label_of(name);
    tw_str token = meaning == LABEL_AUTHORIZATION ? after_scheme(value) : (tw_str){0};
    if (token.len || meaning == LABEL_NONE) return token;
    bool is_secret = meaning == LABEL_PASSWORD
                         ? !tw_str_starts(value, TW_STR("[secret"))
                         : generated_token(value, MIN_KEY_BYTES, PASSWORD_MARKS ":|").len != 0;
    return is_secret ? value : token;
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
    tw_str authority = tw_run_of(rest, "-._~%!$&*+=:@#^()");
    const char *at = authority.len ? memrchr(authority.ptr, '@', authority.len) : NULL;
    if (!at) return (tw_str){0};
    tw_str password = tw_str_head(authority, (size_t)(at - authority.ptr));
    tw_str_split(&password, TW_STR(":"));
    return password;
}

/* How much of `text` is lines of base64. */
static size_t base64_lines_length(tw_str text)
{
    size_t end = 0;
    for (size_t at = 0; at < text.len;) {
        tw_str rest = tw_str_skip(text, at);
        size_t gap = tw_starts_with_one_of(rest, " \t\r\n") ? 1 : tw_escape_length(rest);
        size_t line = gap ? 0 : tw_run_of(rest, BASE64_MARKS).len;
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
    tw_str body = tw_str_split(&rest, dashes), footer = tw_run_of(rest, " ");
    /* Code that only mentions the two lines has calls between them. */
    if (tw_str_starts(footer, TW_STR("END ")) && !tw_str_find(body, TW_STR("("))) {
        rest = skip_any(tw_str_skip(rest, footer.len), "-");
        return tw_str_head(text, text.len - rest.len);
    }
    size_t body_len = base64_lines_length(body);
    return body_len ? tw_str_head(text, header_len + body_len) : (tw_str){0};
}

enum {
    ANCHOR_URL = TW_ANCHOR_CREDENTIALS,
    ANCHOR_NAME_END, /* the last four letters of a label */
    ANCHOR_KEY_END,
    ANCHOR_HEADER,
    ANCHOR_PREFIXES, /* this one and all that follow */
};

#define AFTER_NAME " \"'\\:="

/* `after` is what may come at the next position. */
static void add_word(tw_anchors *anchors, unsigned anchor, tw_str word, bool any_case,
                     const char *after)
{
    for (size_t i = 0; i < TW_ANCHOR_BYTES; i++) {
        char letter[3] = {0};
        if (i < word.len) letter[0] = word.ptr[i];
        if (any_case) letter[1] = (char)toupper(letter[0]);
        tw_anchors_allow(anchors, anchor, i, i < word.len ? letter : i == word.len ? after : NULL);
    }
}

void tw_credential_anchors_add(tw_anchors *anchors)
{
    add_word(anchors, ANCHOR_URL, TW_STR("://"), false, NULL);
    add_word(anchors, ANCHOR_URL, TW_STR(":\\/"), false, NULL);
    for (size_t i = 0; i < TW_COUNT(labels); i++) {
        tw_str name = labels[i].ending;
        if (labels[i].meaning != LABEL_AUTHORIZATION && !tw_str_ends(name, TW_STR("key")))
            add_word(anchors, ANCHOR_NAME_END, tw_str_skip(name, name.len - 4), true, AFTER_NAME);
    }
    add_word(anchors, ANCHOR_KEY_END, TW_STR("key"), true, AFTER_NAME);
    add_word(anchors, ANCHOR_HEADER, TW_STR("bearer"), true, NULL);
    add_word(anchors, ANCHOR_HEADER, TW_STR("zation"), true, NULL);
    /* Prefixes of one length blend well, since their separators line up. */
    for (size_t i = 0; i < TW_COUNT(key_shapes); i++) {
        tw_str prefix = key_shapes[i].prefix;
        size_t group = prefix.len <= TW_ANCHOR_BYTES ? prefix.len - 3 : 3 + i % 4;
        add_word(anchors, ANCHOR_PREFIXES + (unsigned)group, prefix, false,
                 TW_LETTERS TW_DIGITS "-_");
    }
    add_word(anchors, TW_ANCHOR_COUNT - 1, TW_STR("-BEGIN"), false, NULL);
}

static tw_str match_name_ending(tw_str text, size_t end)
{
    return match_assignment(tw_str_head(text, end), tw_str_skip(text, end));
}

static tw_str match_header(tw_str text, size_t at)
{
    tw_str word = tw_str_head(tw_str_skip(text, at), 6), rest = tw_str_skip(text, at + word.len);
    if (!tw_str_eq_nocase(word, TW_STR("bearer"))) return match_name_ending(text, at + word.len);
    bool stands_alone = !tw_follows_word(text, at) && tw_starts_with_one_of(rest, " %");
    return stands_alone ? match_bearer(rest) : (tw_str){0};
}

static tw_str match_prefix(tw_str text, size_t at)
{
    if (text.ptr[at] == '-' && at >= 4) return match_private_key(tw_str_skip(text, at - 4));
    return tw_follows_word(text, at) ? (tw_str){0} : match_key(tw_str_skip(text, at));
}

tw_str tw_match_credential(tw_str text, size_t at, unsigned anchor)
{
    switch (anchor) {
    case ANCHOR_URL: return match_url_password(tw_str_skip(text, at));
    case ANCHOR_NAME_END: return match_name_ending(text, at + 4);
    case ANCHOR_KEY_END: return match_name_ending(text, at + 3);
    case ANCHOR_HEADER: return match_header(text, at);
    default: return match_prefix(text, at);
    }
}
