#include "runtime/configure.h"

#include "runtime/origin.h"
#include "runtime/rank.h"
#include "runtime/say.h"

#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

static void apply(struct settings *settings, enum setting which, const char *variable)
{
	const char *value = origin_getenv(variable);
	struct setting_problem problem;

	if (value && settings_apply(settings, which, value, &problem))
		say("%s: '%.*s' %s; ignoring it", variable,
		    problem.value.size > 80 ? 80 : (int)problem.value.size, problem.value.text,
		    problem.reason);
}

static void report_unknown_names(void)
{
	const size_t prefix = strlen(SETTING_PREFIX);

	for (char **entry = environ; entry && *entry; entry++) {
		size_t size = strcspn(*entry, "=");

		if (size < prefix || !span_is((struct span){*entry, prefix}, SETTING_PREFIX) ||
		    span_is((struct span){*entry, size}, RECORD_VARIABLE))
			continue;
		if (strncmp(*entry, SETTING_PREFIX, prefix) != 0 ||
		    setting_named((struct span){*entry + prefix, size - prefix}) == SETTING_COUNT)
			say("%.*s is not a setting; `tracectl record --help` lists them", (int)size, *entry);
	}
}

void configure_from_environment(struct settings *settings)
{
	settings_init(settings);
#define X(name, value, fallback, meaning) apply(settings, SETTING_##name, SETTING_PREFIX #name);
	SETTING_TABLE(X)
#undef X
	if (LOADED_LATE)
		settings->categories &= CATEGORIES_LOADED_LATE;
	else
		report_unknown_names();
}

AT_LOAD category_set configure_categories(void)
{
	const char *list = origin_getenv(SETTING_PREFIX "CATEGORIES");
	category_set set = categories_by_default();
	struct span bad;

	if (list)
		parse_categories(span_of(list), &set, &bad);
	return set;
}

/* What the field at `*pattern` stands for. Steps over it. */
static const char *expand_field(const char **pattern, char *scratch, size_t capacity)
{
	const char *field = *pattern;
	const char *closing = strchr(field, '}');
	struct utsname system;

	*pattern += 2;
	if (field[1] == 'h') {
		snprintf(scratch, capacity, "%s", uname(&system) ? "" : system.nodename);
	} else if (field[1] == 'p') {
		snprintf(scratch, capacity, "%d", (int)getpid());
	} else if (field[1] == 'r') {
		int64_t rank = rank_now().number;

		snprintf(scratch, capacity, "%lld", rank < 0 ? 0 : (long long)rank);
	} else if (field[1] == 'q' && field[2] == '{' && closing) {
		const char *value;

		snprintf(scratch, capacity, "%.*s", (int)(closing - field - 3), field + 3);
		*pattern = closing + 1;
		value = origin_getenv(scratch);
		return value ? value : "";
	} else {
		*pattern = field + (field[1] == '%' ? 2 : 1);
		return "%";
	}
	return scratch;
}

int configure_path(char path[PATH_BYTES], const char *pattern)
{
	size_t base = strlen(origin.directory) + 1;
	size_t size = 0;

	while (!strncmp(pattern, "./", 2))
		pattern += 2;
	path[0] = '\0';
	while (*pattern) {
		char scratch[128] = {*pattern};
		const char *piece = scratch;

		if (*pattern == '%')
			piece = expand_field(&pattern, scratch, sizeof(scratch));
		else
			pattern++;
		if (size + strlen(piece) >= PATH_BYTES)
			return -ENAMETOOLONG;
		size = (size_t)(stpcpy(path + size, piece) - path);
	}
	if (path[0] == '/')
		return 0;
	if (base + size >= PATH_BYTES)
		return -ENAMETOOLONG;
	memmove(path + base, path, size + 1);
	memcpy(path, origin.directory, base - 1);
	path[base - 1] = '/';
	return 0;
}
