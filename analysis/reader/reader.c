/* The reader as a whole: finding the traces, choosing among them, and its messages. */
#include "analysis/import/armnn.h"
#include "analysis/reader/for_model.h"
#include "analysis/symbols/sites.h"

#include <errno.h>
#include <fts.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static void format_message(char *message, size_t capacity, const char *format, va_list args)
{
	char raw[capacity / 3];

	vsnprintf(raw, sizeof(raw), format, args);
	utf8_repair(message, raw, strlen(raw));
}

int reader_fail(struct libtrace_reader *reader, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	pthread_mutex_lock(&reader->message_lock);
	format_message(reader->error, sizeof(reader->error), format, args);
	pthread_mutex_unlock(&reader->message_lock);
	va_end(args);
	return -1;
}

void reader_warn(struct libtrace_reader *reader, const char *format, ...)
{
	char message[sizeof(reader->error)];
	va_list args;

	va_start(args, format);
	format_message(message, sizeof(message), format, args);
	va_end(args);
	pthread_mutex_lock(&reader->message_lock);
	if (reader->warn)
		reader->warn(message, reader->warn_context);
	pthread_mutex_unlock(&reader->message_lock);
}

void trace_damaged(struct trace *trace, const char *what, uint64_t offset)
{
	if (!atomic_fetch_add(&trace->damaged, 1))
		reader_warn(trace->reader, "%s: %s at byte %llu; reading the rest", trace->file_path, what,
			    (unsigned long long)offset);
}

/* The files that could not be used. One alone is an error; among others, each is a warning. */
struct search {
	size_t files;
	bool failure_unreported;
	char failure[sizeof(((struct libtrace_reader *)0)->error)];
};

static void report_failure(struct libtrace_reader *reader, struct search *search)
{
	if (search->failure_unreported)
		reader_warn(reader, "%s; skipping it", search->failure);
	search->failure_unreported = false;
}

static void note_failure(struct libtrace_reader *reader, struct search *search)
{
	report_failure(reader, search);
	reader->unreadable_files++;
	search->failure_unreported = true;
	strcpy(search->failure, reader->error);
}

static void add_file(struct libtrace_reader *reader, struct search *search, const char *path,
		     const struct stat *status)
{
	const char *run_id = reader->filters.run_id;
	struct trace *trace;

	for (size_t i = 0; i < reader->trace_count; i++)
		if (reader->traces[i]->inode == status->st_ino && reader->traces[i]->device == status->st_dev)
			return;
	search->files++;
	trace = trace_open(reader, path);
	if (trace && run_id && strcmp(run_id, trace->process.run_id) != 0) {
		trace_free(trace);
		return;
	}
	if (!trace || (!trace->is_armnn && trace_complete(reader, trace)) ||
	    !ARRAY_GROW(reader->traces, reader->trace_count)) {
		trace_free(trace);
		note_failure(reader, search);
		return;
	}
	trace->device = status->st_dev;
	trace->inode = status->st_ino;
	reader->traces[reader->trace_count++] = trace;
}

static bool has_trace_suffix(const FTSENT *entry)
{
	size_t size = strlen(TRACE_SUFFIX);

	return entry->fts_namelen > size &&
	       !strcmp(entry->fts_name + entry->fts_namelen - size, TRACE_SUFFIX);
}

/* An export that lies among its traces must not be counted with them. */
static bool is_wanted(const FTSENT *entry)
{
	return !entry->fts_level || has_trace_suffix(entry) ||
	       armnn_sniff(entry->fts_path) == ARMNN_FROM_ARM_NN;
}

static int add_path(struct libtrace_reader *reader, struct search *search, const char *path)
{
	struct stat status;
	const FTSENT *entry;
	FTS *walk;

	if (stat(path, &status))
		return reader_fail(reader, "cannot read %s: %m", path);
	if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
		return reader_fail(reader, "%s is neither a trace file nor a directory", path);
	walk = fts_open((char *const[]){(char *)path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, NULL);
	if (!walk)
		return reader_fail(reader, "cannot read %s: %m", path);
	while ((entry = fts_read(walk))) {
		if (entry->fts_info == FTS_F && is_wanted(entry)) {
			add_file(reader, search, entry->fts_path, entry->fts_statp);
		} else if (entry->fts_info == FTS_DNR) {
			reader_fail(reader, "cannot read %s: %s", entry->fts_path,
				    strerror(entry->fts_errno));
			note_failure(reader, search);
		}
	}
	fts_close(walk);
	return 0;
}

/* Drops the traces that the filters leave out, and numbers the rest and their runs afresh. */
static int select_traces(struct libtrace_reader *reader)
{
	size_t *new_runs = calloc(reader->run_count, sizeof(size_t));
	size_t newest_run = reader->run_count - 1;
	size_t kept = 0;

	if (!new_runs)
		return reader_fail(reader, "out of memory");
	reader->run_count = 0;
	for (size_t i = 0; i < reader->trace_count; i++) {
		struct trace *trace = reader->traces[i];
		struct libtrace_process *process = &trace->process;

		if ((reader->filters.last && process->run != newest_run) ||
		    !filters_keep_process(&reader->filters, process)) {
			trace_free(trace);
			continue;
		}
		if (!new_runs[process->run])
			new_runs[process->run] = ++reader->run_count;
		process->run = new_runs[process->run] - 1;
		process->index = kept;
		reader->traces[kept++] = trace;
	}
	reader->trace_count = kept;
	free(new_runs);
	return kept ? 0 : reader_fail(reader, "no process has that pid or rank");
}

int libtrace_open(struct libtrace_reader *reader, const char *const *paths, size_t count)
{
	struct search search = {0};

	if (!count)
		return reader_fail(reader, "no path is given");
	for (size_t i = 0; i < count; i++)
		if (add_path(reader, &search, paths[i]))
			return -1;
	if (!reader->trace_count && search.failure_unreported)
		return reader_fail(reader, "%s", search.failure);
	if (!reader->trace_count && search.files)
		return reader_fail(reader, "no trace belongs to run %s", reader->filters.run_id);
	if (!reader->trace_count)
		return reader_fail(reader,
				   "no traces (*" TRACE_SUFFIX
				   ") in %s: a process writes one at its first traced call",
				   paths[0]);
	report_failure(reader, &search);
	return runs_assign(reader) ? -1 : select_traces(reader);
}

struct libtrace_reader *libtrace_reader_new(void)
{
	struct libtrace_reader *reader = calloc(1, sizeof(*reader));

	if (!reader)
		return NULL;
	reader->sites = sites_new();
	if (!reader->sites) {
		free(reader);
		return NULL;
	}
	pthread_mutex_init(&reader->message_lock, NULL);
	filters_init(&reader->filters);
	return reader;
}

void libtrace_reader_free(struct libtrace_reader *reader)
{
	if (!reader)
		return;
	for (size_t i = 0; i < reader->trace_count; i++)
		trace_free(reader->traces[i]);
	free(reader->traces);
	sites_free(reader->sites);
	filters_free(&reader->filters);
	free(reader);
}

const char *libtrace_error(const struct libtrace_reader *reader)
{
	return reader->error;
}

void libtrace_on_warning(struct libtrace_reader *reader, libtrace_warning_handler handler, void *context)
{
	reader->warn = handler;
	reader->warn_context = context;
}

size_t libtrace_process_count(const struct libtrace_reader *reader)
{
	return reader->trace_count;
}

const struct libtrace_process *libtrace_process_at(const struct libtrace_reader *reader, size_t index)
{
	return index < reader->trace_count ? &reader->traces[index]->process : NULL;
}

size_t libtrace_run_count(const struct libtrace_reader *reader)
{
	return reader->run_count;
}

struct libtrace_losses libtrace_losses(const struct libtrace_reader *reader)
{
	struct libtrace_losses losses = {.unmatched = reader->unmatched, .damaged = reader->unreadable_files};

	for (size_t i = 0; i < reader->trace_count; i++) {
		losses.dropped += reader->traces[i]->process.dropped;
		losses.damaged += reader->traces[i]->damaged;
		losses.missing_rings += reader->traces[i]->lost_rings;
	}
	return losses;
}

bool reader_keeps_name(const struct libtrace_reader *reader, enum category category, const char *name)
{
	return filters_keep_label(&reader->filters, &(struct libtrace_label){.name = name}, category);
}

bool reader_write_failed(const struct libtrace_reader *reader, size_t process)
{
	return reader->traces[process]->flags & FILE_WRITE_FAILED;
}
