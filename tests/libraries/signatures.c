#include "signatures.h"

#include <errno.h>
#include <stddef.h>
#include <string.h>

/* The numbers as the digits of one, so that each shows in its place. */
#define DIGITS(...) digits((const double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}) / sizeof(double))

static double digits(const double *numbers, size_t count)
{
	double sum = 0;

	errno++;
	for (size_t i = 0; i < count; i++)
		sum = sum * 10 + numbers[i];
	return sum;
}

int take_none(void)
{
	return (int)DIGITS(4, 2);
}

void give_none(int *out)
{
	*out = (int)DIGITS(7);
}

long take_eight(long a, long b, long c, long d, long e, long f, long g, long h)
{
	return (long)DIGITS(a, b, c, d, e, f, g, h);
}

long take_twelve(char a, short b, int c, long d, long e, long f, long g, long h, char i, short j, int k,
		 long l)
{
	return (long)DIGITS(a, b, c, d, e, f, g, h, i, j, k, l);
}

double take_reals(double a, float b, int c, double d, double e, double f, double g, double h, double i,
		  float j)
{
	return DIGITS(a, b, c, d, e, f, g, h, i, j);
}

float give_float(float (*apply)(float), float x)
{
	return (float)DIGITS(apply(x));
}

float (*give_function(float (*apply)(float)))(float)
{
	return apply;
}

struct small swap_small(struct small value)
{
	return (struct small){(long)DIGITS(value.real), (double)value.whole};
}

struct large add_large(int before, struct large value, int after)
{
	value.parts[4] = (long)DIGITS(before, value.parts[4], after);
	return value;
}

int a_name_of_sixty_letters_which_is_longer_than_any_real_symbol(const char *text)
{
	return (int)DIGITS(strlen(text));
}

int only_by_link(int x)
{
	return (int)DIGITS(x);
}
