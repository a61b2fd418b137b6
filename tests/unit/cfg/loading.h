/* Loading configurations in tests. Each test is a process of its own, and starts with an empty
 * environment but for HOME=/home/user. */
#pragma once

#include <criterion/criterion.h>

#include "cfg/config.h"

#define TW_LOADING_SUITE(name) TestSuite(name, .init = tw_loading_begin, .fini = tw_loading_end)

extern tw_problems tw_loading_problems; /* of the last load; its arena lasts for the test */

void tw_loading_begin(void);
void tw_loading_end(void);
/* Forgets the problems so far. */
void tw_loading_reset(void);

tw_config tw_load_path(const char *path);
/* From a temporary file, /tmp/tailwise-config-*, that holds `yaml`. */
tw_config tw_load(const char *yaml);
/* The same, and it must have no errors. */
tw_config tw_load_valid(const char *yaml);
/* All the problems, a line each. */
const char *tw_loading_report(void);
