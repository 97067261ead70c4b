#include "analysis/util/histogram.h"

#include "analysis/util/memory.h"

#include <math.h>
#include <stdlib.h>

uint64_t *histogram_make_octave(struct histogram *histogram, unsigned octave)
{
	return histogram->octaves[octave] = allocate(HISTOGRAM_STEPS, sizeof(uint64_t));
}

void histogram_merge(struct histogram *into, const struct histogram *from)
{
	if (!from->count)
		return;
	for (unsigned octave = 0; octave < HISTOGRAM_OCTAVES; octave++) {
		if (from->octaves[octave] && !into->octaves[octave])
			histogram_make_octave(into, octave);
		for (unsigned step = 0; from->octaves[octave] && step < HISTOGRAM_STEPS; step++)
			into->octaves[octave][step] += from->octaves[octave][step];
	}
	into->min = into->count && into->min < from->min ? into->min : from->min;
	into->max = into->max > from->max ? into->max : from->max;
	into->total += from->total;
	into->count += from->count;
}

static uint64_t middle_of(unsigned octave, unsigned step)
{
	if (!octave)
		return step;
	return ((uint64_t)(HISTOGRAM_STEPS + step) << (octave - 1)) + ((uint64_t)1 << (octave - 1)) / 2;
}

uint64_t histogram_percentile(const struct histogram *histogram, double percent)
{
	uint64_t rank = (uint64_t)ceil(percent * (double)histogram->count / 100);
	uint64_t seen = 0;

	if (rank <= 1 || rank >= histogram->count)
		return rank <= 1 ? histogram->min : histogram->max;
	for (unsigned octave = 0; octave < HISTOGRAM_OCTAVES; octave++) {
		for (unsigned step = 0; histogram->octaves[octave] && step < HISTOGRAM_STEPS; step++) {
			uint64_t middle = middle_of(octave, step);

			seen += histogram->octaves[octave][step];
			if (seen >= rank)
				return middle < histogram->min   ? histogram->min
				       : middle > histogram->max ? histogram->max
								 : middle;
		}
	}
	return histogram->max;
}

uint64_t histogram_count_below(const struct histogram *histogram, double limit)
{
	uint64_t count = 0;

	for (unsigned octave = 0; octave < HISTOGRAM_OCTAVES; octave++)
		for (unsigned step = 0; histogram->octaves[octave] && step < HISTOGRAM_STEPS; step++)
			if ((double)middle_of(octave, step) < limit)
				count += histogram->octaves[octave][step];
	return count;
}

void histogram_free(struct histogram *histogram)
{
	for (unsigned octave = 0; octave < HISTOGRAM_OCTAVES; octave++)
		free(histogram->octaves[octave]);
	*histogram = (struct histogram){0};
}
