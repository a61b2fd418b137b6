#include <criterion/criterion.h>
#include <glob.h>

#include "core/base/file.h"
#include "tests/fuzz/targets.h"

Test(fuzz, every_target_survives_its_corpus)
{
    for (const tw_fuzz_target *target = tw_fuzz_targets; target->name; target++) {
        tw_arena arena = {0};
        tw_str pattern =
            tw_str_format(&arena, TW_SOURCE_DIR "/tests/fuzz/corpus/%s/*", target->name);
        glob_t found;
        cr_assert_eq(glob(pattern.ptr, 0, NULL, &found), 0, "%s has no corpus", target->name);
        for (size_t i = 0; i < found.gl_pathc; i++) {
            tw_buf input = {0};
            cr_assert(tw_file_read(found.gl_pathv[i], &input, &(tw_error){0}));
            target->run(&arena, tw_buf_finish(&input, &arena));
            tw_arena_fini(&arena);
        }
        globfree(&found);
    }
}
