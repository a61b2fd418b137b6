/* Assertions and the small compiler helpers every module uses. */
#pragma once

#include <stddef.h>

#define TW_MUST_USE __attribute__((warn_unused_result))
#define TW_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define TW_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define TW_MIN(a, b) ((a) < (b) ? (a) : (b))
#define TW_MAX(a, b) ((a) > (b) ? (a) : (b))
/* The struct whose `member` is at `pointer`. */
#define TW_OWNER(pointer, type, member) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))
#define TW_KIB ((size_t)1 << 10)
#define TW_MIB ((size_t)1 << 20)

/* Guards our own invariants, in releases too. Never for what a client, a model or a disk sent. */
#define TW_ASSERT(condition) ((condition) ? (void)0 : tw_die(__FILE__, __LINE__, #condition))

_Noreturn void tw_die(const char *file, int line, const char *what);

/* Heap memory. Running out ends the process: every input is bounded before it is allocated for,
 * and what was acknowledged is on disk. tw_alloc zeroes. */
void *tw_alloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *tw_realloc(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
char *tw_strdup(const char *text) __attribute__((returns_nonnull));
