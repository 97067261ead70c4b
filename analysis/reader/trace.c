/* Opens one trace: its chunks, what it says of its process, and whatever its rings still hold. */
#include "analysis/reader/nodes.h"
#include "analysis/reader/recovery.h"
#include "analysis/reader/tasks.h"

#include <stdio.h>
#include <stdlib.h>

int trace_take_text(struct trace *trace, const char **field, const char *text)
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
	return trace_take_text(trace, &((const char **)process->command)[count], word);
}

static int take_fact(struct trace *trace, const struct libtrace_args *arg)
{
	struct libtrace_process *process = &trace->process;

	if (!strcmp(arg->key, "host"))
		return trace_take_text(trace, &process->host, arg->text);
	if (!strcmp(arg->key, "run"))
		return trace_take_text(trace, &process->run_id, arg->text);
	if (!strcmp(arg->key, "rings"))
		return trace_take_text(trace, (const char **)&trace->ring_path, arg->text);
	if (!strcmp(arg->key, "arg"))
		return trace_add_to_command(trace, arg->text);
	if (!strcmp(arg->key, "parent"))
		process->parent_pid = (uint32_t)arg->value.u;
	else if (!strcmp(arg->key, "mode"))
		trace->is_flight = !strcmp(arg->text, "flight");
	else if (!strcmp(arg->key, "late"))
		trace->began_late = arg->value.u;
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
	trace->has_pauses |= !strcmp(note->label->name, "pause");
	if (is_status || !strcmp(note->label->name, "process"))
		for (libtrace_args_begin(&arg, note); !result && libtrace_args_next(&arg);)
			result = take_fact(trace, &arg);
	if (!strcmp(note->label->name, "_exit") && libtrace_args_find(&arg, note, "status"))
		trace->process.immediate_exit = (int)(arg.value.u & EXIT_STATUS_MASK);
	if (!strcmp(note->label->name, "_exit") && libtrace_args_find(&arg, note, "tid"))
		trace->process.immediate_exit_tid = (uint32_t)arg.value.u;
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

int trace_begin(struct trace *trace, struct libtrace_reader *reader, const char *path)
{
	struct libtrace_process *process = &trace->process;

	trace->reader = reader;
	trace->file_path = strdup(path);
	process->rank = process->immediate_exit = -1;
	lineage_begin(trace);
	process->command = calloc(1, sizeof(*process->command));
	if (!trace->file_path || !process->command || trace_take_text(trace, &process->path, path) ||
	    trace_take_text(trace, &process->host, "") || trace_take_text(trace, &process->run_id, ""))
		return reader_fail(reader, "out of memory");
	return 0;
}

int trace_open(struct trace *trace, struct libtrace_reader *reader, const char *path)
{
	const struct importer *importer = importer_for(path, CLAIM_IF_NAMED);

	trace->is_imported = importer;
	if (trace_begin(trace, reader, path))
		return -1;
	if (importer) {
		int result = importer->load(&(struct import){path, reader, trace, &trace->process});

		/* An export may tell of damage to the trace that it was made from. */
		trace->process.clean_exit = trace->lineage.file || !trace->damaged;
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

void trace_free(struct trace *trace)
{
	if (!trace)
		return;
	nodes_free(trace->nodes);
	for (const char *const *word = trace->process.command; word && *word; word++)
		free((void *)*word);
	free((void *)trace->process.command);
	free((void *)trace->process.path);
	free((void *)trace->process.host);
	free((void *)trace->process.run_id);
	for (size_t i = 0; i < trace->lack_count; i++) {
		free((void *)trace->lacks[i].kind);
		free((void *)trace->lacks[i].what);
	}
	free(trace->lacks);
	free(trace->file_path);
	free(trace->ring_path);
	free(trace->space.modules);
	tasks_free(trace->tasks);
	free(trace->chunks);
	free(trace->memory);
	buffer_free(&trace->warnings);
	free(trace);
}
