/*
 * The runs tell an id, whatever it looks like: it is a word that most runs lack. A name's family has '#' for
 * such words and for plain numbers. Its shape keeps the numbers that most runs have in that place, so
 * "layer 1 job 7f3a" and "layer 2 job 90c4" stay apart. A name joins its shape if that pairs, else its
 * family.
 */
#include "analysis/questions/compare/ids.h"

#include "analysis/util/memory.h"
#include "analysis/util/visible.h"

#include <ctype.h>
#include <string.h>

#define DIGITS "0123456789"

struct word {
	size_t runs[SIDES];
	size_t counted_until[SIDES];
};

struct family {
	size_t names;
	size_t loose_names;
};

struct shape {
	struct word judged; /* the runs that have a call beyond those skipped */
	double calls;       /* in the run in hand */
};

/* A gated name. */
struct member {
	const struct measured_name *name;
	struct family *family;
	struct shape *shape;
};

/* A plain number, as one word of one family. */
struct number_key {
	const struct family *family;
	size_t place;
	const struct word *word;
};

struct census {
	const struct measurements *measurements;
	struct dictionary words;
	struct dictionary numbers;
	struct dictionary families;
	struct dictionary shapes;
	struct member *members;
	size_t member_count;
};

static bool is_in_word(char c)
{
	return c & 0x80 || isalnum(c);
}

/* 0 between words. */
static size_t word_size(const char *at)
{
	size_t size = 0;

	while (is_in_word(at[size]))
		size++;
	return size;
}

/* That of "job" in "job17", or 0. Hexadecimal digits make no stem. */
static size_t stem_size(const char *word, size_t size)
{
	size_t stem = strcspn(word, DIGITS);

	return stem < size && stem + strspn(word + stem, DIGITS) == size &&
			       strspn(word, "abcdefABCDEF") < stem
		       ? stem
		       : 0;
}

static bool is_number(const char *at)
{
	return isdigit((unsigned char)*at) && strspn(at, DIGITS) == word_size(at);
}

static void count_run(struct word *word, enum side side, size_t run)
{
	word->runs[side] += word->counted_until[side] <= run;
	word->counted_until[side] = run + 1;
}

static void count_words(struct census *census, enum side side, size_t run)
{
	const struct dictionary *names = &census->measurements->names.all;

	for (size_t i = 0; i < names->count; i++) {
		const struct measured_name *name = names->values[i];
		size_t size;

		if (!history_at(&name->time, side, run).calls)
			continue;
		for (const char *at = name->row.name; *at; at += size ?: 1) {
			size = word_size(at);
			count_run(dictionary_get(&census->words, at, size), side, run);
			count_run(dictionary_get(&census->words, at, stem_size(at, size)), side, run);
		}
	}
}

static struct word *number_at(struct census *census, const struct family *family, size_t place,
			      const char *at)
{
	struct number_key key = {family, place, dictionary_get(&census->words, at, word_size(at))};

	return dictionary_get(&census->numbers, &key, sizeof(key));
}

static void count_numbers(struct census *census, enum side side, size_t run)
{
	for (size_t i = 0; i < census->member_count; i++) {
		const struct member *member = &census->members[i];
		size_t place = 0;

		if (!history_at(&member->name->time, side, run).calls)
			continue;
		for (const char *at = member->name->row.name; *at; at += word_size(at) ?: 1, place++)
			if (is_number(at))
				count_run(number_at(census, member->family, place, at), side, run);
	}
}

/* Joined names are skipped as one, and any process may have some of the calls. */
static void count_shapes(struct census *census, enum side side, size_t run)
{
	const struct measurements *all = census->measurements;
	double skipped = (double)all->asked.skip * (double)all->runs[side][run].process_count;

	for (size_t i = 0; i < census->member_count; i++)
		census->members[i].shape->calls = 0;
	for (size_t i = 0; i < census->member_count; i++) {
		struct shape *shape = census->members[i].shape;
		struct figures figures = history_at(&census->members[i].name->time, side, run);

		shape->calls += figures.calls;
		if (figures.kept || shape->calls > skipped)
			count_run(&shape->judged, side, run);
	}
}

static void count_each_run(struct census *census,
			   void (*count)(struct census *census, enum side side, size_t run))
{
	for (enum side side = 0; side < SIDES; side++)
		for (size_t run = 0; run < census->measurements->run_counts[side]; run++)
			count(census, side, run);
}

static bool is_paired(const struct census *census, const struct word *word)
{
	const size_t *all = census->measurements->run_counts;

	return 2 * word->runs[SIDE_BASE] > all[SIDE_BASE] && 2 * word->runs[SIDE_NEW] > all[SIDE_NEW];
}

static bool is_most(const struct census *census, const size_t runs[SIDES])
{
	const size_t *all = census->measurements->run_counts;

	return 2 * runs[SIDE_BASE] > all[SIDE_BASE] || 2 * runs[SIDE_NEW] > all[SIDE_NEW];
}

static bool is_common(const struct census *census, const char *text, size_t size)
{
	const struct word *word = dictionary_find(&census->words, text, size);

	return word && is_most(census, word->runs);
}

/* The text of the name's shape; with no family, that of its family. */
static char *fold(struct census *census, const char *name, const struct family *family)
{
	struct text_stream shape;
	size_t place = 0;
	size_t size;

	text_stream_open(&shape);
	for (const char *at = name; *at; at += size ?: 1, place++) {
		size_t stem = stem_size(at, size = word_size(at));

		if (is_number(at) ? family && is_paired(census, number_at(census, family, place, at))
				  : !size || is_common(census, at, size))
			fwrite(at, 1, size ?: 1, shape.out);
		else
			fprintf(shape.out, "%.*s#", is_common(census, at, stem) ? (int)stem : 0, at);
	}
	return text_stream_close(&shape);
}

/* Most runs have nothing of it to judge. That goes for "step 1" and "step 2" too, if each is skipped. */
static bool is_loose(const struct census *census, const struct measured_name *name)
{
	size_t runs[SIDES] = {0};

	for (enum side side = 0; side < SIDES; side++)
		for (size_t run = 0; run < name->time.run_counts[side]; run++)
			runs[side] += history_at(&name->time, side, run).kept > 0;
	return !is_most(census, runs);
}

/* Ids bring new names with every run. A few names that are merely rare stay as they are. */
static bool holds_ids(const struct census *census, const struct family *family)
{
	const size_t *runs = census->measurements->run_counts;

	return 2 * family->loose_names > family->names && family->loose_names > runs[SIDE_BASE] &&
	       family->loose_names > runs[SIDE_NEW];
}

static void add_alias(struct dictionary *aliases, const char *name, const char *shape)
{
	const char **joined = dictionary_get(aliases, shape, strlen(shape));

	*joined = dictionary_key(aliases, joined, NULL);
	*(const char **)dictionary_get(aliases, name, strlen(name)) = *joined;
}

/* Only the names of families that hold ids become members. */
static void find_members(struct census *census)
{
	const struct dictionary *names = &census->measurements->names.all;
	SCOPED struct family **families = allocate(names->count, sizeof(struct family *));

	for (size_t i = 0; i < names->count; i++) {
		const struct measured_name *name = names->values[i];
		SCOPED char *text = fold(census, name->row.name, NULL);

		if (!name->gated)
			continue;
		families[i] = dictionary_get(&census->families, text, strlen(text));
		families[i]->names++;
		families[i]->loose_names += is_loose(census, name);
	}
	for (size_t i = 0; i < names->count; i++)
		if (families[i] && holds_ids(census, families[i]))
			*APPEND(census->members, census->member_count) =
				(struct member){names->values[i], families[i], NULL};
}

static void find_shapes(struct census *census)
{
	for (size_t i = 0; i < census->member_count; i++) {
		struct member *member = &census->members[i];
		SCOPED char *text = fold(census, member->name->row.name, member->family);

		member->shape = dictionary_get(&census->shapes, text, strlen(text));
	}
}

bool ids_find(struct dictionary *aliases, const struct measurements *measurements)
{
	struct census census = {.measurements = measurements,
				.words.value_size = sizeof(struct word),
				.numbers.value_size = sizeof(struct word),
				.families.value_size = sizeof(struct family),
				.shapes.value_size = sizeof(struct shape)};

	count_each_run(&census, count_words);
	find_members(&census);
	count_each_run(&census, count_numbers);
	find_shapes(&census);
	count_each_run(&census, count_shapes);
	aliases->value_size = sizeof(const char *);
	for (size_t i = 0; i < census.member_count; i++) {
		const struct member *member = &census.members[i];

		add_alias(aliases, member->name->row.name,
			  is_paired(&census, &member->shape->judged)
				  ? dictionary_key(&census.shapes, member->shape, NULL)
				  : dictionary_key(&census.families, member->family, NULL));
	}
	free(census.members);
	dictionary_free(&census.words);
	dictionary_free(&census.numbers);
	dictionary_free(&census.families);
	dictionary_free(&census.shapes);
	return aliases->count;
}

static void put_literally(FILE *regex, const char *text, size_t size)
{
	for (size_t i = 0; i < size; i++)
		fprintf(regex, strchr("\\^$.[|()*+?{", text[i]) ? "\\%c" : "%c", text[i]);
}

/* How much of their start two names share, short of a number, or of a word that differs. */
static size_t shared_start(const char *one, const char *other)
{
	size_t size = 0;

	while (one[size] && one[size] == other[size] && !isdigit((unsigned char)one[size]))
		size++;
	if (is_number(one + size) && is_number(other + size))
		return size;
	while (size && is_in_word(one[size - 1]))
		size--;
	return size;
}

static void put_pattern(FILE *regex, const char *one, const char *other, size_t shared)
{
	bool numbered = is_number(one + shared) && is_number(other + shared);

	fputc('^', regex);
	if (shared || numbered) {
		put_literally(regex, one, shared);
		fputs(numbered ? "[0-9]" : "", regex);
		return;
	}
	fputc('(', regex);
	put_literally(regex, one, strlen(one));
	fputc('|', regex);
	put_literally(regex, other, strlen(other));
	fputs(")$", regex);
}

char *ids_group_option(const char *one, const char *other)
{
	size_t shared = shared_start(one, other);
	size_t title = word_size(one) < shared ? word_size(one) : shared;
	struct text_stream group;
	SCOPED char *text = NULL;
	SCOPED char *quoted = NULL;

	put_pattern(text_stream_open(&group), one, other, shared);
	fprintf(group.out, "=%.*s", title ? (int)title : -1, title ? one : "joined");
	text = text_stream_close(&group);
	quoted = shell_quoted(text);
	return text_format("--group %s", quoted);
}
