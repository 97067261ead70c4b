/* Numbers as text. */
#pragma once

#include <stdint.h>
#include <stdio.h>

/* Returned by value, so that a call can stand in an argument list: human_time(ns).text. */
struct short_text {
	char text[40];
};

struct short_text short_format(const char *format, ...) __attribute__((format(printf, 1, 2)));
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
