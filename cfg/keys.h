/* The key table. One row gives a key's type, default, limits, variable and description, and so
 * drives loading, the JSON Schema and the reference page. Rules across keys are in config.c. */
#pragma once

#include "core/base/settings.h"

typedef enum {
    /* const char *, "" when unset */
    TW_KEY_TEXT,
    TW_KEY_NAME,     /* letters, digits, - and _ */
    TW_KEY_VARIABLE, /* the name of an environment variable */
    TW_KEY_ADDRESS,
    TW_KEY_URL,
    TW_KEY_PATH, /* relative to the file that sets it */
    TW_KEY_FILE, /* the same, and readable */

    TW_KEY_BOOL,
    TW_KEY_CHOICE,   /* int, an index in `choices` */
    TW_KEY_INT,      /* int64_t */
    TW_KEY_SIZE,     /* int64_t bytes */
    TW_KEY_DURATION, /* int64_t milliseconds */
    TW_KEY_REAL,
    TW_KEY_BACKOFF,
    TW_KEY_NAMES, /* `items` is NULL only when the key is unset */
    TW_KEY_PAIRS,
    TW_KEY_HEADERS, /* tw_pairs */
    TW_KEY_BLOCK,   /* const cJSON *, for the module that reads it */

    TW_KEY_SECTION, /* `members`, whose offsets count from the section's */
    TW_KEY_LIST,    /* an array of entries with `members` */
    TW_KEY_MAP,     /* the same, written as a mapping from each entry's name */
} tw_key_type;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): rows are written in this order. */
typedef struct tw_key {
    const char *name;
    tw_key_type type;
    size_t offset;
    const char *preset; /* the default, as YAML */
    const char *doc;
    double min, max; /* a `max` of 0 is no limit */
    const char *const *choices;
    const char *variable; /* overrides the key; among entries, only in a list's first */
    const char *instead;  /* a key of the same section that may stand in for a required one */
    bool required;
    bool zero_is_default; /* 0 or an empty list */

    const struct tw_key *members; /* ends in a row with no name */
    size_t entry_size, count_offset;
} tw_key;

/* The whole file: a section laid over tw_config. */
extern const tw_key tw_config_root;
