/* Decodes chosen chunks into a batch, and gives events ids that do not depend on that choice. */
#include "analysis/reader/batch_tables.h"
#include "analysis/reader/chunk_reader.h"
#include "analysis/reader/task_tree.h"

#include <stdlib.h>

/* What an id is drawn from. */
enum id_space {
	IDS_OF_THREAD = 1,
	IDS_OF_INFERENCE,
	IDS_OF_CHANNEL /* and those above it */
};

struct libtrace_batch {
	struct libtrace_reader *reader;
	unsigned types;
	struct chunk_reader *chunks;
	struct tables tables;
	uint64_t seed; /* of the process's ids */

	/* An async range belongs to the chunk at which it is joined, which is the same in every read. */
	struct async_matcher matcher;
	size_t next_chunk; /* the matcher has seen those before it */
	bool catching_up;
};

/* The finaliser of SplitMix64. */
static uint64_t mix(uint64_t bits)
{
	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9ULL;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111ebULL;
	return bits ^ bits >> 31;
}

static uint64_t base_of(const struct libtrace_batch *batch, uint64_t space, uint64_t owner)
{
	return mix((batch->seed + (space << 48)) ^ owner);
}

/* The ids of one base cannot collide; those of two do so by a chance of one in 2^63 for each pair. */
static int64_t id_at(uint64_t base, int64_t number)
{
	return (int64_t)((base + (uint64_t)number) & INT64_MAX) ?: 1;
}

static int64_t inference_id(const struct libtrace_batch *batch, uint64_t number)
{
	return id_at(base_of(batch, IDS_OF_INFERENCE, 0), (int64_t)number);
}

static bool is_in(const struct libtrace_event *event, enum category category)
{
	return !strcmp(event->label->category, category_name(category));
}

static NOINLINE int64_t inference_of(const struct libtrace_batch *batch, const struct libtrace_event *span)
{
	struct libtrace_args number;

	return is_in(span, CATEGORY_ONNXIFI_BACKEND) && libtrace_args_find(&number, span, "run")
		       ? inference_id(batch, number.value.u)
		       : 0;
}

static int64_t async_id(const struct libtrace_batch *batch, uint8_t channel, uint64_t id, int64_t ts_ns)
{
	return id_at(base_of(batch, IDS_OF_CHANNEL + channel, id), ts_ns);
}

static NOINLINE int64_t node_id(const struct libtrace_batch *batch, const struct task_node *node)
{
	bool is_function = !strcmp(node->label->category, category_name(CATEGORY_PYTHON));

	return node->id
		       ? async_id(batch, is_function ? CATEGORY_PYTHON : CATEGORY_USER, node->id, node->ts_ns)
		       : id_at(base_of(batch, IDS_OF_THREAD, node->thread), node->ts_ns);
}

static int add_event(const struct libtrace_event *event, void *context)
{
	struct libtrace_batch *batch = context;
	uint64_t base = base_of(batch, IDS_OF_THREAD, event->thread);
	const struct task_node *task = batch->matcher.trace->tasks ? task_parent(event) : NULL;

	/* A backend's events may begin together, but each was recorded at a time of its own. */
	if (event->flags & LIBTRACE_ASYNC)
		return tables_add(&batch->tables, event, id_at(base, (int64_t)batch->chunks->decoder.now_ns),
				  inference_of(batch, event));
	return tables_add(&batch->tables, event, id_at(base, event->ts_ns),
			  task            ? node_id(batch, task)
			  : event->parent ? id_at(base, event->parent->ts_ns)
					  : 0);
}

static int add_joined(const struct libtrace_event *range, void *context)
{
	struct libtrace_batch *batch = context;
	const struct task_node *task = task_parent(range);

	if (batch->catching_up)
		return 0;
	/* The label may be a copy from before the tables were cleared. */
	range->label->memo = NULL;
	return tables_add(&batch->tables, range,
			  is_in(range, CATEGORY_ONNXIFI)
				  ? inference_id(batch, range->id)
				  : async_id(batch, label_of(range)->channel, range->id, range->ts_ns),
			  task ? node_id(batch, task) : 0);
}

static void rewind_to(struct libtrace_batch *batch, struct trace *trace)
{
	async_finish(&batch->matcher, true);
	batch->matcher.trace = trace;
	batch->next_chunk = 0;
	batch->seed = mix(mix(trace->capture_id + trace->process.pid) + (uint64_t)trace->process.start_ns);
}

static int decode_next(struct libtrace_batch *batch, bool catching_up)
{
	struct trace *trace = batch->matcher.trace;
	struct chunk *chunk = &trace->chunks[batch->next_chunk++];
	struct decoder *decoder = &batch->chunks->decoder;
	bool for_async = batch->chunks->matcher && chunk->flags & CHUNK_HAS_ASYNC;

	batch->catching_up = catching_up;
	decoder->types = catching_up ? 0 : batch->types;
	/* The unmatched ends that were met in catching up are another batch's. */
	decoder->unmatched = batch->matcher.unmatched = 0;
	if (chunk->kind != CHUNK_EVENTS || !(for_async || (chunk_in_window(trace, chunk) && !catching_up)))
		return 0;
	return chunk_reader_decode(batch->chunks, trace, chunk);
}

int libtrace_batch_add(struct libtrace_batch *batch, size_t process, size_t chunk)
{
	struct libtrace_reader *reader = batch->reader;
	struct trace *trace;
	int failed;

	if (chunk >= libtrace_chunk_count(reader, process))
		return reader_fail(reader, "there is no chunk %zu in process %zu", chunk, process);
	trace = reader->traces[process];
	if (!chunk && trace->overwritten_until_ns)
		reader_warn(reader, "%s: the flight recorder overwrote some of its events", trace->file_path);
	if (batch->matcher.trace != trace || batch->next_chunk > chunk)
		rewind_to(batch, trace);
	while (batch->next_chunk < chunk)
		decode_next(batch, true);
	failed = decode_next(batch, false);
	if (!failed && batch->next_chunk == trace->chunk_count)
		failed = async_finish(&batch->matcher, false);
	atomic_fetch_add(&reader->unmatched, batch->chunks->decoder.unmatched + batch->matcher.unmatched);
	return failed ? reader_fail(reader, "out of memory") : 0;
}

size_t libtrace_batch_rows(const struct libtrace_batch *batch)
{
	const struct batch_table *of = batch->tables.of;

	return of[TABLE_RANGES].count + of[TABLE_MARKS].count + of[TABLE_COUNTERS].count;
}

const struct libtrace_column *libtrace_batch_columns(struct libtrace_batch *batch)
{
	return tables_describe(&batch->tables);
}

void libtrace_batch_clear(struct libtrace_batch *batch)
{
	tables_clear(&batch->tables);
}

struct libtrace_batch *libtrace_batch_new(struct libtrace_reader *reader, unsigned types, bool with_args)
{
	struct libtrace_batch *batch = calloc(1, sizeof(*batch));

	if (!batch || !(batch->chunks = chunk_reader_new())) {
		free(batch);
		return NULL;
	}
	batch->reader = reader;
	batch->types = types & (LIBTRACE_RANGE | LIBTRACE_MARK | LIBTRACE_COUNTER);
	batch->tables.with_args = with_args;
	batch->matcher =
		(struct async_matcher){.types = LIBTRACE_RANGE, .handler = add_joined, .context = batch};
	batch->chunks->on_event = add_event;
	batch->chunks->context = batch;
	batch->chunks->matcher = types & LIBTRACE_RANGE ? &batch->matcher : NULL;
	return batch;
}

void libtrace_batch_free(struct libtrace_batch *batch)
{
	if (!batch)
		return;
	async_finish(&batch->matcher, true);
	chunk_reader_free(batch->chunks);
	tables_free(&batch->tables);
	free(batch);
}

size_t libtrace_chunk_count(const struct libtrace_reader *reader, size_t process)
{
	return process < reader->trace_count ? reader->traces[process]->chunk_count : 0;
}

const char *libtrace_file_path(const struct libtrace_reader *reader, size_t process)
{
	return process < reader->trace_count ? reader->traces[process]->file_path : NULL;
}

int libtrace_set_window(struct libtrace_reader *reader, size_t process, int64_t from_ns, int64_t to_ns)
{
	struct trace *trace;

	if (process >= reader->trace_count)
		return reader_fail(reader, "there is no process %zu", process);
	trace = reader->traces[process];
	trace->process.from_ns = trace->times.from_ns = from_ns;
	trace->process.to_ns = trace->times.to_ns = to_ns;
	return 0;
}
