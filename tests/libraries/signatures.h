/* A library with every awkward kind of signature. Each function adds 1 to errno. */
#pragma once

struct small {
	long whole;
	double real;
};

struct large {
	long parts[5];
};

int take_none(void);
void give_none(int *out);
long take_eight(long a, long b, long c, long d, long e, long f, long g, long h);
long take_twelve(char a, short b, int c, long d, long e, long f, long g, long h, char i, short j, int k,
		 long l);
double take_reals(double a, float b, int c, double d, double e, double f, double g, double h, double i,
		  float j);
float give_float(float (*apply)(float), float x);
float (*give_function(float (*apply)(float)))(float);
struct small swap_small(struct small value);
struct large add_large(int before, struct large value, int after);
int a_name_of_sixty_letters_which_is_longer_than_any_real_symbol(const char *text);
int only_by_link(int x);
