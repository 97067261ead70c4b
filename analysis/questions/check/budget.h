/* Holds a capture to its budgets, and says how it did. */
#pragma once

#include "analysis/questions/check/rule.h"
#include "analysis/questions/report/report.h"
#include "analysis/util/message.h"

/* A rule, applied to one row of the report. */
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
	struct report report;
	struct finding *findings;
	size_t finding_count;
};

/* Reads the capture. A reader that could not be opened is a broken capture. */
void audit_make(struct audit *audit, const struct rules *rules, struct libtrace_reader *reader, bool opened);
void audit_free(struct audit *audit);

void audit_write_page(const struct audit *audit, struct page *page);
void audit_write_json(const struct audit *audit, FILE *out);
void audit_write_junit(const struct audit *audit, FILE *out);
