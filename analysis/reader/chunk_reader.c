#include "analysis/reader/chunk_reader.h"

#include <stdlib.h>

static void name_label(struct label *label, char *name, unsigned category, void *owner)
{
	const struct trace *trace = ((struct chunk_reader *)owner)->loader.trace;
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

	if (loader_load(&chunks->loader, trace, chunk))
		return 0;
	chunks->decoder.process = &trace->process;
	chunks->decoder.window = &trace->window;
	result = decoder_read_chunk(&chunks->decoder, &chunks->loader.head, chunks->loader.raw.bytes);
	if (chunks->decoder.malformed)
		chunk_damaged(trace, chunk);
	return result;
}

struct chunk_reader *chunk_reader_new(void)
{
	struct chunk_reader *chunks = malloc(sizeof(*chunks));

	if (!chunks)
		return NULL;
	chunks->loader = (struct loader){0};
	chunks->matcher = NULL;
	decoder_init(&chunks->decoder);
	chunks->decoder.to_utf8 = utf8_repair;
	chunks->decoder.on_label = name_label;
	chunks->decoder.on_async_end = match_async_end;
	chunks->decoder.owner = chunks;
	return chunks;
}

void chunk_reader_free(struct chunk_reader *chunks)
{
	if (!chunks)
		return;
	loader_free(&chunks->loader);
	decoder_free(&chunks->decoder);
	free(chunks);
}
