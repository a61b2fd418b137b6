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

int main(int argc, char **argv)
{
    tw_call call = {.command = tw_commands, .argc = argc, .argv = argv};
    if (argc > 1 && argv[1][0] != '-') {
        call.command = find_command(&call.arena, argv[1]);
        argv[1] = argv[0];
        call.argc--;
        call.argv++;
    }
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
