/* Checking that a file's trees are whole, and that each page has one use. */
#include <stdlib.h>

#include "store/pages.h"

enum { MAX_DEPTH = 32, MAX_KEY_BYTES = 32, MAX_UNWRITTEN_PAGES = 1 << 20, MAX_UNUSED_PAGES = 1024 };
/* The trees that are not tables. */
enum { TABLES = TW_TABLE_COUNT, FREE_PAGES };

typedef struct {
    tw_survey *survey;
    int kind; /* a tw_table, or one of the above */
    tw_tree found;
    char last_key[MAX_KEY_BYTES];
    size_t last_key_bytes;
    bool last_key_was_a_row;
    tw_buf value;
    tw_tree *tables;
} walker;

static const char *name_of(int kind)
{
    return kind == TABLES       ? "the list of tables"
           : kind == FREE_PAGES ? "the list of free pages"
                                : tw_table_name((tw_table)kind);
}

static bool flaw(const walker *self, size_t page, const char *what)
{
    tw_survey *survey = self->survey;
    if (!survey->is_unsafe)
        tw_error_set(&survey->damage, TW_CORRUPT, "page %zu of %s %s", page, name_of(self->kind),
                     what);
    survey->is_unsafe = true;
    survey->lost_leaves |= self->kind != FREE_PAGES;
    return false;
}

static bool claim(const walker *self, size_t page, tw_page_use use)
{
    tw_survey *survey = self->survey;
    if (page >= (use == TW_USE_FREE ? survey->use_count : survey->pages.count))
        return flaw(self, page, "is past the end of the file");
    if (survey->uses[page]) return flaw(self, page, "has another use");
    survey->uses[page] = (uint8_t)use;
    return true;
}

static size_t number_in(tw_str bytes)
{
    size_t number = 0;
    TW_TAKE(&bytes, number);
    return number;
}

/* A branch's key is above all the rows before it, and not above those that follow. */
static bool follows(walker *self, tw_str key, bool is_row)
{
    size_t key_bytes = self->kind == FREE_PAGES ? sizeof(size_t) : sizeof(tw_key);
    if (self->kind == TABLES ? key.len > MAX_KEY_BYTES : key.len != key_bytes) return false;
    tw_str last = {self->last_key, self->last_key_bytes};
    int order = self->kind == FREE_PAGES
                    ? (number_in(key) > number_in(last)) - (number_in(key) < number_in(last))
                    : memcmp(key.ptr, last.ptr, TW_MIN(key.len, last.len));
    if (!order) order = (key.len > last.len) - (key.len < last.len);
    bool ok = order > 0 || (order == 0 && !self->last_key_was_a_row);
    memcpy(self->last_key, key.ptr, key.len);
    self->last_key_bytes = key.len;
    self->last_key_was_a_row = is_row;
    return ok;
}

static bool claim_overflow(walker *self, const tw_node *node)
{
    const tw_pages *pages = &self->survey->pages;
    if (!claim(self, node->page, TW_USE_OTHER)) return false;
    tw_pages_read(pages, node->page, sizeof(tw_page_header), &self->value);
    tw_page_header header = tw_page_header_of(tw_buf_str(&self->value));
    if (header.number != node->page || header.flags != TW_PAGE_OVERFLOW
        || header.run * pages->page_bytes < sizeof header + node->value_bytes)
        return flaw(self, node->page, "does not hold the row that names it");
    self->found.overflow_pages += header.run;
    for (size_t i = 1; i < header.run; i++)
        if (!claim(self, node->page + i, TW_USE_OTHER)) return false;
    return true;
}

static void claim_free_pages(const walker *self, size_t page, tw_str list)
{
    size_t count = 0, previous = SIZE_MAX;
    if (!TW_TAKE(&list, count) || count > list.len / sizeof count) flaw(self, page, "is malformed");
    for (size_t number; count-- && TW_TAKE(&list, number); previous = number)
        if (claim(self, number, TW_USE_FREE) && number > previous)
            flaw(self, page, "is out of order");
}

static void note_table(const walker *self, size_t page, const tw_node *node)
{
    tw_table table = 0;
    while (table < TW_TABLE_COUNT && !tw_str_is(node->key, tw_table_name(table))) table++;
    if (table == TW_TABLE_COUNT || node->value.len != sizeof(tw_tree))
        flaw(self, page, "names an unknown table");
    else
        memcpy(&self->tables[table], node->value.ptr, sizeof(tw_tree));
}

static void check_row(const walker *self, const tw_node *node)
{
    tw_survey *survey = self->survey;
    tw_row row = tw_row_decode((tw_table)self->kind, node->key, node->value);
    if (row.damaged && !survey->damage.kind)
        tw_row_describe_damage((tw_table)self->kind, row.key, &survey->damage);
    if (self->kind == TW_TABLE_COUNTERS && row.key.major == TW_COUNTER_FORMAT)
        TW_TAKE(&row.value, survey->format);
}

static void visit_row(walker *self, size_t page, tw_node *node)
{
    self->found.rows++;
    if ((node->flags & ~TW_NODE_OVERFLOWS) != (self->kind == TABLES ? TW_NODE_IS_TREE : 0))
        flaw(self, page, "is malformed");
    if (node->flags & TW_NODE_OVERFLOWS && !claim_overflow(self, node)) return;
    if (self->kind < TABLES && tw_table_is_bulk((tw_table)self->kind) && !self->survey->reads_bulk)
        return;
    if (!tw_node_fetch(&self->survey->pages, node, &self->value))
        flaw(self, node->page, "cannot be read");
    else if (self->kind == FREE_PAGES)
        claim_free_pages(self, page, node->value);
    else if (self->kind == TABLES)
        note_table(self, page, node);
    else
        check_row(self, node);
}

/* The nodes lie side by side, from the header's `upper` to the end. */
static bool is_well_formed(tw_str page, size_t number, bool is_leaf)
{
    tw_page_header header = tw_page_header_of(page);
    size_t count = tw_page_node_count(page), bytes = 0;
    if (header.number != number || header.flags != (is_leaf ? TW_PAGE_LEAF : TW_PAGE_BRANCH)
        || !count || header.lower % 2 || header.lower > header.upper)
        return false;
    for (size_t i = 0; i < count; i++) {
        tw_node node;
        size_t offset = tw_page_node_offset(page, i);
        if (offset < header.upper || offset % 2 || !tw_page_node(page, offset, is_leaf, &node))
            return false;
        bytes += node.node_bytes;
    }
    return header.upper + bytes == page.len;
}

static void visit_page(walker *self, size_t number, size_t depth);

static void visit_nodes(walker *self, tw_str page, size_t number, size_t depth)
{
    for (size_t i = 0; i < tw_page_node_count(page); i++) {
        tw_node node;
        bool is_leaf = depth == 1;
        tw_page_node(page, tw_page_node_offset(page, i), is_leaf, &node);
        if ((is_leaf || i) && !follows(self, node.key, is_leaf))
            flaw(self, number, "is out of order");
        if (is_leaf)
            visit_row(self, number, &node);
        else
            visit_page(self, node.page, depth - 1);
    }
}

static void visit_page(walker *self, size_t number, size_t depth)
{
    const tw_pages *pages = &self->survey->pages;
    bool is_leaf = depth == 1;
    /* Whatever a malformed page is, a salvage should look into it. */
    if (!claim(self, number, TW_USE_LEAF)) return;
    ++*(is_leaf ? &self->found.leaf_pages : &self->found.branch_pages);
    tw_buf page = {0};
    if (!tw_pages_read(pages, number, pages->page_bytes, &page))
        flaw(self, number, "cannot be read");
    else if (!is_well_formed(tw_buf_str(&page), number, is_leaf))
        flaw(self, number, "is malformed");
    else
        visit_nodes(self, tw_buf_str(&page), number, depth);
    tw_buf_fini(&page);
}

/* Returns the last key, as a number. */
static size_t walk(tw_survey *survey, int kind, tw_tree tree, tw_tree *tables)
{
    walker self = {survey, kind, .tables = tables};
    if (tree.depth > MAX_DEPTH || (tree.root == SIZE_MAX) != (tree.depth == 0)
        || (tree.flags && kind != FREE_PAGES))
        flaw(&self, tree.root, "is not its root");
    else if (tree.depth)
        visit_page(&self, tree.root, tree.depth);
    if (self.found.rows != tree.rows || self.found.leaf_pages != tree.leaf_pages
        || self.found.branch_pages != tree.branch_pages
        || self.found.overflow_pages != tree.overflow_pages)
        flaw(&self, tree.root, "is the root of more or less than it should be");
    tw_buf_fini(&self.value);
    return number_in((tw_str){self.last_key, self.last_key_bytes});
}

static tw_survey begin_survey(tw_pages pages, const tw_meta *meta)
{
    /* Pages that were freed before they were ever written may lie past the end of the file. */
    size_t count =
        TW_MAX(pages.count, TW_MIN(meta->last_page + 1, pages.count + MAX_UNWRITTEN_PAGES));
    tw_survey survey = {pages, tw_alloc(count + TW_META_PAGES, 1), .use_count = count};
    memset(survey.uses, TW_USE_OTHER, TW_META_PAGES);
    return survey;
}

/* Each commit lists the pages that it freed under its own number, which vouches for its meta. */
static size_t commit_by_free_pages(tw_pages pages, const tw_meta *meta)
{
    tw_survey survey = begin_survey(pages, meta);
    size_t commit = walk(&survey, FREE_PAGES, meta->free, NULL);
    tw_survey_fini(&survey);
    return commit;
}

static size_t newest_meta(tw_pages pages, bool is_live)
{
    const tw_meta *metas = pages.metas;
    size_t first = is_live ? 0 : commit_by_free_pages(pages, &metas[0]);
    size_t second = is_live ? 0 : commit_by_free_pages(pages, &metas[1]);
    bool are_neighbours = first && second && (first == second + 1 || second == first + 1);
    return are_neighbours ? second > first : metas[1].commit > metas[0].commit;
}

static void check_metas(tw_survey *survey, size_t newest, size_t listed_commit)
{
    const tw_meta *meta = &survey->pages.metas[newest], *other = &survey->pages.metas[!newest];
    size_t last_used = survey->use_count - !!survey->use_count;
    while (last_used && !survey->uses[last_used]) last_used--;
    bool is_plausible = (!listed_commit || listed_commit == meta->commit)
                        && other->commit <= meta->commit && last_used <= meta->last_page
                        && meta->last_page <= last_used + MAX_UNUSED_PAGES;
    if (survey->is_unsafe
        || (is_plausible && tw_meta_is_sound(&survey->pages, 0)
            && tw_meta_is_sound(&survey->pages, 1)))
        return;
    tw_error_set(&survey->damage, TW_CORRUPT, "its first two pages are malformed");
    survey->is_unsafe = true;
}

tw_survey tw_survey_file(int fd, tw_survey_kind kind)
{
    tw_pages pages = tw_pages_of(fd);
    size_t newest = newest_meta(pages, kind == TW_SURVEY_LIVE);
    const tw_meta *meta = &pages.metas[newest];
    tw_survey survey = begin_survey(pages, meta);
    survey.reads_bulk = kind == TW_SURVEY_WHOLE;
    tw_tree tables[TW_TABLE_COUNT] = {0};
    walk(&survey, TABLES, meta->tables, tables);
    for (int table = 0; table < TW_TABLE_COUNT; table++) walk(&survey, table, tables[table], NULL);
    check_metas(&survey, newest, walk(&survey, FREE_PAGES, meta->free, NULL));
    return survey;
}

void tw_survey_fini(tw_survey *survey)
{
    free(survey->uses);
}
