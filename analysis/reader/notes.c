/* Hands over a trace's notes. */
#include "analysis/reader/notes.h"

#include "analysis/reader/loader.h"

enum {
	NOTE_NAME_BYTES = 32
};

static const uint8_t *next_note(const uint8_t *at, const uint8_t *end)
{
	struct arg arg;

	for (const uint8_t *before = at; arg_read(&at, end, &arg); before = at)
		if (arg_is(&arg, "note"))
			return before;
	return end;
}

static int read_chunk(const struct loader *loader, const struct trace *trace, libtrace_handler handler,
		      void *context)
{
	const uint8_t *end = loader->raw.bytes + loader->head.raw_bytes;
	const uint8_t *at = loader->raw.bytes;
	struct arg title;
	int result = 0;

	while (!result && arg_read(&at, end, &title) && title.type == ARG_STRING) {
		char name[3 * NOTE_NAME_BYTES + 1];
		struct label label = {.shown = {.category = "", .name = name, .source = ""}, .suffixes = ""};
		const uint8_t *next = next_note(at, end);

		utf8_repair(name, title.text, title.bits < NOTE_NAME_BYTES ? title.bits : NOTE_NAME_BYTES);
		result = handler(
			&(struct libtrace_event){.type = LIBTRACE_NOTE,
						 .label = &label.shown,
						 .ts_ns = (int64_t)loader->head.clock.newer.monotonic_ns,
						 .process = &trace->process,
						 .thread_name = "",
						 .encoded_args = {at},
						 .encoded_sizes = {(uint32_t)(next - at)}},
			context);
		at = next;
	}
	return result;
}

int notes_read(struct trace *trace, libtrace_handler handler, void *context)
{
	struct loader loader = {0};
	int result = 0;

	for (size_t i = 0; i < trace->chunk_count && !result; i++)
		if (trace->chunks[i].kind == CHUNK_NOTES && !loader_load(&loader, trace, &trace->chunks[i]))
			result = read_chunk(&loader, trace, handler, context);
	loader_free(&loader);
	return result;
}

int libtrace_read_notes(struct libtrace_reader *reader, size_t process, libtrace_handler handler,
			void *context)
{
	if (process >= reader->trace_count)
		return reader_fail(reader, "there is no process %zu", process);
	return notes_read(reader->traces[process], handler, context);
}
