#include "tests/support/expected_run.h"

#include <glob.h>
#include <stdlib.h>

#include "core/base/file.h"

static tw_names list_files(tw_arena *arena, const char *pattern)
{
    glob_t found;
    tw_names paths = {0};
    TW_ASSERT(glob(pattern, 0, NULL, &found) == 0);
    for (size_t i = 0; i < found.gl_pathc; i++)
        *TW_PUSH(arena, paths.items, paths.count) =
            tw_str_copy(arena, tw_str_of(found.gl_pathv[i])).ptr;
    globfree(&found);
    return paths;
}

static tw_str read_file(tw_arena *arena, const char *path)
{
    tw_buf contents = {0};
    TW_ASSERT(tw_file_read(path, &contents, &(tw_error){0}));
    return tw_buf_finish(&contents, arena);
}

tw_capture *tw_captures_load(tw_arena *arena, size_t *count)
{
    tw_names paths = list_files(arena, TW_SOURCE_DIR "/tests/fixtures/otlp/*/expected.json");
    tw_capture *captures = TW_NEW(arena, tw_capture, *count = paths.count);
    for (size_t i = 0; i < paths.count; i++) {
        tw_str path = tw_str_of(paths.items[i]);
        tw_str folder = tw_str_copy(arena, tw_str_head(path, path.len - strlen("/expected.json")));
        captures[i] = (tw_capture){
            .name = strrchr(folder.ptr, '/') + 1,
            .expected = tw_json_parse(arena, read_file(arena, path.ptr), NULL),
            .files = list_files(arena, tw_str_format(arena, "%s/[0-9]*", folder.ptr).ptr),
        };
        TW_ASSERT(captures[i].expected);
    }
    return captures;
}

void tw_capture_shuffle(tw_capture *capture, uint64_t seed)
{
    const char **files = capture->files.items;
    for (size_t left = capture->files.count; left > 1; left--) {
        size_t chosen = tw_str_hash(tw_str_of(capture->name), seed * 1000 + left) % left;
        const char *last = files[left - 1];
        files[left - 1] = files[chosen];
        files[chosen] = last;
    }
}

tw_otlp_body tw_capture_body(tw_arena *arena, const char *path)
{
    const char *name = strrchr(path, '/');
    return (tw_otlp_body){
        .signal = strstr(name, ".logs.") ? TW_SIGNAL_LOGS : TW_SIGNAL_SPANS,
        .is_json = strstr(name, ".json"),
        .encoding = strstr(name, ".gz") ? TW_ENCODING_GZIP : TW_ENCODING_NONE,
        .bytes = read_file(arena, path),
    };
}

typedef struct {
    tw_arena *arena;
    const cJSON *expected;
    tw_buf differences;
} comparison;

static bool is_carried(const comparison *self, const char *field)
{
    const cJSON *absent;
    cJSON_ArrayForEach (absent, tw_json_get(self->expected, "not_carried"))
        if (tw_json_text_is(absent, field)) return false;
    return true;
}

static void report(comparison *self, const char *field, const cJSON *wanted, const cJSON *got)
{
    tw_buf_format(&self->differences, "%s: wanted %s, got %s\n", field,
                  wanted ? tw_json_print(self->arena, wanted).ptr : "nothing",
                  got ? tw_json_print(self->arena, got).ptr : "nothing");
}

static void check(comparison *self, const char *field, const cJSON *got)
{
    const cJSON *wanted = tw_json_get(self->expected, field);
    if (is_carried(self, field) && !cJSON_Compare(wanted, got, true))
        report(self, field, wanted, got);
}

static tw_str text_at(const comparison *self, const cJSON *object, const char *key)
{
    return tw_json_text(self->arena, tw_json_get(object, key));
}

static bool is_call_field_carried(const comparison *self, int call, const char *field)
{
    return is_carried(self, tw_str_format(self->arena, "tool_calls[*].%s", field).ptr)
           && is_carried(self, tw_str_format(self->arena, "tool_calls[%d].%s", call, field).ptr);
}

/* Frameworks put their own words around a thrown message. */
static bool is_same_output(const comparison *self, const cJSON *wanted, const cJSON *got)
{
    const cJSON *output = tw_json_get(wanted, "output");
    tw_str text = text_at(self, got, "output");
    if (!cJSON_IsString(output))
        return cJSON_Compare(output, tw_json_parse(self->arena, text, NULL), true);
    if (tw_json_text_is(tw_json_get(wanted, "status"), "error"))
        return tw_str_find(text, tw_json_text(self->arena, output));
    return tw_str_eq(text, tw_json_text(self->arena, output));
}

static bool is_same_call(const comparison *self, int call, const cJSON *wanted, const cJSON *got)
{
    static const char *const fields[] = {"name", "args", "status"};
    for (size_t i = 0; i < TW_COUNT(fields); i++)
        if (is_call_field_carried(self, call, fields[i])
            && !cJSON_Compare(tw_json_get(wanted, fields[i]), tw_json_get(got, fields[i]), true))
            return false;
    return !is_call_field_carried(self, call, "output") || is_same_output(self, wanted, got);
}

static bool ran_in_parallel(const cJSON *a, const cJSON *b)
{
    return cJSON_Compare(tw_json_get(a, "agent"), tw_json_get(b, "agent"), true)
           && cJSON_Compare(tw_json_get(a, "step"), tw_json_get(b, "step"), true);
}

static void check_calls(comparison *self, const cJSON *got)
{
    const cJSON *wanted = tw_json_get(self->expected, "tool_calls");
    int count = cJSON_GetArraySize(wanted);
    bool same = count == cJSON_GetArraySize(got);
    for (int i = 0; same && i < count; i++) {
        const cJSON *call = cJSON_GetArrayItem(wanted, i);
        same = false;
        for (int at = 0; !same && at < count; at++)
            same = ran_in_parallel(call, cJSON_GetArrayItem(wanted, at))
                   && is_same_call(self, i, call, cJSON_GetArrayItem(got, at));
    }
    if (!same) report(self, "tool_calls", wanted, got);
}

/* Without a retriever span, the documents are some of the tools' paragraphs. */
static void check_documents(comparison *self, const cJSON *evidence)
{
    const cJSON *document, *item;
    cJSON_ArrayForEach (document, tw_json_get(self->expected, "documents")) {
        bool found = false;
        cJSON_ArrayForEach (item, evidence) found |= cJSON_Compare(document, item, true);
        if (!found) report(self, "documents", document, evidence);
    }
}

/* Some instrumentations count a failed call, and some never see it. */
static void check_model_calls(comparison *self, double got)
{
    double succeeded = tw_json_real(tw_json_get(self->expected, "model_calls"), 0);
    double failed = tw_json_real(tw_json_get(self->expected, "failed_model_calls"), 0);
    if (got != succeeded + (is_carried(self, "failed_model_calls") ? failed : 0))
        tw_buf_format(&self->differences, "model_calls: got %g\n", got);
}

static double sum(const cJSON *runs, const char *field, double most_model_calls)
{
    double total = 0;
    const cJSON *run;
    cJSON_ArrayForEach (run, runs)
        if (tw_json_real(tw_json_get(run, "model_calls"), 0) == most_model_calls)
            total += tw_json_real(tw_json_get(run, field), 0);
    return total;
}

/* A run split over traces of one model call each is their sum. Beside a whole run, such traces are
 * a second instrumentation's copies. */
static void check_usage(comparison *self, const cJSON *runs)
{
    double most = 0;
    const cJSON *run;
    cJSON_ArrayForEach (run, runs) {
        double calls = tw_json_real(tw_json_get(run, "model_calls"), 0);
        most = TW_MAX(most, calls);
        /* Responses name a dated version of the model. */
        if (calls > 0
            && !tw_str_starts(text_at(self, run, "model"), text_at(self, self->expected, "model")))
            check(self, "model", tw_json_get(run, "model"));
    }
    static const char *const fields[] = {"input_tokens", "output_tokens", "cached_input_tokens"};
    for (size_t i = 0; i < TW_COUNT(fields); i++)
        check(self, fields[i],
              tw_json_add_real(self->arena, NULL, NULL, sum(runs, fields[i], most)));
    check_model_calls(self, sum(runs, "model_calls", most));
}

/* Of a split run, the trace that saw the most of it. */
static const cJSON *fullest(const cJSON *runs)
{
    const cJSON *run, *best = NULL;
    double best_score = -1;
    cJSON_ArrayForEach (run, runs) {
        double score = 100.0 * cJSON_GetArraySize(tw_json_get(run, "tool_calls"))
                       + tw_json_real(tw_json_get(run, "model_calls"), 0);
        if (score <= best_score) continue;
        best = run;
        best_score = score;
    }
    return best;
}

/* No piece of a split run may contradict it, or pass for a run that failed to answer. */
static void check_pieces(comparison *self, const cJSON *runs)
{
    const cJSON *run;
    bool has_prompt = false;
    bool answered = tw_json_text_is(tw_json_get(self->expected, "outcome"), "answered");
    cJSON_ArrayForEach (run, runs) {
        check(self, "question", tw_json_get(run, "question"));
        if (text_at(self, run, "system_prompt").len) {
            check(self, "system_prompt", tw_json_get(run, "system_prompt"));
            has_prompt = true;
        }
        bool has_answer = text_at(self, run, "final_answer").len;
        if (has_answer) check(self, "final_answer", tw_json_get(run, "final_answer"));
        bool is_excused = tw_json_get(run, "awaits_tools") || tw_json_get(run, "content_missing");
        bool looks_failed = tw_json_get(run, "unfinished") || !(has_answer || is_excused);
        if (looks_failed == answered)
            report(self, "outcome", tw_json_get(self->expected, "outcome"), run);
    }
    if (!has_prompt) check(self, "system_prompt", NULL);
}

const char *tw_capture_compare(tw_arena *arena, const tw_capture *capture, const cJSON *runs)
{
    comparison self = {.arena = arena, .expected = capture->expected};
    const cJSON *run = fullest(runs);
    if (!run) return "no run was read\n";
    check(&self, "agent", tw_json_get(run, "agent"));
    check(&self, "conversation", tw_json_get(run, "conversation"));
    check(&self, "final_answer", tw_json_get(run, "final_answer"));
    bool has_all_text = is_carried(&self, "question") && is_carried(&self, "conversation");
    if (has_all_text == (tw_json_get(run, "content_missing") != NULL))
        report(&self, "content_missing", tw_json_get(self.expected, "not_carried"), run);
    check_calls(&self, tw_json_get(run, "tool_calls"));
    check_documents(&self, tw_json_get(run, "evidence"));
    check_usage(&self, runs);
    check_pieces(&self, runs);
    return tw_buf_finish(&self.differences, arena).ptr;
}
