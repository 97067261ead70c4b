/* Opens one trace: its chunks, what it says of its process, and whatever its rings still hold. */
#include "analysis/reader/recovery.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

/* A collector notes the time every second. The rest allows for a file system's caches and for two wall
 * clocks. */
#define LONGEST_SILENCE_NS (120 * (int64_t)NS_PER_SECOND)
#define BEAT_NS ((int64_t)NS_PER_SECOND)
/* One beat of the collector, and as long again for a busy machine. */
#define SHORTEST_SILENCE_NS (2 * BEAT_NS)

static int take_text(struct trace *trace, const char **field, const char *text)
{
	char *copy = utf8_duplicate(text, strlen(text));

	if (!copy)
		return reader_fail(trace->reader, "out of memory");
	free((void *)*field);
	*field = copy;
	return 0;
}

int trace_add_to_command(struct trace *trace, const char *word)
{
	struct libtrace_process *process = &trace->process;
	size_t count = 0;

	while (process->command[count])
		count++;
	if (count >= ARG_TEXT_MAX_BYTES)
		return 0;
	if (!ARRAY_GROW(process->command, count + 1))
		return reader_fail(trace->reader, "out of memory");
	((const char **)process->command)[count + 1] = NULL;
	return take_text(trace, &((const char **)process->command)[count], word);
}

static int take_fact(struct trace *trace, const struct libtrace_args *arg)
{
	struct libtrace_process *process = &trace->process;

	if (!strcmp(arg->key, "host"))
		return take_text(trace, &process->host, arg->text);
	if (!strcmp(arg->key, "run"))
		return take_text(trace, &process->run_id, arg->text);
	if (!strcmp(arg->key, "rings"))
		return take_text(trace, (const char **)&trace->ring_path, arg->text);
	if (!strcmp(arg->key, "arg"))
		return trace_add_to_command(trace, arg->text);
	if (!strcmp(arg->key, "parent"))
		process->parent_pid = (uint32_t)arg->value.u;
	else if (!strcmp(arg->key, "mode"))
		trace->is_flight = !strcmp(arg->text, "flight");
	else if (!strcmp(arg->key, "exit_code"))
		process->exit_code = (int)arg->value.i;
	else if (!strcmp(arg->key, "exit_signal"))
		process->exit_signal = (int)arg->value.i;
	return 0;
}

static int take_note(const struct libtrace_event *note, void *context)
{
	struct trace *trace = context;
	struct libtrace_args arg;
	bool is_status = !strcmp(note->label->name, "run");
	int result = 0;

	trace->process.has_status |= is_status;
	if (is_status || !strcmp(note->label->name, "process"))
		for (libtrace_args_begin(&arg, note); !result && libtrace_args_next(&arg);)
			result = take_fact(trace, &arg);
	lineage_take_note(trace, note);
	return result;
}

const struct importer *importer_for(const char *path, enum import_claim least)
{
	for (const struct importer *importer = importers; importer->claim; importer++)
		if (importer->claim(path) >= least)
			return importer;
	return NULL;
}

int trace_open(struct trace *trace, struct libtrace_reader *reader, const char *path)
{
	const struct importer *importer = importer_for(path, CLAIM_IF_NAMED);
	struct libtrace_process *process = &trace->process;

	trace->reader = reader;
	trace->is_imported = importer;
	trace->file_path = strdup(path);
	process->rank = -1;
	lineage_begin(trace);
	process->command = calloc(1, sizeof(*process->command));
	if (!trace->file_path || !process->command || take_text(trace, &process->path, path) ||
	    take_text(trace, &process->host, "") || take_text(trace, &process->run_id, ""))
		return reader_fail(reader, "out of memory");
	if (importer) {
		int result = importer->load(&(struct import){path, reader, trace, process});

		process->clean_exit = !trace->damaged;
		return result;
	}
	if (index_update(trace))
		return -1;
	if (!trace->chunk_count)
		return reader_fail(reader, "%s is cut short or damaged, and has no whole chunk", path);
	return notes_read(trace, take_note, trace);
}

char *trace_sibling(const struct trace *trace, const char *suffix)
{
	const char *own = strstr(strrchr(trace->file_path, '/') ?: trace->file_path, TRACE_SUFFIX);
	char *path;

	if (!own || asprintf(&path, "%.*s%s", (int)(own - trace->file_path), trace->file_path, suffix) < 0)
		return NULL;
	return path;
}

bool trace_is_finished(const struct trace *trace)
{
	return trace->flags & (FILE_CLEAN_EXIT | FILE_RINGS_FOLDED);
}

static uint32_t last_replay_point(const struct trace *trace)
{
	const struct chunk *last = NULL;

	/* A flight recorder saves its chunks in any order. */
	for (const struct chunk *chunk = trace->chunks; chunk < trace->chunks + trace->chunk_count; chunk++)
		if (chunk->kind == CHUNK_EVENTS && (!last || chunk->sequence >= last->sequence))
			last = chunk;
	return last ? last->replay_from : 0;
}

/* A chunk that a kill cut short is no loss: its records are still in the rings, or had not been finished. */
static void check_tail(struct trace *trace)
{
	bool cut = trace->indexed_bytes < trace->least_bytes;
	bool torn = trace->indexed_bytes < trace->file_bytes && !(trace->flags & FILE_CLEAN_EXIT) &&
		    (trace->tail_is_garbage || !trace->has_rings);

	trace->lost_tail = cut || torn;
	if (trace->lost_tail)
		trace_damaged(trace, "it is cut short or damaged", trace->indexed_bytes);
}

static void check_rings(struct trace *trace, const struct ring_copy *rings)
{
	if (rings && rings->page.dropped > trace->process.dropped)
		trace->process.dropped = rings->page.dropped;
	if (rings && rings->page.flags & PAGE_TRACE_FAILED)
		trace->flags |= FILE_WRITE_FAILED;
	/* Without its head, a file cannot say whether it was finished; that is already counted as damage. */
	if (trace_is_finished(trace) || trace->lost_head ||
	    (rings && !(rings->page.flags & PAGE_BLOCKS_IN_MEMORY)))
		return;
	trace->lost_rings = true;
	if (trace->process.state_unknown) {
		reader_warn(
			trace->reader,
			"%s: its last events may be missing: the process may still be running on %s, and its rings are out of reach",
			trace->file_path, trace->process.host);
		return;
	}
	reader_warn(
		trace->reader,
		"%s: its last events may be missing: the process did not exit cleanly, and its rings %s%s",
		trace->file_path,
		rings || !trace->ring_path || !trace->ring_path[0] ? "were in memory"
								   : "are not beside it or at ",
		rings || !trace->ring_path ? "" : trace->ring_path);
}

/* Events move from the rings through the circle to the file. Read in that order, none slips past us. */
static int catch_up(struct trace *trace)
{
	struct buffer circle = {0};
	int result = 0;

	if (!trace_is_finished(trace)) {
		trace->has_circle = trace->is_flight && circle_try_copy(trace, &circle);
		result = index_update(trace);
	}
	if (!result && trace->is_flight)
		result = circle_merge(trace, &circle);
	buffer_free(&circle);
	return result;
}

static void check_circle(const struct trace *trace)
{
	if (trace->is_flight && !trace->has_circle && !trace_is_finished(trace) && !trace->process.live &&
	    !trace->process.state_unknown && !trace->process.has_status)
		reader_warn(trace->reader,
			    "%s: its latest history may be missing: no " CIRCLE_SUFFIX " file is beside it",
			    trace->file_path);
}

/* The earlier of two readings, so that neither a stepped wall clock nor a time namespace adds to its life. */
static int64_t now_for(const struct libtrace_process *process)
{
	int64_t by_wall_ns = (int64_t)clock_ns(CLOCK_REALTIME) - process->wall_offset_ns;
	int64_t ns = (int64_t)clock_ns(CLOCK_MONOTONIC);

	return by_wall_ns < ns ? by_wall_ns : ns;
}

static int64_t silence_of(const struct libtrace_process *process)
{
	return (int64_t)clock_ns(CLOCK_REALTIME) - process->wall_offset_ns - process->alive_ns;
}

static uint64_t last_beat(const struct ring_copy *rings)
{
	return rings->page.lines[rings->page.current_line % 2].newer.monotonic_ns;
}

/*
 * A free lock shows that a process is dead only to its own kernel. From elsewhere, so does a ring file whose
 * clock has stopped. A container shares our kernel, but not its /dev/shm.
 */
static bool may_live_unseen(const struct trace *trace, const struct ring_copy *rings)
{
	const struct libtrace_process *process = &trace->process;
	int64_t silence_ns = silence_of(process);

	if (process->live || process->has_status || trace_is_finished(trace) || trace->lost_head ||
	    !trace->lineage.host)
		return false;
	/* Where the lock can be trusted, what lives on under its pid is a later image. */
	if ((!rings || trace->lineage.host != trace->reader->host) && state_in_proc(trace))
		return true;
	if (rings)
		return trace->rings_are_copied_live ||
		       (trace->is_elsewhere && silence_ns < LONGEST_SILENCE_NS);
	/* With our own name, it may have been this machine before it went down. */
	return trace->lineage.host != trace->reader->host ||
	       (trace->is_elsewhere && silence_ns < (int64_t)clock_ns(CLOCK_BOOTTIME));
}

static void judge_life(struct trace *trace, const struct ring_copy *rings, int64_t now_ns)
{
	struct libtrace_process *process = &trace->process;

	process->clean_exit = trace->flags & FILE_CLEAN_EXIT;
	process->live = rings && rings->live && !process->clean_exit;
	trace->is_elsewhere = trace->lineage.boot ? trace->lineage.boot != trace->reader->boot
						  : trace->lineage.host != trace->reader->host;
	if (rings)
		trace_seen_alive(trace, last_beat(rings));
	if (process->live && !trace->is_elsewhere)
		trace_seen_alive(trace, (uint64_t)now_ns);
	process->state_unknown = may_live_unseen(trace, rings);
}

int trace_complete(struct trace *trace)
{
	struct libtrace_process *process = &trace->process;
	int64_t now_ns = now_for(process);
	uint32_t replay_from = last_replay_point(trace);
	struct ring_copy *rings = trace_is_finished(trace) ? NULL : rings_copy(trace);
	int result = catch_up(trace);

	trace->has_rings = rings;
	judge_life(trace, rings, now_ns);
	if (!result) {
		check_tail(trace);
		check_rings(trace, rings);
		check_circle(trace);
		result = leftover_encode(trace, rings, replay_from);
	}
	rings_free(rings);
	if (!process->first_ns)
		process->first_ns = process->start_ns;
	if (process->last_ns < process->first_ns)
		process->last_ns = process->first_ns;
	trace_seen_alive(trace, (uint64_t)process->last_ns);
	return result;
}

/* Whether its parent, or a later image of it, has ended, and it has shown no life since. */
static bool is_silent_since_kin_ended(const struct libtrace_reader *reader, const struct trace *trace)
{
	for (size_t i = 0; i < reader->trace_count; i++) {
		const struct trace *kin = reader->traces[i];
		bool is_image = trace->lineage.birth && kin->lineage.birth == trace->lineage.birth &&
				on_same_machine(kin, trace);

		if (!kin->process.live && !kin->process.state_unknown &&
		    (is_image || is_parent_of(kin, trace)) &&
		    trace->process.alive_ns - BEAT_NS <= kin->process.alive_ns)
			return true;
	}
	return false;
}

/* Waits for the beat that is due. `patience_ns` is shared, so that no host's clock can keep us for long. */
static bool misses_next_beat(struct trace *trace, int64_t *patience_ns)
{
	int64_t silence_ns = silence_of(&trace->process);
	int64_t ns = SHORTEST_SILENCE_NS - (silence_ns > 0 ? silence_ns : 0);
	struct ring_copy *rings;
	bool is_missed;

	ns = ns < *patience_ns ? ns : *patience_ns;
	if (ns > 0) {
		struct timespec left = {ns / (int64_t)NS_PER_SECOND, ns % (int64_t)NS_PER_SECOND};

		while (nanosleep(&left, &left) && errno == EINTR)
			continue;
		*patience_ns -= ns;
	}
	rings = rings_copy(trace);
	is_missed = rings && !rings->live && last_beat(rings) <= (uint64_t)trace->process.alive_ns;
	rings_free(rings);
	return is_missed;
}

/*
 * A pool's workers leave by _exit, so from elsewhere they look alive for minutes. One that fell silent with
 * its parent needs no such allowance: its own host's clock dates both. It may yet be a daemon that the parent
 * has only just left behind, which the next beat shows. `tracectl record` gives no verdict, and does not
 * wait.
 */
void traces_settle_lives(struct libtrace_reader *reader)
{
	int64_t patience_ns = SHORTEST_SILENCE_NS;

	for (size_t i = 0; i < reader->trace_count && !reader->recording.name; i++) {
		struct trace *trace = reader->traces[i];

		if (!trace->process.state_unknown || trace->lost_rings || trace->rings_are_copied_live ||
		    !trace->is_elsewhere || !is_silent_since_kin_ended(reader, trace))
			continue;
		reader->opening = trace;
		trace->process.state_unknown = !misses_next_beat(trace, &patience_ns);
		check_circle(trace);
		reader->opening = NULL;
	}
}

void trace_free(struct trace *trace)
{
	if (!trace)
		return;
	for (const char *const *word = trace->process.command; word && *word; word++)
		free((void *)*word);
	free((void *)trace->process.command);
	free((void *)trace->process.path);
	free((void *)trace->process.host);
	free((void *)trace->process.run_id);
	free(trace->file_path);
	free(trace->ring_path);
	free(trace->space.modules);
	free(trace->chunks);
	free(trace->memory);
	buffer_free(&trace->warnings);
	free(trace);
}
