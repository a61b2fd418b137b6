#include "core/app/commands.h"

const tw_command tw_commands[] = {
    {"", "", "Receives LLM-agent traces, decides which deserve a review, and forwards those.",
     tw_command_serve},
    {"demo", "", "Runs an engine on a temporary store and decides the bundled samples.",
     tw_command_demo},
    {"send", "FILE...", "Sends traces to a running engine.", tw_command_send},
    {"inspect", "FILE...", "Prints each run as it is read, one JSON line each.",
     tw_command_inspect},
    {"score", "FILE...", "Decides runs offline, one JSON line each.", tw_command_score},
    {"eval", "FILE...", "Measures how well the judge ranks labelled runs.", tw_command_eval},
    {"test", "CASES.yaml", "Checks rules and policies against expected verdicts.", tw_command_test},
    {"fit", "FILE...", "Fits the local judge's built-in weights, one file per domain.",
     tw_command_fit},
    {0},
};
