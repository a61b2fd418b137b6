#include "score/local/words.h"

static bool is_digit(unsigned char byte)
{
    return byte >= '0' && byte <= '9';
}

/* ASCII letters, and the bytes of two-byte characters. */
static bool is_letter(unsigned char byte)
{
    return (unsigned)(byte | 0x20) - 'a' < 26 || (unsigned)byte - 0x80 < 0x60;
}

static uint64_t hash_byte(uint64_t hash, unsigned char byte)
{
    return (hash << 7 | hash >> 57) + (byte | 0x20U);
}

static bool at_thousands_separator(const unsigned char *at, const unsigned char *end)
{
    return end - at >= 4 && at[0] == ',' && is_digit(at[1]) && is_digit(at[2]) && is_digit(at[3])
           && (end - at == 4 || !is_digit(at[4]));
}

/* Passes punctuation, white space and backslash escapes such as \n. */
static const unsigned char *skip_to_word(const unsigned char *at, const unsigned char *end)
{
    enum { PUNCTUATION_LEAD = 0xE2 };
    for (; at < end; at++) {
        if (*at == PUNCTUATION_LEAD && end - at > 2)
            at += 2;
        else if (*at >= 0x80 || is_letter(*at) || is_digit(*at))
            break;
        else if (*at == '\\' && end - at > 1 && (at[1] == 'n' || at[1] == 't' || at[1] == 'r'))
            at++;
    }
    return at;
}

bool tw_word_next(tw_str *rest, tw_word *word)
{
    if (!rest->len) return false;
    const unsigned char *end = (const unsigned char *)rest->ptr + rest->len;
    const unsigned char *start = skip_to_word((const unsigned char *)rest->ptr, end), *at = start;
    if (at == end) return false;
    uint64_t hash = 0;
    if (is_letter(*at)) {
        for (; at < end && is_letter(*at); at++) hash = hash_byte(hash, *at);
    } else if (is_digit(*at)) {
        for (; at < end && (is_digit(*at) || at_thousands_separator(at, end)); at++)
            if (*at != ',' && (hash || *at != '0')) hash = hash_byte(hash, *at);
    } else {
        do hash = hash << 8 | *at++;
        while (at < end && (*at & 0xC0) == 0x80);
    }
    *word = (tw_word){
        {(const char *)start, (size_t)(at - start)}, tw_hash_join(1, hash), is_digit(*start)};
    *rest = (tw_str){(const char *)at, (size_t)(end - at)};
    return true;
}

/* An apostrophe parts words, so "don't" is two. */
static const struct {
    tw_phrase kind;
    const char *phrases;
} lexicon[] = {
    {TW_PHRASE_GIVES_UP,
     "unable to|not able to|wasn't able|could not|couldn't|i cannot|i can't|we cannot|we can't|"
     "i can not|cannot be determined|i don't know|i do not know|i don't have|i do not have|"
     "no way to|not possible|i failed|did not find|didn't find|not enough info|"
     "not enough information|insufficient information|no information|i give up|giving up|"
     "i gave up"},
    {TW_PHRASE_ASKS, "please provide|please specify|please confirm|please clarify|please tell|"
                     "please share|please give|could you|can you|i need|i'll need|i would need|"
                     "would you like|do you want"},
    {TW_PHRASE_PROMISES, "i will|i'll|let's|i am going|i'm going to|i should|let me check|"
                         "let me try|let me look|let me search|let me find|let me get|one moment"},
    {TW_PHRASE_DOUBTS,
     "maybe|perhaps|might|probably|possibly|likely|seem|seems|appear|appears|assume|assuming|"
     "unclear|guess|suggests|presumably|wait|actually|however|but|instead|again|still|another|"
     "different|mistake|hmm|oops|not|no|never|nothing|none|cannot|can't|don't|doesn't|didn't|"
     "isn't|wasn't|couldn't|won't"},
    {TW_PHRASE_COMPLAINS,
     "that's wrong|that is wrong|you're wrong|you are wrong|that's incorrect|that is incorrect|"
     "that's not right|that's not correct|not what i asked|not what i meant|not what i wanted|"
     "already told you|i already said|you misunderstood|not helpful"},
    {TW_PHRASE_FINDS_NOTHING, "not found|no result|no results|0 results|could not find|"
                              "couldn't find|no match|no matches|no matching|does not exist|"
                              "no such|nothing found|no records|no rows|no data"},
    {TW_PHRASE_ERROR, "error|exception|traceback|fatal"},
    {TW_PHRASE_NOT_A_NAME,
     "january|february|march|april|may|june|july|august|september|october|november|december|jan|"
     "feb|mar|apr|jun|jul|aug|sep|sept|oct|nov|dec|monday|tuesday|wednesday|thursday|friday|"
     "saturday|sunday|the|yes|true|false|done|okay|sure|thanks"},
};

enum { PHRASE_SLOT_BITS = 11, LEADS_ON = 1 << 15 };

/* Each phrase is hashed from its last word backwards. Its shorter endings are marked LEADS_ON, so
 * most words cost one look-up. */
static struct phrase_slot {
    uint64_t hash;
    unsigned kinds;
} phrase_slots[1 << PHRASE_SLOT_BITS];

static struct phrase_slot *find_phrase(uint64_t hash)
{
    size_t i = hash >> (64 - PHRASE_SLOT_BITS);
    while (phrase_slots[i].kinds && phrase_slots[i].hash != hash)
        i = (i + 1) % TW_COUNT(phrase_slots);
    return &phrase_slots[i];
}

static void index_phrase(tw_str phrase, tw_phrase kind)
{
    tw_word words[TW_PHRASE_WORDS + 1];
    size_t count = 0;
    while (tw_word_next(&phrase, &words[count])) TW_ASSERT(++count < TW_COUNT(words));
    for (uint64_t hash = 0; count-- > 0;) {
        hash = hash ? tw_hash_join(hash, words[count].hash) : words[count].hash;
        struct phrase_slot *slot = find_phrase(hash);
        *slot = (struct phrase_slot){hash, slot->kinds | (count ? LEADS_ON : kind)};
    }
}

__attribute__((constructor)) static void index_lexicon(void)
{
    for (size_t i = 0; i < TW_COUNT(lexicon); i++)
        for (tw_str rest = tw_str_of(lexicon[i].phrases); rest.len;)
            index_phrase(tw_str_split(&rest, TW_STR("|")), lexicon[i].kind);
}

unsigned tw_phrase_read(tw_phrase_reader *reader, const tw_word *word)
{
    size_t at = ++reader->count;
    reader->hashes[at % TW_PHRASE_WORDS] = word->hash;
    reader->starts[at % TW_PHRASE_WORDS] = word->text.ptr;
    unsigned kinds = 0;
    for (uint64_t hash = word->hash;;
         hash = tw_hash_join(hash, reader->hashes[at % TW_PHRASE_WORDS])) {
        unsigned found = find_phrase(hash)->kinds;
        if (found & ~(unsigned)LEADS_ON) reader->phrase = reader->starts[at % TW_PHRASE_WORDS];
        kinds |= found;
        if (!(found & LEADS_ON) || --at == 0) return kinds & ~(unsigned)LEADS_ON;
    }
}

unsigned tw_phrases_in(tw_str text)
{
    tw_phrase_reader reader = {0};
    unsigned kinds = 0;
    for (tw_word word; tw_word_next(&text, &word);) kinds |= tw_phrase_read(&reader, &word);
    return kinds;
}

double tw_sketch_distance(const tw_sketch *a, const tw_sketch *b)
{
    int in_one = 0, in_either = 0;
    for (size_t i = 0; i < TW_COUNT(a->bits); i++) {
        in_one += __builtin_popcountll(a->bits[i] ^ b->bits[i]);
        in_either += __builtin_popcountll(a->bits[i] | b->bits[i]);
    }
    return in_either ? (double)in_one / in_either : 0;
}
