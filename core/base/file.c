#include "core/base/file.h"

#include <errno.h>
#include <stdio.h>

bool tw_file_read(const char *path, tw_buf *out, tw_error *err)
{
    const size_t chunk = 256 * TW_KIB;
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "rbe");
    if (!file) return tw_fail(err, TW_INVALID, "cannot open %s: %s", path, strerror(errno));
    while (!feof(file) && !ferror(file))
        out->len += fread(tw_buf_reserve(out, chunk), 1, chunk, file);
    bool ok =
        !ferror(file) || tw_fail(err, TW_INVALID, "cannot read %s: %s", path, strerror(errno));
    if (file != stdin) fclose(file);
    return ok;
}
