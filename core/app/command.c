#include "core/app/command.h"

#include <getopt.h>
#include <stdlib.h>

#include "core/app/commands.h"
#include "core/base/log.h"
#include "core/base/utf8.h"

enum { FIRST_FLAG = 256 };

_Noreturn static void exit_with_usage(tw_call *call, const tw_flag *flags, size_t count, int status)
{
    FILE *out = status == TW_EXIT_OK ? stdout : stderr;
    const tw_command *command = call->command;
    fprintf(out, "Usage: tailwise %s%s[flags] %s\n\n%s\n\nFlags:\n", command->name,
            command->name[0] ? " " : "", command->arguments, command->summary);
    for (size_t i = 0; i < count; i++) {
        const char *argument = flags[i].argument ? flags[i].argument : "";
        tw_str flag = tw_str_format(&call->arena, "-%s %s", flags[i].name, argument);
        fprintf(out, "  %-18s %s\n", flag.ptr, flags[i].help);
    }
    if (!command->name[0]) {
        fprintf(out, "\nCommands, each with its own -help:\n");
        for (const tw_command *other = tw_commands + 1; other->name; other++)
            fprintf(out, "  %-18s %s\n", other->name, other->summary);
    }
    exit(status);
}

static bool set_flag(const tw_flag *flag, const char *value)
{
    if (flag->is_set) *flag->is_set = true;
    if (flag->text) *flag->text = value;
    if (!flag->number || (tw_str_to_i64(tw_str_of(value), flag->number) && *flag->number >= 0))
        return true;
    fprintf(stderr, "tailwise: -%s takes a whole number\n", flag->name);
    return false;
}

void tw_call_parse(tw_call *call, const tw_flag *own, size_t own_count)
{
    bool help = false, ok = true;
    const char *level_name = "info";
    const tw_flag common[] = {
        {"config", "PATH", "YAML configuration; without it, the defaults",
         .text = &call->config_path},
        {"log-level", "LEVEL", "debug, info, warn or error", .text = &level_name},
        {"help", NULL, "print this help", .is_set = &help},
    };
    size_t count = own_count + TW_COUNT(common);
    tw_flag *flags = TW_NEW(&call->arena, tw_flag, count);
    struct option *options = TW_NEW(&call->arena, struct option, count + 1);
    for (size_t i = 0; i < count; i++) {
        flags[i] = i < own_count ? own[i] : common[i - own_count];
        options[i] = (struct option){flags[i].name, !flags[i].is_set, NULL, FIRST_FLAG + (int)i};
    }
    for (int found; (found = getopt_long_only(call->argc, call->argv, "", options, NULL)) != -1;)
        ok = found >= FIRST_FLAG && set_flag(&flags[found - FIRST_FLAG], optarg) && ok;
    call->files = (tw_names){(const char **)call->argv + optind, (size_t)(call->argc - optind)};

    tw_log_level level;
    if (ok && help) exit_with_usage(call, flags, count, TW_EXIT_OK);
    if (!tw_log_level_parse(level_name, &level)) {
        fprintf(stderr, "tailwise: -log-level must be debug, info, warn or error\n");
        ok = false;
    }
    if (call->files.count && !call->command->arguments[0]) {
        fprintf(stderr, "tailwise: unexpected argument \"%s\"\n", call->files.items[0]);
        ok = false;
    }
    if (!ok || (!call->files.count && !strchr("[", call->command->arguments[0])))
        exit_with_usage(call, flags, count, TW_EXIT_USAGE);
    /* Only the engine's log belongs on stdout; a command's results go there. */
    tw_log_configure(level, call->command->name[0] ? stderr : stdout);
}

bool tw_call_configure(tw_call *call, bool with_scorer)
{
    tw_problems *problems = &call->problems;
    problems->arena = &call->arena;
    problems->exports_nothing = call->command->name[0];
    tw_config_load(&call->config, call->config_path, problems);
    if (with_scorer) call->scorer = tw_scorer_open(&call->config.scorer, problems);
    if (problems->errors)
        fprintf(stderr, "tailwise: the configuration has %zu problem%s:\n", problems->errors,
                problems->errors == 1 ? "" : "s");
    for (size_t i = 0; i < problems->count; i++)
        if (!problems->items[i].is_note) fprintf(stderr, "  %s\n", problems->items[i].text);
    return problems->errors == 0;
}

int tw_call_fail(const tw_error *err)
{
    tw_arena arena = {0};
    fprintf(stderr, "tailwise: %s\n", tw_utf8_printable(&arena, tw_str_of(err->message)).ptr);
    tw_arena_fini(&arena);
    return TW_EXIT_FAILED;
}
