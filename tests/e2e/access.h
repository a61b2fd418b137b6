/* For tests that walk the tables of routes. */
#pragma once

#include "net/routes.h"
#include "tests/e2e/receivers.h"

/* From the link that `tailwise console` prints. */
const char *tw_console_token(tw_rig *rig);
/* A whole Authorization line. */
const char *tw_bearer(tw_rig *rig, const char *token);
/* "GET /v1/kept/1" for "/v1/kept/{id}". */
const char *tw_request_line(tw_rig *rig, const char *method, const char *pattern);
const char *tw_service_address(const tw_rig *rig, tw_service service);
