/* The template language, replacing templates, and the built-in rewrite prompt. */
#include "core/session/texts.h"
#include "llm/prompts.h"
#include "tests/support/model_fixture.h"
#include "tests/unit/unit.h"

#define HOPPER                                                                                     \
    "\"device\": {\"name\": \"H\", \"kind\": \"cuda\", \"arch\": \"sm_90a\", \"sm_count\": 132, "  \
    "\"l2_bytes\": 52428800, \"copy_bandwidth\": 3.01e12, \"peak_flops\": null}"

static char *compose_from(model_fixture *fixture, const char *role, cJSON *facts)
{
    assert_non_null(facts);
    char *prompt = fixture_render(fixture, role, facts);
    cJSON_Delete(facts);
    return prompt;
}

static char *compose(model_fixture *fixture, const char *role, const char *facts)
{
    return compose_from(fixture, role, cJSON_Parse(facts));
}

static int install(model_fixture *fixture, const char *text)
{
    fixture_write("mine/own.md", text);
    fixture_set(fixture, "prompts", "mine");
    return fixture_try_open(fixture);
}

static void expect(model_fixture *fixture, const char *text, const char *facts,
                   const char *expected)
{
    assert_int_equal(install(fixture, text), KB_OK);
    assert_text(compose(fixture, "own", facts), expected);
}

static void expect_in_rewrite(model_fixture *fixture, const char *facts, const char *wanted,
                              const char *unwanted)
{
    char *prompt = compose(fixture, KB_ROLE_REWRITE, facts);
    assert_contains(prompt, wanted);
    assert_null(strstr(prompt, unwanted));
    free(prompt);
}

MODEL_TEST(a_python_task_gets_its_own_form_and_advice)
{
    const char *facts = "{\"task\": {\"is_python\": true, \"entry\": \"run\"}, " HOPPER "}";
    expect_in_rewrite(fixture, facts, "It defines a function `run`", "//@ launch");
    expect_in_rewrite(fixture, facts, "On Hopper, `tl.dot`", "cp.async");
    expect_in_rewrite(fixture, "{" HOPPER "}", "//@ launch", "Triton");
}

MODEL_TEST(values_are_found_by_dotted_names_from_the_inside_out)
{
    expect(fixture, "{{a.b}} {{ n }} [{{missing.x}}] {{#a}}{{b}}{{n}}{{/a}}",
           "{\"a\": {\"b\": \"in\"}, \"b\": \"out\", \"n\": 1.5}", "in 1.5 [] in1.5");
}

MODEL_TEST(sections_repeat_over_lists_and_skip_what_is_empty)
{
    expect(fixture, "{{#l.0}}L:{{/l.0}}{{#l}}<{{.}}>{{/l}}", "{\"l\": [1, \"b\"]}", "L:<1><b>");
    expect(fixture, "{{#l}}{{#v}}yes{{/v}}{{^v}}-{{/v}}{{/l}}",
           "{\"l\": [{\"v\": 0}, {\"v\": \"\"}, {\"v\": []}, {\"v\": null}, {\"v\": false}, {}, "
           "{\"v\": 2}]}",
           "------yes");
}

MODEL_TEST(a_tag_alone_on_its_line_takes_the_line_with_it)
{
    expect(fixture, "{{! why }}\r\na\r\n  {{#t}}\r\nb\r\n{{/t}}\r\nc", "{\"t\": true}", "a\nb\nc");
}

MODEL_TEST(inserted_text_is_printable_and_never_a_template)
{
    expect(fixture, "\x02{{v}}", "{\"v\": \"{{v}}\\u001b[2J\\u0002\\u0003\"}", "?{{v}}?[2J??");
}

MODEL_TEST(a_reference_to_a_source_passes_through_whole)
{
    char *reference = kb_text_reference(0xabc, "BLOCK=64");
    cJSON *facts = cJSON_CreateObject();
    kb_json_add_string(facts, "source", reference);
    install(fixture, "{{source}}");
    assert_text(compose_from(fixture, "own", facts), reference);
    free(reference);
}

MODEL_TEST(a_bad_template_is_refused_at_the_start_with_its_line)
{
    static const char *const cases[][2] = {
        {"\n{{#a}}\n", "mine/own.md:2: {{#a}} is never ended"},
        {"{{#a}}\n\n{{/b}}", "mine/own.md:3: {{/b}} does not end"},
        {"\nint a[1][2] = {{1, 2}};", "mine/own.md:2: '{{' must start a tag"},
        {"{{a", "mine/own.md:1: '{{' must start a tag"},
        {"{{>parts/tsak}}", "mine/own.md:1: {{>parts/tsak}} names no template"},
    };
    for (size_t i = 0; i < KB_COUNT(cases); i++) {
        assert_int_equal(install(fixture, cases[i][0]), KB_EINPUT);
        assert_contains(fixture->err.message, cases[i][1]);
    }
}

MODEL_TEST(a_template_that_includes_itself_is_an_error)
{
    install(fixture, "{{>own}}");
    assert_null(compose(fixture, "own", "{}"));
    assert_contains(fixture->err.message, "includes itself");
}

MODEL_TEST(a_folder_without_templates_is_refused)
{
    fixture_set(fixture, "prompts", "nowhere");
    assert_int_equal(fixture_try_open(fixture), KB_EINPUT);
    assert_contains(fixture->err.message, "nowhere has none");
}

MODEL_TEST(the_chosen_folder_beats_the_configured_one_which_beats_the_built_in)
{
    fixture_write("kbench-tui/prompts/parts/advice.md", "configured advice");
    expect_in_rewrite(fixture, "{}", "configured advice", "Move each byte once");
    fixture_write("mine/parts/advice.md", "chosen advice");
    install(fixture, "");
    expect_in_rewrite(fixture, "{}", "chosen advice", "configured advice");
}

MODEL_TEST(advice_follows_the_vendor_and_the_generation)
{
    expect_in_rewrite(fixture, "{" HOPPER "}", "Hopper needs", "Ampere");
    expect_in_rewrite(fixture, "{" HOPPER "}",
                      "50 MiB\n- Measured copy bandwidth, reads plus writes: 3010 GB/s", "Peak");
    expect_in_rewrite(fixture, "{\"device\": {\"kind\": \"cuda\", \"arch\": \"sm_86\"}}", "Ampere",
                      "Hopper");
    expect_in_rewrite(fixture, "{\"device\": {\"kind\": \"hip\", \"arch\": \"gfx90a\"}}", "CDNA",
                      "inline PTX works");
    expect_in_rewrite(fixture, "{\"device\": {\"kind\": \"hip\", \"arch\": \"gfx1100\"}}", "RDNA",
                      "CDNA");
    expect_in_rewrite(fixture, "{\"device\": {\"is_cpu\": true}}", "Write for a recent NVIDIA GPU",
                      "fewer threads");
    expect_in_rewrite(fixture, "{\"device\": {\"is_cpu\": true}}", "neighbouring addresses", "L2");
}

MODEL_TEST(edits_are_asked_for_only_on_request)
{
    expect_in_rewrite(fixture, "{}", "**whole file**", "SEARCH");
    fixture_set(fixture, "edits", "true");
    fixture_try_open(fixture);
    expect_in_rewrite(fixture, "{}", "<<<<<<< SEARCH", "**whole file**");
}

MODEL_TEST(all_that_varies_follows_the_fixed_part_and_the_base_outlasts_shrinking)
{
    char *bare = compose(fixture, KB_ROLE_REWRITE, "{" HOPPER "}");
    char *full = compose(
        fixture, KB_ROLE_REWRITE,
        "{" HOPPER
        ", \"hint\": \"a hint\", \"failures\": [{\"cause\": \"a cause\", \"share\": 25}], "
        "\"parents\": [{\"source\": \"other source\"}, {\"source\": \"base source\", "
        "\"is_base\": true, \"bottleneck\": \"a bottleneck\", \"reflection\": \"a lesson\"}]}");
    size_t fixed = kb_prompt_fixed_part(full).size;
    assert_true(fixed > strlen(bare) / 2);
    assert_memory_equal(bare, full, fixed);

    assert_contains(full, "other source");
    assert_true(kb_prompt_shrink(full));
    assert_false(kb_prompt_shrink(full));
    assert_null(strstr(full, "other source"));
    static const char *const kept[] = {"a hint", "a cause", "base source", "a bottleneck",
                                       "a lesson"};
    for (size_t i = 0; i < KB_COUNT(kept); i++)
        assert_contains(full + fixed, kept[i]);
    free(full);
    free(bare);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_MODEL_FIXTURE(a_python_task_gets_its_own_form_and_advice),
        WITH_MODEL_FIXTURE(values_are_found_by_dotted_names_from_the_inside_out),
        WITH_MODEL_FIXTURE(sections_repeat_over_lists_and_skip_what_is_empty),
        WITH_MODEL_FIXTURE(a_tag_alone_on_its_line_takes_the_line_with_it),
        WITH_MODEL_FIXTURE(inserted_text_is_printable_and_never_a_template),
        WITH_MODEL_FIXTURE(a_reference_to_a_source_passes_through_whole),
        WITH_MODEL_FIXTURE(a_bad_template_is_refused_at_the_start_with_its_line),
        WITH_MODEL_FIXTURE(a_template_that_includes_itself_is_an_error),
        WITH_MODEL_FIXTURE(a_folder_without_templates_is_refused),
        WITH_MODEL_FIXTURE(the_chosen_folder_beats_the_configured_one_which_beats_the_built_in),
        WITH_MODEL_FIXTURE(advice_follows_the_vendor_and_the_generation),
        WITH_MODEL_FIXTURE(edits_are_asked_for_only_on_request),
        WITH_MODEL_FIXTURE(all_that_varies_follows_the_fixed_part_and_the_base_outlasts_shrinking),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
