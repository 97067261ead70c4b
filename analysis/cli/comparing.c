#include "analysis/cli/comparing.h"

#include "analysis/cli/progress.h"
#include "analysis/questions/compare/ids.h"
#include "common/parse.h"

#include <math.h>
#include <string.h>

/* A reader would leave the other names out, and they may be what explains a change. */
#define GATED_NAMES_OPTION "name"

enum {
	FLOOR_NS_BY_DEFAULT = 100
};

static int add_metrics(const char *text, unsigned *metrics)
{
	struct span list = span_of(text);
	struct span item;

	while (span_next_item(&list, &item)) {
		enum gate_metric metric = 0;

		while (metric < GATE_METRICS && !span_is(item, gate_metric_names[metric]))
			metric++;
		if (metric == GATE_METRICS && !span_is(item, "p50"))
			return fail("--metric: '%.*s' is not one of median, total, self, p99 and memory",
				    (int)item.size, item.text);
		*metrics |= 1U << (metric == GATE_METRICS ? GATE_MEDIAN : metric);
	}
	return 0;
}

/* The sign is needed, since 0.5 might mean a half as well as half a percent. */
static int parse_threshold(const char *text, double *threshold)
{
	char *end;
	double value = strtod(text, &end);

	if (end == text || !isfinite(value) || value < 0 ||
	    !(span_is(span_of(end), "%") || (value == 0 && !span_of(end).size)))
		return fail("--threshold: '%s' is not a percentage with its sign, such as 5%% or 2.5%%",
			    text);
	*threshold = value / 100;
	return 0;
}

static const char *memory_filter(const struct invocation *invocation)
{
	static const char *const filters[] = {"in", "category", "from", "to"};

	for (size_t i = 0; i < COUNT_OF(filters); i++)
		if (option_text(invocation, filters[i]))
			return filters[i];
	return NULL;
}

int comparing_begin(struct changes *changes, struct invocation *invocation)
{
	struct measuring *asked = &changes->measurements.asked;

	*changes = (struct changes){
		.measurements = measurements_new((struct measuring){
			.skip = option_number(invocation, "skip", 0), .tolerance = &changes->tolerance}),
		.judging.floor = (double)option_number(invocation, "floor", FLOOR_NS_BY_DEFAULT),
		.strict = option_text(invocation, "strict"),
		.memory_filter = memory_filter(invocation),
	};
	/* This reader only checks the filters, before any run is made. */
	if (parse_threshold(option_text(invocation, "threshold") ?: "5%", &changes->judging.threshold) ||
	    !(invocation->reader = reader_for(invocation, NULL)))
		return -1;
	for (size_t i = 0; i < invocation->option_count; i++) {
		const struct given_option *option = &invocation->options[i];

		if (!strcmp(option->name, "metric") && add_metrics(option->value, &changes->metrics))
			return -1;
		if (!strcmp(option->name, "accept") && tolerance_add(&changes->tolerance, option->value))
			return -1;
		if (!strcmp(option->name, GATED_NAMES_OPTION))
			*APPEND(asked->patterns, asked->pattern_count) = option->value;
	}
	changes->metrics = changes->metrics ?: 1U << GATE_MEDIAN;
	return 0;
}

char *comparing_read(struct measurements *measurements, enum side side, const char *path,
		     const struct invocation *invocation)
{
	struct libtrace_reader *reader = allocated(reader_for(invocation, GATED_NAMES_OPTION));
	char *reason;

	progress_follow(reader);
	reason = libtrace_open(reader, &path, 1) ? text_copy(libtrace_error(reader))
						 : measurements_add(measurements, side, reader, path);
	libtrace_reader_free(reader);
	return reason;
}

/* Only all the runs together show what is an id, and by then their ranges are forgotten. */
static void read_with_aliases(struct changes *changes, const struct invocation *invocation)
{
	struct measurements first = changes->measurements;

	changes->measurements = measurements_new(first.asked);
	changes->measurements.asked.aliases = &changes->aliases;
	for (enum side side = 0; side < SIDES; side++)
		for (size_t i = 0; i < first.run_counts[side] && !changes->broken; i++)
			if (first.runs[side][i].path)
				changes->broken = comparing_read(&changes->measurements, side,
								 first.runs[side][i].path, invocation);
	measurements_free(&first);
}

int comparing_finish(struct changes *changes, struct invocation *invocation)
{
	if (!changes->broken && changes_judge_time(changes) &&
	    ids_find(&changes->aliases, &changes->measurements))
		read_with_aliases(changes, invocation);
	changes_judge(changes);
	if (changes->machines_differ)
		warn("the machines differ, so a change may not be the program's: %s",
		     changes->machines_differ);
	changes_answer(changes, &invocation->answer, invocation->command->name);
	return give_answer(invocation);
}
