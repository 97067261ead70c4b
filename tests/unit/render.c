/* One answer in every format: a cell is added once, and a program's text stays text. */
#include "analysis/render/answer.h"
#include "suite.h"

#include <locale.h>

static void expect(enum format format, const char *name, const char *wanted)
{
	struct text_stream written;
	struct answer answer;
	struct table *table;

	ck_assert_ptr_nonnull(setlocale(LC_CTYPE, "C.UTF-8"));
	answer_begin(&answer, format);
	table = table_new(&answer, TABLE_ON_ONE_LINE);
	row_begin(table, FOR_ALL);
	row_add(table, "name", "name", value_text(name));
	row_add(table, "total", "total_ns", value_duration(1500000));
	row_add(table, "rank", "rank", known_if(false, value_integer(0)));
	row_add(table, "calls", NULL, value_count(1234));
	row_add(table, NULL, "open", value_flag(true));
	answer_show(&answer, NULL, table);
	answer_field(&answer, "rows", value_table(table));
	answer.csv = table;
	answer.suite = "suite";
	answer_case(&answer, CASE_FAILED, name, "slow");
	answer_write(&answer, text_stream_open(&written));
	ck_assert_msg(strstr(text_stream_close(&written), wanted), "%.500s lacks %s", written.text, wanted);
	free(written.text);
	answer_free(&answer);
}

START_TEST(each_format_writes_a_value_by_its_type)
{
	expect(FORMAT_TEXT, "step", "name    total  rank  calls\nstep  1.50 ms     -  1,234\n");
	expect(FORMAT_MARKDOWN, "step", "| step | 1.50 ms | - | 1,234 |\n");
	expect(FORMAT_HTML, "step", ">1.50 ms</td>");
	expect(FORMAT_JSON, "step", "[{\"name\":\"step\",\"total_ns\":1500000,\"rank\":null,\"open\":true}]");
	expect(FORMAT_CSV, "step", "name,total_ns,rank,open\nstep,1500000,,");
}

START_TEST(a_name_stays_text)
{
	expect(FORMAT_TEXT, "\x1b[2J", "\\x1b[2J");
	expect(FORMAT_MARKDOWN, "a|<b>*_c_\n", "a\\|&lt;b&gt;\\*_c\\_\\n");
	expect(FORMAT_HTML, "<b>&", "&#60;b&#62;&#38;");
	expect(FORMAT_JSON, "\"\\\n\x7fé", "\"\\\"\\\\\\u000a\\u007fé\"");
	expect(FORMAT_CSV, "a,\"b\"", "\n\"a,\"\"b\"\"\",");
	expect(FORMAT_CSV, " =1+1", "\n' =1+1,");
	expect(FORMAT_JUNIT, "\"<", "name=\"&#34;&#60;\"");
}

START_TEST(a_format_is_found_as_people_type_it)
{
	ck_assert_int_eq(format_named(" JSON "), FORMAT_JSON);
	ck_assert_int_eq(format_named("junit"), FORMAT_JUNIT);
	ck_assert_int_eq(format_named("perfetto"), FORMAT_TEXT);
}

RUN_SUITE("render", each_format_writes_a_value_by_its_type, a_name_stays_text,
	  a_format_is_found_as_people_type_it)
