/*
 * Labelled places at which a test can hold a thread. The function is hidden and libtrace.so does not define
 * it, so nothing in a program can reach it; the tests link a copy of the library that does. None is on the
 * path of an ordinary event.
 */
#pragma once

void test_point_reached(const char *label) __attribute__((weak, visibility("hidden")));

#define TEST_POINT(label) (test_point_reached ? test_point_reached(label) : (void)0)
