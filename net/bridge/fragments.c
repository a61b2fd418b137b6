#include "net/bridge/fragments.h"

enum { FIELD_VERDICT = 13, FIELD_EXPORTED };

static size_t scope_size(const tw_group *group)
{
    return group->scope.len + group->items.len;
}

/* Neighbours that share a resource or a scope share its bytes too, so comparing is cheap. */
static bool is_same(tw_str a, tw_str b)
{
    return a.ptr == b.ptr && a.len == b.len;
}

static size_t put_scopes(tw_buf *out, const tw_group *group, const tw_group *end)
{
    size_t total = 0;
    while (group < end) {
        const tw_group *next = group + 1;
        size_t size = scope_size(group);
        for (; next < end && is_same(next->scope, group->scope); next++) size += next->items.len;
        total += tw_wire_field_size(size);
        if (out) tw_wire_put_header(out, TW_FIELD_CHILDREN, size);
        if (out) tw_buf_add(out, group->scope);
        for (; group < next; group++)
            if (out) tw_buf_add(out, group->items);
    }
    return total;
}

void tw_fragment_encode(tw_buf *out, tw_groups groups, const tw_fragment_note *note)
{
    for (size_t first = 0, next = 0; first < groups.count; first = next) {
        const tw_group *group = &groups.items[first];
        while (next < groups.count && is_same(groups.items[next].resource, group->resource)) next++;
        tw_wire_put_header(out, TW_FIELD_RESOURCES,
                           group->resource.len + put_scopes(NULL, group, groups.items + next));
        tw_buf_add(out, group->resource);
        put_scopes(out, group, groups.items + next);
    }
    if (!note->verdict.kind) return;
    tw_wire_put_bytes(out, FIELD_VERDICT,
                      (tw_str){(const char *)&note->verdict, sizeof note->verdict});
    tw_wire_put_bytes(out, FIELD_EXPORTED, note->exported);
}

bool tw_fragment_decode(tw_arena *arena, tw_signal signal, tw_str body, tw_trace_id id,
                        tw_decoded_fragment *out, tw_error *err)
{
    *out = (tw_decoded_fragment){0};
    tw_otlp_request request;
    if (!tw_otlp_scan(arena, signal, body, &request, err)) return false;
    for (size_t i = 0; i < request.fragment_count; i++) {
        const tw_otlp_fragment *fragment = &request.fragments[i];
        if (memcmp(&fragment->id, &id, sizeof id) != 0) continue;
        out->completes = fragment->completes;
        for (const tw_otlp_stretch *one = fragment->first; one; one = one->next)
            *TW_PUSH(arena, out->groups.items, out->groups.count) =
                (tw_group){signal, one->scope->resource, one->scope->scope, one->items};
    }
    tw_str verdict = tw_wire_find(body, FIELD_VERDICT).bytes;
    if (verdict.len == sizeof out->note.verdict)
        memcpy(&out->note.verdict, verdict.ptr, verdict.len);
    out->note.exported = tw_wire_find(body, FIELD_EXPORTED).bytes;
    return true;
}
