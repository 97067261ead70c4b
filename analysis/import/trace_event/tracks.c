/* The processes, threads and categories of a file, found by the texts that its events give. */
#include "analysis/import/trace_event/conversion.h"
#include "analysis/util/array.h"

#include <search.h>
#include <stdlib.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
	PROCESSES_MAX = 4096,
	THREADS_MAX = 250000,
	FIRST_MADE_UP_ID = 1 << 30 /* above any of Linux's */
};

enum known_kind {
	KNOWN_PROCESS,
	KNOWN_THREAD,
	KNOWN_CATEGORY
};

struct known {
	uint64_t hash;
	size_t number; /* 1 more than an index; 0 until it is made */
};

static int compare_known(const void *left, const void *right)
{
	return ORDER(((const struct known *)left)->hash, ((const struct known *)right)->hash);
}

static uint64_t hash_of(const char *text, size_t most_bytes, uint64_t seed)
{
	return XXH64(text, strnlen(text, most_bytes), seed);
}

static struct known *look_up(struct conversion *conversion, enum known_kind kind, uint64_t hash)
{
	struct known **last = &conversion->last_known[kind];
	struct known **found;

	if (*last && (*last)->hash == hash)
		return *last;
	found = tfind(&(struct known){.hash = hash}, &conversion->known, compare_known);
	if (found)
		return *last = *found;
	*last = calloc(1, sizeof(**last));
	if (*last)
		(*last)->hash = hash;
	if (*last && tsearch(*last, &conversion->known, compare_known))
		return *last;
	free(*last);
	reader_fail(conversion->import.reader, "out of memory");
	return *last = NULL;
}

/* An event that has none is on 0. */
static bool is_number(const char *text, uint64_t *number)
{
	*number = 0;
	return !*text || (parse_count(span_of(text), number) && *number <= UINT32_MAX);
}

static uint64_t hash_of_id(const char *text, uint64_t seed)
{
	uint64_t number;

	return is_number(text, &number) ? XXH64(&number, sizeof(number), ~seed)
					: hash_of(text, WORD_BYTES, seed);
}

static struct track_id id_of(const char *text, size_t index)
{
	struct track_id id = {.number = FIRST_MADE_UP_ID + (uint32_t)index};
	uint64_t number;

	if (is_number(text, &number))
		id.number = (uint32_t)number;
	else
		copy_text(id.name, sizeof(id.name), text, strlen(text));
	return id;
}

/* `array` is the address of the list. */
static int make_room(struct conversion *conversion, void *array, size_t count, size_t element_size,
		     size_t most, const char *what)
{
	if (count == most)
		return reader_fail(conversion->import.reader, "%s has over %zu %s, the limit",
				   conversion->import.path, most, what);
	return array_grow(array, count, element_size)
		       ? 0
		       : reader_fail(conversion->import.reader, "out of memory");
}

struct json_process *tracks_process(struct conversion *conversion, const char *pid)
{
	struct known *known = look_up(conversion, KNOWN_PROCESS, hash_of_id(pid, KNOWN_PROCESS));
	size_t count = conversion->process_count;
	struct json_process *process;

	if (!known || known->number)
		return known ? conversion->processes[known->number - 1] : NULL;
	if (make_room(conversion, (void *)&conversion->processes, count, sizeof(void *), PROCESSES_MAX,
		      "processes"))
		return NULL;
	process = calloc(1, sizeof(*process));
	if (!process) {
		reader_fail(conversion->import.reader, "out of memory");
		return NULL;
	}
	process->id = id_of(pid, count);
	process->index = (uint32_t)count;
	known->number = ++conversion->process_count;
	return conversion->processes[count] = process;
}

struct json_thread *tracks_thread(struct conversion *conversion, const char *pid, const char *tid)
{
	struct known *known =
		look_up(conversion, KNOWN_THREAD, hash_of_id(tid, hash_of_id(pid, KNOWN_THREAD)));
	size_t count = conversion->thread_count;
	const struct json_process *process;

	if (!known || known->number)
		return known ? &conversion->threads[known->number - 1] : NULL;
	process = tracks_process(conversion, pid);
	if (!process || make_room(conversion, (void *)&conversion->threads, count, sizeof(struct json_thread),
				  THREADS_MAX, "threads"))
		return NULL;
	conversion->threads[count] =
		(struct json_thread){id_of(tid, count), (uint64_t)process->index << 32 | count};
	known->number = ++conversion->thread_count;
	return &conversion->threads[count];
}

int tracks_category(struct conversion *conversion, const char *name, const char *source)
{
	uint64_t hash = hash_of(name, IMPORTED_CATEGORY_BYTES,
				hash_of(source, IMPORTED_SOURCE_BYTES, KNOWN_CATEGORY));
	struct known *known = look_up(conversion, KNOWN_CATEGORY, hash);
	int number;

	if (!known || known->number)
		return known ? (int)known->number : -1;
	number = import_category(&conversion->import, name, source);
	known->number = number > 0 ? (size_t)number : 0;
	return number;
}

void tracks_free(struct conversion *conversion)
{
	tdestroy(conversion->known, free);
	for (size_t i = 0; i < conversion->process_count; i++)
		free(conversion->processes[i]);
	free(conversion->processes);
	free(conversion->threads);
}
