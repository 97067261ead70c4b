#include "analysis/reader/sets.h"

void sets_separate(struct sets *sets)
{
	for (size_t i = 0; i < sets->count; i++)
		sets->members[i] = (struct member){i, SIZE_MAX, SIZE_MAX};
}

static bool are_at_odds(struct sets *sets, size_t a, size_t b, relation *at_odds)
{
	if (sets->members[b].at_odds_with == a)
		return true;
	FOR_MEMBERS (i, sets, a)
		FOR_MEMBERS (j, sets, b)
			if (at_odds(sets->traces[i], sets->traces[j])) {
				sets->members[b].at_odds_with = a;
				return true;
			}
	return false;
}

static void join(struct sets *sets, size_t older, size_t newer)
{
	size_t last = newer;

	FOR_MEMBERS (i, sets, newer) {
		sets->members[i].set = older;
		last = i;
	}
	sets->members[last].next = sets->members[older].next;
	sets->members[older].next = newer;
}

void sets_join(struct sets *sets, relation *related, relation *at_odds)
{
	for (size_t i = 0; i < sets->count; i++)
		sets->members[i].at_odds_with = SIZE_MAX;
	for (size_t later = 0; later < sets->count; later++) {
		for (size_t earlier = later; earlier--;) {
			size_t a = sets->members[earlier].set;
			size_t b = sets->members[later].set;

			if (a == b || !related(sets->traces[earlier], sets->traces[later]))
				continue;
			if (at_odds && are_at_odds(sets, a, b, at_odds))
				break;
			join(sets, a < b ? a : b, a < b ? b : a);
		}
	}
}
