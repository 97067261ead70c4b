/* Linked into a copy of libtrace.so, it passes each test point on to the program. */
#include "runtime/test_point.h"

void at_test_point(const char *label) __attribute__((weak, visibility("default")));

void test_point_reached(const char *label)
{
	if (at_test_point)
		at_test_point(label);
}
