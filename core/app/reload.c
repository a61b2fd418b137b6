#include "core/app/reload.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "cfg/changes.h"
#include "core/base/log.h"
#include "core/base/metrics.h"
#include "core/pipeline/rulebook.h"

/* One reading of the files, and everything compiled from it. */
typedef struct {
    tw_rulebook rulebook;
    tw_arena arena;
    tw_problems problems;
    tw_config config;
    tw_scorer_options scorer;
} edition;

static void discard(edition *self)
{
    tw_scorer_close(self->rulebook.scorer);
    tw_arena_fini(&self->arena);
    free(self);
}

static void retire(tw_rulebook *rulebook)
{
    discard(TW_OWNER(rulebook, edition, rulebook));
    TW_LOG(TW_LOG_DEBUG, "replaced settings released", {0});
}

/* A pipe would now read as an empty file, and so as no rules at all. */
static bool can_be_read_again(const char *path)
{
    struct stat status;
    return !path
           || (strcmp(path, "-") != 0 && (stat(path, &status) != 0 || S_ISREG(status.st_mode)));
}

static int jevtraces_mode(const tw_config *config)
{
    return config->pipeline.operations ? (int)config->pipeline.operations->mode : -1;
}

/* The whole file is checked as a start would, so that one that reloads also starts. */
static bool read_files(edition *self, const tw_call *call)
{
    tw_problems *problems = &self->problems;
    if (!can_be_read_again(call->config_path)) {
        tw_problems_add(problems, NULL, "%s is not a regular file, so it cannot be read again",
                        call->config_path);
        return false;
    }
    tw_config_load(&self->config, call->config_path, problems);
    tw_scorer_close(tw_scorer_open(&self->config.scorer, problems));
    if (!problems->errors && jevtraces_mode(&self->config) != jevtraces_mode(&call->config))
        tw_problems_add(problems, self->config.jevtraces,
                        "jevtraces was added, removed or given another mode. Its policies work "
                        "only with its annotations, so that needs a restart");
    return !problems->errors;
}

static bool compile(edition *self, const tw_call *call)
{
    tw_problems problems = {&self->arena, self->problems.file, .has_lines = true};
    self->scorer = tw_config_reloaded_scorer(&self->arena, &call->config, &self->config);
    self->rulebook.scorer = tw_scorer_reopen(call->scorer, &self->scorer, &problems);
    self->rulebook.policies = self->config.pipeline.policies;
    self->rulebook.retire = retire;
    tw_policies_set_measuring(self->rulebook.policies, &call->config.pipeline.measuring);
    if (problems.errors) self->problems = problems;
    return !problems.errors;
}

static void refuse(edition *self)
{
    for (size_t i = 0; i < self->problems.count; i++) {
        tw_error err;
        tw_error_set(&err, TW_INVALID, "%s", self->problems.items[i].text);
        if (!self->problems.items[i].is_note)
            TW_REPORT(TW_LOG_ERROR, "config", "reload configuration", &err, {0});
    }
    TW_METRIC_ADD(TW_METRIC_RELOADS, 1, "refused");
    TW_LOG(TW_LOG_WARN, "configuration not reloaded; the earlier one stays in force",
           TW_TEXT("component", "config"), TW_INT("problems", self->problems.errors));
    discard(self);
}

void tw_reload(const tw_call *call, tw_pipeline *pipeline)
{
    edition *self = tw_alloc(1, sizeof *self);
    self->problems.arena = &self->arena;
    if (!read_files(self, call) || !compile(self, call)) {
        refuse(self);
        return;
    }
    tw_names waiting = tw_config_awaiting_restart(&self->arena, &call->config, &self->config);
    tw_rulebook_replace(pipeline, &self->rulebook);
    for (size_t i = 0; i < self->problems.count; i++)
        TW_LOG(TW_LOG_WARN, self->problems.items[i].text, TW_TEXT("component", "config"));
    for (size_t i = 0; i < waiting.count; i++)
        TW_LOG(TW_LOG_WARN, "a changed setting needs a restart", TW_TEXT("component", "config"),
               TW_TEXT("setting", waiting.items[i]));
    TW_METRIC_ADD(TW_METRIC_RELOADS, 1, "applied");
    TW_LOG(TW_LOG_INFO, "configuration reloaded", TW_TEXT("path", call->config_path),
           TW_INT("need_restart", waiting.count));
}
