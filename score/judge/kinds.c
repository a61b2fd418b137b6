#include "score/judge/kinds.h"

#define MODELS "/v1/models"
#define LOCALHOST(port) "http://localhost:" #port "/v1/systemone"

/* A window in bytes is about three times the tokens that the server's default context leaves for
 * the state. llama.cpp and Laya ignore the model's name. */
static const tw_judge_kind kinds[] = {
    {"local", .via = TW_VIA_LOCAL, .model = "local", .max_state_bytes = 40000},
    {"none", .via = TW_VIA_NOTHING, .max_state_bytes = 40000},
    {"jev", .via = TW_VIA_SYSTEM_ONE, .endpoint = "https://api.typesafe.ai/v1/systemone",
     .model = "jev-latest", .api_key_env = "JEV_API_KEY", .max_state_bytes = 40000,
     .questions_per_request = 1000, .max_options = 255, .ready_path = MODELS},
    {"kev", .via = TW_VIA_SYSTEM_ONE, .endpoint = LOCALHOST(8008), .model = "kev-latest",
     .max_state_bytes = 24000, .questions_per_request = 1000, .max_options = 255,
     .ready_path = MODELS},
    {"laya", .via = TW_VIA_SYSTEM_ONE, .endpoint = LOCALHOST(8000), .model = "jev-latest",
     .max_state_bytes = 1200, .questions_per_request = 64, .max_options = 100,
     .ready_path = "/health", .takes_max_len = true},
    {"llama.cpp", .via = TW_VIA_SYSTEM_ONE, .endpoint = LOCALHOST(9931), .model = "default",
     .max_state_bytes = 10000, .questions_per_request = 64, .max_options = 255,
     .ready_path = MODELS},
    {"ollama", .via = TW_VIA_SYSTEM_ONE, .endpoint = LOCALHOST(11434), .max_state_bytes = 5000,
     .questions_per_request = 64, .max_options = 26, .ready_path = MODELS,
     .lists_its_models = true},
    {"vllm", .via = TW_VIA_SYSTEM_ONE, .endpoint = LOCALHOST(8000), .max_state_bytes = 24000,
     .questions_per_request = 64, .max_options = 26, .ready_path = MODELS,
     .lists_its_models = true},
    {"openjev", .via = TW_VIA_SYSTEM_ONE, .model = "openjev-latest", .max_state_bytes = 40000,
     .questions_per_request = 256, .max_options = 255, .ready_path = MODELS},
    {"systemone", .via = TW_VIA_SYSTEM_ONE, .model = "jev-latest", .max_state_bytes = 40000,
     .questions_per_request = 64, .max_options = 255, .ready_path = MODELS},
    {"openai", .via = TW_VIA_LOGPROBS, .max_state_bytes = 10000, .questions_per_request = 1,
     .max_options = 20, .ready_path = MODELS},
};

const tw_judge_kind *tw_judge_kind_find(const char *name)
{
    if (strcasecmp(name, "llamacpp") == 0 || strcasecmp(name, "llama-cpp") == 0) name = "llama.cpp";
    for (size_t i = 0; i < TW_COUNT(kinds); i++)
        if (strcasecmp(name, kinds[i].name) == 0) return &kinds[i];
    return NULL;
}

const char *const *tw_judge_kind_names(tw_arena *arena)
{
    const char **names = TW_NEW(arena, const char *, TW_COUNT(kinds) + 1);
    for (size_t i = 0; i < TW_COUNT(kinds); i++) names[i] = kinds[i].name;
    return names;
}
