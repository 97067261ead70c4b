#include "analysis/questions/check/unfinished.h"

#include "analysis/model/events.h"
#include "analysis/model/pass.h"

struct gathering {
	struct rows *rows;
	const struct summary *summary;
	const struct rules *rules;
	struct totals totals;
};

static bool has_rule(const struct rules *rules, const char *domain, const char *name)
{
	for (size_t i = 0; i < rules->count; i++)
		if (name_is(rules->items[i].name, domain, name))
			return true;
	return false;
}

/* NULL if no rule names it. */
static struct seen_ranges *row_of(struct gathering *gathering, struct libtrace_label *label)
{
	if (!label->memo) {
		struct row_key own = key_of_label(label, LIBTRACE_RANGE);
		const struct row_key *key =
			rows_find(&gathering->summary->tallies, own) ?: &own; /* its digits may be folded */

		label->memo = has_rule(gathering->rules, key->domain, key->name)
				      ? rows_force(gathering->rows, *key)
				      : gathering;
	}
	return label->memo == gathering ? NULL : label->memo;
}

static struct total *total_of(const struct libtrace_event *range, void *gathering)
{
	struct seen_ranges *row = row_of(gathering, range->label);

	return row ? &row->tally.total : NULL;
}

static int add_range(const struct libtrace_event *range, void *context)
{
	struct gathering *gathering = context;
	struct seen_ranges *row = range->flags & LIBTRACE_FORWARDED ? NULL : row_of(gathering, range->label);

	if (!row)
		return 0;
	tally_add_range(&row->tally, &gathering->totals, range);
	if (range->flags & LIBTRACE_OPEN)
		row->open++;
	else if (range->flags & LIBTRACE_CUT)
		row->cut++;
	return 0;
}

/* Many a program ends inside its outermost range, which is no reason to read it all again. */
static bool may_concern(const struct rules *rules, const struct summary *summary)
{
	for (size_t i = 0; i < summary->open_listed; i++)
		if (summary->tallies.fold_digits ||
		    has_rule(rules, summary->open_ranges[i].domain, summary->open_ranges[i].name))
			return true;
	return summary->cut || summary->open > summary->open_listed;
}

int unfinished_gather(struct rows *rows, struct libtrace_reader *reader, const struct summary *summary,
		      const struct rules *rules)
{
	struct gathering gathering = {rows, summary, rules, TOTALS(total_of, &gathering, false)};
	int result;

	*rows = ROWS_OF(struct seen_ranges, NAMES_MAX);
	result = may_concern(rules, summary) ? pass_in_order(reader, LIBTRACE_RANGE, add_range, &gathering)
					     : 0;
	totals_finish(&gathering.totals);
	totals_free(&gathering.totals);
	return result;
}

void unfinished_free(struct rows *rows)
{
	for (size_t i = 0; i < rows->all.count; i++)
		histogram_free(&((struct seen_ranges *)rows->all.values[i])->tally.durations);
	dictionary_free(&rows->all);
}
