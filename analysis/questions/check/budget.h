/* Holds a capture to its budgets, and says how it did. */
#pragma once

#include "analysis/model/summary.h"
#include "analysis/questions/check/rule.h"
#include "analysis/render/answer.h"

/* A rule, applied to one tally. */
struct finding {
	const struct rule *rule;
	enum exit_status status;
	char *problem; /* why it cannot be judged; if it is set, nothing below is */
	const struct tally *tally;
	enum quantity quantity;
	double value;
	double limit;
};

struct audit {
	enum exit_status status;
	char *broken; /* why the capture cannot be judged; if it is set, there are no findings */
	size_t runs;
	struct summary summary;
	struct finding *findings;
	size_t finding_count;
};

/* Reads the capture. A reader that could not be opened is a broken capture. */
int check_ask(struct answer *answer, const struct rules *rules, struct libtrace_reader *reader, bool opened);
/* Its last step. */
void audit_answer(const struct audit *audit, struct answer *answer);
