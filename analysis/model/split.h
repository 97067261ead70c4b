/* A summary's ranges again, kept apart by where they ran, or by the value of an argument. */
#pragma once

#include "analysis/model/summary.h"

enum split_by {
	BY_THREAD,
	BY_PROCESS,
	BY_RANK,
	BY_SITE,
	BY_ARG
};

#define SPLIT_CHOICES "thread|process|rank|site|arg:KEY"

enum {
	SPLIT_PARTS_MAX = 30000
};

/* What does not tell places apart is zero. */
struct split_place {
	const struct libtrace_process *process;
	int64_t rank;
	const char *text;  /* a site, or an argument's string */
	uint64_t arg_type; /* 0 if the range has no such argument */
	uint64_t arg_bits;
	uint32_t thread;
	uint32_t tid;
};

/* The ranges of one name in one place. */
struct split_part {
	struct tally tally;
	struct split_place place;
	bool is_rest; /* all places past SPLIT_PARTS_MAX */
	char *thread_name;
	int64_t named_ns;
	const struct tally *whole;
};

struct part_list {
	struct split_part **items;
	size_t count;
};

struct split_request {
	enum split_by by;
	const char *key; /* of the argument */
	const struct summary *summary;
	struct libtrace_reader *reader;
	const struct late_values *late; /* split.c's own */
};

struct split {
	struct split_request asked;
	bool in_order;
	bool truncated; /* some part is a rest */
	bool key_found;
	bool has_late_value;
	struct dictionary parts;
	struct dictionary lists;
	struct dictionary texts;
	struct totals totals;
};

/* Free the split whatever the result. */
int split_gather(struct split *split, struct split_request request, enum metric order);
/* The parts of one of the summary's tallies, in that order. */
struct part_list split_parts(const struct split *split, const struct tally *whole);
void split_free(struct split *split);
