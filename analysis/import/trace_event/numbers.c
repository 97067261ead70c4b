#include "analysis/import/trace_event/conversion.h"

#include <errno.h>
#include <stdlib.h>

enum {
	DIGITS_KEPT = 30,
	EXPONENT_MAX = 1000
};

/* `digits` times ten to the `exponent`. */
struct decimal {
	unsigned __int128 digits;
	long exponent;
};

/* Returns where they end, or NULL if there are none. */
static const char *take_digits(const char *at, struct decimal *number)
{
	bool in_fraction = false;
	bool has_digits = false;

	for (int kept = 0; (*at >= '0' && *at <= '9') || (*at == '.' && !in_fraction); at++) {
		if (*at == '.') {
			in_fraction = true;
		} else if (kept < DIGITS_KEPT) {
			number->digits = 10 * number->digits + (unsigned)(*at - '0');
			number->exponent -= in_fraction;
			kept += number->digits > 0;
			has_digits = true;
		} else {
			number->exponent += !in_fraction;
		}
	}
	return has_digits ? at : NULL;
}

/* A double would put the times of today on a grid of 256 ns. */
bool parse_microseconds(const char *text, int64_t *ns)
{
	struct span span = span_of(text);
	bool is_negative = span.text[0] == '-';
	struct decimal number = {.exponent = 3};
	char *end = (char *)take_digits(span.text + is_negative, &number);
	long exponent = end && (*end == 'e' || *end == 'E') ? strtol(end + 1, &end, 10) : 0;

	if (end != span.text + span.size || exponent > EXPONENT_MAX || exponent < -EXPONENT_MAX)
		return false;
	for (number.exponent += exponent; number.exponent < 0; number.exponent++)
		number.digits = (number.digits + (number.exponent == -1 ? 5 : 0)) / 10;
	for (; number.exponent && number.digits <= INT64_MAX; number.exponent--)
		number.digits *= 10;
	if (number.digits > INT64_MAX)
		return false;
	*ns = is_negative ? -(int64_t)number.digits : (int64_t)number.digits;
	return true;
}

bool parse_arg_number(const char *text, locale_t c_locale, struct arg *arg)
{
	struct span span = span_of(text);
	struct arg number;
	char *end;

	errno = 0;
	number = span.text[0] == '-' ? arg_signed("", strtoll(text, &end, 10))
				     : arg_unsigned("", strtoull(text, &end, 10));
	if (errno || end != span.text + span.size)
		number = arg_double("", strtod_l(text, &end, c_locale));
	else if (number.bits <= INT64_MAX)
		number.type = ARG_SIGNED;
	if (!span.size || end != span.text + span.size)
		return false;
	arg->type = number.type;
	arg->bits = number.bits;
	return true;
}
