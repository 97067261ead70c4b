#include "common/parse.h"

#include "suite.h"

#define REFUSED UINT64_MAX

static uint64_t parsed(bool (*parse)(struct span, uint64_t *), const char *text)
{
	uint64_t value;

	return parse(span_of(text), &value) ? value : REFUSED;
}

START_TEST(sizes)
{
	ck_assert_uint_eq(parsed(parse_size, "4096"), 4096);
	ck_assert_uint_eq(parsed(parse_size, " 64K\r\n"), 65536);
	ck_assert_uint_eq(parsed(parse_size, "1.5 mib"), 3 << 19);
	ck_assert_uint_eq(parsed(parse_size, "8388607t"), 8388607ULL << 40);
}

START_TEST(durations)
{
	ck_assert_uint_eq(parsed(parse_duration, "1.5S"), 1500000000);
	ck_assert_uint_eq(parsed(parse_duration, ".25 µs"), 250);
	ck_assert_uint_eq(parsed(parse_duration, "2min"), 120000000000);
	ck_assert_uint_eq(parsed(parse_duration, "0"), 0);
	ck_assert_uint_eq(parsed(parse_duration, "5"), REFUSED);
}

START_TEST(nonsense_and_overflow_are_refused)
{
	static const char *const texts[] = {"",    ".",    "k",        "-1",       "1.2.3",
					    "1 2", "0x10", "8388608t", "9999999h", "18446744073709551616"};

	for (size_t i = 0; i < COUNT_OF(texts); i++) {
		ck_assert_uint_eq(parsed(parse_size, texts[i]), REFUSED);
		ck_assert_uint_eq(parsed(parse_duration, texts[i]), REFUSED);
		ck_assert_uint_eq(parsed(parse_count, texts[i]), REFUSED);
	}
	ck_assert_uint_eq(parsed(parse_count, "1.5"), REFUSED);
}

START_TEST(switches)
{
	bool on = false;

	ck_assert(parse_switch(span_of(" TRUE"), &on) && on);
	ck_assert(!parse_switch(span_of("o"), &on) && on);
	ck_assert(parse_switch(span_of("Off"), &on) && !on);
}

START_TEST(categories)
{
	category_set set = categories_by_default();
	struct span bad;

	ck_assert_ptr_null(parse_categories(span_of("+Host, -process_*,"), &set, &bad));
	ck_assert(set & CATEGORY_BIT(CATEGORY_HOST) && set & CATEGORY_BIT(CATEGORY_ROCTX));
	ck_assert(!(set & CATEGORIES_OF_PROCESS));
	ck_assert_ptr_nonnull(parse_categories(span_of("gpu, rocm_roctx"), &set, &bad));
	ck_assert(span_is(bad, "gpu"));
	ck_assert_uint_eq(set, CATEGORY_BIT(CATEGORY_ROCTX));
}

RUN_SUITE("parse", sizes, durations, nonsense_and_overflow_are_refused, switches, categories)
