/* Hiding a run's credentials and card numbers from a judge. Pure. */
#pragma once

#include "core/trace/run.h"

/* `run` with each secret replaced by [secret-N] or [card-N], where N numbers the distinct values in
 * order of appearance: a judge can still tell whether two are the same. A credential that is
 * recognised in one place is also replaced where it stands alone. JSON stays JSON. */
const tw_run *tw_mask_run(tw_arena *arena, const tw_run *run);
