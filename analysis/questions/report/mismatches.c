#include "analysis/questions/report/mismatches.h"

#include "analysis/util/domain.h"

enum {
	GROUPS_SHOWN = 10 /* of each kind */
};

/* A pop ends whichever range is innermost, so the call that is left over need not be the faulty one. */
static const struct {
	const char *key;
	const char *heading;
	const char *caution;
} kinds[] = {
	[MISMATCH_POP] =
		{"pop", "Unmatched pops",
		 "A pop without a name ends the innermost range, so the one too many may be an earlier pop on that thread."},
	[MISMATCH_STOP] = {"stop", "Unmatched stops", NULL},
	[MISMATCH_PUSH] =
		{"push", "Pushes that were never popped",
		 "Unless the program ended inside these, a pop is missing. A pop without a name ends the innermost range, "
		 "so the push that lacks one may be any made inside these, and ranges there may be too long."},
	[MISMATCH_START] = {"start", "Starts that were never stopped", NULL},
};

static const char *const text_keys[MISMATCH_TEXTS] = {
	[MISMATCH_CATEGORY] = "cat", [MISMATCH_SOURCE] = "source", [MISMATCH_SITE] = "site",
	[MISMATCH_NAME] = "name",    [MISMATCH_INSIDE] = "inside", [MISMATCH_THREAD] = "thread"};

static void add_fields(struct answer *answer, struct table *table, const struct mismatch *group)
{
	struct table *varying = fields_new(answer, TABLE_OF_ARRAYS | TABLE_ON_ONE_LINE);

	row_begin(table, FOR_PROGRAMS);
	row_add(table, NULL, "kind", value_text(kinds[group->kind].key));
	row_add(table, NULL, "count", value_count(group->count));
	row_add(table, NULL, "process", value_integer(group->process->index));
	row_add(table, NULL, "pid", value_integer(group->process->pid));
	row_add(table, NULL, "tid", value_integer(group->tid));
	row_add(table, NULL, "ts_ns", value_integer(group->ts_ns));
	for (size_t i = 0; i < MISMATCH_TEXTS; i++) {
		row_add(table, NULL, text_keys[i], value_text(group->texts[i]));
		if (group->varies[i])
			row_add(varying, NULL, "", value_text(text_keys[i]));
	}
	row_add(table, NULL, "varies", value_fields(varying));
}

/* The caller frees it. */
static char *text_shown(const struct mismatch *group, enum mismatch_text which)
{
	const struct libtrace_label label = {.category = group->texts[MISMATCH_CATEGORY] ?: "",
					     .source = group->texts[MISMATCH_SOURCE] ?: ""};
	SCOPED char *text =
		name_title(which == MISMATCH_NAME ? label_domain(&label) : NULL, group->texts[which] ?: "-");

	return text_format("%s%s", text, group->varies[which] ? " and others" : "");
}

static void add_text(struct table *table, const char *title, const struct mismatch *group,
		     enum mismatch_text which)
{
	SCOPED char *text = text_shown(group, which);

	row_add(table, title, NULL, value_text(text));
}

static void add_row(struct table *table, const struct mismatch *group)
{
	row_begin(table, FOR_PEOPLE);
	row_add(table, "count", NULL, value_count(group->count));
	row_add(table, "pid", NULL, value_integer(group->process->pid));
	row_add(table, "tid", NULL, value_integer(group->tid));
	add_text(table, "thread", group, MISMATCH_THREAD);
	add_text(table, "category", group, MISMATCH_CATEGORY);
	add_text(table, "name", group, MISMATCH_NAME);
	add_text(table, "inside", group, MISMATCH_INSIDE);
	add_text(table, "site", group, MISMATCH_SITE);
}

/* For the formats that have no room for another table. */
static void warn_of(struct answer *answer, const struct mismatch *group)
{
	SCOPED char *thread = text_shown(group, MISMATCH_THREAD);
	SCOPED char *name = text_shown(group, MISMATCH_NAME);
	SCOPED char *inside = text_shown(group, MISMATCH_INSIDE);
	SCOPED char *site = text_shown(group, MISMATCH_SITE);

	answer_add(answer, BLOCK_WARNING, "%s: %s (pid %u, tid %u; thread %s; name %s; inside %s; site %s)",
		   kinds[group->kind].heading, human_count(group->count).text, group->process->pid,
		   group->tid, thread, name, inside, site);
}

/* The groups are of one kind. */
static void show(struct answer *answer, const struct mismatch *const *groups, size_t count)
{
	enum block_kind sentence = answer->format <= FORMAT_HTML ? BLOCK_SENTENCE : BLOCK_WARNING;
	struct table *table = table_new(answer, TABLE_PLAIN);
	enum mismatch_kind kind = groups[0]->kind;
	uint64_t left_out = 0;

	for (size_t i = 0; i < count; i++) {
		if (i >= GROUPS_SHOWN)
			left_out += groups[i]->count;
		else if (sentence == BLOCK_WARNING)
			warn_of(answer, groups[i]);
		else
			add_row(table, groups[i]);
	}
	answer_show(answer, kinds[kind].heading, table);
	if (left_out)
		answer_add(answer, sentence, "... and %s more, which --format json lists",
			   human_count(left_out).text);
	if (kinds[kind].caution)
		answer_add(answer, sentence, "%s", kinds[kind].caution);
}

struct table *report_mismatches(struct answer *answer, const struct mismatches *mismatches)
{
	SCOPED const struct mismatch **groups = mismatches_list(mismatches);
	struct table *fields = table_new(answer, TABLE_PLAIN);
	size_t count = mismatches->groups.count;

	for (size_t i = 0, first = 0; i < count; i++) {
		add_fields(answer, fields, groups[i]);
		if (i + 1 < count && groups[i + 1]->kind == groups[i]->kind)
			continue;
		if (answer->format != FORMAT_JSON)
			show(answer, groups + first, i + 1 - first);
		first = i + 1;
	}
	return fields;
}
