/* What the reader keeps for imported files: further processes, chunks, categories and what they lack. */
#include "analysis/reader/internal.h"

#include <stdlib.h>

enum {
	CATEGORIES_MAX = 16384, /* each Python module of an export is one */
	LACKS_MAX = 64          /* of one process */
};

int import_add_process(struct import *import)
{
	struct trace *trace = calloc(1, sizeof(*trace));

	if (!trace)
		return reader_fail(import->reader, "out of memory");
	trace->is_imported = trace->process.clean_exit = true;
	import->trace->next_in_file = trace;
	import->trace = trace;
	import->process = &trace->process;
	return trace_begin(trace, import->reader, import->path);
}

int import_set_origin(const struct import *import, const struct import_origin *origin)
{
	struct trace *trace = import->trace;
	struct lineage *lineage = &trace->lineage;

	trace->capture_id = lineage->file = origin->file;
	/* Only ranks tell that two files belong together. Any other is a run of its own. */
	lineage->record = origin->has_ranks ? 0 : origin->file;
	lineage->clock = origin->clock;
	lineage->host = lineage_hash(origin->host);
	lineage->rank.number = origin->rank;
	lineage->rank.world_size = origin->world_size;
	lineage->first_rank = lineage->rank;
	trace_seen_alive(trace, (uint64_t)trace->process.last_ns);
	return trace_take_text(trace, &trace->process.host, origin->host);
}

int import_fail_to_store(const struct import *import, int error)
{
	if (error == -ENOMEM)
		return reader_fail(import->reader, "out of memory");
	return reader_fail(
		import->reader,
		"%s: cannot keep its events in a temporary file in %s: %s; set TMPDIR to a directory with room",
		import->path, temporary_directory(), strerror(-error));
}

int import_store_chunk(const struct import *import, struct encoder *encoder)
{
	struct buffer packed = {0};
	uint64_t offset = import->reader->imported_chunks.size;
	int result;

	encoder->head.sequence = (uint32_t)import->trace->chunk_count + 1;
	result = encoder_finish_chunk(encoder, &packed)
			 ?: store_append(&import->reader->imported_chunks, packed.bytes, packed.size);
	result = result ? import_fail_to_store(import, result)
			: index_add_stored(import->trace, packed.bytes, offset);
	buffer_free(&packed);
	return result;
}

static enum category own_category(const char *name)
{
	for (enum category id = CATEGORY_UNKNOWN + 1; id < CATEGORY_COUNT; id++)
		if (!strcmp(name, category_name(id)))
			return id;
	return CATEGORY_TRACE_EVENT;
}

static struct imported_category *category_new(struct libtrace_reader *reader, const char *name,
					      const char *source)
{
	struct imported_category *category = calloc(1, sizeof(*category));
	enum category id = own_category(name);

	if (!category)
		return NULL;
	utf8_repair(category->text, name, text_fit(name, IMPORTED_CATEGORY_BYTES));
	utf8_repair(category->source, source, text_fit(source, IMPORTED_SOURCE_BYTES));
	/* The reader knows its own categories by their addresses. */
	category->name = id == CATEGORY_TRACE_EVENT && *name ? category->text : category_name(id);
	category->is_kept = id == CATEGORY_TRACE_EVENT
				    ? filters_keep_imported(&reader->filters, category->name)
				    : filters_keep_category(&reader->filters, id);
	return category;
}

int import_category(const struct import *import, const char *name, const char *source)
{
	struct libtrace_reader *reader = import->reader;
	struct imported_category *category = category_new(reader, name, source);
	size_t count = reader->category_count;
	size_t at = 0;

	if (!category || !ARRAY_GROW(reader->categories, count)) {
		free(category);
		return reader_fail(reader, "out of memory");
	}
	while (at < count && (strcmp(reader->categories[at]->name, category->name) != 0 ||
			      strcmp(reader->categories[at]->source, category->source) != 0))
		at++;
	if (at == count && count < CATEGORIES_MAX) {
		reader->categories[reader->category_count++] = category;
		return (int)at + 1;
	}
	free(category);
	return at < count ? (int)at + 1
			  : reader_fail(reader, "%s has over %d categories, the limit", import->path,
					CATEGORIES_MAX);
}

int import_add_lack(const struct import *import, const char *kind, uint64_t count, const char *what)
{
	struct trace *trace = import->trace;
	bool has_no_counter = false;

	if (!strcmp(kind, "dropped"))
		trace->process.dropped += count;
	else if (!strcmp(kind, "damaged"))
		trace->damaged += count;
	else if (!strcmp(kind, "unmatched"))
		trace->unmatched_at_source += count;
	else if (!strcmp(kind, "missing_rings"))
		trace->lost_rings = true;
	else
		has_no_counter = true;
	if (!has_no_counter || trace->lack_count == LACKS_MAX)
		return 0;
	if (!ARRAY_GROW(trace->lacks, trace->lack_count))
		return reader_fail(import->reader, "out of memory");
	trace->lacks[trace->lack_count++] = (struct imported_lack){.count = count};
	return trace_take_text(trace, &trace->lacks[trace->lack_count - 1].kind, kind)
		       ?: trace_take_text(trace, &trace->lacks[trace->lack_count - 1].what, what);
}

static bool is_of_whole_file(const struct imported_lack *lack)
{
	return !strcmp(lack->kind, LACK_SKIPPED) || !strcmp(lack->kind, LACK_UNREADABLE);
}

void imported_pass_on_lacks(const struct trace *trace, size_t kept_count)
{
	struct trace *const *kept = trace->reader->traces;
	size_t heir = 0;

	while (trace->lack_count && heir < kept_count && kept[heir]->lineage.file != trace->lineage.file)
		heir++;
	for (size_t i = 0; heir < kept_count && i < trace->lack_count; i++) {
		const struct imported_lack *lack = &trace->lacks[i];

		if (is_of_whole_file(lack))
			import_add_lack(&(struct import){.reader = trace->reader, .trace = kept[heir]},
					lack->kind, lack->count, lack->what);
	}
}

const struct imported_lack *reader_imported_lack(const struct libtrace_reader *reader, size_t process,
						 size_t index)
{
	const struct trace *trace = reader->traces[process];

	return index < trace->lack_count ? &trace->lacks[index] : NULL;
}

bool reader_is_imported(const struct libtrace_reader *reader, size_t process)
{
	return reader->traces[process]->is_imported;
}

uint64_t libtrace_skipped(const struct libtrace_reader *reader, size_t process, size_t index,
			  const char **cause)
{
	const struct imported_lack *lack;

	for (size_t i = 0; process < reader->trace_count && (lack = reader_imported_lack(reader, process, i));
	     i++) {
		if (is_of_whole_file(lack) && !index--) {
			*cause = lack->what;
			return lack->count;
		}
	}
	return 0;
}
