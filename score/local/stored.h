/* The stored form of what the local judge remembers. Each value starts with a version that also
 * covers the list of signs. Reading fails for another version, or for values out of range. */
#pragma once

#include "score/local/labels.h"

void tw_stored_put_habits(tw_buf *out, const tw_habits *habits);
TW_MUST_USE bool tw_stored_get_habits(tw_str value, tw_habits *habits);

void tw_stored_put_label(tw_buf *out, const tw_label *label);
TW_MUST_USE bool tw_stored_get_label(tw_str value, tw_label *label);
