/* Saving the rows of a damaged file. A row's checksum covers its key and its table, so it can be
 * put back without the tree that led to it. */
#include "store/pages.h"

#define TRANSACTION_BYTES (16 * TW_MIB)

typedef struct {
    const tw_pages *pages;
    tw_txn txn;
    tw_buf page, value;
    size_t rows, uncommitted_bytes;
} salvager;

static void save_row(salvager *self, tw_table table, tw_row row, tw_str stored)
{
    tw_row earlier;
    if (tw_row_get(&self->txn, table, row.key, &earlier)) return;
    char *room = tw_row_reserve(&self->txn, table, row.key, stored.len);
    if (room) memcpy(room, stored.ptr, stored.len);
    self->uncommitted_bytes += stored.len;
    self->rows++;
}

/* Span data has no checksum for a whole row, so it is what remains when no other table fits. Its
 * fragments are checked as they are read, and the mending drops what no directory lists. */
static bool save_node(salvager *self, tw_node *node, bool as_span_data)
{
    if (node->key.len != sizeof(tw_key) || !node->value_bytes
        || node->value_bytes > TW_ROW_MAX_BYTES || !tw_node_fetch(self->pages, node, &self->value))
        return false;
    for (tw_table table = 0; table < TW_TABLE_COUNT; table++) {
        if ((table == TW_TABLE_SPAN_DATA) != as_span_data) continue;
        tw_row row = tw_row_decode(table, node->key, node->value);
        if (row.damaged) continue;
        /* The first byte of span data names one of two codecs. */
        if (!as_span_data || (uint8_t)node->value.ptr[0] <= 1)
            save_row(self, table, row, node->value);
        return true;
    }
    return false;
}

/* Nodes are found both from their offsets and by following one another, as either may be wrong. */
static bool save_nodes(salvager *self, bool as_span_data)
{
    tw_str page = tw_buf_str(&self->page);
    tw_arena arena = {0};
    bool *tried = TW_NEW(&arena, bool, UINT16_MAX + 1), found = false;
    tw_node node;
    for (size_t i = 0; i < tw_page_node_count(page); i++) {
        size_t offset = tw_page_node_offset(page, i);
        if (!tried[offset] && tw_page_node(page, offset, true, &node))
            found |= save_node(self, &node, as_span_data);
        tried[offset] = true;
    }
    for (size_t offset = tw_page_header_of(page).upper; tw_page_node(page, offset, true, &node);
         offset += node.node_bytes)
        if (!tried[offset]) found |= save_node(self, &node, as_span_data);
    tw_arena_fini(&arena);
    return found;
}

static bool save_pages(salvager *self, const tw_survey *survey, tw_page_use use, tw_error *err)
{
    for (size_t number = 0; number < self->pages->count; number++) {
        if (survey->uses[number] != use
            || !tw_pages_read(self->pages, number, self->pages->page_bytes, &self->page))
            continue;
        tw_page_header header = tw_page_header_of(tw_buf_str(&self->page));
        bool says_leaf = header.number == number && header.flags == TW_PAGE_LEAF;
        bool says_branch = header.number == number && header.flags == TW_PAGE_BRANCH;
        if (says_branch || (use == TW_USE_UNKNOWN && !says_leaf)) continue;
        if (!save_nodes(self, false)) save_nodes(self, true);
        if (self->uncommitted_bytes < TRANSACTION_BYTES) continue;
        tw_disk *disk = self->txn.disk;
        bool committed = tw_txn_end(&self->txn, err);
        self->txn = tw_txn_begin(disk, true);
        self->uncommitted_bytes = 0;
        if (!committed) return false;
    }
    return true;
}

bool tw_salvage(const tw_survey *survey, tw_disk *to, size_t *rows, tw_error *err)
{
    salvager self = {&survey->pages, .txn = tw_txn_begin(to, true)};
    tw_rows_delete(&self.txn, TW_TABLE_COUNTERS, TW_COUNTER_FORMAT);
    /* A leaf that is neither in a tree nor free was cut off. If the list of free pages is lost too,
     * some are out of date, and what they bring back is decided or delivered a second time. */
    bool ok = save_pages(&self, survey, TW_USE_LEAF, err)
              && (!survey->lost_leaves || save_pages(&self, survey, TW_USE_UNKNOWN, err));
    if (ok) tw_mend(&self.txn);
    tw_buf_fini(&self.page);
    tw_buf_fini(&self.value);
    *rows = self.rows;
    return tw_txn_end(&self.txn, err) && ok;
}
