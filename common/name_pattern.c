/* Not fnmatch(), which allocates in a multibyte locale and needs a terminated name. */
#include "common/name_pattern.h"

/* The `]` that closes the set at `at`, or NULL. As in a shell, one that comes first is a member. */
static const char *set_end(const char *at)
{
	at += 1 + (at[1] == '!' || at[1] == '^');
	return *at ? strchr(at + 1, ']') : NULL;
}

static bool set_has(const char *at, const char *end, uint8_t byte)
{
	bool negated = at[1] == '!' || at[1] == '^';

	for (at += 1 + negated; at < end; at++) {
		uint8_t first = (uint8_t)*at;

		if (at[1] == '-' && at + 2 < end)
			at += 2;
		if (byte >= first && byte <= (uint8_t)*at)
			return !negated;
	}
	return negated;
}

static const char *next_character(const char *at, const char *end)
{
	while (++at < end && (*at & 0xc0) == 0x80)
		;
	return at;
}

/* Moves both on, if the glob's next item, which is not `*`, takes the name's next character. */
static bool try_take(const char **glob, const char **name, const char *name_end)
{
	const char *at = *glob;
	const char *end = *at == '[' ? set_end(at) : NULL;
	bool takes_character = end || *at == '?';

	at += *at == '\\' && at[1];
	if (end ? !set_has(at, end, (uint8_t)(**name)) : !takes_character && (!*at || *at != **name))
		return false;
	*glob = (end ?: at) + 1;
	*name = takes_character ? next_character(*name, name_end) : *name + 1;
	return true;
}

/* Only the latest `*` is ever tried again, so the cost is at most the product of the sizes. */
static bool glob_matches(const char *glob, const char *name, const char *end)
{
	const char *after_star = NULL;
	const char *starred_until = NULL;

	while (name < end) {
		if (*glob == '*') {
			after_star = ++glob;
			starred_until = name;
		} else if (!try_take(&glob, &name, end)) {
			if (!after_star)
				return false;
			glob = after_star;
			name = starred_until = next_character(starred_until, end);
		}
	}
	return !glob[strspn(glob, "*")];
}

static bool has_span(const char *text)
{
	for (const char *at = text; (at = strchr(at, '[')); at++) {
		const char *end = set_end(at);

		if (end && end - at > 3 && memchr(at + 2, '-', (size_t)(end - at - 3)))
			return true;
	}
	return false;
}

/* As in `operator*`, `f(char*)` or `list<T *>`. */
static bool has_star_of_cxx(const char *text)
{
	for (const char *at = text; (at = strchr(at, '*')); at++)
		if (at > text && !strchr("(<[=\\", at[-1]) && at[1] && strchr("),>", at[1]))
			return true;
	return strstr(text, "operator*");
}

void name_pattern_init(struct name_pattern *pattern, const char *text)
{
	pattern->text = (struct span){text, strlen(text)};
	atomic_init(&pattern->is_glob, (strpbrk(text, "*?") || has_span(text)) && !has_star_of_cxx(text));
}

enum name_match name_pattern_match(struct name_pattern *pattern, const char *name, size_t size)
{
	bool is_glob = atomic_load_explicit(&pattern->is_glob, memory_order_relaxed);

	if (size != pattern->text.size || memcmp(name, pattern->text.text, size) != 0)
		return is_glob && glob_matches(pattern->text.text, name, name + size) ? NAME_MATCHES
										      : NAME_DIFFERS;
	return is_glob && atomic_exchange(&pattern->is_glob, false) ? NAME_PROVES_EXACT : NAME_MATCHES;
}
