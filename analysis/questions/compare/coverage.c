/* How much of the gated time a comparison speaks for. Time inside a judged range counts, whatever its name.
 */
#include "analysis/questions/compare/changes.h"

#include <math.h>

enum {
	DEPTH_MAX = 256
};

/* What part of each name's time lies in or within names of some standing. */
struct cover {
	const struct measurements *measurements;
	enum side side;
	enum standing least;
	double *parts; /* by a name's index */
};

/* Takes the cover one level further in, and says whether that changed it. */
static bool spread_inwards(const struct cover *cover)
{
	const struct dictionary *names = &cover->measurements->names.all;
	const struct dictionary *nestings = &cover->measurements->nestings;
	SCOPED double *inside_ns = allocate(names->count, sizeof(double));
	SCOPED double *recursive_ns = allocate(names->count, sizeof(double));
	bool grew = false;

	for (size_t i = 0; i < nestings->count; i++) {
		const struct nesting *nesting = nestings->values[i];
		double ns = nesting->time.spent_ns[cover->side];

		if (nesting->parent == nesting->child)
			recursive_ns[nesting->child->index] = ns;
		else
			inside_ns[nesting->child->index] += ns * cover->parts[nesting->parent->index];
	}
	for (size_t i = 0; i < names->count; i++) {
		const struct measured_name *name = names->values[i];
		double ns = fmax(1, name->time.spent_ns[cover->side] - recursive_ns[i]);
		double part = name->standing >= cover->least ? 1 : fmin(1, inside_ns[i] / ns);

		grew |= part > cover->parts[i] + 1e-6;
		cover->parts[i] = part;
	}
	return grew;
}

/* `missed` may be NULL. It gets the gated name with the most time outside the cover. */
static double time_covered(const struct measurements *measurements, enum side side, enum standing least,
			   const struct measured_name **missed)
{
	const struct dictionary *names = &measurements->names.all;
	SCOPED double *parts = allocate(names->count, sizeof(double));
	double covered_ns = 0;
	double missed_ns = 0;

	for (size_t depth = 0;
	     depth < DEPTH_MAX && spread_inwards(&(struct cover){measurements, side, least, parts});)
		depth++;
	for (size_t i = 0; i < names->count; i++) {
		const struct measured_name *name = names->values[i];
		double outside_ns = name->time.spent_ns[side] * (1 - parts[i]);

		covered_ns += name->self.spent_ns[side] * parts[i];
		if (missed && name->standing == STANDING_GATED && outside_ns > missed_ns) {
			*missed = name;
			missed_ns = outside_ns;
		}
	}
	return covered_ns;
}

struct coverage coverage_of(const struct measurements *measurements)
{
	struct coverage coverage = {0};

	for (enum side side = 0; side < SIDES; side++) {
		double gated_ns = time_covered(measurements, side, STANDING_GATED, NULL);
		double compared_ns =
			time_covered(measurements, side, STANDING_COMPARED, &coverage.missed[side]);

		coverage.compared[side] = gated_ns ? compared_ns / gated_ns : 1;
		coverage.decided[side] =
			gated_ns ? time_covered(measurements, side, STANDING_DECIDED, NULL) / gated_ns : 1;
	}
	return coverage;
}
