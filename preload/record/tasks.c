#include "preload/record/tasks.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

uint64_t task_range_start(const struct annotated *start, annotation_reader read,
			  const struct task_place *place)
{
	static _Atomic uint64_t starts = 1ULL << 62;
	uint64_t id = atomic_fetch_add(&starts, 1) + 1;

	annotated_record_generally(start, read, id);
	return id;
}

void task_range_stop(const struct annotated *stop, annotation_reader read, uint64_t id, const void *task,
		     uint64_t innermost)
{
	annotated_record_generally(stop, read, id);
}

void task_range_adopt_next(uint8_t channel, uint64_t id)
{
}
