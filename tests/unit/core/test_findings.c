/* The list of findings, its wording and its JSON. */
#include "core/details.h"
#include "tests/unit/unit.h"

TEST(the_list_is_short_and_has_the_costliest_first)
{
    kb_findings findings = {0};
    for (int line = 1; line <= 9; line++)
        kb_findings_add(&findings, KB_FINDING_SPILL, line, 0.1 * (line % 5), "at %d", line);
    kb_findings_add(&findings, KB_FINDING_SPILL, 3, 7, "again");
    kb_findings_add(&findings, KB_FINDING_SPILL, 4, 0.2, "cheaper");
    const int lines[] = {3, 4, 9, 8, 2, 7};
    assert_int_equal(findings.count, KB_COUNT(lines));
    for (size_t i = 0; i < KB_COUNT(lines); i++)
        assert_int_equal(findings.items[i].line, lines[i]);
    assert_string_equal(kb_finding_heading(findings.items).text,
                        "line 3: spills to local memory, 100% of the time");
    assert_string_equal(findings.items[1].text, "at 4");
    kb_findings_free(&findings);
}

TEST(a_change_is_told_by_kind)
{
    kb_findings before = {0};
    kb_findings after = {0};
    kb_findings_add(&before, KB_FINDING_UNCOALESCED, 4, 0.4, "a");
    kb_findings_add(&before, KB_FINDING_UNCOALESCED, 5, 0.3, "b");
    kb_findings_add(&after, KB_FINDING_BANK_CONFLICT, 9, 0.25, "c");
    kb_buffer text = {0};
    kb_findings_describe_change(&text, &before, &after);
    assert_string_equal(text.data, "uncoalesced access 70% -> none; bank conflicts none -> 25%");
    kb_buffer_free(&text);
    kb_findings_free(&before);
    kb_findings_free(&after);
}

TEST(odd_json_gives_what_can_be_read)
{
    cJSON *json = cJSON_Parse("{\"profile\": {\"lines\": [{\"line\": 9, \"share\": 0.5}, 3,"
                              "{\"line\": 2, \"share\": 0.25}, {\"line\": 1e30, \"share\": 1}],"
                              "\"findings\": [null, {\"kind\": \"new\", \"share\": 0.5}]}}");
    kb_details details = kb_details_from_json(json);
    assert_int_equal(details.profile->findings.count, 1);
    assert_int_equal(details.profile->findings.items[0].kind, KB_FINDING_OTHER);
    assert_int_equal(details.profile->lines.count, 2);
    assert_true(kb_line_costs_get(&details.profile->lines, 2) == 0.25);
    assert_true(kb_line_costs_get(&details.profile->lines, 3) == 0);
    kb_details_free(&details);
    cJSON_Delete(json);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_list_is_short_and_has_the_costliest_first),
        cmocka_unit_test(a_change_is_told_by_kind),
        cmocka_unit_test(odd_json_gives_what_can_be_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
