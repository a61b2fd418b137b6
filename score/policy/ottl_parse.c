/* Recursive descent. The first fault is kept and empties the input, so every rule then ends. */
#include <ctype.h>

#include "core/base/utf8.h"
#include "score/policy/ottl.h"

enum { MAX_NESTING = 64, SHOWN_BYTES = 24 };

typedef struct {
    tw_arena *arena;
    tw_str rest;
    tw_ottl_context context;
    unsigned nesting;
    tw_error *err;
} parser;

static tw_ottl_node *node_of(parser *self, tw_ottl_operation operation, tw_ottl_node *operands)
{
    tw_ottl_node *node = TW_NEW(self->arena, tw_ottl_node, 1);
    node->operation = operation;
    node->operands = operands;
    return node;
}

static tw_ottl_node *literal_of(parser *self, tw_value value)
{
    tw_ottl_node *node = node_of(self, TW_OTTL_LITERAL, NULL);
    node->literal = value;
    return node;
}

static tw_ottl_node *refuse(parser *self, const char *what, tw_str subject)
{
    if (self->err->kind == TW_OK)
        tw_error_set(self->err, TW_INVALID, "%s%.*s", what, TW_FMT(subject));
    self->rest = (tw_str){0};
    return literal_of(self, (tw_value){0});
}

static tw_ottl_node *expected(parser *self, const char *what)
{
    tw_str found = self->rest.len ? tw_utf8_clip(self->rest, SHOWN_BYTES) : TW_STR("the end");
    return refuse(self, tw_str_format(self->arena, "expected %s at ", what).ptr, found);
}

static tw_str advance(parser *self, size_t len)
{
    tw_str passed = tw_str_head(self->rest, len);
    self->rest = tw_str_trim(tw_str_skip(self->rest, len));
    return passed;
}

static char peek(const parser *self, size_t at)
{
    if (at >= self->rest.len) return '\0';
    return self->rest.ptr[at];
}

/* Of a name, a dotted path or an unsigned number. */
static size_t word_length(const parser *self, size_t from)
{
    size_t at = from;
    for (char c; (c = peek(self, at)) && (isalnum((unsigned char)c) || c == '_' || c == '.');) at++;
    return at;
}

static bool take(parser *self, const char *token)
{
    tw_str text = tw_str_of(token);
    if (!tw_str_starts(self->rest, text)) return false;
    if (isalpha((unsigned char)token[0]) && word_length(self, 0) != text.len) return false;
    advance(self, text.len);
    return true;
}

static void require(parser *self, const char *token)
{
    if (!take(self, token)) expected(self, token);
}

static tw_ottl_node *read_string(parser *self)
{
    if (peek(self, 0) != '"') return expected(self, "a string in double quotes");
    tw_json_reader reader = tw_json_reader_of(self->rest);
    tw_json_value string = tw_json_read(&reader);
    tw_error ignored;
    if (!tw_json_read_close(&reader, &ignored))
        return expected(self, "a closed string, with each backslash doubled,");
    advance(self, string.text.len + 2);
    return literal_of(self, TW_STRING_VALUE(tw_json_string(self->arena, string)));
}

static tw_ottl_node *read_number(parser *self)
{
    size_t len = word_length(self, 1);
    if (tolower((unsigned char)peek(self, len - 1)) == 'e') len = word_length(self, len + 1);
    tw_str digits = advance(self, len);
    int64_t integer;
    double real;
    if (tw_str_starts(digits, TW_STR("0x"))) return refuse(self, "unsupported bytes ", digits);
    if (tw_str_to_i64(digits, &integer)) return literal_of(self, TW_INT_VALUE(integer));
    if (tw_str_to_real(digits, &real)) return literal_of(self, TW_DOUBLE_VALUE(real));
    return refuse(self, "bad number ", digits);
}

static tw_ottl_node *read_enum(parser *self, tw_str name)
{
    static const char *const names[][7] = {
        {"STATUS_CODE_UNSET", "STATUS_CODE_OK", "STATUS_CODE_ERROR"},
        {"SPAN_KIND_UNSPECIFIED", "SPAN_KIND_INTERNAL", "SPAN_KIND_SERVER", "SPAN_KIND_CLIENT",
         "SPAN_KIND_PRODUCER", "SPAN_KIND_CONSUMER"},
    };
    for (size_t group = 0; group < TW_COUNT(names); group++)
        for (int value = 0; names[group][value]; value++)
            if (tw_str_is(name, names[group][value])) return literal_of(self, TW_INT_VALUE(value));
    return refuse(self, "unknown enum ", name);
}

static const tw_ottl_path *find_path(const parser *self, tw_str name)
{
    static const struct {
        const char *prefix;
        tw_ottl_context context;
    } contexts[] = {{"span", TW_OTTL_SPAN},
                    {"spanevent", TW_OTTL_EVENT},
                    {"resource", TW_OTTL_RESOURCE},
                    {"scope", TW_OTTL_SCOPE},
                    {"instrumentation_scope", TW_OTTL_SCOPE}};
    tw_str rest = name, first = tw_str_split(&rest, TW_STR("."));
    for (size_t i = 0; i < TW_COUNT(contexts); i++) {
        bool in_reach = contexts[i].context != TW_OTTL_EVENT || self->context == TW_OTTL_EVENT;
        if (in_reach && tw_str_is(first, contexts[i].prefix))
            return tw_ottl_find_path(contexts[i].context, rest);
    }
    return tw_ottl_find_path(self->context, name);
}

static tw_ottl_node *read_path(parser *self, tw_str name)
{
    tw_ottl_node *node = node_of(self, TW_OTTL_PATH, NULL);
    if (!(node->path = find_path(self, name))) return refuse(self, "unsupported path ", name);
    if (node->path->form != TW_OTTL_MAP && peek(self, 0) == '[')
        return refuse(self, "unsupported index on ", name);
    for (unsigned depth = 0; depth < MAX_NESTING && take(self, "["); depth++) {
        bool is_position = depth > 0 && isdigit((unsigned char)peek(self, 0));
        node = node_of(self, TW_OTTL_INDEX, node);
        node->literal = (is_position ? read_number(self) : read_string(self))->literal;
        require(self, "]");
    }
    return node;
}

typedef tw_ottl_node *rule(parser *self);

static tw_ottl_node *nested(parser *self, rule *read)
{
    if (++self->nesting > MAX_NESTING) return refuse(self, "nested too deeply", (tw_str){0});
    tw_ottl_node *node = read(self);
    self->nesting--;
    return node;
}

static tw_ottl_node *read_value(parser *self);

static tw_ottl_node *read_call(parser *self, tw_str name)
{
    bool is_match = tw_str_is(name, "IsMatch");
    if (!is_match && !tw_str_is(name, "Len")) return refuse(self, "unsupported function ", name);
    tw_ottl_node *call =
        node_of(self, is_match ? TW_OTTL_IS_MATCH : TW_OTTL_LEN, nested(self, read_value));
    if (is_match) {
        require(self, ",");
        tw_error err;
        call->pattern = tw_regex_compile(self->arena, read_string(self)->literal.text, &err);
        if (!call->pattern) return refuse(self, "IsMatch: ", tw_str_of(err.message));
    }
    require(self, ")");
    return call;
}

static tw_ottl_node *read_operand(parser *self)
{
    char first = peek(self, 0);
    if (first == '"') return read_string(self);
    if (first && strchr("0123456789.+-", first)) return read_number(self);
    if (first && strchr("[{", first))
        return refuse(self, "unsupported list or map at ", self->rest);
    if (take(self, "nil")) return literal_of(self, (tw_value){0});
    if (take(self, "true")) return literal_of(self, TW_BOOL_VALUE(true));
    if (take(self, "false")) return literal_of(self, TW_BOOL_VALUE(false));
    tw_str name = advance(self, word_length(self, 0));
    if (name.len == 0) return expected(self, "a value");
    if (take(self, "(")) return read_call(self, name);
    return isupper((unsigned char)first) ? read_enum(self, name) : read_path(self, name);
}

static tw_ottl_node *read_value(parser *self)
{
    tw_ottl_node *value = read_operand(self);
    char next = peek(self, 0);
    if (next && strchr("+-*/", next)) refuse(self, "unsupported arithmetic at ", self->rest);
    return value;
}

static tw_ottl_node *read_comparison(parser *self)
{
    static const struct {
        const char *token;
        unsigned holds_when;
    } operators[] = {
        {"==", TW_OTTL_EQUAL},
        {"!=", TW_OTTL_LESS | TW_OTTL_GREATER | TW_OTTL_UNLIKE},
        {"<=", TW_OTTL_LESS | TW_OTTL_EQUAL},
        {">=", TW_OTTL_GREATER | TW_OTTL_EQUAL},
        {"<", TW_OTTL_LESS},
        {">", TW_OTTL_GREATER},
    };
    tw_ottl_node *left = read_value(self);
    for (size_t i = 0; i < TW_COUNT(operators); i++) {
        if (!take(self, operators[i].token)) continue;
        tw_ottl_node *comparison = node_of(self, TW_OTTL_COMPARE, left);
        comparison->holds_when = operators[i].holds_when;
        left->next = read_value(self);
        return comparison;
    }
    bool is_boolean = left->operation == TW_OTTL_IS_MATCH || left->literal.kind == TW_VALUE_BOOL;
    return is_boolean ? left : expected(self, "a comparison");
}

static tw_ottl_node *read_or(parser *self);

static tw_ottl_node *read_term(parser *self)
{
    if (take(self, "not")) return node_of(self, TW_OTTL_NOT, nested(self, read_term));
    if (!take(self, "(")) return read_comparison(self);
    tw_ottl_node *inner = nested(self, read_or);
    require(self, ")");
    return inner;
}

static tw_ottl_node *read_series(parser *self, tw_ottl_operation operation, const char *joiner,
                                 rule *read)
{
    tw_ottl_node *first = read(self);
    for (tw_ottl_node *last = first; take(self, joiner); last = last->next) last->next = read(self);
    return first->next ? node_of(self, operation, first) : first;
}

static tw_ottl_node *read_and(parser *self)
{
    return read_series(self, TW_OTTL_AND, "and", read_term);
}

static tw_ottl_node *read_or(parser *self)
{
    return read_series(self, TW_OTTL_OR, "or", read_and);
}

const tw_ottl_node *tw_ottl_parse(tw_arena *arena, tw_str condition, tw_ottl_context context,
                                  tw_error *err)
{
    parser self = {arena, tw_str_trim(condition), context, 0, err};
    err->kind = TW_OK;
    const tw_ottl_node *node = read_or(&self);
    if (self.rest.len) expected(&self, "and, or, or the end");
    return err->kind == TW_OK ? node : NULL;
}
