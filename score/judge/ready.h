/* Whether a remote judge can decide. */
#pragma once

#include "score/judge/judge.h"

/* Asks for its list of models, which costs nothing. While the judge has a fault that such a list
 * would not show, such as an empty account, it is asked its questions about a tiny run instead. */
void tw_judge_check_ready(tw_judge *judge, tw_http *http, tw_ready_fn *done, void *context);
