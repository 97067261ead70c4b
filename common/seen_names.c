#include "common/seen_names.h"

#include "common/buffer.h"

#include <stdio.h>

enum {
	EMPTY,
	FILLING,
	FILLED,
	SUGGESTED
};

enum {
	SUGGESTIONS = 3
};

void seen_names_add(struct seen_names *seen, const char *name, size_t size)
{
	struct seen_name *names = memory_map_once(&seen->names, SEEN_NAMES_MAX * sizeof(*names));
	struct seen_name *place;
	uint32_t hash = 0;

	if (!names || !size)
		return;
	size = size < SEEN_NAME_BYTES ? size : text_fit(name, SEEN_NAME_BYTES - 1);
	/* Numbered names share a place, so that they cannot crowd out the rest. */
	for (size_t i = 0; i < size; i++)
		hash = name[i] >= '0' && name[i] <= '9' ? hash : hash * 31 + (uint8_t)name[i];
	place = &names[hash % SEEN_NAMES_MAX];
	if (atomic_load_explicit(&place->state, memory_order_relaxed) != EMPTY ||
	    !atomic_compare_exchange_strong(&place->state, &(uint8_t){EMPTY}, FILLING))
		return;
	memcpy(place->text, name, size);
	/* Pairs with nearest(). */
	atomic_store_explicit(&place->state, FILLED, memory_order_release);
}

/* Edits that turn one into the other, letter case aside. */
static size_t distance(const char *wanted, const char *name)
{
	size_t size = strlen(name);
	size_t row[SEEN_NAME_BYTES + 1];

	for (size_t i = 0; i <= size; i++)
		row[i] = i;
	for (; *wanted; wanted++) {
		size_t diagonal = row[0]++;

		for (size_t i = 1; i <= size; i++) {
			size_t replaced = diagonal + ((*wanted | 0x20) != (name[i - 1] | 0x20));
			size_t shifted = 1 + (row[i] < row[i - 1] ? row[i] : row[i - 1]);

			diagonal = row[i];
			row[i] = replaced < shifted ? replaced : shifted;
		}
	}
	return row[size];
}

static struct seen_name *nearest(struct seen_name *names, const char *wanted)
{
	struct seen_name *best = NULL;
	size_t best_distance = SIZE_MAX;

	for (struct seen_name *name = names; name < names + SEEN_NAMES_MAX; name++) {
		/* Pairs with seen_names_add(). */
		size_t edits = atomic_load_explicit(&name->state, memory_order_acquire) == FILLED
				       ? distance(wanted, name->text)
				       : SIZE_MAX;

		if (edits < best_distance) {
			best = name;
			best_distance = edits;
		}
	}
	return best;
}

void seen_names_suggest(struct seen_names *seen, const char *wanted, char *text, size_t capacity)
{
	struct seen_name *names = atomic_load(&seen->names);
	struct seen_name *chosen[SUGGESTIONS];
	size_t count = 0;

	text[0] = '\0';
	for (; names && count < SUGGESTIONS && (chosen[count] = nearest(names, wanted)); count++) {
		size_t size = strlen(text);

		snprintf(text + size, capacity - size, "%s'%s'", count ? ", " : "; the nearest are ",
			 chosen[count]->text);
		atomic_store(&chosen[count]->state, SUGGESTED);
	}
	while (count)
		atomic_store(&chosen[--count]->state, FILLED);
}
