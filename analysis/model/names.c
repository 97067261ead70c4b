#include "analysis/model/names.h"

#include "analysis/model/nesting.h"
#include "analysis/util/histogram.h"
#include "format/decoder.h"

enum {
	SLOTS = 1 << 20,
	CANDIDATES_MAX = SLOTS / 4 * 3,
	FAMILIES_MAX = 100000,
	LARGE_FAMILY = 100, /* more names than this are taken for ids */
	SMALL_FAMILY = 8    /* so many keep their digits, if folding them would not make all names fit */
};

/* Shows `take` each label that needs a row, until it gives a positive result. */
struct walk {
	int (*take)(void *survey, struct libtrace_label *label, int64_t ns);
	void *survey;
	bool with_enclosing;
	struct ancestry ancestry;
};

struct families {
	struct dictionary sizes; /* by family_hash(); at most one more than LARGE_FAMILY */
	struct dictionary members;
	bool is_thorough;
	size_t names;
};

struct candidate {
	uint64_t hash; /* 0 in a free slot */
	uint64_t count;
	uint64_t ns;
};

struct survey {
	struct candidate *slots;
	size_t count;
	struct rows rows; /* none, but it says how names are folded */
};

static uintptr_t take_enclosing(uintptr_t outer, const struct libtrace_event *range, void *context)
{
	struct walk *walk = context;

	if (!label_of(range)->kept)
		walk->take(walk->survey, range->label, 0);
	return outer;
}

static int take_event(const struct libtrace_event *event, void *context)
{
	struct walk *walk = context;

	if (walk->with_enclosing)
		ancestry_derive(&walk->ancestry, event, 1, take_enclosing, walk);
	return event->flags & LIBTRACE_FORWARDED ? 0 : walk->take(walk->survey, event->label, event->dur_ns);
}

static int walk_names(struct libtrace_reader *reader, const struct pass *pass, struct walk walk)
{
	int result;

	walk.with_enclosing = pass->names_enclosing;
	result = pass_in_order(reader, pass->types & (LIBTRACE_RANGE | LIBTRACE_MARK), take_event, &walk);
	free(walk.ancestry.by_depth);
	return result;
}

static int add_member(void *survey, struct libtrace_label *label, int64_t ns)
{
	struct families *families = survey;
	size_t known = families->members.count;
	size_t *size;

	(void)ns;
	if (label->memo)
		return 0;
	size = label->memo =
		dictionary_get(&families->sizes, &(uint64_t){family_hash(label->name)}, sizeof(uint64_t));
	if (*size <= LARGE_FAMILY) {
		uint64_t member = name_hash(&(struct rows){0}, key_of_label(label, 0));

		dictionary_get(&families->members, &member, sizeof(member));
		*size += families->members.count - known;
	}
	if (families->is_thorough)
		return families->sizes.count > FAMILIES_MAX || known > CANDIDATES_MAX;
	families->names += *size > LARGE_FAMILY || families->members.count > known;
	return families->names > NAMES_MAX;
}

/* The greatest size of family that can keep its digits, with a row for every name. */
static size_t size_that_fits(const struct dictionary *sizes)
{
	for (size_t most = LARGE_FAMILY; most; most /= 2) {
		size_t rows = 0;

		for (size_t i = 0; i < sizes->count; i++)
			rows += *(size_t *)sizes->values[i] > most ? 1 : *(size_t *)sizes->values[i];
		if (rows <= NAMES_MAX)
			return most;
	}
	return SMALL_FAMILY;
}

/* Ids mostly show among the first names, so the first survey reads only those. */
static int fold_families(struct libtrace_reader *reader, const struct pass *pass, bool is_thorough)
{
	struct families families = {.sizes = {.value_size = sizeof(size_t)}, .is_thorough = is_thorough};
	int result = walk_names(reader, pass, (struct walk){.take = add_member, .survey = &families});
	size_t most = is_thorough ? size_that_fits(&families.sizes) : LARGE_FAMILY;

	for (size_t i = 0; i < families.sizes.count; i++) {
		const size_t *size = families.sizes.values[i];

		if (*size > most)
			dictionary_get(&pass->naming->folded, dictionary_key(&families.sizes, size, NULL),
				       sizeof(uint64_t));
	}
	dictionary_free(&families.sizes);
	dictionary_free(&families.members);
	return result < 0 ? -1 : 0;
}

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

static int add_name(void *context, struct libtrace_label *label, int64_t ns)
{
	struct survey *survey = context;
	struct candidate *name;

	if (survey->count == CANDIDATES_MAX)
		make_room(survey);
	if (!label->memo)
		label->memo = (void *)(uintptr_t)name_hash(&survey->rows, key_of_label(label, 0));
	name = slot_for(survey, (uintptr_t)label->memo);
	survey->count += !name->hash;
	name->hash = (uintptr_t)label->memo;
	name->count++;
	name->ns = (name->ns + (uint64_t)ns) & INT64_MAX;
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

static int choose_names(struct libtrace_reader *reader, const struct pass *pass)
{
	struct survey survey = {.slots = allocate(SLOTS, sizeof(struct candidate))};
	SCOPED struct candidate *names = NULL;
	size_t count = 0;
	int result;

	rows_follow_naming(&survey.rows, pass);
	result = walk_names(reader, pass, (struct walk){.take = add_name, .survey = &survey});
	names = survey.slots;
	for (size_t i = 0; i < SLOTS; i++)
		if (names[i].hash)
			names[count++] = names[i];
	SORT(names, count, longest_first);
	if (count > NAMES_MAX)
		qsort(names + NAMES_MAX / 2, count - NAMES_MAX / 2, sizeof(*names), commonest_first);
	for (size_t i = 0; i < count && i < NAMES_MAX; i++)
		dictionary_get(&pass->naming->chosen, &names[i].hash, sizeof(names[i].hash));
	return result;
}

int naming_narrow(struct libtrace_reader *reader, const struct pass *pass)
{
	unsigned earlier = pass->naming->surveys++;

	return earlier < 2 ? fold_families(reader, pass, earlier) : choose_names(reader, pass);
}

void rows_follow_naming(struct rows *rows, const struct pass *pass)
{
	rows->naming = pass->naming;
	rows->fold_digits = pass->naming->surveys;
}

void naming_free(struct naming *naming)
{
	if (!naming)
		return;
	dictionary_free(&naming->folded);
	dictionary_free(&naming->chosen);
	free(naming);
}
