/* Hands over a trace's notes, and names call sites from the notes of its modules. */
#include "analysis/reader/chunk_reader.h"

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

static int read_chunk(const struct chunk_reader *chunks, libtrace_handler handler, void *context)
{
	const uint8_t *end = chunks->raw.bytes + chunks->head.raw_bytes;
	const uint8_t *at = chunks->raw.bytes;
	struct arg title;
	int result = 0;

	while (!result && arg_read(&at, end, &title) && title.type == ARG_STRING) {
		char name[3 * NOTE_NAME_BYTES + 1];
		struct label label = {.shown = {.category = "", .name = name, .source = ""}, .suffixes = ""};
		const uint8_t *next = next_note(at, end);
		struct libtrace_event note = {.type = LIBTRACE_NOTE,
					      .label = &label.shown,
					      .ts_ns = (int64_t)chunks->head.clock.newer.monotonic_ns,
					      .process = &chunks->trace->process,
					      .thread_name = "",
					      .encoded_args = {at},
					      .encoded_sizes = {(uint32_t)(next - at)}};

		utf8_repair(name, title.text, title.bits < NOTE_NAME_BYTES ? title.bits : NOTE_NAME_BYTES);
		result = handler(&note, context);
		at = next;
	}
	return result;
}

int notes_read(struct trace *trace, libtrace_handler handler, void *context)
{
	struct chunk_reader *chunks = chunk_reader_new();
	int result = 0;

	if (!chunks)
		return reader_fail(trace->reader, "out of memory");
	for (size_t i = 0; i < trace->chunk_count && !result; i++)
		if (trace->chunks[i].kind == CHUNK_NOTES &&
		    chunk_reader_try_load(chunks, trace, &trace->chunks[i]))
			result = read_chunk(chunks, handler, context);
	chunk_reader_free(chunks);
	return result;
}

int libtrace_read_notes(struct libtrace_reader *reader, size_t process, libtrace_handler handler,
			void *context)
{
	if (process >= reader->trace_count)
		return reader_fail(reader, "there is no process %zu", process);
	return notes_read(reader->traces[process], handler, context);
}

const char *note_text(const struct libtrace_event *note, const char *key, struct libtrace_args *arg)
{
	return libtrace_args_find(arg, note, key) && arg->type == LIBTRACE_ARG_STRING ? arg->text : "";
}

static uint64_t note_address(const struct libtrace_event *note, const char *key)
{
	struct libtrace_args arg;

	return libtrace_args_find(&arg, note, key) && arg.type == LIBTRACE_ARG_POINTER ? arg.value.u : 0;
}

static int add_module(const struct libtrace_event *note, void *context)
{
	struct trace *trace = context;
	struct libtrace_args path;
	struct libtrace_args build_id;
	struct binary *binary;

	if (strcmp(note->label->name, "module") != 0)
		return 0;
	binary = sites_binary(&trace->reader->sites, note_text(note, "path", &path),
			      note_text(note, "build_id", &build_id),
			      (double)note->ts_ns + (double)trace->process.wall_offset_ns);
	if (binary && ARRAY_GROW(trace->space.modules, trace->space.count))
		trace->space.modules[trace->space.count++] =
			(struct module){note_address(note, "start"), note_address(note, "end"),
					note_address(note, "bias"), binary};
	return 0;
}

const char *libtrace_site_name(struct libtrace_reader *reader, const struct libtrace_process *process,
			       uint64_t site)
{
	/* Processes have no index until the reader is open. */
	bool is_listed = reader->run_count && process->index < reader->trace_count;
	struct trace *trace = site && is_listed ? reader->traces[process->index] : NULL;
	const char *name;

	pthread_mutex_lock(&reader->sites_lock);
	if (trace && !trace->has_space) {
		notes_read(trace, add_module, trace);
		trace->has_space = true;
	}
	name = sites_name(&reader->sites, trace ? &trace->space : NULL, site);
	if (reader->sites.warning[0])
		reader_warn(reader, "%s", reader->sites.warning);
	pthread_mutex_unlock(&reader->sites_lock);
	return name;
}
