#include "store/pages.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAGIC 0xBEEFC0DE
enum { DATA_VERSION = 1, MIN_PAGE_BYTES = 512, MAX_PAGE_BYTES = 32768 };

static tw_meta read_meta(int fd, size_t offset)
{
    tw_meta meta = {0}, again = {0};
    /* An engine may be writing it. */
    do again = meta;
    while (pread(fd, &meta, sizeof meta, (off_t)offset) > 0
           && !tw_str_eq(TW_BYTES_OF(meta), TW_BYTES_OF(again)));
    return meta;
}

tw_pages tw_pages_of(int fd)
{
    tw_pages pages = {fd, .metas[0] = read_meta(fd, 0)};
    pages.page_bytes = pages.metas[0].free.page_bytes;
    if (pages.page_bytes < MIN_PAGE_BYTES || pages.page_bytes > MAX_PAGE_BYTES
        || read_meta(fd, pages.page_bytes).magic != MAGIC)
        pages.page_bytes = TW_MIN((size_t)getpagesize(), MAX_PAGE_BYTES);
    pages.metas[1] = read_meta(fd, pages.page_bytes);
    struct stat file;
    if (fstat(fd, &file) == 0) pages.count = (size_t)file.st_size / pages.page_bytes;
    return pages;
}

bool tw_meta_is_sound(const tw_pages *pages, size_t slot)
{
    const tw_meta *meta = &pages->metas[slot];
    /* The other bits are left over from the flags that the file was opened with. */
    uint16_t free_flags = meta->free.flags & UINT8_MAX;
    return meta->header.flags == TW_PAGE_META && meta->magic == MAGIC
           && meta->version == DATA_VERSION && meta->free.page_bytes == pages->page_bytes
           && free_flags == MDB_INTEGERKEY && (!meta->commit || meta->commit % 2 == slot);
}

bool tw_pages_read(const tw_pages *pages, size_t number, size_t len, tw_buf *out)
{
    out->len = 0;
    if (number >= pages->count || len > (pages->count - number) * pages->page_bytes
        || pread(pages->fd, tw_buf_reserve(out, len), len, (off_t)(number * pages->page_bytes))
               != (ssize_t)len)
        return false;
    out->len = len;
    return true;
}

tw_page_header tw_page_header_of(tw_str page)
{
    tw_page_header header = {0};
    TW_TAKE(&page, header);
    return header;
}

size_t tw_page_node_count(tw_str page)
{
    size_t lower = TW_MIN(tw_page_header_of(page).lower, page.len);
    return (lower - TW_MIN(lower, sizeof(tw_page_header))) / sizeof(uint16_t);
}

size_t tw_page_node_offset(tw_str page, size_t index)
{
    uint16_t offset = 0;
    page = tw_str_skip(page, sizeof(tw_page_header) + index * sizeof offset);
    TW_TAKE(&page, offset);
    return offset;
}

bool tw_page_node(tw_str page, size_t offset, bool is_leaf, tw_node *node)
{
    struct {
        uint32_t number; /* a leaf's value's size, or the low bits of a branch's child */
        uint16_t flags, key_bytes;
    } head;
    tw_str rest = tw_str_skip(page, offset);
    if (!TW_TAKE(&rest, head) || head.key_bytes > rest.len) return false;
    *node = (tw_node){tw_str_head(rest, head.key_bytes), .flags = head.flags};
    rest = tw_str_skip(rest, head.key_bytes);
    if (!is_leaf) {
        node->page = (size_t)((uint64_t)head.flags << 32 | head.number);
    } else if (head.flags & TW_NODE_OVERFLOWS) {
        if (!TW_TAKE(&rest, node->page)) return false;
    } else {
        if (head.number > rest.len) return false;
        node->value = tw_str_head(rest, head.number);
        rest = tw_str_skip(rest, head.number);
    }
    node->value_bytes = is_leaf ? head.number : 0;
    node->node_bytes = (page.len - offset - rest.len + 1) / 2 * 2;
    return true;
}

bool tw_node_fetch(const tw_pages *pages, tw_node *node, tw_buf *room)
{
    if (!(node->flags & TW_NODE_OVERFLOWS)) return true;
    bool ok = tw_pages_read(pages, node->page, sizeof(tw_page_header) + node->value_bytes, room);
    if (ok) node->value = tw_str_skip(tw_buf_str(room), sizeof(tw_page_header));
    return ok;
}

int tw_pages_roll_back(int fd, size_t commit)
{
    tw_pages pages = tw_pages_of(fd);
    tw_meta meta = pages.metas[commit % 2];
    if (meta.commit != commit) return EIO;
    meta.commit -= commit > 0;
    meta.header.number = (commit + 1) % 2;
    errno = EIO;
    return pwrite(fd, &meta, sizeof meta, (off_t)(meta.header.number * pages.page_bytes))
                       == sizeof meta
                   && fdatasync(fd) == 0
               ? 0
               : errno;
}
