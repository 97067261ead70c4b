/* Runs decoders over the chunks: in order, or side by side. */
#include "analysis/reader/chunk_reader.h"
#include "analysis/reader/for_model.h"

#include <stdlib.h>

struct job {
	struct libtrace_reader *reader;
	unsigned types;
	libtrace_handler handler;
	int (*read)(struct chunk_reader *chunks, struct job *job); /* what each worker does */
	const struct process_groups *groups;                       /* for read_groups() */
	pthread_mutex_t lock;                                      /* guards the place below */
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
	struct job *job;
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

static void tell_progress(struct job *job, bool finished)
{
	struct libtrace_reader *reader = job->reader;

	if (!reader->progress)
		return;
	pthread_mutex_lock(&reader->message_lock);
	reader->progress(finished ? job->chunk_count : job->chunks_begun++, job->chunk_count,
			 reader->progress_context);
	pthread_mutex_unlock(&reader->message_lock);
}

static void begin_job(struct job *job)
{
	struct libtrace_reader *reader = job->reader;

	atomic_store(&reader->unmatched, 0);
	for (size_t i = 0; reader->progress && i < reader->trace_count; i++)
		for (size_t j = 0; j < reader->traces[i]->chunk_count; j++)
			job->chunk_count += is_needed(reader->traces[i], &reader->traces[i]->chunks[j]);
}

static int read_chunk(struct chunk_reader *chunks, struct job *job, struct trace *trace, struct chunk *chunk)
{
	if (!is_needed(trace, chunk))
		return 0;
	tell_progress(job, false);
	return chunk_reader_decode(chunks, trace, chunk);
}

/* With `async_only`, it leaves all else to whoever decodes the same chunks one by one. */
static int read_trace(struct chunk_reader *chunks, struct job *job, struct trace *trace, bool async_only)
{
	struct async_matcher matcher = {
		.trace = trace, .handler = job->handler, .context = chunks->decoder.context};
	uint64_t unmatched = chunks->decoder.unmatched;
	int result = 0;
	int finished;

	chunks->decoder.types = async_only ? 0 : job->types;
	chunks->matcher = job->types & LIBTRACE_RANGE ? &matcher : NULL;
	for (size_t i = 0; i < trace->chunk_count && !result; i++)
		if (!async_only)
			result = read_chunk(chunks, job, trace, &trace->chunks[i]);
		else if (chunks->matcher && has_async(trace, &trace->chunks[i]))
			result = chunk_reader_decode(chunks, trace, &trace->chunks[i]);
	finished = async_finish(&matcher, result);
	chunks->decoder.types = job->types;
	chunks->matcher = NULL;
	if (async_only)
		chunks->decoder.unmatched = unmatched;
	chunks->decoder.unmatched += matcher.unmatched;
	return result ? result : finished;
}

static int read_in_order(struct chunk_reader *chunks, struct job *job)
{
	int result = 0;

	for (size_t i = 0; i < job->reader->trace_count && !result; i++)
		result = read_trace(chunks, job, job->reader->traces[i], false);
	return result;
}

static struct trace *take_part(struct job *job, size_t *part)
{
	struct trace *trace = NULL;

	pthread_mutex_lock(&job->lock);
	if (job->next_trace < job->reader->trace_count && !atomic_load(&job->result)) {
		trace = job->reader->traces[job->next_trace];
		*part = job->next_part++;
		if (*part == trace->chunk_count) {
			job->next_trace++;
			job->next_part = 0;
		}
	}
	pthread_mutex_unlock(&job->lock);
	return trace;
}

static int read_parts(struct chunk_reader *chunks, struct job *job)
{
	struct trace *trace;
	int result = 0;
	size_t part;

	while (!result && (trace = take_part(job, &part)))
		result = part ? read_chunk(chunks, job, trace, &trace->chunks[part - 1])
			      : read_trace(chunks, job, trace, true);
	return result;
}

static int read_groups(struct chunk_reader *chunks, struct job *job)
{
	const struct process_groups *groups = job->groups;
	int result = 0;

	pthread_mutex_lock(&job->lock);
	while (!result && !job->result && job->groups_begun < groups->count) {
		size_t group = job->groups_begun++;
		int ended;

		pthread_mutex_unlock(&job->lock);
		chunks->decoder.context = groups->begin(group, groups->context);
		for (size_t i = 0; i < job->reader->trace_count && !result; i++)
			if (groups->of_process[i] == group)
				result = read_trace(chunks, job, job->reader->traces[i], false);
		pthread_mutex_lock(&job->lock);
		while (job->groups_ended != group)
			pthread_cond_wait(&job->group_ended, &job->lock);
		ended = groups->end(chunks->decoder.context, groups->context);
		result = result ?: ended;
		job->groups_ended++;
		pthread_cond_broadcast(&job->group_ended);
	}
	pthread_mutex_unlock(&job->lock);
	return result;
}

static void *work(void *argument)
{
	struct worker *worker = argument;
	struct job *job = worker->job;
	struct chunk_reader *chunks = chunk_reader_new();
	int result;

	if (chunks) {
		chunks->decoder.types = job->types;
		chunks->decoder.on_event = job->handler;
		chunks->decoder.context = worker->context;
		result = job->read(chunks, job);
		atomic_fetch_add(&job->reader->unmatched, chunks->decoder.unmatched);
		chunk_reader_free(chunks);
	} else {
		result = reader_fail(job->reader, "out of memory");
	}
	atomic_compare_exchange_strong(&job->result, &(int){0}, result);
	return NULL;
}

/* The calling thread is the first of them. */
static int read_on_workers(struct job job, void *const *contexts, size_t workers)
{
	struct worker *crew = calloc(workers, sizeof(*crew));
	size_t started = 1;

	if (!crew)
		return reader_fail(job.reader, "out of memory");
	job.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	job.group_ended = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
	begin_job(&job);
	for (size_t i = 0; i < workers; i++)
		crew[i] = (struct worker){.job = &job, .context = contexts ? contexts[i] : NULL};
	while (started < workers && !pthread_create(&crew[started].thread, NULL, work, &crew[started]))
		started++;
	work(&crew[0]);
	while (--started)
		pthread_join(crew[started].thread, NULL);
	free(crew);
	tell_progress(&job, true);
	return job.result;
}

int libtrace_read_parallel(struct libtrace_reader *reader, unsigned types, libtrace_handler handler,
			   void *const *contexts, size_t workers)
{
	struct job job = {.reader = reader, .types = types, .handler = handler};

	job.read = workers > 1 ? read_parts : read_in_order;
	return workers ? read_on_workers(job, contexts, workers) : reader_fail(reader, "no workers");
}

int libtrace_read(struct libtrace_reader *reader, unsigned types, libtrace_handler handler, void *context)
{
	return libtrace_read_parallel(reader, types, handler, &context, 1);
}

int reader_read_groups(struct libtrace_reader *reader, unsigned types, libtrace_handler handler,
		       const struct process_groups *groups, size_t workers)
{
	struct job job = {.reader = reader, .types = types, .handler = handler, .groups = groups};

	job.read = read_groups;
	return read_on_workers(job, NULL, workers);
}
