#include "analysis/render/junit.h"

#include "analysis/reader/internal.h"
#include "analysis/render/escape.h"
#include "analysis/util/message.h"

#include <stdlib.h>
#include <string.h>

static char *valid_copy(const char *text)
{
	char *copy = allocate(3 * strlen(text) + 1, 1);

	utf8_repair(copy, text, strlen(text));
	return copy;
}

void junit_add(struct junit_suite *suite, enum junit_outcome outcome, const char *name, const char *message)
{
	*APPEND(suite->cases, suite->case_count) =
		(struct junit_case){outcome, valid_copy(name), valid_copy(message)};
}

static void put_attribute(FILE *out, const char *key, const char *value)
{
	fprintf(out, " %s=\"", key);
	put_html(out, value);
	fputc('"', out);
}

/* Some viewers show a message's attribute, and others its text. */
static void put_case(FILE *out, const struct junit_case *test, const char *suite_name)
{
	static const char *const tags[JUNIT_OUTCOMES] = {"system-out", "failure", "error", "skipped"};

	fputs("    <testcase", out);
	put_attribute(out, "classname", suite_name);
	put_attribute(out, "name", test->name);
	fprintf(out, "><%s", tags[test->outcome]);
	if (test->outcome != JUNIT_PASSED)
		put_attribute(out, "message", test->message);
	fputc('>', out);
	put_html(out, test->message);
	fprintf(out, "</%s></testcase>\n", tags[test->outcome]);
}

void junit_print(struct junit_suite *suite, FILE *out)
{
	size_t counts[JUNIT_OUTCOMES] = {0};

	for (size_t i = 0; i < suite->case_count; i++)
		counts[suite->cases[i].outcome]++;
	fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite", out);
	put_attribute(out, "name", suite->name);
	fprintf(out, " tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" skipped=\"%zu\">\n", suite->case_count,
		counts[JUNIT_FAILED], counts[JUNIT_ERROR], counts[JUNIT_SKIPPED]);
	for (size_t i = 0; i < suite->case_count; i++) {
		put_case(out, &suite->cases[i], suite->name);
		free(suite->cases[i].name);
		free(suite->cases[i].message);
	}
	fputs("  </testsuite>\n</testsuites>\n", out);
	free(suite->cases);
}
