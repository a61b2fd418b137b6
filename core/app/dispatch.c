/* Commands of two words, such as `stream ls`. */
#include <stdio.h>

#include "core/app/command.h"

static const char *second_word(const tw_command *action)
{
    return strchr(action->name, ' ') + 1;
}

static int print_actions(const tw_command *command, const tw_command *actions, int status)
{
    FILE *out = status == TW_EXIT_OK ? stdout : stderr;
    fprintf(out, "Usage: tailwise %s ACTION [flags]\n\n%s\n\nActions, each with its own -help:\n",
            command->name, command->summary);
    for (const tw_command *action = actions; action->name; action++)
        fprintf(out, "  %s%s%s\n      %s\n", second_word(action), action->arguments[0] ? " " : "",
                action->arguments, action->summary);
    return status;
}

int tw_call_dispatch(tw_call *call, const tw_command *actions)
{
    bool wants_help = false;
    for (int i = 1; i < call->argc; i++) {
        const char *word = call->argv[i];
        wants_help |= tw_str_is(tw_str_of(word + strspn(word, "-")), "help") || !strcmp(word, "-h");
        for (const tw_command *action = actions; action->name; action++) {
            if (strcmp(second_word(action), word) != 0) continue;
            memmove(call->argv + i, call->argv + i + 1, (size_t)(call->argc-- - i) * sizeof word);
            call->command = action;
            return action->run(call);
        }
    }
    return print_actions(call->command, actions, wants_help ? TW_EXIT_OK : TW_EXIT_USAGE);
}
