#include "analysis/reader/internal.h"
#include "analysis/reader/scope.h"
#include "analysis/util/domain.h"

#include <regex.h>
#include <stdlib.h>

enum {
	GROUP_PARTS = 10 /* the whole match, and \1 to \9 */
};

struct group {
	regex_t pattern;
	char *name;
	bool takes_parts;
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
	INSIDE,
	SKIP,
	FILTER_COUNT
};

static const struct libtrace_filter table[FILTER_COUNT + 1] = {
	[BY_NAME] = {"name", "GLOB", "only events with this name; may be repeated"},
	[BY_CATEGORY] = {"category", "LIST", "only these categories, such as roctx,onnxifi or -process_*"},
	[BY_PID] = {"pid", "LIST", "only these processes"},
	[BY_RANK] = {"rank", "LIST", "only these ranks, such as 0,4-7"},
	[FROM] = {"from", "TIME", "only from this long after the run's first event, such as 1.5s"},
	[TO] = {"to", "TIME", "only until this long after the run's first event"},
	[GROUP] = {"group", "REGEX=NAME", "rename all that match; \\1 keeps a part; may be repeated"},
	[LAST] = {"last", NULL, "only the newest run"},
	[BY_RUN] = {"run", "ID", "only the run with this id"},
	[INSIDE] = {"in", "GLOB", "only ranges with this name, and what lies inside them; may be repeated"},
	[SKIP] = {"skip", "N", "leave out each process's first N ranges of each name"},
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

/* The number of the part that `at` stands for, or 0. */
static size_t part_at(const char *at, size_t part_count)
{
	return at[0] == '\\' && at[1] >= '1' && at[1] <= '9' && (size_t)(at[1] - '0') <= part_count
		       ? (size_t)(at[1] - '0')
		       : 0;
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
	group->takes_parts = strchr(equals, '\\');
	error = regcomp(&group->pattern, pattern, REG_EXTENDED | (group->takes_parts ? 0 : REG_NOSUB));
	free(pattern);
	if (error) {
		regerror(error, &group->pattern, reason, sizeof(reason));
		return reader_fail(reader, "group: '%s': %s", value, reason);
	}
	filters->group_count++;
	group->name = utf8_duplicate(equals + 1, strlen(equals + 1));
	return group->name ? 0 : reader_fail(reader, "out of memory");
}

static int add_glob(struct libtrace_reader *reader, struct glob_list *list, const char *value)
{
	if (!ARRAY_GROW(list->globs, list->count) || !(list->globs[list->count] = strdup(value)))
		return reader_fail(reader, "out of memory");
	list->count++;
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

int libtrace_set_categories(struct libtrace_reader *reader, const char *list)
{
	filters_choose_categories(&reader->filters, list ?: "");
	return add_glob(reader, &reader->filters.category_lists, list ?: "");
}

int libtrace_set_filter(struct libtrace_reader *reader, const char *name, const char *value)
{
	struct filters *filters = &reader->filters;
	enum filter_id id = 0;
	category_set known = 0;
	const char *problem;
	struct span bad;

	while (id < FILTER_COUNT && strcmp(table[id].name, name) != 0)
		id++;
	value = value ? value : "";
	switch (id) {
	case BY_NAME:
	case INSIDE:
		return add_glob(reader, id == INSIDE ? &filters->inside : &filters->names, value);
	case SKIP:
		return parse_count(span_of(value), &filters->skip)
			       ? 0
			       : reader_fail(reader, "skip: '%s' is not a whole number", value);
	case BY_CATEGORY:
		problem = parse_categories(span_of(value), &known, &bad);
		return problem ? reader_fail(reader, "category: '%.*s' %s", (int)bad.size, bad.text, problem)
			       : libtrace_set_categories(reader, value);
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

/* The label's name may be that of a group by now. */
static bool globs_match(const struct glob_list *list, const struct libtrace_label *label,
			const char *original)
{
	for (size_t i = 0; i < list->count; i++)
		if (name_fits(list->globs[i], label_domain(label), original) ||
		    (label->name != original && name_fits(list->globs[i], label_domain(label), label->name)))
			return true;
	return false;
}

/* The group's name with the parts of `original` filled in; the name as it is if there is no memory. */
static const char *make_name(const struct group *group, const char *original, const regmatch_t *parts,
			     struct made_name **made)
{
	char raw[NAME_MAX_BYTES];
	struct made_name *name;
	size_t size = 0;

	for (const char *at = group->name; *at;) {
		size_t part = part_at(at, group->pattern.re_nsub);
		size_t bytes = part ? (size_t)(parts[part].rm_eo - parts[part].rm_so) : 1;

		bytes = bytes < sizeof(raw) - size ? bytes : sizeof(raw) - size;
		if (bytes)
			memcpy(raw + size, part ? original + parts[part].rm_so : at, bytes);
		size += bytes;
		at += part ? 2 : 1;
	}
	name = malloc(sizeof(*name) + 3 * size + 1);
	if (!name)
		return group->name;
	/* A part may begin or end within a character. */
	utf8_repair(name->text, raw, size);
	name->next = *made;
	*made = name;
	return name->text;
}

static const char *grouped_name(const struct filters *filters, const char *name, struct made_name **made)
{
	regmatch_t parts[GROUP_PARTS];

	for (size_t i = 0; i < filters->group_count; i++) {
		const struct group *group = &filters->groups[i];

		if (!regexec(&group->pattern, name, group->takes_parts ? GROUP_PARTS : 0, parts, 0))
			return group->takes_parts ? make_name(group, name, parts, made) : group->name;
	}
	return name;
}

bool filters_keep_category(const struct filters *filters, unsigned category)
{
	return filters->categories & CATEGORY_BIT(category < CATEGORY_COUNT ? category : CATEGORY_UNKNOWN);
}

void filters_judge_label(const struct filters *filters, struct label *label, bool is_category_kept,
			 struct made_name **made)
{
	const char *original = label->shown.name;
	unsigned kind = label->kind & RECORD_KIND_MASK;

	label->shown.name = grouped_name(filters, original, made);
	label->kept = filters->keeps_all_labels ||
		      (is_category_kept &&
		       (!filters->names.count || globs_match(&filters->names, &label->shown, original)));
	label->is_scope = (kind == RECORD_PUSH || kind == RECORD_START || kind == RECORD_SPAN) &&
			  globs_match(&filters->inside, &label->shown, original);
}

bool filters_keep_label(const struct filters *filters, const struct libtrace_label *label, unsigned category)
{
	struct label judged = {.shown = {category_name(category), label->name, label->source ?: "", 0, NULL}};
	struct made_name *made = NULL;

	filters_judge_label(filters, &judged, filters_keep_category(filters, category), &made);
	made_names_free(&made);
	return judged.kept;
}

void made_names_free(struct made_name **made)
{
	for (struct made_name *name; (name = *made); free(name))
		*made = name->next;
}

static void globs_free(struct glob_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->globs[i]);
	free(list->globs);
}

void filters_free(struct filters *filters)
{
	globs_free(&filters->names);
	globs_free(&filters->inside);
	globs_free(&filters->category_lists);
	scopes_free(filters->scopes, filters->scope_count);
	for (size_t i = 0; i < filters->group_count; i++) {
		regfree(&filters->groups[i].pattern);
		free(filters->groups[i].name);
	}
	free(filters->groups);
	free(filters->pids);
	free(filters->ranks);
	free(filters->run_id);
}
