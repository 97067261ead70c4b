/* Tells the model what a trace's files lack, from the heads of its chunks. */
#include "analysis/reader/for_model.h"
#include "analysis/reader/internal.h"

struct file_faults reader_file_faults(const struct libtrace_reader *reader, size_t process)
{
	const struct trace *trace = reader->traces[process];
	bool was_saved = trace->flags & (FILE_CLEAN_EXIT | FILE_RINGS_FOLDED) || trace->process.has_status;

	return (struct file_faults){trace->damaged, trace->lost_rings,
				    trace->is_flight && !trace->has_circle && !was_saved &&
					    !trace->process.live};
}

/* Between chunks whose sequence skips some. */
static void each_skipped(const struct trace *trace, stretch_taker *take, void *context)
{
	int64_t kept_until_ns = INT64_MIN;
	uint32_t sequence = 0;

	for (size_t i = 0; i < trace->chunk_count; i++) {
		const struct chunk *chunk = &trace->chunks[i];
		int64_t resumed_ns =
			(int64_t)(chunk->first_ns < chunk->drained_ns ? chunk->first_ns : chunk->drained_ns);

		if (chunk->kind != CHUNK_EVENTS)
			continue;
		/* The chunks of one drain hold different threads, so their times may overlap. */
		if (chunk->sequence > sequence + 1 && resumed_ns < kept_until_ns)
			take(resumed_ns, kept_until_ns, 1, context);
		else if (chunk->sequence > sequence + 1)
			take(kept_until_ns, resumed_ns, 1, context);
		sequence = chunk->sequence;
		if (chunk->last_ns)
			kept_until_ns = (int64_t)chunk->last_ns;
	}
}

void reader_each_overwritten(const struct libtrace_reader *reader, size_t process, stretch_taker *take,
			     void *context)
{
	if (reader->traces[process]->is_flight)
		each_skipped(reader->traces[process], take, context);
}

void reader_each_damaged(const struct libtrace_reader *reader, size_t process, stretch_taker *take,
			 void *context)
{
	const struct trace *trace = reader->traces[process];

	if (!trace->is_flight)
		each_skipped(trace, take, context);
	for (const struct chunk *chunk = trace->chunks; chunk < trace->chunks + trace->chunk_count; chunk++)
		if (chunk->kind == CHUNK_EVENTS && chunk->damaged && chunk->last_ns)
			take((int64_t)chunk->reach_ns, (int64_t)chunk->last_ns, 1, context);
}

/* A chunk has the count as it was written, so a rise lies between the drains before and after its own. */
void reader_each_dropped(const struct libtrace_reader *reader, size_t process, stretch_taker *take,
			 void *context)
{
	const struct trace *trace = reader->traces[process];
	int64_t drain_ns = INT64_MIN;
	int64_t from_ns = INT64_MIN;
	uint64_t counted = 0;
	uint64_t taken = 0;

	for (size_t i = 0; i < trace->chunk_count && !trace->is_imported; i++) {
		const struct chunk *chunk = &trace->chunks[i];

		if (chunk->kind != CHUNK_EVENTS)
			continue;
		if ((int64_t)chunk->drained_ns > drain_ns) {
			if (counted == taken) {
				from_ns = drain_ns;
			} else if (chunk->dropped <= counted) {
				take(from_ns, (int64_t)chunk->drained_ns, counted - taken, context);
				taken = counted;
				from_ns = drain_ns;
			}
			drain_ns = (int64_t)chunk->drained_ns;
		}
		counted = chunk->dropped > counted ? chunk->dropped : counted;
	}
	if (trace->process.dropped > taken)
		take(from_ns, INT64_MAX, trace->process.dropped - taken, context);
}
