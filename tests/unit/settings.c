#include "common/settings.h"

#include "suite.h"

static struct settings settings;
static struct setting_problem problem;

START_TEST(every_default_is_valid)
{
	settings_init(&settings);
#define X(name, value, fallback, meaning)                                          \
	ck_assert(!settings_apply(&settings, SETTING_##name, fallback, &problem)); \
	ck_assert_int_eq(setting_named(span_of(#name)), SETTING_##name);
	SETTING_TABLE(X)
#undef X
	ck_assert_uint_eq(settings.buffer_bytes, 1 << 20);
	ck_assert_uint_eq(settings.max_bytes, 4ULL << 30);
	ck_assert_int_eq(setting_named(span_of("OUTPUT")), SETTING_COUNT);
}

START_TEST(empty_and_bad_values_change_nothing)
{
	char long_path[SETTING_PATH_BYTES + 1] = {0};

	memset(long_path, 'x', SETTING_PATH_BYTES);
	settings_init(&settings);
	ck_assert(!settings_apply(&settings, SETTING_ON_FULL, " DROP ", &problem));
	ck_assert(!settings_apply(&settings, SETTING_ON_FULL, " ", &problem));
	ck_assert(settings_apply(&settings, SETTING_ON_FULL, "block", &problem));
	ck_assert(span_is(problem.value, "block") && settings.drop_when_full);
	ck_assert(settings_apply(&settings, SETTING_BUFFER, "0", &problem));
	ck_assert(settings_apply(&settings, SETTING_OUT, long_path, &problem));
	ck_assert_str_eq(settings.out, "./libtrace-out");
}

RUN_SUITE("settings", every_default_is_valid, empty_and_bad_values_change_nothing)
