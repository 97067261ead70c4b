/* The filter on categories. A word that is none of ours may be a category of an imported file. */
#include "analysis/reader/internal.h"

#include <strings.h>

/* Takes the next word of a list, and its sign: '+', '-' or 0. */
static bool next_word(struct span *list, struct span *word, char *sign)
{
	if (!span_next_item(list, word))
		return false;
	*sign = '\0';
	if (word->text[0] == '+' || word->text[0] == '-') {
		*sign = word->text[0];
		*word = span_trim(word->text + 1, word->size - 1);
	}
	return true;
}

/* Returns what is wrong with the word, or NULL. */
static const char *own_categories(struct span word, category_set *set)
{
	struct span bad;

	*set = 0;
	return word.size ? parse_categories(word, set, &bad) : "is not a category";
}

/* An imported category may itself be a list, such as "blink,loading". */
static bool word_fits(struct span word, const char *category)
{
	bool is_prefix = word.size && word.text[word.size - 1] == '*';
	struct span parts = span_of(category);
	struct span part;

	word.size -= is_prefix;
	while (span_next_item(&parts, &part))
		if ((is_prefix ? part.size >= word.size : part.size == word.size) &&
		    !strncasecmp(part.text, word.text, word.size))
			return true;
	return false;
}

void filters_choose_categories(struct filters *filters, const char *list)
{
	struct span rest = span_of(list);
	struct span word;
	char sign;

	while (next_word(&rest, &word, &sign))
		filters->categories = sign ? filters->categories : 0;
	parse_categories(span_of(list), &filters->categories, &word);
}

static bool list_keeps(const char *text, const char *category, bool was_kept)
{
	struct span list = span_of(text);
	bool is_chosen = false;
	struct span word;
	char sign;

	while (next_word(&list, &word, &sign)) {
		category_set own;
		bool fits;

		own_categories(word, &own);
		fits = own & CATEGORY_BIT(CATEGORY_TRACE_EVENT) || word_fits(word, category);
		if (fits && sign == '-')
			return false;
		is_chosen |= fits;
		was_kept &= sign != '\0';
	}
	return is_chosen || was_kept;
}

bool filters_keep_imported(const struct filters *filters, const char *category)
{
	bool is_kept = true;

	for (size_t i = 0; i < filters->category_lists.count; i++)
		is_kept = list_keeps(filters->category_lists.globs[i], category, is_kept);
	return is_kept;
}

static int check_word(struct libtrace_reader *reader, struct span word)
{
	category_set own;
	const char *problem = own_categories(word, &own);

	for (size_t i = 0; problem && i < reader->category_count; i++)
		if (word_fits(word, reader->categories[i]->name))
			return 0;
	if (problem && !reader->category_count)
		return reader_fail(reader, "category: '%.*s' %s", (int)word.size, word.text, problem);
	/* One file of several may well lack it. */
	if (problem)
		reader_warn(reader, "category: no event has the category '%.*s'", (int)word.size, word.text);
	return 0;
}

int reader_check_categories(struct libtrace_reader *reader)
{
	for (size_t i = 0; i < reader->filters.category_lists.count; i++) {
		struct span list = span_of(reader->filters.category_lists.globs[i]);
		struct span word;
		char sign;

		while (next_word(&list, &word, &sign))
			if (check_word(reader, word))
				return -1;
	}
	return 0;
}
