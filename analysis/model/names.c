#include "analysis/model/names.h"

#include "analysis/model/nesting.h"
#include "analysis/model/rows.h"
#include "analysis/util/histogram.h"
#include "format/decoder.h"

enum {
	SLOTS = 1 << 20,
	CANDIDATES_MAX = SLOTS / 4 * 3
};

struct candidate {
	uint64_t hash; /* 0 in a free slot */
	uint64_t count;
	uint64_t ns;
};

struct survey {
	struct candidate *slots;
	size_t count;
	bool with_enclosing;
	struct ancestry ancestry;
};

static struct candidate *slot_for(const struct survey *survey, uint64_t hash)
{
	size_t i = hash % SLOTS;

	while (survey->slots[i].hash && survey->slots[i].hash != hash)
		i = (i + 1) % SLOTS;
	return &survey->slots[i];
}

/* At most an eighth of the values are greater, whatever the histogram's rounding. */
static uint64_t bar_of(const struct histogram *values)
{
	uint64_t value = histogram_percentile(values, 87.5);

	return value + value / HISTOGRAM_STEPS;
}

/* Forgets the names that stand out neither by count nor by time. One that comes again starts anew. */
static void make_room(struct survey *survey)
{
	struct histogram counts = {0};
	struct histogram times = {0};
	SCOPED struct candidate *old = survey->slots;
	uint64_t count_bar;
	uint64_t time_bar;

	for (const struct candidate *name = old; name < old + SLOTS; name++) {
		if (!name->hash)
			continue;
		histogram_add(&counts, (int64_t)name->count);
		histogram_add(&times, (int64_t)name->ns);
	}
	count_bar = bar_of(&counts);
	time_bar = bar_of(&times);
	histogram_free(&counts);
	histogram_free(&times);
	survey->slots = allocate(SLOTS, sizeof(*old));
	survey->count = 0;
	for (const struct candidate *name = old; name < old + SLOTS; name++) {
		if (name->count <= count_bar && name->ns <= time_bar)
			continue;
		*slot_for(survey, name->hash) = *name;
		survey->count++;
	}
}

static void add_name(struct survey *survey, struct libtrace_label *label, int64_t ns)
{
	struct candidate *name;

	if (survey->count == CANDIDATES_MAX)
		make_room(survey);
	if (!label->memo)
		label->memo = (void *)(uintptr_t)name_hash(key_of_label(label, 0));
	name = slot_for(survey, (uintptr_t)label->memo);
	survey->count += !name->hash;
	name->hash = (uintptr_t)label->memo;
	name->count++;
	name->ns = (name->ns + (uint64_t)ns) & INT64_MAX;
}

static uintptr_t add_enclosing(uintptr_t outer, const struct libtrace_event *range, void *survey)
{
	if (!label_of(range)->kept)
		add_name(survey, range->label, 0);
	return outer;
}

static int add_event(const struct libtrace_event *event, void *context)
{
	struct survey *survey = context;

	if (survey->with_enclosing)
		ancestry_derive(&survey->ancestry, event, 1, add_enclosing, survey);
	if (!(event->flags & LIBTRACE_FORWARDED))
		add_name(survey, event->label, event->dur_ns);
	return 0;
}

static int longest_first(const void *left, const void *right)
{
	const struct candidate *a = left;
	const struct candidate *b = right;

	return ORDER(b->ns, a->ns) ?: ORDER(b->count, a->count) ?: ORDER(a->hash, b->hash);
}

static int commonest_first(const void *left, const void *right)
{
	return ORDER(((const struct candidate *)right)->count, ((const struct candidate *)left)->count)
		       ?: longest_first(left, right);
}

int names_choose(struct dictionary *chosen, struct libtrace_reader *reader, const struct pass *pass)
{
	struct survey survey = {.slots = allocate(SLOTS, sizeof(struct candidate)),
				.with_enclosing = pass->names_enclosing};
	int result =
		pass_in_order(reader, pass->types & (LIBTRACE_RANGE | LIBTRACE_MARK), add_event, &survey);
	struct candidate *names = survey.slots;
	size_t count = 0;

	for (size_t i = 0; i < SLOTS; i++)
		if (names[i].hash)
			names[count++] = names[i];
	SORT(names, count, longest_first);
	if (count > NAMES_MAX)
		qsort(names + NAMES_MAX / 2, count - NAMES_MAX / 2, sizeof(*names), commonest_first);
	for (size_t i = 0; i < count && i < NAMES_MAX; i++)
		dictionary_get(chosen, &names[i].hash, sizeof(names[i].hash));
	free(survey.ancestry.by_depth);
	free(names);
	return result;
}
