/* Settings and spans written as JSON with single quotes, to keep tables of cases readable. */
#pragma once

#include <criterion/criterion.h>

#include "score/operations/options.h"

extern tw_arena operations_arena;
void operations_release(void);

tw_str operations_json(const char *single_quoted);
/* `members` of a block whose server is never called. Fails the test if it has problems. */
const tw_operations_options *operations_options(const char *members);
