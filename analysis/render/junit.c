/* A gate's answer as JUnit XML, which CI systems show as tests. */
#include "analysis/render/answer.h"
#include "analysis/render/html.h"

static void put_attribute(FILE *out, const char *key, const char *value)
{
	fprintf(out, " %s=\"", key);
	put_html(out, value);
	fputc('"', out);
}

/* Some viewers show a message's attribute, and others its text. */
static void put_case(FILE *out, const struct test_case *test, const char *suite)
{
	static const char *const tags[CASE_OUTCOMES] = {"system-out", "failure", "error", "skipped"};

	fputs("    <testcase", out);
	put_attribute(out, "classname", suite);
	put_attribute(out, "name", test->name);
	fprintf(out, "><%s", tags[test->outcome]);
	if (test->outcome != CASE_PASSED)
		put_attribute(out, "message", test->message);
	fputc('>', out);
	put_html(out, test->message);
	fprintf(out, "</%s></testcase>\n", tags[test->outcome]);
}

void render_junit(const struct answer *answer, FILE *out)
{
	size_t counts[CASE_OUTCOMES] = {0};

	for (size_t i = 0; i < answer->case_count; i++)
		counts[answer->cases[i].outcome]++;
	fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite", out);
	put_attribute(out, "name", answer->suite);
	fprintf(out, " tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" skipped=\"%zu\">\n", answer->case_count,
		counts[CASE_FAILED], counts[CASE_ERROR], counts[CASE_SKIPPED]);
	for (size_t i = 0; i < answer->case_count; i++)
		put_case(out, &answer->cases[i], answer->suite);
	fputs("  </testsuite>\n</testsuites>\n", out);
}
