/*
 * The runs tell an id, whatever it looks like: it is a word that most runs lack. A name's shape has '#' for
 * such words and for plain numbers, so "fc1 job 7f3a" and "fc2 job 90c4" keep their layers apart.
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

struct shape {
	size_t names;
	size_t loose_names;
};

struct census {
	const struct measurements *measurements;
	struct dictionary words;
	struct dictionary shapes;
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

static void count_word(struct census *census, const char *text, size_t size, enum side side, size_t run)
{
	struct word *word = dictionary_get(&census->words, text, size);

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
			count_word(census, at, size, side, run);
			count_word(census, at, stem_size(at, size), side, run);
		}
	}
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

static char *shape_of(const struct census *census, const char *name)
{
	struct text_stream shape;
	size_t size;

	text_stream_open(&shape);
	for (const char *at = name; *at; at += size ?: 1) {
		size_t stem = stem_size(at, size = word_size(at));

		if (!size || (strspn(at, DIGITS) < size && is_common(census, at, size)))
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
static bool holds_ids(const struct census *census, const struct shape *shape)
{
	const size_t *runs = census->measurements->run_counts;

	return 2 * shape->loose_names > shape->names && shape->loose_names > runs[SIDE_BASE] &&
	       shape->loose_names > runs[SIDE_NEW];
}

static void add_alias(struct dictionary *aliases, const char *name, const char *shape)
{
	const char **joined = dictionary_get(aliases, shape, strlen(shape));

	*joined = dictionary_key(aliases, joined, NULL);
	*(const char **)dictionary_get(aliases, name, strlen(name)) = *joined;
}

bool ids_find(struct dictionary *aliases, const struct measurements *measurements)
{
	const struct dictionary *names = &measurements->names.all;
	struct census census = {
		measurements, {.value_size = sizeof(struct word)}, {.value_size = sizeof(struct shape)}};
	SCOPED struct shape **shapes = allocate(names->count, sizeof(struct shape *));

	for (enum side side = 0; side < SIDES; side++)
		for (size_t run = 0; run < measurements->run_counts[side]; run++)
			count_words(&census, side, run);
	for (size_t i = 0; i < names->count; i++) {
		const struct measured_name *name = names->values[i];
		SCOPED char *shape = shape_of(&census, name->row.name);

		if (!name->gated)
			continue;
		shapes[i] = dictionary_get(&census.shapes, shape, strlen(shape));
		shapes[i]->names++;
		shapes[i]->loose_names += is_loose(&census, name);
	}
	aliases->value_size = sizeof(const char *);
	for (size_t i = 0; i < names->count; i++)
		if (shapes[i] && holds_ids(&census, shapes[i]))
			add_alias(aliases, ((const struct row_key *)names->values[i])->name,
				  dictionary_key(&census.shapes, shapes[i], NULL));
	dictionary_free(&census.words);
	dictionary_free(&census.shapes);
	return aliases->count;
}

static void put_literally(FILE *regex, const char *text, size_t size)
{
	for (size_t i = 0; i < size; i++)
		fprintf(regex, strchr("\\^$.[|()*+?{", text[i]) ? "\\%c" : "%c", text[i]);
}

static bool is_number(const char *at)
{
	return isdigit((unsigned char)*at) && strspn(at, DIGITS) == word_size(at);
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
