/* Follows a slowdown inwards, always into the part that grew most, until that part is a range's self time. */
#include "analysis/questions/compare/changes.h"

#include "analysis/questions/compare/log_ratios.h"

#include <math.h>
#include <string.h>

enum {
	DEPTH_MAX = 64
};

struct search {
	const struct changes *changes;
	const struct change *row;
	/* Takes each call to last as long as the median one. Unlike sums, that ignores a busy machine. */
	bool typical;
	const struct measured_name *path[DEPTH_MAX];
	size_t depth;
};

/* In the unit of the row's value: for a percentile, time for each of the row's calls. */
static double level(const struct search *search, const struct history *history, enum side side)
{
	size_t runs = search->changes->measurements.run_counts[side];
	SCOPED double *values = allocate(runs, sizeof(double));
	bool is_sum = search->row->metric == GATE_TOTAL || search->row->metric == GATE_SELF;
	size_t count = 0;

	for (size_t run = 0; run < runs; run++) {
		struct figures whole = history_at(&search->row->measured->time, side, run);
		struct figures part = history_at(history, side, run);
		double each_ns = search->typical ? part.median_ns : part.total_ns / fmax(1, part.kept);

		if (whole.kept)
			values[count++] = each_ns * part.calls / (is_sum ? 1 : whole.calls);
	}
	return median_of(values, count);
}

static double growth(const struct search *search, const struct history *history)
{
	return level(search, history, SIDE_NEW) - level(search, history, SIDE_BASE);
}

static bool is_on_path(const struct search *search, const struct measured_name *name)
{
	for (size_t i = 0; i < search->depth; i++)
		if (search->path[i] == name)
			return true;
	return false;
}

/* The self time of a call that submits an inference or waits for one is spent in that inference. */
static const struct measured_name *awaited_inference(const struct search *search,
						     const struct measured_name *call)
{
	const struct dictionary *names = &search->changes->measurements.names.all;

	if (strcmp(call->row.category, "onnxifi") != 0 ||
	    !(strstr(call->row.name, "WaitEvent") || strstr(call->row.name, "RunGraph")))
		return NULL;
	for (size_t i = 0; i < names->count; i++) {
		const struct measured_name *name = names->values[i];

		if (name->is_inference && growth(search, &name->time) > growth(search, &call->self) / 2)
			return name;
	}
	return NULL;
}

/* Whether so much growth would have failed the gate without any other. */
static bool suffices(const struct search *search, double ns)
{
	struct judging judging = search->changes->judging;

	return ns > judging.floor && ns > judging.threshold * search->row->comparison.base_value;
}

/* The child to go on with, or NULL if `name` itself is the cause. `explained_ns` is that part's growth. */
static const struct measured_name *step_inwards(const struct search *search, const struct measured_name *name,
						double *explained_ns)
{
	const struct measured_name *greatest = NULL;
	double self_ns = growth(search, &name->self);
	double greatest_ns = 0;

	if (name->takes_turns) {
		*explained_ns = growth(search, &name->time);
		return NULL;
	}
	for (size_t i = 0; i < name->child_count; i++) {
		const struct nesting *nesting = name->children[i];
		double ns = growth(search, &nesting->time);

		/* An inference is async, so its recorded self time includes its operators. */
		self_ns -= name->is_inference ? ns : 0;
		if (ns > greatest_ns && !is_on_path(search, nesting->child)) {
			greatest = nesting->child;
			greatest_ns = ns;
		}
	}
	*explained_ns = fmax(self_ns, greatest_ns);
	if (!greatest)
		return awaited_inference(search, name);
	if (self_ns >= greatest_ns || (name == search->row->measured && suffices(search, self_ns)))
		return NULL;
	return greatest;
}

/* NULL if the typical calls do not account for the change, as when one call in ten has grown. */
static const struct measured_name *descend(struct search search)
{
	const struct comparison *comparison = &search.row->comparison;
	const struct measured_name *next = search.row->measured;
	double explained_ns = 0;

	while (next && search.depth < DEPTH_MAX) {
		search.path[search.depth++] = next;
		next = step_inwards(&search, next, &explained_ns);
	}
	if (search.typical && explained_ns < (comparison->candidate_value - comparison->base_value) / 4)
		return NULL;
	return search.path[search.depth - 1];
}

const struct measured_name *changes_find_cause(const struct changes *changes, const struct change *row)
{
	const struct measured_name *cause = NULL;

	/* Only ONNXIFI calls and inferences have self time that another range may account for. */
	if (row->metric == GATE_SELF && strcmp(row->key.category, "onnxifi") != 0)
		return row->measured;
	if (row->metric == GATE_MEDIAN)
		cause = descend((struct search){changes, row, .typical = true});
	return cause ?: descend((struct search){changes, row, .typical = false});
}
