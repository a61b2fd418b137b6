/* Whole files, from disk or built into the binary. */
#pragma once

#include "core/base/buf.h"
#include "core/base/error.h"

/* Appends the contents of `path`; "-" is standard input. The error names the path. */
TW_MUST_USE bool tw_file_read(const char *path, tw_buf *out, tw_error *err);

/* Defines `static tw_str name(void)`, the contents of a data file in the same layer, of a kind
 * that CMakeLists.txt lists. `path` is relative to the repository. The labels are
 * hidden so that they bypass the GOT, where the arm64 linker gives both the same address. */
#define TW_EMBED(name, path)                                                              \
    __asm__(".pushsection .rodata\n" #name "_start: .incbin \"" TW_SOURCE_DIR "/" path    \
            "\"\n" #name "_end: .byte 0\n.popsection");                                   \
    __attribute__((visibility("hidden"))) extern const char name##_start[], name##_end[]; \
    static tw_str name(void)                                                              \
    {                                                                                     \
        return (tw_str){name##_start, (size_t)(name##_end - name##_start)};               \
    }
