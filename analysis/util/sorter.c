/*
 * A full memory is sorted and written out as a pile: a series of LZ4 blocks, each after its size. The piles
 * are merged in one pass, with a block of each in memory.
 */
#include "analysis/util/sorter.h"

#include "analysis/util/array.h"
#include "analysis/util/store.h"

#include <errno.h>
#include <lz4.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
	BLOCK_TARGET_BYTES = 8192,
	FETCH_AHEAD = 8,
	FIRST_CAPACITY = 256
};

struct pile {
	uint64_t offset; /* of its next block */
	uint64_t end;
	uint8_t *block;
	const uint8_t *at;
	const uint8_t *stop;
};

struct spill {
	FILE *file;
	uint64_t file_bytes;
	size_t block_bytes;
	size_t packed_bytes;
	uint8_t *block;
	char *packed; /* a block as it is in the file */
	struct pile *piles;
	size_t pile_count;
	struct pile **heap; /* those that have records left, the least first */
	size_t heap_count;
};

static int fail(struct sorter *sorter, int error)
{
	sorter->error = error ?: EIO;
	if (error == ENOMEM)
		strcpy(sorter->message, "out of memory");
	else
		snprintf(sorter->message, sizeof(sorter->message),
			 "cannot sort in a temporary file in %.160s: %s; set TMPDIR to a directory with room",
			 temporary_directory(), strerror(sorter->error));
	return -1;
}

static inline int compare(const struct sorter *sorter, const void *left, const void *right)
{
	const uint64_t *a = left;
	const uint64_t *b = right;

	for (size_t i = 0; i < sorter->key_words; i++)
		if (a[i] != b[i])
			return a[i] < b[i] ? -1 : 1;
	return 0;
}

static inline const uint8_t *record_at(const struct sorter *sorter, uint32_t place)
{
	return sorter->records + place * sorter->record_bytes;
}

/* Records lie in the order in which they came, so each is a cache miss. */
static inline void fetch_ahead(const struct sorter *sorter, const uint32_t *at, const uint32_t *end)
{
	if (end - at > FETCH_AHEAD)
		__builtin_prefetch(record_at(sorter, at[FETCH_AHEAD]));
}

static inline bool in_order(const struct sorter *sorter, uint32_t first, uint32_t second)
{
	return compare(sorter, record_at(sorter, first), record_at(sorter, second)) <= 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): at most 32 deep. */
static void merge_sort(const struct sorter *sorter, uint32_t *places, size_t count)
{
	uint32_t *left = sorter->places + sorter->capacity;
	const uint32_t *left_end = left + count / 2;
	uint32_t *right = places + count / 2;
	const uint32_t *end = places + count;

	if (count < 2)
		return;
	merge_sort(sorter, places, count / 2);
	merge_sort(sorter, right, count - count / 2);
	if (in_order(sorter, right[-1], right[0]))
		return;
	memcpy(left, places, count / 2 * sizeof(*places));
	while (left < left_end) {
		fetch_ahead(sorter, left, left_end);
		fetch_ahead(sorter, right, end);
		*places++ = right == end || in_order(sorter, *left, *right) ? *left++ : *right++;
	}
}

static void sort_memory(struct sorter *sorter)
{
	for (size_t i = 0; i < sorter->count; i++)
		sorter->places[i] = (uint32_t)i;
	if (sorter->count)
		merge_sort(sorter, sorter->places, sorter->count);
}

static int open_spill(struct sorter *sorter)
{
	struct spill *spill = sorter->spill = calloc(1, sizeof(*spill));

	if (!spill)
		return fail(sorter, ENOMEM);
	spill->block_bytes = (BLOCK_TARGET_BYTES / sorter->record_bytes ?: 1) * sorter->record_bytes;
	spill->packed_bytes = sizeof(int) + LZ4_COMPRESSBOUND(spill->block_bytes);
	spill->block = malloc(spill->block_bytes);
	spill->packed = malloc(spill->packed_bytes);
	if (!spill->block || !spill->packed)
		return fail(sorter, ENOMEM);
	spill->file = temporary_file();
	return spill->file ? 0 : fail(sorter, errno);
}

static int write_block(struct sorter *sorter, size_t bytes)
{
	struct spill *spill = sorter->spill;
	int size = LZ4_compress_default((char *)spill->block, spill->packed + sizeof(size), (int)bytes,
					(int)(spill->packed_bytes - sizeof(size)));

	memcpy(spill->packed, &size, sizeof(size));
	spill->file_bytes += sizeof(size) + (size_t)size;
	return fwrite(spill->packed, sizeof(size) + (size_t)size, 1, spill->file) ? 0 : fail(sorter, errno);
}

static int write_pile(struct sorter *sorter)
{
	struct spill *spill = sorter->spill;
	uint64_t offset = spill->file_bytes;
	size_t used = 0;

	if (!ARRAY_GROW(spill->piles, spill->pile_count))
		return fail(sorter, ENOMEM);
	sort_memory(sorter);
	for (size_t i = 0; i < sorter->count; i++) {
		fetch_ahead(sorter, sorter->places + i, sorter->places + sorter->count);
		memcpy(spill->block + used, record_at(sorter, sorter->places[i]), sorter->record_bytes);
		used += sorter->record_bytes;
		if (used < spill->block_bytes && i + 1 < sorter->count)
			continue;
		if (write_block(sorter, used))
			return -1;
		used = 0;
	}
	spill->piles[spill->pile_count++] = (struct pile){.offset = offset, .end = spill->file_bytes};
	sorter->count = 0;
	return 0;
}

static int make_room(struct sorter *sorter)
{
	size_t most = sorter->memory_bytes / (sorter->record_bytes + 2 * sizeof(uint32_t)) ?: 1;
	/* All at once, so that nothing large is copied. Pages that stay untouched cost nothing. */
	size_t capacity = sorter->capacity || most < FIRST_CAPACITY ? most : FIRST_CAPACITY;

	if (sorter->capacity == most)
		return !sorter->spill && open_spill(sorter) ? -1 : write_pile(sorter);
	if (!array_resize((void *)&sorter->records, capacity, sorter->record_bytes) ||
	    !array_resize((void *)&sorter->places, 2 * capacity, sizeof(uint32_t)))
		return fail(sorter, ENOMEM);
	sorter->capacity = capacity;
	return 0;
}

int sorter_add(struct sorter *sorter, const void *record)
{
	if (sorter->error || (sorter->count == sorter->capacity && make_room(sorter)))
		return -1;
	memcpy(sorter->records + sorter->count++ * sorter->record_bytes, record, sorter->record_bytes);
	return 0;
}

static int read_block(struct sorter *sorter, struct pile *pile)
{
	struct spill *spill = sorter->spill;
	ssize_t got = pread(fileno(spill->file), spill->packed, spill->packed_bytes, (off_t)pile->offset);
	int packed;
	int size;

	memcpy(&packed, spill->packed, sizeof(packed));
	if (got < 0 || (size_t)got < sizeof(packed) + (unsigned)packed)
		return fail(sorter, got < 0 ? errno : EIO);
	size = LZ4_decompress_safe(spill->packed + sizeof(packed), (char *)pile->block, packed,
				   (int)spill->block_bytes);
	if (size <= 0)
		return fail(sorter, EIO);
	pile->offset += sizeof(packed) + (size_t)packed;
	pile->at = pile->block;
	pile->stop = pile->block + size;
	return 0;
}

static bool comes_before(const struct sorter *sorter, const struct pile *a, const struct pile *b)
{
	return (compare(sorter, a->at, b->at) ?: ORDER(a, b)) < 0;
}

static void sift_down(const struct sorter *sorter, size_t at)
{
	struct pile **heap = sorter->spill->heap;
	size_t count = sorter->spill->heap_count;
	struct pile *pile = heap[at];

	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && comes_before(sorter, heap[child + 1], heap[child]);
		if (!comes_before(sorter, heap[child], pile))
			break;
		heap[at] = heap[child];
	}
	heap[at] = pile;
}

static void free_memory(struct sorter *sorter)
{
	free(sorter->records);
	free(sorter->places);
	sorter->records = NULL;
	sorter->places = NULL;
}

static int begin_merge(struct sorter *sorter)
{
	struct spill *spill = sorter->spill;

	if (fflush(spill->file))
		return fail(sorter, errno);
	free_memory(sorter);
	if (!array_resize((void *)&spill->heap, spill->pile_count, sizeof(struct pile *)) ||
	    !array_resize((void *)&sorter->records, spill->pile_count, spill->block_bytes))
		return fail(sorter, ENOMEM);
	for (size_t i = 0; i < spill->pile_count; i++) {
		spill->piles[i].block = sorter->records + i * spill->block_bytes;
		spill->heap[spill->heap_count++] = &spill->piles[i];
		if (read_block(sorter, &spill->piles[i]))
			return -1;
	}
	for (size_t i = spill->heap_count / 2; i--;)
		sift_down(sorter, i);
	return 0;
}

int sorter_sort(struct sorter *sorter)
{
	if (sorter->error)
		return -1;
	if (sorter->spill)
		return write_pile(sorter) ?: begin_merge(sorter);
	sort_memory(sorter);
	return 0;
}

/* The record that was handed out last is still the first of the heap. */
static void pass_record(struct sorter *sorter)
{
	struct spill *spill = sorter->spill;
	struct pile *pile = spill->heap[0];

	pile->at += sorter->record_bytes;
	if (pile->at == pile->stop && (pile->offset == pile->end || read_block(sorter, pile)))
		spill->heap[0] = spill->heap[--spill->heap_count];
	if (spill->heap_count)
		sift_down(sorter, 0);
}

const void *sorter_next(struct sorter *sorter)
{
	const struct spill *spill = sorter->spill;

	if (sorter->error)
		return NULL;
	if (!spill)
		return sorter->taken < sorter->count ? record_at(sorter, sorter->places[sorter->taken++])
						     : NULL;
	if (sorter->taken++ && spill->heap_count)
		pass_record(sorter);
	return spill->heap_count && !sorter->error ? spill->heap[0]->at : NULL;
}

void sorter_free(struct sorter *sorter)
{
	struct spill *spill = sorter->spill;

	if (spill) {
		if (spill->file)
			fclose(spill->file);
		free(spill->block);
		free(spill->packed);
		free(spill->piles);
		free(spill->heap);
		free(spill);
	}
	free_memory(sorter);
	sorter->spill = NULL;
	sorter->count = sorter->capacity = sorter->taken = 0;
	sorter->error = 0;
}
