#include "analysis/reader/internal.h"

#include <fnmatch.h>
#include <regex.h>
#include <stdlib.h>

struct group {
	regex_t pattern;
	char *name;
};

struct interval {
	uint64_t first;
	uint64_t last;
};

enum filter_id {
	BY_NAME,
	BY_CATEGORY,
	BY_PID,
	BY_RANK,
	FROM,
	TO,
	GROUP,
	LAST,
	BY_RUN,
	FILTER_COUNT
};

static const struct libtrace_filter table[FILTER_COUNT + 1] = {
	[BY_NAME] = {"name", "GLOB", "only events with this name; may be repeated"},
	[BY_CATEGORY] = {"category", "LIST", "only these categories, such as roctx,onnxifi or -process_*"},
	[BY_PID] = {"pid", "LIST", "only these processes"},
	[BY_RANK] = {"rank", "LIST", "only these ranks, such as 0,4-7"},
	[FROM] = {"from", "TIME", "only from this long after the run's first event, such as 1.5s"},
	[TO] = {"to", "TIME", "only until this long after the run's first event"},
	[GROUP] = {"group", "REGEX=NAME", "give one name to all that match; may be repeated"},
	[LAST] = {"last", NULL, "only the newest run"},
	[BY_RUN] = {"run", "ID", "only the run with this id"},
};

const struct libtrace_filter *libtrace_filters(void)
{
	return table;
}

static bool parse_interval(struct span item, struct interval *interval)
{
	const char *dash = memchr(item.text, '-', item.size);
	size_t before = dash ? (size_t)(dash - item.text) : item.size;

	return parse_count(span_trim(item.text, before), &interval->first) &&
	       parse_count(dash ? span_trim(dash + 1, item.size - before - 1) : item, &interval->last) &&
	       interval->first <= interval->last;
}

static int add_intervals(struct libtrace_reader *reader, const char *name, const char *value,
			 struct interval **intervals, size_t *count)
{
	struct span list = span_of(value);
	struct span item;

	while (span_next_item(&list, &item)) {
		if (!ARRAY_GROW(*intervals, *count))
			return reader_fail(reader, "out of memory");
		if (!parse_interval(item, &(*intervals)[(*count)++]))
			return reader_fail(reader, "%s: '%s' is not a list of numbers such as 0,4-7", name,
					   value);
	}
	return 0;
}

static int add_group(struct libtrace_reader *reader, const char *value)
{
	struct filters *filters = &reader->filters;
	const char *equals = strrchr(value, '=');
	struct group *group;
	char reason[128];
	char *pattern;
	int error;

	if (!equals || equals == value || !equals[1])
		return reader_fail(reader, "group: '%s' is not REGEX=NAME, such as 'request [0-9]+=request'",
				   value);
	pattern = ARRAY_GROW(filters->groups, filters->group_count) ? strndup(value, (size_t)(equals - value))
								    : NULL;
	if (!pattern)
		return reader_fail(reader, "out of memory");
	group = &filters->groups[filters->group_count];
	error = regcomp(&group->pattern, pattern, REG_EXTENDED | REG_NOSUB);
	free(pattern);
	if (error) {
		regerror(error, &group->pattern, reason, sizeof(reason));
		return reader_fail(reader, "group: '%s': %s", value, reason);
	}
	filters->group_count++;
	group->name = utf8_duplicate(equals + 1, strlen(equals + 1));
	return group->name ? 0 : reader_fail(reader, "out of memory");
}

static int add_name(struct libtrace_reader *reader, const char *value)
{
	struct filters *filters = &reader->filters;

	if (!ARRAY_GROW(filters->names, filters->name_count) ||
	    !(filters->names[filters->name_count] = strdup(value)))
		return reader_fail(reader, "out of memory");
	filters->name_count++;
	return 0;
}

static int set_time(struct libtrace_reader *reader, const char *name, const char *value, uint64_t *ns)
{
	if (!parse_duration(span_of(value), ns))
		return reader_fail(reader, "%s: '%s' is not a time with a unit, such as 1.5s or 200ms", name,
				   value);
	if (reader->filters.from_ns > reader->filters.to_ns)
		return reader_fail(reader, "%s: the window ends before it starts", name);
	return 0;
}

int libtrace_set_filter(struct libtrace_reader *reader, const char *name, const char *value)
{
	struct filters *filters = &reader->filters;
	enum filter_id id = 0;
	const char *problem;
	struct span bad;

	while (id < FILTER_COUNT && strcmp(table[id].name, name) != 0)
		id++;
	value = value ? value : "";
	switch (id) {
	case BY_NAME:
		return add_name(reader, value);
	case BY_CATEGORY:
		problem = parse_categories(span_of(value), &filters->categories, &bad);
		return problem ? reader_fail(reader, "category: '%.*s' %s", (int)bad.size, bad.text, problem)
			       : 0;
	case BY_PID:
		return add_intervals(reader, name, value, &filters->pids, &filters->pid_count);
	case BY_RANK:
		return add_intervals(reader, name, value, &filters->ranks, &filters->rank_count);
	case FROM:
	case TO:
		return set_time(reader, name, value, id == FROM ? &filters->from_ns : &filters->to_ns);
	case GROUP:
		return add_group(reader, value);
	case LAST:
		filters->last = true;
		return 0;
	case BY_RUN:
		free(filters->run_id);
		filters->run_id = strdup(value);
		return filters->run_id ? 0 : reader_fail(reader, "out of memory");
	default:
		return reader_fail(reader, "'%s' is not a filter", name);
	}
}

static bool within(const struct interval *intervals, size_t count, int64_t number)
{
	for (size_t i = 0; i < count && number >= 0; i++)
		if ((uint64_t)number >= intervals[i].first && (uint64_t)number <= intervals[i].last)
			return true;
	return !count;
}

bool filters_keep_process(const struct filters *filters, const struct libtrace_process *process)
{
	return within(filters->pids, filters->pid_count, process->pid) &&
	       within(filters->ranks, filters->rank_count, process->rank);
}

static bool name_matches(const struct filters *filters, const char *name)
{
	/* Equality too: names often hold brackets. */
	for (size_t i = 0; i < filters->name_count; i++)
		if (!strcmp(filters->names[i], name) || !fnmatch(filters->names[i], name, 0))
			return true;
	return !filters->name_count;
}

bool filters_keep_label(const struct filters *filters, struct libtrace_label *label, unsigned category)
{
	const char *original = label->name;

	if (!(filters->categories & CATEGORY_BIT(category < CATEGORY_COUNT ? category : CATEGORY_UNKNOWN)))
		return false;
	for (size_t i = 0; i < filters->group_count && label->name == original; i++)
		if (!regexec(&filters->groups[i].pattern, original, 0, NULL, 0))
			label->name = filters->groups[i].name;
	return name_matches(filters, label->name) || name_matches(filters, original);
}

void filters_free(struct filters *filters)
{
	for (size_t i = 0; i < filters->name_count; i++)
		free(filters->names[i]);
	for (size_t i = 0; i < filters->group_count; i++) {
		regfree(&filters->groups[i].pattern);
		free(filters->groups[i].name);
	}
	free(filters->names);
	free(filters->groups);
	free(filters->pids);
	free(filters->ranks);
	free(filters->run_id);
}
