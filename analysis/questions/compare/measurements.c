#include "analysis/questions/compare/measurements.h"

#include "analysis/model/inferences.h"
#include "analysis/model/operators.h"
#include "analysis/model/rows.h"
#include "analysis/model/soundness.h"
#include "analysis/util/message.h"

#include <fnmatch.h>
#include <stdlib.h>

enum {
	TOO_MANY_NAMES = 1,
	CATEGORY_BYTES = 64,
	NESTINGS_MAX = 100000,
	OPERATOR_BATCH_MAX = 100000
};

struct sampler {
	struct samples *samples;
	enum side side;
	size_t first_run;      /* where the reader's run 0 goes */
	const size_t *pass_of; /* by the reader's run */
	size_t pass;
	const struct libtrace_process *process;
	struct dictionary peaks; /* by pid and rank, since an exec keeps its peak */
	struct run_operators operators;
	uint64_t operators_run;
};

/* Equality too: names often hold brackets. */
static bool matches(const char *pattern, const char *name)
{
	return !strcmp(pattern, name) || !fnmatch(pattern, name, 0);
}

/* NULL for a name that is not gated, once there are too many. */
static struct sampled_name *name_for(struct samples *samples, const char *category, const char *text)
{
	char key[CATEGORY_BYTES + NAME_TEXT_BYTES + 1];
	size_t size = (size_t)(put_folded_name(stpcpy(key, category) + 1, text, false) - key);
	struct sampled_name *name = dictionary_find(&samples->names, key, size);
	bool gated = !samples->pattern_count;

	if (name)
		return name;
	for (size_t i = 0; i < samples->pattern_count; i++)
		gated |= matches(samples->patterns[i], text);
	if (!gated && samples->names.count >= SUMMARY_NAMES_MAX)
		return NULL;
	name = dictionary_get(&samples->names, key, size);
	name->category = dictionary_key(&samples->names, name, NULL);
	name->name = strchr(name->category, '\0') + 1;
	name->gated = gated;
	samples->gated_count += gated;
	return name;
}

static struct sampled_name *name_of(struct samples *samples, struct libtrace_label *label)
{
	return label->memo ?: (label->memo = name_for(samples, label->category, label->name));
}

static void add_time(const struct sampler *sampler, struct history *history, int64_t ts_ns, int64_t dur_ns)
{
	timings_add(&history->pending, sampler->process->index, ts_ns, dur_ns, sampler->samples->skip);
}

static void add_nested(const struct sampler *sampler, struct sampled_name *parent, struct sampled_name *child,
		       int64_t ts_ns, int64_t dur_ns)
{
	struct dictionary *nestings = &sampler->samples->nestings;
	const void *key[] = {parent, child};
	struct nesting *nesting = dictionary_find(nestings, key, sizeof(key));

	if (!nesting && parent && nestings->count < NESTINGS_MAX) {
		nesting = dictionary_get(nestings, key, sizeof(key));
		nesting->child = child;
		*APPEND(parent->children, parent->child_count) = nesting;
	}
	if (nesting)
		add_time(sampler, &nesting->time, ts_ns, dur_ns);
}

static void finish_operators(struct sampler *sampler)
{
	struct sampled_name *inference =
		sampler->operators.count ? name_for(sampler->samples, "onnxifi", "inference") : NULL;

	run_operators_nest(&sampler->operators);
	for (size_t i = 0; i < sampler->operators.count; i++) {
		const struct run_operator *op = &sampler->operators.items[i];
		struct sampled_name *name = op->tag;

		add_time(sampler, &name->self, op->ts_ns, op->self_ns);
		add_nested(sampler, op->parent ? op->parent->tag : inference, name, op->ts_ns,
			   op->end_ns - op->ts_ns);
	}
	run_operators_clear(&sampler->operators);
}

static void add_operator(struct sampler *sampler, struct sampled_name *name, const struct libtrace_event *op)
{
	uint64_t run = integer_arg(op, "run");

	if (run != sampler->operators_run || sampler->operators.count == OPERATOR_BATCH_MAX)
		finish_operators(sampler);
	sampler->operators_run = run;
	run_operators_add(&sampler->operators, op, name);
}

static void add_range(struct sampler *sampler, const struct libtrace_event *range)
{
	struct sampled_name *name = name_of(sampler->samples, range->label);
	const struct libtrace_event *parent = range->flags & LIBTRACE_ASYNC ? NULL : range->parent;

	if (!name || (is_backend_event(range) && integer_arg(range, "instant")))
		return;
	add_time(sampler, &name->time, range->ts_ns, range->dur_ns);
	if (is_backend_event(range)) {
		add_operator(sampler, name, range);
		return;
	}
	name->is_inference = is_inference(range);
	add_time(sampler, &name->self, range->ts_ns, range->self_ns);
	while (parent && parent->flags & LIBTRACE_FORWARDED)
		parent = parent->parent;
	if (parent)
		add_nested(sampler, name_of(sampler->samples, parent->label), name, range->ts_ns,
			   range->dur_ns);
}

static void add_peak(struct sampler *sampler, const struct libtrace_event *counter)
{
	const struct libtrace_process *process = counter->process;
	const int64_t key[] = {(int64_t)process->run, process->pid, process->rank};
	double *peak = dictionary_get(&sampler->peaks, key, sizeof(key));
	double bytes = (double)integer_arg(counter, "bytes");

	if (bytes <= *peak)
		return;
	sampler->samples->runs[sampler->side][sampler->first_run + process->run].peak_bytes += bytes - *peak;
	*peak = bytes;
}

static void finish_history(struct history *history, enum side side, size_t run)
{
	if (!history->pending.calls)
		return;
	while (history->run_counts[side] <= run)
		APPEND(history->runs[side], history->run_counts[side]);
	history->runs[side][run] = timings_reduce(&history->pending);
}

static void each_history(struct samples *samples, void (*visit)(struct history *, enum side, size_t),
			 enum side side, size_t run)
{
	for (size_t i = 0; i < samples->names.count; i++) {
		struct sampled_name *name = samples->names.values[i];

		visit(&name->time, side, run);
		visit(&name->self, side, run);
	}
	for (size_t i = 0; i < samples->nestings.count; i++)
		visit(&((struct nesting *)samples->nestings.values[i])->time, side, run);
}

/* `next` is NULL at the end of a pass. */
static void turn_to(struct sampler *sampler, const struct libtrace_process *next)
{
	finish_operators(sampler);
	if (sampler->process && (!next || next->run != sampler->process->run))
		each_history(sampler->samples, finish_history, sampler->side,
			     sampler->first_run + sampler->process->run);
	sampler->process = next;
}

static int add_event(const struct libtrace_event *event, void *context)
{
	struct sampler *sampler = context;

	if (sampler->pass_of[event->process->run] != sampler->pass)
		return 0;
	if (event->process != sampler->process)
		turn_to(sampler, event->process);
	if (event->type == LIBTRACE_COUNTER && !strcmp(event->label->category, "process_memory_hwm"))
		add_peak(sampler, event);
	if (event->type == LIBTRACE_RANGE &&
	    !(event->flags & (LIBTRACE_OPEN | LIBTRACE_CUT | LIBTRACE_FORWARDED)))
		add_range(sampler, event);
	return sampler->samples->gated_count > SUMMARY_NAMES_MAX ? TOO_MANY_NAMES : 0;
}

/* One run is pending at a time, so runs whose processes alternate need separate passes. Returns how many. */
static size_t plan_passes(const struct libtrace_reader *reader, size_t *pass_of)
{
	size_t *last_process = allocate(libtrace_run_count(reader), sizeof(size_t));
	size_t *busy_until = allocate(libtrace_run_count(reader), sizeof(size_t));
	size_t planned = 0;
	size_t passes = 0;

	for (size_t i = 0; i < libtrace_process_count(reader); i++)
		last_process[libtrace_process_at(reader, i)->run] = i;
	for (size_t i = 0; i < libtrace_process_count(reader); i++) {
		size_t pass = 0;

		if (libtrace_process_at(reader, i)->run != planned)
			continue;
		while (busy_until[pass] > i)
			pass++;
		busy_until[pass] = last_process[planned] + 1;
		pass_of[planned++] = pass;
		passes += pass == passes;
	}
	free(last_process);
	free(busy_until);
	return passes;
}

static bool run_has(const struct samples *samples, enum side side, size_t run, const char *pattern)
{
	for (size_t i = 0; i < samples->names.count; i++) {
		const struct sampled_name *name = samples->names.values[i];

		if (name->gated && history_at(&name->time, side, run).kept && matches(pattern, name->name))
			return true;
	}
	return false;
}

static char *missing_name(const struct samples *samples, enum side side, size_t first_run)
{
	for (size_t i = 0; i < samples->pattern_count; i++)
		for (size_t run = first_run; run < samples->run_counts[side]; run++)
			if (!run_has(samples, side, run, samples->patterns[i]))
				return text_format(
					"the gated name '%s' is missing: run %zu has no such finished range%s",
					samples->patterns[i], run + 1,
					samples->skip ? " beyond those skipped" : "");
	return NULL;
}

char *samples_add(struct samples *samples, enum side side, struct libtrace_reader *reader)
{
	size_t *pass_of = allocate(libtrace_run_count(reader), sizeof(size_t));
	size_t passes = plan_passes(reader, pass_of);
	struct sampler sampler = {.samples = samples,
				  .side = side,
				  .first_run = samples->run_counts[side],
				  .pass_of = pass_of,
				  .peaks = {.value_size = sizeof(double)}};
	int result = 0;

	for (size_t i = 0; i < libtrace_run_count(reader); i++)
		APPEND(samples->runs[side], samples->run_counts[side]);
	for (size_t i = 0; i < libtrace_process_count(reader); i++)
		origin_read(
			&samples->runs[side][sampler.first_run + libtrace_process_at(reader, i)->run].origin,
			reader, i);
	for (; sampler.pass < passes && !result; sampler.pass++) {
		result = libtrace_read(reader, LIBTRACE_RANGE | LIBTRACE_COUNTER, add_event, &sampler);
		turn_to(&sampler, NULL);
	}
	dictionary_free(&sampler.peaks);
	free(pass_of);
	if (result < 0)
		return text_copy(libtrace_error(reader));
	if (result)
		return text_format(
			"there are more than %d names: join some with --group, or choose with --name",
			SUMMARY_NAMES_MAX);
	return why_broken(reader) ?: missing_name(samples, side, sampler.first_run);
}

static void free_history(struct history *history, enum side side, size_t unused)
{
	(void)unused;
	free(history->runs[side]);
}

void samples_free(struct samples *samples)
{
	for (enum side side = 0; side < SIDES; side++) {
		each_history(samples, free_history, side, 0);
		for (size_t i = 0; i < samples->run_counts[side]; i++)
			origin_free(&samples->runs[side][i].origin);
		free(samples->runs[side]);
	}
	for (size_t i = 0; i < samples->names.count; i++)
		free(((struct sampled_name *)samples->names.values[i])->children);
	dictionary_free(&samples->names);
	dictionary_free(&samples->nestings);
}
