/* The reader as a whole: finding the traces, choosing among them, and its messages. */
#include "analysis/reader/for_model.h"
#include "analysis/reader/internal.h"
#include "analysis/reader/nodes.h"
#include "analysis/reader/scope.h"
#include "analysis/reader/tasks.h"

#include <errno.h>
#include <fts.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/utsname.h>

enum {
	IMPORTED_MEMORY_BYTES = 8 << 20
};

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
	if (reader->opening && !buffer_append(&reader->opening->warnings, message, strlen(message) + 1))
		return;
	pthread_mutex_lock(&reader->message_lock);
	if (reader->warn)
		reader->warn(message, reader->warn_context);
	pthread_mutex_unlock(&reader->message_lock);
}

static void give_warnings(struct trace *trace)
{
	for (size_t at = 0; at < trace->warnings.size; at += strlen((char *)trace->warnings.bytes + at) + 1)
		reader_warn(trace->reader, "%s", (char *)trace->warnings.bytes + at);
	buffer_free(&trace->warnings);
}

void trace_damaged(struct trace *trace, const char *what, uint64_t offset)
{
	if (!atomic_fetch_add(&trace->damaged, 1))
		reader_warn(trace->reader, "%s: %s at byte %llu; reading the rest", trace->file_path, what,
			    (unsigned long long)offset);
}

/* The files that could not be used. One alone is an error; among others, each is a warning. */
struct search {
	char failure[sizeof(((struct libtrace_reader *)0)->error)]; /* the latest, until it is reported */
};

static void report_failure(struct libtrace_reader *reader, struct search *search)
{
	if (search->failure[0])
		reader_warn(reader, "%s; skipping it", search->failure);
	search->failure[0] = '\0';
}

static void note_failure(struct libtrace_reader *reader, struct search *search)
{
	report_failure(reader, search);
	reader->unreadable_files++;
	strcpy(search->failure, reader->error);
}

/* A launcher that passes on only the variables that the user lists leaves the run's id to go by. */
static bool is_other_recording(const struct trace *trace, const struct recording *recording)
{
	if (!recording->name)
		return false;
	if (trace->lineage.record)
		return trace->lineage.record != lineage_hash(recording->name);
	return trace->process.has_status || strcmp(trace->process.run_id, recording->run_id) != 0;
}

static void free_file(struct trace *trace)
{
	for (struct trace *next; trace; trace = next) {
		next = trace->next_in_file;
		trace_free(trace);
	}
}

/* Takes a file's traces over, also if it fails. */
static int keep_traces(struct libtrace_reader *reader, struct trace *trace, const struct stat *status)
{
	for (; trace; trace = trace->next_in_file) {
		if (!ARRAY_GROW(reader->traces, reader->trace_count)) {
			free_file(trace);
			return reader_fail(reader, "out of memory");
		}
		trace->device = status->st_dev;
		trace->inode = status->st_ino;
		reader->traces[reader->trace_count++] = trace;
	}
	return 0;
}

static void add_file(struct libtrace_reader *reader, struct search *search, const char *path,
		     const struct stat *status)
{
	struct trace *trace;
	int result;

	for (size_t i = 0; i < reader->trace_count; i++)
		if (reader->traces[i]->inode == status->st_ino && reader->traces[i]->device == status->st_dev)
			return;
	trace = calloc(1, sizeof(*trace));
	if (!trace) {
		reader_fail(reader, "out of memory");
		return note_failure(reader, search);
	}
	reader->opening = trace;
	result = trace_open(trace, reader, path);
	/* Another rank's file may be just being made. */
	if (result ? reader->recording.is_one_rank && !status->st_size
		   : is_other_recording(trace, &reader->recording)) {
		free_file(trace);
	} else if (result || (!trace->is_imported && trace_complete(trace))) {
		reader->opening = NULL;
		free_file(trace);
		note_failure(reader, search);
	} else if (keep_traces(reader, trace, status)) {
		reader->opening = NULL;
		note_failure(reader, search);
	}
	reader->opening = NULL;
}

/* A file that the user named, or one in a directory that looks like a trace. */
static bool is_wanted(const FTSENT *entry, enum import_claim least)
{
	size_t size = strlen(TRACE_SUFFIX);

	return !entry->fts_level ||
	       (entry->fts_namelen > size &&
		!strcmp(entry->fts_name + entry->fts_namelen - size, TRACE_SUFFIX)) ||
	       importer_for(entry->fts_path, least);
}

/* Returns how many files it wanted, or -1. */
static long walk_path(struct libtrace_reader *reader, struct search *search, const char *path,
		      enum import_claim least)
{
	FTS *walk = fts_open((char *const[]){(char *)path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, NULL);
	const FTSENT *entry;
	long found = 0;

	if (!walk)
		return reader_fail(reader, "cannot read %s: %m", path);
	while ((entry = fts_read(walk))) {
		if (entry->fts_info == FTS_F && is_wanted(entry, least)) {
			found++;
			add_file(reader, search, entry->fts_path, entry->fts_statp);
		} else if (entry->fts_info == FTS_DNR && least == CLAIM_ALWAYS) {
			reader_fail(reader, "cannot read %s: %s", entry->fts_path,
				    strerror(entry->fts_errno));
			note_failure(reader, search);
		}
	}
	fts_close(walk);
	return found;
}

static int add_path(struct libtrace_reader *reader, struct search *search, const char *path)
{
	struct stat status;
	long found;

	if (stat(path, &status))
		return reader_fail(reader, "cannot read %s: %m", path);
	if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
		return reader_fail(reader, "%s is neither a trace file nor a directory%s", path,
				   S_ISFIFO(status.st_mode) ? ": save what the pipe gives to a file" : "");
	found = walk_path(reader, search, path, CLAIM_ALWAYS);
	if (!found && !reader->recording.name)
		found = walk_path(reader, search, path, CLAIM_IF_ALONE);
	return found < 0 ? -1 : 0;
}

bool path_has_imports(const char *path)
{
	FTS *walk = fts_open((char *const[]){(char *)path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, NULL);
	const FTSENT *entry;
	bool found = false;

	while (walk && !found && (entry = fts_read(walk)))
		found = entry->fts_info == FTS_F &&
			importer_for(entry->fts_path, entry->fts_level ? CLAIM_IF_ALONE : CLAIM_IF_NAMED);
	if (walk)
		fts_close(walk);
	return found;
}

static void note_machine(struct libtrace_reader *reader)
{
	FILE *file = fopen(BOOT_ID_PATH, "re");
	char boot[BOOT_ID_BYTES];
	struct utsname system;

	reader->host = uname(&system) ? 0 : lineage_hash(system.nodename);
	reader->boot = file && fgets(boot, sizeof(boot), file) ? lineage_hash(boot) : 0;
	if (file)
		fclose(file);
}

int libtrace_open(struct libtrace_reader *reader, const char *const *paths, size_t count)
{
	struct search search = {0};

	if (!count)
		return reader_fail(reader, "no path is given");
	note_machine(reader);
	for (size_t i = 0; i < count; i++)
		if (add_path(reader, &search, paths[i]))
			return -1;
	if (!reader->trace_count && search.failure[0])
		return reader_fail(reader, "%s", search.failure);
	if (!reader->trace_count)
		return reader_fail(reader,
				   "no traces (*" TRACE_SUFFIX
				   ") in %s: a process writes one at its first traced call",
				   paths[0]);
	report_failure(reader, &search);
	copies_drop(reader);
	if (reader_check_categories(reader) || runs_assign(reader))
		return -1;
	for (size_t i = 0; i < reader->trace_count; i++)
		give_warnings(reader->traces[i]);
	return tasks_survey(reader) ?: nodes_survey(reader) ?: scopes_survey(reader);
}

struct libtrace_reader *libtrace_reader_new(void)
{
	struct libtrace_reader *reader = calloc(1, sizeof(*reader));

	if (!reader)
		return NULL;
	pthread_mutex_init(&reader->sites_lock, NULL);
	pthread_mutex_init(&reader->message_lock, NULL);
	reader->imported_chunks.memory_bytes = IMPORTED_MEMORY_BYTES;
	reader->filters = (struct filters){.categories = CATEGORIES_ALL, .to_ns = UINT64_MAX};
	return reader;
}

void libtrace_reader_free(struct libtrace_reader *reader)
{
	if (!reader)
		return;
	for (size_t i = 0; i < reader->trace_count + reader->hidden_count; i++)
		trace_free(reader->traces[i]);
	free(reader->traces);
	for (size_t i = 0; i < reader->category_count; i++)
		free(reader->categories[i]);
	free(reader->categories);
	store_free(&reader->imported_chunks);
	sites_free(&reader->sites);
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
		losses.unmatched += reader->traces[i]->unmatched_at_source;
		losses.damaged += reader->traces[i]->damaged;
		losses.missing_rings += reader->traces[i]->lost_rings;
	}
	return losses;
}

bool reader_keeps_name(const struct libtrace_reader *reader, enum category category, const char *name)
{
	return filters_keep_label(&reader->filters, &(struct libtrace_label){.name = name}, category);
}

void reader_keep_recording(struct libtrace_reader *reader, struct recording recording)
{
	reader->recording = recording;
	reader->trusts_wall_clocks = true;
}

bool reader_expects_rank(const struct libtrace_reader *reader, int64_t rank)
{
	return !reader->recording.is_one_rank &&
	       filters_keep_process(&reader->filters, &(struct libtrace_process){.rank = rank});
}

bool reader_rank_is_launchers(const struct libtrace_reader *reader, size_t process)
{
	const struct rank *rank = &reader->traces[process]->lineage.rank;

	return is_in_world(reader->traces[process]) ||
	       (rank->launcher != VARIABLE_RANK && rank->launcher != NO_LAUNCHER && !rank->nested);
}

bool reader_write_failed(const struct libtrace_reader *reader, size_t process)
{
	return reader->traces[process]->flags & FILE_WRITE_FAILED;
}
