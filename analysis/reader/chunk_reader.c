#include "analysis/reader/chunk_reader.h"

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

static void name_label(struct label *label, char *name, unsigned category, void *owner)
{
	const struct trace *trace = ((struct chunk_reader *)owner)->trace;
	char *comma = (char *)pytorch_suffix_find(name);

	if (comma)
		*comma = '\0';
	label->suffixes = comma ? comma + 1 : "";
	label->shown.name = name;
	if (category == CATEGORY_HOST && !*name)
		label->shown.name = libtrace_site_name(trace->reader, &trace->process, label->shown.site);
	label->shown.category = category_name(category);
	label->shown.memo = NULL;
	label->kept = filters_keep_label(&trace->reader->filters, &label->shown, category);
}

static int match_async_end(const struct libtrace_event *end, void *owner)
{
	struct async_matcher *matcher = ((struct chunk_reader *)owner)->matcher;

	return matcher ? async_add_end(matcher, end) : 0;
}

int chunk_reader_decode(struct chunk_reader *chunks, struct trace *trace, struct chunk *chunk)
{
	int result;

	if (!chunk_reader_try_load(chunks, trace, chunk))
		return 0;
	chunks->decoder.process = &trace->process;
	chunks->decoder.times = &trace->times;
	result = decoder_read_chunk(&chunks->decoder, &chunks->head, chunks->raw.bytes);
	if (chunks->decoder.malformed)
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
