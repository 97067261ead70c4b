/* Runs decoders over the chunks: in order, or side by side. */
#include "analysis/reader/chunk_reader.h"
#include "analysis/reader/for_model.h"

#include <stdlib.h>

struct read_task {
	struct libtrace_reader *reader;
	unsigned types;
	libtrace_handler handler;
	int (*read)(struct chunk_reader *chunks, struct read_task *task); /* each worker's job, if any */
	const struct process_groups *groups;                              /* for read_groups() */
	pthread_mutex_t lock;                                             /* guards the place below */
	pthread_cond_t group_ended;
	size_t groups_begun;
	size_t groups_ended;
	size_t next_trace;
	size_t next_part; /* 0 is the trace's async ranges; n is its chunk n - 1 */
	_Atomic int result;
	uint64_t chunks_begun; /* under the reader's message_lock */
	uint64_t chunk_count;
};

struct worker {
	struct read_task *task;
	void *context;
	pthread_t thread;
};

static bool has_async(const struct trace *trace, const struct chunk *chunk)
{
	return chunk->kind == CHUNK_EVENTS && chunk->flags & CHUNK_HAS_ASYNC &&
	       (trace->async_from_ns <= 0 || chunk->last_ns >= (uint64_t)trace->async_from_ns);
}

static bool is_needed(const struct trace *trace, const struct chunk *chunk)
{
	return has_async(trace, chunk) || (chunk->kind == CHUNK_EVENTS && chunk_in_window(trace, chunk));
}

void libtrace_on_progress(struct libtrace_reader *reader, libtrace_progress_handler handler, void *context)
{
	reader->progress = handler;
	reader->progress_context = context;
}

static void tell_progress(struct read_task *task, bool finished)
{
	struct libtrace_reader *reader = task->reader;

	if (!reader->progress || !task->read)
		return;
	pthread_mutex_lock(&reader->message_lock);
	reader->progress(finished ? task->chunk_count : task->chunks_begun++, task->chunk_count,
			 reader->progress_context);
	pthread_mutex_unlock(&reader->message_lock);
}

static void begin_task(struct read_task *task)
{
	struct libtrace_reader *reader = task->reader;

	atomic_store(&reader->unmatched, 0);
	for (size_t i = 0; reader->progress && i < reader->trace_count; i++)
		for (size_t j = 0; j < reader->traces[i]->chunk_count; j++)
			task->chunk_count += is_needed(reader->traces[i], &reader->traces[i]->chunks[j]);
}

static int read_chunk(struct chunk_reader *chunks, struct read_task *task, struct trace *trace,
		      struct chunk *chunk)
{
	if (!is_needed(trace, chunk))
		return 0;
	tell_progress(task, false);
	return chunk_reader_decode(chunks, trace, chunk);
}

/* With `async_only`, it leaves all else to whoever decodes the same chunks one by one. */
static int read_trace(struct chunk_reader *chunks, struct read_task *task, struct trace *trace,
		      bool async_only)
{
	struct async_matcher matcher = {
		.trace = trace, .types = task->types, .handler = task->handler, .context = chunks->context};
	uint64_t unmatched = chunks->decoder.unmatched;
	int result = 0;
	int finished;

	chunks->decoder.types = async_only ? 0 : task->types;
	chunks->matcher = task->types & (LIBTRACE_RANGE | LIBTRACE_UNMATCHED) ? &matcher : NULL;
	for (size_t i = 0; i < trace->chunk_count && !result; i++)
		if (!async_only)
			result = read_chunk(chunks, task, trace, &trace->chunks[i]);
		else if (chunks->matcher && has_async(trace, &trace->chunks[i]))
			result = chunk_reader_decode(chunks, trace, &trace->chunks[i]);
	finished = async_finish(&matcher, result);
	chunks->decoder.types = task->types;
	chunks->matcher = NULL;
	if (async_only)
		chunks->decoder.unmatched = unmatched;
	chunks->decoder.unmatched += matcher.unmatched;
	return result ? result : finished;
}

int trace_read_alone(struct trace *trace, bool async_only, libtrace_handler handler, void *context)
{
	struct read_task task = {.reader = trace->reader, .types = LIBTRACE_RANGE, .handler = handler};
	struct chunk_reader *chunks = chunk_reader_new();
	int result;

	if (!chunks)
		return reader_fail(trace->reader, "out of memory");
	chunks->on_event = handler;
	chunks->context = context;
	result = read_trace(chunks, &task, trace, async_only);
	chunk_reader_free(chunks);
	return result;
}

static int read_in_order(struct chunk_reader *chunks, struct read_task *task)
{
	int result = 0;

	for (size_t i = 0; i < task->reader->trace_count && !result; i++)
		result = read_trace(chunks, task, task->reader->traces[i], false);
	return result;
}

static struct trace *take_part(struct read_task *task, size_t *part)
{
	struct trace *trace = NULL;

	pthread_mutex_lock(&task->lock);
	if (task->next_trace < task->reader->trace_count && !atomic_load(&task->result)) {
		trace = task->reader->traces[task->next_trace];
		*part = task->next_part++;
		if (*part == trace->chunk_count) {
			task->next_trace++;
			task->next_part = 0;
		}
	}
	pthread_mutex_unlock(&task->lock);
	return trace;
}

static int read_parts(struct chunk_reader *chunks, struct read_task *task)
{
	struct trace *trace;
	int result = 0;
	size_t part;

	while (!result && (trace = take_part(task, &part)))
		result = part ? read_chunk(chunks, task, trace, &trace->chunks[part - 1])
			      : read_trace(chunks, task, trace, true);
	return result;
}

static int read_groups(struct chunk_reader *chunks, struct read_task *task)
{
	const struct process_groups *groups = task->groups;
	int result = 0;

	pthread_mutex_lock(&task->lock);
	while (!result && !task->result && task->groups_begun < groups->count) {
		size_t group = task->groups_begun++;
		int ended;

		pthread_mutex_unlock(&task->lock);
		chunks->context = groups->begin(groups->context);
		for (size_t i = 0; i < task->reader->trace_count && !result; i++)
			if (groups->of_process[i] == group)
				result = read_trace(chunks, task, task->reader->traces[i], false);
		pthread_mutex_lock(&task->lock);
		while (task->groups_ended != group)
			pthread_cond_wait(&task->group_ended, &task->lock);
		ended = groups->end(chunks->context, groups->context);
		result = result ?: ended;
		task->groups_ended++;
		pthread_cond_broadcast(&task->group_ended);
	}
	pthread_mutex_unlock(&task->lock);
	return result;
}

static void *work(void *argument)
{
	struct worker *worker = argument;
	struct read_task *task = worker->task;
	struct chunk_reader *chunks = chunk_reader_new();
	int result;

	if (chunks) {
		chunks->decoder.types = task->types;
		chunks->on_event = task->handler;
		chunks->context = worker->context;
		result = task->read(chunks, task);
		atomic_fetch_add(&task->reader->unmatched, chunks->decoder.unmatched);
		chunk_reader_free(chunks);
	} else {
		result = reader_fail(task->reader, "out of memory");
	}
	atomic_compare_exchange_strong(&task->result, &(int){0}, result);
	return NULL;
}

/* The calling thread is the first of them. */
static int read_on_workers(struct read_task task, void *const *contexts, size_t workers)
{
	struct worker *crew = calloc(workers, sizeof(*crew));
	size_t started = 1;

	if (!crew)
		return reader_fail(task.reader, "out of memory");
	task.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	task.group_ended = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
	begin_task(&task);
	for (size_t i = 0; i < workers; i++)
		crew[i] = (struct worker){.task = &task, .context = contexts ? contexts[i] : NULL};
	while (started < workers && !pthread_create(&crew[started].thread, NULL, work, &crew[started]))
		started++;
	work(&crew[0]);
	while (--started)
		pthread_join(crew[started].thread, NULL);
	free(crew);
	tell_progress(&task, true);
	return task.result;
}

int libtrace_read_parallel(struct libtrace_reader *reader, unsigned types, libtrace_handler handler,
			   void *const *contexts, size_t workers)
{
	struct read_task task = {.reader = reader, .types = types, .handler = handler};

	task.read = workers > 1 ? read_parts : read_in_order;
	return workers ? read_on_workers(task, contexts, workers) : reader_fail(reader, "no workers");
}

int libtrace_read(struct libtrace_reader *reader, unsigned types, libtrace_handler handler, void *context)
{
	return libtrace_read_parallel(reader, types, handler, &context, 1);
}

int reader_read_groups(struct libtrace_reader *reader, unsigned types, libtrace_handler handler,
		       const struct process_groups *groups, size_t workers)
{
	struct read_task task = {.reader = reader, .types = types, .handler = handler, .groups = groups};

	task.read = read_groups;
	return read_on_workers(task, NULL, workers);
}
