#include "analysis/model/series.h"

#include "analysis/util/message.h"
#include "analysis/util/units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static size_t slot_of(int64_t stretch)
{
	return (uint64_t)stretch % SERIES_POINTS;
}

const struct series_point *series_point_at(const struct series *series, size_t index)
{
	return &series->circle[(slot_of(series->first_ns >> series->shift) + index) % SERIES_POINTS];
}

static void merge_point(struct series_point *into, const struct series_point *from)
{
	if (!from->count)
		return;
	into->min = into->count ? fmin(into->min, from->min) : from->min;
	into->max = into->count ? fmax(into->max, from->max) : from->max;
	into->time_sum_ns += from->time_sum_ns;
	into->sum += from->sum;
	into->count += from->count;
}

static void halve_resolution(struct series *series)
{
	struct series_point coarse[SERIES_POINTS] = {0};
	uint64_t first = (uint64_t)(series->first_ns >> series->shift);

	for (size_t i = 0; i < SERIES_POINTS; i++)
		merge_point(&coarse[slot_of((int64_t)(first + i) >> 1)], series_point_at(series, i));
	memcpy(series->circle, coarse, sizeof(coarse));
	series->shift++;
}

static void add_sample(struct series *series, int64_t ns, double value)
{
	int64_t first = ns < series->first_ns ? ns : series->first_ns;
	int64_t last = ns > series->last_ns ? ns : series->last_ns;

	while ((uint64_t)(last >> series->shift) - (uint64_t)(first >> series->shift) >= SERIES_POINTS)
		halve_resolution(series);
	series->first_ns = first;
	series->last_ns = last;
	merge_point(&series->circle[slot_of(ns >> series->shift)],
		    &(struct series_point){1, (double)ns, value, value, value});
}

/* NULL if there is no room for another. */
static struct series *series_for(struct series_set *set, const struct libtrace_event *event, const char *key,
				 int64_t ns)
{
	char *id;
	int size = asprintf(&id, "%zu%c%s%c%s%c%s", event->process->index, 0, event->label->category, 0,
			    event->label->name, 0, key);
	struct series *series;

	if (size < 0)
		fail("out of memory");
	series = dictionary_find(&set->series, id, (size_t)size);
	if (!series && set->series.count < SERIES_MAX) {
		series = dictionary_get(&set->series, id, (size_t)size);
		series->process = event->process;
		series->category = strchr(dictionary_key(&set->series, series, NULL), '\0') + 1;
		series->name = strchr(series->category, '\0') + 1;
		series->key = strchr(series->name, '\0') + 1;
		series->first_ns = series->last_ns = ns;
	}
	free(id);
	return series;
}

static int add_counter(const struct libtrace_event *event, void *context)
{
	struct series_set *set = context;
	int64_t ns = (int64_t)((uint64_t)event->ts_ns - (uint64_t)event->process->run_first_ns);
	struct libtrace_args arg;

	for (libtrace_args_begin(&arg, event); libtrace_args_next(&arg);) {
		struct series *series;
		double value;

		if (arg.type == LIBTRACE_ARG_BOOL || !arg_as_number(&arg, &value) || !isfinite(value))
			continue;
		series = series_for(set, event, arg.key, ns);
		if (series)
			add_sample(series, ns, value);
		else
			set->incomplete = true;
	}
	return 0;
}

void series_gather(struct series_set *set, struct libtrace_reader *reader)
{
	*set = (struct series_set){.series = {.value_size = sizeof(struct series)}};
	if (libtrace_read(reader, LIBTRACE_COUNTER, add_counter, set))
		fail("%s", libtrace_error(reader));
}

void series_free(struct series_set *set)
{
	dictionary_free(&set->series);
}
