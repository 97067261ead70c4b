/* Statistics by name for a whole capture, gathered on all cores in bounded memory. */
#pragma once

#include "analysis/model/inferences.h"
#include "analysis/model/rows.h"
#include "analysis/model/usage.h"
#include "analysis/util/dictionary.h"
#include "analysis/util/histogram.h"
#include "libtrace/reader.h"

enum {
	SUMMARY_OPEN_LISTED = 10000
};

/* All events of one type, category and name; for a counter, one of its keys. */
struct tally {
	enum libtrace_type type;
	bool feeds_graphs;
	const char *category;
	const char *name;
	const char *key;
	uint64_t count; /* of marks and counter samples */
	uint64_t self_ns;
	double min;
	double sum;
	double max;
	struct histogram durations; /* of finished ranges */
	struct usage usage;
};

struct open_range_summary {
	const struct libtrace_process *process;
	const char *category;
	char *name;
	char *thread_name;
	uint32_t thread;
	uint32_t tid;
	uint32_t depth;
	bool async;
	int64_t ts_ns;
	int64_t age_ns;
};

struct summary {
	struct dictionary tallies;
	struct graphs graphs;
	bool digits_folded;
	uint64_t open;
	uint64_t cut;
	struct histogram stalls;
	struct open_range_summary *open_ranges; /* by process and thread, outermost first */
	size_t open_listed;
};

void summary_gather(struct summary *summary, struct libtrace_reader *reader);
/* The tally that counted this range or mark; NULL if none did. */
const struct tally *summary_find(const struct summary *summary, const struct libtrace_event *event);
/* The tallies of one type, by name, in an array that ends with NULL and that the caller frees. */
const struct tally **summary_list(const struct summary *summary, enum libtrace_type type, size_t *count);
void summary_free(struct summary *summary);
