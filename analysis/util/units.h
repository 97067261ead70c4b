/* Numbers and arguments as text. */
#pragma once

#include "libtrace/reader.h"

#include <stdio.h>

/* Returned by value, so that a call can stand in an argument list: human_time(ns).text. */
struct short_text {
	char text[40];
};

/* Three significant digits and a unit. */
struct short_text human_time(double ns);
struct short_text human_bytes(double bytes);
/* The last word of a counter's key: "ns" for "wait_ns". */
const char *unit_of_key(const char *key);
/* A key that ends in `bytes` or `ns` gets that unit. */
struct short_text human_value(const char *key, double value);
/* With thousands separated. */
struct short_text human_count(uint64_t count);
/* The fewest digits that read back as the same value; nan, inf or -inf if it is not finite. */
struct short_text exact_number(double value);

void put_integer(FILE *out, int64_t value);
/* NaN and the infinities are strings. */
void put_json_number(FILE *out, double value);
/* False for a string. */
bool arg_as_number(const struct libtrace_args *arg, double *number);
void put_json_arg_value(FILE *out, const struct libtrace_args *arg);
/* The members of an object, without its braces. Returns how many. */
size_t put_json_args(FILE *out, const struct libtrace_event *event);
