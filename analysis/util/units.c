#include "analysis/util/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

struct short_text short_format(const char *format, ...)
{
	struct short_text out;
	va_list args;

	va_start(args, format);
	vsnprintf(out.text, sizeof(out.text), format, args);
	va_end(args);
	return out;
}

static struct short_text scaled(double value, double step, const char *const *units)
{
	int decimals = 0;

	for (; fabs(value) >= 999.5 && units[1]; units++) {
		value /= step;
		decimals = fabs(value) < 9.995 ? 2 : fabs(value) < 99.95 ? 1 : 0;
	}
	return short_format("%.*f %s", decimals, value, *units);
}

struct short_text human_time(double ns)
{
	return scaled(ns, 1000, (const char *const[]){"ns", "µs", "ms", "s", NULL});
}

struct short_text human_bytes(double bytes)
{
	return scaled(bytes, 1024, (const char *const[]){"B", "KiB", "MiB", "GiB", "TiB", NULL});
}

const char *unit_of_key(const char *key)
{
	return strrchr(key, '_') ? strrchr(key, '_') + 1 : key;
}

struct short_text human_value(const char *key, double value)
{
	const char *unit = unit_of_key(key);

	if (!strcmp(unit, "bytes") || !strcmp(unit, "ns"))
		return unit[0] == 'b' ? human_bytes(value) : human_time(value);
	return short_format(value >= 1e5 && value < 1e15 ? "%.0f" : "%.5g", value);
}

struct short_text human_count(uint64_t count)
{
	struct short_text out;
	char digits[24];
	int left = snprintf(digits, sizeof(digits), "%" PRIu64, count);
	char *at = out.text;

	for (const char *digit = digits; left; digit++) {
		*at++ = *digit;
		if (--left && left % 3 == 0)
			*at++ = ',';
	}
	*at = '\0';
	return out;
}

struct short_text exact_number(double value)
{
	struct short_text out = {"nan"};

	for (int digits = 15; digits <= 17 && !isnan(value); digits++) {
		out = short_format("%.*g", digits, value);
		if (strtod(out.text, NULL) == value)
			break;
	}
	return out;
}

void put_integer(FILE *out, int64_t value)
{
	uint64_t magnitude = value < 0 ? -(uint64_t)value : (uint64_t)value;
	char digits[21];
	char *at = digits + sizeof(digits);

	do
		*--at = (char)('0' + magnitude % 10);
	while (magnitude /= 10);
	if (value < 0)
		*--at = '-';
	fwrite_unlocked(at, 1, (size_t)(digits + sizeof(digits) - at), out);
}
