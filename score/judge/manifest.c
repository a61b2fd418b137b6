#include "score/judge/manifest.h"

#include <stdlib.h>

#include "core/base/file.h"

TW_EMBED(builtin_questions, "score/judge/builtin_questions.json")

enum { MIN_LEVELS = 2, MAX_LEVELS = 10 };

typedef struct {
    const tw_manifest_source *source;
    tw_problems *problems;
    tw_manifest manifest;
} loader;

tw_question tw_question_noul(tw_arena *arena, const char *id, tw_str instructions)
{
    cJSON *json = tw_json_add_object(arena, NULL, NULL);
    tw_json_add_text(arena, json, "type", TW_STR("noul"));
    tw_json_add_text(arena, json, "instructions", instructions);
    return (tw_question){id, TW_QUESTION_NOUL, json, true};
}

tw_str tw_question_wording(tw_arena *arena, const cJSON *node)
{
    if (!node || cJSON_IsNull(node)) return TW_STR("");
    return cJSON_IsString(node) ? tw_json_text(arena, node) : tw_json_print(arena, node);
}

static void check_criteria(loader *self, const tw_question *question, const char *path)
{
    tw_problems *problems = self->problems;
    const cJSON *criteria = tw_json_get(question->json, "criteria");
    size_t count = (size_t)cJSON_GetArraySize(criteria), most = self->source->max_options;
    path = tw_setting_path(problems, path, "criteria");
    switch (question->type) {
    case TW_QUESTION_NOUL:
        tw_setting_map(problems, criteria, path, TW_NAMES("true", "false"));
        if (count == 0
            && !tw_question_wording(problems->arena, tw_json_get(question->json, "instructions"))
                    .len)
            tw_problems_add(problems, NULL,
                            "questions.%s needs instructions: a judge never sees a question's name",
                            question->id);
        break;
    case TW_QUESTION_CHOICE:
        if (!cJSON_IsObject(criteria) || count == 0)
            tw_problems_add(problems, NULL, "%s must map each option to its description", path);
        else if (tw_setting_map(problems, criteria, path, NULL) && most && count > most)
            tw_problems_add(problems, NULL, "%s has %zu options, but this kind of judge takes %zu",
                            path, count, most);
        break;
    case TW_QUESTION_SCORE:
        if (!cJSON_IsArray(criteria) || count < MIN_LEVELS || count > MAX_LEVELS)
            tw_problems_add(problems, NULL, "%s must list %d to %d levels", path, MIN_LEVELS,
                            MAX_LEVELS);
        break;
    }
}

static void read_question(loader *self, const cJSON *json)
{
    tw_problems *problems = self->problems;
    const char *path = tw_setting_path(problems, "questions", json->string);
    const cJSON *type_node = tw_json_get(json, "type");
    tw_questions *questions = &self->manifest.questions;
    tw_question *question = TW_PUSH(problems->arena, questions->items, questions->count);
    *question = (tw_question){.id = json->string, .json = json};
    if (!tw_setting_map(problems, json, path, TW_NAMES("type", "instructions", "criteria"))
        && !cJSON_IsNull(json))
        return;
    /* The question is sent as it is written, so letter case matters here. */
    if (tw_json_text_is(type_node, "choice")) {
        question->type = TW_QUESTION_CHOICE;
    } else if (tw_json_text_is(type_node, "score")) {
        question->type = TW_QUESTION_SCORE;
    } else if (!tw_json_text_is(type_node, "noul")) {
        tw_problems_add(problems, NULL, "%s.type must be noul (yes or no), choice or score", path);
        return;
    }
    check_criteria(self, question, path);
}

static void read_questions(loader *self, const cJSON *questions)
{
    self->manifest.has_own_questions = tw_setting_map(self->problems, questions, "questions", NULL);
    if (!self->manifest.has_own_questions)
        questions = tw_json_parse(self->problems->arena, builtin_questions(), NULL);
    for (const cJSON *json = questions->child; json; json = json->next) read_question(self, json);
}

static tw_question *find_question(const loader *self, const char *id)
{
    const tw_questions *questions = &self->manifest.questions;
    for (size_t i = 0; i < questions->count; i++)
        if (strcmp(questions->items[i].id, id) == 0) return &questions->items[i];
    return NULL;
}

static const char *suggest_question(const loader *self, const char *id)
{
    const tw_questions *questions = &self->manifest.questions;
    const char **ids = TW_NEW(self->problems->arena, const char *, questions->count + 1);
    for (size_t i = 0; i < questions->count; i++) ids[i] = questions->items[i].id;
    return tw_setting_suggest(self->problems->arena, id, ids);
}

static void add_decider(loader *self, const char *id)
{
    tw_manifest *manifest = &self->manifest;
    *TW_PUSH(self->problems->arena, manifest->deciders, manifest->decider_count) =
        (tw_decider){id, self->source->keep_threshold};
}

static void let_question_decide(loader *self, const char *id, const char *path)
{
    tw_question *question = find_question(self, id);
    if (!question)
        tw_problems_add(self->problems, NULL, "%s names \"%s\", which is not a question%s", path,
                        id, suggest_question(self, id));
    else if (question->type != TW_QUESTION_NOUL)
        tw_problems_add(self->problems, NULL, "%s names \"%s\", which is not of type noul", path,
                        id);
    else if (question->required)
        tw_problems_add(self->problems, NULL, "%s names \"%s\", which already decides", path, id);
    if (question) question->required = true;
    add_decider(self, id);
}

static int by_key(const void *a, const void *b)
{
    return strcmp(((const tw_pair *)a)->key, ((const tw_pair *)b)->key);
}

static void read_actions(loader *self, const cJSON *block)
{
    tw_problems *problems = self->problems;
    tw_pairs *actions = &self->manifest.actions;
    if (!tw_setting_map(problems, block, "actions", NULL) || !block->child) return;
    for (const cJSON *action = block->child; action; action = action->next) {
        const char *wish = cJSON_GetStringValue(action);
        if (!tw_str_trim(tw_str_of(wish)).len)
            tw_problems_add(problems, NULL,
                            "actions.%s must say what the tool does, such as \"cancel an order\"",
                            action->string);
        *TW_PUSH(problems->arena, actions->items, actions->count) = (tw_pair){action->string, wish};
    }
    qsort(actions->items, actions->count, sizeof *actions->items, by_key);
    for (const char *const *check = TW_NAMES(TW_ACTION_WRONG, TW_UNHANDLED_REQUEST); *check;
         check++) {
        if (find_question(self, *check))
            tw_problems_add(problems, NULL, "questions.%s has the name of an action check", *check);
        add_decider(self, *check);
    }
}

static void read_threshold(loader *self, const cJSON *node)
{
    const char *path = tw_setting_path(self->problems, "decision.thresholds", node->string);
    for (size_t i = 0; i < self->manifest.decider_count; i++) {
        tw_decider *decider = &self->manifest.deciders[i];
        if (strcmp(decider->id, node->string) != 0) continue;
        if (tw_setting_real(self->problems, node, path, 0, 1, &decider->threshold)
            && decider->threshold == 0)
            tw_problems_add(self->problems, NULL, "%s must be above 0", path);
        return;
    }
    tw_problems_add(self->problems, NULL,
                    "%s is not the decision question, in decision.any_of or an action check%s",
                    path,
                    find_question(self, node->string) ? "" : suggest_question(self, node->string));
}

static void read_deciders(loader *self, const cJSON *root)
{
    tw_problems *problems = self->problems;
    const cJSON *block = tw_json_get(root, "decision");
    const cJSON *thresholds = tw_json_get(block, "thresholds");
    tw_names any_of = {0};
    let_question_decide(self, self->source->decision_question,
                        tw_setting_path(problems, self->source->owner, "decision_question"));
    tw_setting_names(problems, tw_json_get(block, "any_of"), "decision.any_of", &any_of);
    for (size_t i = 0; i < any_of.count; i++)
        let_question_decide(self, any_of.items[i], "decision.any_of");
    read_actions(self, tw_json_get(root, "actions"));

    if (tw_setting_map(problems, block, "decision", TW_NAMES("any_of", "thresholds"))
        && !any_of.count && !cJSON_GetArraySize(thresholds))
        tw_problems_add(problems, NULL, "decision needs any_of or thresholds");
    if (!tw_setting_map(problems, thresholds, "decision.thresholds", NULL)) return;
    for (const cJSON *node = thresholds->child; node; node = node->next) read_threshold(self, node);
}

static void find_reason_question(loader *self)
{
    const char *id = self->source->reason_question, *owner = self->source->owner;
    const tw_question *question = self->manifest.reason_question = find_question(self, id);
    if (!question) {
        if (id[0])
            tw_problems_note(self->problems, NULL,
                             "%s.reason_question \"%s\" is not a question, so a reason will say "
                             "only how likely the answer is wrong%s",
                             owner, id, suggest_question(self, id));
        return;
    }
    const cJSON *options = tw_json_get(question->json, "criteria"), *option;
    bool fit = question->type == TW_QUESTION_CHOICE;
    cJSON_ArrayForEach (option, options)
        fit = fit && cJSON_IsString(option) && option->valuestring[0];
    if (!fit)
        tw_problems_add(
            self->problems, NULL,
            "%s.reason_question \"%s\" must be a choice with a sentence for each option", owner,
            id);
}

static const cJSON *parse_file(const tw_manifest_source *source, tw_problems *problems)
{
    tw_buf text = {0};
    tw_error err;
    const cJSON *root = NULL;
    if (tw_file_read(source->file, &text, &err)) {
        root = tw_json_parse(problems->arena, tw_buf_str(&text), &err);
        if (root && !cJSON_IsObject(root)) {
            tw_error_set(&err, TW_INVALID, "a manifest is a JSON object");
            root = NULL;
        }
        if (!root) tw_error_prefix(&err, "%s", source->file);
    }
    if (!root)
        tw_problems_add(problems, source->place, "%s.manifest: %s", source->owner, err.message);
    tw_buf_fini(&text);
    return root;
}

tw_manifest tw_manifest_load(const tw_manifest_source *source, tw_problems *problems)
{
    loader self = {.source = source, .problems = problems};
    const cJSON *root = source->file[0] ? parse_file(source, problems) : NULL;
    if (source->file[0] && !root) return self.manifest;

    const char *outer_file = problems->file;
    bool outer_has_lines = problems->has_lines;
    if (root) {
        problems->file = source->file;
        problems->has_lines = false;
    }
    tw_setting_map(problems, root, "",
                   TW_NAMES("model", "note", "questions", "decision", "actions", "rules"));
    read_questions(&self, tw_json_get(root, "questions"));
    read_deciders(&self, root);
    find_reason_question(&self);
    self.manifest.rules = root ? tw_rules_compile(tw_json_get(root, "rules"), "rules",
                                                  source->inherited_rules, problems)
                               : source->inherited_rules;
    problems->file = outer_file;
    problems->has_lines = outer_has_lines;
    return self.manifest;
}
