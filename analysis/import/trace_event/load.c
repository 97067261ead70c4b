/* Takes a file through the steps that conversion.h describes, and then says what its processes are. */
#include "analysis/import/trace_event/conversion.h"
#include "analysis/import/trace_event/json_file.h"
#include "analysis/import/trace_event/trace_event.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

/* What export_chrome() begins with, but for white space. */
#define EXPORT_START "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[{\"ph\":\""
#define UNIX_TIME_NS 1000000000000000000LL /* in 2001: no uptime is as long */

enum {
	ONNXRUNTIME_EVENTS_MAX = 1000000,
	PEEK_BYTES = 1 << 16,
	ITEMS_BYTES = 48 << 20,
	HALVES_BYTES = 32 << 20,
	PAYLOADS_BYTES = 8 << 20
};

static bool has_suffix(const char *path, const char *suffix)
{
	size_t size = strlen(path);

	return size > strlen(suffix) && span_is(span_of(path + size - strlen(suffix)), suffix);
}

static bool has_key(const char *text, size_t size, const char *quoted)
{
	return memmem(text, size, quoted, strlen(quoted));
}

/* A file that is named may be broken, and its message should then come from here. */
enum import_claim trace_event_claim(const char *path)
{
	bool is_named_so = has_suffix(path, ".json") || has_suffix(path, ".json.gz");
	char text[PEEK_BYTES];
	size_t size = json_file_peek(path, text, is_named_so ? sizeof(text) : WORD_BYTES);
	int first = size ? text[0] : 0;

	if (is_named_so && (first == '{' ? has_key(text, size, "\"traceEvents\"")
					 : first == '[' && has_key(text, size, "\"ph\"")))
		return CLAIM_IF_ALONE;
	if (size >= sizeof(uint64_t) * 2 && load_word(text + offsetof(struct file_head, magic)) == FILE_MAGIC)
		return CLAIM_NONE;
	return is_named_so || first == '{' || first == '[' ? CLAIM_IF_NAMED : CLAIM_NONE;
}

static int look_at_start(struct conversion *conversion)
{
	char text[WORD_BYTES];
	size_t size = json_file_peek(conversion->import.path, text, sizeof(text));
	const char *expected = EXPORT_START;

	if (size >= 2 &&
	    (!memcmp(text, "\xff\xfe", 2) || !memcmp(text, "\xfe\xff", 2) || !text[0] != !text[1]))
		return reader_fail(conversion->import.reader,
				   "%s is in UTF-16 or is no text: JSON must be in UTF-8",
				   conversion->import.path);
	for (size_t i = 0; i < size && *expected && (text[i] <= ' ' || text[i] == *expected); i++)
		expected += text[i] == *expected;
	conversion->is_export = !*expected;
	return 0;
}

static int check_form(const struct conversion *conversion)
{
	const struct import *import = &conversion->import;

	if (!conversion->size)
		return reader_fail(import->reader, "%s is empty", import->path);
	if (!conversion->phase_count &&
	    (conversion->is_cut || (conversion->is_unclosed && !conversion->has_events)))
		return reader_fail(import->reader,
				   "%s is cut short at byte %" PRIu64 ", and has no whole event",
				   import->path, conversion->size);
	if (!conversion->has_events)
		return reader_fail(
			import->reader,
			"%s is not a libtrace trace file, nor Trace Event JSON: it has no array \"traceEvents\"",
			import->path);
	if (!conversion->phase_count && conversion->skipped[SKIP_NO_PHASE])
		return reader_fail(
			import->reader,
			"%s is not a libtrace trace file, nor Trace Event JSON: no event has a \"ph\"",
			import->path);
	return 0;
}

int conversion_check(struct conversion *conversion, const struct sorter *sorter)
{
	return sorter->error ? reader_fail(conversion->import.reader, "%s: %s", conversion->import.path,
					   sorter->message)
			     : 0;
}

int conversion_open_process(struct conversion *conversion, struct json_process *process)
{
	if (process->import.trace)
		return 0;
	if (conversion->first.trace && import_add_process(&conversion->import))
		return -1;
	process->import = conversion->import;
	conversion->first = conversion->first.trace ? conversion->first : conversion->import;
	return 0;
}

static int64_t count_in(const struct word *word, uint64_t most, int64_t otherwise)
{
	uint64_t count;

	return parse_count(span_of(word->text), &count) && count <= most ? (int64_t)count : otherwise;
}

/* Our export names a process "PROGRAM (rank 3, HOST)". This cuts the name there. */
static void take_rank_from_name(struct json_process *process)
{
	char *rest = strstr(process->name, " (rank ");
	char *host;
	long rank = rest ? strtol(rest + strlen(" (rank "), &host, 10) : -1;

	if (rank < 0 || rank > INT32_MAX || strncmp(host, ", ", 2) != 0 || host[strlen(host) - 1] != ')')
		return;
	host[strlen(host) - 1] = *rest = '\0';
	process->host = host + 2;
	process->rank = rank;
}

/*
 * Most files do not say when they were made, so the time of the file stands for that of its last event. Ranks
 * in such files are taken to share a clock instead.
 */
static int64_t wall_offset_of(const struct conversion *conversion, bool has_ranks)
{
	int64_t base_ns = count_in(&conversion->base_ns, INT64_MAX / 4, -1);
	int64_t last_ns = 0;
	struct stat status;

	for (size_t i = 0; i < conversion->process_count; i++) {
		const struct libtrace_process *process = conversion->processes[i]->import.process;

		last_ns = process && process->last_ns > last_ns ? process->last_ns : last_ns;
	}
	if (base_ns >= 0)
		return base_ns + conversion_origin_ns(conversion);
	if (has_ranks || last_ns >= UNIX_TIME_NS || stat(conversion->import.path, &status))
		return 0;
	return (uint32_t)status.st_mtim.tv_sec * (int64_t)NS_PER_SECOND + status.st_mtim.tv_nsec - last_ns;
}

static int describe_process(const struct json_process *process, struct import_origin origin,
			    int64_t wall_offset_ns)
{
	const struct import *import = &process->import;
	const char *name = process->name[0] ? process->name : process->id.name;

	origin.rank = process->rank;
	origin.host = process->host;
	import->process->wall_offset_ns = wall_offset_ns;
	if (*name && trace_add_to_command(import->trace, name))
		return -1;
	/* torch.profiler gives each GPU a process with the program's name. */
	if (process->labels[0] && strcmp(process->labels, "CPU") != 0 &&
	    trace_add_to_command(import->trace, process->labels))
		return -1;
	return import_set_origin(import, &origin);
}

static int describe_processes(struct conversion *conversion)
{
	struct import_origin origin = {.file = conversion->hash,
				       .world_size = count_in(&conversion->world_size, INT32_MAX, 0)};
	int64_t wall_offset_ns;

	for (size_t i = 0; i < conversion->process_count; i++) {
		struct json_process *process = conversion->processes[i];

		process->rank = count_in(&conversion->rank, INT32_MAX, -1);
		process->host = conversion->host.text;
		if (conversion->is_export)
			take_rank_from_name(process);
		origin.has_ranks |= process->rank >= 0;
	}
	wall_offset_ns = wall_offset_of(conversion, origin.has_ranks);
	origin.clock = (uint64_t)wall_offset_ns | 1;
	for (size_t i = 0; i < conversion->process_count; i++)
		if (conversion->processes[i]->import.trace &&
		    describe_process(conversion->processes[i], origin, wall_offset_ns))
			return -1;
	return 0;
}

/* A `count` of 0 is unknown. */
static int tell_lack(const struct conversion *conversion, const char *kind, uint64_t count,
		     const char *clause)
{
	char events[WORD_BYTES] = "";
	char *what;
	int result;

	if (count)
		snprintf(events, sizeof(events), " (events: %" PRIu64 ")", count);
	if (asprintf(&what, "%s: %s%s", conversion->import.path, clause, events) < 0)
		return reader_fail(conversion->import.reader, "out of memory");
	result = import_add_lack(&conversion->first, kind, count ?: 1, what);
	free(what);
	return result;
}

/* What the writer itself ran out of room for, as a clause; or NULL. */
static const char *writers_loss(const struct conversion *conversion)
{
	if (!strcmp(conversion->overflow.text, "true"))
		return "viztracer overwrote its oldest events, and needs a larger --tracer_entries";
	if (conversion->is_onnxruntime && conversion->phase_count == ONNXRUNTIME_EVENTS_MAX)
		return "ONNX Runtime stopped at its limit of 1,000,000 events, so later runs are missing";
	return NULL;
}

static int tell_lacks(const struct conversion *conversion)
{
	const char *loss = writers_loss(conversion);
	char cut[WORD_BYTES];
	int result;

	snprintf(cut, sizeof(cut), "it is cut short at byte %" PRIu64 ", and more may have followed",
		 conversion->size);
	result = conversion->is_cut ? tell_lack(conversion, LACK_UNREADABLE, 0, cut) : 0;
	if (loss && !result)
		result = tell_lack(conversion, LACK_UNREADABLE, 0, loss);
	if (conversion->is_unclosed && !conversion->is_cut)
		reader_warn(conversion->import.reader,
			    "%s ends at byte %" PRIu64 " without its closing brace, so it may be cut short",
			    conversion->import.path, conversion->size);
#define X(constant, kind, what)                              \
	if (conversion->skipped[SKIP_##constant] && !result) \
		result = tell_lack(conversion, kind, conversion->skipped[SKIP_##constant], what);
	SKIP_TABLE(X)
#undef X
	for (size_t i = 0; i < conversion->gap_count && !result; i++) {
		const struct told_gap *gap = &conversion->gaps[i];
		const struct import *own = &conversion->processes[gap->process]->import;

		result = import_add_lack(own->trace ? own : &conversion->first, gap->kind, gap->count,
					 gap->what);
	}
	return result;
}

static int convert(struct conversion *conversion)
{
	if (look_at_start(conversion) || conversion_parse(conversion) || check_form(conversion) ||
	    conversion_pair(conversion))
		return -1;
	sorter_free(&conversion->halves);
	if (conversion_replay(conversion))
		return -1;
	/* A file without events is still a capture, and an empty one. */
	if (!conversion->first.trace) {
		struct json_process *process = tracks_process(conversion, "");

		if (!process || conversion_open_process(conversion, process))
			return -1;
	}
	return describe_processes(conversion) ?: tell_lacks(conversion);
}

int trace_event_load(const struct import *import)
{
	struct conversion conversion = {.import = *import,
					.c_locale = newlocale(LC_ALL_MASK, "C", NULL),
					.payloads = {.memory_bytes = PAYLOADS_BYTES},
					.items = SORTER(struct item, ITEM_KEY_WORDS, ITEMS_BYTES),
					.halves = SORTER(struct half, HALF_KEY_WORDS, HALVES_BYTES)};
	int result;

	if (!conversion.c_locale)
		return reader_fail(import->reader, "out of memory");
	result = convert(&conversion);
	freelocale(conversion.c_locale);
	store_free(&conversion.payloads);
	sorter_free(&conversion.items);
	sorter_free(&conversion.halves);
	tracks_free(&conversion);
	free(conversion.gaps);
	return result;
}
