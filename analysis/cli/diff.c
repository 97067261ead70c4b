/* tracectl diff */
#include "analysis/cli/comparing.h"

#include <inttypes.h>
#include <string.h>

/*
 * A run that fails before its first traced call leaves no trace: only its missing number shows it. Whole
 * batches of one size have each number equally often. Their ids are no help, since under a launcher each
 * rank's `tracectl record` has its own.
 */
static char *unfinished_batch(const struct measurements *measurements, enum side side)
{
	const struct measured_run *runs = measurements->runs[side];

	for (size_t i = 0; i < measurements->run_counts[side]; i++) {
		struct batch_place place = runs[i].provenance.place;
		uint64_t batches = 0;
		uint64_t present = 0;

		for (size_t j = 0; j < measurements->run_counts[side]; j++) {
			struct batch_place other = runs[j].provenance.place;

			present += other.runs == place.runs;
			batches += other.runs == place.runs && other.number == place.number;
		}
		if (present < batches * place.runs)
			return text_format("it has %" PRIu64 " of the %" PRIu64
					   " runs that were to be recorded (--last takes one run by itself)",
					   present, batches * place.runs);
	}
	return NULL;
}

/* Directories are searched recursively, so the inner capture's runs would count on both sides. */
static char *nested_captures(const char *outer, const char *inner)
{
	SCOPED char *outer_path = realpath(outer, NULL);
	SCOPED char *inner_path = realpath(inner, NULL);
	size_t size = outer_path ? strlen(outer_path) : 0;
	bool nested = size && inner_path && !strncmp(outer_path, inner_path, size) && inner_path[size] == '/';

	return nested ? text_format("%s lies inside %s, so its runs would count on both sides", inner, outer)
		      : NULL;
}

static char *read_side(struct measurements *measurements, enum side side, const struct invocation *invocation)
{
	const char *path = invocation->operands[side];
	SCOPED char *reason = comparing_read(measurements, side, path, invocation);

	if (!reason && !option_text(invocation, "last") && !option_text(invocation, "run"))
		reason = unfinished_batch(measurements, side);
	return reason ? text_format("%s capture %s: %s", side_name(side), path, reason) : NULL;
}

static int execute(struct invocation *invocation)
{
	char **paths = invocation->operands;
	struct changes changes;
	int status;

	if (invocation->operand_count != SIDES)
		return fail(
			"diff needs two captures, each a directory or a trace file: tracectl diff BASE NEW");
	status = comparing_begin(&changes, invocation);
	if (!status) {
		changes.broken = nested_captures(paths[SIDE_BASE], paths[SIDE_NEW])
					 ?: nested_captures(paths[SIDE_NEW], paths[SIDE_BASE]);
		for (enum side side = 0; side < SIDES && !changes.broken; side++)
			changes.broken = read_side(&changes.measurements, side, invocation);
		status = comparing_finish(&changes, invocation);
	}
	changes_free(&changes);
	return status;
}

const struct command command_diff = {
	.name = "diff",
	.usage = "BASE NEW [OPTION]...",
	.summary = "fail if a range is slower in one stored capture than in another",
	.examples = "  tracectl diff before after\n"
		    "  tracectl diff traces/base traces/new --format junit -o performance.xml\n",
	.options = (const struct option_spec[]){COMPARING_OPTIONS,
						{"output", 'o', "FILE", "instead of stdout"},
						{0}},
	.groups = TAKES_FILTERS,
	.execute = execute,
};
