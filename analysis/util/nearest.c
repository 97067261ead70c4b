#include "analysis/util/nearest.h"

#include "analysis/util/memory.h"
#include "common/basics.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

enum {
	SHOWN_BYTES = 256
};

/* The letters before and at `place`; the terminator stands for both ends. */
static int pair_at(const char *text, size_t place)
{
	return (place ? tolower((unsigned char)text[place - 1]) << 8 : 0) |
	       tolower((unsigned char)text[place]);
}

/* By shared pairs of letters: unlike a count of edits, that finds a long name by a part of it. */
static double likeness(const char *wanted, const char *name)
{
	size_t wanted_pairs = strlen(wanted) + 1;
	size_t name_pairs = strlen(name) + 1;
	size_t shared = 0;

	for (size_t i = 0; i < wanted_pairs; i++) {
		int pair = pair_at(wanted, i);
		size_t j = 0;

		while (j < name_pairs && pair_at(name, j) != pair)
			j++;
		shared += j < name_pairs;
	}
	return (double)shared / (double)(wanted_pairs + name_pairs);
}

static bool precedes(struct near_name a, struct near_name b)
{
	return a.likeness > b.likeness || (b.name && a.likeness == b.likeness && strcmp(a.name, b.name) < 0);
}

void nearest_offer(struct nearest *nearest, const char *name)
{
	struct near_name offer = {(char *)name, likeness(nearest->wanted, name)};
	struct near_name *best = nearest->best;

	for (size_t i = 0; i < NEAREST_NAMES && !(best[i].name && !strcmp(best[i].name, name)); i++) {
		if (!precedes(offer, best[i]))
			continue;
		free(best[NEAREST_NAMES - 1].name);
		memmove(best + i + 1, best + i, (NEAREST_NAMES - 1 - i) * sizeof(*best));
		best[i] = (struct near_name){text_copy(name), offer.likeness};
		return;
	}
}

const char *nearest_finish(struct nearest *nearest)
{
	char *text = nearest->text;

	for (size_t i = 0; i < NEAREST_NAMES && nearest->best[i].name; i++) {
		char *name = nearest->best[i].name;
		size_t size = strlen(text);

		snprintf(text + size, sizeof(nearest->text) - size, "%s'%.*s'",
			 i ? ", " : "; the nearest are ", (int)text_fit(name, SHOWN_BYTES), name);
		free(name);
	}
	return text;
}
