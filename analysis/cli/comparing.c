#include "analysis/cli/comparing.h"

#include "analysis/reader/internal.h"
#include "analysis/render/destination.h"
#include "analysis/render/progress.h"
#include "common/parse.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum format {
	AS_TEXT,
	AS_JSON,
	AS_MARKDOWN,
	AS_JUNIT
};

enum {
	FLOOR_NS_BY_DEFAULT = 100
};

static unsigned parse_metrics(const char *text)
{
	struct span list = span_of(text);
	unsigned metrics = 0;
	struct span item;

	while (span_next_item(&list, &item)) {
		enum gate_metric metric = 0;

		while (metric < GATE_METRICS && !span_is(item, gate_metric_names[metric]))
			metric++;
		if (metric == GATE_METRICS && !span_is(item, "p50"))
			fail("--metric: '%.*s' is not one of median, total, self, p99 and memory",
			     (int)item.size, item.text);
		metrics |= 1U << (metric == GATE_METRICS ? GATE_MEDIAN : metric);
	}
	return metrics;
}

/* The sign is needed, since 0.5 might mean a half as well as half a percent. */
static double parse_threshold(const char *text)
{
	char *end;
	double value = strtod(text, &end);

	if (end == text || !isfinite(value) || value < 0 ||
	    !(span_is(span_of(end), "%") || (value == 0 && !span_of(end).size)))
		fail("--threshold: '%s' is not a percentage with its sign, such as 5%% or 2.5%%", text);
	return value / 100;
}

/* A reader would leave the other names out, and they may be what explains a change. */
static bool is_gated_name(const struct given_option *option)
{
	return !strcmp(option->name, "name");
}

void comparing_begin(struct changes *changes, const struct invocation *invocation)
{
	*changes = (struct changes){
		.samples = SAMPLES_EMPTY,
		.judging = {.threshold = parse_threshold(option_text(invocation, "threshold") ?: "5%"),
			    .floor = (double)option_duration(invocation, "floor", FLOOR_NS_BY_DEFAULT)},
		.strict = option_text(invocation, "strict"),
	};
	changes->samples.skip = option_count(invocation, "skip", 0);
	option_choice(invocation, "format");
	libtrace_reader_free(reader_for(invocation));
	for (size_t i = 0; i < invocation->option_count; i++) {
		const struct given_option *option = &invocation->options[i];

		if (!strcmp(option->name, "metric"))
			changes->metrics |= parse_metrics(option->value);
		if (is_gated_name(option))
			*APPEND(changes->samples.patterns, changes->samples.pattern_count) = option->value;
	}
	changes->metrics = changes->metrics ?: 1U << GATE_MEDIAN;
}

char *comparing_read(struct samples *samples, enum side side, const char *path,
		     const struct invocation *invocation)
{
	struct invocation all_names = {0};
	struct libtrace_reader *reader;
	char *reason;

	for (size_t i = 0; i < invocation->option_count; i++)
		if (!is_gated_name(&invocation->options[i]))
			*APPEND(all_names.options, all_names.option_count) = invocation->options[i];
	reader = reader_for(&all_names);
	free(all_names.options);
	progress_follow(reader);
	reason = libtrace_open(reader, &path, 1) ? text_copy(libtrace_error(reader))
						 : samples_add(samples, side, reader);
	libtrace_reader_free(reader);
	return reason;
}

/* It may quote paths and patterns, which can hold any bytes. */
static void repair_reason(struct changes *changes)
{
	char *raw = changes->broken;

	changes->broken = utf8_duplicate(raw, strlen(raw));
	if (!changes->broken)
		fail("out of memory");
	free(raw);
}

int comparing_finish(struct changes *changes, const struct invocation *invocation, const char *path)
{
	enum format format = option_format(invocation, path);
	int status;
	FILE *out;

	changes_judge(changes);
	if (changes->machines_differ)
		warn("the machines differ, so a change may not be the program's: %s",
		     changes->machines_differ);
	if (changes->broken)
		repair_reason(changes);
	out = destination_open(path);
	/* A terminal need not show it twice. */
	if (changes->broken && !isatty(fileno(out)))
		complain("%s", changes->broken);
	if (format == AS_JSON)
		changes_write_json(changes, out);
	else if (format == AS_JUNIT)
		changes_write_junit(changes, invocation->command->name, out);
	else
		changes_write_page(changes, &(struct page){.out = out, .markdown = format == AS_MARKDOWN});
	destination_close(out);
	status = changes_status(changes);
	changes_free(changes);
	return status;
}
