#include <curl/curl.h>
#include <stdio.h>

#include "core/app/commands.h"
#include "core/base/utf8.h"

static const tw_command *find_command(tw_arena *arena, const char *name)
{
    const char **known = NULL;
    size_t count = 0;
    for (const tw_command *command = tw_commands + 1; command->name; command++) {
        if (strcmp(command->name, name) == 0) return command;
        *TW_PUSH(arena, known, count) = command->name;
    }
    *TW_PUSH(arena, known, count) = NULL;
    fprintf(stderr, "tailwise: unknown command \"%s\"%s\nRun `tailwise -help` for the list.\n",
            tw_utf8_printable(arena, tw_str_of(name)).ptr, tw_setting_suggest(arena, name, known));
    return NULL;
}

static bool is_common_flag(const char *word)
{
    tw_str rest = tw_str_of(word + strspn(word, "-")), name = tw_str_split(&rest, TW_STR("="));
    return word[0] == '-' && (tw_str_is(name, "config") || tw_str_is(name, "log-level"));
}

/* Takes the command's name out of the arguments; NULL if there is none. The flags that every
 * command has may come before it. */
static const char *take_command_name(tw_call *call)
{
    int at = 1;
    while (at < call->argc && is_common_flag(call->argv[at]))
        at += strchr(call->argv[at], '=') ? 1 : 2;
    if (at >= call->argc || call->argv[at][0] == '-') return NULL;
    const char *name = call->argv[at];
    memmove(call->argv + at, call->argv + at + 1, (size_t)(call->argc-- - at) * sizeof name);
    return name;
}

/* `help`, `help COMMAND` and `version` stand for the flags. */
static void spell_as_flag(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "version") == 0) argv[1] = (char *)"-version";
    if (argc < 2 || strcmp(argv[1], "help") != 0) return;
    memmove(argv + 1, argv + 2, (size_t)(argc - 2) * sizeof *argv);
    argv[argc - 1] = (char *)"-help";
}

int main(int argc, char **argv)
{
    tw_call call = {.command = tw_commands, .argc = argc, .argv = argv};
    spell_as_flag(argc, argv);
    const char *name = take_command_name(&call);
    if (name) call.command = find_command(&call.arena, name);
    curl_global_init(CURL_GLOBAL_DEFAULT);
    int status = call.command ? call.command->run(&call) : TW_EXIT_USAGE;
    if (fflush(stdout) != 0 && status == TW_EXIT_OK) {
        perror("tailwise: write the output");
        status = TW_EXIT_FAILED;
    }
    tw_scorer_close(call.scorer);
    tw_arena_fini(&call.arena);
    curl_global_cleanup();
    return status;
}
