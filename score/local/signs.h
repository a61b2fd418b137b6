/* The signs of trouble that the local judge knows. */
#pragma once

typedef enum {
    TW_SIGN_NO_ANSWER,
    TW_SIGN_ENDED_IN_ERROR,
    TW_SIGN_LAST_CALL_FAILED,
    TW_SIGN_LOOP,
    TW_SIGN_GIVES_UP,
    TW_SIGN_UNSUPPORTED,
    TW_SIGN_LAST_CALL_EMPTY,
    TW_SIGN_USER_COMPLAINS,
    TW_SIGN_NO_CALLS,
    TW_SIGN_UNRECOVERED,
    TW_SIGN_ASKS,
    TW_SIGN_PROMISES,
    TW_SIGN_REPEATS,
    TW_SIGN_ANSWER_BYTES,
    TW_SIGN_AGENT_BYTES,
    TW_SIGN_TURN_BYTES,
    TW_SIGN_QUESTION_BYTES,
    TW_SIGN_ARGUMENT_BYTES,
    TW_SIGN_OUTPUT_BYTES,
    TW_SIGN_USER_TURNS,
    TW_SIGN_DOUBTS,
    TW_SIGN_CALLS,
    TW_SIGN_TOKENS,
    TW_SIGN_ANSWER_DIFFERS,
    TW_SIGN_ANSWER_ALONE,
    TW_SIGN_TOOLS_DIFFER,
    TW_SIGN_FEWER_CALLS,
    TW_SIGN_COUNT,
} tw_sign;

typedef enum {
    TW_EVENT,    /* 0 to 1; counts for more, the rarer it is for the agent */
    TW_SIZE,     /* log(1 + amount); counts by its deviations above the agent's mean */
    TW_CONTRAST, /* 0 to 1, against earlier runs of the question; counts by its gap to the mean */
} tw_sign_kind;

typedef struct {
    const char *name; /* in weights.json */
    tw_sign_kind kind;
    const char *cause;
    /* The reason's clause. For a size, the two parts go around the amount. Otherwise they go around
     * the sign's subject, if there is a second part. */
    const char *before, *after;
    /* Set for an evident sign, which alone keeps a run unless this share of the agent's runs has
     * it. */
    double habit_rate;
} tw_sign_info;

extern const tw_sign_info tw_signs[TW_SIGN_COUNT];
