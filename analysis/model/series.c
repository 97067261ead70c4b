#include "analysis/model/series.h"

#include "analysis/model/events.h"
#include "analysis/model/pass.h"

#include <math.h>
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

static void add_value(struct series *series, int64_t ns, double value)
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

static int add_counter(const struct libtrace_event *event, void *set)
{
	int64_t ns = (int64_t)((uint64_t)event->ts_ns - (uint64_t)event->process->run_first_ns);
	struct libtrace_args arg;

	for (libtrace_args_begin(&arg, event); libtrace_args_next(&arg);) {
		struct row_key key = {event->label->category, event->label->name,         arg.key,
				      event->process->index,  label_domain(event->label), false};
		struct series *series;
		double value;

		if (!is_counter_value(&arg, &value) || !isfinite(value) || !(series = rows_get(set, key)))
			continue;
		if (!series->process)
			*series = (struct series){series->row, event->process, .first_ns = ns, .last_ns = ns};
		add_value(series, ns, value);
	}
	return 0;
}

static void begin(void *share, const struct pass *pass)
{
	(void)pass;
	*(struct rows *)share = ROWS_OF(struct series, SERIES_MAX);
}

/* No two processes share a series. */
static int merge(void *whole, void *share)
{
	const struct rows *from = share;
	struct rows *into = whole;

	for (size_t i = 0; i < from->all.count; i++) {
		struct series *series = from->all.values[i];
		struct series *merged = rows_get(into, series->row);

		if (merged) {
			series->row = merged->row;
			*merged = *series;
		}
	}
	into->overflowed |= from->overflowed;
	return 0;
}

static void release(void *share)
{
	dictionary_free(&((struct rows *)share)->all);
}

int series_gather(struct rows *set, struct libtrace_reader *reader)
{
	const struct pass pass = {.types = LIBTRACE_COUNTER,
				  .order = PASS_BY_PROCESS,
				  .visit = add_counter,
				  .share = {sizeof(*set), begin, merge, release}};

	return pass_gather(reader, pass, set);
}
