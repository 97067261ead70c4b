/* A ROCTX library that gives every async range the same id, as one that recycles its ids may. */
#include <stdint.h>

uint64_t roctxRangeStartA(const char *name)
{
	(void)name;
	return 7;
}

void roctxRangeStop(uint64_t id)
{
	(void)id;
}
