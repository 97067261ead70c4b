#include "analysis/util/units.h"

#include "analysis/render/escape.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static struct short_text scaled(double value, double step, const char *const *units)
{
	struct short_text out;
	int decimals = 0;

	for (; fabs(value) >= 999.5 && units[1]; units++) {
		value /= step;
		decimals = fabs(value) < 9.995 ? 2 : fabs(value) < 99.95 ? 1 : 0;
	}
	snprintf(out.text, sizeof(out.text), "%.*f %s", decimals, value, *units);
	return out;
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
	struct short_text out;

	if (!strcmp(unit, "bytes") || !strcmp(unit, "ns"))
		return unit[0] == 'b' ? human_bytes(value) : human_time(value);
	snprintf(out.text, sizeof(out.text), value >= 1e5 && value < 1e15 ? "%.0f" : "%.5g", value);
	return out;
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
		snprintf(out.text, sizeof(out.text), "%.*g", digits, value);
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

void put_json_number(FILE *out, double value)
{
	fputs_unlocked(isfinite(value) ? exact_number(value).text
		       : isnan(value)  ? "\"NaN\""
		       : value > 0     ? "\"Infinity\""
				       : "\"-Infinity\"",
		       out);
}

bool arg_as_number(const struct libtrace_args *arg, double *number)
{
	*number = arg->type == LIBTRACE_ARG_DOUBLE   ? arg->value.d
		  : arg->type == LIBTRACE_ARG_SIGNED ? (double)arg->value.i
						     : (double)arg->value.u;
	return arg->type != LIBTRACE_ARG_STRING;
}

void put_json_arg_value(FILE *out, const struct libtrace_args *arg)
{
	switch (arg->type) {
	case LIBTRACE_ARG_STRING:
		put_json_string(out, arg->text);
		break;
	case LIBTRACE_ARG_SIGNED:
		put_integer(out, arg->value.i);
		break;
	case LIBTRACE_ARG_UNSIGNED:
		fprintf(out, "%" PRIu64, arg->value.u);
		break;
	case LIBTRACE_ARG_DOUBLE:
		put_json_number(out, arg->value.d);
		break;
	case LIBTRACE_ARG_POINTER:
		fprintf(out, "\"0x%" PRIx64 "\"", arg->value.u);
		break;
	case LIBTRACE_ARG_BOOL:
		fputs_unlocked(arg->value.u ? "true" : "false", out);
		break;
	}
}

size_t put_json_args(FILE *out, const struct libtrace_event *event)
{
	struct libtrace_args arg;
	size_t count = 0;

	for (libtrace_args_begin(&arg, event); libtrace_args_next(&arg);) {
		if (count++)
			putc_unlocked(',', out);
		put_json_string(out, arg.key);
		putc_unlocked(':', out);
		put_json_arg_value(out, &arg);
	}
	return count;
}
