#include "preload/api/python/modules.h"

#include "common/name_pattern.h"
#include "common/settings.h"
#include "preload/api/python/objects.h"

#include <stdio.h>

#define SEPARATORS ",; \t\r\n\"'"

/* Constant once the interpreter has been attached. */
static char chosen[SETTING_PATH_BYTES];
static char standard_library[SETTING_PATH_BYTES]; /* ends with a slash, or is empty */

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

static bool try_cut_end(char *text, const char *end)
{
	char *at = text + strlen(text) - strlen(end);

	if (strlen(text) < strlen(end) || strcmp(at, end) != 0)
		return false;
	*at = '\0';
	return true;
}

/* People write my-package for my_package, and Pillow's PIL as pil. */
static void fold(char *text)
{
	for (; *text; text++)
		*text = (char)(*text == '-' ? '_' : *text >= 'A' && *text <= 'Z' ? *text - 'A' + 'a' : *text);
}

/* Whether the glob fits all of the text, or the part before one of its separators. */
static bool fits_start(const char *glob, const char *lead, const char *text, char separator)
{
	char folded[SETTING_PATH_BYTES];
	struct name_pattern pattern;

	snprintf(folded, sizeof(folded), "%s%s", lead, text);
	fold(folded);
	name_pattern_init(&pattern, glob);
	for (const char *at = folded;; at++) {
		if ((!*at || *at == separator) && name_pattern_match(&pattern, folded, (size_t)(at - folded)))
			return true;
		if (!*at)
			return false;
	}
}

static bool path_fits(struct span item, const char *file)
{
	char glob[SETTING_PATH_BYTES + sizeof("*/")];

	for (; item.size && (*item.text == '.' || *item.text == '/'); item.size--)
		item.text++;
	snprintf(glob, sizeof(glob), "*/%.*s", (int)item.size, item.text);
	try_cut_end(glob, "/");
	fold(glob);
	return fits_start(glob, "/", file, '/');
}

static bool item_fits(struct span item, const struct module *module)
{
	char glob[SETTING_PATH_BYTES];

	snprintf(glob, sizeof(glob), "%.*s", (int)item.size, item.text);
	fold(glob);
	if (strchr(glob, '/') || try_cut_end(glob, ".py"))
		return path_fits(item, module->file);
	try_cut_end(glob, ".*");
	return !strcmp(glob, "all") || fits_start(glob, "", module->name, '.') ||
	       (module->is_main && !strcmp(glob, "__main__"));
}

/* Each type of named tuple gets a constructor, which is compiled in a module of no file. */
static bool is_standard(const struct module *module)
{
	const char *file = module->file;
	const char *rest;

	if (!*standard_library || !starts_with(file, standard_library))
		return starts_with(file, "<frozen ") ||
		       (*file == '<' && starts_with(module->name, "namedtuple_"));
	rest = file + strlen(standard_library);
	return !starts_with(rest, "site-packages/") && !starts_with(rest, "dist-packages/");
}

/* As with categories, plain items replace the default, and signed ones adjust it. The last that fits wins. */
bool module_is_chosen(const struct module *module)
{
	bool is_chosen = false;
	bool is_named = false;
	bool has_default = true;

	/* Our own functions begin and end the program's ranges, and so would cut across every one. */
	if (!strcmp(module->name, "libtrace") || starts_with(module->name, "libtrace.") ||
	    (LOADED_LATE && starts_with(module->file, "<libtrace ")))
		return false;
	for (const char *at = chosen; *(at += strspn(at, SEPARATORS));) {
		bool is_left_out = *at == '-';
		struct span item;

		if (*at == '-' || *at == '+')
			at += 1 + strspn(at + 1, " \t");
		else
			has_default = false;
		item = (struct span){at, strcspn(at, SEPARATORS)};
		at += item.size;
		if (item_fits(item, module)) {
			is_named = true;
			is_chosen = !is_left_out;
		}
	}
	return is_named ? is_chosen : has_default && !is_standard(module);
}

/* `encodings` is the one package that every interpreter has taken from there by now. */
static void find_standard_library(void)
{
	OWNED py_object *file = utf8_of(loaded_module_member("encodings", "__file__"));
	char *package;

	snprintf(standard_library, sizeof(standard_library), "%s", text_of(file));
	if ((package = strrchr(standard_library, '/')))
		*package = '\0';
	if (!try_cut_end(standard_library, "encodings"))
		*standard_library = '\0';
}

void modules_choose(const char *list)
{
	snprintf(chosen, sizeof(chosen), "%s", list);
	find_standard_library();
}
