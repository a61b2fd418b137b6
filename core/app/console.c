#include "core/app/console.h"

#include <stdio.h>

#include "core/app/commands.h"
#include "core/app/store_client.h"
#include "net/address.h"

const char *tw_local_url(tw_arena *arena, const char *addr)
{
    tw_address address = {0};
    bool is_everywhere = tw_address_parse(addr, &address)
                         && (!address.host.len || tw_str_is(address.host, "0.0.0.0")
                             || tw_str_is(address.host, "::"));
    if (!is_everywhere) return tw_str_format(arena, "http://%s", addr).ptr;
    return tw_str_format(arena, "http://127.0.0.1:%d", address.port).ptr;
}

const char *tw_console_link(tw_arena *arena, const char *api_addr, const char *token)
{
    return tw_str_format(arena, "%s/#token=%s", tw_local_url(arena, api_addr), token).ptr;
}

int tw_command_console(tw_call *call)
{
    tw_store_client client = {.call = call};
    tw_admin_contact engine;
    tw_error err;
    tw_store_client_parse(&client, NULL, 0, 0, 0);
    if (!tw_admin_locate(&call->arena, client.dir, &engine, &err)) return tw_call_fail(&err);
    printf(client.json ? "{\"url\":\"%s\"}\n" : "%s\n",
           tw_console_link(&call->arena, engine.api_addr, engine.token));
    return TW_EXIT_OK;
}
