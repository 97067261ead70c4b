/* The depths and ids that a program is told when it has no ROCTX library. */
#pragma once

#include <stdint.h>

int roctx_absent_push(void);
int roctx_absent_pop(void);
uint64_t roctx_absent_start(void);
