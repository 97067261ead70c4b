#include "analysis/questions/compare/measurements.h"

#include "analysis/model/authors.h"
#include "analysis/model/events.h"
#include "analysis/model/nesting.h"
#include "analysis/model/operators.h"
#include "analysis/model/pass.h"
#include "analysis/questions/compare/ids.h"
#include "analysis/reader/for_model.h"
#include "analysis/util/memory.h"

#include <string.h>

enum {
	NESTINGS_MAX = 100000
};

/* Where a reader's runs go. */
struct intake {
	struct measurements *all;
	enum side side;
	size_t first_run;
	struct row_key *known; /* the names so far, which each run keeps however many others it meets */
	size_t known_count;
	bool has_cuts;
};

/* The share of one run. */
struct run_share {
	struct measurements seen;
	enum side side;
	const struct libtrace_process *process;
	struct operators operators;
	struct totals totals;
	struct dictionary peaks; /* by pid and rank, since an exec keeps its peak */
	double peak_bytes;
	bool has_cuts;
};

/* A framework's own profiler gives other categories to the ranges that we record. */
static struct measured_name *find_from_other_recorder(const struct measurements *all, struct row_key key)
{
	static const char *const pairs[][2] = {{"torch", "cpu_op"},
					       {"torch", "user_annotation"},
					       {"onnxruntime", "Node"},
					       {"onnxruntime", "Session"}};
	struct measured_name *name = NULL;
	const char *category = key.category;

	for (size_t i = 0; i < COUNT_OF(pairs) && !name; i++) {
		bool is_ours = !strcmp(category, pairs[i][0]);

		key.category = pairs[i][is_ours];
		name = is_ours || !strcmp(category, pairs[i][1]) ? rows_find(&all->names, key) : NULL;
	}
	return name;
}

/* NULL for a name that is not gated, once there are too many. */
static struct measured_name *name_for(struct measurements *all, struct row_key key)
{
	const struct dictionary *aliases = all->asked.aliases;
	const char **alias = aliases ? dictionary_find(aliases, key.name, strlen(key.name)) : NULL;
	bool gated = alias || !all->asked.pattern_count;
	struct measured_name *name;

	key.name = alias ? *alias : key.name;
	name = rows_find(&all->names, key) ?: find_from_other_recorder(all, key);
	if (name)
		return name;
	for (size_t i = 0; i < all->asked.pattern_count; i++)
		gated |= name_fits(all->asked.patterns[i], key.domain ?: "", key.name);
	name = (gated ? rows_force : rows_get)(&all->names, key);
	if (name) {
		name->gated = gated;
		name->index = all->names.all.count - 1;
	}
	all->gated_count += gated;
	return name;
}

static struct measured_name *name_of(struct run_share *run, struct libtrace_label *label)
{
	return label->memo ?: (label->memo = name_for(&run->seen, key_of_label(label, 0)));
}

/* NULL if either name is, or once there are too many. */
static struct history *time_inside(struct measurements *all, struct measured_name *parent,
				   struct measured_name *child)
{
	const void *key[] = {parent, child};
	struct nesting *nesting = dictionary_find(&all->nestings, key, sizeof(key));

	if (!nesting && parent && child && all->nestings.count < NESTINGS_MAX) {
		nesting = dictionary_get(&all->nestings, key, sizeof(key));
		*nesting = (struct nesting){.parent = parent, .child = child};
		*APPEND(parent->children, parent->child_count) = nesting;
	}
	return nesting ? &nesting->time : NULL;
}

static struct total *total_of(const struct libtrace_event *range, void *run)
{
	struct measured_name *name = name_of(run, range->label);

	return name ? &name->total : NULL;
}

static void add_call(const struct run_share *run, struct history *history, struct call call)
{
	if (history)
		timings_add(&history->pending, run->process->index, call, run->seen.asked.skip);
}

static void add_time(const struct run_share *run, struct history *history, int64_t ts_ns, int64_t dur_ns,
		     uint64_t count)
{
	add_call(run, history, (struct call){ts_ns, dur_ns, (uint64_t)dur_ns, count});
}

static bool is_recursive(const struct backend_operator *op)
{
	const struct backend_operator *outer = op->parent;

	while (outer && outer->row != op->row)
		outer = outer->parent;
	return outer;
}

static void add_operator(const struct backend_operator *op, uint64_t inference, void *share)
{
	struct run_share *run = share;
	struct measured_name *name = op->row;
	struct measured_name *parent =
		op->parent
			? op->parent->row
			: name_for(&run->seen, (struct row_key){.category = "onnxifi", .name = "inference"});
	int64_t dur_ns = op->end_ns - op->start_ns;

	(void)inference;
	add_call(run, &name->time,
		 (struct call){op->start_ns, dur_ns, is_recursive(op) ? 0 : (uint64_t)dur_ns, 1});
	add_time(run, &name->self, op->start_ns, op->self_ns, 1);
	add_time(run, time_inside(&run->seen, parent, name), op->start_ns, dur_ns, 1);
}

static void add_range(struct run_share *run, const struct libtrace_event *range)
{
	struct measured_name *name = name_of(run, range->label);
	const struct libtrace_event *holder = range->flags & LIBTRACE_ASYNC ? NULL : range_holder(range);
	const struct task_node *task = task_parent(range);
	struct libtrace_label outer;
	uint64_t count = range_calls(range);

	if (!name || (is_backend_event(range) && integer_arg(range, "instant")))
		return;
	if (is_backend_event(range)) {
		operators_add(&run->operators, range, integer_arg(range, "run"), name);
		return;
	}
	name->is_inference = is_inference(range);
	name->takes_turns |= range_took_turns(range);
	add_call(run, &name->time,
		 (struct call){range->ts_ns, range->dur_ns, totals_add(&run->totals, &name->total, range),
			       count});
	add_time(run, &name->self, range->ts_ns, range->self_ns, count);
	if (task)
		outer = *task->label;
	if (task || holder)
		add_time(run, time_inside(&run->seen, name_of(run, task ? &outer : holder->label), name),
			 range->ts_ns, range->dur_ns, count);
}

static void add_unfinished(struct run_share *run, const struct libtrace_event *range)
{
	struct measured_name *name = name_of(run, range->label);

	run->has_cuts |= !(range->flags & LIBTRACE_OPEN);
	if (name)
		name->unfinished_ns[run->side] += (double)range->dur_ns;
}

static void add_peak(struct run_share *run, const struct libtrace_event *counter)
{
	const int64_t key[] = {counter->process->pid, counter->process->rank};
	double *peak = dictionary_get(&run->peaks, key, sizeof(key));
	double bytes = (double)integer_arg(counter, "bytes");

	if (bytes <= *peak)
		return;
	run->peak_bytes += bytes - *peak;
	*peak = bytes;
}

static int add_event(const struct libtrace_event *event, void *share)
{
	struct run_share *run = share;

	if (event->process != run->process)
		operators_flush(&run->operators);
	run->process = event->process;
	if (event->type == LIBTRACE_COUNTER && !strcmp(event->label->category, "process_memory_hwm"))
		add_peak(run, event);
	if (event->type == LIBTRACE_RANGE && !(event->flags & LIBTRACE_FORWARDED))
		(event->flags & RANGE_UNFINISHED ? add_unfinished : add_range)(run, event);
	return run->seen.gated_count > NAMES_MAX ? PASS_TOO_MANY_NAMES : 0;
}

static void begin(void *share, const struct pass *pass)
{
	const struct intake *intake = pass->context;
	struct run_share *run = share;

	run->seen = measurements_new(intake->all->asked);
	run->side = intake->side;
	for (size_t i = 0; i < intake->known_count; i++)
		name_for(&run->seen, intake->known[i]);
	run->operators = (struct operators){.take = add_operator, .context = run};
	run->totals = TOTALS(total_of, run, false);
	run->peaks.value_size = sizeof(double);
}

/* Empties `from`, also where `into` is NULL. */
static void reduce(struct history *into, struct history *from, enum side side, size_t run)
{
	double spent_ns = (double)from->pending.spent_ns;
	struct figures figures = timings_reduce(&from->pending);

	if (!into || !figures.calls)
		return;
	while (into->run_counts[side] <= run)
		APPEND(into->runs[side], into->run_counts[side]);
	into->runs[side][run] = figures;
	into->spent_ns[side] += spent_ns;
}

static int merge(void *whole, void *share)
{
	struct intake *intake = whole;
	struct measurements *all = intake->all;
	struct run_share *run = share;
	size_t place = run->process ? intake->first_run + run->process->run : intake->first_run;

	operators_flush(&run->operators);
	all->runs[intake->side][place].peak_bytes += run->peak_bytes;
	intake->has_cuts |= run->has_cuts;
	for (size_t i = 0; i < run->seen.names.all.count; i++) {
		struct measured_name *seen = run->seen.names.all.values[i];
		struct measured_name *name = name_for(all, seen->row);

		reduce(name ? &name->time : NULL, &seen->time, intake->side, place);
		reduce(name ? &name->self : NULL, &seen->self, intake->side, place);
		if (!name)
			continue;
		name->is_inference |= seen->is_inference;
		name->takes_turns |= seen->takes_turns;
		name->unfinished_ns[intake->side] += seen->unfinished_ns[intake->side];
	}
	for (size_t i = 0; i < run->seen.nestings.count; i++) {
		struct nesting *seen = run->seen.nestings.values[i];

		reduce(time_inside(all, name_for(all, seen->parent->row), name_for(all, seen->child->row)),
		       &seen->time, intake->side, place);
	}
	return all->gated_count > NAMES_MAX ? PASS_TOO_MANY_NAMES : 0;
}

static void release(void *share)
{
	measurements_free(&((struct run_share *)share)->seen);
	totals_free(&((struct run_share *)share)->totals);
	dictionary_free(&((struct run_share *)share)->peaks);
}

static bool run_has(const struct measurements *all, enum side side, size_t run, const char *pattern)
{
	for (size_t i = 0; i < all->names.all.count; i++) {
		const struct measured_name *name = all->names.all.values[i];

		if (name->gated && history_at(&name->time, side, run).kept &&
		    name_fits(pattern, name->row.domain, name->row.name))
			return true;
	}
	return false;
}

static char *missing_name(const struct measurements *all, enum side side, size_t first_run)
{
	/* Aliases come from a reading in which none was missing. */
	for (size_t i = 0; i < all->asked.pattern_count && !all->asked.aliases; i++)
		for (size_t run = first_run; run < all->run_counts[side]; run++)
			if (!run_has(all, side, run, all->asked.patterns[i]))
				return text_format(
					"the gated name '%s' is missing: run %zu has no such finished range%s",
					all->asked.patterns[i], run + 1,
					all->asked.skip ? " beyond those skipped" : "");
	return NULL;
}

/* Whether it asks for some range that the program itself made. */
static bool fits_own_name(const struct measurements *all, const char *pattern)
{
	for (size_t i = 0; i < all->names.all.count; i++) {
		const struct measured_name *name = all->names.all.values[i];

		if (name->time.run_counts[SIDE_BASE] + name->time.run_counts[SIDE_NEW] &&
		    row_author(&name->row) != AUTHOR_RUNTIME &&
		    (!pattern || name_fits(pattern, name->row.domain, name->row.name)))
			return true;
	}
	return false;
}

/*
 * A gate on a program's own ranges must not fail for a runtime's: when one rank gets faster, it waits longer
 * in MPI. So those are gated only by a pattern that fits none of the program's, or if it has none.
 */
static void spare_runtimes(struct measurements *all)
{
	size_t count = all->asked.pattern_count;
	SCOPED bool *means_own = allocate(count + 1, sizeof(bool));

	for (size_t i = 0; i < (count ?: 1); i++)
		means_own[i] = fits_own_name(all, count ? all->asked.patterns[i] : NULL);
	for (size_t i = 0; i < all->names.all.count; i++) {
		struct measured_name *name = all->names.all.values[i];
		bool is_spared = !count && means_own[0];
		bool is_meant = false;

		if (!name->gated || row_author(&name->row) != AUTHOR_RUNTIME)
			continue;
		for (size_t j = 0; j < count; j++)
			if (name_fits(all->asked.patterns[j], name->row.domain, name->row.name))
				*(means_own[j] ? &is_spared : &is_meant) = true;
		name->gated = is_meant || !is_spared;
		all->gated_count -= !name->gated;
	}
}

/* The names that came last are those that keep coming. */
static char *too_many_names(const struct measurements *all)
{
	const char *latest[2] = {"", ""};
	SCOPED char *option = NULL;

	for (size_t i = 0; i < all->names.all.count; i++) {
		const struct measured_name *name = all->names.all.values[i];

		if (name->gated) {
			latest[0] = latest[1];
			latest[1] = name->row.name;
		}
	}
	option = ids_group_option(latest[0], latest[1]);
	return text_format("there are more than %d names: join some, as with %s, or choose with --name",
			   NAMES_MAX, option);
}

struct measurements measurements_new(struct measuring asked)
{
	return (struct measurements){.asked = asked,
				     .names = ROWS_OF(struct measured_name, NAMES_MAX),
				     .nestings = {.value_size = sizeof(struct nesting)}};
}

char *measurements_add(struct measurements *all, enum side side, struct libtrace_reader *reader,
		       const char *path)
{
	struct intake intake = {.all = all, .side = side, .first_run = all->run_counts[side]};
	const struct pass pass = {.types = LIBTRACE_RANGE | LIBTRACE_COUNTER,
				  .order = PASS_BY_RUN,
				  .context = &intake,
				  .visit = add_event,
				  .share = {sizeof(struct run_share), begin, merge, release}};
	int result;

	for (size_t i = 0; i < libtrace_run_count(reader); i++)
		APPEND(all->runs[side], all->run_counts[side])->path = i ? NULL : text_copy(path);
	for (size_t i = 0; i < libtrace_process_count(reader); i++) {
		struct measured_run *run =
			&all->runs[side][intake.first_run + libtrace_process_at(reader, i)->run];

		provenance_read(&run->provenance, reader, i);
		run->process_count++;
		all->has_imports |= reader_is_imported(reader, i);
	}
	for (size_t i = 0; i < all->names.all.count; i++)
		*APPEND(intake.known, intake.known_count) = *(struct row_key *)all->names.all.values[i];
	result = pass_read(reader, &pass, &intake);
	free(intake.known);
	if (result < 0)
		return text_copy(libtrace_error(reader));
	if (result)
		return too_many_names(all);
	spare_runtimes(all);
	return why_broken(reader, intake.has_cuts, all->asked.tolerance)
		       ?: missing_name(all, side, intake.first_run);
}

void measurements_free(struct measurements *all)
{
	for (enum side side = 0; side < SIDES; side++) {
		for (size_t i = 0; i < all->names.all.count; i++) {
			free(((struct measured_name *)all->names.all.values[i])->time.runs[side]);
			free(((struct measured_name *)all->names.all.values[i])->self.runs[side]);
		}
		for (size_t i = 0; i < all->nestings.count; i++)
			free(((struct nesting *)all->nestings.values[i])->time.runs[side]);
		for (size_t i = 0; i < all->run_counts[side]; i++) {
			provenance_free(&all->runs[side][i].provenance);
			free(all->runs[side][i].path);
		}
		free(all->runs[side]);
	}
	for (size_t i = 0; i < all->names.all.count; i++)
		free(((struct measured_name *)all->names.all.values[i])->children);
	dictionary_free(&all->names.all);
	dictionary_free(&all->nestings);
}
