/* Marks and labels: what people say of runs, and teaching it to the local judge. */
#include "core/base/utf8.h"
#include "core/pipeline/admin/kept_run.h"
#include "core/trace/redact/redact.h"
#include "score/quality.h"
#include "store/review.h"

/* A lesson and the write that makes it last. A stopped store's judge lives only this long. */
typedef struct {
    tw_admin *admin;
    tw_local_judge *judge;
    tw_write write;
} lesson;

static void load_state(void *judge, tw_str key, tw_str value)
{
    tw_local_judge_load(judge, key, value);
}

static void add_state(void *write, tw_str key, tw_str value)
{
    tw_write_state(write, key, value);
}

/* Needs end_lesson either way. */
static bool begin_lesson(lesson *self, const tw_admin_task *task, tw_error *err)
{
    bool is_running = task->admin->is_running;
    pthread_mutex_lock(&task->admin->teaching);
    *self =
        (lesson){task->admin,
                 is_running ? tw_scorer_local_judge(task->pipeline->scorer) : tw_local_judge_open(),
                 {.store = task->store}};
    return is_running || tw_store_read_state(task->store, load_state, self->judge, err);
}

static bool end_lesson(lesson *self, bool commits, tw_error *err)
{
    if (commits) tw_local_judge_save(self->judge, add_state, &self->write);
    bool ok = commits && tw_write_commit(&self->write, err);
    tw_write_fini(&self->write);
    if (!self->admin->is_running) tw_local_judge_close(self->judge);
    pthread_mutex_unlock(&self->admin->teaching);
    return ok;
}

static cJSON *labelled(tw_admin_task *task, const tw_run *run, tw_str mark)
{
    cJSON *row = tw_run_to_json(task->arena, run);
    if (mark.len)
        tw_task_add_text(task, row, "label",
                         mark.ptr[0] == TW_MARK_FAILED ? "failed" : "succeeded");
    return row;
}

bool tw_admin_export_kept(tw_admin_task *task, tw_error *err)
{
    tw_kept_run kept;
    if (!tw_kept_run_of_task(task, &kept, err)) return false;
    if (!kept.run) return tw_fail(err, TW_UNSCORABLE, "the trace is not an agent run");
    task->result = labelled(task, kept.run, kept.mark);
    return true;
}

bool tw_add_export(tw_admin_task *task, cJSON *row, uint64_t number, size_t *bytes, tw_error *err)
{
    tw_arena scratch = {0};
    tw_admin_task reading = *task;
    reading.arena = &scratch;
    tw_kept_run kept;
    bool ok = tw_kept_run_read(&reading, number, &kept, err);
    if (ok && kept.run) {
        tw_str line = tw_json_print(&scratch, labelled(&reading, kept.run, kept.mark));
        tw_json_add_text(task->arena, row, "export", line);
        *bytes += line.len;
    }
    tw_arena_fini(&scratch);
    return ok || err->kind == TW_NOT_FOUND;
}

bool tw_admin_mark(tw_admin_task *task, tw_error *err)
{
    enum { FAILED, FINE, NONE };
    static const char *const choices[] = {"failed", "fine", "none", NULL};
    size_t choice = NONE;
    tw_kept_run kept;
    if (!tw_json_get(tw_json_parse(task->arena, task->body, NULL), "mark"))
        return tw_fail(err, TW_INVALID, "the body needs a \"mark\": \"failed\", \"fine\" or null");
    if (!tw_task_choice(task, "mark", choices, &choice, err)
        || !tw_kept_run_of_task(task, &kept, err))
        return false;
    tw_str mark = {0}, row = {0};
    if (choice != NONE)
        mark =
            tw_str_format(task->arena, "%c%.*s", choice == FAILED ? TW_MARK_FAILED : TW_MARK_FINE,
                          TW_FMT(kept.card.fields[TW_CARD_AGENT]));
    if (mark.len && kept.run) row = tw_json_print(task->arena, labelled(task, kept.run, mark));

    lesson self;
    bool ok = begin_lesson(&self, task, err);
    if (ok && kept.run && mark.len) tw_local_judge_learn(self.judge, kept.run, choice == FAILED);
    if (ok && kept.run && !mark.len && kept.mark.len) tw_local_judge_forget(self.judge, kept.run);
    tw_write_mark(&self.write, kept.number, mark, row);
    tw_task_add_count(task, task->result, "id", kept.number);
    tw_task_add_text(task, task->result, "mark", tw_mark_name(mark));
    tw_json_add_bool(task->arena, task->result, "learned", row.len);
    return end_lesson(&self, ok, err);
}

static void add_line(void *lines, tw_str mark, tw_str run)
{
    (void)mark;
    tw_buf_add(lines, run);
    if (run.len) tw_buf_byte(lines, '\n');
}

bool tw_admin_export_marks(tw_admin_task *task, tw_error *err)
{
    task->has_lines = true;
    return tw_marks_each(task->store, true, add_line, &task->lines, err);
}

typedef struct {
    tw_run run;
    bool failed;
} example;

static bool read_example(tw_arena *arena, tw_str line, example *one, tw_error *err)
{
    tw_json_reader reader = tw_json_reader_of(line);
    tw_run_extras extras = {0};
    bool ok = tw_run_read_json(arena, &reader, &one->run, &extras, err);
    if (!ok) tw_json_read_close(&reader, err);
    return ok && tw_json_read_end(&reader, err)
           && (extras.label.len || tw_fail(err, TW_INVALID, "it has no \"label\""))
           && tw_label_parse(extras.label, &one->failed, err);
}

bool tw_admin_learn(tw_admin_task *task, tw_error *err)
{
    example *examples = NULL;
    size_t count = 0, failed = 0;
    tw_str rest = tw_utf8_skip_bom(task->body);
    for (size_t number = 1; rest.len; number++) {
        tw_str line = tw_str_trim(tw_str_split(&rest, TW_STR("\n")));
        if (line.len
            && !read_example(task->arena, line, TW_PUSH(task->arena, examples, count), err))
            return tw_wrap(err, "line %zu", number);
    }
    if (!count) return tw_fail(err, TW_INVALID, "the body must be labelled runs, one on each line");

    for (size_t i = 0; i < count; i++)
        tw_redact_run(task->pipeline->options->reader.redactor, task->arena, &examples[i].run);

    lesson self;
    bool ok = begin_lesson(&self, task, err);
    for (size_t i = 0; ok && i < count; i++) {
        tw_local_judge_learn(self.judge, &examples[i].run, examples[i].failed);
        failed += examples[i].failed;
    }
    tw_task_add_count(task, task->result, "learned", count);
    tw_task_add_count(task, task->result, "failed", failed);
    return end_lesson(&self, ok, err);
}
