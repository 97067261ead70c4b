/* Holds a capture to its budgets, and says how it did. */
#pragma once

#include "analysis/model/authors.h"
#include "analysis/model/gaps.h"
#include "analysis/questions/check/unfinished.h"
#include "analysis/render/answer.h"

/* A rule, applied to one tally. */
struct finding {
	const struct rule *rule;
	enum exit_status status;
	char *reason; /* why it is unusable, or what a failure rests on if not on all the finished ranges */
	char *caveat; /* of a pass */
	bool lacks_evidence;       /* through no fault of the rule, so another's failure outranks it */
	const struct tally *tally; /* NULL if nothing was measured */
	bool is_lower_bound;
	enum quantity quantity;
	double value;
	double limit;
};

struct audit {
	enum exit_status status;
	char *broken; /* why the capture cannot be judged; if it is set, there are no findings */
	size_t runs;
	struct tolerance tolerance;
	struct summary summary;
	struct gaps gaps;
	struct rows unfinished;
	struct finding *findings;
	size_t finding_count;
};

/* Reads the capture. A reader that could not be opened is a broken capture. */
int check_ask(struct answer *answer, const struct rules *rules, struct tolerance tolerance,
	      struct libtrace_reader *reader, bool opened);
/* Its last step. */
void audit_answer(const struct audit *audit, struct answer *answer);

/* These add findings. This one takes `problem` over. */
void audit_add_problem(struct audit *audit, const struct rule *rule, char *problem);
void audit_tally(struct audit *audit, const struct rule *rule, const struct tally *tally);
/* For the rows of the rule's name that have no finished range. False if there is none. */
bool audit_unfinished(struct audit *audit, const struct rule *rule, enum author author);

/* A mean or a percentile of all ranks can hide a slow one. This gives such findings a caveat. */
int audit_each_rank(struct audit *audit, struct libtrace_reader *reader);
