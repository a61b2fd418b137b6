#include "tests/unit/cfg/loading.h"

#include <stdlib.h>
#include <unistd.h>

static tw_arena arena;
tw_problems tw_loading_problems = {.arena = &arena};

void tw_loading_begin(void)
{
    clearenv();
    setenv("HOME", "/home/user", 1);
}

void tw_loading_end(void)
{
    tw_arena_fini(&arena);
}

void tw_loading_reset(void)
{
    tw_loading_problems = (tw_problems){.arena = &arena};
}

tw_config tw_load_path(const char *path)
{
    tw_config config;
    tw_loading_reset();
    tw_config_load(&config, path, &tw_loading_problems);
    return config;
}

tw_config tw_load(const char *yaml)
{
    char *path = (char *)tw_str_copy(&arena, TW_STR("/tmp/tailwise-config-XXXXXX")).ptr;
    int file = mkstemp(path);
    cr_assert(file >= 0 && write(file, yaml, strlen(yaml)) == (ssize_t)strlen(yaml));
    close(file);
    tw_config config = tw_load_path(path);
    unlink(path);
    return config;
}

tw_config tw_load_valid(const char *yaml)
{
    tw_config config = tw_load(yaml);
    cr_assert_eq(tw_loading_problems.errors, 0, "%s\n%s", yaml, tw_loading_report());
    return config;
}

const char *tw_loading_report(void)
{
    tw_buf text = {0};
    for (size_t i = 0; i < tw_loading_problems.count; i++)
        tw_buf_format(&text, "%s\n", tw_loading_problems.items[i].text);
    return tw_buf_finish(&text, &arena).ptr;
}
