/* A summary's ranges again, kept apart by where they ran. */
#pragma once

#include "analysis/model/summary.h"

enum split_by {
	BY_THREAD,
	BY_PROCESS,
	BY_RANK,
	BY_SITE
};

#define SPLIT_NAMES "thread|process|rank|site"

enum {
	SPLIT_PARTS_MAX = 30000
};

/* What does not tell places apart is zero. */
struct split_place {
	const struct libtrace_process *process;
	int64_t rank;
	const char *site;
	uint32_t thread;
	uint32_t tid;
};

/* The ranges of one name in one place. */
struct split_part {
	struct tally tally;
	struct split_place place;
	bool is_rest; /* all places past SPLIT_PARTS_MAX */
	char *thread_name;
	const struct tally *whole;
};

struct part_list {
	struct split_part **items;
	size_t count;
};

struct split {
	enum split_by by;
	bool truncated; /* some part is a rest */
	struct dictionary parts;
	struct dictionary lists;
	struct dictionary sites;
};

void split_gather(struct split *split, enum split_by by, const struct summary *summary,
		  struct libtrace_reader *reader);
/* The parts of one of the summary's tallies. The caller may reorder them. */
struct part_list split_parts(const struct split *split, const struct tally *whole);
int compare_places(const struct split_place *a, const struct split_place *b);
void split_free(struct split *split);
