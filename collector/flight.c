#include "collector/flight.h"

#include "runtime/capture.h"
#include "runtime/say.h"

#include <fcntl.h>
#include <unistd.h>

enum {
	CIRCLE_MIN_BYTES = 256 << 10,
	/* So many chunks are saved, as they are overwritten, for the start of an async range that is open. */
	SAVED_FOR_STARTS_MAX = 8,
};

struct circle_chunk {
	uint64_t offset;
	uint64_t reach_ns;
	uint64_t last_ns;
	uint32_t size;
	uint32_t sequence;
	uint32_t records;
	bool has_async;
	bool saved;
};

static struct circle_chunk *oldest_chunk(const struct flight *flight)
{
	return (struct circle_chunk *)flight->index.bytes + flight->oldest;
}

static size_t chunk_count(const struct flight *flight)
{
	return flight->index.size / sizeof(struct circle_chunk) - flight->oldest;
}

static void say_circle_failed(const struct flight *flight, int error)
{
	say_fault("cannot write %s: %s; all events go to the trace file", flight->circle.path,
		  fault_text(error));
}

void flight_start(struct flight *flight, struct trace_file *file, _Atomic uint32_t *progress,
		  const char *directory, const char *name)
{
	uint64_t bytes = file->facts->settings.flight_bytes;
	int error;

	flight->file = file;
	flight->progress = progress;
	if (!settings_want_flight(&file->facts->settings))
		return;
	error = path_format(flight->circle.path, "%s/%s" CIRCLE_SUFFIX, directory, name)
			?: held_open(&flight->circle, O_RDWR | O_CREAT | O_EXCL, 0666);
	if (error)
		say_circle_failed(flight, error);
	else
		flight->capacity = bytes < CIRCLE_MIN_BYTES ? CIRCLE_MIN_BYTES : bytes;
}

static void save_chunk(struct flight *flight, struct circle_chunk *chunk)
{
	struct buffer *copy = &flight->copy;

	if (chunk->saved)
		return;
	chunk->saved = true;
	if (buffer_reserve(copy, chunk->size) ||
	    pread(held_descriptor(&flight->circle), copy->bytes, chunk->size, (off_t)chunk->offset) !=
		    (ssize_t)chunk->size)
		say_fault("cannot read %s back; its events are dropped and counted", flight->circle.path);
	else if (!trace_file_append(flight->file, copy->bytes, chunk->size))
		return;
	trace_file_count_dropped(flight->file, chunk->records);
	trace_file_update_head(flight->file);
}

static void save_between(struct flight *flight, uint64_t from_ns, uint64_t to_ns)
{
	for (size_t i = 0; i < chunk_count(flight); i++) {
		struct circle_chunk *chunk = oldest_chunk(flight) + i;

		if (chunk->last_ns >= from_ns && chunk->reach_ns <= to_ns)
			save_chunk(flight, chunk);
		atomic_fetch_add(flight->progress, 1);
	}
}

static void forget_oldest(struct flight *flight)
{
	struct circle_chunk *chunk = oldest_chunk(flight);

	if (!chunk->saved && chunk->has_async && flight->saved_for_starts < SAVED_FOR_STARTS_MAX &&
	    async_ends_have_start_in(&flight->unpaired, chunk->sequence)) {
		flight->saved_for_starts++;
		save_chunk(flight, chunk);
	}
	if (++flight->oldest < chunk_count(flight))
		return;
	flight->index.size = chunk_count(flight) * sizeof(*chunk);
	memmove(flight->index.bytes, oldest_chunk(flight), flight->index.size);
	flight->oldest = 0;
}

/* Forgets the chunks of the last lap that begin before `end`. */
static void clear_ahead(struct flight *flight, uint64_t end)
{
	while (chunk_count(flight) && oldest_chunk(flight)->offset >= flight->next_offset &&
	       oldest_chunk(flight)->offset < end)
		forget_oldest(flight);
}

static int make_room(struct flight *flight, size_t size)
{
	if (flight->next_offset + size > flight->capacity) {
		clear_ahead(flight, flight->capacity);
		/* A reader would find chunks of long ago there. */
		if (ftruncate(held_descriptor(&flight->circle), (off_t)flight->next_offset))
			return -errno;
		flight->next_offset = 0;
	}
	clear_ahead(flight, flight->next_offset + size);
	return 0;
}

static void advance(struct flight *flight, size_t size, uint32_t sequence)
{
	flight->next_offset += size;
	flight->quarter_bytes += size;
	if (flight->quarter_bytes < flight->capacity / 4)
		return;
	flight->quarter_bytes = 0;
	flight->fading_before = flight->quarter_began;
	flight->quarter_began = sequence;
}

static int write_to_circle(struct flight *flight, const struct buffer *chunk, const struct chunk_head *head)
{
	int error = make_room(flight, chunk->size);
	struct circle_chunk entry = {.offset = flight->next_offset,
				     .reach_ns = head->reach_ns,
				     .last_ns = head->last_ns,
				     .size = (uint32_t)chunk->size,
				     .sequence = head->sequence,
				     .records = head->records,
				     .has_async = head->flags & CHUNK_HAS_ASYNC};

	if (!error)
		error = held_write(&flight->circle, chunk->bytes, chunk->size, entry.offset);
	if (!error)
		error = buffer_append(&flight->index, &entry, sizeof(entry));
	if (!error)
		advance(flight, chunk->size, head->sequence);
	return error;
}

int flight_add(struct flight *flight, const struct buffer *chunk)
{
	struct chunk_head head;

	memcpy(&head, chunk->bytes, sizeof(head));
	/* Going by its reach also saves the end of each range that was open during a snapshot. */
	if (chunk->size <= flight->capacity / 2 && head.reach_ns > flight->save_until_ns) {
		int error = write_to_circle(flight, chunk, &head);

		if (!error)
			return 0;
		say_circle_failed(flight, error);
		flight_end(flight);
	}
	return trace_file_append(flight->file, chunk->bytes, chunk->size);
}

bool flight_is_fading(const struct flight *flight, uint32_t sequence)
{
	return flight->capacity && sequence < flight->fading_before;
}

void flight_save(struct flight *flight, const struct snapshot *snapshot)
{
	save_between(flight, snapshot->from_ns, snapshot->to_ns);
	if (snapshot->to_ns > flight->save_until_ns)
		flight->save_until_ns = snapshot->to_ns;
	TRACE_FILE_NOTE(flight->file, "snapshot", arg_string("cause", snapshot->cause),
			arg_string("name", snapshot->name), arg_unsigned("dur_ns", snapshot->dur_ns),
			arg_unsigned("from_ns", snapshot->from_ns), arg_unsigned("to_ns", snapshot->to_ns));
	trace_file_write_notes(flight->file);
	trace_file_update_head(flight->file);
}

void flight_save_on_request(struct flight *flight)
{
	uint64_t now_ns = monotonic_ns();
	struct snapshot snapshot = {.cause = "requested", .name = "", .from_ns = now_ns, .to_ns = now_ns};

	if (chunk_count(flight) && oldest_chunk(flight)->reach_ns < now_ns)
		snapshot.from_ns = oldest_chunk(flight)->reach_ns;
	save_between(flight, 0, UINT64_MAX);
	flight_save(flight, &snapshot);
}

void flight_end(struct flight *flight)
{
	if (!flight->capacity)
		return;
	save_between(flight, 0, UINT64_MAX);
	if (held_descriptor(&flight->circle) >= 0)
		unlink(flight->circle.path);
	held_close(&flight->circle);
	buffer_free(&flight->index);
	flight->capacity = flight->oldest = 0;
}
