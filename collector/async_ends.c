#include "collector/async_ends.h"

#include "common/sort.h"
#include "runtime/say.h"

#include <sys/mman.h>

enum {
	WAYS = 8,
	BUCKETS = 4096,
	SLOTS = WAYS * BUCKETS,
	CHANNEL_SPREAD = 61,
	/* How long before its start a stop may seem to lie: by another thread's clock, or cut back to a
	 * pause. */
	SKEW_NS = 1000,
	PAUSE_SKEW_NS = 10 * NS_PER_MS
};

/* A free slot goes first, then the oldest end that no trigger waits for. */
static bool is_worth_less(const struct async_end *a, const struct async_end *b)
{
	return a->watched != b->watched ? b->watched : a->ns < b->ns;
}

static bool have_one_id(const struct async_end *a, const struct async_end *b)
{
	return a->id == b->id && a->channel == b->channel;
}

static bool may_join(const struct async_end *start, const struct async_end *stop)
{
	return start->is_start && !stop->is_start && have_one_id(start, stop) &&
	       stop->ns + (stop->cut ? PAUSE_SKEW_NS : SKEW_NS) >= start->ns;
}

/* Takes the other end out of the table if it is there. Otherwise keeps this one, and gives false. */
static bool try_pair(struct async_ends *ends, const struct async_end *end, struct async_end *other)
{
	struct async_end *bucket;
	struct async_end *place;

	if (!ends->slots && !(ends->slots = memory_map(SLOTS * sizeof(*end))))
		return false;
	place = bucket = ends->slots + (end->id + (uint64_t)end->channel * CHANNEL_SPREAD) % BUCKETS * WAYS;
	for (struct async_end *slot = bucket; slot < bucket + WAYS; slot++) {
		if (slot->ns && (may_join(slot, end) || may_join(end, slot))) {
			*other = *slot;
			*slot = (struct async_end){0};
			return true;
		}
		/* The id has been used again, so the earlier end will never meet its other. */
		if (slot->ns && have_one_id(slot, end)) {
			*slot = slot->ns > end->ns ? *slot : *end;
			return false;
		}
		if (is_worth_less(slot, place))
			place = slot;
	}
	*place = *end;
	return false;
}

static bool is_after(const struct async_end *a, const struct async_end *b)
{
	return a->channel != b->channel ? a->channel > b->channel
	       : a->id != b->id         ? a->id > b->id
					: a->ns > b->ns;
}

DEFINE_SORT(sort_by_id, struct async_end, is_after)

void async_ends_add(struct async_ends *ends, const struct async_end *end)
{
	if (buffer_append(&ends->met, end, sizeof(*end)))
		say_fault("no memory to pair async ranges; a trigger may miss them");
}

void async_ends_pair(struct async_ends *ends, async_range_handler on_range, void *context)
{
	struct async_end *met = (struct async_end *)ends->met.bytes;
	size_t count = ends->met.size / sizeof(*met);
	struct async_end other;

	sort_by_id(met, count);
	for (size_t i = 0; i < count; i++)
		if (try_pair(ends, &met[i], &other))
			on_range(context, other.is_start ? &other : &met[i],
				 other.is_start ? &met[i] : &other);
	ends->met.size = ends->asked_count = 0;
}

/* A drain may go round the whole circle. Only that chunk's ends are looked at, or the cost would be square.
 */
static bool has_met_start_in(struct async_ends *ends, uint32_t sequence)
{
	struct async_end *met = (struct async_end *)ends->met.bytes;
	size_t count = ends->met.size / sizeof(*met);
	size_t first = ends->asked_count;
	size_t end;

	while (first < count && met[first].sequence < sequence)
		first++;
	for (end = first; end < count && met[end].sequence == sequence;)
		end++;
	ends->asked_count = end;
	if (end > first)
		sort_by_id(met + first, end - first);
	for (size_t i = first; i < end; i++)
		if (met[i].is_start && !(i + 1 < end && may_join(&met[i], &met[i + 1])))
			return true;
	return false;
}

bool async_ends_have_start_in(struct async_ends *ends, uint32_t sequence)
{
	for (size_t i = 0; ends->slots && i < SLOTS; i++)
		if (ends->slots[i].sequence == sequence && ends->slots[i].is_start)
			return true;
	return has_met_start_in(ends, sequence);
}

void async_ends_free(struct async_ends *ends)
{
	buffer_free(&ends->met);
	if (ends->slots)
		munmap(ends->slots, SLOTS * sizeof(*ends->slots));
}
