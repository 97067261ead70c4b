/* Takes the processes through the steps that matching.h describes. */
#include "analysis/reader/matching.h"

#include <stdlib.h>

#define ALL_LAUNCHES SIZE_MAX
#define WORLD_ALONE (1U << 31) /* with the index of its process */

enum {
	SENDS_BYTES = 24 << 20,
	COLLECTIVES_BYTES = 12 << 20,
	OWN_BYTES = 12 << 20
};

int matching_check(struct matching *matching, const struct sorter *sorter)
{
	return sorter->error ? reader_fail(matching->reader, "%s", sorter->message) : 0;
}

int matching_add(struct matching *matching, struct sorter *sorter, const void *record)
{
	return sorter_add(sorter, record) ? matching_check(matching, sorter) : 0;
}

/* Of a rank's processes, such as a shell and its forks, the one that calls MPI comes first. */
static int compare_parties(const void *left, const void *right)
{
	const struct party *a = left;
	const struct party *b = right;

	return ORDER(a->world, b->world) ?: ORDER(a->rank, b->rank) ?: ORDER(b->has_ends, a->has_ends)
		?: ORDER(b->trace->lineage.world_size, a->trace->lineage.world_size) ?: ORDER(a->index, b->index);
}

const struct party *party_at(const struct matching *matching, uint32_t world, int32_t rank)
{
	const struct party *parties = matching->parties;
	size_t low = 0;

	for (size_t high = matching->party_count; low < high;) {
		size_t middle = (low + high) / 2;

		if ((ORDER(parties[middle].world, world) ?: ORDER(parties[middle].rank, rank)) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low < matching->party_count && parties[low].world == world && parties[low].rank == rank
		       ? &parties[low]
		       : NULL;
}

static uint32_t world_alone(uint32_t index)
{
	return WORLD_ALONE | index;
}

size_t world_launch(const struct matching *matching, uint32_t world)
{
	return world & WORLD_ALONE ? matching->reader->traces[world & ~WORLD_ALONE]->process.launch : world;
}

static struct party party_for(struct trace *trace, uint32_t index)
{
	bool is_alone =
		trace->process.rank < 0 || trace->process.rank > INT32_MAX || trace->lineage.world_size == 1;

	return (struct party){.trace = trace,
			      .index = index,
			      .world = is_alone ? world_alone(index) : (uint32_t)trace->process.launch,
			      .rank = is_alone ? 0 : (int32_t)trace->process.rank,
			      .whole_since_ns = INT64_MIN};
}

static int take_first(struct matching *matching, struct party *party, const struct libtrace_link_end *end,
		      const struct place *place)
{
	const struct match_handlers *handlers = matching->handlers;

	if (end->type > LIBTRACE_LINK_COLLECTIVE)
		return handlers->on_thread_link ? thread_links_take(matching, party, end, place) : 0;
	party->has_ends = true;
	if (end->type == LIBTRACE_LINK_COLLECTIVE)
		return handlers->on_collective ? collectives_take(matching, party, end, place) : 0;
	return handlers->on_message && end->type ? messages_take_send(matching, party, end, place) : 0;
}

static int read_parties(struct matching *matching)
{
	const struct party *caller = NULL;
	int result = 0;

	qsort(matching->parties, matching->party_count, sizeof(struct party), compare_parties);
	for (size_t i = 0; i < matching->party_count && !result; i++) {
		struct party *party = &matching->parties[i];

		/* Its numbers would be taken for those of the process that has its rank already. */
		if (caller && caller->world == party->world && caller->rank == party->rank)
			party->world = world_alone(party->index);
		result =
			ends_scan(matching, party, take_first) ?: thread_links_join(matching, &matching->own);
		if (party->has_ends && party->world != world_alone(party->index))
			caller = party;
	}
	qsort(matching->parties, matching->party_count, sizeof(struct party), compare_parties);
	return result;
}

static int match_parties(struct matching *matching)
{
	int result = read_parties(matching) ?: thread_links_join(matching, &matching->flows) ?: messages_join(matching);

	sorter_free(&matching->flows);
	sorter_free(&matching->sends);
	sorter_free(&matching->own);
	result = result ?: collectives_join(matching);
	sorter_free(&matching->collectives);
	return result;
}

static int read_matches(struct libtrace_reader *reader, size_t launch, const struct match_handlers *handlers,
			struct match_counts *counts)
{
	size_t count = reader->trace_count + reader->hidden_count;
	struct party *parties = calloc(count + 1, sizeof(*parties));
	struct matching matching = {.reader = reader,
				    .handlers = handlers,
				    .parties = parties,
				    .scanner = scanner_new(),
				    .sends = SORTER(struct sorted_end, END_KEY_WORDS, SENDS_BYTES),
				    .collectives =
					    SORTER(struct sorted_end, END_KEY_WORDS, COLLECTIVES_BYTES),
				    .own = SORTER(struct sorted_end, END_KEY_WORDS, OWN_BYTES),
				    .flows = SORTER(struct sorted_end, END_KEY_WORDS, OWN_BYTES)};
	int result;

	for (uint32_t i = 0; parties && i < count; i++) {
		struct trace *trace = reader->traces[i];

		if (launch == ALL_LAUNCHES || (trace->process.launch == launch && is_in_world(trace)))
			parties[matching.party_count++] = party_for(trace, i);
	}
	result =
		parties && matching.scanner ? match_parties(&matching) : reader_fail(reader, "out of memory");
	scanner_free(matching.scanner);
	free(parties);
	if (counts)
		*counts = matching.counts;
	return result;
}

int reader_read_matches(struct libtrace_reader *reader, const struct match_handlers *handlers,
			struct match_counts *counts)
{
	return read_matches(reader, ALL_LAUNCHES, handlers, counts);
}

int matches_read_world(struct libtrace_reader *reader, size_t launch, const struct match_handlers *handlers)
{
	return read_matches(reader, launch, handlers, NULL);
}
