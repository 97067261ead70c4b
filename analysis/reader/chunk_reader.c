#include "analysis/reader/chunk_reader.h"

#include "analysis/reader/python_name.h"
#include "analysis/reader/region_name.h"
#include "analysis/reader/tasks.h"
#include "analysis/reader/type_names.h"
#include "common/boundary.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static void close_file(struct chunk_reader *chunks)
{
	if (chunks->open_trace && chunks->fd >= 0)
		close(chunks->fd);
	chunks->open_trace = NULL;
}

static int fetch(struct chunk_reader *chunks, const struct chunk *chunk, void *bytes, size_t size,
		 uint64_t skip)
{
	if (chunk->in_memory) {
		memcpy(bytes, chunks->trace->memory + chunk->offset + skip, size);
		return 0;
	}
	if (chunks->trace->is_imported)
		return store_read(&chunks->trace->reader->imported_chunks, bytes, size, chunk->offset + skip);
	if (chunks->open_trace != chunks->trace) {
		close_file(chunks);
		chunks->open_trace = chunks->trace;
		chunks->fd = open(chunks->trace->file_path, O_RDONLY | O_CLOEXEC);
	}
	return read_exactly(chunks->fd, bytes, size, chunk->offset + skip);
}

static void chunk_damaged(struct trace *trace, struct chunk *chunk)
{
	if (!atomic_exchange(&chunk->damaged, true))
		trace_damaged(trace, "a chunk is damaged", chunk->offset);
}

bool chunk_reader_try_load(struct chunk_reader *chunks, struct trace *trace, struct chunk *chunk)
{
	struct chunk_head *head = &chunks->head;

	chunks->trace = trace;
	if (fetch(chunks, chunk, head, sizeof(*head), 0) || !chunk_head_valid(head) ||
	    buffer_reserve(&chunks->stored, head->stored_bytes) ||
	    buffer_reserve(&chunks->raw, head->raw_bytes + 1) ||
	    fetch(chunks, chunk, chunks->stored.bytes, head->stored_bytes, sizeof(*head)) ||
	    chunk_unpack(head, chunks->stored.bytes, chunks->raw.bytes)) {
		chunk_damaged(trace, chunk);
		return false;
	}
	return true;
}

/* Returns whether the filters keep the category. */
static bool name_category(const struct trace *trace, struct label *label, unsigned category)
{
	const struct libtrace_reader *reader = trace->reader;
	const struct imported_category *imported;

	label->shown.category = category_name(category);
	if (!trace->is_imported || category != CATEGORY_TRACE_EVENT)
		return filters_keep_category(&reader->filters, category);
	/* A label that is an edited copy of another has the number, and no longer the site. */
	label->imported = (uint16_t)label->shown.site ?: label->imported;
	label->shown.site = 0;
	if (!label->imported) /* the end of a flow */
		return true;
	imported = reader->categories[label->imported - 1];
	label->shown.category = imported->name;
	label->shown.source = imported->source;
	return imported->is_kept;
}

static void name_label(struct label *label, char *name, unsigned category, void *owner)
{
	struct chunk_reader *chunks = owner;
	const struct trace *trace = chunks->trace;
	char *comma = (char *)pytorch_suffix_find(name);
	bool is_category_kept = name_category(trace, label, category);

	if (comma)
		*comma = '\0';
	label->suffixes = comma ? comma + 1 : "";
	label->shown.name = name;
	if (category == CATEGORY_PYTHON && comma && comma[1] == OWN_SUFFIX[1])
		python_name_place(label, comma + strlen(OWN_SUFFIX), trace->reader, &chunks->made_names);
	if (category == CATEGORY_HOST && !*name)
		label->shown.name = libtrace_site_name(trace->reader, &trace->process, label->shown.site);
	if (category == CATEGORY_OMPT && !*name && (label->kind & RECORD_KIND_MASK) == RECORD_PUSH)
		label->shown.name = region_name(trace, label->shown.site, &chunks->made_names);
	if (category == CATEGORY_KOKKOS)
		label->shown.name = type_name_readable(name, &chunks->made_names);
	label->shown.memo = NULL;
	filters_judge_label(&trace->reader->filters, label, is_category_kept, &chunks->made_names);
	scope_look_up(trace, label);
	if (label->kind == RECORD_SIZED)
		label->kept = is_category_kept;
	label->passes = label->kept;
	/* A run brings its nodes, which may be wanted without it. */
	label->kept |= chunks->is_unfiltered || (trace->nodes && is_run_label(label));
}

static int match_async_end(const struct libtrace_event *end, void *owner)
{
	struct chunk_reader *chunks = owner;
	const struct decoder *decoder = &chunks->decoder;
	size_t depth = decoder->open_count;

	if (!chunks->matcher)
		return 0;
	return async_add_end(chunks->matcher, end, depth ? &decoder->open[depth - 1] : NULL,
			     scope_encloses(&chunks->enclosure, decoder, depth));
}

bool chunk_reader_keeps_end(struct chunk_reader *chunks, const struct libtrace_event *end)
{
	const struct trace *trace = chunks->trace;
	const struct filters *filters = &trace->reader->filters;
	const struct libtrace_event *range = end->parent;
	bool is_enclosed;

	if (!label_of(end)->passes || trace->process.index >= trace->reader->trace_count ||
	    end->ts_ns < trace->times.from_ns || end->ts_ns > trace->times.to_ns ||
	    (filters->names.count && !(range && label_of(range)->passes)))
		return false;
	if (!filters->scopes)
		return true;
	/* It is skipped with the call that it belongs to, but not with a range that merely lies around it. */
	is_enclosed = scope_encloses(&chunks->enclosure, &chunks->decoder, end->depth);
	return scope_keeps(trace, end, is_enclosed) &&
	       (!range || range->label->category != end->label->category || scope_keeps(trace, range, true));
}

static int pass_on_if_in_scope(const struct libtrace_event *event, void *context)
{
	struct chunk_reader *chunks = context;
	size_t depth = event->flags & LIBTRACE_ASYNC ? chunks->decoder.open_count : event->depth;

	if (event->type == LIBTRACE_LINK_END)
		return chunk_reader_keeps_end(chunks, event) ? chunks->on_event(event, chunks->context) : 0;
	if (chunks->trace->tasks && !(event->flags & LIBTRACE_ASYNC))
		task_settle((struct libtrace_event *)event);
	if (chunks->trace->reader->filters.scopes &&
	    !scope_keeps(chunks->trace, event, scope_encloses(&chunks->enclosure, &chunks->decoder, depth)))
		return 0;
	return chunks->on_event(event, chunks->context);
}

static bool has_scope(const struct chunk_reader *chunks)
{
	const struct filters *filters = &chunks->trace->reader->filters;

	return !chunks->is_unfiltered &&
	       (filters->scopes || chunks->trace->tasks ||
		(filters->names.count && chunks->decoder.types & LIBTRACE_LINK_END));
}

static int pass_on_with_nodes(const struct libtrace_event *event, void *context)
{
	struct chunk_reader *chunks = context;

	return nodes_give(&chunks->nodes, chunks->trace->nodes, event);
}

/* Nodes take turns at their places among the open ranges, so what is known of those says nothing of them. */
static int pass_on_if_wanted(const struct libtrace_event *event, bool is_node, void *context)
{
	struct chunk_reader *chunks = context;
	bool is_enclosed = false;

	if (chunks->is_unfiltered)
		return chunks->on_event(event, chunks->context);
	if (!is_node)
		return is_run_label(label_of(event)) && !label_of(event)->passes ? 0
		       : has_scope(chunks) ? pass_on_if_in_scope(event, chunks)
					   : chunks->on_event(event, chunks->context);
	for (const struct libtrace_event *outer = event->parent; outer; outer = outer->parent)
		is_enclosed |= label_of(outer)->is_scope;
	if (!event_is_kept(chunks->decoder.times, event) ||
	    (chunks->trace->reader->filters.scopes && !scope_keeps(chunks->trace, event, is_enclosed)))
		return 0;
	return chunks->on_event(event, chunks->context);
}

int chunk_reader_decode(struct chunk_reader *chunks, struct trace *trace, struct chunk *chunk)
{
	static const struct time_filter all_times = {INT64_MIN, INT64_MAX};
	struct decoder *decoder = &chunks->decoder;
	int result = 0;

	if (!chunk_reader_try_load(chunks, trace, chunk))
		return 0;
	decoder->process = &trace->process;
	decoder->times = chunks->is_unfiltered ? &all_times : &trace->times;
	if (chunks->on_event) {
		decoder->on_event = trace->nodes        ? pass_on_with_nodes
				    : has_scope(chunks) ? pass_on_if_in_scope
							: chunks->on_event;
		decoder->context = trace->nodes || has_scope(chunks) ? chunks : chunks->context;
	}
	decoder->malformed = false;
	chunks->enclosure = (struct enclosure){0};
	if (chunks->matcher && chunk->flags & CHUNK_HAS_ASYNC)
		result = async_begin_chunk(chunks->matcher, (int64_t)chunk->drained_ns);
	result = result ?: decoder_read_chunk(decoder, &chunks->head, chunks->raw.bytes);
	made_names_free(&chunks->made_names);
	node_giver_forget(&chunks->nodes);
	if (decoder->malformed)
		chunk_damaged(trace, chunk);
	return result;
}

struct chunk_reader *chunk_reader_new(void)
{
	struct chunk_reader *chunks = malloc(sizeof(*chunks));

	if (!chunks)
		return NULL;
	memset(chunks, 0, offsetof(struct chunk_reader, decoder.open));
	chunks->decoder.on_label = name_label;
	chunks->decoder.on_async_end = match_async_end;
	chunks->decoder.owner = chunks;
	chunks->nodes = (struct node_giver){.decoder = &chunks->decoder, .give = pass_on_if_wanted};
	return chunks;
}

void chunk_reader_free(struct chunk_reader *chunks)
{
	if (!chunks)
		return;
	close_file(chunks);
	buffer_free(&chunks->stored);
	buffer_free(&chunks->raw);
	decoder_free(&chunks->decoder);
	free(chunks);
}
