/* The commands. Each lives in the file of its name and returns an exit status. */
#pragma once

#include "core/app/command.h"

/* The engine first, under the empty name; a NULL name ends the table. */
extern const tw_command tw_commands[];

int tw_command_serve(tw_call *call);
int tw_command_demo(tw_call *call);
int tw_command_send(tw_call *call);
int tw_command_inspect(tw_call *call);
int tw_command_score(tw_call *call);
int tw_command_eval(tw_call *call);
int tw_command_test(tw_call *call);
int tw_command_fit(tw_call *call);
int tw_command_learn(tw_call *call);
int tw_command_console(tw_call *call);
int tw_command_status(tw_call *call);
int tw_command_why(tw_call *call);
int tw_command_kept(tw_call *call);
int tw_command_stream(tw_call *call);
int tw_command_dlq(tw_call *call);
int tw_command_backup(tw_call *call);
int tw_command_verify(tw_call *call);
