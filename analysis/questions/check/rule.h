/* A budget's rule, NAME:METRIC OPERATOR LIMIT, and the files that hold one a line. */
#pragma once

#include <stddef.h>

/* A comparator is the set of these that it accepts. */
enum relation {
	BELOW = 1,
	EQUAL = 2,
	ABOVE = 4
};

enum statistic {
	OF_COUNT,
	OF_TOTAL,
	OF_SELF,
	OF_PERCENTILE,
	/* Counters have these too. */
	OF_MIN,
	OF_MEAN,
	OF_MAX
};

struct rule {
	char *text; /* without its comment */
	char *name;
	char *metric;
	const char *comparator;
	char *limit;
	char *limit_place; /* for a message: FILE:LINE:COLUMN */
	enum statistic statistic;
	double percent;
	unsigned accepted;
};

struct rules {
	struct rule *items;
	size_t count;
	size_t bad; /* each has had its line on stderr */
};

void rules_add_argument(struct rules *rules, const char *text);
/* Fails if the file cannot be read, or holds no rule. */
int rules_add_file(struct rules *rules, const char *path);
void rules_free(struct rules *rules);

enum quantity {
	QUANTITY_COUNT,
	QUANTITY_TIME,
	QUANTITY_SIZE,
	QUANTITY_NUMBER
};

/* What a limit means depends on what it limits. Returns NULL, or a message that the caller frees. */
char *rule_limit(const struct rule *rule, enum quantity quantity, double *limit);
