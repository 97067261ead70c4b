/* Joins the ends of the links between one process's threads, and of flows, which may join two processes. */
#include "analysis/reader/matching.h"

enum {
	KEY_TYPE,
	KEY_SCOPE,
	KEY_NUMBER,
	KEY_ROLE /* causes come first */
};

int thread_links_take(struct matching *matching, struct party *party, const struct libtrace_link_end *end,
		      const struct place *place)
{
	struct sorted_end sorted = {{end->type, end->scope, end->number}, *place, {.causes = end->order}};
	struct sorter *ends = end->type == LIBTRACE_LINK_FLOW ? &matching->flows : &matching->own;

	if (!end->number || party->index >= matching->reader->trace_count)
		return 0;
	for (unsigned role = LIBTRACE_LINK_CAUSE; role <= LIBTRACE_LINK_EFFECT; role++) {
		sorted.key[KEY_ROLE] = role;
		if (end->roles & role && matching_add(matching, ends, &sorted))
			return -1;
	}
	return 0;
}

/* Of several causes the latest counts, so all must be there. */
static int hand_over(struct matching *matching, const struct sorted_end *cause, uint64_t cause_count,
		     const struct sorted_end *effect)
{
	struct thread_match link = {(enum libtrace_link_type)effect->key[KEY_TYPE], effect->key[KEY_SCOPE],
				    effect->key[KEY_NUMBER], side_at(matching, &cause->place),
				    side_at(matching, &effect->place)};

	if (cause_count < (effect->causes ?: 1) ||
	    (effect->causes > 1 && cause->place.thread == effect->place.thread))
		return 0;
	return matching->handlers->on_thread_link(&link, matching->handlers->context);
}

int thread_links_join(struct matching *matching, struct sorter *ends)
{
	struct sorted_end cause = {0};
	const struct sorted_end *end;
	uint64_t cause_count = 0;
	int result = 0;

	sorter_sort(ends);
	while (!result && (end = sorter_next(ends))) {
		if (memcmp(end->key, cause.key, KEY_ROLE * sizeof(uint64_t)) != 0)
			cause_count = 0;
		if (end->key[KEY_ROLE] == LIBTRACE_LINK_EFFECT) {
			result = hand_over(matching, &cause, cause_count, end);
		} else {
			cause = *end;
			cause_count++;
		}
	}
	result = result ?: matching_check(matching, ends);
	sorter_free(ends);
	return result;
}
