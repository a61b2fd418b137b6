#include "core/base/check.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void tw_die(const char *file, int line, const char *what)
{
    fprintf(stderr, "tailwise: internal error at %s:%d: %s\n", file, line, what);
    abort();
}

static void *require(void *memory)
{
    if (!memory) tw_die(__FILE__, __LINE__, "out of memory");
    return memory;
}

void *tw_alloc(size_t count, size_t size)
{
    return require(calloc(TW_MAX(count, 1), size));
}

void *tw_realloc(void *memory, size_t count, size_t size)
{
    return require(reallocarray(memory, TW_MAX(count, 1), size));
}

char *tw_strdup(const char *text)
{
    return require(strdup(text));
}
