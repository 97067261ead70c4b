/*
 * A long text loses its middle. Those that then read alike each show the stretch in which they differ from
 * their nearest, and if even that is not enough, a number.
 */
#include "analysis/render/abbreviations.h"

#include "common/basics.h"

#include <sys/param.h>

#define GAP "..."

struct entry {
	const char *text;
	char *form;
	char **result;
};

void abbreviations_add(struct abbreviations *abbreviations, const struct table *table)
{
	for (size_t i = 0; i < table->cell_count; i++) {
		struct short_text buffer;
		const char *text;

		if (!table->columns[i % table->column_count].title ||
		    !(table->rows[i / table->column_count].audience & FOR_PEOPLE) ||
		    (table->cells[i].type != VALUE_TEXT && !table->cells[i].shown))
			continue;
		text = value_shown(&table->cells[i], &buffer);
		dictionary_get(&abbreviations->texts, text, strlen(text));
	}
}

static const char *whole_character_from(const char *at)
{
	while ((*at & 0xc0) == 0x80)
		at++;
	return at;
}

static char *without_middle(const char *text, size_t most_bytes)
{
	size_t kept = (most_bytes - 2 * strlen(GAP)) / 2;

	return text_format("%.*s" GAP "%s", (int)text_fit(text, kept), text,
			   whole_character_from(text + strlen(text) - kept));
}

/* The start, the stretch around `place`, and the end. */
static char *around(const char *text, size_t place, size_t most_bytes)
{
	size_t kept = (most_bytes - 2 * strlen(GAP)) / 3;
	size_t head = text_fit(text, kept);
	const char *tail = whole_character_from(text + strlen(text) - kept);
	const char *middle = whole_character_from(text + MAX(place, head + kept / 2) - kept / 2);
	size_t size = middle < tail ? text_fit(middle, MIN(kept, (size_t)(tail - middle))) : 0;

	return text_format("%.*s%s%.*s%s%s", (int)head, text, middle > text + head ? GAP : "", (int)size,
			   middle, middle + size < tail ? GAP : "", tail);
}

static size_t common_bytes(const struct entry *a, const struct entry *b)
{
	size_t size = 0;

	while (a->text[size] && a->text[size] == b->text[size])
		size++;
	return size;
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left;
	const struct entry *b = right;

	return strcmp(a->form, b->form) ?: strcmp(a->text, b->text);
}

static void show_differences(struct entry *alike, size_t count, size_t most_bytes)
{
	for (struct entry *entry = alike; entry < alike + count; entry++) {
		size_t place = MAX(entry > alike ? common_bytes(entry, entry - 1) : 0,
				   entry + 1 < alike + count ? common_bytes(entry, entry + 1) : 0);

		free(entry->form);
		entry->form = around(entry->text, place, most_bytes);
	}
}

/* The number comes first, where no screen cuts it off. */
static void number(struct entry *alike, size_t count, size_t most_bytes)
{
	(void)most_bytes;
	for (size_t i = 0; i < count; i++) {
		SCOPED char *form = alike[i].form;

		alike[i].form = text_format("(%zu) %s", i + 1, form);
	}
}

static void tell_apart(struct entry *entries, size_t count, size_t most_bytes,
		       void (*change)(struct entry *alike, size_t count, size_t most_bytes))
{
	SORT(entries, count, compare_entries);
	for (size_t first = 0, end; first < count; first = end) {
		for (end = first + 1; end < count && !strcmp(entries[first].form, entries[end].form);)
			end++;
		if (end - first > 1)
			change(entries + first, end - first, most_bytes);
	}
}

void abbreviations_settle(struct abbreviations *abbreviations, size_t most_bytes)
{
	const struct dictionary *texts = &abbreviations->texts;
	SCOPED struct entry *entries = allocate(texts->count, sizeof(*entries));
	size_t count = 0;

	for (size_t i = 0; i < texts->count; i++) {
		const char *text = dictionary_key(texts, texts->values[i], NULL);

		if (strlen(text) > most_bytes)
			entries[count++] =
				(struct entry){text, without_middle(text, most_bytes), texts->values[i]};
	}
	tell_apart(entries, count, most_bytes, show_differences);
	tell_apart(entries, count, most_bytes, number);
	/* One that reads like a text that is shown whole stays whole too. */
	for (size_t i = 0; i < count; i++)
		if (dictionary_find(texts, entries[i].form, strlen(entries[i].form)))
			free(entries[i].form);
		else
			*entries[i].result = entries[i].form;
}

const char *abbreviated(const struct abbreviations *abbreviations, const char *text)
{
	char *const *form = dictionary_find(&abbreviations->texts, text, strlen(text));

	return form && *form ? *form : text;
}

void abbreviations_free(struct abbreviations *abbreviations)
{
	for (size_t i = 0; i < abbreviations->texts.count; i++)
		free(*(char **)abbreviations->texts.values[i]);
	dictionary_free(&abbreviations->texts);
}
