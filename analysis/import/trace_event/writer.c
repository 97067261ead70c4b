#include "analysis/import/trace_event/writer.h"

#include "analysis/util/array.h"

#include <stdlib.h>

enum {
	CHANNEL = CATEGORY_USER, /* where the reader looks for the ranges of tasks */
	RECORDS_BYTES = 2 << 20, /* of one chunk */
	/* The most that is written between two calls of writer_make_room(): two records, or the ends of
	 * flows. */
	SPARE_BYTES = 8 * BLOCK_BYTES,
	SECTION_COST_BYTES = 128,
	/* Payloads are mostly read in the order of the file, so a few pages spare most system calls. */
	PAGE_BYTES = 1024,
	PAGES = 4096
};

struct deferred_stop {
	struct written record;
	uint32_t thread;
};

struct writer {
	struct conversion *conversion;
	struct json_process *process;
	struct channel_info channels[CHANNEL_LIMIT];
	struct encoder encoder;
	struct thread_state thread;
	bool failed;
	int64_t first_ns; /* of the process */
	int64_t last_ns;
	int64_t chunk_last_ns;
	struct deferred_stop *stops; /* those of other threads, which need sections of their own */
	size_t stop_count;
	size_t chunk_bytes;
	size_t used;
	_Alignas(8)
		uint8_t records[RECORDS_BYTES + SPARE_BYTES]; /* they stay in place until the section ends */
	uint64_t page_numbers[PAGES];                         /* from 1 */
	uint8_t pages[PAGES][PAGE_BYTES];
	uint8_t payload[PAYLOAD_MAX_BYTES];
};

static const uint8_t *page_at(struct writer *writer, uint64_t offset)
{
	const struct store *store = &writer->conversion->payloads;
	uint64_t number = offset / PAGE_BYTES;
	uint64_t left = store->size - number * PAGE_BYTES;
	uint8_t *page = writer->pages[number % PAGES];
	int error;

	if (writer->page_numbers[number % PAGES] == number + 1)
		return page;
	writer->page_numbers[number % PAGES] = number + 1;
	error = store_read(store, page, left < PAGE_BYTES ? left : PAGE_BYTES, number * PAGE_BYTES);
	writer->failed |= error && import_fail_to_store(&writer->conversion->import, error);
	return page;
}

static struct payload_head load_payload(struct writer *writer, payload_place place)
{
	size_t size = place & ((1 << PAYLOAD_SIZE_BITS) - 1);
	struct payload_head head = {0};

	for (size_t done = 0, part; done < size; done += part) {
		uint64_t offset = (place >> PAYLOAD_SIZE_BITS) + done;

		part = PAGE_BYTES - offset % PAGE_BYTES;
		part = part < size - done ? part : size - done;
		memcpy(writer->payload + done, page_at(writer, offset) + offset % PAGE_BYTES, part);
	}
	if (size && !writer->failed)
		memcpy(&head, writer->payload, sizeof(head));
	return head;
}

void writer_note_time(struct writer *writer, int64_t ns)
{
	writer->first_ns = ns < writer->first_ns ? ns : writer->first_ns;
	writer->last_ns = ns > writer->last_ns ? ns : writer->last_ns;
	writer->chunk_last_ns = ns > writer->chunk_last_ns ? ns : writer->chunk_last_ns;
}

static void encode(struct writer *writer, struct record record, int64_t ns, const uint64_t *values)
{
	uint8_t *out = writer->records + writer->used;
	size_t size = record_size(record.head.kind, record.name_bytes, record.args_bytes);

	record.head.channel = CHANNEL;
	record.head.tick_low = (uint32_t)ns;
	if ((record.head.kind & RECORD_KIND_MASK) < RECORD_PUSH)
		memcpy(out, &record.head, sizeof(record.head));
	else if (record_is_valued(record.head.kind))
		memcpy(record_write(out, &record), values, RECORD_VALUES * sizeof(*values));
	else
		record_write(out, &record);
	writer->thread.position = (struct ring_position){.tick_high = (uint32_t)(ns >> 32)};
	encoder_add_records(&writer->encoder, &writer->thread, out, (uint32_t)size);
	writer->used += size;
	writer->chunk_bytes += size;
	writer_note_time(writer, ns);
}

void writer_put(struct writer *writer, struct written written)
{
	struct payload_head head = load_payload(writer, written.payload);
	unsigned kind = written.kind & RECORD_KIND_MASK;
	struct record record = {.head = {.kind = (uint8_t)written.kind, .depth = (uint16_t)written.depth},
				.site = head.category,
				.name = writer->payload + sizeof(head),
				.name_bytes = head.name_bytes,
				.args = writer->payload + sizeof(head) + head.name_bytes,
				.args_bytes = written.kind == RECORD_LABELLED_SURPLUS ? 0 : head.args_bytes};

	if (kind == RECORD_POP && record.args_bytes) {
		record.head.kind += RECORD_POP_ARGS - RECORD_POP;
		record.head.kind |= head.record_flags & RECORD_TRUNCATED;
		record.site = head.is_folded ? FAILED_POLL_SITE : 0;
		record.name_bytes = 0;
	} else if (kind != RECORD_POP && kind != RECORD_POP_ARGS) {
		record.head.kind |= head.record_flags;
	}
	record.head.kind |= record.args_bytes ? RECORD_HAS_ARGS : 0;
	encode(writer, record, written.ns, written.values);
}

void writer_put_stop(struct writer *writer, struct written record, uint32_t thread)
{
	if (thread + 1 == writer->thread.serial) {
		writer_put(writer, record);
	} else if (ARRAY_GROW(writer->stops, writer->stop_count)) {
		writer->stops[writer->stop_count++] = (struct deferred_stop){record, thread};
		writer->chunk_bytes += SECTION_COST_BYTES + (uint16_t)record.payload;
	} else {
		writer->failed = reader_fail(writer->conversion->import.reader, "out of memory");
	}
}

void writer_put_link_end(struct writer *writer, int64_t ns, uint64_t number, enum libtrace_link_role role)
{
	struct libtrace_link_end end = {.scope = writer->conversion->hash >> 1,
					.number = number,
					.type = LIBTRACE_LINK_FLOW,
					.roles = role};

	encode(writer,
	       (struct record){.head.kind = RECORD_SIZED,
			       .site = link_site(&end),
			       .name = &end,
			       .name_bytes = LINK_PAYLOAD_BYTES},
	       ns, NULL);
}

static void begin_section(struct writer *writer, uint32_t thread)
{
	const struct track_id *id = &writer->conversion->threads[thread].id;

	writer->thread.serial = thread + 1;
	writer->thread.tid = id->number;
	memcpy(writer->thread.name, id->name, sizeof(id->name));
	writer->used = 0;
	writer->chunk_bytes += SECTION_COST_BYTES;
	encoder_begin_section(&writer->encoder, &writer->thread);
}

static void put_deferred_stops(struct writer *writer)
{
	struct thread_state own = writer->thread;

	for (size_t i = 0; i < writer->stop_count; i++) {
		writer->thread = (struct thread_state){0};
		begin_section(writer, writer->stops[i].thread);
		writer_put(writer, writer->stops[i].record);
		encoder_end_section(&writer->encoder, &writer->thread, false);
	}
	writer->stop_count = 0;
	writer->thread = own;
}

static void finish_chunk(struct writer *writer, const struct json_process *process)
{
	put_deferred_stops(writer);
	writer->encoder.head.pid = process->id.number;
	writer->encoder.head.last_ns = (uint64_t)writer->chunk_last_ns;
	writer->failed = writer->failed || import_store_chunk(&process->import, &writer->encoder);
	writer->chunk_bytes = 0;
	writer->chunk_last_ns = 0;
}

void writer_make_room(struct writer *writer, int64_t ns)
{
	if (writer->chunk_bytes < RECORDS_BYTES)
		return;
	encoder_end_section(&writer->encoder, &writer->thread, false);
	finish_chunk(writer, writer->process);
	writer->thread.last_ns = ns > 0 ? (uint64_t)ns : 0;
	begin_section(writer, writer->thread.serial - 1);
}

/* `next` is the process of the thread that follows, or NULL. */
static void end_thread(struct writer *writer, const struct json_process *next)
{
	const struct json_process *own = writer->process;
	struct libtrace_process *process = own ? own->import.process : NULL;

	if (!process)
		return;
	encoder_end_section(&writer->encoder, &writer->thread, true);
	writer->thread.open_ranges.size = 0;
	writer->thread.last_ns = 0;
	if (next != own || writer->chunk_bytes >= RECORDS_BYTES)
		finish_chunk(writer, own);
	process->start_ns = process->first_ns = writer->first_ns;
	process->last_ns = writer->last_ns;
}

void writer_begin_thread(struct writer *writer, uint64_t track)
{
	struct json_process *process = writer->conversion->processes[process_of_track(track)];

	end_thread(writer, process);
	if (process != writer->process) {
		writer->first_ns = INT64_MAX;
		writer->last_ns = 0;
	}
	writer->failed = writer->failed || conversion_open_process(writer->conversion, process);
	writer->process = process;
	begin_section(writer, (uint32_t)track);
}

struct writer *writer_new(struct conversion *conversion)
{
	struct writer *writer = calloc(1, sizeof(*writer));

	if (!writer)
		return NULL;
	writer->conversion = conversion;
	writer->channels[CHANNEL].category = CATEGORY_TRACE_EVENT;
	encoder_init(&writer->encoder, writer->channels);
	encoder_set_clock(&writer->encoder, &(struct clock_line){0});
	writer->encoder.keeps_times = true;
	return writer;
}

bool writer_has_failed(const struct writer *writer)
{
	return writer->failed;
}

int writer_finish(struct writer *writer)
{
	bool failed;

	if (!writer->failed)
		end_thread(writer, NULL);
	failed = writer->failed;
	encoder_free(&writer->encoder);
	buffer_free(&writer->thread.open_ranges);
	free(writer->stops);
	free(writer);
	return failed ? -1 : 0;
}
