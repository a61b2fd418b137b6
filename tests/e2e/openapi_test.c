/* The description that the engine serves, held to its tables of routes and to its answers. */
#include <ctype.h>
#include <dirent.h>

#include "cfg/yaml.h"
#include "tests/e2e/access.h"

static tw_rig *rig;
static const cJSON *spec, *paths;

static void start(void)
{
    rig = tw_rig_start(NULL, TW_RIG_SCRIPTED_JUDGE);
    tw_problems problems = {.arena = &rig->arena};
    spec = tw_yaml_parse(tw_rig_get(rig, "/openapi.yaml").body, &problems);
    cr_assert_not_null(spec, "%s", problems.items[0].text);
    paths = tw_json_get(spec, "paths");
}

static const char *with_case(const char *text, int (*convert)(int))
{
    char *copy = (char *)tw_str_copy(&rig->arena, tw_str_of(text)).ptr;
    for (char *at = copy; *at; at++) *at = (char)convert(*at);
    return copy;
}

static const cJSON *described(const char *method, const char *path)
{
    const cJSON *found = tw_json_get(tw_json_get(paths, path), with_case(method, tolower));
    cr_expect_not_null(found, "%s %s is missing from net/openapi.yaml", method, path);
    return found;
}

static const cJSON *resolved(const cJSON *node)
{
    tw_str steps = tw_str_skip(tw_json_text(&rig->arena, tw_json_get(node, "$ref")), 2);
    if (!steps.len) return node;
    for (node = spec; steps.len;)
        node = tw_json_get(node, tw_str_copy(&rig->arena, tw_str_split(&steps, TW_STR("/"))).ptr);
    cr_assert_not_null(node, "a $ref leads nowhere");
    return node;
}

/* In the form of tw_admin_operation's `parameters`. */
static const char *query_names(const cJSON *operation)
{
    tw_buf names = {0};
    const cJSON *parameter;
    cJSON_ArrayForEach (parameter, tw_json_get(operation, "parameters"))
        if (tw_json_text_is(tw_json_get(resolved(parameter), "in"), "query"))
            tw_buf_format(&names, "%s ", tw_json_get(parameter, "name")->valuestring);
    return tw_buf_finish(&names, &rig->arena).ptr;
}

Test(openapi, every_route_and_parameter_is_described, .init = start)
{
    for (const tw_route *route = tw_routes; route->method; route++)
        described(route->method, route->path);
    for (const tw_admin_operation *one = tw_admin_operations; one->method; one++)
        cr_expect_str_eq(query_names(described(one->method, one->path)), one->parameters,
                         "%s takes: %s", one->path, one->parameters);
    cr_expect(tw_json_text_is(tw_json_get(tw_json_get(spec, "info"), "version"), TW_VERSION));
    tw_rig_stop(rig);
}

static void expect_members(const cJSON *response, tw_str body, const char *start)
{
    const cJSON *json = tw_json_get(tw_json_get(response, "content"), "application/json");
    const cJSON *members = tw_json_get(resolved(tw_json_get(json, "schema")), "properties"),
                *member;
    if (!members) return;
    cJSON_ArrayForEach (member, tw_json_parse(&rig->arena, body, NULL))
        cr_expect(tw_json_get(members, member->string), "%s: %s is not described", start,
                  member->string);
}

static void expect_served(const char *path, const cJSON *operation, const char *bearer)
{
    tw_service service = tw_json_get(operation, "servers") ? TW_SERVICE_OTLP : TW_SERVICE_API;
    const char *method = with_case(operation->string, toupper);
    const char *start = tw_request_line(rig, method, path),
               *address = tw_service_address(rig, service);
    tw_route route = tw_route_find(service, method, strchr(start, '/'));
    cr_assert(route.path && !strcmp(route.path, path) && !strcmp(route.method, method),
              "%s has no handler", start);

    bool is_open = tw_json_get(operation, "security");
    tw_socket_reply reply = tw_socket_ask(&rig->arena, address, start, "", TW_STR(""));
    cr_expect_eq(reply.status != 401, is_open, "%s: %u", start, reply.status);
    reply = tw_socket_ask(&rig->arena, address, start, bearer, TW_STR(""));
    const cJSON *response = tw_json_get(tw_json_get(operation, "responses"),
                                        tw_str_format(&rig->arena, "%u", reply.status).ptr);
    cr_expect_not_null(response, "%s: status %u is not described", start, reply.status);
    expect_members(resolved(response), reply.body, start);
}

Test(openapi, every_description_has_a_handler_that_answers_as_described, .init = start)
{
    tw_str run = TW_STR("{\"question\":\"Which river?\",\"final_answer\":\"" TW_RIG_WRONG "\"}");
    cr_assert_eq(tw_rig_post(rig, "/v1/traces:score", run).status, 200);
    const char *bearer = tw_bearer(rig, tw_console_token(rig));
    const cJSON *path, *operation;
    cJSON_ArrayForEach (path, paths)
        cJSON_ArrayForEach (operation, path) expect_served(path->string, operation, bearer);
    tw_rig_stop(rig);
}

Test(openapi, every_part_of_the_page_is_built_in, .init = start)
{
    DIR *folder = opendir(TW_SOURCE_DIR "/net/page");
    cr_assert_not_null(folder);
    for (const struct dirent *entry; (entry = readdir(folder));) {
        tw_str name = tw_str_of(entry->d_name);
        if (!tw_str_ends(name, TW_STR(".js")) && !tw_str_ends(name, TW_STR(".css"))) continue;
        tw_http_reply reply = tw_rig_get(rig, tw_str_format(&rig->arena, "/page/%s", name.ptr).ptr);
        cr_expect_eq(reply.status, 200, "%s is missing from net/page.c", name.ptr);
    }
    closedir(folder);
    tw_rig_stop(rig);
}
