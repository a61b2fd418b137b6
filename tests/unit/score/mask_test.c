#include "score/judge/mask.h"

#include "core/base/utf8.h"
#include "core/trace/secrets.h"
#include "tests/unit/score/fixture.h"

TestSuite(mask, .fini = score_fixture_release);

/* Keys are put together here so that no scanner takes this file for a leak. */
#define BODY "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
#define UPPER_BODY "ABCDEFGHIJKLMNOP"
#define PEM(word, kind) "-----" word " " kind "PRIVATE KEY-----"

static tw_str masked(const char *text)
{
    return tw_mask_run(&score_arena, &(tw_run){.question = tw_str_of(text)})->question;
}

Test(mask, credentials_and_cards_are_replaced)
{
    static const tw_pair cases[] = {
        {"use sk-proj-" BODY ".", "use [secret-1]."},
        {"sk-ant-api03-" BODY "_x-y", "[secret-1]"},
        {"(ghp_" BODY ") xoxb-1234-" BODY, "([secret-1]) [secret-2]"},
        {"id=AKIA" UPPER_BODY "&x", "id=[secret-1]&x"},
        {"AIza" BODY " hf_" BODY, "[secret-1] [secret-2]"},
        {"eyJ" BODY ".eyJ" BODY ".c2ln-_x, ok", "[secret-1], ok"},
        {"{\"log\":\"key:\\nsk-" BODY "\\n\"}", "{\"log\":\"key:\\n[secret-1]\\n\"}"},
        {"?k=x%3Dsk-" BODY, "?k=x%3D[secret-1]"},
        {"-H 'authorization: bearer abc123/def+456=='", "-H 'authorization: bearer [secret-1]'"},
        {"Bearer abcdefghijklmnopqrstuvwx", "Bearer [secret-1]"},
        {"{\"Authorization\": \"Basic dXNlcjpwdzE=\"}",
         "{\"Authorization\": \"Basic [secret-1]\"}"},
        {"postgres://app:p@ss!w@db:5432/x", "postgres://app:[secret-1]@db:5432/x"},
        {"redis:\\/\\/:hunter@cache", "redis:\\/\\/:[secret-1]@cache"},
        {"postgres://postgres:postgres@db", "postgres://postgres:[secret-1]@db"},
        {"DB_PASSWORD=hunter22 ./run", "DB_PASSWORD=[secret-1] ./run"},
        {"{\"password\":\"correct horse\"}", "{\"password\":\"[secret-1]\"}"},
        {"\"{\\\"apiKey\\\": \\\"" BODY "\\\"}\"", "\"{\\\"apiKey\\\": \\\"[secret-1]\\\"}\""},
        {"aws_secret_access_key = wJalr/K7MDENG+bPxRfiCY", "aws_secret_access_key = [secret-1]"},
        {"a\n" PEM("BEGIN", "RSA ") "\n" BODY "\n" PEM("END", "RSA ") "\nb", "a\n[secret-1]\nb"},
        {PEM("BEGIN", "") "\\n" BODY "\\n" BODY " and it was cut", "[secret-1] and it was cut"},
        {"4111111111111111, 5555 5555 5555 4444 123", "[card-1], [card-2] 123"},
        {"amex 3782-822463-10005.", "amex [card-1]."},
        {"{\"card\":4242424242424242,\"n\":\"\\\"4242424242424242\"}",
         "{\"card\":\"[card-1]\",\"n\":\"\\\"[card-1]\"}"},
    };
    for (size_t i = 0; i < TW_COUNT(cases); i++) assert_text(masked(cases[i].key), cases[i].value);
}

Test(mask, look_alikes_are_left_for_the_judge_to_read)
{
    for (const char *const *text = TW_NAMES(
             ("task-" BODY), "sk-learn-pipeline-example-notebook", "the bearer of bad news",
             "Bearer authentication failed", "https://example.com:8080/a@b", "ssh://git@host/x",
             "password = get_password2()", "token = tokens[1234567890123]",
             "max_tokens=1234567890123", "if password == 'x1y2z3w4':", "password: required",
             "secret = settings.SECRET_KEY", "\"password\": \"${DB_PASSWORD}\"",
             "input(\"Password:\", hidden)", "4111111111111112", "0.4111111111111111",
             "1700000000000000004", "a4111111111111111", "41111111111111110000",
             "41111111-1111-1111-1111-111111111111",
             ("-----BEGIN CERTIFICATE-----\n" BODY "\n-----END CERTIFICATE-----"),
             ("has(\"" PEM("BEGIN", "") "\") && has(\"" PEM("END", "") "\")"));
         *text; text++)
        assert_text(masked(*text), *text);
}

Test(mask, equal_values_stay_equal_across_a_run)
{
    const tw_run *run = score_run(
        "{'question':'Pay with 4111 1111 1111 1111','system_prompt':'Bearer s3ss10n-abcdef',"
        "'tool_calls':[{'name':'login','output':'your session is s3ss10n-abcdef'},"
        "{'name':'pay','args':{'card':'5555555555554444','spare':'4111-1111-1111-1111'}}],"
        "'conversation':[{'role':'user','content':'4111111111111111'}],"
        "'evidence':['5555555555554444'],'final_answer':'Paid as s3ss10n-abcdef.'}");
    tw_str json = tw_json_print(&score_arena, tw_run_to_json(&score_arena, run));
    const tw_run *safe = tw_mask_run(&score_arena, run);
    assert_text(safe->question, "Pay with [card-1]");
    assert_text(safe->calls[0].output, "your session is [secret-1]");
    assert_text(safe->calls[1].args, "{\"card\":\"[card-2]\",\"spare\":\"[card-1]\"}");
    assert_text(safe->turns[0].content, "[card-1]");
    assert_text(safe->evidence[0], "[card-2]");
    assert_text(safe->final_answer, "Paid as [secret-1].");
    assert_text(safe->system_prompt, "Bearer [secret-1]");
    assert_text(tw_json_print(&score_arena, tw_run_to_json(&score_arena, run)), json.ptr);
}

Test(mask, a_private_key_is_the_same_escaped_or_not)
{
    assert_text(masked(PEM("BEGIN", "") "\n" BODY "\n" PEM("END", "") " = " PEM(
                    "BEGIN", "") "\\n" BODY "\\n" PEM("END", "")),
                "[secret-1] = [secret-1]");
}

Test(mask, a_search_can_be_for_one_kind)
{
    tw_str text = TW_STR("sk-" BODY " 4111111111111111 ghp_" BODY);
    tw_secret secret;
    cr_assert(tw_secret_find(text, TW_SECRET_CARD, &secret));
    assert_text(secret.text, "4111111111111111");
    cr_assert(tw_secret_find(tw_str_skip(text, 3), TW_SECRET_CREDENTIAL, &secret));
    assert_text(secret.text, "ghp_" BODY);
}

Test(mask, any_mix_of_fragments_leaves_valid_text_without_the_key)
{
    static const char *const parts[] = {(" sk-" BODY " "),
                                        "password",
                                        "Bearer ",
                                        "token",
                                        "=",
                                        ":",
                                        "\"",
                                        "\\",
                                        "\\u00",
                                        "%2",
                                        "é",
                                        "://",
                                        "@",
                                        "4111",
                                        " ",
                                        "-",
                                        (PEM("BEGIN", "")),
                                        (PEM("END", "")),
                                        "x9y8z7",
                                        "\n",
                                        "authorization"};
    for (uint64_t round = 0; round < 5000; round++) {
        tw_buf text = {0};
        for (uint64_t seed = round, left = 12; left; left--) {
            seed = tw_str_hash(TW_STR("next"), seed);
            tw_buf_add(&text, tw_str_of(parts[seed % TW_COUNT(parts)]));
        }
        tw_str safe = masked(tw_buf_finish(&text, &score_arena).ptr);
        cr_assert(tw_utf8_valid(safe));
        assert_lacks(safe, BODY);
        tw_arena_fini(&score_arena);
    }
}
