#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "core/app/commands.h"
#include "core/app/printers.h"
#include "store/maintenance.h"

enum { MAX_LISTED = 1000 };

typedef struct {
    tw_arena *arena;
    cJSON *tables, *damage;
    int64_t rows, problems;
} findings;

/* LMDB follows its own pages without checking them, so a fault while reading is a finding too. */
static char last_words[200] = "tailwise: the store is damaged: its file cannot be followed\n";

static void on_fault(int signal)
{
    (void)signal;
    (void)!write(STDERR_FILENO, last_words, strlen(last_words));
    _exit(TW_EXIT_FAILED);
}

static void on_table(void *context, const char *name, size_t rows)
{
    findings *self = context;
    tw_json_add_int(self->arena, self->tables, name, (int64_t)rows);
    self->rows += (int64_t)rows;
    snprintf(last_words, sizeof last_words,
             "tailwise: the store is damaged: the pages of its table %s cannot be followed\n",
             name);
}

static void on_damage(void *context, const char *description)
{
    findings *self = context;
    if (self->problems++ < MAX_LISTED)
        tw_json_add_text(self->arena, self->damage, NULL, tw_str_of(description));
}

static void print_findings(tw_arena *arena, const cJSON *reply)
{
    const cJSON *damage = tw_json_get(reply, "damage"), *line;
    const char *rows = tw_cell_text(arena, tw_json_get(reply, "rows"), TW_CELL_COUNT);
    cJSON_ArrayForEach (line, damage) puts(tw_cell_text(arena, line, TW_CELL_TEXT));
    if (cJSON_IsTrue(tw_json_get(reply, "ok")))
        printf("The store is sound: %s rows checked.\n", rows);
    else
        printf("The store is damaged. Problems in its %s rows: %s\n", rows,
               tw_cell_text(arena, tw_json_get(reply, "problems"), TW_CELL_COUNT));
}

int tw_command_verify(tw_call *call)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGABRT};
    tw_arena *arena = &call->arena;
    tw_store_client client = {.call = call};
    tw_error err;
    tw_store_client_parse(&client, NULL, 0, 0, 0);
    for (size_t i = 0; i < TW_COUNT(faults); i++) signal(faults[i], on_fault);
    cJSON *reply = tw_json_add_object(arena, NULL, NULL);
    findings self = {arena, tw_json_add_object(arena, reply, "tables"),
                     .damage = tw_json_add_array(arena, reply, "damage")};
    if (!tw_store_verify(client.dir, &(tw_verify_listener){on_table, on_damage, &self}, &err))
        return tw_call_fail(&err);
    tw_json_add_int(arena, reply, "rows", self.rows);
    tw_json_add_int(arena, reply, "problems", self.problems);
    tw_json_add_bool(arena, reply, "ok", !self.problems);
    tw_store_client_report(&client, reply, print_findings, &err);
    return self.problems ? TW_EXIT_FAILED : TW_EXIT_OK;
}
