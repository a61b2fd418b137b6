/* LMDB's file, read without LMDB.
 *
 * LMDB trusts its pages: one flipped bit or a short file makes it fault, or write over live rows.
 * So they are surveyed before it sees them. Nothing here trusts the file, or maps it. */
#pragma once

#include "store/disk.h"

/* The layouts are those of LMDB's data format 1. */
typedef struct {
    size_t number;
    uint16_t unused, flags;
    union {
        struct {
            uint16_t lower, upper; /* the gap between the nodes' offsets and the nodes */
        };
        uint32_t run; /* of overflow pages */
    };
} tw_page_header;

enum { TW_PAGE_BRANCH = 1, TW_PAGE_LEAF = 2, TW_PAGE_OVERFLOW = 4, TW_PAGE_META = 8 };
enum { TW_NODE_OVERFLOWS = 1, TW_NODE_IS_TREE = 2, TW_META_PAGES = 2 };

typedef struct {
    uint32_t page_bytes; /* only in the tree of free pages */
    uint16_t flags, depth;
    size_t branch_pages, leaf_pages, overflow_pages, rows, root;
} tw_tree;

typedef struct {
    tw_page_header header;
    uint32_t magic, version;
    size_t address, map_bytes;
    tw_tree free, tables;
    size_t last_page, commit;
} tw_meta;

typedef struct {
    int fd;
    size_t page_bytes, count;
    tw_meta metas[TW_META_PAGES];
} tw_pages;

tw_pages tw_pages_of(int fd);
bool tw_meta_is_sound(const tw_pages *pages, size_t slot);
/* Replaces `out` with `len` bytes from the start of a page on. False if they cannot be read. */
bool tw_pages_read(const tw_pages *pages, size_t number, size_t len, tw_buf *out);
tw_page_header tw_page_header_of(tw_str page);

typedef struct {
    tw_str key, value; /* the value is empty if it overflows */
    uint16_t flags;
    size_t page; /* a branch's child, or the first overflow page */
    size_t value_bytes, node_bytes;
} tw_node;

/* How many nodes the header lists, and where in the page one of them is. */
size_t tw_page_node_count(tw_str page);
size_t tw_page_node_offset(tw_str page, size_t index);
/* False if it does not fit the page. */
bool tw_page_node(tw_str page, size_t offset, bool is_leaf, tw_node *node);
/* Fills in a value that overflows, using `room`. */
bool tw_node_fetch(const tw_pages *pages, tw_node *node, tw_buf *room);

/* Makes both meta pages describe `commit`, and syncs them, so that a later commit which failed
 * can never take effect. Returns an errno. */
int tw_pages_roll_back(int fd, size_t commit);

typedef enum { TW_USE_UNKNOWN, TW_USE_FREE, TW_USE_LEAF, TW_USE_OTHER } tw_page_use;

typedef enum {
    TW_SURVEY_LIVE,  /* an engine may be writing, so the caller must be holding a snapshot */
    TW_SURVEY_QUICK, /* the bulk of spans, payloads and kept traces is left to their readers */
    TW_SURVEY_WHOLE, /* that is read too */
} tw_survey_kind;

typedef struct {
    tw_pages pages;
    uint8_t *uses; /* a tw_page_use for each page */
    size_t use_count;
    uint64_t format; /* 0 if that row is lost */
    tw_error damage; /* the first that was found */
    bool is_unsafe;  /* for LMDB to open, rather than only wrong in some row */
    bool lost_leaves, reads_bulk;
} tw_survey;

/* Follows every tree, and checks the rows that say what the others are. */
tw_survey tw_survey_file(int fd, tw_survey_kind kind);
void tw_survey_fini(tw_survey *survey);

/* Copies every row whose checksum holds to an empty store, and makes them agree with each other.
 * Sets how many there were. */
TW_MUST_USE bool tw_salvage(const tw_survey *survey, tw_disk *to, size_t *rows, tw_error *err);
/* The second half of that. */
void tw_mend(tw_txn *txn);
