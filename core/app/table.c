#include "core/app/table.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>
#include <uniwidth.h>

#include "core/base/utf8.h"

enum { GAP = 2, FIELD_HEADING_WIDTH = 12, NARROWEST_PROSE = 24, WIDEST_TEXT = 64 };

static const char *bytes_text(tw_arena *arena, double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    size_t unit = 0;
    for (; bytes >= 1024 && unit + 1 < TW_COUNT(units); unit++) bytes /= 1024;
    return tw_str_format(arena, "%.*f %s", unit > 0, bytes, units[unit]).ptr;
}

static const char *age_text(tw_arena *arena, long seconds)
{
    static const struct {
        long seconds;
        char name;
    } units[] = {{86400, 'd'}, {3600, 'h'}, {60, 'm'}, {1, 's'}};
    size_t unit = 0;
    while (seconds < 2 * units[unit].seconds && unit + 1 < TW_COUNT(units)) unit++;
    return tw_str_format(arena, "%ld%c", TW_MAX(seconds, 0) / units[unit].seconds, units[unit].name)
        .ptr;
}

static const char *time_text(tw_arena *arena, const char *utc, tw_cell_kind kind)
{
    struct tm parts = {0};
    char text[32];
    if (!strptime(utc, "%Y-%m-%dT%H:%M:%S", &parts)) return "-";
    time_t seconds = timegm(&parts);
    if (kind == TW_CELL_AGE) return age_text(arena, time(NULL) - seconds);
    size_t len = strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S", localtime_r(&seconds, &parts));
    return tw_str_copy(arena, (tw_str){text, len}).ptr;
}

static tw_str on_one_line(tw_arena *arena, tw_str text)
{
    tw_buf line = {0};
    for (size_t i = 0; i < text.len; i++) {
        bool is_space = text.ptr[i] && strchr(" \t\r\n", text.ptr[i]);
        if (!is_space || (line.len && line.ptr[line.len - 1] != ' '))
            tw_buf_byte(&line, (char)(is_space ? ' ' : text.ptr[i]));
    }
    return tw_buf_finish(&line, arena);
}

const char *tw_cell_text(tw_arena *arena, const cJSON *value, tw_cell_kind kind)
{
    if (!value || cJSON_IsNull(value)) return "-";
    if (cJSON_IsBool(value)) return cJSON_IsTrue(value) ? "yes" : "no";
    if (kind == TW_CELL_BYTES) return bytes_text(arena, tw_json_real(value, 0));
    if (kind == TW_CELL_SCORE) return tw_str_format(arena, "%.2f", tw_json_real(value, 0)).ptr;
    tw_str text = cJSON_IsString(value) ? tw_json_text(arena, value) : tw_json_print(arena, value);
    if (kind == TW_CELL_TIME || kind == TW_CELL_AGE)
        return time_text(arena, tw_str_copy(arena, text).ptr, kind);
    if (cJSON_IsArray(value)) {
        tw_buf list = {0};
        for (const cJSON *item = value->child; item; item = item->next)
            tw_buf_format(&list, "%s%s", tw_cell_text(arena, item, kind), item->next ? ", " : "");
        text = tw_buf_finish(&list, arena);
    }
    if (kind == TW_CELL_PROSE) text = on_one_line(arena, text);
    return text.len ? tw_utf8_printable(arena, text).ptr : "-";
}

static size_t width_of(tw_str text)
{
    return (size_t)u8_width((const uint8_t *)text.ptr, text.len, "UTF-8");
}

static void print_cell(const char *cell, size_t width, const tw_column *column)
{
    tw_str text = tw_str_of(cell);
    bool is_cut = width_of(text) > width;
    if (is_cut) text = tw_utf8_first(text, width);
    while (is_cut && width_of(text) >= width) text = tw_utf8_clip(text, text.len - 1);
    int padding = (int)(width - width_of(text) - is_cut);
    bool is_number = column->kind >= TW_CELL_COUNT && column->kind <= TW_CELL_AGE;
    printf("%*s%.*s%s", is_number ? padding : 0, "", TW_FMT(text), is_cut ? "…" : "");
    if (column[1].key) printf("%*s", GAP + (is_number ? 0 : padding), "");
}

/* On a terminal, prose shares what the other columns leave. Elsewhere the last column is whole. */
static void narrow(const tw_column *columns, size_t *widths, size_t count)
{
    struct winsize screen = {0};
    bool is_terminal = ioctl(STDOUT_FILENO, TIOCGWINSZ, &screen) == 0 && screen.ws_col;
    size_t used = 0, prose_count = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_prose = columns[i].kind == TW_CELL_PROSE;
        if (i + 1 < count) widths[i] = TW_MIN(widths[i], WIDEST_TEXT);
        prose_count += is_prose;
        used += (is_prose ? 0 : widths[i]) + (i ? GAP : 0);
    }
    size_t left = screen.ws_col - TW_MIN(used, screen.ws_col);
    for (size_t i = 0; is_terminal && i < count; i++) {
        if (columns[i].kind != TW_CELL_PROSE) continue;
        widths[i] = TW_MIN(widths[i], TW_MAX(left / prose_count, NARROWEST_PROSE));
        left -= TW_MIN(left, widths[i]);
        prose_count--;
    }
}

void tw_table_print(tw_arena *arena, const tw_column *columns, const cJSON *rows)
{
    if (!rows || !rows->child) return;
    size_t count = 0, cell_count = 0;
    const char **cells = NULL;
    for (; columns[count].key; count++) *TW_PUSH(arena, cells, cell_count) = columns[count].heading;
    for (const cJSON *row = rows->child; row; row = row->next)
        for (const tw_column *column = columns; column->key; column++)
            *TW_PUSH(arena, cells, cell_count) =
                tw_cell_text(arena, tw_json_get(row, column->key), column->kind);
    size_t *widths = TW_NEW(arena, size_t, count);
    for (size_t row = 0; row < cell_count; row += count)
        for (size_t i = 0; i < count; i++)
            widths[i] = TW_MAX(widths[i], width_of(tw_str_of(cells[row + i])));
    narrow(columns, widths, count);
    for (size_t row = 0; row < cell_count; row += count) {
        for (size_t i = 0; i < count; i++) print_cell(cells[row + i], widths[i], &columns[i]);
        putchar('\n');
    }
}

void tw_section_print(tw_arena *arena, const tw_column *columns, const cJSON *rows)
{
    if (rows && rows->child) putchar('\n');
    tw_table_print(arena, columns, rows);
}

void tw_field_print(const char *heading, const char *text)
{
    printf("%-*s  %s\n", FIELD_HEADING_WIDTH, heading, text);
}

void tw_fields_print(tw_arena *arena, const tw_column *columns, const cJSON *object)
{
    for (const tw_column *column = columns; column->key; column++) {
        const char *text = tw_cell_text(arena, tw_json_get(object, column->key), column->kind);
        if (strcmp(text, "-") != 0) tw_field_print(column->heading, text);
    }
}

void tw_passage_print(tw_arena *arena, const char *heading, const cJSON *text)
{
    tw_str rest = tw_str_trim(tw_json_text(arena, text));
    if (rest.len) printf("\n%s\n", heading);
    while (rest.len) {
        tw_str line = tw_str_split(&rest, TW_STR("\n"));
        line.len -= tw_str_ends(line, TW_STR("\r"));
        if (line.len) fputs("  ", stdout);
        for (bool first = true; line.len; first = false)
            printf("%s%s", first ? "" : "    ",
                   tw_utf8_printable(arena, tw_str_split(&line, TW_STR("\t"))).ptr);
        putchar('\n');
    }
}

void tw_remainder_print(const cJSON *reply, const cJSON *rows, const char *advice)
{
    double more = tw_json_real(tw_json_get(reply, "total"), 0) - cJSON_GetArraySize(rows)
                  - tw_json_real(tw_json_get(reply, "offset"), 0);
    fflush(stdout);
    if (more > 0) fprintf(stderr, "%.0f more; %s\n", more, advice);
}
