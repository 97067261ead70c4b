#include "analysis/import/trace_event/names.h"

#define STEP_PREFIX "ProfilerStep#"
#define ADDRESS_PREFIX " at 0x"
#define FROZEN_PREFIX "<frozen "

/* What follows `prefix`, or NULL. */
static char *after(char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

static void cut_suffix(char *text, const char *suffix)
{
	size_t size = strlen(text);

	if (size > strlen(suffix) && !strcmp(text + size - strlen(suffix), suffix))
		text[size - strlen(suffix)] = '\0';
}

static void end_name(struct json_event *event, char *at, const char *ending)
{
	event->name_bytes = (size_t)(stpcpy(at, ending) - event->name);
}

/* "ProfilerStep#7" gets the name that torch.profiler's own table gives it. */
static void settle_step(struct json_event *event, char *number)
{
	uint64_t step;

	if (!parse_count(span_of(number), &step))
		return;
	json_event_add_arg(event, arg_signed("step", (int64_t)step));
	end_name(event, number - 1, "*");
}

/* "<built-in method get of dict object at 0x7f9b2da61a80>" */
static void drop_address(struct json_event *event)
{
	char *address = strstr(event->name, ADDRESS_PREFIX);
	const char *digits = address ? address + strlen(ADDRESS_PREFIX) : "";

	if (address && !strcmp(digits + strspn(digits, "0123456789abcdefABCDEF"), ">"))
		end_name(event, address, ">");
}

/* The file alone shows where a package begins only if it is installed. Otherwise its last part must do. */
static char *module_of(char *file)
{
	char *packages = strstr(file, "-packages/");
	char *library = strstr(file, "/lib/python3");
	char *slash;

	if (after(file, FROZEN_PREFIX)) {
		cut_suffix(file, ">");
		return after(file, FROZEN_PREFIX);
	}
	cut_suffix(file, ".py");
	cut_suffix(file, "/__init__");
	slash = packages  ? strchr(packages, '/')
		: library ? strchr(library + strlen("/lib/"), '/')
			  : strrchr(file, '/');
	file = slash ? slash + 1 : file;
	while ((slash = strchr(file, '/')))
		*slash = '.';
	return file;
}

/* viztracer's "Model.forward (FILE:12)" becomes what the category `python` records. */
static void settle_function(struct json_event *event, char *domain)
{
	char *place = strstr(event->name, " (");
	char *colon = place ? strrchr(place, ':') : NULL;
	size_t digits = colon ? strspn(colon + 1, "0123456789") : 0;
	const char *module;
	uint64_t line;
	char *file;

	if (!digits || strcmp(colon + 1 + digits, ")") != 0 ||
	    !parse_count(span_trim(colon + 1, digits), &line))
		return;
	file = place + strlen(" (");
	*colon = '\0';
	json_event_add_arg(event, arg_string("file", file));
	json_event_add_arg(event, arg_signed("line", (int64_t)line));
	for (char *slash = file; (slash = strchr(slash, '\\'));)
		*slash = '/';
	module = module_of(file);
	copy_text(domain, IMPORTED_SOURCE_BYTES + 1, module, strlen(module));
	end_name(event, place, "");
}

void settle_name(struct json_event *event, char domain[IMPORTED_SOURCE_BYTES + 1])
{
	char *category = event->fields[EVENT_CATEGORY].text;

	if (after(event->name, STEP_PREFIX)) {
		settle_step(event, after(event->name, STEP_PREFIX));
	} else if (!strcmp(category, "python_function")) {
		drop_address(event);
	} else if (!strcmp(category, "fee") || !strcmp(category, "FEE")) {
		stpcpy(category, category_name(CATEGORY_PYTHON));
		settle_function(event, domain);
	}
}
