/* What the commands share: flags, loading the configuration, and reporting to a person. */
#pragma once

#include "cfg/config.h"

enum { TW_EXIT_OK, TW_EXIT_FAILED, TW_EXIT_USAGE };

/* Exactly one of the three targets is set. `argument` names the value in the help. */
typedef struct {
    const char *name, *argument, *help;
    bool *is_set;
    const char **text;
    int64_t *number;
} tw_flag;

typedef struct tw_command tw_command;

/* One call of a command. Everything here is released when the command returns. */
typedef struct {
    const tw_command *command;
    int argc;
    char **argv;
    tw_arena arena;
    const char *config_path; /* -config */
    tw_names files;          /* the arguments that are not flags */
    tw_config config;
    tw_scorer *scorer;
    tw_problems problems;
} tw_call;

struct tw_command {
    const char *name, *arguments, *summary;
    int (*run)(tw_call *call);
};

/* Reads `flags` and those every command takes. A command whose `arguments` is not empty needs at
 * least one, unless it starts with a bracket. After -help or a mistake, it prints the usage and
 * exits. */
void tw_call_parse(tw_call *call, const tw_flag *flags, size_t count);
/* Runs the one of `actions` whose second word is among the arguments. A NULL name ends them. */
int tw_call_dispatch(tw_call *call, const tw_command *actions);
/* Loads the configuration, printing any problems. `with_scorer` opens the scorer too. */
TW_MUST_USE bool tw_call_configure(tw_call *call, bool with_scorer);
/* Prints the error on stderr and returns TW_EXIT_FAILED. */
int tw_call_fail(const tw_error *err);
