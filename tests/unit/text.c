/* A program's text on its way out: UTF-8 repair, widths and units. */
#include "analysis/util/units.h"
#include "analysis/util/visible.h"
#include "common/utf8.h"
#include "suite.h"

#include <locale.h>

#define BAD "\xef\xbf\xbd"

static char result[256];

static const char *repaired(const char *text)
{
	utf8_repair(result, text, strlen(text));
	return result;
}

START_TEST(utf8)
{
	ck_assert_str_eq(repaired("aé日\xf4\x8f\xbf\xbf"), "aé日\xf4\x8f\xbf\xbf");
	ck_assert_str_eq(repaired("\xc0\xaf"), BAD BAD);                 /* overlong */
	ck_assert_str_eq(repaired("\xed\xa0\x80"), BAD BAD BAD);         /* a surrogate */
	ck_assert_str_eq(repaired("\xf4\x90\x80\x80"), BAD BAD BAD BAD); /* past the last character */
	ck_assert_str_eq(repaired("\xe6\x97x\xe6\x97"), BAD "x" BAD);    /* cut short */
}

START_TEST(terminal_columns)
{
	ck_assert_ptr_nonnull(setlocale(LC_CTYPE, "C.UTF-8"));
	ck_assert_uint_eq(put_terminal(NULL, "é日本"), 5);
	ck_assert_uint_eq(put_terminal(NULL, "\x1b\xc2\x9b"), strlen("\\x1b\\x9b"));
}

static void expect(struct short_text got, const char *wanted)
{
	ck_assert_str_eq(got.text, wanted);
}

START_TEST(units)
{
	expect(human_time(999), "999 ns");
	expect(human_time(999600), "1.00 ms");
	expect(human_time(12345), "12.3 µs");
	expect(human_bytes(1536), "1.50 KiB");
	expect(human_count(UINT64_MAX), "18,446,744,073,709,551,615");
	expect(exact_number(0.1), "0.1");
}

RUN_SUITE("text", utf8, terminal_columns, units)
