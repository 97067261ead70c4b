#include "analysis/cli/out_pattern.h"

#include "analysis/util/memory.h"
#include "common/settings.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The value of the %q{VAR} that starts `pattern`, if that is an absolute path. */
static const char *leading_root(const char *pattern)
{
	const char *closing = strchr(pattern, '}');
	const char *value;
	char *name;

	if (strncmp(pattern, "%q{", 3) != 0 || !closing)
		return NULL;
	name = text_format("%.*s", (int)(closing - pattern - 3), pattern + 3);
	value = getenv(name);
	free(name);
	return value && value[0] == '/' ? value : NULL;
}

char *out_pattern_literal(const char *directory)
{
	char *pattern = allocate(2 * strlen(directory) + 1, 1);

	for (char *at = pattern; *directory; directory++)
		at = *directory == '%' ? stpcpy(at, "%%") : mempcpy(at, directory, 1);
	return pattern;
}

char *out_pattern_absolute(const char *pattern)
{
	struct span path = span_of(pattern);
	char *here = path.text[0] == '/' || leading_root(path.text) ? NULL : getcwd(NULL, 0);
	char *prefix = out_pattern_literal(here ?: "");
	char *result;

	for (; here && !strncmp(path.text, "./", 2); path.size -= 2)
		path.text += 2;
	result = text_format("%s%s%.*s", prefix, here ? "/" : "", (int)path.size, path.text);
	free(prefix);
	free(here);
	return result;
}

const char *out_pattern_setting(void)
{
	static struct settings settings;
	struct setting_problem problem;

	settings_init(&settings);
	settings_apply(&settings, SETTING_OUT, getenv(SETTING_PREFIX "OUT") ?: "", &problem);
	return settings.out;
}

char *out_pattern_directory(const char *pattern)
{
	const char *root = leading_root(pattern);
	char *directory = root ? text_format("%s%s", root, strchr(pattern, '}') + 1) : text_copy(pattern);
	char *at;

	for (at = directory + (root ? strlen(root) : 0);
	     (at = strchr(at, '%')) && !(at[1] && strchr("hprq", at[1])); at++)
		if (at[1] == '%')
			memmove(at, at + 1, strlen(at));
	if (at) {
		strcpy(at, "%");
		at = text_copy(dirname(directory));
		free(directory);
		return at;
	}
	return directory;
}
