/* The rules that tie the NATS keys together. */
#pragma once

#include "cfg/config.h"

void tw_config_settle_nats(tw_config *config, const cJSON *root, tw_problems *problems);
